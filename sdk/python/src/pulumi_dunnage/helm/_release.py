"""The resource that stands for a Helm release."""

import copy
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import pulumi

from .. import _object, _options, _plugin
from .._component import arguments_in
from .._types import Args, snake_case
from .._values import from_output, to_input
from . import _arguments

_TYPE = "helm.sh/v3:Release"
# pulumi-kubernetes takes these and does nothing with them.
_IDLE = ("compat", "manifest", "resource_names")


class ReleaseArgs(Args):
    """The keyword arguments of `Release`, as one value."""


class Release(pulumi.CustomResource):
    """A chart as one resource. It is a Helm release too, which `helm` may list, upgrade and roll back.

    It takes the keyword arguments of pulumi-kubernetes' `Release`, and has each as an output.
    """

    name: pulumi.Output[str]
    namespace: pulumi.Output[str]
    chart: pulumi.Output[str]
    version: pulumi.Output[str]
    values: pulumi.Output[Mapping[str, Any]]
    resource_names: pulumi.Output[Mapping[str, Sequence[str]]]
    status: pulumi.Output[Any]
    """Its `name`, `namespace`, `revision`, `status`, `chart`, `version` and `app_version`."""

    @arguments_in(ReleaseArgs)
    def __init__(self, resource_name: str, opts: pulumi.ResourceOptions | None = None, **arguments: Any) -> None:
        fields = {snake_case(name): name for name in _plugin.outline()["releaseArguments"]}
        if unknown := sorted(set(arguments) - {*fields, *_IDLE}):
            raise pulumi.RunError(f"the Release {resource_name!r} has no argument {unknown[0]!r}")
        opts = _options.complete(opts, resource_name, _options.former(f"kubernetes:{_TYPE}"))
        props = {field: _as_input(field, arguments.get(name)) for name, field in fields.items()}
        if opts.id is None:
            _object.depend_on_definers(opts, _object.namespace_needs(props["namespace"]))
        props |= {"resourceNames": None, "status": None}
        super().__init__(_options.Token(f"dunnage:{_TYPE}"), resource_name, props, opts)
        for field in props:
            output = vars(self).pop(field)
            vars(self)[snake_case(field)] = output.apply(functools.partial(from_output, shape="", is_provisional=False))

    @classmethod
    def get(cls, resource_name: str, id: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None) -> Self:
        """Reads a release that the stack does not manage. Its ID is `NAMESPACE/NAME`."""
        opts = copy.copy(opts) if opts else pulumi.ResourceOptions()
        opts.id = id
        return cls(resource_name, opts)


def _as_input(field: str, value: Any) -> Any:
    if field == "valueYamlFiles":
        return _assets(value)
    return to_input(_arguments.repository(value) if field == "repositoryOpts" else value, keeps_none=True)


def _assets(value: Any) -> Any:
    if isinstance(value, pulumi.Output):
        return value.apply(_assets)
    if isinstance(value, str | os.PathLike):
        return pulumi.FileAsset(os.fspath(value))
    return [_assets(item) for item in value] if isinstance(value, Sequence) else value
