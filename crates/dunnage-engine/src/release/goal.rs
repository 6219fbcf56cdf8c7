//! Plans the way from a release's record to a goal: it renders the revisions, and has each compared
//! with the cluster.

use std::sync::Arc;

use dunnage_cluster::Client;
use dunnage_syntax::{Code, Diagnostic, Fallible};
use futures::try_join;
use jiff::Timestamp;

use super::approval::{self, Approval};
use super::desired::{Input, render};
use super::handle::Release;
use super::options::Options;
use super::plan::{Baseline, Comparison, Pending, Plan, Planner};
use super::revision::{Finding, Revision};
use super::store::{self, Record};
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::marks;

/// What a release should become.
pub enum Goal {
    Deploy(Arc<Input>, Options),
    Destroy(Options),
}

/// Says what an apply would do. It writes nothing.
pub async fn plan(release: &Release, goal: &Goal) -> Fallible<Plan> {
    let stored = store::load(release).await?;
    let record = stored.as_ref().map(|stored| &stored.record);
    let cluster = Cluster::new(release.client.clone());
    let plan = plan_from(release, &cluster, record, goal, None).await?;
    with_digest(release, &cluster, record, goal, plan).await
}

/// Plans again for an apply.
pub(super) async fn plan_for(
    release: &Release,
    cluster: &Cluster,
    record: Option<&Record>,
    goal: &Goal,
    approval: Approval<'_>,
) -> Fallible<Plan> {
    let plan = plan_from(release, cluster, record, goal, approval.plan()).await?;
    match approval {
        Approval::Digest(_) => with_digest(release, cluster, record, goal, plan).await,
        Approval::Any | Approval::Plan(_) => Ok(plan),
    }
}

async fn with_digest(
    release: &Release,
    cluster: &Cluster,
    record: Option<&Record>,
    goal: &Goal,
    mut plan: Plan,
) -> Fallible<Plan> {
    let input = match goal {
        Goal::Deploy(input, _) => Some(input),
        _ => None,
    };
    plan.digest = Some(approval::digest(release, cluster, record, input, &plan).await?);
    Ok(plan)
}

/// A plan that was `approved` lends its time and its random values, so that the same plan can come
/// out again.
async fn plan_from(
    release: &Release,
    cluster: &Cluster,
    record: Option<&Record>,
    goal: &Goal,
    approved: Option<&Plan>,
) -> Fallible<Plan> {
    if let Some(record) = record {
        record.check_is_ours(release.name())?;
    }
    let has_namespace = async {
        if record.is_some() {
            Ok(true)
        } else {
            has_namespace(release).await
        }
    };
    let (_, has_namespace) = try_join!(async { Ok(cluster.discovery().await?) }, has_namespace)?;
    let (Goal::Deploy(_, options) | Goal::Destroy(options)) = goal;
    let baseline = Baseline {
        release,
        cluster,
        options,
        record,
        has_namespace,
    };
    match goal {
        Goal::Deploy(input, _) => {
            deploy(baseline, input, approved.map(|plan| &plan.work.intent)).await
        }
        Goal::Destroy(_) => {
            Planner(baseline)
                .destroy(record.ok_or_else(|| release.not_found())?)
                .await
        }
    }
}

async fn deploy(
    baseline: Baseline<'_>,
    input: &Arc<Input>,
    approved: Option<&Record>,
) -> Fallible<Plan> {
    let (
        Baseline {
            release,
            cluster,
            options,
            record,
            ..
        },
        planner,
    ) = (baseline, Planner(baseline));
    let now = approved.map_or_else(|| Timestamp::now().as_second(), |intent| intent.time);
    let mut recorded = Revision::recorded(record, now);
    if options.regenerate {
        recorded.generated.regenerate();
    }
    recorded
        .generated
        .extend(approved.map(Record::generated).unwrap_or_default());

    let mut desired = render(release, cluster, input, &recorded).await?;
    let mut compared = baseline.compare(&desired).await;
    let mut pending = planner.pending(&desired);
    // Rendering an install again cannot show an edit to what only an upgrade renders.
    let installed_from = record.and_then(|record| record.inputs.as_ref());
    let is_edited = installed_from.is_some_and(|inputs| Some(inputs) != desired.inputs.as_ref());
    let from_helm = match &compared {
        Ok(comparison) => helm_release(&release.client, comparison).await,
        Err(_) => None,
    };
    let finding = match (&compared, &from_helm) {
        (_, Some((_, number))) => Finding::AdoptsHelm(*number),
        (Ok(comparison), None) if !comparison.has_changes() && pending.is_none() && !is_edited => {
            Finding::Unchanged
        }
        // What fails at the recorded revision may work at the next, as a Pod that is named after it
        // does.
        _ => Finding::Changed,
    };
    if let Some(next) =
        recorded.successor(finding, &desired.generated.clone().unwrap_or_default(), now)
    {
        if desired.generated.is_some() {
            let mut again = render(release, cluster, input, &next).await?;
            again.is_unsteady |= desired.is_unsteady;
            if !again.compares_like(&desired) {
                compared = baseline.compare(&again).await;
            }
            if is_edited && again.has_hook_beyond(&desired) {
                pending.get_or_insert(Pending::ChangedHooks);
            }
            desired = again;
        }
        desired.revision = next;
    }
    let mut plan = planner.deploy(&desired, compared?, pending).await?;
    plan.warnings.extend(from_helm.map(|(warning, _)| warning));
    Ok(plan)
}

/// If the objects are taken over from Helm, this gives a warning to the user and Helm's last
/// revision.
async fn helm_release(client: &Client, comparison: &Comparison) -> Option<(Diagnostic, u64)> {
    let existing = comparison
        .members
        .iter()
        .filter_map(|member| member.operation.existing());
    let (name, namespace) = existing
        .filter(|existing| existing.is_adopted)
        .find_map(|existing| marks::helm_release(&existing.object))?;
    let selector = format!("owner=helm,name={name}");
    let history = client
        .list(
            kinds::secrets()
                .list(namespace)
                .labelled(&selector)
                .metadata_only(),
        )
        .await
        .unwrap_or_default();
    let revision = history
        .iter()
        .filter_map(|secret| secret.label("version")?.parse().ok())
        .max();
    let message = format!(
        "Helm still lists the release {name:?}, and `helm uninstall` would delete its objects"
    );
    let help = format!(
        "after this apply, drop Helm's history with: kubectl delete secret -n {namespace} -l {selector}"
    );
    Some((
        Diagnostic::warning(Code::HelmRelease, message).help(help),
        revision.unwrap_or(1),
    ))
}

/// A user who may not read the namespace is taken at their word.
async fn has_namespace(release: &Release) -> Result<bool, Diagnostic> {
    match release
        .client
        .get(&kinds::namespaces(), &release.id.namespace_id())
        .await
    {
        Ok(Some(namespace)) if kinds::is_terminating(&namespace) => {
            let message = format!(
                "the release's namespace {:?} is being deleted",
                release.namespace()
            );
            Err(Diagnostic::error(Code::NoNamespace, message).help("wait until it is gone"))
        }
        Ok(found) => Ok(found.is_some()),
        Err(error) if Cause::behind(&error) == Some(Cause::NoPermission) => Ok(true),
        Err(error) => Err(error.into()),
    }
}
