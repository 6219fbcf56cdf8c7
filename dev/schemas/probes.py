"""Asks a server which of its OpenAPI's `required` and `enum` it enforces, at each place in each kind.

OpenAPI is wrong both ways, and one type may be validated in one place and not in another. A probe is a dry run of
a skeleton object that reaches the place. It need not be valid, since the server lists all its objections.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dev.api import Api
from dev.schemas.openapi import Kind, Type

# Fields that OpenAPI calls optional, though nothing else in an object can make up for them. They are probed too.
ALSO_REQUIRED = {
    "core.v1.Container": ["image"],
    "core.v1.PersistentVolumeClaimSpec": ["accessModes", "resources"],
    "core.v1.PodTemplateSpec": ["spec"],
    "batch.v1.JobTemplateSpec": ["spec"],
}
# A ClusterRole's rule may name URLs instead.
ALSO_REQUIRED_IN_KIND = {("Role", "rbac.v1.PolicyRule"): ["apiGroups", "resources"]}

SAMPLES: dict[str | None, Any] = {
    "api.resource.Quantity": "1",
    "util.intstr.IntOrString": 1,
    "meta.v1.Time": "2000-01-01T00:00:00Z",
    "meta.v1.MicroTime": "2000-01-01T00:00:00.000000Z",
    "byte": "YQ==",
    "string": "a",
    "integer": 1,
    "number": 1,
    "boolean": True,
}


@dataclass(frozen=True)
class Objection:
    field: str
    reason: str
    message: str


# The server's objections to a skeleton that has the given value at one place.
Ask = Callable[[Any], list[Objection]]


def keep_what_is_enforced(api: Api, kind: Kind) -> None:
    def ask(body: Any) -> list[Objection]:
        metadata = {"name": "probe"} | body.get("metadata", {})
        whole = body | {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
        status, reply = api.send("POST", f"{kind.collection()}?dryRun=All", whole)
        causes = reply.get("details", {}).get("causes", []) if status == 422 else []
        return [Objection(*(cause.get(key, "") for key in ("field", "reason", "message"))) for cause in causes]

    _Prober(kind).visit(kind.root, "", ask)


class _Prober:
    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    def visit(self, place: Type, path: str, ask: Ask) -> None:
        """Children go first, since their skeletons are built from their parents' unproven claims."""
        skeleton = self._sample(place)
        for name, child in place.fields.items():
            self.visit(child, _join(path, name), _within(ask, skeleton, name))
        if place.items:
            self.visit(place.items, f"{path}[0]", lambda value: ask([value]))
        if place.values:
            self.visit(place.values, f"{path}[a]", lambda value: ask({"a": value}))
        if claimed := self._claimed(place):
            usual = _summary(ask(skeleton))
            enforced = [name for name in claimed if _is_missed(name, _join(path, name), skeleton, usual, ask)]
            place.keywords["required"] = enforced
        if "enum" in place.keywords:
            place.keywords["enum"] = _enforced_choices(place.keywords["enum"], ask)
        for keyword in ("required", "enum"):
            if not place.keywords.get(keyword):
                place.keywords.pop(keyword, None)

    def _claimed(self, place: Type) -> list[str]:
        name = place.name or ""
        also = ALSO_REQUIRED.get(name, []) + ALSO_REQUIRED_IN_KIND.get((self._kind.name, name), [])
        if place is self._kind.root and "spec" in place.fields:
            also.append("spec")
        return sorted({*place.keywords.get("required", []), *also})

    def _sample(self, place: Type) -> Any:
        if choices := place.keywords.get("enum"):
            return choices[0]
        for label in (place.name, place.keywords.get("format"), place.keywords.get("type")):
            if label in SAMPLES:
                return SAMPLES[label]
        if place.items:
            return [self._sample(place.items)]
        return {name: self._sample(place.fields[name]) for name in self._claimed(place)}


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _within(ask: Ask, skeleton: dict[str, Any], name: str) -> Ask:
    return lambda value: ask(skeleton | {name: value})


def _summary(objections: list[Objection]) -> set[tuple[str, str]]:
    return {(objection.field, objection.reason) for objection in objections}


def _is_missed(name: str, path: str, skeleton: dict[str, Any], usual: set[tuple[str, str]], ask: Ask) -> bool:
    """The server's paths are not always the object's, so any objection that only the omission draws counts too."""
    objections = _summary(ask({key: value for key, value in skeleton.items() if key != name}))
    return bool(objections - usual) or any(f"{field}.".startswith((f"{path}.", f"{path}[")) for field, _ in objections)


def _enforced_choices(choices: list[str], ask: Ask) -> list[str]:
    """The claimed choices and any more that the server lists; none if it takes other values as well."""
    found = set(choices)
    for wrong in ("Unheard", max(choices, key=len).swapcase()):
        objections = [objection for objection in ask(wrong) if wrong in objection.message]
        lists = [it.message.partition("supported values:")[2] for it in objections if "supported values:" in it.message]
        # An objection that every choice draws too is to the skeleton, not to the value.
        if not lists and not (objections and any(_summary(objections) - _summary(ask(it)) for it in choices)):
            return []
        found.update(*(re.findall(r'"([^"]*)"', listed) for listed in lists))
    return sorted(found)
