"""Takes values from a program to the provider, and back."""

import copy
import enum
import inspect
import json
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.request import urlopen

import pulumi

from ._types import UNKNOWN_TEXT, Args, Fields, child_shape, field_name, fields_of, keyword_field, snake_case

T = TypeVar("T")

MARKER = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"
# Pulumi's numbers are doubles. An integer that one cannot hold travels as its digits, under this one key.
_INTEGER = "dunnage/integer"
_MOST_EXACT = 2**53


def to_input(value: Any, shape: str = "", keeps_none: bool = False) -> Any:
    """A copy made of dicts, lists, scalars and Outputs, with each field spelt as Kubernetes spells it."""
    if isinstance(value, type(pulumi.UNKNOWN)):
        return UNKNOWN_TEXT
    if isinstance(value, enum.Enum):
        return to_input(value.value)
    if isinstance(value, int) and abs(value) > _MOST_EXACT:
        return {_INTEGER: str(value)} if abs(value) < 2**63 else float(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, pulumi.Output) or inspect.isawaitable(value):
        output = value if isinstance(value, pulumi.Output) else pulumi.Output.from_input(value)
        return output.apply(lambda known: to_input(known, shape, keeps_none))
    if isinstance(value, Args):
        shape = type(value).shape
        return to_input({keyword_field(shape, name): field for name, field in vars(value).items()}, shape)
    if isinstance(value, Mapping):
        shape = value._shape if isinstance(value, Fields) and fields_of(value._shape) else shape
        named = ((field_name(shape, _key(key)), item) for key, item in value.items() if keeps_none or item is not None)
        return {key: to_input(item, child_shape(shape, key), keeps_none) for key, item in named}
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return [to_input(item, shape, keeps_none) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, pulumi.Asset):
        return read_asset(value)
    if (fields := _input_fields(value)) is not None:
        return to_input(fields, shape)
    raise pulumi.RunError(f"a value of type {type(value).__name__} cannot be part of a Kubernetes object")


def _input_fields(value: Any) -> dict[str, Any] | None:
    """The fields of another SDK's `...Args`, under Pulumi's names for them.

    Only `to_json` gives those names, and it takes no Outputs. So it gets a copy whose values are their Python names.
    """
    try:
        labelled = copy.copy(value)
        vars(labelled).update({name: name for name, field in vars(value).items() if field is not None})
        return {key: vars(value)[name] for key, name in json.loads(pulumi.runtime.to_json(labelled)).items()}
    except TypeError:
        return None


def _key(key: object) -> str:
    if isinstance(key, pulumi.Output):
        raise pulumi.RunError("a map's key cannot be an Output: build the map inside `apply`")
    return str(key.value if isinstance(key, enum.Enum) else key)


def read_asset(asset: pulumi.Asset) -> str:
    try:
        if isinstance(asset, pulumi.StringAsset):
            return asset.text
        if isinstance(asset, pulumi.FileAsset):
            return Path(asset.path).read_bytes().decode()
        assert isinstance(asset, pulumi.RemoteAsset)
        with urlopen(asset.uri, timeout=60) as reply:
            return str(reply.read().decode())
    except (OSError, ValueError) as error:
        raise pulumi.RunError(f"cannot read {getattr(asset, 'path', 'a remote asset')}: {error}") from None


def from_output(value: Any, shape: str, is_provisional: bool) -> Any:
    """What a program sees of an output. In a provisional one, what is absent may be yet to come."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= _MOST_EXACT:
        return int(value)
    if isinstance(value, list):
        return [from_output(item, shape, is_provisional) for item in value]
    if not isinstance(value, dict):
        return pulumi.UNKNOWN if isinstance(value, str) and UNKNOWN_TEXT in value else value
    if _INTEGER in value:
        return int(value[_INTEGER])
    spell = snake_case if shape != "custom" and fields_of(shape) else str
    entries = {spell(key): from_output(item, child_shape(shape, key), is_provisional) for key, item in value.items()}
    return Fields(entries, shape, is_provisional)


def has_output(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_output, value.values()))
    return any(map(has_output, value)) if isinstance(value, list) else isinstance(value, pulumi.Output)


async def settle(value: Any, dependencies: set[pulumi.Resource]) -> Any:
    """Makes JSON of what `to_input` gave, with Pulumi's marks for what is secret or unknown."""
    if not has_output(value):
        return value
    if isinstance(value, dict):
        return {key: await settle(item, dependencies) for key, item in value.items()}
    if isinstance(value, list):
        return [await settle(item, dependencies) for item in value]
    dependencies |= await value.resources()
    known = await settle(await value.future(), dependencies) if await value.is_known() else UNKNOWN_TEXT
    return {MARKER: _SECRET, "value": known} if await value.is_secret() else known


def reveal(settled: Any) -> Any:
    """Without the marks of secrets."""
    if isinstance(settled, dict):
        return reveal(settled["value"]) if MARKER in settled else {key: reveal(it) for key, it in settled.items()}
    return [reveal(item) for item in settled] if isinstance(settled, list) else settled


def is_unknown(settled: Any) -> bool:
    return isinstance(settled, str) and UNKNOWN_TEXT in settled


def has_secret(settled: Any) -> bool:
    return bool(reveal(settled) != settled)


def make_secret(manifest: Any, path: Sequence[str | int]) -> None:
    """Where the path leads into an Output, all of that becomes secret."""
    step, *rest = path
    if rest and isinstance(manifest[step], dict | list):
        make_secret(manifest[step], rest)
    else:
        manifest[step] = pulumi.Output.secret(manifest[step])


def later(compute: Callable[[], Awaitable[T]]) -> pulumi.Output[T]:
    """An Output of what `compute` gives, as it is. `Output.from_input` would take it apart."""
    return pulumi.Output.from_input(None).apply(lambda _: compute())


def updated(mapping: Any, more: Mapping[str, Any]) -> Any:
    if isinstance(mapping, pulumi.Output):
        return mapping.apply(lambda known: updated(known, more))
    return mapping if is_unknown(mapping) else {**(mapping or {}), **more}
