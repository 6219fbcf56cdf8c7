//! Makes a comparison into a plan: which hooks run, in what order all is done, and what is stored.

use std::collections::HashSet;

use dunnage_manifest::ObjectId;
use dunnage_render::{HookEvent, Item};
use dunnage_syntax::Fallible;

use super::compare::Baseline;
use super::comparison::Comparison;
use super::model::{Change, Pending, Plan, PlannedHook, Retained};
use super::new_revision::NewRevision;
use super::work::{Member, Operation, ReleaseNamespace, Work};
use super::{schedule, trial};
use crate::event::Action;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::desired::Resolver;
use crate::object::refusal;
use crate::object::write::Existing;
use crate::release::desired::DesiredState;
use crate::release::hooks::{self, HookDeletions, HookPlan, HookPlanner};
use crate::release::prune::{Afterwards, Removal};
use crate::release::remains::{self, needing_generated_values};
use crate::release::store::{Entry, HelmLink, Record, State};
use crate::sensitive::{Pattern, Redactor};

#[derive(Clone, Copy)]
pub(in crate::release) struct Planner<'a>(pub Baseline<'a>);

impl Planner<'_> {
    /// Finds a change that no object shows. `desired` must repeat the recorded revision.
    pub(in crate::release) fn pending(self, desired: &DesiredState) -> Option<Pending> {
        if self.0.options.force_revision {
            return Some(Pending::NewRevision);
        }
        let record = self
            .0
            .record
            .filter(|record| record.state != State::Destroyed && desired.generated.is_some())?;
        if record.state != State::Applied {
            return Some(Pending::UnfinishedApply);
        }
        hooks::have_changed(desired.hooks(), record).then_some(Pending::ChangedHooks)
    }

    pub(in crate::release) async fn deploy(
        self,
        desired: &DesiredState,
        mut comparison: Comparison,
        pending: Option<Pending>,
    ) -> Fallible<Plan> {
        let revision = &desired.revision;
        let has_changes = comparison.has_changes() || pending.is_some() || !revision.is_installed;
        let hooks = if has_changes {
            self.hooks(&desired.items, revision.hook_events(), &mut comparison)
                .await?
        } else {
            Default::default()
        };
        let new_revision = NewRevision::plan(
            self.0.release,
            self.0.record,
            self.0.history,
            self.0.options,
            desired,
            has_changes,
        );
        let (number, newest) = match (&new_revision, self.0.record) {
            (None, Some(record)) => (record.revision, record.newest.clone()),
            (new, _) => (
                new.as_ref().map_or(1, |new| new.heading.number),
                new.as_ref().map(NewRevision::newest),
            ),
        };
        let link = self.0.record.and_then(|record| record.helm.clone());
        let mut outcome = Record {
            newest,
            helm: self.0.is_for_helm.then(|| link.clone().unwrap_or_default()),
            inputs: desired.inputs.clone(),
            gaps: desired.gaps.iter().map(|gap| gap.message.clone()).collect(),
            sensitive: Pattern::to_store(&desired.sensitive.in_objects),
            chart: desired
                .generated
                .clone()
                .map(|generated| hooks::chart_state(desired.hooks(), generated)),
            ..revision.record_as(number)
        };
        outcome.sensitive.extend(desired.stored_secrets.clone());
        (outcome.inventory, outcome.kept) = self.inventory(&comparison, Afterwards::Deployed);
        let hook_objects = desired.hooks().map(|hook| &hook.object);
        remains::add_kept(&mut outcome.kept, hook_objects, self.0.release.namespace());
        if outcome.chart.is_none() {
            // The chart may come back, and find its data still there.
            outcome.keep_generated_of(self.0.record);
        }
        // The comparison may be that of the recorded revision, whose notes can differ.
        let redactor = comparison.redactor.clone().and(desired.redactor());
        let notes = desired
            .notes
            .iter()
            .map(|note| redactor.text(note))
            .collect();
        let planned_hooks = describe_hooks(&hooks, &comparison.members);
        let tasks = schedule::deploy(
            &comparison.members,
            &comparison.pruning.removals,
            &comparison.obstacles,
            hooks,
        );
        let mut intent = Record {
            installed: revision.is_installed,
            helm: outcome.helm.clone().or(link),
            ..self.intent(&outcome)
        };
        if !has_changes
            && self
                .0
                .record
                .is_some_and(|record| record.state == State::Applied)
        {
            // Nothing changes, so a wait that fails leaves no apply to finish.
            intent.state = State::Applied;
        }
        intent.check_size()?;
        let work = Work {
            tasks,
            intent,
            outcome: Some(outcome),
            revision: new_revision,
            rendered: desired.objects(),
            rendered_secrets: desired.redactor(),
            unsteady_revision: desired.is_unsteady.then(|| revision.clone()),
            ..Work::default()
        };
        Ok(Plan {
            hooks: planned_hooks,
            pending,
            revision: work.revision.as_ref().map(|new| new.heading.number),
            chart: desired.contents.chart(),
            values: desired.takes_values.then(|| desired.contents.values()),
            notes,
            sensitive_fields: desired.sensitive.fields.clone(),
            ..self.assemble(comparison, work)
        })
    }

    pub(in crate::release) async fn destroy(self, record: &Record) -> Fallible<Plan> {
        let Baseline {
            release,
            cluster,
            options,
            ..
        } = self.0;
        let stored = if options.no_hooks {
            Vec::new()
        } else {
            hooks::delete_hooks(record)?
        };
        let items: Vec<Item> = stored.into_iter().map(Item::Hook).collect();
        let mut comparison = self
            .0
            .compare_items(&items, Redactor::default(), None)
            .await?;
        let hooks = self
            .hooks(
                &items,
                [HookEvent::PreDelete, HookEvent::PostDelete],
                &mut comparison,
            )
            .await?;
        let going = comparison.pruning.removals.iter().flat_map(|removal| {
            [&removal.id]
                .into_iter()
                .chain(&removal.deletion.cascade().claims)
        });
        let going: HashSet<ObjectId> = going.cloned().collect();
        let kept = self.inventory(&comparison, Afterwards::Destroyed).1;
        let remains = needing_generated_values(
            cluster,
            &release.id,
            &Record {
                kept,
                ..record.clone()
            },
            &going,
        )
        .await?;
        if !remains.is_empty() {
            comparison.pruning.spare_records_namespace(&release.id);
        }
        let (inventory, removals) = (
            self.inventory(&comparison, Afterwards::Destroyed).0,
            &comparison.pruning.removals,
        );
        let last_removal = removals
            .iter()
            .position(|removal| removal.id == release.id.namespace_id());
        let record_stays_for = remains
            .first()
            .filter(|_| inventory.is_empty())
            .map(remains::describe);
        let intent = Record {
            state: State::Destroying,
            helm: (record.helm.clone()).or(release.id.is_shared.then(HelmLink::default)),
            ..record.clone()
        };
        let outcome = if last_removal.is_some() {
            // The record goes with its namespace, and until then it remembers that namespace.
            Some(
                intent
                    .without_hooks(HookEvent::PreDelete)
                    .without_hooks(HookEvent::PostDelete),
            )
        } else {
            (!inventory.is_empty() || !remains.is_empty())
                .then(|| record.destroyed(inventory, remains))
        };
        let planned_hooks = describe_hooks(&hooks, &[]);
        let tasks = schedule::destroy(removals, last_removal, &intent, hooks);
        let work = Work {
            tasks,
            last_removal,
            intent,
            outcome,
            ..Work::default()
        };
        Ok(Plan {
            hooks: planned_hooks,
            record_stays_for,
            ..self.assemble(comparison, work)
        })
    }

    /// Plans the hooks that run before and after the members, and settles what they share a name
    /// with.
    async fn hooks(
        self,
        items: &[Item],
        [pre, post]: [HookEvent; 2],
        comparison: &mut Comparison,
    ) -> Fallible<[Vec<HookPlan>; 2]> {
        let Baseline {
            release,
            cluster,
            options,
            ..
        } = self.0;
        let all = items.iter().filter_map(Item::as_hook);
        if options.no_hooks || all.clone().next().is_none() {
            return Ok(Default::default());
        }
        let discovery = cluster.discovery().await?;
        let resolver = Resolver::new(
            &discovery,
            items.iter().map(Item::object),
            release.namespace(),
            &[],
        );
        let members: HashSet<ObjectId> = comparison
            .members
            .iter()
            .map(|member| member.desired.id.clone())
            .collect();
        let planner = HookPlanner {
            release,
            cluster,
            members: &members,
            default_namespace: release.namespace(),
            adopts: options.adopt,
        };
        let hooks = [
            planner.plan(all.clone(), pre, &resolver).await?,
            planner.plan(all, post, &resolver).await?,
        ];
        self.dry_run_hooks(&hooks, comparison).await?;

        let written: HashSet<ObjectId> = hooks
            .iter()
            .flatten()
            .map(|hook| hook.sent().id())
            .collect();
        for member in comparison
            .members
            .iter_mut()
            .filter(|member| written.contains(&member.desired.id))
        {
            // A hook overwrites a member of the same name.
            if let Operation::Keep(live) = &member.operation {
                member.operation = Operation::Claim(Existing::new(live.clone(), false));
            }
        }
        if pre != HookEvent::PreDelete {
            // A member that has become a hook is the hook's from now on.
            comparison
                .pruning
                .removals
                .retain(|removal| !written.contains(&removal.id));
            comparison
                .pruning
                .retained
                .retain(|(entry, _)| !written.contains(&entry.id()));
        }
        Ok(hooks)
    }

    async fn dry_run_hooks(
        self,
        hooks: &[Vec<HookPlan>],
        comparison: &mut Comparison,
    ) -> Fallible<()> {
        let changing: HashSet<&ObjectId> =
            comparison.changes.iter().map(|change| &change.id).collect();
        let created = comparison
            .changes
            .iter()
            .filter(|change| change.action == Action::Create && kinds::is_namespace(&change.id));
        let mut new_namespaces = self.0.new_namespaces(comparison.namespace);
        new_namespaces.extend(created.map(|change| change.id.name.clone()));
        let known = hooks
            .iter()
            .flatten()
            .filter_map(|hook| hook.desired.as_ref());
        let mut forbidden = Vec::new();
        for hook in known.filter(|hook| !changing.contains(&kinds::crd_id(&hook.resource))) {
            if let Some(error) = trial::flaw_in(self.0.release, &new_namespaces, hook).await? {
                let is_forbidden = Cause::behind(&error) == Some(Cause::NoPermission);
                let errors = refusal::explain(error, &hook.object, &comparison.redactor);
                if !is_forbidden {
                    return Err(errors);
                }
                forbidden.extend(errors);
            }
        }
        comparison.warn_of_forbidden(forbidden);
        Ok(())
    }

    /// Gives what the release will hold, and what it will have left behind on purpose.
    fn inventory(
        self,
        comparison: &Comparison,
        afterwards: Afterwards,
    ) -> (Vec<Entry>, Vec<Entry>) {
        let mut inventory: Vec<Entry> = comparison
            .members
            .iter()
            .filter_map(Member::entry)
            .collect();
        let mut kept = self
            .0
            .record
            .map(|record| record.kept.clone())
            .unwrap_or_default();
        for (entry, reason) in &comparison.pruning.retained {
            if afterwards.remembers(reason) {
                &mut inventory
            } else {
                &mut kept
            }
            .push(entry.clone());
        }
        if afterwards == Afterwards::Deployed && !self.0.spared.is_empty() {
            let members: HashSet<ObjectId> = inventory.iter().map(Entry::id).collect();
            let spared = self
                .0
                .spared
                .iter()
                .filter(|entry| !members.contains(&entry.id()));
            inventory.extend(spared.cloned());
        }
        if !kept.is_empty() {
            let mut seen: HashSet<ObjectId> = inventory.iter().map(Entry::id).collect();
            kept.retain(|entry| seen.insert(entry.id()));
        }
        (inventory, kept)
    }

    /// The intent covers both the old release and the new, so that whichever apply comes next finds
    /// all that this one left.
    fn intent(self, outcome: &Record) -> Record {
        let gaps = self
            .0
            .record
            .map(|record| record.gaps.clone())
            .unwrap_or_default();
        let mut intent = Record {
            state: State::Applying,
            gaps,
            ..outcome.clone()
        };
        intent.gaps.retain(|gap| outcome.gaps.contains(gap));
        let listed: HashSet<ObjectId> = outcome.inventory.iter().map(Entry::id).collect();
        intent.inventory.extend(
            self.0
                .inventory()
                .iter()
                .filter(|entry| !listed.contains(&entry.id()))
                .cloned(),
        );
        // Until a changed Job is written, its last run still counts.
        for old in self.0.inventory().iter().filter(|old| old.run.is_some()) {
            if let Some(entry) = intent
                .inventory
                .iter_mut()
                .find(|entry| entry.run.is_none() && entry.id() == old.id())
            {
                entry.run = old.run.clone();
            }
        }
        intent.keep_generated_of(self.0.record);
        intent.sensitive.extend(
            self.0
                .record
                .iter()
                .flat_map(|record| record.sensitive.clone()),
        );
        intent
    }

    fn assemble(self, comparison: Comparison, work: Work) -> Plan {
        let Comparison {
            namespace,
            members,
            mut changes,
            pruning,
            redactor,
            diagnostics: warnings,
            ..
        } = comparison;
        let unchanged = members.len() - changes.len();
        if namespace == ReleaseNamespace::Created {
            let namespace = kinds::namespace_named(self.0.release.namespace());
            let change = Change {
                is_shared: true,
                ..Change::new(Action::Create, &namespace)
            };
            changes.insert(0, change);
        }
        changes.extend(
            pruning
                .removals
                .iter()
                .map(|Removal { deletion, .. }| Change {
                    cascade: deletion.cascade().clone(),
                    ..Change::new(Action::Delete, deletion.live())
                }),
        );
        let retained = pruning
            .retained
            .into_iter()
            .map(|(entry, reason)| Retained {
                id: entry.id(),
                object: entry.subject(),
                reason,
            });
        let work = Work {
            namespace,
            members,
            removals: pruning.removals,
            is_shared: self.0.release.id.is_shared,
            options: self.0.options.clone(),
            redactor,
            ..work
        };
        Plan {
            changes,
            unchanged,
            retained: retained.collect(),
            warnings,
            work,
            ..Plan::default()
        }
    }
}

fn describe_hooks([pre, post]: &[Vec<HookPlan>; 2], members: &[Member]) -> Vec<PlannedHook> {
    let mut planned: Vec<PlannedHook> = Vec::new();
    for (position, hook) in pre.iter().chain(post).enumerate() {
        let id = hook.sent().id();
        let follows_member =
            position >= pre.len() && members.iter().any(|member| member.desired.id == id);
        let will_exist = hook.namesake.is_some()
            || follows_member
            || planned.iter().any(|earlier| earlier.id == id);
        let deletions = HookDeletions {
            before: hook.deletions.before && will_exist,
            ..hook.deletions
        };
        planned.push(PlannedHook::new(hook.event, hook.sent(), deletions));
    }
    planned
}
