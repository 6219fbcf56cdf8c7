//! Whether an object is ready, from that object alone, by kstatus's conventions.
//!
//! Unlike kstatus, a Job must finish, a failed Pod is a failure, and a paused Deployment is ready. A custom object
//! whose controller has not yet written a condition looks ready.

use dunnage_cluster::Client;
use dunnage_manifest::Object;
use dunnage_syntax::Node;

use crate::kinds;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    Pending(String),
    /// Waiting would not help.
    Failed(String),
}

use Readiness::{Failed, Pending, Ready};

impl Readiness {
    pub fn reason(&self) -> &str {
        match self {
            Ready => "",
            Pending(reason) | Failed(reason) => reason,
        }
    }
}

pub fn readiness(object: &Object) -> Readiness {
    let number = |keys: &[&str]| object.root.at(keys).and_then(Node::as_int);
    if kinds::is_terminating(object) {
        return Pending("it is being deleted".into());
    }
    let is_telling = |it: &Node| {
        matches!(
            it.str_at(&["type"]),
            Some("Ready" | "Reconciling" | "Stalled")
        )
    };
    let is_custom = kinds::stage(&object.id()) == kinds::Stage::Custom;
    if is_custom
        && !object
            .root
            .items_at(&["status", "conditions"])
            .iter()
            .any(is_telling)
    {
        return Ready;
    }
    let observed = number(&["status", "observedGeneration"]);
    let has_controller = object.group() == "apps" && object.kind() != "ControllerRevision";
    let is_stale = observed.map_or(has_controller, |observed| {
        Some(observed) < number(&["metadata", "generation"])
    });
    if is_stale && !object.is("", "Pod") {
        return Pending("its controller has not yet seen this version".into());
    }
    if let Some(reason) = condition(object, "Stalled", "True") {
        return Failed(reason);
    }
    if let Some(reason) = condition(object, "Reconciling", "True") {
        return Pending(reason);
    }
    let replicas = number(&["spec", "replicas"]).unwrap_or(1);
    match (object.group(), object.kind()) {
        ("apps", "Deployment") => deployment(object, replicas),
        ("apps", "StatefulSet") => stateful_set(object, replicas),
        ("apps", "DaemonSet") => {
            let counts = [
                ("updatedNumberScheduled", "updated"),
                ("numberReady", "ready"),
                ("numberAvailable", "available"),
            ];
            let on_delete = object.text(&["spec", "updateStrategy", "type"]) == "OnDelete";
            shortfall(
                object,
                count(object, "desiredNumberScheduled"),
                &counts[usize::from(on_delete)..],
            )
            .unwrap_or(Ready)
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => shortfall(
            object,
            replicas,
            &[
                ("readyReplicas", "ready"),
                ("availableReplicas", "available"),
            ],
        )
        .unwrap_or(Ready),
        ("batch", "Job") => job(object),
        ("", "Pod") => pod(object),
        ("", "PersistentVolumeClaim") if object.text(&["status", "phase"]) != "Bound" => {
            Pending("it is not bound".into())
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            match condition(object, "NamesAccepted", "False") {
                Some(reason) => Failed(reason),
                None if condition(object, "Established", "True").is_some() => Ready,
                None => Pending("it is not established".into()),
            }
        }
        _ => condition(object, "Ready", "False")
            .or_else(|| condition(object, "Ready", "Unknown"))
            .map_or(Ready, Pending),
    }
}

/// Like [`readiness`], but a claim that waits for its first consumer is as ready as it can be.
pub(crate) async fn observe(client: &Client, live: &Object) -> Readiness {
    let state = readiness(live);
    let class = live.text(&["spec", "storageClassName"]);
    if state == Readiness::Ready
        || !live.is("", "PersistentVolumeClaim")
        || class.is_empty()
        || kinds::is_terminating(live)
    {
        return state;
    }
    let classes = kinds::storage_classes();
    let waits_for_consumer = match client.get(&classes, &classes.id("", class)).await {
        Ok(class) => {
            class.is_some_and(|class| class.text(&["volumeBindingMode"]) == "WaitForFirstConsumer")
        }
        // A user who may not read the class may still read the claim's events.
        Err(_) => {
            let selector = format!(
                "involvedObject.uid={},reason=WaitForFirstConsumer",
                kinds::uid(live)
            );
            let events = kinds::events().list(live.namespace());
            client
                .list(events.with("fieldSelector", &selector))
                .await
                .is_ok_and(|events| !events.is_empty())
        }
    };
    if waits_for_consumer {
        Readiness::Ready
    } else {
        state
    }
}

/// A hook's Job or Pod must run to its end; any other hook is done once it exists.
pub(crate) fn hook_completion(object: &Object) -> Readiness {
    match (object.group(), object.kind()) {
        ("batch", "Job") | ("apiextensions.k8s.io", _) => readiness(object),
        ("", "Pod") if ["Succeeded", "Failed"].contains(&object.text(&["status", "phase"])) => {
            pod(object)
        }
        ("", "Pod") => Pending("it has not finished".into()),
        _ => Ready,
    }
}

fn deployment(object: &Object, replicas: i64) -> Readiness {
    if is_set(object, "paused") {
        return Ready;
    }
    if let Some(reason) = condition(object, "Progressing", "False")
        .filter(|it| it.contains("ProgressDeadlineExceeded"))
    {
        return Failed(reason);
    }
    let counts = [
        ("updatedReplicas", "updated"),
        ("readyReplicas", "ready"),
        ("availableReplicas", "available"),
    ];
    shortfall(object, replicas, &counts)
        .or_else(|| surplus(object, replicas))
        .unwrap_or(Ready)
}

fn stateful_set(object: &Object, replicas: i64) -> Readiness {
    if object.text(&["spec", "updateStrategy", "type"]) == "OnDelete" {
        return Ready;
    }
    let partition = object
        .root
        .at(&["spec", "updateStrategy", "rollingUpdate", "partition"])
        .and_then(Node::as_int);
    shortfall(object, replicas, &[("readyReplicas", "ready")])
        .or_else(|| surplus(object, replicas))
        .or_else(|| {
            shortfall(
                object,
                replicas.saturating_sub(partition.unwrap_or(0)),
                &[("updatedReplicas", "updated")],
            )
        })
        .unwrap_or(Ready)
}

fn job(object: &Object) -> Readiness {
    match condition(object, "Failed", "True").or_else(|| condition(object, "FailureTarget", "True"))
    {
        Some(reason) => Failed(reason),
        None if condition(object, "Complete", "True").is_some() || is_set(object, "suspend") => {
            Ready
        }
        None => Pending(format!(
            "it has not finished ({} active, {} failed)",
            count(object, "active"),
            count(object, "failed")
        )),
    }
}

fn pod(object: &Object) -> Readiness {
    let containers = object.root.items_at(&["status", "containerStatuses"]);
    match object.text(&["status", "phase"]) {
        "Succeeded" => Ready,
        "Failed" => Failed("it failed".into()),
        "Running" if condition(object, "Ready", "True").is_some() => Ready,
        _ if containers
            .iter()
            .any(|it| it.str_at(&["state", "waiting", "reason"]) == Some("CrashLoopBackOff")) =>
        {
            Failed("a container keeps crashing".into())
        }
        "Running" => Pending("it is running, but not ready".into()),
        _ => Pending("it has not started".into()),
    }
}

fn shortfall(object: &Object, wanted: i64, counts: &[(&str, &str)]) -> Option<Readiness> {
    let (field, word) = counts
        .iter()
        .find(|(field, _)| count(object, field) < wanted)?;
    Some(Pending(format!(
        "{} of {wanted} Pods are {word}",
        count(object, field)
    )))
}

fn surplus(object: &Object, wanted: i64) -> Option<Readiness> {
    let extra = count(object, "replicas").saturating_sub(wanted);
    (extra > 0).then(|| Pending(format!("old Pods are still running ({extra})")))
}

fn count(object: &Object, field: &str) -> i64 {
    object
        .root
        .at(&["status", field])
        .and_then(Node::as_int)
        .unwrap_or(0)
}

fn is_set(object: &Object, field: &str) -> bool {
    object.root.at(&["spec", field]).and_then(Node::as_bool) == Some(true)
}

/// The condition's description, if the object has it with this status.
fn condition(object: &Object, kind: &str, status: &str) -> Option<String> {
    let is_it =
        |it: &&Node| it.str_at(&["type"]) == Some(kind) && it.str_at(&["status"]) == Some(status);
    object
        .root
        .items_at(&["status", "conditions"])
        .iter()
        .find(is_it)
        .map(describe_condition)
}

/// `Ready=False (Reason): message`.
pub(crate) fn describe_condition(condition: &Node) -> String {
    let field = |name| condition.str_at(&[name]).filter(|text| !text.is_empty());
    let reason = field("reason")
        .map(|reason| format!(" ({reason})"))
        .unwrap_or_default();
    let message = field("message")
        .map(|message| format!(": {message}"))
        .unwrap_or_default();
    format!(
        "{}={}{reason}{message}",
        field("type").unwrap_or_default(),
        field("status").unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    fn verdict(api_version: &str, kind: &str, rest: &str) -> &'static str {
        let text = format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{generation: 2}}, {rest}}}"
        );
        match readiness(&Object::new(
            yaml::parse(&text, Span::NONE, yaml::Dialect::Kubectl)
                .documents
                .remove(0),
        )) {
            Ready => "ready",
            Pending(_) => "pending",
            Failed(_) => "failed",
        }
    }

    #[test]
    fn workloads_are_ready_when_the_new_version_alone_is_running() {
        let up = "updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1";
        for (kind, rest, expected) in [
            ("Deployment", "spec: {replicas: 0}".to_owned(), "pending"),
            (
                "Deployment",
                format!("status: {{observedGeneration: 1, replicas: 1, {up}}}"),
                "pending",
            ),
            (
                "Deployment",
                format!("status: {{observedGeneration: 2, replicas: 2, {up}}}"),
                "pending",
            ),
            (
                "Deployment",
                format!("status: {{observedGeneration: 2, replicas: 1, {up}}}"),
                "ready",
            ),
            (
                "StatefulSet",
                "status: {observedGeneration: 2, replicas: 1, readyReplicas: 1}".into(),
                "pending",
            ),
            (
                "StatefulSet",
                format!("status: {{observedGeneration: 2, replicas: 1, {up}}}"),
                "ready",
            ),
            (
                "DaemonSet",
                "status: {observedGeneration: 2, desiredNumberScheduled: 0}".into(),
                "ready",
            ),
            (
                "DaemonSet",
                "status: {observedGeneration: 2, desiredNumberScheduled: 1}".into(),
                "pending",
            ),
        ] {
            assert_eq!(verdict("apps/v1", kind, &rest), expected, "{kind} {rest}");
        }
    }

    #[test]
    fn custom_objects_go_by_their_conditions() {
        for (kind, status, expected) in [
            ("Synced", "False", "ready"),
            ("Ready", "True", "ready"),
            ("Ready", "Unknown", "pending"),
            ("Reconciling", "True", "pending"),
            ("Stalled", "True", "failed"),
        ] {
            let conditions = format!("conditions: [{{type: {kind}, status: '{status}'}}]");
            assert_eq!(
                verdict(
                    "example.com/v1",
                    "Hat",
                    &format!("status: {{{conditions}}}")
                ),
                expected,
                "{kind}"
            );
            let stale = verdict(
                "example.com/v1",
                "Hat",
                &format!("status: {{observedGeneration: 1, {conditions}}}"),
            );
            assert_eq!(
                stale,
                if kind == "Synced" { "ready" } else { "pending" },
                "{kind}"
            );
        }
    }
}
