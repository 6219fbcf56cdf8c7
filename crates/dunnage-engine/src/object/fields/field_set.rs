//! One manager's fields, as a `fieldsV1` tree lists them.

use std::sync::Arc;

use dunnage_syntax::{Node, Span, Value, json};

/// A `fieldsV1` tree, or a branch of one.
#[derive(Clone, Copy)]
pub(crate) struct FieldSet<'a>(&'a Node);

/// One element of a list that has several owners.
pub(super) struct Member<'a> {
    /// The key fields of a map, or a scalar itself.
    key: Node,
    is_keyed: bool,
    pub fields: FieldSet<'a>,
}

/// The way to a branch of a `fieldsV1` tree, in its own keys: `f:spec`, `f:ports`, `k:{"port":80}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SetPath(Vec<Arc<str>>);

impl SetPath {
    pub(crate) fn of(fields: &[&str]) -> SetPath {
        SetPath(
            fields
                .iter()
                .map(|name| format!("f:{name}").into())
                .collect(),
        )
    }

    pub(super) fn with(&self, key: &Arc<str>) -> SetPath {
        SetPath([&self.0[..], std::slice::from_ref(key)].concat())
    }

    pub(super) fn keys(&self) -> Vec<&str> {
        self.0.iter().map(|key| &**key).collect()
    }

    /// The names of the fields on the way, without any list's items.
    pub(crate) fn fields(&self) -> Vec<&str> {
        (self.0.iter())
            .filter_map(|key| key.strip_prefix("f:"))
            .collect()
    }

    pub(super) fn ends_with(&self, field: &str) -> bool {
        self.0.last().and_then(|key| key.strip_prefix("f:")) == Some(field)
    }

    /// Gives the key fields of the list item that the path ends at.
    pub(super) fn last_item_key(&self) -> Option<Node> {
        json::parse(self.0.last()?.strip_prefix("k:")?, Span::NONE).ok()
    }
}

impl<'a> FieldSet<'a> {
    pub(super) fn of(entry: &'a Node) -> Option<FieldSet<'a>> {
        entry.get("fieldsV1").map(FieldSet)
    }

    /// Whether the value is owned as a whole.
    pub(super) fn is_leaf(self) -> bool {
        self.0.entries().is_empty()
    }

    pub(super) fn fields(self) -> impl Iterator<Item = (&'a str, FieldSet<'a>)> {
        self.0
            .entries()
            .iter()
            .filter_map(|(key, node)| Some((key.name.strip_prefix("f:")?, FieldSet(node))))
    }

    pub(super) fn field(self, name: &str) -> Option<FieldSet<'a>> {
        self.fields()
            .find(|(field, _)| *field == name)
            .map(|(_, fields)| fields)
    }

    pub(super) fn branches(self) -> impl Iterator<Item = (&'a Arc<str>, FieldSet<'a>)> {
        (self.0.entries().iter()).map(|(key, node)| (&key.name, FieldSet(node)))
    }

    /// Reads this branch as a list's element, if `key`, which it is under, names one.
    pub(super) fn as_member(self, key: &str) -> Option<Member<'a>> {
        let (marker, text) = key
            .split_once(':')
            .filter(|(marker, _)| ["k", "v"].contains(marker))?;
        Some(Member {
            key: json::parse(text, Span::NONE).ok()?,
            is_keyed: marker == "k",
            fields: self,
        })
    }

    pub(super) fn members(self) -> Vec<Member<'a>> {
        self.branches()
            .filter_map(|(key, fields)| fields.as_member(key))
            .collect()
    }

    pub(super) fn member(self, item: &Node) -> Option<FieldSet<'a>> {
        self.members()
            .into_iter()
            .find(|member| member.is(item))
            .map(|member| member.fields)
    }
}

impl Member<'_> {
    /// A key field that the item leaves out matches anything, since the server fills it in. A
    /// port's protocol is the exception: it is never filled in as UDP or SCTP.
    pub(super) fn is(&self, item: &Node) -> bool {
        if !self.is_keyed {
            return self.key == *item;
        }
        if matches!(self.key.str_at(&["protocol"]), Some("UDP" | "SCTP"))
            && item.get("protocol").is_none()
        {
            return false;
        }
        let mut given = self
            .key
            .entries()
            .iter()
            .filter_map(|(key, value)| Some((item.get(&key.name)?, value)))
            .peekable();
        given.peek().is_some() && given.all(|(given, value)| given == value)
    }
}

/// Null, "", `[]` or `{}`: what a manifest writes where it means nothing.
pub(crate) fn is_empty(node: &Node) -> bool {
    match &node.value {
        Value::Null => true,
        Value::Str(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        _ => false,
    }
}
