//! Compares two CRDs by what they mean for the objects of their kind.

use std::collections::BTreeSet;

use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Node, Step, Value};

use crate::object::diff::{FieldChange, diff};
use crate::object::fields::is_empty;

/// These keywords hold other schemas, are compared by themselves, or only explain.
const NO_RULES: [&str; 9] = [
    "properties",
    "items",
    "additionalProperties",
    "required",
    "type",
    "description",
    "title",
    "example",
    "externalDocs",
];

#[derive(Clone, Debug, PartialEq)]
pub struct SchemaChange {
    pub version: String,
    /// It is written as `spec.ports[*].name`, and is empty for the whole version.
    pub field: String,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    VersionAdded,
    VersionRemoved,
    Added,
    Removed,
    Required,
    Retyped,
    /// These keywords differ, such as `default, enum`.
    Rules(String),
}

pub(super) fn changes(before: &Object, after: &Object) -> Vec<SchemaChange> {
    let names = [before, after].into_iter().flat_map(versions);
    let names: BTreeSet<&str> = names.map(|(name, _)| name).collect();
    let mut changes = Vec::new();
    for version in names {
        let mut note = |field: &str, effect| {
            changes.push(SchemaChange {
                version: version.escape_debug().to_string(),
                field: field.trim_start_matches('.').into(),
                effect,
            })
        };
        match [before, after].map(|crd| versions(crd).find(|(name, _)| *name == version)) {
            [Some((_, old)), Some((_, new))] => compare(old, new, "", &mut note),
            [Some(_), None] => note("", Effect::VersionRemoved),
            [None, _] => note("", Effect::VersionAdded),
        }
    }
    changes
}

/// Gives how a CRD's manifest differs from a live one that is not ours, apart from what the server
/// fills in or leaves out.
pub(super) fn spec_changes(live: &Object, desired: &Object) -> Vec<FieldChange> {
    let defaults: [&[&str]; 3] = [
        &["spec", "conversion"],
        &["spec", "names", "listKind"],
        &["spec", "names", "singular"],
    ];
    let mut fields = diff(live, desired, true);
    fields.retain(|field| {
        let is_under = |keys: &[&str]| field.path.0.starts_with(&FieldPath::of(keys).0);
        let is_subresource = field.path.0.last() == Some(&Step::Key("status".into()));
        is_under(&["spec"])
            && match (&field.before, &field.after) {
                (Some(_), None) => !defaults.into_iter().any(is_under),
                (None, Some(after)) => is_subresource || !is_blank(after),
                _ => true,
            }
    });
    fields
}

pub(super) fn count_fields(schema: &Node) -> usize {
    let inner = ["items", "additionalProperties"].into_iter();
    let inner = inner.filter_map(|key| schema.get(key)).map(count_fields);
    let own = properties(schema).map(|(_, child)| 1 + count_fields(child));
    own.chain(inner).sum()
}

fn versions(crd: &Object) -> impl Iterator<Item = (&str, &Node)> {
    let versions = crd.root.items_at(&["spec", "versions"]).iter();
    versions.map(|version| {
        let schema = version.at(&["schema", "openAPIV3Schema"]);
        let name = version.str_at(&["name"]).unwrap_or_default();
        (name, schema.unwrap_or(&Node::NULL))
    })
}

fn properties(schema: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let entries = schema.get("properties").map_or(&[][..], Node::entries);
    entries.iter().map(|(key, child)| (&*key.name, child))
}

/// The server stores no blank keyword.
fn is_blank(node: &Node) -> bool {
    node.is_null() || is_empty(node) || node.value == Value::Bool(false)
}

fn compare(old: &Node, new: &Node, path: &str, note: &mut impl FnMut(&str, Effect)) {
    if old == new {
        return;
    }
    if old.get("type") != new.get("type") {
        return note(path, Effect::Retyped);
    }
    let keywords = old.entries().iter().chain(new.entries());
    let keywords: BTreeSet<&str> = keywords.map(|(key, _)| &*key.name).collect();
    let differs = |keyword: &&str| {
        let is_set = |value: &&Node| *keyword == "default" || !is_blank(value);
        let [old, new] = [old, new].map(|schema| schema.get(keyword).filter(is_set));
        let holds_schemas = old.is_some() == new.is_some() || *keyword != "additionalProperties";
        old != new && !(NO_RULES.contains(keyword) && holds_schemas)
    };
    let rules: Vec<&str> = keywords.into_iter().filter(differs).collect();
    if !rules.is_empty() {
        note(
            path,
            Effect::Rules(rules.join(", ").escape_debug().to_string()),
        );
    }
    for name in new.items_at(&["required"]) {
        if !old.items_at(&["required"]).contains(name) {
            let name = name.as_str().unwrap_or_default();
            note(&format!("{path}.{name}"), Effect::Required);
        }
    }
    for (name, old) in properties(old) {
        let path = format!("{path}.{name}");
        match new.at(&["properties", name]) {
            Some(new) => compare(old, new, &path, note),
            None => note(&path, Effect::Removed),
        }
    }
    for (name, _) in properties(new).filter(|(name, _)| old.at(&["properties", name]).is_none()) {
        note(&format!("{path}.{name}"), Effect::Added);
    }
    for keyword in ["items", "additionalProperties"] {
        if let Some((old, new)) = old.get(keyword).zip(new.get(keyword)) {
            compare(old, new, &format!("{path}[*]"), note);
        }
    }
}
