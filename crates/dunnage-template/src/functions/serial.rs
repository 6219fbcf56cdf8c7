//! What the functions for JSON, YAML and TOML share.

use std::fmt::Write;

use dunnage_syntax::Node;

use super::Args;
use crate::{Dict, Engine, List, Result, Value};

/// Writes a value with `writer`, whose output must read as YAML for the source map to find its way
/// in it.
pub(super) fn write_tree(
    engine: &mut Engine,
    value: &Value,
    writer: fn(&Node) -> String,
) -> Result<Value> {
    let (tree, size) = value.to_node(&engine.budget)?;
    let text = writer(&tree);
    let text = text.strip_suffix('\n').unwrap_or(&text);
    Ok(Value::from(text).with_origin(engine.map.tree(tree, size, writer, text.len())))
}

/// Some functions give an empty string for a value that they cannot write. Any other error stands.
pub(super) fn or_empty(written: Result<Value>) -> Result<Value> {
    written.or_else(|error| {
        if error.0.is_unwritable {
            Ok("".into())
        } else {
            Err(error)
        }
    })
}

/// What Helm's `from` functions give for a map: on failure, one with the reason under `Error`.
pub(super) fn map_or_complaint(read: Result<Value, String>, preface: &str) -> Value {
    let complaint = match read {
        Ok(value) if value.as_dict().is_some() => return value,
        Ok(value) if value.is_nil() => return Dict::new().into(),
        Ok(value) => mismatch(&value, preface, "map[string]interface {}"),
        Err(reason) => reason,
    };
    [("Error", complaint.into())]
        .into_iter()
        .collect::<Dict>()
        .into()
}

/// What they give for a list: on failure, one that holds the reason.
pub(super) fn list_or_complaint(read: Result<Value, String>, preface: &str) -> Value {
    let complaint = match read {
        Ok(value) if value.as_list().is_some() => return value,
        Ok(value) if value.is_nil() => None,
        Ok(value) => Some(mismatch(&value, preface, "[]interface {}")),
        Err(reason) => Some(reason),
    };
    complaint
        .into_iter()
        .map(Value::from)
        .collect::<List>()
        .into()
}

fn mismatch(found: &Value, preface: &str, wanted: &str) -> String {
    let found = match found.kind() {
        "map" => "object",
        "slice" => "array",
        "float64" => "number",
        other => other,
    };
    format!("{preface}json: cannot unmarshal {found} into Go value of type {wanted}")
}

/// Counts what parsing the first argument may cost, before it is parsed.
pub(super) fn charge_for_parsing(engine: &Engine, args: Args) -> Result<()> {
    let text = args.text(0);
    let members = memchr::memchr3_iter(b',', b'\n', b'[', text).count();
    engine.budget.room_for_items(members * 2)?;
    engine.budget.spend(text.len() / 16)
}

/// A string in double quotes, as JSON and TOML both spell it.
pub(super) fn write_string(text: &str, out: &mut String, also_escapes: impl Fn(char) -> bool) {
    out.push('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '\x08' => out.push_str("\\b"),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\x0c' => out.push_str("\\f"),
            '\r' => out.push_str("\\r"),
            _ if letter < ' ' || also_escapes(letter) => {
                _ = write!(out, "\\u{:04x}", u32::from(letter))
            }
            _ => out.push(letter),
        }
    }
    out.push('"');
}
