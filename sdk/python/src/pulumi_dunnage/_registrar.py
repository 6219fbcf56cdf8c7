"""Makes resources of a component's objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import pulumi

from . import _former, _object, _options, _plugin, _types
from ._object import KubernetesResource as Resource
from ._values import is_unknown, make_secret, reveal, to_input, updated
from .apiextensions import CustomResource

if TYPE_CHECKING:
    from ._component import Component


@dataclass(frozen=True)
class Generation:
    """How a family of components names and places its objects."""

    # Stands between the prefix and the rest of a resource's name.
    separator: str
    # Whether an object that names no namespace gets the provider's, before it is named.
    fills_namespace: bool
    # Whether a chart's hooks are resources.
    lists_hooks: bool


FIRST = Generation("-", fills_namespace=False, lists_hooks=True)
SECOND = Generation(":", fills_namespace=True, lists_hooks=False)


class Child(NamedTuple):
    resource: Resource
    # Such as `apps/v1/Deployment`.
    type_: str
    resource_name: str
    name: str
    namespace: str | None


@dataclass
class Built:
    children: list[Child] = field(default_factory=list)
    # Whether `children` may lack some, in a preview.
    is_partial: bool = False
    # All that the component's end waits for.
    registered: list[pulumi.Resource] = field(default_factory=list)
    record: pulumi.CustomResource | None = None
    release: Any = None
    memory: dict[str, Any] = field(default_factory=dict)


@dataclass
class Draft:
    """An object on its way from the render to its resource."""

    index: int
    manifest: Any
    opts: pulumi.ResourceOptions
    is_changed: bool = False
    # The manifest with its Outputs resolved.
    settled: Any = None


class Registrar:
    def __init__(
        self,
        component: "Component",
        rendered: Mapping[str, Any],
        prefix: str | None,
        namespace: str | None,
        dependencies: list[pulumi.Resource],
    ) -> None:
        self._component, self._rendered, self._namespace = component, rendered, namespace
        self._start = f"{prefix}{component._generation.separator}" if prefix else ""
        self._dependencies = dependencies
        # The type and the name of each resource, and the kind and the name of all that those answer to.
        self._listed: list[tuple[str, str]] = []
        self._covered: set[tuple[str, str]] = set()
        self._former = _former.Former([], None)
        self.built = Built(is_partial=rendered["gap"] is not None)

    async def register(self, drafts: Sequence[Draft], arranged: Mapping[str, Any], has_sources: bool) -> None:
        component, built, rendered = self._component, self.built, self._rendered
        is_empty = has_sources and not rendered["objects"] and not built.is_partial
        has_unknown_name = any(is_unknown(self._names(drafts[it["position"]], it)[0]) for it in arranged["objects"])
        if is_empty or has_unknown_name or rendered["isGuess"]:
            self._former = await _former.recall(component)
        is_guess = has_unknown_name or built.is_partial
        if rendered["isGuess"]:
            is_guess |= component._is_chart or self._former.default_namespace != rendered["defaultNamespace"]
        if is_empty and self._former.objects and not is_guess:
            raise pulumi.RunError(
                f"{component._name!r} now has no objects, so the update would delete all {len(self._former.objects)} "
                "that it had. If that is meant, remove it from the program."
            )

        resources: dict[int, pulumi.Resource] = {}
        first = [it for it in arranged["objects"] if it["precedesHooks"]]
        for described in first:
            resources |= self._add(drafts[described["position"]], described, self._dependencies)
        before = self._dependencies
        if component._is_chart:
            before = [self._begin_chart(arranged["release"], [*before, *resources.values()])]
        for described in (it for it in arranged["objects"] if not it["precedesHooks"]):
            after = [resources[position] for position in described["after"] if position in resources]
            resources |= self._add(drafts[described["position"]], described, [*before, *after])
        built.registered += resources.values()
        built.is_partial |= has_unknown_name
        if is_guess:
            self._keep_former()
        built.memory = _former.Former(self._listed, rendered["defaultNamespace"]).as_outputs()

    async def dropped(self) -> list[dict[str, str]]:
        """The objects that the component had and has no more."""
        former = await _former.recall(self._component)
        return [
            {"type": type_, "id": name.removeprefix(self._start)}
            for type_, name in former.objects
            if (type_, name) not in self._listed and (type_.rpartition(":")[2], name) not in self._covered
        ]

    def _begin_chart(self, release: dict[str, Any] | None, after: list[pulumi.Resource]) -> pulumi.Resource:
        opts = self._component._child_options()
        opts.depends_on = after
        self.built.release = _types.UNKNOWN_TEXT
        if release is not None:
            _object.depend_on_definers(opts, _object.namespace_needs(release["namespace"]))
            # The digest covers the chart's secrets.
            self.built.release = release | {"digest": pulumi.Output.secret(release["digest"] or _types.UNKNOWN_TEXT)}
        record = self._component._step(_options.RECORD, {"release": self.built.release, "owner": None}, opts)
        self.built.record = record
        self.built.registered.append(record)
        return record

    def _identity(self, draft: Draft, described: Mapping[str, Any]) -> tuple[str, str | None]:
        """The name, and the namespace as it is written or was filled in."""
        metadata = reveal(draft.settled.get("metadata"))
        if not isinstance(metadata, dict):
            return str(metadata or ""), None
        return str(metadata.get("name") or ""), self._namespace if described["isPlaced"] else metadata.get("namespace")

    def _names(self, draft: Draft, described: Mapping[str, Any]) -> tuple[str, list[str], list[str]]:
        """The resource's name, others that it may have had, and those that only pulumi-kubernetes may have given it."""
        name, namespace = self._identity(draft, described)
        plain, others, former = f"{self._start}{name}", list[str](), list[str]()
        is_custom = (draft.manifest["apiVersion"], draft.manifest["kind"]) not in _types.kinds()
        # Whether a custom kind has a namespace is known only once its CRD is.
        if described["isPlaced"]:
            (others if described["isNamespaced"] is None else former).append(plain)
        elif is_custom and self._namespace and not namespace:
            others.append(f"{self._start}{self._namespace}/{name}")
        elif namespace == "":
            former.append(f"{self._start}/{name}")
        return f"{self._start}{namespace}/{name}" if namespace else plain, others, former

    def _add(
        self, draft: Draft, described: Mapping[str, Any], after: Sequence[pulumi.Resource]
    ) -> dict[int, pulumi.Resource]:
        component, position = self._component, described["position"]
        resource_name, other_names, former_names = self._names(draft, described)
        if described["isHook"] and not component._generation.lists_hooks:
            return {}
        if is_unknown(resource_name):
            if self._former.objects:
                return {}
            resource_name, other_names = f"{resource_name.replace(_types.UNKNOWN_TEXT, '[unknown]')} #{position}", []
        name, namespace = self._identity(draft, described)
        if not name:
            raise pulumi.RunError(f"{component._name!r} has a {draft.manifest['kind']} with no `metadata.name`")
        manifest = draft.manifest if draft.is_changed else to_input(draft.manifest, keeps_none=True)
        if described["isPlaced"]:
            manifest["metadata"] = updated(manifest["metadata"], {"namespace": namespace})
        for path in described["secrets"]:
            make_secret(manifest, path)
        if described["isKept"] and draft.opts.retain_on_delete is None:
            draft.opts.retain_on_delete = True

        api_version, kind = manifest["apiVersion"], manifest["kind"]
        known = _types.kinds().get((api_version, kind))
        class_: type[Resource] = _object.class_of(known) if known else CustomResource
        origin = {"render": self._rendered["render"], "index": draft.index, "place": component._place}
        resource = class_.__new__(class_)
        member = _object.Membership(origin, after, other_names, former_names, described["isHook"])
        resource._register(resource_name, manifest, draft.opts, member)

        if not namespace and described["isNamespaced"] is not False:
            namespace = self._rendered["defaultNamespace"]
        self.built.children.append(Child(resource, f"{api_version}/{kind}", resource_name, name, namespace))
        self._listed.append((f"dunnage:{_object.type_of(api_version, kind)}", resource_name))
        self._covered.update((kind, it) for it in (resource_name, *other_names))
        return {position: resource}

    def _keep_former(self) -> None:
        """Registers, as they are, the resources that a preview has not been able to render."""
        component = self._component
        missing = [it for it in self._former.objects if (it[0].rpartition(":")[2], it[1]) not in self._covered]
        for type_, name in missing:
            opts = component._child_options()
            opts.ignore_changes, opts.version = ["*"], _plugin.version()
            # These inputs count only where a refresh has dropped the resource.
            props = {"metadata": {"name": _types.UNKNOWN_TEXT}, "__inert": True}
            self.built.registered.append(pulumi.CustomResource(type_, name, props, opts))
        self._listed += missing
        self.built.is_partial |= bool(missing)
        reason = self._rendered["gap"] or "some of its inputs or its cluster are not known yet"
        if missing:
            names = ", ".join(f"{type_.rpartition(':')[2]} {name}" for type_, name in missing)
            message = f"These show as unchanged, but the update may change or delete them: {names}"
            pulumi.log.warn(f"the preview is incomplete, since {reason}. {message}", component)
        elif self._rendered["gap"]:
            pulumi.log.warn(f"the preview is incomplete, since {reason}", component)
