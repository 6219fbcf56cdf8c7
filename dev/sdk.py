"""The virtualenv that the Python SDK is tested in, and its tests."""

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


def virtualenv() -> Path:
    """It imports the SDK from the checkout."""
    folder, wanted = tools.HOME / "sdk", " ".join([*PACKAGES, str(SOURCE)])
    stamp = folder / "installed"
    if not (stamp.exists() and stamp.read_text() == wanted):
        python = folder / "bin" / "python"
        processes.run_or_fail([sys.executable, "-m", "venv", "--clear", folder])
        processes.run_or_fail([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *PACKAGES])
        for site in folder.glob("lib/python*/site-packages"):
            (site / "pulumi_dunnage.pth").write_text(f"{SOURCE / 'src'}\n")
        stamp.write_text(wanted)
    return folder


def test(arguments: Sequence[str], environment: Mapping[str, str]) -> int:
    """Runs pytest, with the `dunnage` that cargo's last debug build left."""
    program = debug_build()
    if not program.exists():
        raise DevError(f"{program} is not built")
    folder = virtualenv()
    (folder / "bin" / "dunnage").unlink(missing_ok=True)
    shutil.copy2(program, folder / "bin")
    # Much of each test is spent waiting.
    workers = f"--numprocesses={min((os.cpu_count() or 1) + 1, 8)}"
    return processes.run([folder / "bin" / "python", "-m", "pytest", workers, *arguments], environment, SOURCE)
