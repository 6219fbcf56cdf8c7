//! One manager's fields, as a `fieldsV1` tree lists them.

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

    pub(super) fn members(self) -> Vec<Member<'a>> {
        let member = |(key, node): &'a (dunnage_syntax::Key, Node)| {
            let (marker, text) = key
                .name
                .split_once(':')
                .filter(|(marker, _)| ["k", "v"].contains(marker))?;
            Some(Member {
                key: json::parse(text, Span::NONE).ok()?,
                is_keyed: marker == "k",
                fields: FieldSet(node),
            })
        };
        self.0.entries().iter().filter_map(member).collect()
    }

    pub(super) fn member(self, item: &Node) -> Option<FieldSet<'a>> {
        self.members()
            .into_iter()
            .find(|member| member.is(item))
            .map(|member| member.fields)
    }
}

impl Member<'_> {
    /// A key field that the item leaves out matches anything, since the server fills it in.
    pub(super) fn is(&self, item: &Node) -> bool {
        if !self.is_keyed {
            return self.key == *item;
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
