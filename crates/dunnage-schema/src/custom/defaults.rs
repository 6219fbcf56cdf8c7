//! Drops unknown fields and fills in defaults, as the server does before it validates. An apply
//! keeps nulls.

use dunnage_syntax::{Map, Node, Span, Value};

use crate::cel::Subject;
use crate::schema::{Others, Schema};

/// Defaults get defaults of their own, so a small schema can unfold without bound. No request holds
/// this many values.
const MAX_VALUES: usize = 2_000_000;

/// Fails with the reason why the value cannot be judged.
pub(crate) fn complete(node: &mut Node, subject: Subject) -> Result<(), String> {
    let completed = Defaults { room: MAX_VALUES }.complete(node, subject.schema, subject.is_root);
    completed.ok_or_else(|| format!("its defaults are past the limit of {MAX_VALUES} values"))
}

struct Defaults {
    room: usize,
}

impl Defaults {
    fn complete(&mut self, node: &mut Node, schema: &Schema, is_root: bool) -> Option<()> {
        if let Some(default) = schema
            .keyword("default")
            .filter(|_| node.is_null() && !schema.is_nullable())
        {
            *node = self.copy(default)?;
        }
        if let (Some(item_schema), Some(items)) = (&schema.items, node.as_list_mut()) {
            items
                .iter_mut()
                .try_for_each(|item| self.complete(item, item_schema, false))?;
        }
        let Some(map) = node.as_map_mut() else {
            return Some(());
        };
        for (name, field) in &schema.fields {
            if let Some(default) = field.keyword("default").filter(|_| map.get(name).is_none()) {
                map.insert(name.clone(), self.copy(default)?);
            }
        }
        let mut outcome = Some(());
        map.retain(|key, value| match schema.entry(&key.name) {
            _ if (is_root || schema.is_resource)
                && matches!(&*key.name, "apiVersion" | "kind" | "metadata") =>
            {
                true
            }
            Some(entry) => {
                outcome = outcome.and_then(|()| self.complete(value, entry, false));
                true
            }
            None => schema.keeps_unknown || matches!(schema.others, Others::Allowed),
        });
        outcome
    }

    /// The copy points nowhere, so that the object is blamed for it and not the CRD.
    fn copy(&mut self, node: &Node) -> Option<Node> {
        self.room = self.room.checked_sub(1)?;
        let value = match &node.value {
            Value::List(items) => items
                .iter()
                .map(|item| self.copy(item))
                .collect::<Option<Vec<_>>>()?
                .into(),
            Value::Map(map) => {
                let entries = map
                    .entries()
                    .iter()
                    .map(|(key, it)| Some((key.name.clone(), self.copy(it)?)));
                entries.collect::<Option<Map>>()?.into()
            }
            scalar => scalar.clone(),
        };
        Some(Node {
            value,
            span: Span::NONE,
        })
    }
}
