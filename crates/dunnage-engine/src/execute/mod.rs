//! Carries out a plan, under the release's lock.

mod alone;
mod hooks;
mod remove;
mod waves;

use std::pin::pin;

use dunnage_cluster::Mode;
use dunnage_render::HookEvent;
use dunnage_syntax::Diagnostic;

use crate::fields::MANAGER;
use crate::plan::{Home, Removal, Work};
use crate::record::{Lock, Record};
use crate::wait::{Awaited, Waiter};
use crate::write::Writer;
use crate::{Action, Event, Fallible, Goal, Observer, Patience, Plan, Release, kinds};

struct Run<'a> {
    release: &'a Release,
    work: &'a Work,
    writer: Writer<'a>,
    patience: Patience,
    waiter: Waiter<'a>,
    observer: Observer<'a>,
}

impl Release {
    /// Plans, and carries out the plan if it is like the one that was `approved`, or if none was. Gives the plan.
    ///
    /// When `stop` ends, so does all writing. After that or any failure, the next apply takes up what is left.
    pub async fn apply(
        &self,
        goal: &Goal,
        approved: Option<&Plan>,
        patience: Patience,
        observer: Observer<'_>,
        stop: impl Future<Output = ()>,
    ) -> Fallible<Plan> {
        let mut stop = pin!(async {
            stop.await;
            Diagnostic::error("interrupted", "stopped on request").help("run the command again to finish")
        });
        loop {
            let (plan, seen) = tokio::select! {
                planned = self.plan_unlocked(goal, approved, patience, observer) => planned?,
                stopped = &mut stop => return Err(stopped.into()),
            };
            let writer = Writer { client: &self.client, force_conflicts: plan.work.force_conflicts };
            let waiter = Waiter::new(&self.client, Some(self), &plan.work.redactor, patience.timeout, observer);
            let run = Run { release: self, work: &plan.work, writer, patience, waiter, observer };
            let is_recorded = seen.as_ref().map(|(_, record)| record) == plan.work.outcome.as_ref();
            let mut lock = None;
            if plan.has_changes() || !is_recorded || plan.work.steps.iter().any(|step| step.task.writes()) {
                run.create_home().await?;
                // The lock is had only if the record is still the one that the plan was made from.
                lock = self.lock(seen.as_ref().map(|(version, _)| version.as_str()), &plan.work.intent).await?;
                if lock.is_none() {
                    continue;
                }
            }
            observer(Event::Started(&plan));
            let outcome = tokio::select! {
                biased;
                Some(lost) = async { Some(lock.as_ref()?.keep().await) } => return Err(lost.into()),
                stopped = &mut stop => Err(stopped.into()),
                outcome = run.carry_out(goal, lock.as_ref()) => outcome,
            };
            match (lock, outcome) {
                (Some(lock), Ok(())) => tokio::select! {
                    outcome = run.conclude(lock) => outcome?,
                    stopped = &mut stop => return Err(stopped.into()),
                },
                (Some(lock), Err(errors)) => {
                    lock.abandon().await;
                    return Err(errors);
                }
                (None, outcome) => outcome?,
            }
            return Ok(plan);
        }
    }

    /// A plan, with the record that it was made from and that record's version.
    async fn plan_unlocked(
        &self,
        goal: &Goal,
        approved: Option<&Plan>,
        patience: Patience,
        observer: Observer<'_>,
    ) -> Fallible<(Plan, Option<(String, Record)>)> {
        loop {
            let stored = self.load_unlocked(patience.timeout, observer).await?;
            let seen = stored.as_ref().map(|stored| (stored.version.clone(), stored.record.clone()));
            match self.plan_from(stored, goal, approved).await {
                Ok(plan) if approved.is_none_or(|approved| approved.is_like(&plan)) => return Ok((plan, seen)),
                Ok(_) => {
                    let message = "the sources or the cluster changed after the plan was approved; nothing was written";
                    return Err(Diagnostic::error("stale-plan", message).help("run the command again").into());
                }
                Err(errors) if errors.iter().any(|error| error.code == "unreachable") => return Err(errors),
                // What another apply has half done may look like an error.
                Err(errors) => match self.load().await {
                    Ok(now) if now.as_ref().map(|it| &it.version) != seen.as_ref().map(|(version, _)| version) => {}
                    _ => return Err(errors),
                },
            }
        }
    }
}

impl Run<'_> {
    async fn create_home(&self) -> Fallible<()> {
        match self.work.home {
            Home::Exists => Ok(()),
            Home::Member(index) => {
                let wanted = &self.work.steps[index].wanted;
                let outcome = self.writer.apply(wanted, None, Mode::Write).await;
                outcome.map(drop).map_err(|failure| failure.explain(&wanted.object, &self.work.redactor))
            }
            Home::Plain => {
                let namespace = kinds::namespace_named(self.release.namespace());
                match self
                    .release
                    .client
                    .send(&kinds::namespaces().create("", &namespace.root, MANAGER, Mode::Write))
                    .await
                {
                    Err(error) if !error.has_code(409) => Err(error.into()),
                    _ => Ok(()),
                }
            }
        }
    }

    async fn carry_out(&self, goal: &Goal, lock: Option<&Lock<'_>>) -> Fallible<()> {
        let removals = |chosen: fn(&Removal) -> bool| {
            self.work.removals.iter().filter(|it| chosen(it) && !self.is_home(it)).collect::<Vec<_>>()
        };
        if let Goal::Deploy(..) = goal {
            if self.work.home == Home::Plain {
                (self.observer)(Event::Done {
                    action: Action::Create,
                    id: &kinds::namespace_id(self.release.namespace()),
                });
            }
            self.remove(removals(|removal| removal.is_obstacle)).await?;
            self.deploy().await?;
            self.run_hooks(&self.work.post_hooks).await?;
            return self.remove(removals(|removal| !removal.is_obstacle)).await;
        }
        self.run_hooks(&self.work.pre_hooks).await?;
        if let Some(lock) = lock.filter(|_| !self.work.pre_hooks.is_empty()) {
            // They could not run again, once the objects that they use begin to go.
            lock.save(&self.work.intent.without_hooks(HookEvent::PreDelete)).await?;
        }
        self.remove(removals(|removal| !kinds::is_namespace(&removal.id))).await?;
        self.run_hooks(&self.work.post_hooks).await?;
        self.remove(removals(|removal| kinds::is_namespace(&removal.id))).await
    }

    async fn conclude(&self, lock: Lock<'_>) -> Fallible<()> {
        match (self.work.removals.iter().find(|removal| self.is_home(removal)), &self.work.outcome) {
            // The record goes with its namespace, and until then it remembers that namespace.
            (Some(home), _) => {
                lock.release(Some(
                    &self.work.intent.without_hooks(HookEvent::PreDelete).without_hooks(HookEvent::PostDelete),
                ))
                .await?;
                self.remove(vec![home]).await
            }
            (None, Some(record)) => Ok(lock.release(Some(record)).await?),
            (None, None) => Ok(lock.discard().await?),
        }
    }

    async fn wait(&self, awaited: Vec<Awaited<'_>>) -> Fallible<()> {
        self.waiter.wait(awaited).await.map(drop)
    }

    fn is_home(&self, removal: &Removal) -> bool {
        kinds::is_namespace(&removal.id) && removal.id.name == self.release.namespace()
    }
}

/// Every success, or else every error.
fn all<T>(outcomes: Vec<Fallible<T>>) -> Fallible<Vec<T>> {
    let (mut successes, mut errors) = (Vec::new(), Vec::<Diagnostic>::new());
    for outcome in outcomes {
        match outcome {
            Ok(success) => successes.push(success),
            Err(more) => errors.extend(more),
        }
    }
    errors.dedup();
    if errors.is_empty() { Ok(successes) } else { Err(errors) }
}
