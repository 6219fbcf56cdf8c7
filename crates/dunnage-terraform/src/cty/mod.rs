//! Terraform's values. Unlike a manifest's tree they have types, and a configured value must go
//! back to Terraform with just the type that it came with.

mod limits;
mod msgpack;
mod patch;
mod stored;
mod types;

use std::collections::BTreeMap;

use dunnage_syntax::{self as syntax, Code, Diagnostic, Map, Node};
pub use limits::{MAX_NESTING, nests_within, too_deep};
pub use types::Type;
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null(Type),
    Unknown(Type),
    Bool(bool),
    Number(Number),
    String(String),
    /// It has the type of its elements, as a set and a map do.
    List(Type, Vec<Value>),
    Set(Type, Vec<Value>),
    Map(Type, BTreeMap<String, Value>),
    Tuple(Vec<Value>),
    Object(BTreeMap<String, Value>),
}

/// Terraform's numbers have any precision, so each keeps the form that it came in.
#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
    Decimal(String),
}

impl Value {
    /// A null of no particular type.
    pub const NULL: Value = Value::Null(Type::Dynamic);
    pub const UNKNOWN: Value = Value::Unknown(Type::Dynamic);

    pub fn object<'a>(attributes: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        Value::Object(
            attributes
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        )
    }

    pub fn texts<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Value {
        let items = texts.into_iter().map(|text| text.as_ref().into());
        Value::List(Type::String, items.collect())
    }

    /// Lists become tuples and maps become objects, so that their members may differ in shape.
    pub fn from_node(node: &Node) -> Value {
        Value::from_node_within(node, MAX_NESTING)
    }

    fn from_node_within(node: &Node, levels: usize) -> Value {
        let child = |node| Value::from_node_within(node, levels - 1);
        match &node.value {
            syntax::Value::Null => Value::NULL,
            syntax::Value::Unknown => Value::UNKNOWN,
            syntax::Value::Bool(flag) => Value::Bool(*flag),
            syntax::Value::Int(number) => Value::Number(Number::Int(*number)),
            // The shortest decimal is the number that a configuration would give.
            syntax::Value::Float(number) => Value::Number(Number::Decimal(number.to_string())),
            syntax::Value::Str(text) => Value::String(text.to_string()),
            syntax::Value::List(_) | syntax::Value::Map(_) if levels == 0 => Value::NULL,
            syntax::Value::List(items) => Value::Tuple(items.iter().map(child).collect()),
            // Terraform normalises the names in a type, and then would not find them in the value.
            syntax::Value::Map(map) => Value::Object(
                map.entries()
                    .iter()
                    .map(|(key, node)| (key.name.nfc().collect(), child(node)))
                    .collect(),
            ),
        }
    }

    pub fn to_node(&self) -> Node {
        match self {
            Value::Null(_) => Node::NULL,
            Value::Unknown(_) => syntax::Value::Unknown.into(),
            Value::Bool(flag) => (*flag).into(),
            Value::Number(number) => number.to_node(),
            Value::String(text) => text.as_str().into(),
            Value::List(_, items) | Value::Set(_, items) | Value::Tuple(items) => {
                items.iter().map(Value::to_node).collect::<Vec<_>>().into()
            }
            Value::Map(_, entries) | Value::Object(entries) => Map::from_distinct(
                entries
                    .iter()
                    .map(|(key, value)| (key.as_str().into(), value.to_node()))
                    .collect(),
            )
            .into(),
        }
    }

    pub fn type_of(&self) -> Type {
        match self {
            Value::Null(kind) | Value::Unknown(kind) => kind.clone(),
            Value::Bool(_) => Type::Bool,
            Value::Number(_) => Type::Number,
            Value::String(_) => Type::String,
            Value::List(element, _) => Type::list(element.clone()),
            Value::Set(element, _) => Type::Set(Box::new(element.clone())),
            Value::Map(element, _) => Type::map(element.clone()),
            Value::Tuple(items) => Type::Tuple(items.iter().map(Value::type_of).collect()),
            Value::Object(entries) => Type::Object(
                entries
                    .iter()
                    .map(|(name, value)| (name.clone(), value.type_of()))
                    .collect(),
            ),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_items(&self) -> Option<&[Value]> {
        if let Value::List(_, items) | Value::Set(_, items) | Value::Tuple(items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn as_entries(&self) -> Option<&BTreeMap<String, Value>> {
        if let Value::Map(_, entries) | Value::Object(entries) = self {
            Some(entries)
        } else {
            None
        }
    }

    /// Null where there is no such attribute.
    pub fn get(&self, name: &str) -> &Value {
        static ABSENT: Value = Value::NULL;
        self.as_entries()
            .and_then(|entries| entries.get(name))
            .unwrap_or(&ABSENT)
    }

    /// This object, with one attribute set.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Value {
        if let Value::Object(entries) = &mut self {
            entries.insert(name.into(), value.into());
        }
        self
    }

    /// This object, with one attribute set if it is null.
    pub fn with_default(self, name: &str, value: impl Into<Value>) -> Value {
        match self.get(name) {
            Value::Null(_) => self.with(name, value),
            _ => self,
        }
    }

    /// This object, with one attribute set if it is unknown.
    pub fn with_known(self, name: &str, value: impl Into<Value>) -> Value {
        match self.get(name) {
            Value::Unknown(_) => self.with(name, value),
            _ => self,
        }
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Value {
        Value::Number(Number::Int(number.try_into().unwrap_or(i64::MAX)))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.into())
    }
}

impl Number {
    fn decimal(text: &str) -> Result<Number, Diagnostic> {
        match (text.parse(), text.parse::<f64>()) {
            (Ok(whole), _) => Ok(Number::Int(whole)),
            (_, Ok(number)) if number.is_finite() => Ok(Number::Decimal(text.into())),
            _ => Err(Number::too_large()),
        }
    }

    fn too_large() -> Diagnostic {
        Diagnostic::error(Code::Limit, "a number is too large for 64 bits")
    }

    fn to_node(&self) -> Node {
        match self {
            Number::Int(whole) => (*whole).into(),
            Number::Float(number) => (*number).into(),
            Number::Decimal(text) => text.parse::<f64>().unwrap_or_default().into(),
        }
    }
}
