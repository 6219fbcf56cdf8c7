"""Commands for working on dunnage: `python3 -m dev --help`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class DevError(Exception):
    """A failure whose message says all that the reader needs."""
