"""Spells a chart's arguments as the plugin takes them. The Outputs inside stay as they are, so that only those are
secret."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from .._types import Args, keyword_field
from .._values import MARKER

_ASSET = "c44067f5952c0a294b673a41bacd8c17"


def fields(given: Any, argument: str, known: Sequence[str]) -> Any:
    if isinstance(given, pulumi.Output):
        return given.apply(lambda value: fields(value, argument, known))
    if given is None:
        return None
    named = vars(given) if isinstance(given, Args) else given
    spelt = {keyword_field("", key): marked(value) for key, value in named.items() if value is not None}
    if unknown := sorted(set(spelt) - set(known)):
        raise pulumi.RunError(f"`{argument}` has no field {unknown[0]!r}")
    return spelt


def repository(given: Any) -> Any:
    return fields(given, "repository_opts", ("repo", "username", "password", "caFile", "certFile", "keyFile"))


def marked(value: Any) -> Any:
    """Gives each asset the form that it has in Pulumi's protocol, so that the plugin knows a file's name."""
    if isinstance(value, pulumi.Output):
        return value.apply(marked)
    if isinstance(value, pulumi.StringAsset):
        return {MARKER: _ASSET, "text": value.text}
    if isinstance(value, pulumi.FileAsset):
        return {MARKER: _ASSET, "path": str(value.path)}
    if isinstance(value, pulumi.RemoteAsset):
        return {MARKER: _ASSET, "uri": value.uri}
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes | Mapping)
    return [marked(item) for item in value] if is_list else value
