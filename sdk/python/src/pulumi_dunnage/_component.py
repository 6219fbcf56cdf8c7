"""What all components share: they render their sources, and register each object as a resource."""

import asyncio
import copy
import functools
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar, cast

import pulumi

from . import _options, _plugin, _questions, _run, _types
from ._object import KubernetesResource as Resource
from ._registrar import Built, Child, Doubted, Draft, Registrar
from ._renderer import REMEMBERED, Renderer
from ._unexported import is_mocked
from ._values import has_output, later, reveal, settle, to_input, updated

# Edits a manifest in place. It may take the options of the object's resource as a second argument.
Transformation = Callable[[Any], Any] | Callable[[Any, pulumi.ResourceOptions], Any]
Constructor = TypeVar("Constructor", bound=Callable[..., None])


class Component(pulumi.ComponentResource):
    def __init__(
        self,
        type_: str,
        name: str,
        opts: pulumi.ResourceOptions | None,
        generation: Literal[1, 2],
        arguments: Mapping[str, Any],
        transformations: Sequence[Transformation] | None = None,
        former_types: Sequence[str] = (),
    ) -> None:
        """`arguments` are named as those of pulumi-kubernetes' second generation are, in its protocol."""
        aliases = [alias for it in (type_, *former_types) for alias in _options.former(f"kubernetes:{it}")]
        self._opts = _options.complete(opts, name, aliases)
        super().__init__(_options.Token(f"dunnage:{type_}"), name, None, self._opts)
        self._edits = list(transformations or [])
        self._request = {"name": name, "generation": generation, "place": _options.place_in_program()}
        inputs = to_input(arguments, keeps_none=True)
        self._rendering = _run.current().expect(
            self, self._opts, _options.has_dependencies(self._opts) or has_output(inputs)
        )
        self._built = asyncio.ensure_future(self._build(inputs))
        self._built.add_done_callback(lambda _: self._rendering.end())

        # Pulumi waits only for the children that a component has at the time, so one of them waits for the rest.
        props: dict[str, Any] = {}
        if "chart" in arguments:
            props["release"] = self._from_built(lambda built: built.release)
            props["owner"] = self._from_built(lambda built: built.owner)
        ready = self._child_options()
        ready.depends_on = self._from_built(lambda built: built.registered)
        self._ready = self._step(_options.READY, props, ready)
        outputs = pulumi.Output.all(self._from_built(lambda built: built.outputs), self._ready.urn)[0]
        self.register_outputs({key: outputs[key] for key in REMEMBERED})

    def get_resource(
        self, group_version_kind: str, name: pulumi.Input[str], namespace: pulumi.Input[str] | None = None
    ) -> pulumi.Output[Resource]:
        """One object's resource: `get_resource("apps/v1/Deployment", "web", "shop")`."""

        async def find(name: str, namespace: str | None) -> Any:
            children, is_partial = await self._children()
            of_type = [child for child in children if child.type_ == group_version_kind]
            key = name if namespace is None else f"{namespace}/{name}"
            found = [child for child in of_type if child.resource_name == key]
            found = found or [child for child in of_type if child.name == name and namespace in (None, child.namespace)]
            if len(found) == 1:
                return found[0].resource
            if is_partial and not found:
                return pulumi.UNKNOWN
            known = ", ".join(child.resource_name for child in of_type) or "none of that kind"
            problem = "more than one" if found else "no"
            raise pulumi.RunError(
                f"{self.pulumi_resource_name!r} has {problem} {group_version_kind} {key!r}; it has {known}"
            )

        return pulumi.Output.all(name, namespace).apply(lambda given: find(*given))

    async def _children(self) -> tuple[list[Child], bool]:
        built = await self._built
        return built.children, built.is_partial

    def _resources_by_key(self) -> pulumi.Output[dict[str, Resource]]:
        async def gather() -> Any:
            children, is_partial = await self._children()
            return pulumi.UNKNOWN if is_partial else {f"{it.type_}:{it.resource_name}": it.resource for it in children}

        return later(gather)

    def _from_built(self, pick: Callable[[Built], Any]) -> pulumi.Output[Any]:
        return later(lambda: self._built).apply(pick)

    def _child_options(self) -> pulumi.ResourceOptions:
        own = self._opts
        return pulumi.ResourceOptions(
            parent=self,
            provider=own.provider,
            retain_on_delete=own.retain_on_delete,
            deleted_with=own.deleted_with,
            custom_timeouts=own.custom_timeouts,
        )

    def _step(self, type_: str, props: dict[str, Any], opts: pulumi.ResourceOptions) -> pulumi.CustomResource:
        metadata = _options.blank_metadata(self.pulumi_resource_name)
        opts.version = _plugin.version()
        return pulumi.CustomResource(type_, self.pulumi_resource_name, props | {"metadata": metadata}, opts)

    async def _build(self, inputs: dict[str, Any]) -> Built:
        dependencies = set[pulumi.Resource]()
        arguments = await settle(inputs, dependencies)
        await (self.urn.future() if _options.has_dependencies(self._opts) else _run.await_surroundings(self._opts))
        self._rendering.begin()
        await self.urn.future()
        request = self._request | {"preview": pulumi.runtime.is_dry_run(), "arguments": arguments}
        with Renderer(self, self._opts.provider) as renderer:
            request["former"] = await renderer.recall()
            rendered = await renderer.render(request)
            skips_await = reveal(arguments.get("skipAwait"))
            drafts = [
                draft
                for index, manifest in enumerate(rendered["objects"])
                for draft in self._transform(Draft(index, manifest, self._child_options()), skips_await)
            ]
            if any(has_output(draft.manifest) for draft in drafts if draft.is_changed):
                # These may come from resources that are waiting for this render.
                self._rendering.end()
            objects = [
                {"index": draft.index} | ({"manifest": await settle(draft.manifest, set())} if draft.is_changed else {})
                for draft in drafts
            ]
            request["render"] = rendered["render"]
            layout = await renderer.call("layOut", request | {"objects": objects})
            registrar = Registrar(self, {"render": request["render"], "place": request["place"]}, list(dependencies))
            if doubted := registrar.doubted(drafts, layout):
                await renderer.call("judge", request | {"objects": await self._transformed(doubted, renderer)})
        return registrar.register(drafts, layout)

    async def _transformed(self, doubted: Sequence[Doubted], renderer: Renderer) -> list[dict[str, Any]]:
        """Has Pulumi run its transforms on the objects that fail their check, since those may mend them."""
        # Pulumi constructs nothing with a provider whose settings are unknown.
        provider = self._opts.provider if renderer.reaches_plugin else _run.current().stand_by()

        async def transform(draft: Draft, type_: str, name: str, props: dict[str, Any]) -> dict[str, Any]:
            opts = pulumi.ResourceOptions(parent=self, provider=provider)
            opts.transforms, opts.transformations = draft.opts.transforms, draft.opts.transformations
            manifest = await _questions.ask(type_, name, props, opts)
            return {"index": draft.index, "manifest": manifest or await settle(props, set())}

        # Mocks do not say what a transformation has made of an object.
        if is_mocked() and self._opts.transformations:
            return []
        return await asyncio.gather(*(transform(*each) for each in doubted))

    def _transform(self, draft: Draft, skips_await: object) -> Iterator[Draft]:
        """A transformation drops an object by making it an empty List, and adds others as that List's items."""
        before = json.dumps(draft.manifest, default=id) if self._edits or skips_await is True else None
        for edit in self._edits:
            _apply(edit, draft.manifest, draft.opts)
        manifest = draft.manifest
        if before is None or not manifest:
            yield from [draft] if manifest else []
        elif not all(isinstance(manifest.get(key), str) for key in ("apiVersion", "kind")):
            name = self.pulumi_resource_name
            raise pulumi.RunError(f"{name!r}: a transformation left an object without an apiVersion or a kind")
        elif manifest["kind"] == "List" or (manifest["kind"].endswith("List") and "items" in manifest):
            for item in manifest.get("items") or []:
                yield from self._transform(Draft(draft.index, item, copy.copy(draft.opts), True), skips_await)
        else:
            if skips_await is True and isinstance(metadata := manifest.setdefault("metadata", {}), dict):
                metadata["annotations"] = updated(metadata.get("annotations"), {"pulumi.com/skipAwait": "true"})
            if draft.is_changed or json.dumps(manifest, default=id) != before:
                shape = _types.shape_of(manifest["apiVersion"], manifest["kind"]) if self._edits else ""
                draft.manifest, draft.is_changed = to_input(manifest, shape, keeps_none=True), True
            yield draft


class SecondGeneration(Component):
    resources: pulumi.Output[list[Resource]]
    """It resolves once they are all ready."""

    def __init__(
        self,
        type_: str,
        name: str,
        opts: pulumi.ResourceOptions | None,
        arguments: Mapping[str, Any],
        transformations: Sequence[Transformation] | None,
    ) -> None:
        super().__init__(type_, name, opts, 2, arguments, transformations)
        ready = pulumi.Output.all(self._resources_by_key(), self._ready.urn)
        self.resources = ready.apply(lambda known: list(known[0].values()))


def arguments_in(holder: type[_types.Args]) -> Callable[[Constructor], Constructor]:
    """Lets a constructor take its keyword arguments in one `holder`, after the name or as `args`."""

    def decorate(construct: Constructor) -> Constructor:
        @functools.wraps(construct)
        def unpack(*arguments: Any, **keywords: Any) -> None:
            held = [it for it in (*arguments, keywords.pop("args", None)) if isinstance(it, holder)]
            rest = [it for it in arguments if not isinstance(it, holder)]
            construct(*rest, **(vars(held[0]) if held else {}), **keywords)

        return cast(Constructor, unpack)

    return decorate


def _apply(edit: Any, manifest: Any, opts: pulumi.ResourceOptions) -> None:
    try:
        signature = inspect.signature(edit)
        signature.bind(manifest, opts)
        second = [*signature.parameters.values()][1:2]
        # In `lambda obj, team=team: ...` the second parameter is not for the options.
        takes_options = not second or second[0].default in (inspect.Parameter.empty, None)
    except (TypeError, ValueError):
        takes_options = False
    edit(*(manifest, opts) if takes_options else (manifest,))
