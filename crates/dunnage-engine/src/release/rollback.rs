//! Plans the return to a stored revision. It renders nothing.

use dunnage_manifest::ObjectId;
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::desired::DesiredState;
use super::options::Options;
use super::plan::{Baseline, Operation, Pending, Plan, planner};
use super::reconcile::{Kinship, Past};
use super::situation::Situation;
use super::store::{Record, Slot};
use crate::object::readiness::{Readiness, readiness};

/// The revision that a rollback returns to.
#[derive(Clone, Default)]
pub struct Target {
    number: Option<u64>,
    /// These members are not pruned.
    spared: Vec<ObjectId>,
}

impl Target {
    /// With no number, it is the newest earlier revision that succeeded.
    pub fn new(number: Option<u64>) -> Target {
        Target {
            number,
            spared: Vec::new(),
        }
    }

    /// Undoes a plan that failed. What that adopted was there before, and so stays.
    pub(super) fn before(plan: &Plan) -> Target {
        let adopted = plan.changes.iter().filter(|change| change.is_adopted);
        Target {
            number: None,
            spared: adopted.map(|change| change.id.clone()).collect(),
        }
    }

    fn find<'a>(&self, past: &'a Past, record: &Record) -> Result<&'a Slot, Diagnostic> {
        if let Some(number) = self.number {
            return past.numbered(number);
        }
        let is_earlier = |slot: &&Slot| slot.number < record.revision && slot.phase.has_succeeded();
        past.history.0.iter().rfind(is_earlier).ok_or_else(|| {
            let (name, number) = (past.release.name(), record.revision);
            let message =
                format!("release {name:?} has stored no revision before {number} that succeeded");
            Diagnostic::error(Code::NoRevision, message)
        })
    }
}

pub(super) async fn plan(situation: &Situation<'_>, target: &Target) -> Fallible<(Plan, Past)> {
    let mut past = situation.existing().await?;
    let record = past.living().ok_or_else(|| past.release.not_found())?;
    let slot = target.find(&past, record)?.clone();
    let body = slot.load(&past.release).await?;
    // The fields that the revision left to others stay theirs.
    let mut ignore_fields = situation.options.ignore_fields.clone();
    let stored = body.extras().ignore_fields;
    let stored: Vec<_> = stored.iter().filter_map(|rule| rule.parse().ok()).collect();
    ignore_fields.retain(|rule| !stored.contains(rule));
    ignore_fields.extend(stored);
    let options = Options {
        ignore_fields,
        ..situation.options.clone()
    };
    let desired = DesiredState::restored(body, past.revision(0).latest, record.generated())
        .ok_or_else(|| slot.damaged(&past.release))?;
    let is_for_helm = desired.is_for_helm(&past.release);
    if is_for_helm && !past.release.id.is_shared {
        if situation.kinship() == Kinship::Namesake {
            return Err(situation.needs_adoption().into());
        }
        past.release = past.release.shared();
    }
    // An older CRD may lack fields that objects now hold, so `crds/` are not rolled back.
    let spared = past.members(|entry| entry.is_chart_crd || target.spared.contains(&entry.id()));
    let baseline = Baseline {
        options: &options,
        ..situation.baseline(&past, &spared, is_for_helm)
    };
    let comparison = baseline.compare(&desired).await?;
    let mut plan =
        planner::deploy(baseline, &desired, comparison, Some(Pending::NewRevision)).await?;
    plan.restores = Some(slot.number);
    foresee_stuck_pods(&mut plan);
    Ok((plan, past))
}

/// A StatefulSet never replaces a Pod that is not ready, so the rollback may have to.
fn foresee_stuck_pods(plan: &mut Plan) {
    for (index, member) in plan.work.members.iter().enumerate() {
        let live = match &member.operation {
            Operation::Keep(live) => Some(live),
            operation => operation.existing().map(|existing| &existing.object),
        };
        let id = &member.desired.id;
        if id.is("apps", "StatefulSet")
            && live.is_some_and(|live| readiness(live) != Readiness::Ready)
        {
            let message = format!(
                "{id} is not ready, and the rollback deletes a Pod of another revision if that holds it up"
            );
            let warning = Diagnostic::warning(Code::Stuck, message);
            plan.warnings
                .push(warning.about(member.desired.object.subject()));
            plan.work.stuck_sets.push(index);
        }
    }
}
