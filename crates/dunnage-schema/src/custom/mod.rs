//! Custom objects, by their CRD's schema.

pub(crate) mod formats;
mod validations;
mod values;

use dunnage_manifest::Object;
use dunnage_syntax::{Node, Span, Value};
pub(crate) use validations::field_path;

use self::validations::Validations;
use crate::catalog::Kind;
use crate::cel::Subject;
use crate::field::{Field, Findings, inspect};
use crate::rules::meta;
use crate::schema::{Others, Schema, Shape};
use crate::text::names::subdomain;

pub(crate) fn check<'a>(root: Field<'a>, kind: &Kind<'a>, runs_rules: bool) {
    meta::object(root.get("metadata"), subdomain);
    values::check(root, kind.root.schema());
    if runs_rules {
        Validations::new(root.has_errors()).check(root, Subject { schema: kind.root.schema(), is_root: true });
    }
}

/// A default must fit the schema that it stands in.
pub(crate) fn check_default(default: Field, subject: Subject) {
    let mut pruned = default.node.clone();
    complete_value(&mut pruned, subject.schema, subject.is_root);
    if lacks_a_key(&pruned, default.node) {
        default.invalid("has a field that its schema lacks");
    }
    let alone = Object::new(default.node.clone());
    let found = inspect(&Findings::new(&alone, default.target()), |value| {
        values::check(value, subject.schema);
        Validations::new(value.has_errors()).check(value, subject);
    });
    for problem in found.iter().filter(|it| it.is_error()) {
        let cause = problem.message.strip_prefix(&alone.subject().to_string()).unwrap_or(&problem.message);
        let cause = cause.strip_prefix(": ").map_or_else(|| format!("it{cause}"), String::from);
        default.invalid(format_args!("does not fit its own schema: {cause}")).maybe_help(problem.help.clone());
    }
}

fn lacks_a_key(pruned: &Node, written: &Node) -> bool {
    let is_lost =
        |(key, value): &(dunnage_syntax::Key, Node)| pruned.get(&key.name).is_none_or(|it| lacks_a_key(it, value));
    written.entries().iter().any(is_lost) || pruned.items().iter().zip(written.items()).any(|(a, b)| lacks_a_key(a, b))
}

/// Drops unknown fields and fills in defaults, as the server does before it validates. An apply keeps nulls.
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
            true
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
