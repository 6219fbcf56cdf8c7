"""The resource options that every resource of this package gets: its provider, its version and its aliases."""

import copy
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pulumi

from . import _plugin, _run
from ._unexported import is_mocked
from ._values import has_secret, settle

RECORD = "dunnage:index:ChartRecord"
READY = "dunnage:index:Ready"
FORMER = "dunnage:index:Former"
_PACKAGE = f"{Path(__file__).parent}{os.sep}"


class Token(str):
    """A resource's type. It also answers to its name in pulumi-kubernetes, which transforms compare it with."""

    __slots__ = ()

    @property
    def _former(self) -> str:
        return self.replace("dunnage", "kubernetes", 1)

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True or self._former == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._former)

    def __contains__(self, part: object) -> bool:
        return isinstance(part, str) and (super().__contains__(part) or part in self._former)

    def startswith(self, *arguments: Any) -> bool:
        return super().startswith(*arguments) or self._former.startswith(*arguments)


def complete(
    opts: pulumi.ResourceOptions | None, name: str, aliases: Iterable[pulumi.Alias] = (), needs_provider: bool = True
) -> pulumi.ResourceOptions:
    if opts is not None and not isinstance(opts, pulumi.ResourceOptions):
        raise pulumi.RunError(f"{name!r}: `opts` is {type(opts).__name__}, not pulumi.ResourceOptions")
    _plugin.install()
    opts = copy.copy(opts) if opts else pulumi.ResourceOptions()
    if needs_provider:
        opts.provider, others = _choose_provider(opts, name), _listed(opts)
        opts.providers = [it for it in others if it.package not in ("dunnage", "kubernetes")] or None
    # A version in the program is one of pulumi-kubernetes.
    opts.version, opts.plugin_download_url = _plugin.version(), None
    if opts.id is None:
        opts.aliases = [*(opts.aliases or []), *aliases]
    transforms = [_for_either_name(transform) for transform in opts.transforms or []]
    # Mocks store nothing, and those of older SDKs refuse a transform.
    if opts.import_ and not is_mocked():
        transforms.append(_hide_imported_secrets)
    opts.transforms = transforms or None
    return opts


def former(type_: str, name: str | None = None) -> list[pulumi.Alias]:
    """The alias to a type of pulumi-kubernetes, unless the stack has turned those off."""
    if pulumi.Config("dunnage").get_bool("aliasKubernetes") is False:
        return []
    return [pulumi.Alias(type_=type_) if name is None else pulumi.Alias(type_=type_, name=name)]


def blank_metadata(name: str) -> dict[str, Any]:
    """Transforms that are meant for objects expect every resource to have this."""
    return {"name": name, "labels": {}, "annotations": {}}


def add_dependencies(opts: pulumi.ResourceOptions, more: Any) -> None:
    given, added = (pulumi.ResourceOptions(depends_on=it) for it in (opts.depends_on, more))
    opts.depends_on = pulumi.ResourceOptions.merge(given, added).depends_on


def has_dependencies(opts: pulumi.ResourceOptions) -> bool:
    return opts.depends_on is not None and not (isinstance(opts.depends_on, list | tuple) and not opts.depends_on)


def place_in_program() -> str | None:
    """The file and the line that called into this package."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    if frame is None:
        return None
    return f"{os.path.normpath(frame.f_code.co_filename).removeprefix(os.getcwd() + os.sep)}:{frame.f_lineno}"


def _listed(opts: pulumi.ResourceOptions) -> list[pulumi.ProviderResource]:
    return list(opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or [])


def _choose_provider(opts: pulumi.ResourceOptions, name: str) -> pulumi.ProviderResource | None:
    """Pulumi would pass over a provider of another package without a word, and use the default cluster."""
    tokens = ("dunnage:index:Provider", "kubernetes:index:Provider")
    inherited = [opts.parent.get_provider(token) for token in tokens] if opts.parent else []
    for given in ([opts.provider], _listed(opts), inherited):
        by_package = {provider.package: provider for provider in given if provider is not None}
        if "dunnage" in by_package:
            return by_package["dunnage"]
        if "kubernetes" in by_package:
            raise pulumi.RunError(
                f"{name!r} was given the pulumi_kubernetes.Provider {by_package['kubernetes'].pulumi_resource_name!r}, "
                "which cannot serve it: give it a pulumi_dunnage.Provider with the same settings"
            )
    return _run.current().default_provider(name)


async def _hide_imported_secrets(arguments: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult | None:
    """An import's outputs are read before the provider has seen which inputs are secret."""
    fields = [field for field, value in arguments.props.items() if has_secret(await settle(value, set()))]
    if not fields:
        return None
    # A Release's files of values are merged into its `values`.
    fields = ["values" if field == "valueYamlFiles" else field for field in fields]
    opts = pulumi.ResourceOptions.merge(arguments.opts, pulumi.ResourceOptions(additional_secret_outputs=fields))
    return pulumi.ResourceTransformResult(arguments.props, opts)


def _for_either_name(transform: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def run(arguments: pulumi.ResourceTransformArgs) -> Any:
        if arguments.type_ in (RECORD, READY, FORMER):
            return None
        if arguments.type_.startswith(("dunnage:", "pulumi:providers:dunnage")):
            arguments.type_ = Token(arguments.type_)
        return transform(arguments)

    return run
