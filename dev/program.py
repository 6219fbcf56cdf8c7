"""The `dunnage` that cargo builds."""

import json
import subprocess
from pathlib import Path

from dev import ROOT


def debug_build() -> Path:
    """Where a debug build leaves it. This builds nothing."""
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT)
    return Path(json.loads(metadata)["target_directory"], "debug", "dunnage")
