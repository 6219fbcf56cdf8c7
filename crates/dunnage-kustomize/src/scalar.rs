//! Kustomize keeps scalars as text until it prints them, so the way that one was written can change
//! the result: `1.10` copied into a string stays `1.10`. The tree holds typed values, and the
//! spelling is read from the source.

use std::sync::Arc;

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Key, Map, Node, Sources, Span, Value};

pub fn is_scalar(node: &Node) -> bool {
    !matches!(node.value, Value::Map(_) | Value::List(_))
}

/// Null, or a list or map with nothing in it.
pub fn is_blank(node: &Node) -> bool {
    node.is_null()
        || node.as_map().is_some_and(Map::is_empty)
        || node.as_list().is_some_and(<[Node]>::is_empty)
}

/// A scalar in its usual spelling. Null, lists and maps are "".
pub fn text(node: &Node) -> Arc<str> {
    match &node.value {
        Value::Str(text) => text.clone(),
        Value::Bool(flag) => flag.to_string().into(),
        Value::Int(number) => number.to_string().into(),
        Value::Float(number) => number.to_string().into(),
        _ => Arc::default(),
    }
}

/// The value as it comes back from JSON, where `1.0` is `1`.
pub fn normal(value: Value) -> Node {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            (number as i64).into()
        }
        other => other.into(),
    }
}

/// Whether a text starts with a date. Written without quotes, it is read as a time and spelled
/// anew.
pub fn may_be_time(text: &str) -> bool {
    let is_time_character = |byte: u8| byte.is_ascii_digit() || b"-:.+TtZ ".contains(&byte);
    text.as_bytes().get(4) == Some(&b'-') && text.bytes().all(is_time_character)
}

/// What a text means when it is written without quotes.
pub fn resolve(text: &str) -> Value {
    let may_be_typed = text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"+-._~".contains(&byte))
        || may_be_time(text);
    if !may_be_typed || text.is_empty() {
        return if text.is_empty() {
            Value::Null
        } else {
            text.into()
        };
    }
    let parsed = yaml::parse(&format!("- {text}"), Span::NONE, Dialect::Kustomize);
    match parsed
        .documents
        .first()
        .and_then(|list| list.items().first())
    {
        Some(node) if is_scalar(node) => node.value.clone(),
        _ => text.into(),
    }
}

/// Says how the scalars of one object were written.
#[derive(Clone, Copy)]
pub enum Spelling<'a> {
    AsWritten(&'a Sources),
    /// The object has been through JSON, which forgets.
    Usual,
}

impl Spelling<'_> {
    /// A scalar's text. A null that was left unwritten (`key:`), a list and a map are "".
    pub fn text(self, node: &Node) -> Arc<str> {
        match (&node.value, self) {
            (Value::Str(text), _) if !may_be_time(text) => text.clone(),
            (Value::List(_) | Value::Map(_), _) => Arc::default(),
            (Value::Null, Spelling::Usual) => "null".into(),
            _ => self
                .inspect(node, |raw| (resolve(raw) == node.value).then(|| raw.into()))
                .unwrap_or_else(|| text(node)),
        }
    }

    /// Whether this is a string in quotes or in a block.
    pub fn is_quoted(self, node: &Node) -> bool {
        node.as_str().is_some_and(|text| {
            self.starts_with(node, &['"', '\'', '|', '>'])
                || text.contains('\n')
                || !matches!(resolve(text), Value::Str(_))
        })
    }

    pub fn starts_with(self, node: &Node, marks: &[char]) -> bool {
        self.inspect(node, |raw| raw.starts_with(marks).then_some(()))
            .is_some()
    }

    /// Makes strings of a map's values. What is not a map has no entries.
    pub fn strings(self, node: &Node) -> impl Iterator<Item = (Key, Node)> {
        node.entries()
            .iter()
            .map(move |(key, value)| (key.clone(), Node::new(self.text(value), value.span)))
    }

    /// Looks at the text that a value was read from.
    pub fn inspect<T>(self, node: &Node, look: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let Spelling::AsWritten(sources) = self else {
            return None;
        };
        let source = sources.source_of(node.span)?;
        let start = source.span().lo;
        look(
            source
                .text()
                .get((node.span.lo - start) as usize..node.span.hi.checked_sub(start)? as usize)?,
        )
    }
}

/// JSON as Go writes a decoded value: keys sorted, and HTML's special characters escaped.
pub fn go_json(node: &Node, indented: bool) -> String {
    let node = sorted(node);
    let json = if indented {
        serde_json::to_string_pretty(&node)
    } else {
        serde_json::to_string(&node)
    };
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(
        json.unwrap_or_default(),
        |json, special| {
            if json.contains(special) {
                json.replace(special, &format!("\\u{:04x}", special as u32))
            } else {
                json
            }
        },
    )
}

fn sorted(node: &Node) -> Node {
    match &node.value {
        Value::List(items) => items.iter().map(sorted).collect::<Vec<_>>().into(),
        Value::Map(map) => {
            let mut entries: Vec<_> = map
                .entries()
                .iter()
                .map(|(key, child)| (key.clone(), sorted(child)))
                .collect();
            entries.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
            Map::from_distinct(entries).into()
        }
        other => normal(other.clone()),
    }
}
