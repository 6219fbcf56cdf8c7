"""Times dunnage beside the tools that it replaces. docs/benchmarks.md has the method."""

import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

from dev import ROOT, processes, tools
from dev.bench.comparisons import COMPARISONS, Bench


def run(pattern: str, runs: int) -> None:
    """Prints a Markdown row for each comparison whose title matches."""
    prefix = tools.ensure()
    processes.run_or_fail(["cargo", "build", "--release", "--locked", "--package=dunnage"])
    print("| Task | Peer | Its time | dunnage | Ratio | dunnage's memory |\n|---|---|--:|--:|--:|--:|", flush=True)
    for title, peer, compare in COMPARISONS:
        if not re.search(pattern, title):
            continue
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dunnage-bench-")))
            pairs = compare(Bench(prefix, ROOT / "target" / "release" / "dunnage", folder, cleanup), runs)
        theirs, ours = (min(side, key=lambda timing: timing.seconds) for side in zip(*pairs, strict=True))
        figures = f"{theirs.seconds:.3g} s | {ours.seconds:.3g} s | {theirs.seconds / ours.seconds:.1f}x"
        print(f"| {title} | {peer} | {figures} | {ours.megabytes} MB |", flush=True)
