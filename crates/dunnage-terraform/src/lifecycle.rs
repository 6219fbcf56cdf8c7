//! The steps that all resources of one object share.

use std::time::Duration;

use dunnage_engine::cluster::{Cluster, Propagation};
use dunnage_engine::event::Event;
use dunnage_engine::object::condition::WaitCondition;
use dunnage_engine::object::wait::Waiting;
use dunnage_engine::standalone::{self, Successor};
use dunnage_manifest::Object;
use dunnage_syntax::Fallible;
use tokio::time::{Instant, sleep};

use crate::provider::{Call, unless};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a write waits for a namespace, a CRD or a webhook that another resource may be
/// creating.
pub const GRACE: Duration = Duration::from_secs(30);
/// After a stop request, a write that is under way has this long, so that the state learns what it
/// created.
const LAST_WRITE: Duration = Duration::from_secs(3);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Says what the deletion of an object takes along, and fails where it would be refused.
pub async fn preview_deletion(
    call: &Call<'_>,
    cluster: &Cluster,
    live: &Object,
    successor: Option<&Successor>,
) -> Fallible<()> {
    call.report(
        standalone::preview_deletion(cluster, live, successor, Propagation::Background).await?,
    );
    Ok(())
}

/// No schema can judge an object until its kind is served.
pub async fn await_kind(cluster: &Cluster, object: &Object, deadline: Instant) -> Fallible<()> {
    while cluster
        .resource(object.api_version(), object.kind())
        .await?
        .is_none()
        && Instant::now() < deadline
    {
        sleep(RETRY_PAUSE).await;
    }
    Ok(())
}

pub async fn finish_write<T>(
    call: &Call<'_>,
    write: impl Future<Output = Fallible<T>>,
) -> Fallible<T> {
    let late_stop = async {
        call.stopped().await;
        sleep(LAST_WRITE).await;
    };
    unless(late_stop, write).await
}

/// Gives the object as it is once the conditions hold. Otherwise it reports why they do not.
pub async fn wait(
    call: &Call<'_>,
    cluster: &Cluster,
    written: &Object,
    conditions: &[WaitCondition],
    deadline: Instant,
) -> Option<Object> {
    // A request to stop then interrupts nothing.
    if conditions.is_empty() {
        return Some(written.clone());
    }
    let left = deadline
        .saturating_duration_since(Instant::now())
        .as_secs_f64()
        .round();
    let waiting = waiting(Duration::from_secs(left as u64));
    let outcome = call
        .unless_stopped(standalone::wait(cluster, written, conditions, waiting))
        .await;
    match outcome {
        Ok(ready) => Some(ready.object),
        Err(errors) => {
            call.report(standalone::explain_interruption(cluster, written, errors).await);
            None
        }
    }
}

pub fn waiting(timeout: Duration) -> Waiting<'static> {
    Waiting {
        timeout,
        observer: &|_: Event| {},
    }
}
