//! Gathers the verdicts on single objects into a plan.

use std::collections::BTreeMap;

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, has_errors};

use super::judge::{Doubt, Verdict};
use super::prune::Pruning;
use super::{Action, Change, Hold, Home, Plan, Removal, Retained, Step, Task, Work, cure, order};
use crate::record::Entry;
use crate::wanted::Wanted;
use crate::{Fallible, Goal, Release, kinds, refusal};

/// A plan that lacks only its hooks and its records.
pub(super) struct Assessment {
    pub plan: Plan,
    /// What the inventory will be.
    pub inventory: Vec<Entry>,
}

pub(super) struct Draft {
    plan: Plan,
    doubts: Vec<(usize, Doubt)>,
    diagnostics: Vec<Diagnostic>,
}

impl Draft {
    pub(super) fn new(release: &Release, work: Work) -> Draft {
        let home = (work.home == Home::Plain).then(|| kinds::namespace_named(release.namespace()));
        let changes = home
            .iter()
            .map(|namespace| Change::of(Action::Create, namespace))
            .collect();
        Draft {
            plan: Plan {
                changes,
                work,
                ..Plan::default()
            },
            doubts: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, wanted: Wanted, verdict: Fallible<Verdict>) {
        let Verdict {
            task,
            existing,
            mut fields,
            doubt,
            warnings,
        } = match verdict {
            Ok(verdict) => verdict,
            Err(errors) => return self.diagnostics.extend(errors),
        };
        let Plan {
            changes,
            unchanged,
            work,
            ..
        } = &mut self.plan;
        match task.action() {
            Some(action) => {
                fields
                    .iter_mut()
                    .for_each(|field| field.redact(&work.redactor));
                let is_adopted =
                    task != Task::Create && existing.as_ref().is_some_and(|it| it.is_adopted);
                changes.push(Change {
                    fields,
                    is_adopted,
                    ..Change::of(action, &wanted.object)
                });
                self.diagnostics.extend(refusal::server_warnings(
                    &warnings,
                    &wanted.object,
                    &work.redactor,
                ));
            }
            None => *unchanged += 1,
        }
        work.steps.push(Step {
            wanted,
            task,
            existing,
            is_untried: doubt.is_some(),
            wave: 0,
            depends_on: Vec::new(),
        });
        self.doubts
            .extend(doubt.map(|doubt| (work.steps.len() - 1, doubt)));
    }

    pub(super) fn finish(
        mut self,
        Pruning { mut removals, held }: Pruning,
        goal: &Goal,
    ) -> Fallible<Assessment> {
        let cures = self.settle_doubts(&mut removals);
        let Draft {
            mut plan,
            mut diagnostics,
            ..
        } = self;
        if !has_errors(&diagnostics) {
            diagnostics.extend(order::arrange(&mut plan.work.steps, &cures));
        }
        if has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        let mut inventory: Vec<Entry> = plan
            .work
            .steps
            .iter()
            .filter(|it| it.task != Task::Share)
            .map(Step::entry)
            .collect();
        for (entry, hold) in held {
            let may_go_later = match hold {
                Hold::Data | Hold::ApiDown => true,
                Hold::Holds(_) => matches!(goal, Goal::Deploy(..)),
                Hold::KeepPolicy => false,
            };
            plan.retained.push(Retained {
                id: entry.id(),
                object: entry.subject(),
                hold,
            });
            inventory.extend(may_go_later.then_some(entry));
        }
        plan.changes.extend(
            removals
                .iter()
                .map(|removal| Change::of(Action::Delete, &removal.live)),
        );
        plan.work.removals = removals;
        plan.warnings = diagnostics;
        Ok(Assessment { plan, inventory })
    }

    /// Turns each doubt into a warning or an error. Gives, for each step, the steps that may cure it.
    fn settle_doubts(&mut self, removals: &mut [Removal]) -> Vec<Vec<usize>> {
        let Work {
            steps, redactor, ..
        } = &self.plan.work;
        let mut cures = vec![Vec::new(); steps.len()];
        let mut awaiting: BTreeMap<ObjectId, usize> = BTreeMap::new();
        for (index, doubt) in std::mem::take(&mut self.doubts) {
            let wanted = &steps[index].wanted;
            let failure = match doubt {
                Doubt::Awaits(awaited) => {
                    *awaiting.entry(awaited).or_default() += 1;
                    continue;
                }
                Doubt::Refused(failure) => failure,
            };
            let may_cure = |other: &Object, id| {
                failure
                    .refusal()
                    .is_some_and(|it| cure::may_cure(other, id, wanted, it))
            };
            let changes = steps
                .iter()
                .enumerate()
                .filter(|(_, step)| step.is_change());
            cures[index] = changes
                .filter(|(_, it)| may_cure(&it.wanted.object, &it.wanted.id))
                .map(|(at, _)| at)
                .collect();
            let mut cure = cures[index].first().map(|&at| steps[at].wanted.id.clone());
            for removal in removals
                .iter_mut()
                .filter(|removal| removal.id.group == kinds::ADMISSION)
            {
                if failure
                    .refusal()
                    .is_some_and(|it| cure::may_cure(&removal.live, &removal.id, wanted, it))
                {
                    removal.is_obstacle = true;
                    cure = Some(removal.id.clone());
                }
            }
            let errors = failure.explain(&wanted.object, redactor);
            self.diagnostics.extend(match cure {
                Some(cure) => refusal::as_untried(errors, &format!("the change to {cure}")),
                None => errors,
            });
        }
        if !awaiting.is_empty() {
            let lines = awaiting
                .iter()
                .map(|(awaited, count)| format!("\n  {count} waiting for {awaited}"));
            let message = format!(
                "the server cannot try some objects yet:{}",
                lines.collect::<String>()
            );
            self.diagnostics
                .push(Diagnostic::warning(Code::Untried, message));
        }
        cures
    }
}

impl Change {
    fn of(action: Action, object: &Object) -> Change {
        Change {
            action,
            id: object.id(),
            object: object.subject(),
            fields: Vec::new(),
            is_adopted: false,
        }
    }
}
