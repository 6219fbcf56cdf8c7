"""Child processes that never outlive the command that started them."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from dev import ROOT, DevError

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_on_signal(number: int, _frame: object) -> None:
    # A second Ctrl-C must not cut the clean-up short.
    for ending in ENDING_SIGNALS:
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)


@contextmanager
def started(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    folder: Path = ROOT,
    output: IO[bytes] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a command in a process group of its own, and kills that group on leaving."""
    try:
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    except OSError as error:
        raise DevError(f"cannot run {command[0]}: {error.strerror}") from error
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run(command: Sequence[str | Path], environment: Mapping[str, str] | None = None, folder: Path = ROOT) -> int:
    with started(command, environment, folder) as process:
        return process.wait()


def run_or_fail(command: Sequence[str | Path]) -> None:
    """Runs a step whose output is only progress, and so goes to standard error."""
    with started(command, output=sys.stderr.buffer) as process:
        if process.wait() != 0:
            raise DevError(f"`{' '.join(map(str, command))}` failed")
