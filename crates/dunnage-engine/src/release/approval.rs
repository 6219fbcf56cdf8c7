//! Ties an apply to a plan that somebody has reviewed.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_render::UnusedValues;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy, has_errors};

use super::desired::{Input, render};
use super::handle::Release;
use super::plan::{Plan, PlanDigest, SteadyRender, Work, add_digest, add_manifests};
use super::reconcile::Past;
use super::revision::Revision;
use super::store::{Record, Stored};
use crate::cluster::Cluster;

/// Which plan an apply may carry out.
#[derive(Clone, Copy)]
pub enum Approval<'a> {
    Any,
    /// This plan was made in the same process. The apply keeps its time and its random values.
    Plan(&'a Plan),
    Digest(&'a PlanDigest),
    /// The front end says whether the plan does no more than one that it has shown.
    Check(&'a dyn Fn(&Plan) -> bool),
}

impl<'a> Approval<'a> {
    pub(super) fn plan(self) -> Option<&'a Plan> {
        match self {
            Approval::Plan(plan) => Some(plan),
            Approval::Any | Approval::Digest(_) | Approval::Check(_) => None,
        }
    }

    pub(super) fn check(self, plan: &Plan) -> Result<(), Diagnostic> {
        plan.check_permission()?;
        let holds = match self {
            Approval::Any => true,
            Approval::Plan(approved) => approved.is_like(plan),
            Approval::Digest(approved) => plan.digest.as_ref() == Some(approved),
            Approval::Check(holds) => holds(plan),
        };
        if holds {
            return Ok(());
        }
        let message =
            "the sources or the cluster changed after the plan was approved; nothing was written";
        let error = Diagnostic::error(Code::StalePlan, message);
        Err(match self {
            Approval::Digest(_) | Approval::Check(_) => {
                error.help("make a new plan, and review it")
            }
            Approval::Any | Approval::Plan(_) => error.remedy(Remedy::RunAgain),
        })
    }
}

/// Adds the manifests that a reviewer reads.
pub(super) async fn illustrate(plan: &mut Plan, past: &Past) {
    let last = match plan.hooks.is_empty() && plan.pending.is_none() {
        true => None,
        false => past.history.last_deployed(&past.release).await,
    };
    add_manifests(plan, past.record.as_ref(), last.as_ref());
}

/// Also adds the digest that they approve. The plan was made from the `stored` record.
pub(super) async fn prepare(
    plan: &mut Plan,
    cluster: &Cluster,
    past: &Past,
    stored: Option<&Stored>,
    input: Option<&Arc<Input>>,
) -> Fallible<()> {
    let (release, record) = (&past.release, past.record.as_ref());
    let steady = steady_render(release, cluster, record, input, &plan.work).await?;
    illustrate(plan, past).await;
    add_digest(plan, &release.id, stored.map(|stored| &*stored.uid), steady);
    Ok(())
}

/// If the `input` used the time or new random values, it is rendered again with stand-ins for them.
async fn steady_render(
    release: &Release,
    cluster: &Cluster,
    record: Option<&Record>,
    input: Option<&Arc<Input>>,
    work: &Work,
) -> Fallible<SteadyRender> {
    let Some((input, revision)) = input.zip(work.unsteady_revision.as_ref()) else {
        return Ok(SteadyRender {
            objects: work.rendered.clone(),
            redactor: work.rendered_secrets.clone(),
        });
    };
    let mut revision = Revision {
        time: record.map_or(0, |record| record.time),
        generated: record.map(Record::generated).unwrap_or_default(),
        ..revision.clone()
    };
    if work.options.regenerate {
        revision.generated.regenerate();
    }
    revision.generated.use_stand_ins();
    let desired = render(release, cluster, input, &revision, UnusedValues::IGNORED).await?;
    let (objects, redactor): (Vec<Object>, _) = if has_errors(&desired.diagnostics) {
        // The chart looks into what it draws, so masks take the place of the stand-ins.
        let redactor = work.rendered_secrets.clone();
        let masked = work.rendered.iter().map(|object| redactor.object(object));
        (masked.map(Object::new).collect(), redactor)
    } else {
        (desired.objects(), desired.redactor())
    };
    Ok(SteadyRender { objects, redactor })
}
