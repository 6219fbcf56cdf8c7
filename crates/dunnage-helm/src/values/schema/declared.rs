//! Which keys a schema describes.

use std::collections::HashSet;

use dunnage_syntax::{Node, regex};

use super::cache::{SchemaFile, Schemas};
use super::document::Document;
use super::keywords::Shape;

/// What a schema says of one key.
#[derive(Default)]
pub(crate) struct Declared {
    pub has_key: bool,
    /// The keys that it names in the same map.
    pub siblings: Vec<String>,
}

/// Answers for each path in turn. A schema that cannot be read says nothing.
pub(crate) fn declared<'a>(
    schemas: &mut Schemas<'a>,
    file: &'a SchemaFile,
    paths: &[&[String]],
) -> Vec<Declared> {
    let Ok(document) = schemas.read(file) else {
        return Vec::new();
    };
    let follow = |path: &&[String]| {
        let (mut schemas, mut found) = (vec![document.root], Declared::default());
        for key in *path {
            let around = with_combined(document, schemas);
            schemas = around
                .iter()
                .flat_map(|schema| rules_for(schema, key))
                .collect();
            found.siblings = around.iter().flat_map(|schema| names_in(schema)).collect();
            found.has_key = !schemas.is_empty() || found.siblings.contains(key);
        }
        found
    };
    paths.iter().map(follow).collect()
}

/// Adds the schemas that apply to the same value as these, or may.
fn with_combined<'a>(document: &Document<'a>, mut pending: Vec<&'a Node>) -> Vec<&'a Node> {
    let (mut seen, mut all) = (HashSet::new(), Vec::new());
    while let Some(schema) = pending.pop() {
        if !seen.insert(std::ptr::from_ref(schema)) {
            continue;
        }
        all.push(schema);
        for (keyword, shape, rule) in document.draft.keywords(schema) {
            match keyword {
                "allOf" | "anyOf" | "oneOf" | "if" | "then" | "else" | "dependentSchemas"
                | "dependencies" => pending.extend(shape.schemas(rule)),
                _ if shape == Shape::Reference => pending.extend(document.target(rule)),
                _ => {}
            }
        }
    }
    all
}

fn rules_for<'a>(schema: &'a Node, key: &str) -> Vec<&'a Node> {
    let patterns = schema
        .get("patternProperties")
        .map_or(&[][..], Node::entries);
    let matching = patterns.iter().filter(|(pattern, _)| {
        regex::compile(&pattern.name).is_ok_and(|pattern| pattern.is_match(key))
    });
    let mut rules = Vec::from_iter(schema.at(&["properties", key]));
    rules.extend(matching.map(|(_, rule)| rule));
    if rules.is_empty() {
        // `true` and `{}` only tolerate other keys, and describe none.
        let others = schema.get("additionalProperties");
        rules.extend(others.filter(|rule| !rule.entries().is_empty()));
    }
    rules
}

fn names_in(schema: &Node) -> impl Iterator<Item = String> {
    let properties = schema.get("properties").map_or(&[][..], Node::entries);
    let required = schema.get("required").map_or(&[][..], Node::items);
    (properties.iter().map(|(key, _)| &*key.name))
        .chain(required.iter().filter_map(Node::as_str))
        .map(String::from)
}
