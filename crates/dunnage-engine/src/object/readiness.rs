//! Says whether an object is ready, from that object alone, by kstatus's conventions.
//!
//! Unlike kstatus, a Job must finish, a failed Pod is a failure, and a paused Deployment is ready.
//! A custom object whose controller has not yet written a condition looks ready.

use dunnage_cluster::{Client, Resource};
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
        // A Job's end stands while the cluster clears the Job away.
        return ending(object).unwrap_or_else(|| Pending("it is being deleted".into()));
    }
    if is_status_stale(object) {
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

/// How a Job or a Pod ended, if it has.
pub(crate) fn ending(object: &Object) -> Option<Readiness> {
    if object.is("", "Pod") {
        return ["Succeeded", "Failed"]
            .contains(&object.text(&["status", "phase"]))
            .then(|| pod(object));
    }
    if !object.is("batch", "Job") {
        return None;
    }
    let failure =
        condition(object, "Failed", "True").or_else(|| condition(object, "FailureTarget", "True"));
    failure
        .map(Failed)
        .or_else(|| condition(object, "Complete", "True").map(|_| Ready))
}

/// Whether the status, or a condition that decides readiness, is about an earlier generation.
fn is_status_stale(object: &Object) -> bool {
    if object.is("", "Pod") {
        return false;
    }
    let is_behind = |status: &Node| {
        let observed = status.get("observedGeneration")?.as_int()?;
        Some(Some(observed) < kinds::generation(object))
    };
    let has_controller = object.group() == "apps" && object.kind() != "ControllerRevision";
    object
        .root
        .get("status")
        .and_then(is_behind)
        .unwrap_or(has_controller)
        || deciding_conditions(object).any(|condition| is_behind(condition) == Some(true))
}

/// A `Stalled` or `Reconciling` that is not true says nothing, and controllers may leave it as it
/// was.
fn deciding_conditions(object: &Object) -> impl Iterator<Item = &Node> {
    object
        .root
        .items_at(&["status", "conditions"])
        .iter()
        .filter(|condition| match condition.str_at(&["type"]) {
            Some("Ready") => true,
            Some("Reconciling" | "Stalled") => condition.str_at(&["status"]) == Some("True"),
            _ => false,
        })
}

/// Whether the failure that `live` shows was there already in `written`, the reply to our write,
/// and so is not about it.
pub(crate) fn is_earlier_failure(live: &Object, written: &Object) -> bool {
    fn signs(object: &Object) -> impl Iterator<Item = &Node> {
        let is_sign = |condition: &&Node| {
            matches!(
                condition.str_at(&["type"]),
                Some("Progressing" | "Stalled" | "NamesAccepted")
            )
        };
        let conditions = object
            .root
            .items_at(&["status", "conditions"])
            .iter()
            .filter(is_sign);
        conditions.chain(object.root.items_at(&["status", "containerStatuses"]))
    }
    // A Deployment's controller reports the new generation before it looks at the old condition
    // again.
    let has_judged_anew = live.root.at(&["status", "observedGeneration"]).is_some()
        && !live.is("apps", "Deployment")
        && !live.is("", "Pod");
    ending(live).is_none()
        && !has_judged_anew
        && signs(live).next().is_some()
        && signs(live).eq(signs(written))
}

/// Like [`readiness`], with what the object alone does not say. A claim that waits for its first
/// consumer is as ready as it can be.
pub(crate) async fn observe(client: &Client, resource: &Resource, live: &Object) -> Readiness {
    // Without a status subresource, each write of the status raises the generation, so the status
    // never catches up.
    let is_custom = kinds::is_custom(live.api_version());
    if is_custom
        && !resource.has_status
        && !kinds::is_terminating(live)
        && deciding_conditions(live).next().is_none()
    {
        return Ready;
    }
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
        ("apiextensions.k8s.io", _) => readiness(object),
        ("batch", "Job") => ending(object).unwrap_or_else(|| unfinished_job(object)),
        ("", "Pod") => ending(object).unwrap_or_else(|| Pending("it has not finished".into())),
        _ => Ready,
    }
}

fn deployment(object: &Object, replicas: i64) -> Readiness {
    if is_set(object, "paused") {
        return Ready;
    }
    if let Some(reason) = condition(object, "Progressing", "False")
        .filter(|reason| reason.contains("ProgressDeadlineExceeded"))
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
    match ending(object) {
        Some(ending) => ending,
        None if is_set(object, "suspend") => Ready,
        None => unfinished_job(object),
    }
}

fn unfinished_job(job: &Object) -> Readiness {
    Pending(format!(
        "it has not finished ({} active, {} failed)",
        count(job, "active"),
        count(job, "failed")
    ))
}

fn pod(object: &Object) -> Readiness {
    let containers = object.root.items_at(&["status", "containerStatuses"]);
    match object.text(&["status", "phase"]) {
        "Succeeded" => Ready,
        "Failed" => Failed("it failed".into()),
        "Running" if condition(object, "Ready", "True").is_some() => Ready,
        _ if containers.iter().any(|container| {
            container.str_at(&["state", "waiting", "reason"]) == Some("CrashLoopBackOff")
        }) =>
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
    let is_sought = |condition: &&Node| {
        condition.str_at(&["type"]) == Some(kind) && condition.str_at(&["status"]) == Some(status)
    };
    object
        .root
        .items_at(&["status", "conditions"])
        .iter()
        .find(is_sought)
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
    use crate::testing::sample;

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
            assert_eq!(stale, "pending", "{kind}");
        }
    }

    #[test]
    fn a_status_counts_only_if_it_is_about_the_current_generation() {
        for (status, expected) in [
            ("{}", "ready"),
            ("{observedGeneration: -1}", "pending"),
            ("{observedGeneration: 2}", "ready"),
            (
                "{conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}",
                "pending",
            ),
            (
                "{conditions: [{type: Stalled, status: 'True', observedGeneration: 1}]}",
                "pending",
            ),
            (
                "{conditions: [{type: Stalled, status: 'False', observedGeneration: 1}]}",
                "ready",
            ),
        ] {
            assert_eq!(
                verdict("example.com/v1", "Hat", &format!("status: {status}")),
                expected,
                "{status}"
            );
        }
    }

    #[test]
    fn a_failure_from_before_our_write_is_not_about_it() {
        let with = |kind, observed: &str, condition: &str| {
            sample(
                kind,
                "",
                &format!("status: {{{observed} conditions: [{{{condition}}}]}}"),
            )
        };
        let late = |time| format!("type: Progressing, status: 'False', lastUpdateTime: {time}");
        let (old, new, stalled) = (
            "observedGeneration: 1,",
            "observedGeneration: 2,",
            "type: Stalled, status: 'True'",
        );
        let failed = "type: Failed, status: 'True'";
        for (written, live, expected) in [
            (
                with("Deployment", old, &late(1)),
                with("Deployment", new, &late(1)),
                true,
            ),
            (
                with("Deployment", old, &late(1)),
                with("Deployment", new, &late(2)),
                false,
            ),
            (with("Hat", "", stalled), with("Hat", "", stalled), true),
            (with("Hat", old, stalled), with("Hat", new, stalled), false),
            (with("Job", "", failed), with("Job", "", failed), false),
        ] {
            assert_eq!(is_earlier_failure(&live, &written), expected, "{live:?}");
        }
    }

    #[test]
    fn a_suspended_hook_has_not_run_and_a_jobs_end_outlasts_its_deletion() {
        assert!(matches!(
            hook_completion(&sample("Job", "", "spec: {suspend: true}")),
            Pending(_)
        ));
        let cleared = |condition| {
            sample(
                "Job",
                "deletionTimestamp: now",
                &format!("status: {{conditions: [{{type: {condition}, status: 'True'}}]}}"),
            )
        };
        assert_eq!(readiness(&cleared("Complete")), Ready);
        assert!(matches!(readiness(&cleared("Failed")), Failed(_)));
    }
}
