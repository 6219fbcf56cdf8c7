"""The two tab-separated files that dunnage-schema embeds. Its src/embedded.rs describes their columns."""

import json
from collections import Counter
from pathlib import Path

from dev.api import Json
from dev.schemas.openapi import RECURSIVE, Kind, Type


class Tables:
    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str, str], tuple[str, str, str]] = {}
        # Equal types are stored once, whichever kinds and releases they come from.
        self._labels: dict[tuple[str, str], str] = {}
        self._schemas: dict[str, Json] = {}
        self._variants: Counter[str] = Counter()

    def kind(self, release: str, api_version: str, name: str) -> tuple[list[str], Json] | None:
        """The flags of a kind that was added, and a reference to its type."""
        row = self._kinds.get((release, api_version, name))
        return (row[1].split(","), {"$ref": row[2]}) if row else None

    def resolve(self, schema: Json) -> Json:
        return self._schemas[schema["$ref"]] if "$ref" in schema else schema

    def has(self, release: str, kind: Kind) -> bool:
        return (release, kind.api_version, kind.name) in self._kinds

    def add_kind(self, release: str, kind: Kind, by_default: bool) -> None:
        # References inside it use its plain name, so there is room for only one release's.
        if kind.recursive and not self._variants[RECURSIVE]:
            self._store(_without_claims(kind.recursive))
        traits = {"namespaced": kind.namespaced, "status": kind.has_status, "optional": not by_default}
        flags = ",".join(name for name, holds in traits.items() if holds) or "-"
        self._kinds[release, kind.api_version, kind.name] = kind.plural, flags, self._store(kind.root)["$ref"]

    def write(self, folder: Path) -> None:
        tables: dict[str, list[tuple[str, ...]]] = {
            "kinds": [(*identity, *rest) for identity, rest in self._kinds.items()],
            "types": [(label, text) for (_, text), label in self._labels.items()],
        }
        for name, rows in tables.items():
            (folder / f"{name}.tsv").write_text("".join("\t".join(row) + "\n" for row in sorted(rows)), newline="\n")

    def _store(self, place: Type) -> Json:
        if place.is_reference:
            return {"$ref": place.name} | place.local_keywords
        schema = dict(place.keywords)
        if place.fields:
            schema["properties"] = {name: self._store(child) for name, child in place.fields.items()}
        for keyword, child in (("items", place.items), ("additionalProperties", place.values)):
            if child:
                schema[keyword] = self._store(child)
        if place.name is None:
            return schema
        key = place.name, json.dumps(schema, separators=(",", ":"), sort_keys=True)
        if key not in self._labels:
            self._variants[place.name] += 1
            number = self._variants[place.name]
            self._labels[key] = place.name if number == 1 else f"{place.name}~{number}"
            self._schemas[self._labels[key]] = schema
        return {"$ref": self._labels[key]} | place.local_keywords


def _without_claims(place: Type) -> Type:
    """Drops every `required` and `enum` of a type that was not probed."""
    for keyword in ("required", "enum"):
        place.keywords.pop(keyword, None)
    for child in (*place.fields.values(), place.items, place.values):
        if child:
            _without_claims(child)
    return place
