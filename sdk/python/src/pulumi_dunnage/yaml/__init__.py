"""Manifests in YAML or JSON. These components name their objects as pulumi-kubernetes' first generation does."""

from collections.abc import Sequence

import pulumi

from .. import _files, _modules
from .._component import Component, Transformation
from .._object import KubernetesResource
from .._registrar import Child
from . import v2

__all__ = ["ConfigFile", "ConfigGroup", "v2"]


class ConfigFile(Component):
    """The objects in one file, given by its path or URL."""

    resources: pulumi.Output[dict[str, KubernetesResource]]
    """By keys such as `apps/v1/Deployment:shop/web`."""

    def __init__(
        self,
        name: str,
        file: pulumi.Input[_files.File] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        transformations: Sequence[Transformation] | None = None,
        resource_prefix: str | None = None,
        file_id: pulumi.Input[_files.File] | None = None,
        skip_await: pulumi.Input[bool] | None = None,
    ) -> None:
        if file is None and file_id is None:
            raise pulumi.RunError(f"the ConfigFile {name!r} has no `file`")
        arguments = {
            "file": file if file_id is None else file_id,
            "resourcePrefix": resource_prefix,
            "skipAwait": skip_await,
        }
        name = f"{resource_prefix}-{name}" if resource_prefix else name
        super().__init__("yaml:ConfigFile", name, opts, 1, arguments, transformations)
        self.resources = self._resources_by_key()


class ConfigGroup(Component):
    """The objects in files, given by paths, patterns or URLs, and in texts. Each file is a `ConfigFile` inside it."""

    resources: pulumi.Output[dict[str, KubernetesResource]]
    """By keys such as `apps/v1/Deployment:shop/web`."""

    def __init__(
        self,
        name: str,
        files: _files.File | Sequence[_files.File] | None = None,
        yaml: pulumi.Input[str] | Sequence[pulumi.Input[str]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        transformations: Sequence[Transformation] | None = None,
        resource_prefix: str | None = None,
        skip_await: pulumi.Input[bool] | None = None,
    ) -> None:
        paths = _files.expand(files, has_other_sources=yaml is not None)
        arguments = {"yaml": yaml, "resourcePrefix": resource_prefix, "skipAwait": skip_await}
        name = f"{resource_prefix}-{name}" if resource_prefix else name
        super().__init__("yaml:ConfigGroup", name, opts, 1, arguments, transformations)
        self._files = [
            ConfigFile(path, path, self._child_options(), transformations, resource_prefix, None, skip_await)
            for path in paths
        ]
        self.resources = self._resources_by_key()

    async def _children(self) -> tuple[list[Child], bool]:
        parts = [await super()._children(), *[await file._children() for file in self._files]]
        return [child for children, _ in parts for child in children], any(is_partial for _, is_partial in parts)


_modules.also_at(__name__, "yaml")
