//! The keywords of each draft of JSON Schema, and what each may hold.

use std::collections::HashSet;

use dunnage_syntax::{Node, Value};

use super::assertions::{TYPES, canonical, is_integer, number};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

impl Draft {
    /// Helm is lax about how the URL is spelt, and takes the newest draft for one that names none.
    pub fn of(schema: &Node) -> Draft {
        let url = schema.str_at(&["$schema"]).unwrap_or_default();
        let drafts = [
            ("draft-04", Draft::V4),
            ("draft-06", Draft::V6),
            ("draft-07", Draft::V7),
            ("draft/2019-09", Draft::V2019),
        ];
        drafts
            .into_iter()
            .find(|(name, _)| url.contains(name))
            .map_or(Draft::V2020, |(_, draft)| draft)
    }

    /// What a keyword holds, if this draft has it.
    pub fn shape_of(self, keyword: &str) -> Option<Shape> {
        use Draft::{V4, V6, V7, V2019, V2020};
        let (since, shape) = match keyword {
            "not" | "additionalProperties" => (V4, Shape::Schema),
            "additionalItems" if self < V2020 => (V4, Shape::Schema),
            "contains" | "propertyNames" => (V6, Shape::Schema),
            "if" | "then" | "else" => (V7, Shape::Schema),
            "unevaluatedItems" | "unevaluatedProperties" => (V2019, Shape::Schema),
            "items" if self < V2020 => (V4, Shape::SchemaOrSchemas),
            "items" => (V2020, Shape::Schema),
            "allOf" | "anyOf" | "oneOf" => (V4, Shape::Schemas),
            "prefixItems" => (V2020, Shape::Schemas),
            "properties" | "patternProperties" => (V4, Shape::NamedSchemas),
            "dependentSchemas" => (V2019, Shape::NamedSchemas),
            "definitions" => (V4, Shape::Definitions),
            "$defs" => (V2019, Shape::Definitions),
            "dependencies" => (V4, Shape::Dependencies),
            "dependentRequired" => (V2019, Shape::Dependencies),
            "$ref" => (V4, Shape::Reference),
            "$recursiveRef" => (V2019, Shape::Reference),
            "$dynamicRef" => (V2020, Shape::Reference),
            "type" => (V4, Shape::Types),
            "required" => (V4, Shape::Names),
            "enum" if self < V2019 => (V4, Shape::Choices),
            "enum" | "examples" => (V6, Shape::List),
            "const" => (V6, Shape::Any),
            "exclusiveMinimum" | "exclusiveMaximum" if self == V4 => (V4, Shape::Flag),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => (V4, Shape::Number),
            "multipleOf" => (V4, Shape::PositiveNumber),
            "minLength" | "maxLength" | "minItems" | "maxItems" => (V4, Shape::Count),
            "minProperties" | "maxProperties" => (V4, Shape::Count),
            "minContains" | "maxContains" => (V2019, Shape::Count),
            "uniqueItems" => (V4, Shape::Flag),
            "readOnly" | "writeOnly" => (V7, Shape::Flag),
            "deprecated" => (V2019, Shape::Flag),
            "title" | "description" | "pattern" | "format" => (V4, Shape::Text),
            "id" if self == V4 => (V4, Shape::Text),
            "$id" => (V6, Shape::Text),
            "$comment" => (V7, Shape::Text),
            "$anchor" => (V2019, Shape::Text),
            "$dynamicAnchor" => (V2020, Shape::Text),
            _ => return None,
        };
        (self >= since).then_some(shape)
    }

    /// A schema's keywords. Before 2019, a `$ref` hides those beside it.
    pub fn keywords(self, schema: &Node) -> impl Iterator<Item = (&str, Shape, &Node)> {
        let is_reference = self < Draft::V2019 && schema.get("$ref").is_some();
        schema
            .entries()
            .iter()
            .filter(move |(key, _)| !is_reference || &*key.name == "$ref")
            .filter_map(move |(key, rule)| Some((&*key.name, self.shape_of(&key.name)?, rule)))
    }

    pub fn get<'a>(self, schema: &'a Node, keyword: &str) -> Option<&'a Node> {
        self.shape_of(keyword).and(schema.get(keyword))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Schema,
    Schemas,
    SchemaOrSchemas,
    NamedSchemas,
    /// These schemas count only where a reference leads to them.
    Definitions,
    Dependencies,
    Reference,
    Types,
    Names,
    Choices,
    List,
    Number,
    PositiveNumber,
    Count,
    Flag,
    Text,
    Any,
}

impl Shape {
    /// The error says what the rule should be. The schemas inside it are left unjudged.
    pub fn check(self, rule: &Node) -> Result<(), &'static str> {
        let is_type = |node: &Node| node.as_str().is_some_and(|name| TYPES.contains(&name));
        let is_filled = !rule.items().is_empty();
        let (fits, expected) = match self {
            Shape::Schema | Shape::SchemaOrSchemas | Shape::Any => return Ok(()),
            Shape::Schemas => (is_filled, "a list of one or more schemas"),
            Shape::NamedSchemas | Shape::Definitions | Shape::Dependencies => {
                (rule.as_map().is_some(), "a map")
            }
            Shape::Reference | Shape::Text => (rule.as_str().is_some(), "a string"),
            Shape::Types => (
                is_type(rule) || is_filled && is_set(rule) && rule.items().iter().all(is_type),
                "one or more of array, boolean, integer, null, number, object and string",
            ),
            Shape::Names => (
                is_set(rule) && rule.items().iter().all(|name| name.as_str().is_some()),
                "a list of distinct strings",
            ),
            Shape::Choices => (
                is_filled && is_set(rule),
                "a list of one or more distinct values",
            ),
            Shape::List => (rule.as_list().is_some(), "a list"),
            Shape::Number => (number(rule).is_some(), "a number"),
            Shape::PositiveNumber => (number(rule) > Some(0.0), "a number above 0"),
            Shape::Count => (
                is_integer(rule) && number(rule) >= Some(0.0),
                "a whole number, 0 or more",
            ),
            Shape::Flag => (rule.as_bool().is_some(), "true or false"),
        };
        if fits { Ok(()) } else { Err(expected) }
    }

    /// The schemas that a rule of this shape holds.
    pub fn schemas(self, rule: &Node) -> Vec<&Node> {
        let named = rule.entries().iter().map(|(_, schema)| schema);
        match (self, &rule.value) {
            (Shape::Schemas | Shape::SchemaOrSchemas, Value::List(items)) => items.iter().collect(),
            (Shape::Schema | Shape::SchemaOrSchemas, _) => vec![rule],
            (Shape::NamedSchemas | Shape::Definitions, _) => named.collect(),
            (Shape::Dependencies, _) => named.filter(|names| names.as_list().is_none()).collect(),
            _ => Vec::new(),
        }
    }
}

fn is_set(list: &Node) -> bool {
    let mut seen = HashSet::new();
    list.as_list()
        .is_some_and(|items| items.iter().all(|item| seen.insert(canonical(item))))
}
