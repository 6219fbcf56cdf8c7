//! The names of the built-in kinds and of their fields, over all releases, for front ends that
//! offer them as types.

use std::collections::BTreeMap;

use dunnage_syntax::{Node, Span, json};

use crate::embedded::{self, TYPES};

pub struct BuiltInKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub namespaced: bool,
    /// Its type, such as `apps.v1.Deployment`.
    pub label: &'static str,
}

/// What a field holds, or holds a list of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Scalars, or data whose keys are the user's.
    Data,
    Type(String),
    MapOf(String),
}

/// Sorted by API version and kind.
pub fn built_in_kinds() -> Vec<BuiltInKind> {
    let rows: BTreeMap<_, _> = embedded::all_kinds()
        .map(|row| ((row.api_version, row.kind), row))
        .collect();
    let outline = |row: embedded::KindRow<'static>| BuiltInKind {
        api_version: row.api_version,
        kind: row.kind,
        namespaced: row.is("namespaced"),
        label: plain(row.label),
    };
    rows.into_values().map(outline).collect()
}

/// The fields of each type that has any, by the type's label.
pub fn built_in_types() -> BTreeMap<&'static str, BTreeMap<String, Holds>> {
    let mut types: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (label, text) in TYPES
        .table()
        .lines()
        .filter_map(|line| line.split_once('\t'))
    {
        let schema = json::parse(text, Span::NONE).unwrap_or_default();
        for (name, field) in schema.get("properties").map_or(&[][..], Node::entries) {
            types
                .entry(plain(label))
                .or_default()
                .insert(name.name.to_string(), holds(field));
        }
    }
    let labels: Vec<&str> = types.keys().copied().collect();
    for held in types.values_mut().flat_map(BTreeMap::values_mut) {
        if matches!(held, Holds::Type(label) | Holds::MapOf(label) if labels.binary_search(&label.as_str()).is_err())
        {
            *held = Holds::Data;
        }
    }
    types
}

fn holds(field: &Node) -> Holds {
    if let Some(label) = field.str_at(&["$ref"]).map(plain) {
        // A union such as JSONSchemaPropsOrBool has the fields of its first member.
        return Holds::Type(
            label
                .find("PropsOr")
                .map_or(label, |at| &label[..at + "Props".len()])
                .into(),
        );
    }
    match (
        field.get("items"),
        field.get("additionalProperties").map(holds),
    ) {
        (Some(item), _) => holds(item),
        (None, Some(Holds::Type(label))) => Holds::MapOf(label),
        _ => Holds::Data,
    }
}

fn plain(label: &str) -> &str {
    label.split('~').next().unwrap_or(label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_types_from_the_users_own_keys() {
        let types = built_in_types();
        let schema = || "apiextensions.v1.JSONSchemaProps".to_owned();
        assert_eq!(
            types["core.v1.PodSpec"]["containers"],
            Holds::Type("core.v1.Container".into())
        );
        assert_eq!(types["core.v1.ResourceRequirements"]["limits"], Holds::Data);
        assert_eq!(
            types[schema().as_str()]["properties"],
            Holds::MapOf(schema())
        );
        assert_eq!(types[schema().as_str()]["items"], Holds::Type(schema()));
        assert!(
            built_in_kinds()
                .iter()
                .all(|kind| types.contains_key(kind.label))
        );
    }
}
