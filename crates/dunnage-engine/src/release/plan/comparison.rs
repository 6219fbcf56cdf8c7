//! Gathers the plans of single objects, settles what the server would not try, and sorts the
//! members into waves.

use std::collections::{BTreeMap, BTreeSet};

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Fallible, Severity, has_errors};

use super::crd_schema;
use super::model::Change;
use super::object_planner::{DryRunBlocker, ObjectPlan};
use super::unblock::Refused;
use super::work::{Member, Operation, ReleaseNamespace};
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::condition::WaitCondition;
use crate::object::desired::DesiredObject;
use crate::object::refusal;
use crate::object::write::Failure;
use crate::order::{Graph, phased_waves};
use crate::release::prune::{Pruning, Removal};
use crate::sensitive::Redactor;

/// A desired state beside the cluster. It is a plan but for the hooks and the records.
pub(in crate::release) struct Comparison {
    pub(super) namespace: ReleaseNamespace,
    pub(in crate::release) members: Vec<Member>,
    /// These are the changes to members.
    pub(super) changes: Vec<Change>,
    pub(super) pruning: Pruning,
    /// Each of these objects must be deleted before the member at the index can be written.
    pub(super) obstacles: Vec<(ObjectId, usize)>,
    pub(super) redactor: Redactor,
    /// Errors gather here too, but a comparison that is given out has only warnings.
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Comparison {
    pub(super) fn new(
        namespace: ReleaseNamespace,
        plans: impl Iterator<Item = (DesiredObject, Fallible<ObjectPlan>)>,
        pruning: Pruning,
        redactor: Redactor,
    ) -> Fallible<Comparison> {
        let mut comparison = Comparison {
            namespace,
            members: Vec::new(),
            changes: Vec::new(),
            pruning,
            obstacles: Vec::new(),
            redactor,
            diagnostics: Vec::new(),
        };
        let (mut refused, mut awaited) = (Vec::new(), BTreeMap::new());
        let mut forbidden = Vec::new();
        for (desired, plan) in plans {
            let object = desired.object.clone();
            match plan.map(|plan| comparison.add(desired, plan)) {
                Ok(Some(DryRunBlocker::Refused(failure)))
                    if failure.cause() == Some(Cause::NoPermission) =>
                {
                    forbidden.extend(failure.explain(&object, &comparison.redactor))
                }
                Ok(Some(DryRunBlocker::Refused(failure))) => {
                    refused.push((comparison.members.len() - 1, failure))
                }
                Ok(Some(DryRunBlocker::Awaits(id))) => *awaited.entry(id).or_insert(0) += 1,
                Ok(None) => {}
                Err(errors) => comparison.diagnostics.extend(errors),
            }
        }
        comparison.warn_of_forbidden(forbidden);
        let unblockers = comparison.unblock(refused);
        if !awaited.is_empty() {
            let lines: String = awaited
                .iter()
                .map(|(id, count)| format!("\n  {count} waiting for {id}"))
                .collect();
            comparison.diagnostics.push(Diagnostic::warning(
                Code::Untried,
                format!("the server cannot try some objects yet:{lines}"),
            ));
        }
        if !has_errors(&comparison.diagnostics) {
            comparison.arrange(&unblockers);
        }
        if has_errors(&comparison.diagnostics) {
            Err(comparison.diagnostics)
        } else {
            Ok(comparison)
        }
    }

    pub(in crate::release) fn has_changes(&self) -> bool {
        !self.changes.is_empty()
            || !self.pruning.removals.is_empty()
            || self.namespace == ReleaseNamespace::Created
    }

    /// Whether a Job that is gone was left so, though it was not seen to succeed.
    pub(in crate::release) fn passes_over_job(&self) -> bool {
        self.members.iter().any(|member| match &member.operation {
            Operation::Finished(run) => !run.as_ref().is_some_and(|run| run.succeeded),
            _ => false,
        })
    }

    /// Makes one warning of the dry runs that the user has no permission for.
    pub(super) fn warn_of_forbidden(&mut self, refusals: Vec<Diagnostic>) {
        let Some((first, others)) = refusals.split_first() else {
            return;
        };
        if self
            .diagnostics
            .iter()
            .any(|known| known.code == first.code)
        {
            return;
        }
        let mut warning = first.clone().help(
            "a dry run needs the permission to write, so this plan is a prediction that the server has not checked",
        );
        warning.severity = Severity::Warning;
        let objects = others.iter().filter_map(|other| other.object.as_ref());
        let kinds: BTreeSet<&str> = objects.map(|object| object.kind.as_str()).collect();
        if !others.is_empty() {
            let kinds = Vec::from_iter(kinds).join(", ");
            warning.message += &format!("; nor for {} more ({kinds})", others.len());
        }
        self.diagnostics.push(warning);
    }

    fn add(&mut self, desired: DesiredObject, plan: ObjectPlan) -> Option<DryRunBlocker> {
        let ObjectPlan {
            operation,
            mut fields,
            cascade,
            blocker,
            warnings,
        } = plan;
        if let Some(action) = operation.action() {
            fields
                .iter_mut()
                .for_each(|field| field.redact(&self.redactor));
            let mut change = Change {
                fields,
                cascade,
                is_shared: desired.is_shareable,
                ..Change::new(action, &desired.object)
            };
            if let Some(existing) = operation.existing() {
                change.is_adopted = existing.is_adopted;
                if kinds::is_crd(&desired.id) {
                    change.schema = crd_schema::changes(&existing.object, &desired.object);
                }
            }
            self.changes.push(change);
            self.diagnostics.extend(refusal::server_warnings(
                &warnings,
                &desired.object,
                &self.redactor,
            ));
        }
        self.members.push(Member {
            desired,
            operation,
            is_untried: blocker.is_some(),
            wave: 0,
            depends_on: Vec::new(),
        });
        blocker
    }

    /// Turns each refusal into a warning or an error. Gives, for each member, the members that may
    /// unblock it.
    fn unblock(&mut self, refused: Vec<(usize, Failure)>) -> Vec<Vec<usize>> {
        let mut unblockers = vec![Vec::new(); self.members.len()];
        for (index, failure) in refused {
            let object = &self.members[index].desired.object;
            let mut change = None;
            if let Some(refused) = failure
                .refusal()
                .map(|refusal| Refused::new(object, refusal))
            {
                let unblocks = |&other: &usize| {
                    let Member {
                        desired, operation, ..
                    } = &self.members[other];
                    // Two Services that want each other's ports would wait for ever.
                    let waits_in_turn = refused.is_clash() && unblockers[other].contains(&index);
                    operation.action().is_some()
                        && !waits_in_turn
                        && refused.is_unblocked_by_write(
                            &desired.object,
                            operation.existing().map(|existing| &existing.object),
                        )
                };
                unblockers[index] = (0..self.members.len()).filter(unblocks).collect();
                change = unblockers[index]
                    .first()
                    .map(|&other| &self.members[other].desired.id);
                let is_obstacle =
                    |removal: &&Removal| refused.is_unblocked_by_deletion(removal.deletion.live());
                for removal in self.pruning.removals.iter().filter(is_obstacle) {
                    self.obstacles.push((removal.id.clone(), index));
                    change = Some(&removal.id);
                }
            }
            let errors = failure.explain(object, &self.redactor);
            self.diagnostics.extend(match change {
                Some(change) => refusal::as_untried(errors, &format!("the change to {change}")),
                None => errors,
            });
        }
        unblockers
    }

    /// Changes that would unblock each other go by their stages, and the apply's retries sort them
    /// out.
    fn arrange(&mut self, unblockers: &[Vec<usize>]) {
        let objects: Vec<Object> = self
            .members
            .iter()
            .map(|member| member.desired.object.clone())
            .collect();
        let conditions = objects.iter().map(WaitCondition::annotated);
        self.diagnostics.extend(conditions.filter_map(Result::err));
        let graph = Graph::new(objects.iter().collect(), &mut self.diagnostics);
        match graph.order(|index| unblockers[index].clone()) {
            Ok(order) => {
                let waves = phased_waves(&objects, order, &mut self.diagnostics);
                for (index, (member, wave)) in self.members.iter_mut().zip(waves).enumerate() {
                    (member.wave, member.depends_on) = (wave, graph.declared(index).to_vec());
                }
            }
            Err(cycle) => self.diagnostics.push(cycle),
        }
    }
}
