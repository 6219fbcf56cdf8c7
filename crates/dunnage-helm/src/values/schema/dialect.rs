//! Makes the jsonschema crate read a schema as Helm does.

use std::sync::OnceLock;

use jsonschema::{
    Draft, Keyword, PatternOptions, PatternSyntax, ValidationError, ValidationOptions,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use serde_json::Value as Json;

/// Stands in for `pattern`, which Helm reads in Go's syntax and not in JavaScript's.
pub(super) const GO_PATTERN: &str = "x-go-pattern";
const IN_POINTER: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'~')
    .remove(b'$')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

/// Rewrites the schema, and gives the options to build it with.
pub(super) fn adapt(schema: &mut Json) -> ValidationOptions<'static> {
    let url = schema
        .as_object_mut()
        .and_then(|root| root.remove("$schema"))
        .unwrap_or_default();
    rewrite(schema);
    jsonschema::options()
        .with_draft(draft_of(url.as_str().unwrap_or_default()))
        .offline()
        .with_pattern_options(PatternOptions::regex().syntax(PatternSyntax::Engine))
        .with_keyword(GO_PATTERN, |_, pattern, _| {
            Ok(Box::new(GoPattern {
                text: pattern.as_str().unwrap_or_default().into(),
                regex: OnceLock::new(),
            }))
        })
}

fn rewrite(schema: &mut Json) {
    let Json::Object(map) = schema else {
        return schema
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(rewrite);
    };
    if let Some(pattern) = map
        .get("pattern")
        .filter(|pattern| pattern.is_string())
        .cloned()
    {
        map.remove("pattern");
        map.insert(GO_PATTERN.into(), pattern);
    }
    for (keyword, inner) in map {
        match (keyword.as_str(), inner) {
            ("const" | "enum", _) => {}
            ("$ref", Json::String(target)) if target.starts_with("#/") => {
                *target = reference(&target[1..])
            }
            // The keys of these are names, which may look like keywords.
            ("properties" | "definitions" | "$defs", Json::Object(named)) => {
                named.values_mut().for_each(rewrite)
            }
            ("patternProperties", Json::Object(rules)) => {
                rules.values_mut().for_each(rewrite);
                *rules = std::mem::take(rules)
                    .into_iter()
                    .map(|(key, rule)| (translated(&key), rule))
                    .collect();
            }
            (_, inner) => rewrite(inner),
        }
    }
}

/// What a key of `patternProperties` becomes. One that Go cannot read is left for the validator to judge.
pub(super) fn translated(pattern: &str) -> String {
    dunnage_syntax::regex::translate(pattern).unwrap_or_else(|_| pattern.into())
}

/// Helm takes a pointer with characters that a URL must escape, such as `#/$defs/List[Port]`.
fn reference(pointer: &str) -> String {
    let mut parts: Vec<String> = percent_decode_str(pointer)
        .decode_utf8_lossy()
        .split('/')
        .map(String::from)
        .collect();
    for index in 1..parts.len() {
        if parts[index - 1] == "patternProperties" {
            // A translated pattern spells `/` and `~` as numbers.
            parts[index] = translated(&unescaped(&parts[index]));
        }
    }
    format!("#{}", utf8_percent_encode(&parts.join("/"), IN_POINTER))
}

/// The key that one part of a JSON pointer names.
pub(super) fn unescaped(part: &str) -> String {
    part.replace("~1", "/").replace("~0", "~")
}

/// Helm is lax about how the URL is spelt, and takes the newest draft for one that names none.
fn draft_of(url: &str) -> Draft {
    let drafts = [
        ("-04", Draft::Draft4),
        ("-06", Draft::Draft6),
        ("-07", Draft::Draft7),
        ("/2019-09", Draft::Draft201909),
    ];
    drafts
        .into_iter()
        .find(|(name, _)| url.contains(&format!("draft{name}")))
        .map_or(Draft::Draft202012, |it| it.1)
}

/// Returns whether there were any.
pub(super) fn drop_outside_references(schema: &mut Json) -> bool {
    match schema {
        Json::Array(items) => items
            .iter_mut()
            .fold(false, |found, item| drop_outside_references(item) | found),
        Json::Object(map) => {
            let is_outside = map
                .get("$ref")
                .and_then(Json::as_str)
                .is_some_and(|target| !target.starts_with('#'));
            map.retain(|key, _| !is_outside || key != "$ref");
            map.values_mut().fold(is_outside, |found, item| {
                drop_outside_references(item) | found
            })
        }
        _ => false,
    }
}

/// It is compiled only once a value meets it, which most never do.
struct GoPattern {
    text: String,
    regex: OnceLock<Option<Regex>>,
}

impl<'i> Keyword<'i> for GoPattern {
    fn validate(&self, instance: &'i Json) -> Result<(), ValidationError<'i>> {
        let Some(text) = instance.as_str() else {
            return Ok(());
        };
        match self
            .regex
            .get_or_init(|| dunnage_syntax::regex::compile(&self.text).ok())
        {
            Some(regex) if regex.is_match(text) => Ok(()),
            Some(_) => Err(ValidationError::custom(format!(
                "it does not match `{}`",
                self.text
            ))),
            None => Err(ValidationError::custom(format!(
                "`{}` is not a regular expression to Go",
                self.text
            ))),
        }
    }

    fn is_valid(&self, instance: &'i Json) -> bool {
        self.validate(instance).is_ok()
    }
}
