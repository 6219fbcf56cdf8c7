"""Releases that have no server to ask. Their fields come from the source of the k8s-openapi crate, and what a server
enforces is taken from the same place in the newest release that was asked."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from dev import ROOT
from dev.api import Json
from dev.schemas import openapi
from dev.schemas.openapi import Kind, Type
from dev.schemas.tables import Tables

# The crate's schemas are JSON, but for references and trailing commas.
SCHEMA = re.compile(r'"(io\.k8s\.[\w.-]+)"\.into\(\).*?json_schema!\((\{.*?\})\)\n    \}', re.DOTALL)
REFERENCE = re.compile(
    r"(?:\(\{\s*let mut schema_obj = )?\(?__gen\.subschema_for::<crate::([\w:]+)>\(\)\)?(?:; *\}\))?"
)
PROSE = re.compile(r'^ *("description": ".*|schema_obj.*)$', re.MULTILINE)
CONSTANT = re.compile(r'const (\w+): &\'static str = "(.*)";')


def add(tables: Tables, asked: str) -> None:
    folders = {folder.name[1:].replace("_", "."): folder for folder in sorted(_crate().glob("src/v1_*"))}
    old_definitions = _definitions(folders[asked])
    for release, folder in folders.items():
        if _minor(release) <= _minor(asked):
            continue
        definitions = _definitions(folder)
        relaxed = {
            name: set(old.get("required", [])) - set(definitions.get(name, {}).get("required", []))
            for name, old in old_definitions.items()
        }
        for kind in _kinds(folder, definitions):
            stable = [] if re.fullmatch(r"(.*/)?v\d+", kind.api_version) else ["optional"]
            flags, twin = tables.kind(asked, kind.api_version, kind.name) or (stable, {})
            _inherit(kind.root, twin, tables, relaxed)
            tables.add_kind(release, kind, by_default="optional" not in flags)


def _minor(release: str) -> int:
    return int(release.partition(".")[2])


def _crate() -> Path:
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--locked", "--format-version=1"], cwd=ROOT))
    return next(Path(it["manifest_path"]).parent for it in metadata["packages"] if it["name"] == "k8s-openapi")


def _definitions(folder: Path) -> dict[str, Json]:
    def reference(match: re.Match[str]) -> str:
        return json.dumps({"$ref": match[1].replace("::", ".")})

    definitions = {}
    for file in folder.rglob("*.rs"):
        if found := SCHEMA.search(file.read_text()):
            text = REFERENCE.sub(reference, PROSE.sub("", found[2]).replace("\n", ""))
            definitions[openapi.short(found[1])] = json.loads(re.sub(r",\s*([]}])", r"\1", text))
    return definitions


def _kinds(folder: Path, definitions: dict[str, Json]) -> Iterator[Kind]:
    for file in sorted(folder.rglob("*.rs")):
        text = file.read_text()
        names, found = dict(CONSTANT.findall(text)), SCHEMA.search(text)
        # Whatever can be listed can be applied, but for this one.
        if found and "impl crate::ListableResource" in text and names["KIND"] != "ComponentStatus":
            root = openapi.root_type(openapi.short(found[1]), definitions)
            namespaced, has_status = "NamespaceResourceScope" in text, "status" in root.fields
            yield Kind(
                names["API_VERSION"], names["KIND"], names["URL_PATH_SEGMENT"], namespaced, has_status, root, None
            )


def _inherit(place: Type, twin: Json, tables: Tables, relaxed: dict[str, set[str]]) -> None:
    place.local_keywords = {key: value for key, value in twin.items() if key != "$ref"} if "$ref" in twin else {}
    twin = tables.resolve(twin)
    if twin:
        parts = ("properties", "items", "additionalProperties")
        place.keywords = {key: value for key, value in twin.items() if key not in parts}
    lifted = relaxed.get(place.name or "", set())
    place.keywords.pop("required", None)
    if required := [name for name in twin.get("required", []) if name in place.fields and name not in lifted]:
        place.keywords["required"] = required
    for name, child in place.fields.items():
        _inherit(child, twin.get("properties", {}).get(name, {}), tables, relaxed)
    for keyword, inner in (("items", place.items), ("additionalProperties", place.values)):
        if inner:
            _inherit(inner, twin.get(keyword, {}), tables, relaxed)
