//! The annotation `pulumi.com/waitFor`.

use dunnage_engine::object::condition::unmet_condition;
use dunnage_engine::object::readiness::Readiness;
use dunnage_manifest::Object;
use jsonpath_rust::JsonPath;
use serde_json::Value;

/// One test of `pulumi.com/waitFor`.
#[derive(Debug, PartialEq)]
pub enum Condition {
    Status {
        kind: String,
        status: String,
    },
    Path {
        written: String,
        query: String,
        value: Option<String>,
    },
}

impl Condition {
    /// One test, or a JSON list of them.
    pub fn parse_all(text: &str) -> Result<Vec<Condition>, String> {
        match text.trim() {
            list if list.starts_with('[') => {
                let texts: Vec<String> =
                    serde_json::from_str(list).map_err(|_| "it is not a JSON list of strings")?;
                texts.iter().map(|text| Condition::parse(text)).collect()
            }
            one => Ok(vec![Condition::parse(one)?]),
        }
    }

    fn parse(text: &str) -> Result<Condition, String> {
        let malformed = || {
            format!("{text:?} is neither condition=TYPE[=STATUS] nor jsonpath={{.PATH}}[=VALUE]")
        };
        if let Some(rest) = text
            .strip_prefix("condition=")
            .filter(|rest| !rest.is_empty())
        {
            let (kind, status) = rest.split_once('=').unwrap_or((rest, "True"));
            return Ok(Condition::Status {
                kind: kind.into(),
                status: status.into(),
            });
        }
        let braced = text
            .strip_prefix("jsonpath=")
            .and_then(|rest| rest.trim_start_matches('\'').strip_prefix('{'));
        let (path, rest) = braced
            .and_then(|rest| rest.split_once('}'))
            .ok_or_else(malformed)?;
        let value = match rest.trim_start_matches('\'') {
            "" => None,
            rest => Some(
                rest.strip_prefix('=')
                    .ok_or_else(malformed)?
                    .trim_matches(['\'', '"'])
                    .to_owned(),
            ),
        };
        let query = standard_query(path).filter(|query| Value::Null.query(query).is_ok());
        let query =
            query.ok_or_else(|| format!("{path:?} is not a JSONPath that dunnage can read"))?;
        Ok(Condition::Path {
            written: path.into(),
            query,
            value,
        })
    }

    /// What is still lacking, if anything is.
    fn lack(&self, object: &Object) -> Option<String> {
        match self {
            Condition::Status { kind, status } => unmet_condition(object, kind, status),
            Condition::Path {
                written,
                query,
                value,
            } => {
                let tree = serde_json::to_value(&object.root).unwrap_or_default();
                let fits = |found: &&Value| match value {
                    Some(wanted) => {
                        found
                            .as_str()
                            .map_or_else(|| found.to_string(), str::to_owned)
                            == *wanted
                    }
                    None => !found.is_null(),
                };
                let is_met = tree.query(query).unwrap_or_default().iter().any(fits);
                (!is_met).then(|| format!("{written} is not {}", value.as_deref().unwrap_or("set")))
            }
        }
    }
}

/// kubectl's JSONPath has no `$`, and allows any character in a name, with `\.` for a dot. `None` for a
/// path with `..` in it.
fn standard_query(path: &str) -> Option<String> {
    let (mut query, mut name, mut depth) = ("$".to_owned(), String::new(), 0);
    let mut characters = path
        .trim()
        .trim_start_matches('$')
        .trim_end_matches('.')
        .chars()
        .chain(['.'])
        .peekable();
    while let Some(character) = characters.next() {
        if depth == 0 && matches!(character, '.' | '[') && !name.is_empty() {
            let name = std::mem::take(&mut name);
            query += &if name == "*" {
                "[*]".into()
            } else {
                format!("[{}]", Value::from(name))
            };
        }
        depth += i32::from(character == '[');
        match character {
            _ if depth > 0 => query.push(character),
            '\\' => name.extend(characters.next()),
            '.' if characters.peek() == Some(&'.') => return None,
            '.' => {}
            _ => name.push(character),
        }
        depth -= i32::from(character == ']');
    }
    Some(query)
}

pub fn test(conditions: &[Condition], object: &Object) -> Readiness {
    conditions
        .iter()
        .find_map(|condition| condition.lack(object))
        .map_or(Readiness::Ready, Readiness::Pending)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::props::sample;

    #[test]
    fn conditions_are_read_as_kubectl_reads_them() {
        let object = Object::new(
            sample(
                "{metadata: {generation: 2, labels: {a.io/b-c: x}}, status: {count: 3, conditions: [
                 {type: Ready, status: 'True'}, {type: Old, status: 'True', observedGeneration: 1}]}}",
            )
            .root,
        );
        for (text, holds) in [
            ("condition=ready", true),
            ("condition=Ready=False", false),
            ("condition=Old", false),
            ("jsonpath={.status.count}=3", true),
            ("jsonpath='{.status.count}'=4", false),
            ("jsonpath={.status.absent}", false),
            (r"jsonpath={.metadata.labels.a\.io/b-c}=x", true),
            (
                r#"jsonpath={.status.conditions[?(@.type=="Ready")].status}=True"#,
                true,
            ),
            ("jsonpath={.status.conditions[1].type}=Old", true),
            (r#"["condition=Ready", "jsonpath={.status.count}"]"#, true),
            (r#"["condition=Ready", "condition=Other"]"#, false),
        ] {
            assert_eq!(
                test(&Condition::parse_all(text).unwrap(), &object) == Readiness::Ready,
                holds,
                "{text}"
            );
        }
        for text in [
            "ready",
            "condition=",
            "jsonpath=.a",
            "jsonpath={.a[}",
            "jsonpath={.status..ready}",
            "[1]",
        ] {
            assert!(Condition::parse_all(text).is_err(), "{text}");
        }
    }
}
