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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldType {
    Any,
    /// It has OpenAPI's name for the type, such as `integer`.
    Scalar(String),
    NumberOrString,
    List(Box<FieldType>),
    Map(Box<FieldType>),
    /// It has the label of one of [`built_in_types`].
    Object(String),
    /// A map here is of the type with this label, but there may be a list or a scalar instead.
    AnyOrObject(String),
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
pub fn built_in_types() -> BTreeMap<&'static str, BTreeMap<String, FieldType>> {
    let rows = TYPES
        .table()
        .lines()
        .filter_map(|line| line.split_once('\t'));
    let schemas: BTreeMap<&str, Node> = rows
        .map(|(label, text)| (label, json::parse(text, Span::NONE).unwrap_or_default()))
        .collect();
    let mut types: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (label, schema) in &schemas {
        for (name, field) in schema.get("properties").map_or(&[][..], Node::entries) {
            let fields = types.entry(plain(label)).or_default();
            let known = fields
                .entry(name.name.to_string())
                .or_insert(FieldType::Any);
            // A status is typed only where its kind lies inside another.
            if *known == FieldType::Any {
                *known = field_type(field, &schemas);
            }
        }
    }
    types
}

fn field_type(field: &Node, schemas: &BTreeMap<&str, Node>) -> FieldType {
    if let Some(label) = field.str_at(&["$ref"]) {
        return match (label.find("PropsOr"), schemas.get(label)) {
            (Some(at), _) => FieldType::AnyOrObject(label[..at + "Props".len()].into()),
            (_, Some(schema)) if schema.get("properties").is_none() => field_type(schema, schemas),
            (_, Some(_)) => FieldType::Object(plain(label).into()),
            (_, None) => FieldType::Any,
        };
    }
    let inner = |keyword| Some(Box::new(field_type(field.get(keyword)?, schemas)));
    let is_either = ["oneOf", "x-kubernetes-int-or-string"].map(|keyword| field.get(keyword));
    match (inner("items"), inner("additionalProperties")) {
        (Some(item), _) => FieldType::List(item),
        (_, Some(value)) => FieldType::Map(value),
        _ if is_either.iter().any(Option::is_some) => FieldType::NumberOrString,
        _ => match field.str_at(&["type"]) {
            None | Some("object" | "array") => FieldType::Any,
            Some(name) => FieldType::Scalar(name.into()),
        },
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
            FieldType::List(FieldType::Object("core.v1.Container".into()).into())
        );
        assert_eq!(
            types["core.v1.ResourceRequirements"]["limits"],
            FieldType::Map(FieldType::NumberOrString.into())
        );
        assert_eq!(
            types[schema().as_str()]["properties"],
            FieldType::Map(FieldType::Object(schema()).into())
        );
        assert_eq!(
            types[schema().as_str()]["items"],
            FieldType::AnyOrObject(schema())
        );
        assert!(
            built_in_kinds()
                .iter()
                .all(|kind| types.contains_key(kind.label))
        );
    }
}
