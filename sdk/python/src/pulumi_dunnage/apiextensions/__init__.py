"""Custom objects. `v1.CustomResourceDefinition` defines their kinds."""

from typing import Any, Self

import pulumi

from .. import _modules, _types
from .._object import KubernetesResource
from .._values import to_input

__all__ = ["CustomResource", "CustomResourcePatch"]


class CustomResource(KubernetesResource):
    """An object of any kind. Further keyword arguments are top-level fields, and snake_case ones become camelCase.
    Those in `other_fields` are taken as they are, and so are all keys below the top level, but for the metadata's."""

    spec: pulumi.Output[Any]
    status: pulumi.Output[Any]

    def __init__(
        self,
        resource_name: str,
        api_version: str,
        kind: str,
        spec: pulumi.Input[Any] | None = None,
        metadata: pulumi.Input[Any] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        *,
        other_fields: dict[str, pulumi.Input[Any]] | None = None,
        **fields: pulumi.Input[Any],
    ) -> None:
        if not (isinstance(api_version, str) and isinstance(kind, str) and api_version and kind):
            raise pulumi.RunError(f"{resource_name!r}: `api_version` and `kind` must be plain strings")
        named = {_types.keyword_field("", name): value for name, value in fields.items()}
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
        self._register(resource_name, to_input(manifest | named | (other_fields or {}), "custom"), opts)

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


CustomResourcePatch = _modules.refused_patch("apiextensions.CustomResourcePatch")


def __getattr__(name: str) -> Any:
    return _modules.member(__name__, name)
