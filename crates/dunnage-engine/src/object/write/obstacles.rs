//! Finds out, by dry runs, whether the server refuses an apply only because of what others have
//! left in the object.

use dunnage_cluster::{Client, Error, Reply};

use super::existing::{Existing, body_for};
use crate::object::cause::Cause;
use crate::object::desired::DesiredObject;
use crate::object::fields;

pub(super) struct Cleared {
    /// Its take-over now clears the way.
    pub existing: Existing,
    /// This is the server's reply to a dry run of the whole update.
    pub reply: Reply,
}

pub(super) fn may_be_cleared(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::Invalid | Cause::Denied | Cause::DroppedVersion
    )
}

/// Gives `None` if the refusal is not for such a reason. Only what the server proves to be in the
/// way is removed.
pub(super) async fn clear(
    client: &Client,
    desired: &DesiredObject,
    existing: &Existing,
    cause: Cause,
    force_conflicts: bool,
) -> Result<Option<Cleared>, Error> {
    let attempt = async |existing: Existing| match client.send(&existing.trial(desired)).await {
        Ok(reply) => Ok(Some(Cleared { existing, reply })),
        Err(error) if error.refusal().is_some() => Ok(None),
        Err(error) => Err(error),
    };
    let (body, owner) = (body_for(desired, Some(existing)), existing.owner(desired));
    let suspects = fields::suspects(&body, &existing.object, owner, force_conflicts);
    let has_dropped_version = cause == Cause::DroppedVersion;
    if suspects.is_empty() && !has_dropped_version {
        return Ok(None);
    }
    let mut widest = existing.clone();
    widest.handover.obstacles = suspects.clone();
    widest.handover.has_dropped_version = has_dropped_version;
    let Some(mut cleared) = attempt(widest).await? else {
        return Ok(None);
    };
    for suspect in &suspects {
        let mut narrower = cleared.existing.clone();
        narrower
            .handover
            .obstacles
            .retain(|obstacle| obstacle != suspect);
        if let Some(narrower) = attempt(narrower).await? {
            cleared = narrower;
        }
    }
    // If nothing had to go, the patch is no true picture of the apply that was refused.
    let is_explained = has_dropped_version || !cleared.existing.handover.obstacles.is_empty();
    Ok(is_explained.then_some(cleared))
}
