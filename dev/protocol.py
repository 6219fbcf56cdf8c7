"""`python -m dev.protocol`, run by sdk.py in the virtualenv that has Pulumi's SDK.

It writes Pulumi's messages as Rust, from the descriptors that the SDK carries. So a build needs no protoc.
"""

import re
from collections.abc import Iterator
from typing import Any

from pulumi.runtime.proto import engine_pb2, provider_pb2, resource_pb2, status_pb2

from dev import ROOT

FILE = ROOT / "crates" / "dunnage-pulumi" / "src" / "wire" / "messages.rs"
HEADER = """\
//! Pulumi's messages, which are under the Apache License 2.0. `python3 -m dev generate` generates
//! this file.

#![allow(dead_code, clippy::enum_variant_names)]

use std::collections::BTreeMap;

use prost::Message;
"""
CALLS = ("Configure", "Invoke", "Check", "Diff", "Create", "Read", "Update", "Construct", "GetSchema", "GetMapping")
WANTED: dict[Any, list[str]] = {
    provider_pb2: [f"{call}{end}" for call in CALLS for end in ("Request", "Response")]
    + ["DeleteRequest", "ErrorResourceInitFailed"],
    resource_pb2: [
        "RegisterResourceRequest",
        "RegisterResourceResponse",
        "RegisterResourceOutputsRequest",
        "ResourceInvokeRequest",
    ],
    engine_pb2: ["LogRequest"],
    status_pb2: ["Status"],
}
# By their numbers in a descriptor: prost's name, and the Rust type.
SCALARS = {
    1: ("double", "f64"),
    3: ("int64", "i64"),
    5: ("int32", "i32"),
    8: ("bool", "bool"),
    9: ("string", "String"),
    12: ("bytes", "Vec<u8>"),
    13: ("uint32", "u32"),
}


def snake_case(name: str) -> str:
    spelt = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return f"r#{spelt}" if spelt in ("type", "return") else spelt


def camel_case(name: str) -> str:
    return snake_case(name).title().replace("_", "")


def path(descriptor: Any) -> str:
    """As in prost's own output, a nested type is in a module that is named after its message."""
    outer = descriptor.containing_type
    return f"{snake_case(path(outer))}::{descriptor.name}" if outer else str(descriptor.name)


def kind(field: Any) -> tuple[str, str]:
    if field.message_type:
        return "message", path(field.message_type)
    if field.enum_type:
        return f'enumeration = "{path(field.enum_type)}"', "i32"
    return SCALARS[field.type]


def is_map(message: Any) -> bool:
    return bool(message and message.GetOptions().map_entry)


def choices(message: Any) -> list[Any]:
    """An optional field is described as a choice of one."""
    return [choice for choice in message.oneofs if not choice.name.startswith("_")]


def field_text(field: Any) -> str:
    attribute, type_ = kind(field)
    if is_map(field.message_type):
        attribute, type_ = kind(field.message_type.fields_by_name["value"])
        attribute, type_ = f'btree_map = "string, {attribute}"', f"BTreeMap<String, {type_}>"
    elif field.is_repeated:
        attribute, type_ = f"{attribute}, repeated", f"Vec<{type_}>"
    elif field.has_presence:
        attribute, type_ = f"{attribute}, optional", f"Option<{type_}>"
    return f'#[prost({attribute}, tag = "{field.number}")]\npub {snake_case(field.name)}: {type_},'


def enum_text(enum: Any) -> str:
    values = "".join(f"{camel_case(value.name)} = {value.number}," for value in enum.values)
    return f"#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]\npub enum {enum.name} {{{values}}}\n"


def choice_text(choice: Any) -> str:
    variants = "".join(
        f'#[prost({kind(field)[0]}, tag = "{field.number}")] {camel_case(field.name)}({kind(field)[1]}),'
        for field in choice.fields
    )
    return f"#[derive(Clone, PartialEq, prost::Oneof)]\npub enum {camel_case(choice.name)} {{{variants}}}\n"


def message_text(message: Any) -> str:
    module = snake_case(message.name)
    fields = [field_text(field) for field in message.fields if field.containing_oneof not in choices(message)]
    for choice in choices(message):
        type_ = f"{snake_case(path(message))}::{camel_case(choice.name)}"
        tags = ", ".join(str(field.number) for field in choice.fields)
        fields.append(f'#[prost(oneof = "{type_}", tags = "{tags}")]\npub {choice.name}: Option<{type_}>,')
    inner = [message_text(nested) for nested in message.nested_types if not is_map(nested)]
    inner += map(choice_text, choices(message))
    inner += map(enum_text, message.enum_types)
    text = f"#[derive(Clone, PartialEq, Message)]\npub struct {message.name} {{{''.join(fields)}}}\n"
    imports = "#[allow(unused_imports)]\nuse super::*;\n"
    return "\n".join([text, f"pub mod {module} {{", imports, *inner, "}\n"]) if inner else text


def reachable(descriptor: Any, seen: set[str]) -> Iterator[Any]:
    if descriptor is None or descriptor.full_name in seen:
        return
    seen.add(descriptor.full_name)
    yield descriptor
    for field in getattr(descriptor, "fields", ()):
        yield from reachable(field.message_type or field.enum_type, seen)


def main() -> None:
    roots = [file.DESCRIPTOR.message_types_by_name[name] for file, names in WANTED.items() for name in names]
    roots.append(provider_pb2.DESCRIPTOR.pool.FindMessageTypeByName("pulumirpc.PluginInfo"))
    seen: set[str] = set()
    found = [descriptor for root in roots for descriptor in reachable(root, seen) if not descriptor.containing_type]
    found.sort(key=path)
    texts = (
        message_text(descriptor) if hasattr(descriptor, "fields") else enum_text(descriptor) for descriptor in found
    )
    FILE.write_text("\n".join([HEADER, *texts]))


if __name__ == "__main__":
    main()
