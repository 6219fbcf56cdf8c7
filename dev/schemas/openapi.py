"""Reads the kinds that a server can apply, each as a tree that shares nothing with any other."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dev.api import Api, Json

# What a check has no use for.
IGNORED = {
    "description",
    "x-kubernetes-group-version-kind",
    "x-kubernetes-patch-merge-key",
    "x-kubernetes-patch-strategy",
    "x-kubernetes-unions",
}
RECURSIVE = "apiextensions.v1.JSONSchemaProps"


@dataclass
class Type:
    """One place in a kind. `name` is that of the definition which it was copied from, if any."""

    name: str | None
    keywords: Json
    # Said of this place, not of the definition: its default, say.
    local_keywords: Json = field(default_factory=dict)
    fields: dict[str, "Type"] = field(default_factory=dict)
    items: "Type | None" = None
    values: "Type | None" = None
    # Set where the tree stops at a definition that contains itself.
    is_reference: bool = False


@dataclass
class Kind:
    api_version: str
    name: str
    plural: str
    namespaced: bool
    has_status: bool
    root: Type
    recursive: Type | None

    def collection(self) -> str:
        return f"/{_root(self.api_version)}/{'namespaces/default/' if self.namespaced else ''}{self.plural}"


def api_versions(api: Api) -> list[str]:
    return ["v1", *(version["groupVersion"] for group in api.get("/apis")["groups"] for version in group["versions"])]


def kinds(api: Api, api_version: str) -> Iterator[Kind]:
    resources = {resource["name"]: resource for resource in api.get(f"/{_root(api_version)}")["resources"]}
    schemas = api.get(f"/openapi/v3/{_root(api_version)}")["components"]["schemas"]
    definitions = {short(name): definition for name, definition in schemas.items()}
    group, _, version = api_version.rpartition("/")
    recursive = expand(definitions[RECURSIVE], definitions, RECURSIVE) if RECURSIVE in definitions else None
    for plural, resource in resources.items():
        if "/" in plural or "patch" not in resource["verbs"]:
            continue
        identity = {"group": group, "version": version, "kind": resource["kind"]}
        name = next(
            name for name, it in definitions.items() if identity in it.get("x-kubernetes-group-version-kind", [])
        )
        root = root_type(name, definitions)
        has_status = f"{plural}/status" in resources
        yield Kind(api_version, resource["kind"], plural, resource["namespaced"], has_status, root, recursive)


def root_type(name: str, definitions: dict[str, Json]) -> Type:
    root = expand(definitions[name], definitions, name)
    if "status" in root.fields:
        root.fields["status"] = Type(None, {})  # It is never sent, so never judged.
    return root


def _root(api_version: str) -> str:
    return f"{'apis' if '/' in api_version else 'api'}/{api_version}"


def short(name: str) -> str:
    return ".".join(name.split(".")[-3:])


def expand(schema: Json, definitions: dict[str, Json], name: str | None = None, around: tuple[str, ...] = ()) -> Type:
    keywords = {key: value for key, value in schema.items() if key not in IGNORED and (key, value) != ("default", {})}
    # Before 1.30 most lists say only how they are patched, and an apply goes by that.
    if "merge" in schema.get("x-kubernetes-patch-strategy", "") and "x-kubernetes-list-type" not in schema:
        key = schema.get("x-kubernetes-patch-merge-key")
        keywords |= {"x-kubernetes-list-type": "map" if key else "set"}
        keywords |= {"x-kubernetes-list-map-keys": [key]} if key else {}
    if reference := keywords.pop("$ref", None) or keywords.pop("allOf", [{}])[0].get("$ref"):
        target = short(reference)
        if target == RECURSIVE:
            return Type(target, {}, keywords, is_reference=True)
        if target in around:
            return Type(None, {})  # Any other definition goes unchecked inside itself.
        copy = expand(definitions[target], definitions, target, (*around, target))
        copy.local_keywords = keywords
        return copy
    fields = {key: expand(child, definitions, None, around) for key, child in keywords.pop("properties", {}).items()}
    items, values = (
        expand(keywords.pop(key), definitions, None, around) if key in keywords else None
        for key in ("items", "additionalProperties")
    )
    return Type(name, keywords, fields=fields, items=items, values=values)
