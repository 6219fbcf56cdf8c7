//! Terraform's conversions between types, which count for much where every variable is a string.

use std::collections::BTreeMap;

use dunnage_syntax::{MAX_SOURCE_BYTES, Map, Node, Value};

pub const NOT_FINITE: &str = "the result is not a finite number";

/// The error is a complaint that quotes no value.
pub type Outcome<T = Node> = Result<T, String>;

fn needs<T>(wanted: &str, found: &Node) -> Outcome<T> {
    Err(format!(
        "{wanted} is needed, and this is {}",
        found.value.type_name()
    ))
}

pub fn text(node: &Node) -> Outcome<String> {
    match &node.value {
        Value::Str(text) => Ok(text.to_string()),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Int(whole) => Ok(whole.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        _ => needs("a string", node),
    }
}

pub fn number(node: &Node) -> Outcome<f64> {
    let found = match &node.value {
        Value::Int(whole) => Some(*whole as f64),
        Value::Float(number) => Some(*number),
        _ => node.as_str().and_then(|text| text.parse().ok()),
    };
    found
        .filter(|number| number.is_finite())
        .map_or_else(|| needs("a number", node), Ok)
}

pub fn whole(node: &Node) -> Outcome<i64> {
    match node.as_int().or_else(|| node.as_str()?.parse().ok()) {
        Some(whole) => Ok(whole),
        None => from_number(number(node)?)?
            .as_int()
            .map_or_else(|| needs("a whole number", node), Ok),
    }
}

pub fn count(node: &Node) -> Outcome<usize> {
    match usize::try_from(whole(node)?) {
        Ok(count) if count <= MAX_SOURCE_BYTES => Ok(count),
        _ => Err("a count is negative or too large".into()),
    }
}

pub fn flag(node: &Node) -> Outcome<bool> {
    match (node.as_bool(), node.as_str()) {
        (Some(flag), _) => Ok(flag),
        (_, Some("true" | "1")) => Ok(true),
        (_, Some("false" | "0")) => Ok(false),
        _ => needs("a boolean", node),
    }
}

pub fn list(node: &Node) -> Outcome<&[Node]> {
    node.as_list().map_or_else(|| needs("a list", node), Ok)
}

/// Terraform's maps are sorted by key.
pub fn map(node: &Node) -> Outcome<BTreeMap<String, Node>> {
    let Some(map) = node.as_map() else {
        return needs("a map", node);
    };
    Ok(map
        .entries()
        .iter()
        .map(|(key, value)| (key.name.to_string(), value.clone()))
        .collect())
}

pub fn from_map(entries: BTreeMap<String, Node>) -> Node {
    Map::from_distinct(
        entries
            .into_iter()
            .map(|(key, value)| (key.into(), value))
            .collect(),
    )
    .into()
}

pub fn from_list<T: Into<Node>>(items: impl IntoIterator<Item = T>) -> Node {
    items
        .into_iter()
        .map(Into::into)
        .collect::<Vec<Node>>()
        .into()
}

/// A whole number is always an integer, so that equal numbers compare equal.
pub fn from_number(number: f64) -> Outcome {
    if !number.is_finite() {
        Err(NOT_FINITE.into())
    } else if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
        Ok((number as i64).into())
    } else {
        Ok(number.into())
    }
}

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Operands<'a>(pub &'a [Node]);

impl<'a> Operands<'a> {
    pub fn at(self, index: usize) -> Outcome<&'a Node> {
        self.0
            .get(index)
            .ok_or_else(|| "there are too few arguments".into())
    }

    pub fn text(self, index: usize) -> Outcome<String> {
        text(self.at(index)?)
    }

    pub fn number(self, index: usize) -> Outcome<f64> {
        number(self.at(index)?)
    }

    pub fn list(self, index: usize) -> Outcome<&'a [Node]> {
        list(self.at(index)?)
    }

    pub fn all<T>(self, convert: impl Fn(&'a Node) -> Outcome<T>) -> Outcome<Vec<T>> {
        self.0.iter().map(convert).collect()
    }
}
