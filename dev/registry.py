"""A real OCI registry for the tests. conda-forge has none, so it is Debian's, unpacked without root."""

import shutil
import sys
import tempfile
from pathlib import Path

from dev import DevError, processes
from dev.tools import HOME

PROGRAM = "docker-registry"


def ensure() -> Path:
    """The registry's program: the one on PATH, or else our own. It need not exist where there is no apt."""
    found = shutil.which(PROGRAM)
    program = Path(found) if found else HOME / PROGRAM
    if not program.exists():
        if shutil.which("apt-get"):
            unpack(program)
        else:
            print(f"warning: the registry tests will fail until {PROGRAM} is on PATH", file=sys.stderr)
    return program


def unpack(program: Path) -> None:
    print(f"Installing {PROGRAM} as {program}", file=sys.stderr, flush=True)
    HOME.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HOME) as name:
        scratch = Path(name)
        (scratch / "lists" / "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch / 'lists'}", "-o", f"Dir::Cache={scratch}"]
        # One broken source fails the update, though the package may well come from another.
        processes.run([*apt, "update"])
        if processes.run([*apt, "download", PROGRAM], folder=scratch) != 0:
            raise DevError(f"apt-get cannot download {PROGRAM}; put that program on PATH")
        processes.run_or_fail(["dpkg-deb", "--extract", *scratch.glob("*.deb"), scratch / "files"])
        (scratch / "files" / "usr" / "bin" / PROGRAM).replace(program)
