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


def refused_patch(name: str) -> type:
    instead = (
        "import the object with the option `import_` and declare the fields that you want, or keep "
        "pulumi-kubernetes for this resource"
    )
    return refused(name, instead)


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
        return _types.Fields if shape in _types.types() else None
    if name in kinds:
        return _object.class_of(kinds[name])
    if name.endswith("Patch") and name.removesuffix("Patch") in kinds:
        return refused_patch(f"{version}.{name}")
    if name.endswith("List") and name.removesuffix("List") in kinds:
        return refused(f"{version}.{name}", "declare each item, or give them to `yaml.v2.ConfigGroup` as `objs`")
    if shape in _types.types() and name.endswith("ArgsDict"):
        return dict
    if shape in _types.types() and name.endswith("Args"):
        return type(name, (_types.Args,), {"shape": shape, "__module__": f"{_ROOT}.{version}"})
    if (version, name) == ("core.v1", "ServiceSpecType"):
        return _types.ServiceSpecType
    return None


def _names(module: str) -> list[str]:
    path = module.removeprefix(f"{_ROOT}.")
    types = (shape.rpartition(".") for shape in _types.types())
    names = [kind.name for kind in _types.kinds().values() if kind.module == path]
    names += [f"{name}Args" for version, _, name in types if version == path]
    return names or [other.partition(".")[2] for other in _paths() if other.rpartition(".")[0] == path]


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        is_ours = name.startswith(f"{_ROOT}.") and name.removeprefix(f"{_ROOT}.") in _paths()
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        names = sorted(_names(module.__name__))
        vars(module).update(__getattr__=functools.partial(member, module.__name__), __all__=names, __dir__=names.copy)


def make_importable() -> None:
    """The finder goes last, so that the modules which have files come first."""
    sys.meta_path.append(_Finder())
