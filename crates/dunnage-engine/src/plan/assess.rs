//! Compares one render with the cluster.

use std::collections::{BTreeMap, HashSet};

use dunnage_cluster::{CONCURRENCY, Discovery, Error};
use dunnage_manifest::ObjectId;
use dunnage_render::{Hook, HookEvent, Item};
use dunnage_syntax::{Code, Diagnostic};
use futures::{StreamExt, stream};

use super::draft::{Assessment, Draft};
use super::judge::Judge;
use super::{Home, Plan, PlannedHook, Step, Task, Work, hooks};
use crate::record::Entry;
use crate::redact::Redactor;
use crate::release::PART_OF;
use crate::wanted::{Resolver, Wanted};
use crate::{Fallible, Goal, Release, kinds};

pub(super) struct Assessor<'a> {
    pub release: &'a Release,
    pub goal: &'a Goal,
    pub discovery: Discovery,
    pub inventory: &'a [Entry],
    pub home_exists: bool,
}

impl Assessor<'_> {
    pub(super) async fn assess(&mut self, items: &[Item]) -> Fallible<Assessment> {
        let release = self.release;
        let wanted = self.members(items)?;
        let home = self.home(&wanted)?;
        let is_readable = |it: &&Wanted| self.home_exists || it.id.namespace != release.namespace();
        let readable = wanted
            .iter()
            .filter(is_readable)
            .filter_map(|it| Some((it.served.as_ref()?, &it.id)));
        let mut listed = release.read(readable.collect::<Vec<_>>()).await?;
        let pruning = release
            .prune(&mut self.discovery, self.inventory, &wanted, self.goal)
            .await?;
        let redactor = Redactor::for_all(items.iter().map(Item::object).chain(listed.values()));

        // Namespaces go first, since what is in a new one cannot be asked about.
        let mut judge = self.judge(&redactor, home, std::iter::empty());
        let mut verdicts = BTreeMap::new();
        for of_namespaces in [true, false] {
            let batch = wanted
                .iter()
                .enumerate()
                .filter(|(_, it)| kinds::is_namespace(&it.id) == of_namespaces);
            let batch = batch.map(|(index, it)| (index, it, listed.remove(&it.id)));
            let judged = stream::iter(batch)
                .map(async |(index, it, live)| (index, judge.judge(it, live).await));
            let judged: Vec<_> = judged.buffer_unordered(CONCURRENCY).collect().await;
            let created = judged.iter().filter(|(_, it)| {
                of_namespaces && it.as_ref().is_ok_and(|it| it.task == Task::Create)
            });
            judge
                .new_namespaces
                .extend(created.map(|(index, _)| wanted[*index].id.name.clone()));
            verdicts.extend(judged);
        }
        // What is adopted or pruned has secrets too.
        let existing = verdicts
            .values()
            .flatten()
            .filter_map(|verdict| verdict.existing.as_ref())
            .map(|it| &it.object);
        let removed = pruning.removals.iter().map(|removal| &removal.live);
        let redactor = Redactor::for_all(
            items
                .iter()
                .map(Item::object)
                .chain(existing)
                .chain(removed),
        );
        let force_conflicts = self.goal.options().force_conflicts;
        let mut draft = Draft::new(
            release,
            Work {
                home,
                redactor,
                force_conflicts,
                ..Work::default()
            },
        );
        for (wanted, verdict) in wanted.into_iter().zip(verdicts.into_values()) {
            draft.add(wanted, verdict);
        }
        draft.finish(pruning, self.goal)
    }

    /// Adds the hooks that run before and after the plan's changes.
    pub(super) async fn add_hooks(
        &self,
        plan: &mut Plan,
        items: &[Item],
        events: [HookEvent; 2],
    ) -> Fallible<()> {
        let (resolver, work) = (self.resolver(items), &mut plan.work);
        let all: Vec<&Hook> = items.iter().filter_map(Item::as_hook).collect();
        work.pre_hooks = hooks::for_event(&all, events[0], &resolver)?;
        work.post_hooks = hooks::for_event(&all, events[1], &resolver)?;

        let judge = self.judge(&work.redactor, work.home, work.steps.iter());
        let changing: HashSet<&ObjectId> = work
            .steps
            .iter()
            .filter(|it| it.is_change())
            .map(|it| &it.wanted.id)
            .collect();
        for hook in work
            .hooks()
            .filter(|hook| !changing.contains(&kinds::crd_id(&hook.wanted.resource)))
        {
            if let Some(error) = judge.flaw_in(&hook.wanted).await? {
                return Err(judge.explain(error, &hook.wanted));
            }
        }
        let planned = |hook: &hooks::HookStep| PlannedHook {
            event: hook.event,
            id: hook.wanted.id.clone(),
            object: hook.wanted.object.subject(),
        };
        plan.hooks = work.hooks().map(planned).collect();
        // A hook overwrites a member of the same name.
        let overwritten =
            |step: &&mut Step| plan.hooks.iter().any(|hook| hook.id == step.wanted.id);
        work.steps
            .iter_mut()
            .filter(overwritten)
            .filter(|it| it.task == Task::Keep)
            .for_each(|it| it.task = Task::Claim);
        Ok(())
    }

    fn resolver(&self, items: &[Item]) -> Resolver<'_> {
        let rules = &self.goal.options().ignore_fields;
        Resolver::new(
            &self.discovery,
            items.iter().map(Item::object),
            self.release.namespace(),
            rules,
        )
    }

    fn judge<'a>(
        &'a self,
        redactor: &'a Redactor,
        home: Home,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Judge<'a> {
        let created =
            steps.filter(|step| step.task == Task::Create && kinds::is_namespace(&step.wanted.id));
        let home = (home == Home::Plain).then(|| self.release.namespace().to_owned());
        Judge {
            release: self.release,
            options: self.goal.options(),
            inventory: self.inventory.iter().map(Entry::id).collect(),
            redactor,
            new_namespaces: created
                .map(|step| step.wanted.id.name.clone())
                .chain(home)
                .collect(),
        }
    }

    fn members(&self, items: &[Item]) -> Fallible<Vec<Wanted>> {
        let resolver = self.resolver(items);
        let (mut members, mut errors, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for item in items.iter().filter(|item| item.as_hook().is_none()) {
            let refuse = |why: &str| {
                item.object().blame(Diagnostic::error(
                    Code::BadName,
                    format!("{} {why}", item.object().subject()),
                ))
            };
            match resolver.resolve(item.object()) {
                Ok(wanted) if wanted.id.name.is_empty() => {
                    errors.push(refuse("has no `metadata.name`"))
                }
                Ok(wanted) if wanted.id == self.release.record_id() => {
                    errors.push(refuse("has the name of the release's record"))
                }
                // The check has refused copies that differ.
                Ok(wanted) if !seen.insert(wanted.id.clone()) => {}
                Ok(mut wanted) => {
                    wanted.object.root.set_at(
                        &["metadata", "labels", PART_OF],
                        self.release.apply_set.as_str(),
                    );
                    members.push(Wanted {
                        is_shareable: matches!(item, Item::ChartCrd(_)),
                        ..wanted
                    });
                }
                Err(error) => errors.push(error),
            }
        }
        // A selector may be meant for an object that could not be resolved.
        if errors.is_empty() {
            let selectors = self.goal.options().replace.iter();
            for unmatched in
                selectors.filter(|selector| !members.iter().any(|it| selector.matches(&it.id)))
            {
                let message = format!("--replace {unmatched} matches no object in the sources");
                errors.push(Diagnostic::error(Code::Usage, message));
            }
        }
        if errors.is_empty() {
            Ok(members)
        } else {
            Err(errors)
        }
    }

    fn home(&self, wanted: &[Wanted]) -> Result<Home, Diagnostic> {
        let id = kinds::namespace_id(self.release.namespace());
        match wanted.iter().position(|wanted| wanted.id == id) {
            _ if self.home_exists => Ok(Home::Exists),
            Some(index) => Ok(Home::Member(index)),
            None if self.goal.options().create_namespace => Ok(Home::Plain),
            None => {
                let message = format!("the release's namespace {:?} does not exist", id.name);
                Err(Diagnostic::error(Code::NoNamespace, message)
                    .help("give --create-namespace, or another --namespace"))
            }
        }
    }
}

impl Release {
    /// A user who may not read the namespace is taken at their word.
    pub(super) async fn home_exists(&self) -> Result<bool, Diagnostic> {
        match self
            .client
            .get(&kinds::namespaces(), &kinds::namespace_id(self.namespace()))
            .await
        {
            Ok(Some(namespace)) if kinds::is_terminating(&namespace) => {
                let message = format!(
                    "the release's namespace {:?} is being deleted",
                    self.namespace()
                );
                Err(Diagnostic::error(Code::NoNamespace, message).help("wait until it is gone"))
            }
            Ok(found) => Ok(found.is_some()),
            Err(Error::Refused(refusal)) if refusal.lacks_permission() => Ok(true),
            Err(error) => Err(error.into()),
        }
    }
}
