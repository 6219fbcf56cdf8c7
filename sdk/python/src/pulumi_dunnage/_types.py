"""The built-in kinds' types, and the spelling of their fields.

A *shape* says what a value is: the label of a type, such as `core.v1.Container`, or that with `*` before it for a map
of them, or "" for data whose keys are the user's. A list has the shape of its items.
"""

import enum
import functools
import keyword
import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import pulumi

from . import _plugin

METADATA = "meta.v1.ObjectMeta"
# Pulumi's own spelling of a value that is not known yet.
UNKNOWN_TEXT = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


class ServiceSpecType(enum.StrEnum):
    CLUSTER_IP = "ClusterIP"
    EXTERNAL_NAME = "ExternalName"
    LOAD_BALANCER = "LoadBalancer"
    NODE_PORT = "NodePort"


class Kind(NamedTuple):
    module: str
    api_version: str
    name: str
    shape: str


@functools.cache
def kinds() -> dict[tuple[str, str], Kind]:
    """By API version and name."""
    return {(kind.api_version, kind.name): kind for kind in map(Kind._make, _plugin.outline()["kinds"])}


def types() -> dict[str, dict[str, str]]:
    """The shape of each field of each type."""
    table: dict[str, dict[str, str]] = _plugin.outline()["types"]
    return table


def shape_of(api_version: str, kind: str) -> str:
    """A custom kind has the shape "custom", of which only the metadata is known."""
    known = kinds().get((api_version, kind))
    return known.shape if known else "custom"


def fields_of(shape: str) -> Mapping[str, str]:
    return {"metadata": METADATA} if shape == "custom" else types().get(shape, {})


def child_shape(shape: str, key: str) -> str:
    return shape[1:] if shape.startswith("*") else fields_of(shape).get(key, "")


@functools.cache
def snake_case(name: str) -> str:
    """As Pulumi spells it: `clusterIPs` is `cluster_ips`, and `openAPIV3Schema` is `open_apiv3_schema`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])(?![A-Z]s(?![a-z]))", "_", name)
    spelt = re.sub(r"\W", "_", words).lower()
    return f"{spelt}_" if keyword.iskeyword(spelt) or spelt == "exec" else spelt


@functools.cache
def _by_snake_case(shape: str) -> dict[str, str]:
    return {snake_case(name).rstrip("_"): name for name in fields_of(shape)}


def field_name(shape: str, key: str) -> str:
    """The field that a key stands for. A key that stands for none is left for the checks to name."""
    return key if key in fields_of(shape) else _by_snake_case(shape).get(key.rstrip("_"), key)


def keyword_field(shape: str, name: str) -> str:
    """The field that a keyword argument stands for. The cluster may have newer fields than the tables do."""
    known = field_name(shape, name)
    return known if known in fields_of(shape) else re.sub(r"_+(.?)", lambda found: found[1].upper(), name)


class Args:
    """A value of one built-in type, with its fields as keyword arguments and attributes."""

    shape: ClassVar[str] = ""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        if field_name(type(self).shape, name) in fields_of(type(self).shape):
            return None
        raise AttributeError(f"{type(self).__name__} has no field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class _Pending(str, type(pulumi.UNKNOWN)):  # type: ignore[misc]
    """What the server has yet to set. It is unknown to Pulumi, and so is any part of it and any text that holds it."""

    def __init__(self, _: str) -> None:
        """That of Pulumi's class takes no text."""

    def __getattr__(self, name: str) -> Self:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __getitem__(self, _: object) -> Self:
        return self

    def __iter__(self) -> Iterator[str]:
        return iter(())


PENDING = _Pending(UNKNOWN_TEXT)


class Fields(dict[str, Any]):
    """A map in an object's outputs. A built-in type's keys are in snake_case; either spelling finds one, as a key or
    as an attribute."""

    def __init__(self, entries: Mapping[str, Any], shape: str = "", is_provisional: bool = False) -> None:
        super().__init__(entries)
        self._shape = shape
        self._is_provisional = is_provisional

    def _spelt(self, key: object) -> object:
        if super().__contains__(key) or not isinstance(key, str) or not fields_of(self._shape):
            return key
        return snake_case(key)

    def __contains__(self, key: object) -> bool:
        return super().__contains__(self._spelt(key))

    def __missing__(self, key: str) -> Any:
        if key in self:
            return self[snake_case(key)]
        if self._is_provisional:
            return PENDING
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(str(self._spelt(key)), default)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = next((key for key in self if key == name or snake_case(key) == snake_case(name)), None)
        if found is not None:
            return self[found]
        if fields_of(self._shape) and field_name(self._shape, name) not in fields_of(self._shape):
            raise AttributeError(f"{self._shape} has no field {name!r}")
        return PENDING if self._is_provisional else None
