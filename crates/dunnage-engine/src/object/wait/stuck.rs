//! Says why an object is not ready, from its conditions, its Pods and their events. It shows what
//! it may read.

use dunnage_cluster::Client;
use dunnage_manifest::Object;
use dunnage_syntax::Node;

use crate::kinds;
use crate::object::readiness::{Readiness, describe_condition, readiness};

const MOST_PODS: usize = 3;
const MOST_EVENTS: usize = 3;

/// Lines that say what may be wrong with the object.
pub(super) async fn clues(client: &Client, live: &Object) -> Vec<String> {
    let mut clues: Vec<String> = bad_conditions(live).collect();
    if live.is("", "Pod") {
        clues.extend(container_troubles(live));
    }
    clues.extend(warning_events(client, live).await);
    let pods = pods_of(client, live).await;
    let is_troubled = |pod: &&Object| {
        pod.text(&["status", "phase"]) != "Succeeded" && readiness(pod) != Readiness::Ready
    };
    for pod in pods.iter().filter(is_troubled).take(MOST_PODS) {
        clues.push(format!(
            "Pod {} is {}",
            pod.name(),
            pod.text(&["status", "phase"])
        ));
        let unscheduled =
            bad_conditions(pod).filter(|condition| condition.starts_with("PodScheduled"));
        let details = unscheduled
            .chain(container_troubles(pod))
            .chain(warning_events(client, pod).await);
        clues.extend(details.map(|detail| format!("  {detail}")));
    }
    clues
}

async fn pods_of(client: &Client, workload: &Object) -> Vec<Object> {
    let Some(selector) = kinds::pod_selector(workload) else {
        return Vec::new();
    };
    client
        .list(kinds::pods().list(workload.namespace()).labelled(&selector))
        .await
        .unwrap_or_default()
}

/// Gives the latest few events. A claim's reason for waiting is in an event that is not a warning.
async fn warning_events(client: &Client, object: &Object) -> Vec<String> {
    let severity = if object.is("", "PersistentVolumeClaim") {
        ""
    } else {
        ",type=Warning"
    };
    let selector = format!("involvedObject.uid={}{severity}", kinds::uid(object));
    let request = kinds::events()
        .list(object.namespace())
        .with("fieldSelector", &selector);
    let mut events = client.list(request).await.unwrap_or_default();
    events.sort_by(|a, b| b.text(&["lastTimestamp"]).cmp(a.text(&["lastTimestamp"])));
    let describe = |event: &Object| {
        format!(
            "event {}: {}",
            event.text(&["reason"]),
            event.text(&["message"])
        )
    };
    events.iter().take(MOST_EVENTS).map(describe).collect()
}

fn bad_conditions(object: &Object) -> impl Iterator<Item = String> {
    let is_bad = |condition: &&Node| {
        let kind = condition.str_at(&["type"]).unwrap_or_default();
        let names_trouble = ["Fail", "Stalled", "Degraded", "Remaining", "Error"]
            .iter()
            .any(|word| kind.contains(word));
        (condition.str_at(&["status"]) == Some("True")) == names_trouble
    };
    object
        .root
        .items_at(&["status", "conditions"])
        .iter()
        .filter(is_bad)
        .map(describe_condition)
}

fn container_troubles(pod: &Object) -> impl Iterator<Item = String> {
    let lists = ["initContainerStatuses", "containerStatuses"]
        .map(|list| pod.root.items_at(&["status", list]));
    lists.into_iter().flatten().filter_map(|container| {
        let exit = |state| {
            container
                .at(&[state, "terminated", "exitCode"])
                .and_then(Node::as_int)
                .filter(|&code| code != 0)
        };
        let state = container
            .at(&["state", "waiting"])
            .or(exit("state").and(container.at(&["state", "terminated"])))?;
        let said = ["reason", "message"]
            .iter()
            .filter_map(|field| state.str_at(&[field]))
            .map(|text| text.trim().to_owned());
        let exited = exit("state")
            .or(exit("lastState"))
            .map(|code| format!("exit code {code}"));
        Some(format!(
            "container {}: {}",
            container.str_at(&["name"])?,
            said.chain(exited).collect::<Vec<_>>().join(": ")
        ))
    })
}
