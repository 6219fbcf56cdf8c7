//! Ties an apply to a plan that somebody has reviewed.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy, has_errors};

use super::desired::{Input, render};
use super::handle::Release;
use super::plan::{DigestKey, Plan, PlanDigest, SteadyRender};
use super::revision::Revision;
use super::store::Record;
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::cause::Cause;

/// Which plan an apply may carry out.
#[derive(Clone, Copy)]
pub enum Approval<'a> {
    Any,
    /// This plan was made in the same process. The apply keeps its time and its random values.
    Plan(&'a Plan),
    Digest(&'a PlanDigest),
}

impl<'a> Approval<'a> {
    pub(super) fn plan(self) -> Option<&'a Plan> {
        match self {
            Approval::Plan(plan) => Some(plan),
            Approval::Any | Approval::Digest(_) => None,
        }
    }

    pub(super) fn check(self, plan: &Plan) -> Result<(), Diagnostic> {
        let holds = match self {
            Approval::Any => true,
            Approval::Plan(approved) => approved.is_like(plan),
            Approval::Digest(approved) => {
                let digest = plan.digest.as_ref();
                digest.is_some_and(|digest| digest.agrees_with(approved))
            }
        };
        if holds {
            return Ok(());
        }
        let message =
            "the sources or the cluster changed after the plan was approved; nothing was written";
        Err(Diagnostic::error(Code::StalePlan, message).remedy(Remedy::RunAgain))
    }
}

/// Gives a plan's digest. If the `input` used the time or new random values, it is rendered again
/// with stand-ins for those.
pub(super) async fn digest(
    release: &Release,
    cluster: &Cluster,
    record: Option<&Record>,
    input: Option<&Arc<Input>>,
    plan: &Plan,
) -> Fallible<PlanDigest> {
    let (work, key) = (&plan.work, key(release).await?);
    let claims = plan
        .changes
        .iter()
        .flat_map(|change| &change.cascade.claims);
    let Some((input, revision)) = input.zip(work.unsteady_revision.as_ref()) else {
        let steady = SteadyRender {
            objects: &work.rendered,
            redactor: work.rendered_secrets.clone(),
        };
        return Ok(PlanDigest::new(&release.id, work, claims, steady, &key));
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
    let desired = render(release, cluster, input, &revision).await?;
    let (objects, redactor): (Vec<Object>, _) = if has_errors(&desired.diagnostics) {
        // The chart looks into what it draws, so masks take the place of the stand-ins.
        let redactor = work.rendered_secrets.clone();
        let masked = work.rendered.iter().map(|object| redactor.object(object));
        (masked.map(Object::new).collect(), redactor)
    } else {
        (desired.objects(), desired.redactor())
    };
    let steady = SteadyRender {
        objects: &objects,
        redactor,
    };
    Ok(PlanDigest::new(&release.id, work, claims, steady, &key))
}

async fn key(release: &Release) -> Fallible<DigestKey> {
    let (client, id) = (&release.client, &release.id);
    let uid = |object: Object| object.text(&["metadata", "uid"]).to_owned();
    if let Some(record) = client.get(&kinds::secrets(), &id.record_id()).await? {
        return Ok(DigestKey::Record(uid(record)));
    }
    for name in [release.namespace(), "kube-system"] {
        let id = kinds::namespace_id(name);
        match client.get(&kinds::namespaces(), &id).await {
            Ok(Some(namespace)) => return Ok(DigestKey::Namespace(Some(uid(namespace)))),
            Ok(None) => {}
            Err(error) if Cause::behind(&error) == Some(Cause::NoPermission) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(DigestKey::Namespace(None))
}
