//! Creates or updates one object.

use std::time::Duration;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};
use tokio::time::{Instant, sleep};

use super::manifest::Manifest;
use crate::cluster::Cluster;
use crate::kinds;

use crate::object::desired::DesiredObject;

use crate::object::refusal;
use crate::object::retry::{RETRY_PAUSE, Retry, retry_write};

use crate::object::write::Existing;

pub struct Written {
    pub object: Object,
    pub warnings: Vec<Diagnostic>,
}

/// Refuses, with the code `exists`, an object that exists. For as long as `grace`, it waits for a
/// namespace, CRD, role, account or webhook that may be on its way, and for a namesake that is
/// being deleted.
pub async fn create(cluster: &Cluster, manifest: &Manifest, grace: Duration) -> Fallible<Written> {
    let deadline = Instant::now() + grace;
    let desired = manifest.resolve(cluster, deadline).await??;
    while let Some(live) = cluster.client().get(&desired.resource, &desired.id).await? {
        if !kinds::is_terminating(&live) || Instant::now() >= deadline {
            let state = if kinds::is_terminating(&live) {
                "is still being deleted"
            } else {
                "already exists"
            };
            let error = Diagnostic::error(Code::Exists, format!("{} {state}", desired.id));
            return Err(manifest.object.blame(error.remedy(Remedy::Adopt)).into());
        }
        sleep(RETRY_PAUSE).await;
    }
    write(cluster, manifest, &desired, None, deadline).await
}

/// Like [`create`], but an object that exists is updated, as `kubectl apply` would.
pub async fn create_or_update(
    cluster: &Cluster,
    manifest: &Manifest,
    grace: Duration,
) -> Fallible<Written> {
    let deadline = Instant::now() + grace;
    let desired = manifest.resolve(cluster, deadline).await??;
    let live = cluster.client().get(&desired.resource, &desired.id).await?;
    let grace = deadline.saturating_duration_since(Instant::now());
    match live {
        Some(live) if kinds::is_terminating(&live) => create(cluster, manifest, grace).await,
        Some(live) => update(cluster, manifest, &live, grace).await,
        None => write(cluster, manifest, &desired, None, deadline).await,
    }
}

/// `grace` is as for [`create`].
pub async fn update(
    cluster: &Cluster,
    manifest: &Manifest,
    live: &Object,
    grace: Duration,
) -> Fallible<Written> {
    let deadline = Instant::now() + grace;
    let desired = manifest.resolve(cluster, deadline).await??;
    let existing = manifest.existing(cluster, &desired, live).await?;
    let outcome = manifest
        .writer(cluster)
        .take_over(&desired, &existing)
        .await;
    outcome.map_err(|error| refusal::explain(error, &desired.object, &manifest.redactor()))?;
    write(cluster, manifest, &desired, Some(&existing), deadline).await
}

async fn write(
    cluster: &Cluster,
    manifest: &Manifest,
    desired: &DesiredObject,
    existing: Option<&Existing>,
    deadline: Instant,
) -> Fallible<Written> {
    let apply = async || manifest.writer(cluster).apply(desired, existing).await;
    let outcome = retry_write(Retry::WhileOthersDeploy(deadline), apply, |_| ()).await;
    let reply =
        outcome.map_err(|failure| failure.explain(&desired.object, &manifest.redactor()))?;
    let warnings = manifest.server_warnings(&reply.warnings, desired);
    Ok(Written {
        object: Object::new(reply.body),
        warnings,
    })
}
