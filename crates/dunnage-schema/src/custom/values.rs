//! OpenAPI's constraints on values.

use dunnage_syntax::{Code, Node, Value, json};

use super::formats;
use crate::field::{Field, Finding};
use crate::hints;
use crate::memo::PATTERNS;
use crate::rules::meta;
use crate::schema::{Schema, Shape};
use crate::text::{listed, names};

pub(crate) fn check<'a>(field: Field<'a>, schema: &'a Schema) {
    if field.is_absent() && !schema.is_nullable() && schema.shape != Shape::Any {
        field
            .error(
                Code::WrongType,
                format_args!("is null, not {}", schema.shape.describe()),
            )
            .help("give it a value, or remove it");
    }
    if field.is_absent() && schema.is_nullable() && schema.keyword("enum").is_some() {
        field.invalid("is null, which its `enum` does not allow");
    }
    if !field.is_set() {
        return;
    }
    if !schema.shape.fits(&field.node.value) {
        field.error(
            Code::WrongType,
            format_args!(
                "is {}, not {}",
                field.node.value.type_name(),
                schema.shape.describe()
            ),
        );
        return;
    }
    for (keyword, bound) in schema.keywords.entries() {
        if let Some(finding) = constrain(field, schema, &keyword.name, bound) {
            finding.related("the CRD says so here", keyword.span);
        }
    }
    if field.node.as_map().is_some() {
        let absent = schema
            .names("required")
            .filter(|name| field.node.get(name).is_none());
        absent.for_each(|name| _ = field.get(name).missing());
    }
    if schema.is_resource && !field.is_root() {
        field.get("apiVersion").need();
        field
            .get("kind")
            .need()
            .form(names::lettered_label_in_any_case);
        meta::object(field.get("metadata"), names::path_segment);
    }
    for (name, entry) in field.entries() {
        schema
            .entry(name)
            .into_iter()
            .for_each(|it| check(entry, it));
    }
    if let Some(items) = &schema.items {
        field.items().for_each(|item| check(item, items));
    }
    if !schema.branches.is_empty() && !field.node.has_unknown() {
        schema
            .branches
            .iter()
            .for_each(|(junctor, branches)| combine(field, junctor, branches));
    }
}

fn constrain<'a>(
    field: Field<'a>,
    schema: &Schema,
    keyword: &str,
    bound: &Node,
) -> Option<Finding<'a>> {
    let size = |size: usize, unit: &str| {
        let (bound, size) = (bound.as_int()?, size as i64);
        let (is_broken, side) = if keyword.starts_with("min") {
            (size < bound, "least")
        } else {
            (size > bound, "most")
        };
        is_broken.then(|| {
            format!(
                "must have at {side} {bound} {unit}{}, not {size}",
                if bound == 1 { "" } else { "s" }
            )
        })
    };
    let complaint = match (keyword, &field.node.value) {
        ("enum", _) => return choose(field, bound.items()),
        ("pattern", Value::Str(text)) => match PATTERNS.get(bound.as_str()?) {
            Ok(regex) => (!regex.is_match(text))
                .then(|| format!("must match `{}`", bound.as_str().unwrap_or_default()))?,
            Err(cause) => {
                return Some(field.warning(
                    Code::UncheckedRule,
                    format_args!("has a pattern that was not checked: {cause}"),
                ));
            }
        },
        ("format", Value::Str(text))
            if schema.shape == Shape::String || schema.shape == Shape::Any =>
        {
            let format = bound.as_str().filter(|format| {
                !formats::fits(format, text) && (field.since(34) || !format.starts_with("k8s"))
            })?;
            let help = formats::example(format).map(|example| format!("write it as {example}"));
            return Some(
                field
                    .invalid(format_args!("is not in the format `{format}`"))
                    .maybe_help(help),
            );
        }
        ("minLength" | "maxLength", Value::Str(text)) => size(text.chars().count(), "character")?,
        ("minItems" | "maxItems", Value::List(items)) => size(items.len(), "item")?,
        ("minProperties" | "maxProperties", Value::Map(map)) => size(map.len(), "field")?,
        ("minimum" | "maximum", _) => {
            let (value, limit) = (number(field.node)?, number(bound)?);
            let is_open = |keyword| schema.keyword(keyword).and_then(Node::as_bool) == Some(true);
            let (holds, relation) = match keyword {
                "minimum" if is_open("exclusiveMinimum") => (value > limit, "more than"),
                "minimum" => (value >= limit, "at least"),
                _ if is_open("exclusiveMaximum") => (value < limit, "less than"),
                _ => (value <= limit, "at most"),
            };
            (!holds).then(|| format!("must be {relation} {limit}"))?
        }
        // The server cuts the step to an integer too.
        ("multipleOf", Value::Int(whole)) => match whole.checked_rem(number(bound)? as i64) {
            Some(0) => return None,
            Some(_) => format!("must be a multiple of {}", number(bound)?),
            None => "is a whole number, which the server refuses where `multipleOf` is less than 1"
                .into(),
        },
        ("multipleOf", _) => {
            let step = number(bound).filter(|step| *step > 0.0)?;
            let times = number(field.node)? / step;
            ((times - times.round()).abs() > 1e-9 * times.abs())
                .then(|| format!("must be a multiple of {step}"))?
        }
        _ => return None,
    };
    Some(field.invalid(complaint))
}

fn number(node: &Node) -> Option<f64> {
    if let Value::Float(number) = node.value {
        Some(number)
    } else {
        node.as_int().map(|number| number as f64)
    }
}

fn choose<'a>(field: Field<'a>, choices: &[Node]) -> Option<Finding<'a>> {
    let is_it = |choice: &Node| {
        choice == field.node || number(choice).is_some_and(|it| Some(it) == number(field.node))
    };
    if choices.is_empty()
        || choices.iter().any(|it| is_it(it) || it.has_unknown())
        || field.node.has_unknown()
    {
        return None;
    }
    let help = field
        .node
        .as_str()
        .and_then(|text| hints::did_you_mean(text, choices.iter().filter_map(Node::as_str)));
    let shown = choices.iter().map(json::unquoted);
    Some(
        field
            .invalid(format_args!("must be {}", listed(shown, "or")))
            .maybe_help(help),
    )
}

fn combine<'a>(field: Field<'a>, junctor: &str, branches: &'a [Schema]) {
    if junctor == "allOf" {
        return branches.iter().for_each(|branch| check(field, branch));
    }
    let mut failures: Vec<_> = branches
        .iter()
        .map(|branch| field.trial(|| check(field, branch)))
        .collect();
    failures.retain(|found| found.iter().any(|it| it.is_error()));
    let matches = branches.len() - failures.len();
    let amount = match (junctor, matches) {
        ("anyOf", 0) => "at least one",
        ("oneOf", 0 | 2..) => "exactly one",
        ("not", 1) => "none",
        _ => return,
    };
    let finding = match branches
        .iter()
        .map(only_required)
        .collect::<Option<Vec<_>>>()
    {
        Some(names) if junctor == "not" => {
            field.invalid(format_args!("must not have {}", listed(names, "or")))
        }
        Some(names) => field.invalid(format_args!(
            "must have {amount} of {}",
            listed(names, "and")
        )),
        None if junctor == "not" => field.invalid("has a form that its CRD rules out"),
        None => {
            let nearest = failures
                .iter()
                .min_by_key(|found| found.len())
                .and_then(|found| found.first());
            let help = nearest
                .filter(|_| matches == 0)
                .map(|it| format!("for the nearest form, {}", it.message));
            field
                .invalid(format_args!(
                    "must have {amount} of the forms that its CRD allows, and has {matches}"
                ))
                .maybe_help(help)
        }
    };
    finding.related("the CRD says so here", branches[0].keywords.span);
}

/// The fields that a branch requires, if it does nothing else.
fn only_required(branch: &Schema) -> Option<String> {
    let names: Vec<&str> = branch.names("required").collect();
    (branch.keywords.entries().len() == 1 && !names.is_empty()).then(|| names.join("` with `"))
}
