//! Says why an object is not ready, from its conditions, its Pods and their events. It shows what it may read.

use dunnage_cluster::Resource;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node};
use futures::future::join_all;

use super::{Awaited, Until, Waiter};
use crate::kinds;
use crate::readiness::{Readiness, describe_condition, readiness};

const MOST_EXPLAINED: usize = 10;
const MOST_PODS: usize = 3;
const MOST_EVENTS: usize = 3;

impl Waiter<'_> {
    pub(super) async fn explain_stuck(&self, stuck: Vec<Awaited<'_>>) -> Vec<Diagnostic> {
        let clues = join_all(
            stuck
                .iter()
                .take(MOST_EXPLAINED)
                .map(|item| self.clues(&item.live)),
        )
        .await;
        let timeout = humantime::format_duration(self.timeout);
        let explain = |(item, clues): (&Awaited, Vec<String>)| {
            let (code, what) = match (&item.state, item.until) {
                (Readiness::Failed(_), Until::Finished) => {
                    (Code::Failed, "is a hook, and failed".into())
                }
                (Readiness::Failed(_), _) => (Code::Failed, "failed".into()),
                (_, Until::Ready | Until::Passes(_)) => {
                    (Code::Timeout, format!("is not ready after {timeout}"))
                }
                (_, Until::Finished) => (
                    Code::Timeout,
                    format!("is a hook, and has not finished after {timeout}"),
                ),
                (_, Until::Gone) => (Code::Timeout, format!("is not gone after {timeout}")),
            };
            let reason = item.state.reason();
            let lines = [format!("{} {what}: {reason}", item.id)].into_iter();
            let lines = lines.chain(
                clues
                    .into_iter()
                    .filter(|clue| !clue.contains(reason))
                    .map(|clue| format!("  {clue}")),
            );
            item.source.blame(Diagnostic::error(
                code,
                self.redactor.text(&lines.collect::<Vec<_>>().join("\n")),
            ))
        };
        stuck
            .iter()
            .zip(clues.into_iter().chain(std::iter::repeat(Vec::new())))
            .map(explain)
            .collect()
    }

    async fn clues(&self, live: &Object) -> Vec<String> {
        let mut clues: Vec<String> = bad_conditions(live).collect();
        if live.is("", "Pod") {
            clues.extend(container_troubles(live));
        }
        clues.extend(self.warning_events(live).await);
        let pods = self.pods_of(live).await;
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
                .chain(self.warning_events(pod).await);
            clues.extend(details.map(|detail| format!("  {detail}")));
        }
        clues
    }

    async fn pods_of(&self, workload: &Object) -> Vec<Object> {
        let labels = workload
            .root
            .at(&["spec", "selector", "matchLabels"])
            .map_or(&[][..], Node::entries)
            .iter();
        let pairs: Vec<String> = labels
            .filter_map(|(key, value)| Some(format!("{}={}", key.name, value.as_str()?)))
            .collect();
        if pairs.is_empty() || workload.namespace().is_empty() {
            return Vec::new();
        }
        let request = Resource::core("Pod", "pods")
            .list(workload.namespace())
            .labelled(&pairs.join(","));
        self.client.list(request).await.unwrap_or_default()
    }

    /// The latest few. A claim's reason for waiting is in an event that is not a warning.
    async fn warning_events(&self, object: &Object) -> Vec<String> {
        let severity = if object.is("", "PersistentVolumeClaim") {
            ""
        } else {
            ",type=Warning"
        };
        let selector = format!("involvedObject.uid={}{severity}", kinds::uid(object));
        let request = kinds::events()
            .list(object.namespace())
            .with("fieldSelector", &selector);
        let mut events = self.client.list(request).await.unwrap_or_default();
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
