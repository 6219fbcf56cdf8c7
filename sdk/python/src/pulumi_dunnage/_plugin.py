"""The `dunnage` program that comes with this package."""

import functools
import json
import os
import subprocess
import sysconfig
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import pulumi

from ._unexported import is_mocked

_FILE_NAME = "dunnage.exe" if os.name == "nt" else "dunnage"


@functools.cache
def _program() -> Path:
    try:
        listed = metadata.files("pulumi-dunnage") or []
    except metadata.PackageNotFoundError:
        listed = []
    candidates = [Path(file.locate()) for file in listed if file.name == _FILE_NAME]
    for path in [*candidates, Path(sysconfig.get_path("scripts"), _FILE_NAME)]:
        if path.is_file():
            return path
    raise pulumi.RunError("the `dunnage` program is missing: reinstall pulumi-dunnage")


class Helper:
    """The program as a process of our own, which knows no cluster."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        command = ["pulumi-resource-dunnage", "--sdk"]
        self._process = subprocess.Popen(command, executable=_program(), stdin=pipe, stdout=pipe, encoding="utf-8")

    def call(self, function: str, request: str = "") -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        print(function, request, file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise pulumi.RunError(f"{_program()} ended with status {self._process.wait()}")
        return dict(json.loads(line))

    def close(self) -> None:
        self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@functools.cache
def outline() -> dict[str, Any]:
    """The program's `version`, and the built-in `kinds` and `types`."""
    with Helper() as helper:
        return helper.call("outline")


def version() -> str:
    return str(outline()["version"])


def install() -> None:
    """Puts the plugin where Pulumi finds it."""
    if not is_mocked():
        _install(os.environ.get("PULUMI_HOME"))


@functools.cache
def _install(_home: str | None) -> None:
    with Helper() as helper:
        errors = helper.call("install")["errors"]
    # Pulumi may yet find the plugin on PATH or through Pulumi.yaml, and says so if it does not.
    if errors:
        pulumi.log.warn(f"cannot install the dunnage plugin: {errors}")
