//! Writes one object, and waits for it.

use std::time::Duration;

use dunnage_cluster::{Mode, Propagation};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};
use tokio::time::{Instant, sleep};

use super::manifest::Manifest;
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::deletion::Gate;
use crate::object::desired::DesiredObject;
use crate::object::readiness::Readiness;
use crate::object::refusal;
use crate::object::retry::{RETRY_PAUSE, Retry, retry_write};
use crate::object::wait::{Awaited, Until, Waiter, Waiting};
use crate::object::write::Existing;
use crate::sensitive::Redactor;

pub struct Written {
    pub object: Object,
    pub warnings: Vec<Diagnostic>,
}

/// Refuses, with the code `exists`, an object that exists. For as long as `grace`, it waits for a namespace, CRD,
/// role, account or webhook that may be on its way, and for a namesake that is being deleted.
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
            return Err(manifest.object.blame(error).into());
        }
        sleep(RETRY_PAUSE).await;
    }
    write(cluster, manifest, &desired, None, deadline).await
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
    let existing = manifest.existing(live);
    let outcome = manifest
        .writer(cluster)
        .take_over(&desired, &existing)
        .await;
    outcome.map_err(|error| refusal::explain(error, &desired.object, &manifest.redactor()))?;
    write(cluster, manifest, &desired, Some(&existing), deadline).await
}

/// Deletes this very object, and no later one of its name. With `waiting`, it returns once the object is gone.
pub async fn delete(
    cluster: &Cluster,
    live: &Object,
    propagation: Propagation,
    waiting: Option<Waiting<'_>>,
) -> Fallible<()> {
    let Some(resource) = cluster.resource(live.api_version(), live.kind()).await? else {
        return Ok(());
    };
    let (client, deletion) = (
        cluster.client(),
        Gate::for_removed_resource(&resource, live, propagation),
    );
    let redactor = Redactor::default().about(live);
    match waiting {
        Some(waiting) => {
            deletion
                .complete(client, &Waiter::new(client, None, &redactor, waiting))
                .await
        }
        None => Ok(deletion.send(client, Mode::Write).await.map(drop)?),
    }
}

/// Waits until `test` says that the object is ready, or with no test, until it is ready as a release's members
/// must be. `written` is the reply to the last write. Gives the object as it was then.
pub async fn wait(
    cluster: &Cluster,
    written: &Object,
    test: Option<&dyn Fn(&Object) -> Readiness>,
    waiting: Waiting<'_>,
) -> Fallible<Object> {
    let gone = || {
        Diagnostic::error(
            Code::Failed,
            format!("the kind of {} is no longer served", written.id()),
        )
    };
    let resource = cluster
        .resource(written.api_version(), written.kind())
        .await?
        .ok_or_else(gone)?;
    let redactor = Redactor::default().about(written);
    let mut awaited =
        [
            Awaited::of_live(&resource, written, test.map_or(Until::Ready, Until::Passes))
                .after_write(),
        ];
    Waiter::new(cluster.client(), None, &redactor, waiting)
        .wait(&mut awaited)
        .await?;
    Ok(awaited[0].live.clone())
}

async fn write(
    cluster: &Cluster,
    manifest: &Manifest,
    desired: &DesiredObject,
    existing: Option<&Existing>,
    deadline: Instant,
) -> Fallible<Written> {
    let apply = async || {
        manifest
            .writer(cluster)
            .apply(desired, existing, Mode::Write)
            .await
    };
    let outcome = retry_write(Retry::WhileOthersDeploy(deadline), apply, |_| ()).await;
    let reply =
        outcome.map_err(|failure| failure.explain(&desired.object, &manifest.redactor()))?;
    let warnings = refusal::server_warnings(&reply.warnings, &desired.object, &manifest.redactor());
    Ok(Written {
        object: Object::new(reply.body),
        warnings,
    })
}
