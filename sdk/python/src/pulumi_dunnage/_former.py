"""Fetches the outputs that a component had after the stack's last update, which the plugin goes by."""

import asyncio
from typing import Any

import pulumi
from google.protobuf import json_format, struct_pb2  # type: ignore[import-untyped]
from pulumi.runtime import settings
from pulumi.runtime.proto import resource_pb2

from . import _plugin, _run

KEYS = ("objects", "defaultNamespace")


async def recall(component: pulumi.Resource) -> dict[str, Any]:
    """Pulumi still has them between the component's registration and its new outputs."""
    if _plugin.is_mocked():
        return {}
    arguments = struct_pb2.Struct()
    arguments["urn"] = await component.urn.future()
    # `pulumi.runtime.invoke` would go on to fetch the resources that pulumi-kubernetes' outputs refer to.
    monitor: Any = settings.get_monitor()
    request = resource_pb2.ResourceInvokeRequest(tok="pulumi:pulumi:getResource", args=arguments)
    with _run.calling_pulumi():
        reply = await asyncio.to_thread(monitor.Invoke, request)
    outputs = json_format.MessageToDict(getattr(reply, "return")).get("state") or {}
    return {key: outputs.get(key) for key in KEYS}
