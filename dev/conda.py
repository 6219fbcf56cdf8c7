"""`python -m dev.conda PREFIX CACHE PACKAGE...`, run by tools.py in the virtualenv that has py-rattler."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def create(prefix: Path, cache: Path, packages: list[str]) -> None:
    gateway = Gateway(cache_dir=cache / "index")
    records = await solve(["conda-forge"], packages, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    # py-rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(0)
