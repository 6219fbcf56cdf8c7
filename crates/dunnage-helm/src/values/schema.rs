//! `values.schema.json`.

use std::sync::OnceLock;

use dunnage_syntax::{Diagnostic, FieldPath, Node, Source, Sources, Step, json};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Keyword, ValidationError};
use regex::Regex;
use serde_json::Value as Json;

use crate::instance::Instance;

const MOST_ERRORS: usize = 20;
/// Stands in for `pattern`, which Helm reads in Go's syntax and not in JavaScript's.
const GO_PATTERN: &str = "x-go-pattern";

/// Judges each chart's values by its own schema.
pub(crate) fn check(chart: &Instance, values: &Node, path: &FieldPath, sources: &Sources, out: &mut Vec<Diagnostic>) {
    if let Some(file) = &chart.chart.schema {
        let judge = Judge { file, values, path, sources };
        judge.run(out).unwrap_or_else(|error| out.push(error));
    }
    for child in &chart.children {
        if let Some(values) = values.get(&child.name) {
            check(child, values, &path.with(Step::Key(child.name.as_str().into())), sources, out);
        }
    }
}

struct Judge<'a> {
    file: &'a Source,
    values: &'a Node,
    /// Where these values lie among the top chart's.
    path: &'a FieldPath,
    sources: &'a Sources,
}

impl Judge<'_> {
    fn run(&self, out: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let tree = json::parse(self.file.text(), self.file.span())?;
        let mut schema = to_json(&tree);
        let draft = draft_of(tree.str_at(&["$schema"]).unwrap_or_default());
        schema.as_object_mut().and_then(|root| root.remove("$schema"));
        mark_patterns(&mut schema);
        let options = jsonschema::options().with_draft(draft).offline().with_keyword(GO_PATTERN, |_, pattern, _| {
            Ok(Box::new(GoPattern { text: pattern.as_str().unwrap_or_default().into(), regex: OnceLock::new() }))
        });
        let build = |schema: &Json| options.build(schema);
        let validator = build(&schema).or_else(|error| {
            if !matches!(error.kind(), ValidationErrorKind::Referencing(_)) || !drop_outside_references(&mut schema) {
                return Err(error);
            }
            let message = format!("{} refers to other schemas, which are not fetched or checked", self.file.name());
            out.push(Diagnostic::warning("values-schema", message).at(self.file.span().slice(0..0)));
            build(&schema)
        });
        let validator = validator.map_err(|error| {
            let message = format!("this is not a valid JSON schema: {:.300}", error.masked().to_string());
            Diagnostic::error("values-schema", message)
                .at(path_in(&tree, error.instance_path().as_str()).span_in(&tree))
        })?;
        let instance = to_json(self.values);
        if !validator.is_valid(&instance) {
            out.extend(validator.iter_errors(&instance).take(MOST_ERRORS).map(|error| self.explain(&error, &tree)));
        }
        Ok(())
    }

    fn explain(&self, error: &ValidationError, schema: &Node) -> Diagnostic {
        let inner = path_in(self.values, error.instance_path().as_str());
        let unexpected = match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected } => unexpected.first(),
            _ => None,
        };
        let key = unexpected.and_then(|name| inner.find(self.values)?.as_map()?.entry(name));
        let place = key.map_or_else(|| inner.span_in(self.values), |(key, _)| key.span);
        self.sources.conceal(place);
        let whole = FieldPath([self.path.0.as_slice(), &inner.0].concat());
        let subject = if whole.0.is_empty() { "the values do".into() } else { format!("the value `{whole}` does") };
        let reason = error.masked_with("it").to_string();
        let diagnostic =
            Diagnostic::error("values-schema", format!("{subject} not fit the chart's schema: {reason:.500}"));
        let rule = path_in(schema, &error.schema_path().as_str().replace(GO_PATTERN, "pattern")).span_in(schema);
        if place.is_none() { diagnostic.at(rule) } else { diagnostic.at(place).related("the rule is here", rule) }
    }
}

/// It is compiled only once a value meets it, which most never do.
struct GoPattern {
    text: String,
    regex: OnceLock<Option<Regex>>,
}

impl<'i> Keyword<'i> for GoPattern {
    fn validate(&self, instance: &'i Json) -> Result<(), ValidationError<'i>> {
        let Some(text) = instance.as_str() else { return Ok(()) };
        match self.regex.get_or_init(|| dunnage_syntax::regex::compile(&self.text).ok()) {
            Some(regex) if regex.is_match(text) => Ok(()),
            Some(_) => Err(ValidationError::custom(format!("it does not match `{}`", self.text))),
            None => Err(ValidationError::custom(format!("`{}` is not a regular expression to Go", self.text))),
        }
    }

    fn is_valid(&self, instance: &'i Json) -> bool {
        self.validate(instance).is_ok()
    }
}

fn mark_patterns(schema: &mut Json) {
    match schema {
        Json::Array(items) => items.iter_mut().for_each(mark_patterns),
        Json::Object(map) => {
            if let Some(pattern) = map.get("pattern").filter(|pattern| pattern.is_string()).cloned() {
                map.remove("pattern");
                map.insert(GO_PATTERN.into(), pattern);
            }
            let holds_data = |key: &str| matches!(key, "const" | "enum");
            map.iter_mut().filter(|(key, _)| !holds_data(key)).for_each(|(_, inner)| mark_patterns(inner));
        }
        _ => {}
    }
}

fn to_json(node: &Node) -> Json {
    serde_json::to_value(node).unwrap_or_default()
}

/// Helm is lax about how the URL is spelt, and takes the newest draft for one that names none.
fn draft_of(url: &str) -> Draft {
    let drafts =
        [("-04", Draft::Draft4), ("-06", Draft::Draft6), ("-07", Draft::Draft7), ("/2019-09", Draft::Draft201909)];
    drafts.into_iter().find(|(name, _)| url.contains(&format!("draft{name}"))).map_or(Draft::Draft202012, |it| it.1)
}

/// Returns whether there were any.
fn drop_outside_references(schema: &mut Json) -> bool {
    match schema {
        Json::Array(items) => items.iter_mut().fold(false, |found, item| drop_outside_references(item) | found),
        Json::Object(map) => {
            let is_outside = map.get("$ref").and_then(Json::as_str).is_some_and(|target| !target.starts_with('#'));
            map.retain(|key, _| !is_outside || key != "$ref");
            map.values_mut().fold(is_outside, |found, item| drop_outside_references(item) | found)
        }
        _ => false,
    }
}

/// Reads a JSON pointer, in which only the tree can tell an index from a key.
fn path_in(root: &Node, pointer: &str) -> FieldPath {
    pointer.split('/').skip(1).fold(FieldPath::default(), |path, part| {
        let index = part.parse().ok().filter(|_| path.find(root).is_some_and(|node| node.as_list().is_some()));
        path.with(index.map_or_else(|| Step::Key(part.replace("~1", "/").replace("~0", "~").into()), Step::Index))
    })
}
