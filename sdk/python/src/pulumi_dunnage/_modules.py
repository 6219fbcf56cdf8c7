"""A module for each built-in group and version, made when it is first asked for."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

import pulumi

from . import _object, _types

_ROOT = "pulumi_dunnage"
# pulumi-kubernetes keeps each version's types in modules of these names.
_TYPE_MODULES = ("outputs", "_inputs")


def refused(name: str, instead: str) -> type:
    """A class that programs may import, and that says why it cannot be used."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise pulumi.RunError(f"dunnage does not support {name}: {instead}")

    return type(name.rpartition(".")[2], (), {"__init__": refuse, "get": staticmethod(refuse)})


def also_at(module: str, *names: str) -> None:
    """pulumi-kubernetes keeps a package's classes in modules of their own. Here each of those is the package itself,
    so importing one does not put a module in a class's place."""
    package = sys.modules[module]
    for name in names:
        sys.modules[f"{module}.{name}"] = package
        if not name[0].isupper():
            setattr(package, name, package)


@functools.cache
def _paths() -> frozenset[str]:
    versions = {kind.module for kind in _types.kinds().values()} | {"meta.v1"}
    inner = {f"{version}.{name}" for version in versions for name in _TYPE_MODULES}
    return frozenset(versions | inner | {version.partition(".")[0] for version in versions})


def member(module: str, name: str) -> Any:
    path = f"{module}.{name}".removeprefix(f"{_ROOT}.")
    if name.startswith("__"):
        raise AttributeError(name)
    if path in _paths():
        return importlib.import_module(f"{_ROOT}.{path}")
    version = ".".join(path.split(".")[:2])
    found = _find(version, name, module.endswith(".outputs")) if version in _paths() else None
    if found is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}: Kubernetes has no such built-in type")
    return found


@functools.cache
def _find(version: str, name: str, is_output: bool) -> type | None:
    kinds = {kind.name: kind for kind in _types.kinds().values() if kind.module == version}
    stem = name.removesuffix("Dict").removesuffix("Args").removesuffix("Init")
    shape = f"{version}.{stem.removesuffix('Patch')}"
    if is_output:
        return _types.Fields if name[0].isupper() else None
    if kind := kinds.get(name) or kinds.get(name.removesuffix("Patch")):
        return _object.class_of(kind, name.removeprefix(kind.name))
    if name.endswith("List") and name.removesuffix("List") in kinds:
        return refused(f"{version}.{name}", "declare each item, or give them to `yaml.v2.ConfigGroup` as `objs`")
    # The tables lack the types that only a status has.
    if name.endswith("ArgsDict"):
        return dict
    if name.endswith("Args"):
        members = {"shape": shape if shape in _types.types() else "", "__module__": f"{_ROOT}.{version}"}
        return type(name, (_types.Args,), members)
    if (version, name) == ("core.v1", "ServiceSpecType"):
        return _types.ServiceSpecType
    return None


def _kinds_in(path: str) -> list[str]:
    return [kind.name for kind in _types.kinds().values() if kind.module == path]


def _names(module: str) -> list[str]:
    path = module.removeprefix(f"{_ROOT}.")
    types = (shape.rpartition(".") for shape in _types.types())
    names = [f"{kind}{suffix}" for kind in _kinds_in(path) for suffix in ("", "Patch")]
    names += [f"{name}Args" for version, _, name in types if version == path]
    return names or [other.partition(".")[2] for other in _paths() if other.rpartition(".")[0] == path]


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        inner = name.removeprefix(f"{_ROOT}.")
        is_ours = inner not in (name, "apiextensions") and not inner.startswith("_") and inner in _paths()
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        names = sorted(_names(module.__name__))
        vars(module).update(__getattr__=functools.partial(member, module.__name__), __all__=names, __dir__=names.copy)
        kinds = _kinds_in(module.__name__.removeprefix(f"{_ROOT}."))
        also_at(module.__name__, *(f"{kind}{suffix}" for kind in kinds for suffix in ("", "List", "Patch")))


def make_importable() -> None:
    """The finder goes first, since Python would take a folder of stubs for an empty package."""
    sys.meta_path.insert(0, _Finder())
