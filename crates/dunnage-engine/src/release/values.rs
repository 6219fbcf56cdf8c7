//! What becomes of the values that the deployed revision was given.

use dunnage_render::Reused;
use dunnage_syntax::{Code, Diagnostic, Map, Node};

use super::desired::DesiredState;
use super::options::ValuesPolicy;
use super::reconcile::{Kinship, Past};
use super::store::{Phase, State};

/// Gives what the next render takes from the current revision.
pub(super) async fn reused(
    past: &Past,
    policy: ValuesPolicy,
) -> Result<Option<Reused>, Diagnostic> {
    if !policy.reuses() || past.living().is_none() {
        return Ok(None);
    }
    // Helm's old revisions say nothing of what was applied before revisions were stored.
    let is_stored = past.living().is_some_and(|record| record.newest.is_some());
    let Some(slot) = past.history.current().filter(|_| is_stored) else {
        let name = past.release.name();
        let message = format!("release {name:?} has no stored revision, so no values to reuse");
        return Err(Diagnostic::error(Code::Usage, message).help("give all its values this once"));
    };
    let body = slot.load(&past.release).await?;
    Ok(Some(Reused {
        values: body.values(),
        defaults: (policy == ValuesPolicy::ReuseWithDefaults).then(|| body.defaults()),
    }))
}

/// Gives the values that all of the release's objects were made from, if there are such.
pub(super) async fn deployed(past: &Past) -> Option<Node> {
    match past.history.0.last() {
        Some(newest) if newest.phase == Phase::Deployed => {
            Some(newest.load(&past.release).await.ok()?.values())
        }
        Some(newest) if newest.phase != Phase::Uninstalled => None,
        _ => Some(Map::new().into()),
    }
}

/// Fails if all the values have been forgotten. A first take-over from Helm is only warned of that,
/// since its user has no habit with us to slip from.
pub(super) async fn check(
    past: &Past,
    policy: ValuesPolicy,
    kinship: Kinship,
    desired: &DesiredState,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let gives_none = desired.takes_values && desired.contents.values().entries().is_empty();
    let may_have_had_some = past.living().is_some_and(|record| {
        let newest = record.newest.as_ref();
        newest.is_some_and(|newest| newest.values.is_some() || record.state != State::Applied)
    });
    let is_in_doubt = policy == ValuesPolicy::Required && gives_none && may_have_had_some;
    let Some(slot) = past.history.current().filter(|_| is_in_doubt) else {
        return Ok(None);
    };
    match slot.load(&past.release).await {
        Ok(body) if body.values().entries().is_empty() => return Ok(None),
        // A kill has left it half stored.
        Err(error) if error.code == Code::Record && !slot.phase.has_succeeded() => return Ok(None),
        outcome => drop(outcome?),
    }
    let message = format!("no values are given, and revision {} had some", slot.number);
    if kinship == Kinship::Namesake {
        let help = "the chart's defaults take their place; --reuse-values keeps them";
        return Ok(Some(
            Diagnostic::warning(Code::HelmRelease, message).help(help),
        ));
    }
    let help = "give them again, keep them with --reuse-values, or drop them with --reset-values";
    Err(Diagnostic::error(Code::ForgottenValues, message).help(help))
}
