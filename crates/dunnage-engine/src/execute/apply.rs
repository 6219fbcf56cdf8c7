//! Plans with no lock, and takes the lock only if the plan still holds.

use std::pin::pin;

use dunnage_syntax::{Code, Diagnostic};

use super::Run;
use crate::record::Record;
use crate::wait::Waiter;
use crate::write::Writer;
use crate::{Event, Fallible, Goal, Observer, Patience, Plan, Release};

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
            Diagnostic::error(Code::Interrupted, "stopped on request")
                .help("run the command again to finish")
        });
        loop {
            let (plan, seen) = tokio::select! {
                planned = self.plan_unlocked(goal, approved, patience, observer) => planned?,
                stopped = &mut stop => return Err(stopped.into()),
            };
            let writer = Writer {
                client: &self.client,
                force_conflicts: plan.work.force_conflicts,
            };
            let waiter = Waiter::new(
                &self.client,
                Some(self),
                &plan.work.redactor,
                patience.timeout,
                observer,
            );
            let run = Run {
                release: self,
                work: &plan.work,
                writer,
                patience,
                waiter,
                observer,
            };
            let is_recorded = seen.as_ref().map(|(_, record)| record) == plan.work.outcome.as_ref();
            let mut lock = None;
            if plan.has_changes()
                || !is_recorded
                || plan.work.steps.iter().any(|step| step.task.writes())
            {
                run.create_home().await?;
                // The lock is had only if the record is still the one that the plan was made from.
                lock = self
                    .lock(
                        seen.as_ref().map(|(version, _)| version.as_str()),
                        &plan.work.intent,
                    )
                    .await?;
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
            let seen = stored
                .as_ref()
                .map(|stored| (stored.version.clone(), stored.record.clone()));
            match self.plan_from(stored, goal, approved).await {
                Ok(plan) if approved.is_none_or(|approved| approved.is_like(&plan)) => {
                    return Ok((plan, seen));
                }
                Ok(_) => {
                    let message = "the sources or the cluster changed after the plan was approved; nothing was written";
                    return Err(Diagnostic::error(Code::StalePlan, message)
                        .help("run the command again")
                        .into());
                }
                Err(errors) if errors.iter().any(|error| error.code == Code::Unreachable) => {
                    return Err(errors);
                }
                // What another apply has half done may look like an error.
                Err(errors) => match self.load().await {
                    Ok(now)
                        if now.as_ref().map(|it| &it.version)
                            != seen.as_ref().map(|(version, _)| version) => {}
                    _ => return Err(errors),
                },
            }
        }
    }
}
