"""Calls the provider's functions for one component."""

import asyncio
import json
import sys
from collections.abc import Mapping
from typing import Any, Self

import pulumi

from . import _options, _plugin, _questions, _run
from ._unexported import is_mocked
from ._values import is_unknown, reveal, settle

# The outputs in which a component remembers what it had.
REMEMBERED = ("objects", "defaultNamespace")


class Renderer:
    def __init__(self, component: pulumi.Resource, provider: pulumi.ProviderResource | None) -> None:
        self._component, self._provider = component, provider
        self._helper: _plugin.Helper | None = None

    @property
    def reaches_plugin(self) -> bool:
        return self._helper is None

    async def recall(self) -> dict[str, Any]:
        """The component's outputs after the last update. Pulumi has them until the component registers new ones."""
        if is_mocked():
            return {}
        urn, name = await self._component.urn.future(), self._component.pulumi_resource_name
        # pulumi-kubernetes' outputs refer to resources that are not registered yet, which its SDK would try to fetch.
        if "pulumi_kubernetes" in sys.modules and await self._invoke("ping", {}):
            props = {"component": urn, "metadata": _options.blank_metadata(name)}
            opts = pulumi.ResourceOptions(parent=self._component, provider=self._provider)
            outputs = await _questions.ask(_options.FORMER, name, props, opts)
        else:
            with _run.calling_pulumi():
                outputs = (await pulumi.runtime.invoke_async("pulumi:pulumi:getResource", {"urn": urn})).get("state")
        return {key: (outputs or {}).get(key) for key in REMEMBERED}

    async def render(self, request: Mapping[str, Any]) -> dict[str, Any]:
        if reply := await self._invoke("render", request):
            return self._heed(reply)
        # While the provider's settings are unknown, Pulumi answers with nothing. That is not "no objects".
        if not request["preview"] and not is_mocked():
            raise pulumi.RunError("the dunnage provider gave no answer")
        self._helper = _plugin.Helper()
        namespace = reveal(await settle(getattr(self._provider, "_namespace", None), set()))
        return await self.call("render", {**request, "assumedNamespace": None if is_unknown(namespace) else namespace})

    async def call(self, function: str, request: Mapping[str, Any]) -> dict[str, Any]:
        if self._helper is None:
            return self._heed(await self._invoke(function, request) or {"errors": "the provider gave no answer"})
        return self._heed(await asyncio.to_thread(self._helper.call, function, _as_text(request)))

    async def _invoke(self, function: str, request: Mapping[str, Any]) -> dict[str, Any] | None:
        if is_mocked():
            return None
        opts = pulumi.InvokeOptions(parent=self._component, provider=self._provider, version=_plugin.version())
        arguments = {"request": _as_text(request)}
        with _run.calling_pulumi():
            result = await pulumi.runtime.invoke_async(f"dunnage:index:{function}", arguments, opts)
        return dict(json.loads(result["reply"])) if result and "reply" in result else None

    def _heed(self, reply: dict[str, Any]) -> dict[str, Any]:
        for warning in reply.get("warnings", ()):
            pulumi.log.warn(warning, self._component)
        if reply.get("errors"):
            # An error that is only logged would let the update go on, and delete what went unregistered.
            raise pulumi.RunError(reply["errors"])
        return reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._helper is not None:
            self._helper.close()


def _as_text(request: Mapping[str, Any]) -> str:
    try:
        return json.dumps(request, allow_nan=False)
    except ValueError:
        raise pulumi.RunError("Kubernetes has no infinite numbers and no NaN") from None
