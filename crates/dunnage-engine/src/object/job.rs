//! Finds out how a Job or a Pod ended, once it is gone. Its end is observed, and never inferred.

use std::time::Duration;

use dunnage_cluster::{Client, Error, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::digest::digest;
use super::readiness::{Readiness, ending};
use crate::kinds;

/// A controller records its events a moment after it acts.
const PAUSES_FOR_EVENTS: [Duration; 4] = [
    Duration::ZERO,
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(2),
];

/// What is remembered of a Job that removes itself, so that it stays done until its manifest
/// changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRun {
    /// The digest of the manifest that ran.
    digest: String,
    uid: String,
    pub succeeded: bool,
}

impl JobRun {
    /// There is nothing to remember of any other object.
    pub fn of(manifest: &Object, live: &Object) -> Option<JobRun> {
        kinds::removes_itself(live).then(|| JobRun {
            digest: digest([manifest]),
            uid: kinds::uid(live).into(),
            succeeded: ending(live) == Some(Readiness::Ready),
        })
    }

    pub fn is_of(&self, manifest: &Object) -> bool {
        self.digest == digest([manifest])
    }

    /// Whether the run, whose Job is gone, was seen to succeed. If nobody waited for it, its events
    /// may say so.
    pub async fn has_succeeded(&self, client: &Client, namespace: &str) -> bool {
        self.succeeded
            || matches!(
                ending_in_events(client, namespace, &self.uid).await,
                Ok(Some(Readiness::Ready))
            )
    }
}

/// Gives a vanished object as it was at its end. The error says that it failed, or that nobody saw
/// its end.
pub(super) async fn last_state(
    client: &Client,
    resource: &Resource,
    last_seen: &Object,
) -> Result<Object, String> {
    let (id, uid) = (last_seen.id(), kinds::uid(last_seen));
    // The server replays what happened after the version that was last seen, the deletion included.
    let replayed = client
        .watch_events(&resource.watch(&id, kinds::resource_version(last_seen)))
        .await;
    let states = replayed.iter().flatten().map(|event| &event.object);
    if let Some(ended) = states
        .rev()
        .find(|state| kinds::uid(state) == uid && ending(state).is_some())
    {
        return Ok(ended.clone());
    }
    let mut could_look = replayed.is_ok();
    for pause in PAUSES_FOR_EVENTS
        .into_iter()
        .filter(|_| last_seen.is("batch", "Job"))
    {
        sleep(pause).await;
        match ending_in_events(client, &id.namespace, uid).await {
            Ok(Some(Readiness::Ready)) => return Ok(completed(last_seen)),
            Ok(Some(failure)) => return Err(failure.reason().into()),
            Ok(None) => could_look = true,
            Err(_) => break,
        }
    }
    Err(if could_look {
        "it was deleted, and was not seen to succeed".into()
    } else {
        "it was deleted, and only a user who may watch it or list its events can see how it ended"
            .into()
    })
}

/// Gives a Job that is gone, if it is one that removes itself and is not to run again. It has the
/// condition `Complete` only if its success was seen. One that nobody waited for, and whose events
/// have expired, is left as it was last seen.
pub(crate) async fn after_removal(client: &Client, last_seen: &Object) -> Option<Object> {
    if !kinds::removes_itself(last_seen) {
        return None;
    }
    if let Some(end) = ending(last_seen) {
        return (end == Readiness::Ready).then(|| last_seen.clone());
    }
    let events = events_of(client, last_seen.namespace(), kinds::uid(last_seen))
        .await
        .unwrap_or_default();
    match events.iter().find_map(ending_in_event) {
        Some(end) => (end == Readiness::Ready).then(|| completed(last_seen)),
        // With events and no end among them, it was deleted before it could finish.
        None => events.is_empty().then(|| last_seen.clone()),
    }
}

async fn ending_in_events(
    client: &Client,
    namespace: &str,
    uid: &str,
) -> Result<Option<Readiness>, Error> {
    Ok(events_of(client, namespace, uid)
        .await?
        .iter()
        .find_map(ending_in_event))
}

async fn events_of(client: &Client, namespace: &str, uid: &str) -> Result<Vec<Object>, Error> {
    let request = kinds::events()
        .list(namespace)
        .with("fieldSelector", &format!("involvedObject.uid={uid}"));
    client.list(request).await
}

fn ending_in_event(event: &Object) -> Option<Readiness> {
    match event.text(&["reason"]) {
        "Completed" => Some(Readiness::Ready),
        reason @ ("BackoffLimitExceeded"
        | "DeadlineExceeded"
        | "PodFailurePolicy"
        | "FailedIndexes"
        | "MaxFailedIndexesExceeded") => Some(Readiness::Failed(format!(
            "{reason}: {}",
            event.text(&["message"])
        ))),
        _ => None,
    }
}

/// The Job with the condition that its `Completed` event stands for.
fn completed(job: &Object) -> Object {
    let condition: Map = [("type", "Complete"), ("status", "True")]
        .into_iter()
        .collect();
    let mut job = job.clone();
    job.root
        .set_at(&["status", "conditions"], vec![Node::from(condition)]);
    job
}
