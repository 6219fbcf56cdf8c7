//! Plans the way from a release's record to a goal.

use std::sync::Arc;

use dunnage_syntax::{Code, Fallible, Severity};
use futures::future::LocalBoxFuture;

use super::approval::{self, Approval};
use super::deploy;
use super::desired::Input;
use super::handle::Release;
use super::options::Options;
use super::plan::{Plan, add_comparisons, planner};
use super::reconcile::Past;
use super::rollback::{self, Target};
use super::situation::{HelmOperation, Situation};
use super::store::{self, Record, Stored};
use super::values;
use crate::cluster::Cluster;

/// What a release should become.
pub enum Goal {
    Deploy(Arc<Input>, Options),
    Rollback(Target, Options),
    Destroy(Options),
}

impl Goal {
    pub(super) fn options(&self) -> &Options {
        let (Goal::Deploy(_, options) | Goal::Rollback(_, options) | Goal::Destroy(options)) = self;
        options
    }
}

/// Says what an apply would do. It writes nothing.
pub async fn plan(release: &Release, goal: &Goal) -> Fallible<Plan> {
    let (stored, cluster) = (
        store::load(release).await?,
        Cluster::new(release.client.clone()),
    );
    let (plan, past) = plan_afresh(release, &cluster, stored.as_ref(), goal).await?;
    for_review(&cluster, &past, stored.as_ref(), goal, plan).await
}

/// Like [`plan`], for a plan that is only shown. It has no digest, and does not say which names are
/// stable, since finding those may take a second render.
pub async fn preview(release: &Release, goal: &Goal) -> Fallible<Plan> {
    let (stored, cluster) = (
        store::load(release).await?,
        Cluster::new(release.client.clone()),
    );
    let (mut plan, past) = plan_afresh(release, &cluster, stored.as_ref(), goal).await?;
    approval::illustrate(&mut plan, &past).await;
    if matches!(goal, Goal::Deploy(input, _) if input.request.chart.trace_values)
        && plan.changes.iter().any(|change| !change.fields.is_empty())
    {
        plan.old_values = values::deployed(&past).await;
    }
    Ok(plan)
}

async fn plan_afresh(
    release: &Release,
    cluster: &Cluster,
    stored: Option<&Stored>,
    goal: &Goal,
) -> Fallible<(Plan, Past)> {
    let record = stored.map(|stored| &stored.record);
    let situation = Situation::read(
        release,
        cluster,
        record,
        goal.options(),
        HelmOperation::Passes,
    );
    plan_from(&situation.await?, goal, None).await
}

/// Plans again for an apply.
pub(super) async fn plan_for(
    situation: &Situation<'_>,
    stored: Option<&Stored>,
    goal: &Goal,
    approval: Approval<'_>,
) -> Fallible<Plan> {
    let intent = approval.plan().map(|plan| &plan.work.intent);
    let (plan, past) = plan_from(situation, goal, intent).await?;
    match approval {
        Approval::Digest(_) | Approval::Check(_) => {
            for_review(situation.cluster, &past, stored, goal, plan).await
        }
        Approval::Any | Approval::Plan(_) => Ok(plan),
    }
}

async fn for_review(
    cluster: &Cluster,
    past: &Past,
    stored: Option<&Stored>,
    goal: &Goal,
    mut plan: Plan,
) -> Fallible<Plan> {
    let input = match goal {
        Goal::Deploy(input, _) => Some(input),
        _ => None,
    };
    approval::prepare(&mut plan, cluster, past, stored, input).await?;
    Ok(plan)
}

/// The box has the planner compiled once, and not again for each front end.
fn plan_from<'a>(
    situation: &'a Situation<'_>,
    goal: &'a Goal,
    approved: Option<&'a Record>,
) -> LocalBoxFuture<'a, Fallible<(Plan, Past)>> {
    Box::pin(async move {
        let (mut plan, past) = match goal {
            Goal::Deploy(input, _) => deploy::plan(situation, input, approved).await?,
            Goal::Rollback(target, _) => rollback::plan(situation, target).await?,
            Goal::Destroy(_) => {
                let past = situation.existing().await?;
                let record = past
                    .record
                    .as_ref()
                    .ok_or_else(|| past.release.not_found())?;
                let spared = situation.spared_crds(&past);
                let baseline = situation.baseline(&past, &spared, false);
                (planner::destroy(baseline, record).await?, past)
            }
        };
        add_comparisons(&mut plan);
        plan.warnings.extend(past.helm_is_busy().map(|mut busy| {
            (busy.severity, busy.code) = (Severity::Warning, Code::HelmRelease);
            busy
        }));
        Ok((plan, past))
    })
}
