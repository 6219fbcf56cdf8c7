"""Helm charts. `Chart` names its objects as pulumi-kubernetes' second generation does."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from .._component import SecondGeneration, Transformation, arguments_in
from .._files import File
from .._types import Args, keyword_field
from .._values import read_asset
from ._unsupported import refuse_verification

__all__ = [
    "Chart",
    "ChartArgs",
    "PostRendererArgs",
    "PostRendererArgsDict",
    "RepositoryOptsArgs",
    "RepositoryOptsArgsDict",
]

PostRendererArgsDict = dict[str, Any]
RepositoryOptsArgsDict = dict[str, Any]


class ChartArgs(Args):
    """The keyword arguments of `Chart`, as one value."""


class RepositoryOptsArgs(Args):
    """`repo` is the repository's URL. The others are `username`, `password`, `ca_file`, `cert_file` and `key_file`."""


class PostRendererArgs(Args):
    """A `command`, with its `args`, that reads the rendered objects and prints what is to be applied."""


class Chart(SecondGeneration):
    """The objects of a chart. Its hooks run, and the values that it generates are kept.

    `chart` is a folder, an archive, a URL, an `oci://` reference, `repo/name`, or a name in `repository_opts.repo`.
    Missing dependencies are always fetched and hooks always run, so `dependency_update` and `include_hooks` add
    nothing. `verify` is refused, and `keyring` counts only with it.
    """

    @arguments_in(ChartArgs)
    def __init__(
        self,
        resource_name: str,
        opts: pulumi.ResourceOptions | None = None,
        chart: pulumi.Input[File] | None = None,
        *,
        name: pulumi.Input[str] | None = None,
        namespace: pulumi.Input[str] | None = None,
        version: pulumi.Input[str] | None = None,
        devel: pulumi.Input[bool] | None = None,
        repository_opts: pulumi.Input[RepositoryOptsArgs | RepositoryOptsArgsDict] | None = None,
        plain_http: pulumi.Input[bool] | None = None,
        values: pulumi.Input[Mapping[str, Any]] | None = None,
        value_yaml_files: pulumi.Input[Sequence[pulumi.Input[pulumi.Asset | File]]] | None = None,
        post_renderer: pulumi.Input[PostRendererArgs | PostRendererArgsDict] | None = None,
        skip_crds: pulumi.Input[bool] | None = None,
        skip_await: pulumi.Input[bool] | None = None,
        resource_prefix: pulumi.Input[str] | None = None,
        transformations: Sequence[Transformation] | None = None,
        dependency_update: pulumi.Input[bool] | None = None,
        include_hooks: pulumi.Input[bool] | None = None,
        verify: pulumi.Input[bool] | None = None,
        keyring: pulumi.Input[pulumi.Asset] | None = None,
    ) -> None:
        if chart is None:
            raise pulumi.RunError(f"the Chart {resource_name!r} has no `chart`")
        described = {
            "source": chart,
            "version": version,
            "devel": devel,
            "plainHttp": plain_http,
            "skipCrds": skip_crds,
            "postRenderer": _lift(post_renderer).apply(_command),
            "verify": refuse_verification(verify),
        }
        assets: pulumi.Output[Any] = pulumi.Output.from_input(value_yaml_files)
        files = assets.apply(_split_files)
        request = {
            "chart": _lift(repository_opts).apply(lambda known: described | _repository(known)),
            "name": _lift(name).apply(lambda known: known or resource_name),
            "namespace": namespace,
            "valueFiles": files.apply(lambda known: known[0]),
            "values": files.apply(lambda known: [*known[1], values]),
            "prefix": resource_prefix,
            "skipAwait": skip_await,
        }
        super().__init__("helm.sh/v4:Chart", resource_name, opts, request, transformations)


def _lift(value: Any) -> pulumi.Output[Any]:
    """Unlike `Output.from_input`, it leaves the Outputs inside as they are, so that only those are secret."""
    return pulumi.Output.from_input(None).apply(lambda _: value)


def _fields(given: Args | Mapping[str, Any] | None, argument: str, known: Sequence[str]) -> dict[str, Any]:
    fields = {
        keyword_field("", key): it for key, it in (vars(given) if isinstance(given, Args) else given or {}).items()
    }
    if unknown := sorted(set(fields) - set(known)):
        raise pulumi.RunError(f"`{argument}` has no field {unknown[0]!r}")
    return fields


def _repository(given: Args | Mapping[str, Any] | None) -> dict[str, Any]:
    files = ("caFile", "certFile", "keyFile")
    fields = _fields(given, "repository_opts", ("repo", "username", "password", *files))
    paths = {name: _lift(fields[name]).apply(_certificate_path) for name in files if name in fields}
    return fields | paths | {"repository": fields.get("repo")}


def _certificate_path(asset: pulumi.Asset | File | None) -> File | None:
    if isinstance(asset, pulumi.FileAsset):
        return str(asset.path)
    if isinstance(asset, pulumi.Asset):
        raise pulumi.RunError("dunnage reads a repository's certificates and keys from files: give a pulumi.FileAsset")
    return asset


def _command(given: Args | Mapping[str, Any] | None) -> Any:
    fields = _fields(given, "post_renderer", ("command", "args"))
    words = pulumi.Output.all(fields.get("command"), fields.get("args"))
    return words.apply(lambda known: [known[0], *(known[1] or [])]) if fields else None


def _split_files(files: Sequence[pulumi.Asset | File] | None) -> tuple[list[str], list[str]]:
    """The paths and URLs of the files up to the first that is given as text, and the texts of the rest."""

    def location(file: pulumi.Asset | File) -> str:
        if isinstance(file, pulumi.RemoteAsset):
            return file.uri.removeprefix("file://")
        return os.fspath(file.path if isinstance(file, pulumi.FileAsset) else file)  # type: ignore[arg-type]

    files = files or []
    first = list(itertools.takewhile(lambda file: not isinstance(file, pulumi.StringAsset), files))
    rest = (file if isinstance(file, pulumi.Asset) else pulumi.FileAsset(file) for file in files[len(first) :])
    return [location(file) for file in first], [read_asset(file) for file in rest]
