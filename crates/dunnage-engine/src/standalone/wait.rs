//! Waits for one object.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};
use tokio::time::{Instant, timeout};

use super::change::Written;
use crate::cluster::Cluster;
use crate::object::condition::{WaitCondition, has_address};
use crate::object::readiness::{Readiness, readiness};
use crate::object::wait::{Awaited, LONGEST_FAREWELL, Until, Waiter, Waiting, diagnose_live};
use crate::sensitive::Redactor;

/// Waits until all the conditions hold, and gives the object as it was then. `written` is the reply
/// to the last write.
pub async fn wait(
    cluster: &Cluster,
    written: &Object,
    conditions: &[WaitCondition],
    waiting: Waiting<'_>,
) -> Fallible<Written> {
    let began = Instant::now();
    let test = |live: &Object| WaitCondition::test_all(conditions, live, began.elapsed());
    let until = match conditions {
        [] => {
            return Ok(Written {
                object: written.clone(),
                warnings: Vec::new(),
            });
        }
        [WaitCondition::Ready] => Until::Ready,
        _ => Until::Passes(&test),
    };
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
    let mut awaited = [Awaited::of_live(&resource, written, until).after_write()];
    Waiter::new(cluster.client(), None, &redactor, waiting)
        .wait(&mut awaited)
        .await?;

    let [Awaited { live: object, .. }] = awaited;
    let wants_address = conditions
        .iter()
        .any(|condition| matches!(condition, WaitCondition::Address { .. }));
    let mut warnings = Vec::new();
    if wants_address && !has_address(&object) {
        let message = format!(
            "{} has no address, and no controller has claimed it",
            object.id()
        );
        warnings.push(Diagnostic::warning(Code::NoAddress, message).about(object.subject()));
    }
    Ok(Written { object, warnings })
}

/// Adds why the object is not ready to the errors of a [`wait`] that was interrupted.
pub async fn explain_interruption(
    cluster: &Cluster,
    written: &Object,
    errors: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    if errors.iter().all(|error| error.code != Code::Interrupted) {
        return errors;
    }
    let warnings = async {
        let resource = cluster
            .resource(written.api_version(), written.kind())
            .await
            .ok()??;
        let live = cluster
            .client()
            .get(&resource, &written.id())
            .await
            .ok()??;
        let state = Some(readiness(&live)).filter(|state| *state != Readiness::Ready)?;
        let (unready, redactor) = (
            vec![(&live, state.reason().into())],
            Redactor::default().about(written),
        );
        Some(diagnose_live(cluster.client(), &redactor, unready).await.1)
    };
    let warnings = timeout(LONGEST_FAREWELL, warnings).await.ok().flatten();
    [warnings.unwrap_or_default(), errors].concat()
}
