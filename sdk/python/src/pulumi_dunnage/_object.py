"""The resource that stands for one Kubernetes object."""

import asyncio
import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import pulumi

from . import _options, _plugin, _run, _types
from ._values import from_output, has_output, has_secret, later, make_secret, reveal, settle, to_input


class Membership(NamedTuple):
    """What a component knows of one of its objects."""

    origin: Mapping[str, Any]
    after: Sequence[pulumi.Resource] = ()
    other_names: Sequence[str] = ()
    # Those in pulumi-kubernetes alone.
    former_names: Sequence[str] = ()
    is_hook: bool = False


def type_of(api_version: str, kind: str) -> str:
    """A resource's type, without its package."""
    return f"{'' if '/' in api_version else 'core/'}{api_version}:{kind}"


class KubernetesResource(pulumi.CustomResource):
    """One object. Each top-level field of the live object is an output, such as `metadata`, `spec` or `status`."""

    api_version: pulumi.Output[str]
    kind: pulumi.Output[str]
    metadata: pulumi.Output[Any]

    # It is "Patch" for a resource that stands for only some of an object's fields.
    _suffix: ClassVar[str] = ""

    def _register(
        self, name: str, manifest: dict[str, Any], opts: pulumi.ResourceOptions | None, member: Membership | None = None
    ) -> None:
        """`manifest` comes from `to_input`."""
        api_version, kind = manifest["apiVersion"], manifest["kind"]
        member = member or Membership({"place": _options.place_in_program()})
        opts = _options.complete(opts, name, _aliases(api_version, kind, self._suffix, member))
        waits_for_others = _options.has_dependencies(opts) or has_output(manifest)
        if opts.id is None:
            _options.add_dependencies(opts, list(member.after))
            patched = _defined_by(manifest) if self._suffix else None
            depend_on_definers(opts, [patched] if patched else _needs(manifest, opts.provider))
        if (api_version, kind) == ("v1", "Secret"):
            _hide_data(manifest)

        self._shape, self._manifest = _types.shape_of(api_version, kind), manifest
        usual = ("metadata", "spec", "status") if self._shape == "custom" else _types.fields_of(self._shape)
        props = dict.fromkeys(usual) | manifest
        if opts.id is None:
            props["__origin"] = dict(member.origin)
        if member.is_hook:
            props["__inert"] = True
        fields = [field for field in props if field not in ("id", "urn")]
        super().__init__(_options.Token(f"dunnage:{type_of(api_version, kind)}{self._suffix}"), name, props, opts)
        self._outputs = {field: vars(self).pop(field) for field in fields if field in vars(self)}

        if opts.id is None and not self._suffix and (need := _defined_by(manifest)):
            define = functools.partial(_run.current().define, opts.provider, need, self)
            if waits_for_others:
                self.urn.apply(lambda _: define())
            else:
                define()

    def __getattr__(self, name: str) -> pulumi.Output[Any]:
        outputs = {} if name.startswith("_") else vars(self).get("_outputs", {})
        field = next((field for field in outputs if name in (field, _types.snake_case(field))), None)
        if field is None:
            raise AttributeError(f"{type(self).__name__} has no output {name!r}")
        found = asyncio.ensure_future(self._find(field))

        async def part(index: int) -> Any:
            return (await found)[index]

        output: pulumi.Output[Any] = pulumi.Output({self}, part(0), part(1), part(2))
        vars(self)[name] = output
        return output

    async def _find(self, field: str) -> tuple[Any, bool, bool]:
        """An output's value, whether it is known, and whether it is secret."""
        given = self._outputs[field]
        value, is_secret = await given.future(with_unknowns=True), await given.is_secret()
        is_provisional = pulumi.runtime.is_dry_run() and (value is None or not await self.id.is_known())
        if is_provisional and value is None:
            # The provider has said nothing, perhaps because its own settings are unknown.
            declared = await settle(self._manifest.get(field), set())
            value, is_secret = reveal(declared), has_secret(declared)
        if is_provisional and (value is None or (field == "data" and "stringData" in self._manifest)):
            return pulumi.UNKNOWN, False, is_secret
        if is_provisional and (self._shape, field) == ("core.v1.Service", "spec") and isinstance(value, dict):
            value = {"clusterIP": pulumi.UNKNOWN} | value
        return from_output(value, _types.child_shape(self._shape, field), is_provisional), True, is_secret

    @classmethod
    def _read(cls, name: str, api_version: str, kind: str, id: pulumi.Input[str], opts: Any) -> Self:
        opts = copy.copy(opts) if opts else pulumi.ResourceOptions()
        opts.id = id
        resource = cls.__new__(cls)
        resource._register(name, {"apiVersion": api_version, "kind": kind}, opts)
        return resource


class BuiltIn(KubernetesResource):
    """An object of a built-in kind. Its top-level fields are keyword arguments, or come in one `...InitArgs`."""

    _kind: ClassVar[_types.Kind]

    def __init__(self, resource_name: str, *arguments: Any, **fields: Any) -> None:
        rest = list(arguments)
        args = rest.pop(0) if rest and isinstance(rest[0], _types.Args) else fields.pop("args", None)
        opts = rest.pop(0) if rest else fields.pop("opts", None)
        shape = self._kind.shape
        # As in pulumi-kubernetes, fields by position are in the order of their names.
        by_position = zip(sorted(set(_types.fields_of(shape)) - {"status"}, key=_types.snake_case), rest, strict=False)
        given = (vars(args) if args else {}) | dict(by_position) | fields
        manifest = to_input({_types.keyword_field(shape, name): value for name, value in given.items()}, shape)
        self._register(resource_name, manifest | {"apiVersion": self._kind.api_version, "kind": self._kind.name}, opts)

    @classmethod
    def get(cls, resource_name: str, id: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None) -> Self:
        """Reads an object that the stack does not manage. Its ID is `NAMESPACE/NAME` or `NAME`."""
        return cls._read(resource_name, cls._kind.api_version, cls._kind.name, id, opts)


@functools.cache
def class_of(kind: _types.Kind, suffix: str) -> type[BuiltIn]:
    members = {"_kind": kind, "_suffix": suffix, "__module__": f"pulumi_dunnage.{kind.module}"}
    return type(f"{kind.name}{suffix}", (BuiltIn,), members)


def depend_on_definers(opts: pulumi.ResourceOptions, needs: Sequence[_run.Need]) -> None:
    """Makes a resource follow those that declare the namespaces and CRDs that it needs, wherever they are."""
    run = _run.current()
    definers = run.definers(opts.provider, needs)
    is_complete = len(definers) == len(needs)
    _options.add_dependencies(opts, definers if is_complete else later(lambda: run.await_definers(opts, needs)))


def namespace_needs(namespace: object) -> list[_run.Need]:
    is_given = isinstance(namespace, str) and namespace not in ("", "default", "kube-system")
    return [("", str(namespace))] if is_given else []


def _text_at(manifest: Any, *keys: str) -> str:
    for key in keys:
        manifest = manifest.get(key) if isinstance(manifest, dict) else None
    return manifest if isinstance(manifest, str) else ""


def _needs(manifest: Mapping[str, Any], provider: pulumi.Resource | None) -> list[_run.Need]:
    if _defined_by(manifest) or manifest["kind"] == "Namespace":
        return []
    needs = namespace_needs(_text_at(manifest, "metadata", "namespace") or getattr(provider, "_namespace", None))
    if (manifest["apiVersion"], manifest["kind"]) not in _types.kinds():
        needs.append((manifest["apiVersion"].partition("/")[0], manifest["kind"]))
    return needs


def _defined_by(manifest: Mapping[str, Any]) -> _run.Need | None:
    need = ("", "")
    if (manifest["apiVersion"], manifest["kind"]) == ("v1", "Namespace"):
        need = ("", _text_at(manifest, "metadata", "name"))
    elif manifest["kind"] == "CustomResourceDefinition":
        need = (_text_at(manifest, "spec", "group") or "?", _text_at(manifest, "spec", "names", "kind"))
    return need if need[1] else None


def _hide_data(secret: dict[str, Any]) -> None:
    """The provider does so too, but no preview reaches it while its settings are unknown."""
    for field in ("data", "stringData"):
        if isinstance(secret.get(field), dict):
            for key in secret[field]:
                make_secret(secret, [field, key])
        elif secret.get(field) is not None:
            make_secret(secret, [field])


def _aliases(api_version: str, kind: str, suffix: str, member: Membership) -> list[pulumi.Alias]:
    """The same object may be in the stack under pulumi-kubernetes' type, another API version or another name."""
    own, others = type_of(api_version, kind + suffix), _other_versions(api_version, kind)
    aliases = [pulumi.Alias(type_=f"dunnage:{type_of(other, kind + suffix)}") for other in others]
    aliases += [pulumi.Alias(name=name) for name in member.other_names]
    for name in (None, *member.other_names, *member.former_names):
        aliases += _options.former(f"kubernetes:{own}", name)
    return aliases


@functools.cache
def _other_versions(api_version: str, kind: str) -> list[str]:
    group, _, version = api_version.rpartition("/")
    if (api_version, kind) in _types.kinds():
        others = (other for other, name in _types.kinds() if name == kind and other.rpartition("/")[0] == group)
        return [other for other in others if other != api_version]
    usual = _plugin.outline()["usualVersions"]
    earlier = usual[: usual.index(version)] if version in usual else []
    return [f"{group}/{other}" for other in earlier]
