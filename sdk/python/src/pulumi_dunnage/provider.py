"""The provider, which names a cluster."""

from typing import Any

import pulumi

from . import _options, _types
from ._values import to_input

# Those of pulumi-kubernetes.
_SETTINGS = (
    "alwaysRender",
    "cluster",
    "clusterIdentifier",
    "context",
    "deleteUnreachable",
    "enableConfigMapMutable",
    "enablePatchForce",
    "enableSecretMutable",
    "enableServerSideApply",
    "helmReleaseSettings",
    "kubeClientSettings",
    "kubeconfig",
    "namespace",
    "renderYamlToDirectory",
    "skipUpdateUnreachable",
    "strictMode",
    "suppressDeprecationWarnings",
    "suppressHelmHookWarnings",
    "upsertExistingObjects",
)
# Pulumi takes any provider whose name starts with "default" for a default one. So going between this and a real
# default provider, of either package, replaces no object.
_DEFAULT_NAME = "default_from_kubernetes_settings"


class ProviderArgs(_types.Args):
    """The keyword arguments of `Provider`, as one value."""


class KubeClientSettingsArgs(_types.Args):
    """It has no effect, since requests are not rate-limited."""


class HelmReleaseSettingsArgs(_types.Args):
    """`repository_config_path` and `registry_config_path` name Helm's files. `driver` must be "secret"."""


class Provider(pulumi.ProviderResource):
    """A cluster, and how to treat its objects. The stack's `kubernetes:` and `dunnage:` settings do not reach it."""

    def __init__(
        self,
        resource_name: str,
        args: ProviderArgs | pulumi.ResourceOptions | None = None,
        opts: pulumi.ResourceOptions | None = None,
        *,
        kubeconfig: pulumi.Input[Any] | None = None,
        context: pulumi.Input[str] | None = None,
        cluster: pulumi.Input[str] | None = None,
        namespace: pulumi.Input[str] | None = None,
        cluster_identifier: pulumi.Input[str] | None = None,
        enable_patch_force: pulumi.Input[bool] | None = None,
        enable_config_map_mutable: pulumi.Input[bool] | None = None,
        enable_secret_mutable: pulumi.Input[bool] | None = None,
        upsert_existing_objects: pulumi.Input[bool] | None = None,
        delete_unreachable: pulumi.Input[bool] | None = None,
        **others: Any,
    ) -> None:
        given = others | {
            "kubeconfig": kubeconfig,
            "context": context,
            "cluster": cluster,
            "namespace": namespace,
            "cluster_identifier": cluster_identifier,
            "enable_patch_force": enable_patch_force,
            "enable_config_map_mutable": enable_config_map_mutable,
            "enable_secret_mutable": enable_secret_mutable,
            "upsert_existing_objects": upsert_existing_objects,
            "delete_unreachable": delete_unreachable,
        }
        if isinstance(args, ProviderArgs):
            given |= vars(args)
        settings = to_input({_types.keyword_field("", name): value for name, value in given.items()})
        if "kubeconfig" in settings:
            settings["kubeconfig"] = pulumi.Output.secret(settings["kubeconfig"])
        self._namespace = settings.get("namespace")
        aliases = [] if resource_name == _DEFAULT_NAME else _options.former("pulumi:providers:kubernetes")
        opts = args if isinstance(args, pulumi.ResourceOptions) else opts
        super().__init__("dunnage", resource_name, settings, _options.complete(opts, resource_name, aliases, False))


def from_kubernetes_settings() -> Provider | None:
    """Pulumi gives a default provider only the settings of its own package. If the stack has any for
    pulumi-kubernetes, this provider stands in for the default one, with those of `dunnage:` on top."""

    def read(package: str) -> dict[str, Any]:
        values = {name: pulumi.runtime.get_config(f"{package}:{name}") for name in _SETTINGS}
        return {_types.snake_case(name): value for name, value in values.items() if value is not None}

    inherited = read("kubernetes")
    return Provider(_DEFAULT_NAME, **inherited | read("dunnage")) if inherited else None
