//! The keywords that judge a value with no further schema. No reason repeats the value, which may
//! be secret.

use std::collections::HashSet;

use dunnage_syntax::{Node, Value, json};

use super::formats;
use super::keywords::Draft;

pub(super) const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// Why `value` breaks the `rule` that `schema` has under `keyword`, if it does.
pub(super) fn breach(
    draft: Draft,
    schema: &Node,
    keyword: &str,
    rule: &Node,
    value: &Node,
) -> Option<String> {
    let (is_broken, reason) = match (keyword, &value.value) {
        ("type", _) => {
            let mut types = rule.items().iter().chain([rule]).filter_map(Node::as_str);
            (
                !types.any(|name| has_type(value, name)),
                "it is not of type",
            )
        }
        ("const", _) if !value.has_unknown() => (canonical(value) != canonical(rule), "it is not"),
        ("enum", _) if !value.has_unknown() => {
            let given = canonical(value);
            (
                rule.items().iter().all(|choice| canonical(choice) != given),
                "it is not one of",
            )
        }
        ("format", Value::Str(text)) if draft < Draft::V2019 => (
            !formats::fits(rule.as_str()?, text),
            "it does not have the format",
        ),
        ("uniqueItems", Value::List(items)) if rule.as_bool()? && !value.has_unknown() => {
            let mut seen = HashSet::new();
            let repeated = items
                .iter()
                .position(|item| !seen.insert(canonical(item)))?;
            return Some(format!("its item {repeated} repeats an earlier one"));
        }
        ("minLength" | "maxLength", Value::Str(text)) => {
            return size_breach(keyword, rule, text.chars().count(), "characters");
        }
        ("minItems" | "maxItems", Value::List(items)) => {
            return size_breach(keyword, rule, items.len(), "items");
        }
        ("minProperties" | "maxProperties", Value::Map(map)) => {
            return size_breach(keyword, rule, map.len(), "properties");
        }
        ("multipleOf", Value::Int(_) | Value::Float(_)) => (
            !is_multiple(decimal(value)?, decimal(rule)?),
            "it is not a multiple of",
        ),
        (_, Value::Int(_) | Value::Float(_)) => {
            let (given, bound) = (number(value)?, number(rule)?);
            // In draft 4, a flag beside the bound makes it exclusive.
            let is_flagged = |flag| schema.get(flag).and_then(Node::as_bool) == Some(true);
            match keyword {
                "minimum" if !is_flagged("exclusiveMinimum") => {
                    (given < bound, "it is less than the minimum of")
                }
                "maximum" if !is_flagged("exclusiveMaximum") => {
                    (given > bound, "it is greater than the maximum of")
                }
                "minimum" | "exclusiveMinimum" => (given <= bound, "it is not greater than"),
                "maximum" | "exclusiveMaximum" => (given >= bound, "it is not less than"),
                _ => return None,
            }
        }
        _ => return None,
    };
    is_broken.then(|| format!("{reason} {}", json::to_string(rule)))
}

/// `keyword` starts with `min` or `max`.
pub(super) fn size_breach(keyword: &str, rule: &Node, size: usize, unit: &str) -> Option<String> {
    let bound = number(rule)? as usize;
    if keyword.starts_with("min") {
        (size < bound).then(|| format!("it has fewer than {bound} {unit}"))
    } else {
        (size > bound).then(|| format!("it has more than {bound} {unit}"))
    }
}

fn has_type(node: &Node, name: &str) -> bool {
    let own = match node.value {
        Value::Unknown => return true,
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Int(_) | Value::Float(_) => "number",
        Value::Str(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
    };
    name == own || name == "integer" && is_integer(node)
}

pub(super) fn number(node: &Node) -> Option<f64> {
    match node.value {
        Value::Int(whole) => Some(whole as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}

pub(super) fn is_integer(node: &Node) -> bool {
    number(node).is_some_and(|number| number.fract() == 0.0)
}

/// A text that two values share if they are equal, whatever the order of their keys or the spelling
/// of their numbers.
pub(super) fn canonical(node: &Node) -> String {
    match &node.value {
        Value::List(items) => {
            let items: Vec<String> = items.iter().map(canonical).collect();
            format!("[{}]", items.join(","))
        }
        Value::Map(map) => {
            let entries = map.entries().iter();
            let mut entries: Vec<String> = entries
                .map(|(key, value)| format!("{:?}:{}", key.name, canonical(value)))
                .collect();
            entries.sort();
            format!("{{{}}}", entries.join(","))
        }
        _ => json::to_string(node),
    }
}

/// A number's digits and its power of ten, in which 0.3 is exactly a multiple of 0.1.
fn decimal(node: &Node) -> Option<(u128, i32)> {
    let text = match node.value {
        Value::Int(whole) => format!("{:e}", whole.unsigned_abs()),
        _ => format!("{:e}", number(node)?.abs()),
    };
    let (mantissa, power) = text.split_once('e')?;
    let digits = mantissa.replace('.', "");
    Some((
        digits.parse().ok()?,
        power.parse::<i32>().ok()? - digits.len() as i32,
    ))
}

fn is_multiple((digits, power): (u128, i32), (divisor, divisor_power): (u128, i32)) -> bool {
    // Neither has a trailing zero, so a value with more decimal places cannot be a multiple.
    let remainder = (divisor_power..power).fold(digits % divisor, |rest, _| rest * 10 % divisor);
    digits == 0 || power >= divisor_power && remainder == 0
}
