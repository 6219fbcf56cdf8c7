//! A CRD's schema must be structural: every field has one type, which is stated outside `allOf`,
//! `anyOf`, `oneOf` and `not`.

use super::validations::{self, Context};
use crate::cel::{Subject, cost};
use crate::custom;
use crate::field::Field;
use crate::memo::PATTERNS;
use crate::schema::Schema;
use dunnage_syntax::Code;

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const UNSUPPORTED: [&str; 7] = [
    "$ref",
    "$schema",
    "id",
    "additionalItems",
    "patternProperties",
    "definitions",
    "dependencies",
];

pub(super) fn root(root: Field) {
    if !root.is_set() {
        return;
    }
    root.get("type").one_of(&["object"]);
    root.get("nullable")
        .forbid_if(root.get("nullable").is_true(), "at the root");
    root.get("additionalProperties")
        .forbid_if(true, "at the root");
    let metadata = root.get("properties").get("metadata");
    let reason = "in `metadata`, where only `name` and `generateName` may be constrained";
    for (keyword, value) in metadata
        .entries()
        .filter(|(_, value)| value.node.as_bool() != Some(false))
    {
        value.forbid_if(
            !matches!(
                keyword,
                "type" | "properties" | "default" | "example" | "externalDocs"
            ),
            reason,
        );
    }
    metadata
        .get("properties")
        .entries()
        .for_each(|(name, it)| _ = it.forbid_if(!matches!(name, "name" | "generateName"), reason));
    let schema = Schema::decode(root.node, &|_| None);
    let context = Context {
        times: Some(1.0),
        is_correlated: true,
        is_known: !root.node.has_unknown(),
    };
    structural(
        root,
        Subject {
            schema: &schema,
            is_root: true,
        },
        context,
    );
}

fn structural(field: Field, subject: Subject, context: Context) {
    if field.is_unknown() {
        return;
    }
    let (schema, kind) = (subject.schema, field.get("type"));
    let is_free = !field.get(INT_OR_STRING).is_off() || !field.get(PRESERVE).is_off();
    kind.need_if(!is_free, "in a structural schema")
        .one_of(&["array", "boolean", "integer", "number", "object", "string"]);
    field
        .get("items")
        .need_if(kind.is("array"), "when `type` is `array`");
    keywords(field);
    extensions(field, schema);
    if subject.is_root || schema.is_resource {
        for (name, wanted) in [
            ("apiVersion", "string"),
            ("kind", "string"),
            ("metadata", "object"),
        ] {
            field
                .get("properties")
                .get(name)
                .if_set(|it| _ = it.get("type").need().one_of(&[wanted]));
        }
    }
    junctors(field, true);
    if context.is_known {
        field
            .get("default")
            .if_set(|default| custom::check_default(default, subject));
    }
    validations::check(field, subject, context);

    for (name, property) in field.get("properties").entries() {
        schema
            .field(name)
            .into_iter()
            .for_each(|it| structural(property, Subject::inner(it), context));
    }
    let times = context
        .times
        .zip(cost::bound(schema))
        .map(|(outer, inner)| outer * inner);
    if let Some(values) = schema.values() {
        structural(
            field.get("additionalProperties"),
            Subject::inner(values),
            Context { times, ..context },
        );
    }
    if let Some(items) = &schema.items {
        let is_correlated = context.is_correlated
            && (schema.list_type() == "map" || field.get(LIST_TYPE).is_unknown());
        structural(
            field.get("items"),
            Subject::inner(items),
            Context {
                times,
                is_correlated,
                ..context
            },
        );
    }
}

/// What holds inside the junctors too.
fn keywords(field: Field) {
    for (keyword, value) in field.entries() {
        match keyword {
            "uniqueItems" => {
                _ = value.refuse_if(
                    value.is_true(),
                    "must not be true; use `x-kubernetes-list-type: set`",
                )
            }
            "items" => {
                _ = value.refuse_if(
                    !value.node.items().is_empty(),
                    "must be one schema, not a list of them",
                )
            }
            "additionalProperties"
                if !field.get("properties").is_bare() && !field.get("properties").is_unknown() =>
            {
                value.forbid_if(!value.is_true(), "beside `properties`");
            }
            "pattern" => {
                if let Some(Err(cause)) = value.word().map(|pattern| PATTERNS.get(pattern))
                    && !crate::text::is_too_large(&cause)
                {
                    value.invalid(format_args!("is not a regular expression of Go's: {cause}"));
                }
            }
            PRESERVE => {
                _ = value.refuse_if(
                    value.is_set() && value.is_off(),
                    "must be true, or left out",
                )
            }
            _ if UNSUPPORTED.contains(&keyword)
                && value.node.as_map().is_none_or(|map| !map.is_empty()) =>
            {
                value.forbid_if(true, "in a CRD");
            }
            _ => {}
        }
    }
}

fn extensions(field: Field, schema: &Schema) {
    let kind = field.get("type");
    if field.get(INT_OR_STRING).is_true() {
        for flag in [PRESERVE, EMBEDDED].map(|name| field.get(name)) {
            flag.forbid_if(flag.is_true(), "beside `x-kubernetes-int-or-string`");
        }
    }
    if schema.is_resource {
        kind.need().one_of(&["object"]);
        field
            .get("additionalProperties")
            .forbid_if(true, "in an embedded resource");
        if field.get("properties").is_bare() && field.get(PRESERVE).is_off() {
            field.error(
                Code::MissingField,
                format_args!("needs `properties` or `{PRESERVE}`"),
            );
        }
    }
    field
        .get(MAP_TYPE)
        .not_empty()
        .one_of(&["atomic", "granular"])
        .forbid_if(kind.is_not("object"), "unless `type` is `object`");
    let list_type = field
        .get(LIST_TYPE)
        .not_empty()
        .one_of(&["atomic", "set", "map"]);
    list_type.forbid_if(kind.is_not("array"), "unless `type` is `array`");
    let keys = field
        .get(LIST_KEYS)
        .exactly_if(
            list_type.text().map(|it| it == "map"),
            "the list's type is `map`",
        )
        .distinct();
    if !list_type.is("map") && !list_type.is("set") {
        return;
    }
    let items = field.get("items");
    items.get("nullable").forbid_if(
        items.get("nullable").is_true(),
        "in a list of type `set` or `map`",
    );
    if list_type.is("set") {
        items.get(MAP_TYPE).refuse_if(
            items.get("type").is("object") && items.get(MAP_TYPE).is_not("atomic"),
            "must be `atomic` in a set",
        );
        items.get(LIST_TYPE).one_of(&["atomic"]);
        return;
    }
    items.get("type").one_of(&["object"]);
    for (key, name) in keys
        .items()
        .filter_map(|key| Some((key, key.text()?)))
        .filter(|_| !items.node.has_unknown())
    {
        let property = items.get("properties").get(name);
        key.refuse_if(property.is_absent(), "names no property of the items");
        key.refuse_if(
            property.get("type").is("array") || property.get("type").is("object"),
            "must name a scalar",
        );
        key.refuse_if(
            property.get("nullable").is_true(),
            "must not name a nullable property",
        );
        let is_sure =
            property.get("default").is_set() || items.get("required").items().any(|it| it.is(name));
        key.refuse_if(
            !is_sure,
            "must name a property that is required or has a default",
        );
    }
}

/// The one place where a junctor may state types.
fn is_int_or_string(any_of: Field) -> bool {
    let types: Vec<_> = any_of
        .node
        .items()
        .iter()
        .map(|it| (it.entries().len(), it.str_at(&["type"])))
        .collect();
    types == [(1, Some("integer")), (1, Some("string"))]
}

fn junctors(field: Field, is_outermost: bool) {
    for (keyword, value) in field.entries() {
        match keyword {
            "anyOf" if is_outermost && (is_int_or_string(value) || value.node.has_unknown()) => {}
            "allOf" | "anyOf" | "oneOf" => {
                let branches = value.items().enumerate();
                branches.for_each(|(index, it)| {
                    constraint(it, is_outermost && keyword == "allOf" && index == 0)
                });
            }
            "not" => constraint(value, false),
            _ => {}
        }
    }
}

/// A schema inside a junctor.
fn constraint(field: Field, is_first_of_all: bool) {
    keywords(field);
    junctors(field, is_first_of_all);
    for (keyword, value) in field.entries() {
        let is_structure = match keyword {
            "additionalProperties" => value.node.as_bool() != Some(false),
            "type" | "description" | "title" | "default" | LIST_TYPE | LIST_KEYS | MAP_TYPE => true,
            "nullable" | PRESERVE | EMBEDDED | INT_OR_STRING => value.is_true(),
            _ => false,
        };
        value.forbid_if(is_structure, "inside `allOf`, `anyOf`, `oneOf` or `not`");
    }
    field
        .get("properties")
        .entries()
        .for_each(|(_, property)| constraint(property, false));
    field.get("items").if_set(|items| constraint(items, false));
}
