//! What a user may wait for. Each front end translates its own syntax into these conditions.

use std::str::FromStr;
use std::time::Duration;

use dunnage_cluster::{Client, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, FieldPattern, Node, json};
use regex::Regex;

use super::json_path::JsonPath;
use super::readiness::{Readiness, ending, observe, readiness};
use crate::kinds;

/// An Ingress or a load balancer that no controller has claimed is given this long to get an
/// address.
const UNCLAIMED_FOR: Duration = Duration::from_secs(60);

/// An object may have come from a Pulumi program, so that provider's annotations count too.
const WAIT_FOR: [&str; 2] = ["dunnage/wait-for", "pulumi.com/waitFor"];
const SKIP_WAIT: [&str; 2] = ["dunnage/skip-wait", "pulumi.com/skipAwait"];

/// One thing that must hold of an object. A status about an earlier generation meets none of them.
#[derive(Clone, Debug)]
pub enum WaitCondition {
    /// The object is ready, as a release's members must be.
    Ready,
    /// The status has this condition. As for `kubectl wait`, letter case counts for nothing.
    Condition { kind: String, status: String },
    /// The path picks something, and the expression matches all that it picks.
    Field { path: FieldPattern, expected: Regex },
    /// The query finds this value, or with no value, anything.
    JsonPath {
        query: JsonPath,
        value: Option<String>,
    },
    /// A controller has given the object an address. Many clusters have no such controller, and one
    /// that is at work shows it by a finalizer. So an object without one is waited for only this
    /// long.
    Address { unclaimed_for: Duration },
    /// An account's Secret has its token.
    Token,
}

/// Reads what `kubectl wait --for` takes: `condition=TYPE[=STATUS]` or `jsonpath={.PATH}[=VALUE]`.
/// Terraform's conditions are spelt `rollout` and `field=PATH=~REGEX`.
impl FromStr for WaitCondition {
    type Err = String;

    fn from_str(text: &str) -> Result<WaitCondition, String> {
        let malformed = || {
            format!(
                "{text:?} is not condition=TYPE[=STATUS], jsonpath={{.PATH}}[=VALUE], field=PATH=~REGEX or rollout"
            )
        };
        if text == "rollout" {
            return Ok(WaitCondition::Ready);
        }
        if let Some(rest) = text.strip_prefix("field=") {
            let (path, expected) = rest.split_once("=~").ok_or_else(malformed)?;
            return Ok(WaitCondition::Field {
                path: path.parse()?,
                expected: dunnage_syntax::regex::compile(expected).map_err(|cause| {
                    format!("{expected:?} is not a regular expression: {cause}")
                })?,
            });
        }
        if let Some(rest) = text
            .strip_prefix("condition=")
            .filter(|rest| !rest.is_empty())
        {
            let (kind, status) = rest.split_once('=').unwrap_or((rest, "True"));
            return Ok(WaitCondition::Condition {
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
                    .into(),
            ),
        };
        Ok(WaitCondition::JsonPath {
            query: path.parse()?,
            value,
        })
    }
}

impl WaitCondition {
    /// Reads one condition, one on each line, or a JSON list of them.
    pub fn list(text: &str) -> Result<Vec<WaitCondition>, String> {
        let text = text.trim();
        if !text.starts_with('[') {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            return lines.map(str::parse).collect();
        }
        let texts: Vec<String> =
            serde_json::from_str(text).map_err(|_| "it is not a JSON list of strings")?;
        texts.iter().map(|text| text.parse()).collect()
    }

    /// Gives what a member's annotations wait for in place of readiness. The list is empty if they
    /// skip the wait.
    pub(crate) fn annotated(object: &Object) -> Result<Option<Vec<WaitCondition>>, Diagnostic> {
        let annotation = |key: &'static str| Some((key, object.annotation(key)?));
        let refuse = |key: &str, cause: String| {
            let message = format!("{}: `{key}`: {cause}", object.subject());
            let path = FieldPath::of(&["metadata", "annotations", key]);
            object.blame_field(path, Diagnostic::error(Code::BadAnnotation, message))
        };
        let skips = match SKIP_WAIT.into_iter().find_map(annotation) {
            Some((_, "true")) => true,
            Some((key, other)) if key == SKIP_WAIT[0] && other != "false" => {
                return Err(refuse(
                    key,
                    format!("{other:?} is neither \"true\" nor \"false\""),
                ));
            }
            _ => false,
        };
        let mut conditions = match WAIT_FOR.into_iter().find_map(annotation) {
            Some((key, text)) => WaitCondition::list(text).map_err(|cause| refuse(key, cause))?,
            None => Vec::new(),
        };
        if skips {
            conditions.clear();
        } else if conditions.is_empty() {
            return Ok(None);
        }
        // No object of a CRD's kind can be written before the CRD is established.
        conditions.extend(kinds::is_crd(&object.id()).then_some(WaitCondition::Ready));
        Ok(Some(conditions))
    }

    /// The condition under which a program can use the object's outputs, such as its address or its
    /// token.
    pub fn usable(object: &Object, timeout: Duration) -> WaitCondition {
        let is_load_balancer =
            object.is("", "Service") && object.text(&["spec", "type"]) == "LoadBalancer";
        if is_load_balancer || object.is("networking.k8s.io", "Ingress") {
            WaitCondition::Address {
                unclaimed_for: UNCLAIMED_FOR.min(timeout / 2),
            }
        } else if object.is_secret()
            && object.text(&["type"]) == "kubernetes.io/service-account-token"
        {
            WaitCondition::Token
        } else {
            WaitCondition::Ready
        }
    }

    /// Tests all the conditions, on an object that was written `waited` ago. A Job or a Pod that
    /// has ended will meet no more of them, and so has failed.
    pub fn test_all(conditions: &[WaitCondition], object: &Object, waited: Duration) -> Readiness {
        let states = conditions
            .iter()
            .map(|condition| condition.test(object, waited));
        let mut unmet: Vec<Readiness> = states.filter(|state| *state != Readiness::Ready).collect();
        unmet.sort_by_key(|state| !matches!(state, Readiness::Failed(_)));
        match (unmet.into_iter().next(), ending(object)) {
            (None, _) => Readiness::Ready,
            // A Job is bound to fail a moment before it has the condition `Failed`.
            (Some(_), Some(failure @ Readiness::Failed(_))) if has_ended(object) => failure,
            (Some(state), _) => state,
        }
    }

    fn test(&self, object: &Object, waited: Duration) -> Readiness {
        let lack = match self {
            WaitCondition::Ready => return readiness(object),
            WaitCondition::Condition { kind, status } => unmet_condition(object, kind, status),
            WaitCondition::Field { path, expected } => {
                unmatched_field(object, path, expected).or_else(|| staleness(object, None))
            }
            WaitCondition::JsonPath { query, value } => {
                let is_met = query
                    .find(&object.root)
                    .iter()
                    .any(|found| value.as_ref().is_none_or(|value| value == found));
                let wanted = value.as_deref().unwrap_or("set");
                if is_met {
                    staleness(object, None)
                } else {
                    Some(format!("{query} is not {wanted}"))
                }
            }
            WaitCondition::Address { unclaimed_for } => {
                let is_claimed = !object.root.items_at(&["metadata", "finalizers"]).is_empty();
                let is_due = is_claimed || waited < *unclaimed_for;
                (is_due && !has_address(object)).then(|| "it has no address".into())
            }
            WaitCondition::Token => object
                .text(&["data", "token"])
                .is_empty()
                .then(|| "it has no token".into()),
        };
        lack.map_or(Readiness::Ready, Readiness::Pending)
    }
}

/// Tests a member by the conditions of its annotations, or else for readiness.
pub(crate) async fn observe_until(
    client: &Client,
    resource: &Resource,
    live: &Object,
    conditions: Option<&[WaitCondition]>,
) -> Readiness {
    match conditions {
        Some(conditions) => WaitCondition::test_all(conditions, live, Duration::ZERO),
        None => observe(client, resource, live).await,
    }
}

pub(crate) fn has_address(object: &Object) -> bool {
    !object
        .root
        .items_at(&["status", "loadBalancer", "ingress"])
        .is_empty()
}

fn has_ended(object: &Object) -> bool {
    object.is("", "Pod") || unmet_condition(object, "Failed", "True").is_none()
}

/// Says why the object does not have this condition, if it does not.
fn unmet_condition(object: &Object, kind: &str, status: &str) -> Option<String> {
    let is = |condition: &Node, field, wanted| {
        condition
            .str_at(&[field])
            .is_some_and(|text| text.eq_ignore_ascii_case(wanted))
    };
    let conditions = object.root.items_at(&["status", "conditions"]);
    let Some(condition) = conditions
        .iter()
        .find(|condition| is(condition, "type", kind))
    else {
        return Some(format!("it has no condition {kind}"));
    };
    if is(condition, "status", status) {
        return staleness(object, Some(condition));
    }
    let actual = condition.str_at(&["status"]).unwrap_or_default();
    let why = condition
        .str_at(&["message"])
        .map(|message| format!(": {message}"))
        .unwrap_or_default();
    Some(format!(
        "its condition {kind} is {actual}, not {status}{why}"
    ))
}

fn unmatched_field(object: &Object, path: &FieldPattern, expected: &Regex) -> Option<String> {
    let found = path
        .find(&object.root)
        .into_iter()
        .filter(|node| !node.is_null());
    let texts: Vec<String> = found.map(json::unquoted).collect();
    let Some(text) = texts.iter().find(|text| !expected.is_match(text)) else {
        return texts.is_empty().then(|| format!("`{path}` is not set"));
    };
    // Any other field may hold a secret.
    let is_status = path
        .segments()
        .starts_with(FieldPattern::of(&["status"]).segments());
    Some(if is_status {
        format!("`{path}` is {text:?}, which does not match `{expected}`")
    } else {
        format!("`{path}` does not match `{expected}`")
    })
}

/// Says so if the condition, or else the whole status, is about an earlier generation.
fn staleness(object: &Object, condition: Option<&Node>) -> Option<String> {
    let own = condition.and_then(|condition| condition.get("observedGeneration"));
    let observed = own
        .or(object.root.at(&["status", "observedGeneration"]))?
        .as_int()?;
    // A Pod that has ended is never looked at again.
    let is_stale = Some(observed) < kinds::generation(object) && ending(object).is_none();
    is_stale.then(|| "its status is from before its last change".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{object, sample};

    fn state(texts: &[&str], object: &Object) -> Readiness {
        let conditions: Vec<WaitCondition> =
            texts.iter().map(|text| text.parse().unwrap()).collect();
        WaitCondition::test_all(&conditions, object, Duration::ZERO)
    }

    #[test]
    fn conditions_are_read_as_kubectl_reads_them() {
        let live = object(
            "{metadata: {generation: 2, labels: {a.io/b-c: x}}, status: {count: 3, conditions: [
             {type: Ready, status: 'True'}, {type: Old, status: 'True', observedGeneration: 1}]}}",
        );
        for (text, holds) in [
            ("condition=ready", true),
            ("condition=Ready=False", false),
            ("condition=Old", false),
            ("field=status.count=~^[1-3]$", true),
            ("field=status.conditions[*].type=~Ready", false),
            ("condition=Other", false),
            ("jsonpath={.status.count}=3", true),
            ("jsonpath='{.status.count}'=4", false),
            ("jsonpath={.status.absent}", false),
            (r"jsonpath={.metadata.labels.a\.io/b-c}=x", true),
            (
                r#"jsonpath={.status.conditions[?(@.type=="Ready")].status}=True"#,
                true,
            ),
            ("jsonpath={.status.conditions[1].type}=Old", true),
        ] {
            assert_eq!(
                state(&["condition=Ready", text], &live) == Readiness::Ready,
                holds,
                "{text}"
            );
        }
        for text in [
            "ready",
            "condition=",
            "field=status.count",
            "field=status.count=~(",
            "jsonpath=.a",
            "jsonpath={.a[}",
            "jsonpath={.status..ready}",
        ] {
            assert!(text.parse::<WaitCondition>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_status_counts_only_for_the_generation_that_it_is_about() {
        let live = object(
            "{metadata: {generation: 2}, status: {observedGeneration: 1, phase: Up, conditions: [
             {type: Old, status: 'True'}, {type: New, status: 'True', observedGeneration: 2}]}}",
        );
        let stale = Readiness::Pending("its status is from before its last change".into());
        assert_eq!(state(&["condition=New"], &live), Readiness::Ready);
        assert_eq!(state(&["condition=Old"], &live), stale);
        assert_eq!(state(&["jsonpath={.status.phase}=Up"], &live), stale);
        let field = WaitCondition::Field {
            path: "status.phase".parse().unwrap(),
            expected: Regex::new("Up").unwrap(),
        };
        assert_eq!(
            WaitCondition::test_all(&[field], &live, Duration::ZERO),
            stale
        );
    }

    #[test]
    fn a_failed_job_ends_every_wait_but_that_for_its_failure() {
        let job = |kind: &str| {
            sample(
                "Job",
                "",
                &format!("status: {{conditions: [{{type: {kind}, status: 'True'}}]}}"),
            )
        };
        assert!(matches!(
            state(&["condition=Complete"], &job("Failed")),
            Readiness::Failed(_)
        ));
        assert!(matches!(
            state(&["condition=Failed"], &job("FailureTarget")),
            Readiness::Pending(_)
        ));
        assert_eq!(
            state(&["condition=Failed"], &job("Failed")),
            Readiness::Ready
        );
    }

    #[test]
    fn an_address_is_given_up_on_only_where_no_controller_is_at_work() {
        let address = "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}";
        for (finalizers, status, seconds, is_over) in [
            ("", "", 1, false),
            ("", "", 61, true),
            ("a", "", 61, false),
            ("a", address, 1, true),
        ] {
            let service = object(&format!(
                "{{apiVersion: v1, kind: Service, metadata: {{finalizers: [{finalizers}]}}, spec: {{type: LoadBalancer}}, {status}}}"
            ));
            let conditions = [WaitCondition::usable(&service, Duration::from_secs(600))];
            let state =
                WaitCondition::test_all(&conditions, &service, Duration::from_secs(seconds));
            assert_eq!(
                state == Readiness::Ready,
                is_over,
                "{finalizers} {status} {seconds}"
            );
        }
    }
}
