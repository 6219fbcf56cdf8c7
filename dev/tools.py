"""Pinned tools from conda-forge, installed under the ignored .tools folder."""

import fcntl
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dev import ROOT, DevError
from dev.processes import run_or_fail

HOME = ROOT / ".tools"
INSTALLER = "py-rattler==0.30.0"
KUBERNETES = "1.34.3"
PACKAGES = (
    f"kubernetes-server={KUBERNETES}",
    f"kubernetes-client={KUBERNETES}",
    "kubernetes-helm=4.2.0",
    "kustomize=5.8.1",
    "terraform=1.15.5",
    "opentofu=1.11.5",
    "terraform-provider-kubernetes=3.1.0",
    "terraform-provider-helm=3.1.2",
    "terraform-provider-kubectl=2.1.3",
    "pulumi-core=3.125.0",
    "pulumi-sdk-python=3.125.0",
    "etcd",
    "openssl",
)
# A prefix holds one version of a package, so the earlier major versions have their own.
OLD_PACKAGES = ("kubernetes-helm=3.19.0", "terraform-provider-helm=2.17.0")
PROGRAMS = (
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kubectl",
    "helm",
    "kustomize",
    "terraform",
    "tofu",
    "pulumi",
)


def ensure() -> Path:
    """The prefix whose bin folder holds the tools: $DUNNAGE_TOOLS, or else our own."""
    given = os.environ.get("DUNNAGE_TOOLS")
    prefix = Path(given).resolve() if given else install("pinned", PACKAGES)
    missing = [name for name in PROGRAMS if not (prefix / "bin" / name).exists()]
    if missing:
        advice = "unset DUNNAGE_TOOLS" if given else f"delete {HOME}"
        raise DevError(f"{prefix / 'bin'} lacks {', '.join(missing)}; {advice} to have the tools installed")
    return prefix


def ensure_old(prefix: Path) -> Path:
    """The prefix that has Helm 3 and hashicorp/helm 2: `old` beside a given prefix, or else our own."""
    beside = prefix.with_name("old")
    if beside.parent != HOME and (beside / "bin" / "helm").exists():
        return beside
    return install("old", OLD_PACKAGES)


def environment(prefix: Path) -> dict[str, str]:
    return {**os.environ, "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}


def install(name: str, packages: Sequence[str]) -> Path:
    """Installs packages in a prefix of their own, unless a finished install of just those is there."""
    prefix, stamp, wanted = HOME / name, HOME / f"{name}.installed", " ".join(packages)
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix.is_dir() and stamp.exists() and stamp.read_text() == wanted):
            print(f"Installing {wanted} in {prefix}", file=sys.stderr, flush=True)
            stamp.unlink(missing_ok=True)
            python = HOME / "installer" / "bin" / "python"
            run_or_fail([sys.executable, "-m", "venv", HOME / "installer"])
            run_or_fail([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", INSTALLER])
            run_or_fail([python, "-m", "dev.conda", prefix, HOME / "downloads", *packages])
            stamp.write_text(wanted)
    return prefix
