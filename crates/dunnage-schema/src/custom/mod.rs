//! Custom objects, by their CRD's schema.

mod values;

use dunnage_syntax::{Node, Span, Value};

use crate::catalog::Kind;
use crate::field::Field;
use crate::schema::{Others, Schema, Shape};

pub(crate) fn check<'a>(root: Field<'a>, kind: &Kind<'a>) {
    values::check(root, kind.root.schema());
}

/// Drops unknown fields and needless nulls and fills in defaults, as the server does before it validates.
pub(crate) fn complete(root: &mut Node, schema: &Schema) {
    if schema.shape != Shape::Any {
        complete_value(root, schema, true);
    }
}

fn complete_value(node: &mut Node, schema: &Schema, is_root: bool) {
    if let Some(default) = schema.keyword("default").filter(|_| node.is_null() && !schema.is_nullable()) {
        *node = unplaced(default);
    }
    if let (Some(item_schema), Some(items)) = (&schema.items, node.as_list_mut()) {
        items.iter_mut().for_each(|item| complete_value(item, item_schema, false));
    }
    let Some(map) = node.as_map_mut() else { return };
    for (name, field) in &schema.fields {
        if let Some(default) = field.keyword("default").filter(|_| map.get(name).is_none()) {
            map.insert(name.clone(), unplaced(default));
        }
    }
    map.retain(|key, value| match schema.entry(&key.name) {
        _ if (is_root || schema.is_resource) && matches!(&*key.name, "apiVersion" | "kind" | "metadata") => true,
        Some(entry) => {
            complete_value(value, entry, false);
            !value.is_null() || entry.is_nullable()
        }
        None => schema.keeps_unknown || matches!(schema.others, Others::Allowed),
    });
}

/// A copy that points nowhere, so that the object is blamed for it and not the CRD.
fn unplaced(node: &Node) -> Node {
    let value = match &node.value {
        Value::List(items) => items.iter().map(unplaced).collect::<Vec<_>>().into(),
        Value::Map(map) => map
            .entries()
            .iter()
            .map(|(key, it)| (key.name.clone(), unplaced(it)))
            .collect::<dunnage_syntax::Map>()
            .into(),
        scalar => scalar.clone(),
    };
    Node { value, span: Span::NONE }
}
