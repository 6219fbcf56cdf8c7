//! The `wait` block, and `wait_for` before it.

use dunnage_engine::object::condition::unmet_condition;
use dunnage_engine::object::readiness::{Readiness, readiness};
use dunnage_manifest::Object;
use dunnage_syntax::{Diagnostic, FieldPattern, json, regex::compile};
use regex::Regex;

use crate::arguments::Argument;

/// What to wait for. All of it must hold.
pub struct Wait {
    rollout: bool,
    fields: Vec<Field>,
    /// The type and the status of each.
    conditions: Vec<(String, String)>,
}

struct Field {
    path: FieldPattern,
    expected: Regex,
}

impl Wait {
    pub fn read(arguments: &Argument) -> Result<Wait, Diagnostic> {
        let block = arguments.block("wait");
        let mut fields = Vec::new();
        for (written, value) in block
            .get("fields")
            .entries()
            .chain(arguments.get("wait_for").get("fields").entries())
        {
            let path = written
                .parse()
                .map_err(|cause: String| value.invalid(format!("has a wrong key: {cause}")))?;
            let expected = value.parsed(|text| {
                compile(if text == "*" { "" } else { text }).map_err(|error| error.to_string())
            })?;
            fields.extend(expected.map(|expected| Field { path, expected }));
        }
        let mut conditions = Vec::new();
        for condition in block.get("condition").items() {
            if condition.node.as_map().is_some() && condition.get("type").node.is_null() {
                return Err(condition.invalid("has no `type`"));
            }
            let text =
                |name, default: &str| condition.get(name).text().unwrap_or(default).to_owned();
            conditions.push((text("type", ""), text("status", "True")));
        }
        Ok(Wait {
            rollout: block.get("rollout").is_true(),
            fields,
            conditions,
        })
    }

    pub fn is_needed(&self) -> bool {
        self.rollout || !self.fields.is_empty() || !self.conditions.is_empty()
    }

    pub fn test(&self, object: &Object) -> Readiness {
        let rollout = if self.rollout {
            readiness(object)
        } else {
            Readiness::Ready
        };
        let fields = self.fields.iter().filter_map(|field| field.unmet(object));
        let conditions = self
            .conditions
            .iter()
            .filter_map(|(kind, status)| unmet_condition(object, kind, status));
        match fields.chain(conditions).next() {
            Some(reason) if rollout == Readiness::Ready => Readiness::Pending(reason),
            _ => rollout,
        }
    }
}

impl Field {
    fn unmet(&self, object: &Object) -> Option<String> {
        let found = self
            .path
            .find(&object.root)
            .into_iter()
            .filter(|node| !node.is_null());
        let texts: Vec<String> = found
            .map(|node| {
                node.as_str()
                    .map_or_else(|| json::to_string(node), Into::into)
            })
            .collect();
        let (path, expected) = (self.path.to_string(), self.expected.as_str());
        match texts.iter().find(|text| !self.expected.is_match(text)) {
            // Any other field may hold a secret.
            Some(text) if path.starts_with("status") => Some(format!(
                "`{path}` is {text:?}, which does not match `{expected}`"
            )),
            Some(_) => Some(format!("`{path}` does not match `{expected}`")),
            None => texts.is_empty().then(|| format!("`{path}` is not set")),
        }
    }
}
