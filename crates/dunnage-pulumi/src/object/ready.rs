//! When an object counts as ready.

use std::time::Duration;

use dunnage_engine::{
    Fallible, Objects, Readiness, Waiting, piecemeal, readiness, unmet_condition,
};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic};
use jsonpath_rust::JsonPath;
use serde_json::Value;
use tokio::time::Instant;

use super::Declared;

/// How long an Ingress or a load balancer that no controller has claimed is given to get an address.
const UNCLAIMED_FOR: Duration = Duration::from_secs(60);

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

fn test(conditions: &[Condition], object: &Object) -> Readiness {
    conditions
        .iter()
        .find_map(|condition| condition.lack(object))
        .map_or(Readiness::Ready, Readiness::Pending)
}

impl Declared<'_> {
    pub(super) fn is_ready(&self, live: &Object) -> bool {
        let conditions = self.annotations().conditions;
        Readiness::Ready
            == if conditions.is_empty() {
                readiness(live)
            } else {
                test(&conditions, live)
            }
    }

    /// Gives the object as it was when it became ready.
    pub(super) async fn wait(
        &self,
        objects: &Objects,
        live: &Object,
        timeout: Duration,
    ) -> Fallible<Object> {
        let (annotations, observer) = (self.annotations(), self.voice.observer());
        let waiting = Waiting {
            timeout,
            observer: &observer,
        };
        let outcome = if annotations.skips_wait {
            Ok(live.clone())
        } else if !annotations.conditions.is_empty() {
            objects
                .wait(
                    live,
                    Some(&|object| test(&annotations.conditions, object)),
                    waiting,
                )
                .await
        } else if piecemeal::is_custom(live.api_version())
            && !self.provider.config().awaits_custom_kinds
        {
            Ok(live.clone())
        } else if live.is("networking.k8s.io", "Ingress")
            || (live.is("", "Service") && is_load_balancer(live))
        {
            self.wait_for_address(objects, live, waiting).await
        } else if live.is("", "Secret")
            && live.text(&["type"]) == "kubernetes.io/service-account-token"
        {
            let test = |secret: &Object| match secret.text(&["data", "token"]) {
                "" => Readiness::Pending("it has no token".into()),
                _ => Readiness::Ready,
            };
            objects.wait(live, Some(&test), waiting).await
        } else {
            objects.wait(live, None, waiting).await
        };
        outcome.map_err(|errors| {
            errors
                .into_iter()
                .map(|error| error.at(self.object.span()))
                .collect()
        })
    }

    /// Programs export the address. But many clusters have nothing that gives one, and a controller that is at work
    /// shows it by a finalizer.
    async fn wait_for_address(
        &self,
        objects: &Objects,
        live: &Object,
        waiting: Waiting<'_>,
    ) -> Fallible<Object> {
        let has_address = |object: &Object| {
            !object
                .root
                .items_at(&["status", "loadBalancer", "ingress"])
                .is_empty()
        };
        let gives_up = Instant::now() + UNCLAIMED_FOR.min(waiting.timeout / 2);
        let test = |object: &Object| {
            let is_claimed = !object.root.items_at(&["metadata", "finalizers"]).is_empty();
            match has_address(object) || (!is_claimed && Instant::now() >= gives_up) {
                true => Readiness::Ready,
                false => Readiness::Pending("it has no address".into()),
            }
        };
        let live = objects.wait(live, Some(&test), waiting).await?;
        if !has_address(&live) {
            let message = format!(
                "{} has no address, and no controller has claimed it",
                live.id()
            );
            let help = "the annotation `pulumi.com/skipAwait` spares this wait, and `pulumi.com/waitFor` insists";
            self.voice
                .warn(&[self
                    .object
                    .blame(Diagnostic::warning(Code::NoAddress, message).help(help))])
                .await;
        }
        Ok(live)
    }
}

fn is_load_balancer(service: &Object) -> bool {
    service.text(&["spec", "type"]) == "LoadBalancer"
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
