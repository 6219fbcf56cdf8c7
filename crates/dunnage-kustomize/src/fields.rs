//! Reads the settings in kustomizations and plugin configurations.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use dunnage_syntax::spelling::nearest;
use dunnage_syntax::url::redacted_if_url;
use dunnage_syntax::{Code, Diagnostic, Key, Node, Span, Value, printable};

use crate::error::Result;
use crate::scalar;

/// A string setting and where it was written. One that is absent is empty.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub value: Arc<str>,
    pub span: Span,
}

impl Text {
    pub fn new(value: impl Into<Arc<str>>, span: Span) -> Text {
        Text {
            value: value.into(),
            span,
        }
    }

    pub fn node(&self) -> Node {
        Node::new(self.value.clone(), self.span)
    }

    pub fn or(self, fallback: Text) -> Text {
        if self.is_empty() { fallback } else { self }
    }

    pub fn non_empty(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.to_string())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

/// Quoted, as messages show it.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}`", printable(&redacted_if_url(self.0)))
    }
}

/// Kustomize is more or less forgiving according to the kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// Kustomizations: no unknown field, and no number or boolean for a string.
    Exact,
    /// `configurations`: no unknown field.
    KnownFields,
    /// Plugin configurations and replacement files.
    Lenient,
}

/// A map of settings. Names match in any letter case, and a null is as good as absent.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    node: &'a Node,
    strictness: Strictness,
}

static ABSENT: Node = Node::NULL;

pub fn invalid(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::error(Code::InvalidKustomization, message).at(span)
}

impl<'a> Fields<'a> {
    pub fn new(node: &'a Node, what: &str, strictness: Strictness) -> Result<Self> {
        if node.is_null() || node.as_map().is_some() {
            Ok(Fields { node, strictness })
        } else {
            Err(invalid(
                format!("{what} must be a map, not {}", node.value.type_name()),
                node.span,
            ))
        }
    }

    /// Refuses any field but those named, which are separated by spaces.
    pub fn only(self, what: &str, known: &str) -> Result<Self> {
        let is_unknown = |key: &&Key| {
            !known
                .split_ascii_whitespace()
                .any(|name| name.eq_ignore_ascii_case(&key.name))
        };
        match self
            .node
            .entries()
            .iter()
            .map(|(key, _)| key)
            .find(is_unknown)
        {
            Some(key) if self.strictness != Strictness::Lenient => {
                let message = format!("{what} has no field {}", Quoted(&key.name));
                let error = Diagnostic::error(Code::UnknownField, message).at(key.span);
                Err(suggesting(error, &key.name, known.split_ascii_whitespace()))
            }
            _ => Ok(self),
        }
    }

    pub fn span(&self) -> Span {
        self.node.span
    }

    pub fn get(&self, name: &str) -> Option<&'a Node> {
        let (_, node) = self
            .node
            .entries()
            .iter()
            .rev()
            .find(|(key, _)| key.name.eq_ignore_ascii_case(name))?;
        Some(node).filter(|node| !node.is_null())
    }

    pub fn text(&self, name: &str) -> Result<Text> {
        self.as_text(self.get(name).unwrap_or(&ABSENT), || format!("`{name}`"))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.get(name).map_or(Ok(false), |node| {
            node.as_bool()
                .ok_or_else(|| mistyped(name, "true or false", node))
        })
    }

    pub fn int(&self, name: &str) -> Result<i64> {
        let Some(node) = self.get(name) else {
            return Ok(0);
        };
        scalar::normal(node.value.clone())
            .as_int()
            .ok_or_else(|| mistyped(name, "an integer", node))
    }

    pub fn texts(&self, name: &str) -> Result<Vec<Text>> {
        self.list(name)?
            .iter()
            .map(|item| self.as_text(item, || format!("an entry of `{name}`")))
            .collect()
    }

    /// A map of strings, such as labels.
    pub fn pairs(&self, name: &str) -> Result<Vec<(Key, Node)>> {
        let pair = |(key, value): &(Key, Node)| {
            let text = self.as_text(value, || format!("{} in `{name}`", Quoted(&key.name)))?;
            Ok((key.clone(), Node::new(text.value, text.span.or(key.span))))
        };
        self.child(name)?.node.entries().iter().map(pair).collect()
    }

    pub fn child(&self, name: &str) -> Result<Fields<'a>> {
        match self.get(name) {
            Some(node) if node.as_map().is_none() => Err(mistyped(name, "a map", node)),
            node => Ok(Fields {
                node: node.unwrap_or(&ABSENT),
                strictness: self.strictness,
            }),
        }
    }

    /// Reads the map under a name, if there is one.
    pub fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(Fields<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(name).map(|_| read(self.child(name)?)).transpose()
    }

    /// Reads each map of the list under a name.
    pub fn each<T>(
        &self,
        name: &str,
        mut read: impl FnMut(Fields<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = self.list(name)?.iter();
        items
            .map(|item| {
                read(Fields::new(
                    item,
                    &format!("an entry of `{name}`"),
                    self.strictness,
                )?)
            })
            .collect()
    }

    fn list(&self, name: &str) -> Result<&'a [Node]> {
        self.get(name).map_or(Ok(&[]), |node| {
            node.as_list().ok_or_else(|| mistyped(name, "a list", node))
        })
    }

    fn as_text(&self, node: &Node, what: impl FnOnce() -> String) -> Result<Text> {
        let refusal = || {
            invalid(
                format!(
                    "{} must be a string, not {}",
                    what(),
                    node.value.type_name()
                ),
                node.span,
            )
        };
        match &node.value {
            Value::Map(_) | Value::List(_) => Err(refusal()),
            Value::Bool(_) | Value::Int(_) | Value::Float(_)
                if self.strictness == Strictness::Exact =>
            {
                Err(refusal().help("put it in quotes"))
            }
            _ => Ok(Text::new(scalar::text(node), node.span)),
        }
    }
}

fn mistyped(name: &str, wanted: &str, node: &Node) -> Diagnostic {
    invalid(
        format!("`{name}` must be {wanted}, not {}", node.value.type_name()),
        node.span,
    )
}

/// Adds the choice that `written` may be a slip for.
pub fn suggesting<'a>(
    mut error: Diagnostic,
    written: &str,
    choices: impl Iterator<Item = &'a str>,
) -> Diagnostic {
    error.help = nearest(written, choices).map(|name| format!("did you mean {}?", Quoted(name)));
    error
}
