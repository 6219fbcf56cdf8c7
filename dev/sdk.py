"""The environments that the Pulumi SDKs are tested in, and their tests."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from dev import ROOT, DevError, processes, tools
from dev.program import debug_build

SOURCE = ROOT / "sdk" / "python"
PULUMI = "pulumi==3.272.0"
PACKAGES = (PULUMI, "pytest==9.2.0", "pytest-xdist==3.9.0")
UPSTREAM = "pulumi_kubernetes==4.34.2"
NODE = "nodejs=20"
NODE_PACKAGES = ("@pulumi/pulumi@3.248.0", "@pulumi/kubernetes@4.34.2")


def virtualenv() -> Path:
    """It imports the SDK from the checkout, and has the `dunnage` that cargo's last debug build left."""
    program = debug_build()
    if not program.exists():
        raise DevError(f"{program} is not built")
    folder, wanted = tools.HOME / "sdk", " ".join([*PACKAGES, UPSTREAM, str(SOURCE)])
    stamp = folder / "installed"
    if not (stamp.exists() and stamp.read_text() == wanted):
        install: list[str | Path] = [folder / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check"]
        processes.run_or_fail([sys.executable, "-m", "venv", "--clear", folder])
        processes.run_or_fail([*install, "--no-compile", *PACKAGES, UPSTREAM])
        for site in folder.glob("lib/python*/site-packages"):
            (site / "pulumi_dunnage.pth").write_text(f"{SOURCE / 'src'}\n")
        stamp.write_text(wanted)
    (folder / "bin" / "dunnage").unlink(missing_ok=True)
    shutil.copy2(program, folder / "bin")
    return folder


def node() -> Path:
    """A prefix with Node, and with Pulumi's SDKs in its node_modules."""
    prefix, wanted = tools.install("node", [NODE]), " ".join(NODE_PACKAGES)
    stamp = prefix / "node_modules" / "installed"
    if not (stamp.exists() and stamp.read_text() == wanted):
        # The SDK's install script would download the plugin that we stand in for.
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", f"--prefix={prefix}"]
        if processes.run(["npm", "install", *options, *NODE_PACKAGES], tools.environment(prefix)):
            raise DevError(f"cannot install {wanted}")
        stamp.write_text(wanted)
    return prefix


def test(arguments: Sequence[str], environment: Mapping[str, str]) -> int:
    # Much of each test is spent waiting.
    workers = f"--numprocesses={min((os.cpu_count() or 1) + 1, 8)}"
    command: list[str | Path] = [virtualenv() / "bin" / "python", "-m", "pytest", workers, *arguments]
    return processes.run(command, {**environment, "DUNNAGE_TEST_NODE": str(node())}, SOURCE)


def generate() -> None:
    """Writes the plugin's messages and the SDK's stubs anew."""
    python = virtualenv() / "bin" / "python"
    processes.run_or_fail([python, "-m", "dev.protocol"])
    processes.run_or_fail(["cargo", "fmt", "--package", "dunnage-pulumi"])
    processes.run_or_fail([python, "-m", "dev.stubs"])
