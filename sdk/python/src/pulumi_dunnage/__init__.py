"""Kubernetes manifests, Helm charts and kustomizations for Pulumi, with the API of pulumi-kubernetes.

Each built-in kind has a class in the module of its group and version, such as `core.v1.Namespace`.
"""

from typing import Any

from . import _modules, _plugin, apiextensions, helm, kustomize, yaml
from ._object import KubernetesResource
from .provider import HelmReleaseSettingsArgs, KubeClientSettingsArgs, Provider, ProviderArgs
from .yaml import ConfigFile

__all__ = [
    "ConfigFile",
    "HelmReleaseSettingsArgs",
    "HelmReleaseSettingsArgsDict",
    "KubeClientSettingsArgs",
    "KubeClientSettingsArgsDict",
    "KubernetesResource",
    "Provider",
    "ProviderArgs",
    "apiextensions",
    "helm",
    "kustomize",
    "yaml",
]

HelmReleaseSettingsArgsDict = dict[str, Any]
KubeClientSettingsArgsDict = dict[str, Any]

_modules.make_importable()
# A program that no longer declares any resource still needs the plugin, to delete them.
_plugin.install()


def __getattr__(name: str) -> Any:
    return _modules.member(__name__, name)
