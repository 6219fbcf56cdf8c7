"""The files that a ConfigGroup names."""

import glob
import os
from collections.abc import Sequence

import pulumi

File = str | os.PathLike[str]


def expand(patterns: File | Sequence[File] | None, has_other_sources: bool) -> list[str]:
    """Each file once. A path that is no pattern is kept even if nothing is there, so that its absence is an error."""
    given = [os.fspath(it) for it in ([patterns] if isinstance(patterns, str | os.PathLike) else patterns or [])]
    files: list[str] = []
    for pattern in given:
        is_pattern = "://" not in pattern and glob.escape(pattern) != pattern and not os.path.exists(pattern)
        # As in pulumi-kubernetes, `**` is one folder.
        files += sorted(glob.glob(pattern)) if is_pattern else [pattern]
    if given and not files and not has_other_sources:
        raise pulumi.RunError(f"no file matches {', '.join(given)}")
    return list(dict.fromkeys(files))


def as_list(files: object) -> object:
    """One file or several, either of which may be an Output."""
    if isinstance(files, pulumi.Output):
        return files.apply(as_list)
    return [files] if isinstance(files, str | os.PathLike) else files
