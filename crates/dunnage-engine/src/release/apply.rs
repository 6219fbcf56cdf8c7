//! Plans with no lock, and takes the lock only if the plan still holds.

use std::pin::pin;

use dunnage_syntax::{Code, Fallible};

use super::approval::Approval;
use super::execute::Executor;
use super::goal::{Goal, plan_for};
use super::handle::Release;
use super::options::WaitOptions;
use super::plan::Plan;
use super::store::{self, Stored, Transaction};
use crate::cluster::Cluster;
use crate::event::Observer;
use crate::object::wait::Waiting;

#[derive(Clone, Copy)]
pub struct ApplyOptions<'a> {
    pub approved: Approval<'a>,
    pub wait: WaitOptions,
    /// This is called with the plan just before it is carried out.
    pub on_start: &'a dyn Fn(&Plan),
    pub observer: Observer<'a>,
}

/// Plans, carries the plan out, and gives it.
///
/// When `stop` ends, so does all writing. After that or any failure, the next apply takes up what
/// is left.
pub async fn apply(
    release: &Release,
    goal: &Goal,
    options: ApplyOptions<'_>,
    stop: impl Future<Output = ()>,
) -> Fallible<Plan> {
    let mut stop = pin!(stop);
    loop {
        let (plan, cluster, seen) = tokio::select! {
            planned = plan_unlocked(release, goal, options) => planned?,
            () = &mut stop => return Err(Transaction::interrupted()),
        };
        let executor = Executor::new(
            release,
            &cluster,
            &plan.work,
            options.wait,
            options.observer,
        );
        let mut transaction = None;
        if plan.has_changes()
            || plan
                .work
                .needs_transaction(seen.as_ref().map(|stored| &stored.record))
        {
            executor.create_namespace().await?;
            transaction = Transaction::begin(release, seen.as_ref(), &plan.work.intent).await?;
            // Somebody else has applied since the plan was made.
            if transaction.is_none() {
                continue;
            }
        }
        (options.on_start)(&plan);
        executor.execute(transaction, &mut stop).await?;
        drop(executor);
        return Ok(plan);
    }
}

/// Gives a plan, with the cluster and the record that it was made from.
async fn plan_unlocked(
    release: &Release,
    goal: &Goal,
    options: ApplyOptions<'_>,
) -> Fallible<(Plan, Cluster, Option<Stored>)> {
    let ApplyOptions {
        approved,
        wait,
        observer,
        ..
    } = options;
    let version = |stored: &Option<Stored>| stored.as_ref().map(|stored| stored.version.clone());
    loop {
        let stored = store::load_unlocked(
            release,
            Waiting {
                timeout: wait.timeout,
                observer,
            },
        )
        .await?;
        let cluster = Cluster::new(release.client.clone());
        match plan_for(
            release,
            &cluster,
            stored.as_ref().map(|stored| &stored.record),
            goal,
            approved,
        )
        .await
        {
            Ok(plan) => {
                approved.check(&plan)?;
                return Ok((plan, cluster, stored));
            }
            Err(errors) if errors.iter().any(|error| error.code == Code::Unreachable) => {
                return Err(errors);
            }
            // What another apply has half done may look like an error.
            Err(errors) => match store::load(release).await {
                Ok(now) if version(&now) != version(&stored) => {}
                _ => return Err(errors),
            },
        }
    }
}
