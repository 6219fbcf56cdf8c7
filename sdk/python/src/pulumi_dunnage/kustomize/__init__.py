"""Kustomizations. `Directory` names its objects as pulumi-kubernetes' first generation does."""

from collections.abc import Sequence

import pulumi

from .. import _modules
from .._component import Component, Transformation
from .._files import File
from .._object import KubernetesResource
from . import v2

__all__ = ["Directory", "v2"]


class Directory(Component):
    """The objects of a kustomization, given by its folder or git URL."""

    resources: pulumi.Output[dict[str, KubernetesResource]]
    """By keys such as `apps/v1/Deployment:shop/web`."""

    def __init__(
        self,
        name: str,
        directory: pulumi.Input[File],
        opts: pulumi.ResourceOptions | None = None,
        transformations: Sequence[Transformation] | None = None,
        resource_prefix: str | None = None,
    ) -> None:
        name = f"{resource_prefix}-{name}" if resource_prefix else name
        arguments = {"directory": directory, "resourcePrefix": resource_prefix}
        super().__init__("kustomize:Directory", name, opts, 1, arguments, transformations)
        self.resources = self._resources_by_key()


_modules.also_at(__name__, "kustomize")
