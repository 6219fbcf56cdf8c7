"""What a component had after the stack's last update.

A preview cannot always render a component, and Pulumi shows whatever goes unregistered as deleted. So a component
lists its objects in its outputs. Pulumi still has the old ones between its registration and its new outputs.
"""

import asyncio
from typing import Any, NamedTuple

import pulumi
from google.protobuf import json_format, struct_pb2  # type: ignore[import-untyped]
from pulumi.runtime import settings
from pulumi.runtime.proto import resource_pb2

from . import _plugin, _run


class Former(NamedTuple):
    # The type and the name of each object's resource.
    objects: list[tuple[str, str]]
    default_namespace: str | None

    def as_outputs(self) -> dict[str, Any]:
        return {"objects": sorted("::".join(it) for it in self.objects), "defaultNamespace": self.default_namespace}


async def recall(component: pulumi.Resource) -> Former:
    if _plugin.is_mocked():
        return Former([], None)
    arguments = struct_pb2.Struct()
    arguments["urn"] = await component.urn.future()
    # `pulumi.runtime.invoke` would go on to fetch the resources that pulumi-kubernetes' outputs refer to.
    monitor: Any = settings.get_monitor()
    request = resource_pb2.ResourceInvokeRequest(tok="pulumi:pulumi:getResource", args=arguments)
    with _run.calling_pulumi():
        reply = await asyncio.to_thread(monitor.Invoke, request)
    outputs = json_format.MessageToDict(getattr(reply, "return")).get("state") or {}
    listed = (entry.partition("::") for entry in outputs.get("objects", []))
    return Former([(type_, name) for type_, _, name in listed], outputs.get("defaultNamespace"))
