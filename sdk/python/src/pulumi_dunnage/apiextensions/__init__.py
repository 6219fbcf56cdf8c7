"""Custom objects. `v1.CustomResourceDefinition` defines their kinds."""

from typing import Any, Self

import pulumi

from .. import _modules, _types
from .._object import KubernetesResource
from .._values import to_input

__all__ = ["CustomResource", "CustomResourceArgs", "CustomResourcePatch", "CustomResourcePatchArgs"]


class CustomResourceArgs(_types.Args):
    """The keyword arguments of `CustomResource`, as one value."""


class CustomResourcePatchArgs(CustomResourceArgs):
    """The keyword arguments of `CustomResourcePatch`, as one value."""


class CustomResource(KubernetesResource):
    """An object of any kind. Further keyword arguments are top-level fields, and snake_case ones become camelCase.
    Those in `other_fields` are taken as they are, and so are all keys below the top level, but for the metadata's."""

    spec: pulumi.Output[Any]
    status: pulumi.Output[Any]

    def __init__(
        self,
        resource_name: str,
        api_version: str | CustomResourceArgs = "",
        kind: str | pulumi.ResourceOptions | None = None,
        spec: pulumi.Input[Any] | None = None,
        metadata: pulumi.Input[Any] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        *,
        args: CustomResourceArgs | None = None,
        other_fields: dict[str, pulumi.Input[Any]] | None = None,
        **fields: pulumi.Input[Any],
    ) -> None:
        manifest: dict[str, Any] = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
        if args := api_version if isinstance(api_version, CustomResourceArgs) else args:
            opts = kind if isinstance(kind, pulumi.ResourceOptions) else opts
            fields = vars(args) | fields
        manifest |= {_types.keyword_field("", name): value for name, value in fields.items()}
        if not all(isinstance(manifest[key], str) and manifest[key] for key in ("apiVersion", "kind")):
            raise pulumi.RunError(f"{resource_name!r}: `api_version` and `kind` must be plain strings")
        self._register(resource_name, to_input(manifest | (other_fields or {}), "custom"), opts)

    @classmethod
    def get(
        cls,
        resource_name: str,
        api_version: str,
        kind: str,
        id: pulumi.Input[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> Self:
        """Reads an object that the stack does not manage. Its ID is `NAMESPACE/NAME` or `NAME`."""
        return cls._read(resource_name, api_version, kind, id, opts)


class CustomResourcePatch(CustomResource):
    """Some fields of an object of any kind. Deleting the resource takes back those fields, and leaves the object."""

    _suffix = "Patch"


_modules.also_at(__name__, "CustomResource", "CustomResourcePatch")


def __getattr__(name: str) -> Any:
    return _modules.member(__name__, name)
