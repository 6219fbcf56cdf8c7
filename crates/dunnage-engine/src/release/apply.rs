//! Plans with no lock, and takes the lock only if the plan still holds.

use std::pin::{Pin, pin};
use std::time::Duration;

use dunnage_syntax::{Code, Diagnostic, Fallible};
use tokio::time::{Instant, sleep};

use super::approval::Approval;
use super::execute::{Executor, forbids_writing};
use super::goal::{Goal, plan_for};
use super::handle::Release;
use super::options::{Options, WaitOptions};
use super::plan::Plan;
use super::revision::Predecessor;
use super::rollback::Target;
use super::situation::{HelmOperation, Situation};
use super::store::{self, Stored, Transaction};
use crate::cluster::Cluster;
use crate::event::{Action, Event, Observer};
use crate::object::wait::Waiting;

const LOOKS_AT_HELM_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct ApplyOptions<'a> {
    pub approved: Approval<'a>,
    pub wait: WaitOptions,
    /// A failed upgrade is rolled back, and a failed first install is destroyed.
    pub rollback_on_failure: bool,
    /// This is called with each plan just before it is carried out.
    pub on_start: &'a dyn Fn(&Plan),
    pub observer: Observer<'a>,
}

/// A plan that was begun, and how it ended.
struct Attempt {
    plan: Plan,
    outcome: Fallible<()>,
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
    let attempt = attempt(release, goal, options, stop.as_mut()).await?;
    let Err(mut errors) = attempt.outcome.clone() else {
        return Ok(attempt.plan);
    };
    if options.rollback_on_failure
        && matches!(goal, Goal::Deploy(..))
        && attempt.plan.has_changes()
        && !errors.iter().any(forbids_writing)
    {
        errors.extend(undo(release, &attempt, goal.options(), options, stop).await);
    }
    Err(errors)
}

async fn attempt(
    release: &Release,
    goal: &Goal,
    options: ApplyOptions<'_>,
    mut stop: Pin<&mut impl Future<Output = ()>>,
) -> Fallible<Attempt> {
    loop {
        let (plan, cluster, seen) = tokio::select! {
            planned = plan_unlocked(release, goal, options) => planned?,
            () = &mut stop => return Err(Transaction::interrupted()),
        };
        let release = &if plan.work.is_shared {
            release.shared()
        } else {
            release.clone()
        };
        let executor = Executor::new(
            release,
            &cluster,
            &plan.work,
            options.wait,
            options.observer,
        );
        let (record, mut transaction) = (seen.as_ref().map(|stored| &stored.record), None);
        if plan.has_changes() || plan.work.needs_transaction(record) {
            executor.create_namespace().await?;
            transaction = Transaction::begin(release, seen.as_ref(), &plan.work.intent).await?;
            // Somebody else has applied since the plan was made.
            if transaction.is_none() {
                continue;
            }
        }
        (options.on_start)(&plan);
        let outcome = executor.execute(transaction, &mut stop).await;
        if executor.is_overtaken() {
            continue;
        }
        drop(executor);
        return Ok(Attempt { plan, outcome });
    }
}

/// Undoes an attempt that failed, and says what came of that.
async fn undo(
    release: &Release,
    failed: &Attempt,
    allowed: &Options,
    options: ApplyOptions<'_>,
    stop: Pin<&mut impl Future<Output = ()>>,
) -> Vec<Diagnostic> {
    // What was replaced must be replaced again. Leave to delete data does not cover the way back.
    let changes = failed.plan.changes.iter();
    let replaced = changes.filter(|change| change.action == Action::Replace);
    let mut replace = allowed.replace.clone();
    replace.retain(|selector| replaced.clone().any(|change| selector.matches(&change.id)));
    let allowed = Options {
        force_conflicts: allowed.force_conflicts,
        replace,
        no_hooks: allowed.no_hooks,
        keep_chart_crds: allowed.keep_chart_crds,
        ignore_fields: allowed.ignore_fields.clone(),
        history_max: allowed.history_max,
        ..Options::default()
    };
    let has_adopted = failed.plan.changes.iter().any(|change| change.is_adopted);
    let revision = failed.plan.work.revision.as_ref();
    let goal = match revision.map(|revision| revision.predecessor) {
        Some(Predecessor::None) if !has_adopted => Goal::Destroy(allowed),
        Some(Predecessor::Stored) => Goal::Rollback(Target::before(&failed.plan), allowed),
        _ => {
            let message = "the apply failed, and is not undone: what was there before it is in no stored revision";
            return Diagnostic::error(Code::Rollback, message).into();
        }
    };
    let options = ApplyOptions {
        approved: Approval::Any,
        ..options
    };
    let undone = attempt(release, &goal, options, stop).await;
    let (message, errors) = match undone.and_then(|done| done.outcome.map(|()| done.plan.restores))
    {
        Ok(Some(number)) => (
            format!("the apply failed, and was rolled back to revision {number}"),
            Vec::new(),
        ),
        Ok(None) => (
            "the install failed, and the release was destroyed".into(),
            Vec::new(),
        ),
        Err(errors) => ("the apply failed, and could not be undone".into(), errors),
    };
    [vec![Diagnostic::error(Code::Rollback, message)], errors].concat()
}

/// Gives a plan, with the cluster and the record that it was made from.
async fn plan_unlocked(
    release: &Release,
    goal: &Goal,
    options: ApplyOptions<'_>,
) -> Fallible<(Plan, Cluster, Option<Stored>)> {
    let (timeout, observer) = (options.wait.timeout, options.observer);
    let version = |stored: &Option<Stored>| stored.as_ref().map(|stored| stored.version.clone());
    let (mut helm_operation, mut waits_since) = (HelmOperation::Stops, None);
    loop {
        let stored = store::load_unlocked(release, Waiting { timeout, observer }).await?;
        let record = stored.as_ref().map(|stored| &stored.record);
        let cluster = Cluster::new(release.client.clone());
        let planning = async {
            let situation =
                Situation::read(release, &cluster, record, goal.options(), helm_operation);
            plan_for(&situation.await?, stored.as_ref(), goal, options.approved).await
        };
        let has = |errors: &[Diagnostic], code| errors.iter().any(|error| error.code == code);
        match planning.await {
            Ok(plan) => {
                options.approved.check(&plan)?;
                return Ok((plan, cluster, stored));
            }
            Err(errors) if has(&errors, Code::Unreachable) => return Err(errors),
            Err(errors) if has(&errors, Code::Locked) => {
                let since = waits_since.get_or_insert_with(|| {
                    observer(Event::WaitingForLock { holder: "Helm" });
                    Instant::now()
                });
                match goal {
                    _ if since.elapsed() < timeout => sleep(LOOKS_AT_HELM_EVERY).await,
                    Goal::Deploy(..) => return Err(errors),
                    // A killed Helm never ends its revision, and these are the ways out.
                    Goal::Rollback(..) | Goal::Destroy(_) => helm_operation = HelmOperation::Passes,
                }
            }
            // What another apply has half done may look like an error.
            Err(errors) => match store::load(release).await {
                Ok(now) if version(&now) != version(&stored) => {}
                _ => return Err(errors),
            },
        }
    }
}
