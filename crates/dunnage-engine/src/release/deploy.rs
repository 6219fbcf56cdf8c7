//! Plans the deployment of sources: it renders the revisions, and has each compared with the
//! cluster.

use std::sync::Arc;

use dunnage_render::UnusedValues;
use dunnage_syntax::{Code, Diagnostic, Fallible};
use jiff::Timestamp;

use super::answers;
use super::desired::{DesiredState, Input, render};
use super::handle::Release;
use super::helms_render;
use super::options::Options;
use super::plan::{Baseline, Comparison, Pending, Plan, planner};
use super::reconcile::{Kinship, Past};
use super::revision::Finding;
use super::situation::Situation;
use super::store::Record;
use super::values;
use crate::kinds;
use crate::object::marks;

/// A plan that was `approved` lends its intent's time and random values, so that the same plan can
/// come out again.
pub(super) async fn plan(
    situation: &Situation<'_>,
    input: &Arc<Input>,
    approved: Option<&Record>,
) -> Fallible<(Plan, Past)> {
    let now = approved.map_or_else(|| Timestamp::now().as_second(), |intent| intent.time);
    let (cluster, options, kinship) = (situation.cluster, situation.options, situation.kinship());
    let render_recorded = async |past: &Past| {
        let mut recorded = past.revision(now);
        if options.regenerate {
            recorded.generated.regenerate();
        }
        (recorded.generated).extend(approved.map(Record::generated).unwrap_or_default());
        recorded.reused = values::reused(past, options.values).await?;
        render(&past.release, cluster, input, &recorded, UnusedValues::Find).await
    };
    let mut past = match kinship {
        Kinship::Shared | Kinship::Former => situation.shared().await?,
        Kinship::Namesake if situation.may_adopt() => situation.shared().await?,
        Kinship::Namesake | Kinship::None => situation.apart(),
    };
    // Only a render tells whether the source is a chart.
    let mut desired = render_recorded(&past).await?;
    let is_for_helm = desired.is_for_helm(&past.release);
    match (is_for_helm, past.release.id.is_shared, kinship) {
        (true, false, Kinship::Namesake) => return Err(situation.needs_adoption().into()),
        (true, false, _) => past.release = past.release.shared(),
        (false, true, Kinship::Namesake | Kinship::Former) => {
            past = situation.apart();
            desired = render_recorded(&past).await?;
        }
        _ => {}
    }
    let mut if_upgraded =
        helms_render::restore(&past, cluster, input, options, &mut desired).await?;
    let forgotten = values::check(&past, options.values, kinship, &desired).await?;
    let spared = situation.spared_crds(&past);
    let baseline = situation.baseline(&past, &spared, is_for_helm);
    let mut plan = settle(baseline, input, desired, now).await?;
    plan.warnings.extend(forgotten);
    let is_said = |warning: &Diagnostic| {
        plan.warnings
            .iter()
            .any(|said| said.message == warning.message)
    };
    if_upgraded.retain(|warning| plan.has_changes() && !is_said(warning));
    plan.warnings.extend(if_upgraded);
    Ok((plan, past))
}

/// `desired` repeats the recorded revision. If anything would change, the next one is planned.
async fn settle(
    baseline: Baseline<'_>,
    input: &Arc<Input>,
    mut desired: DesiredState,
    now: i64,
) -> Fallible<Plan> {
    let (release, cluster, record) = (baseline.release, baseline.cluster, baseline.record);
    let recorded = desired.revision.clone();
    let mut compared = baseline.compare(&desired).await;
    let mut pending = planner::pending(baseline, &desired);
    let is_current = pending.is_none() && compared.as_ref().is_ok_and(|found| !found.has_changes());
    if !is_current && let Some(unchanged) = answers::restore(baseline, input, &mut desired).await {
        (compared, pending) = (Ok(unchanged), None);
    }
    // An upgrade that has another cause brings back the Jobs that are gone.
    let upgrading = Options {
        force_revision: true,
        ..baseline.options.clone()
    };
    let mut comparer = baseline;
    if let Ok(comparison) = &compared
        && comparison.passes_over_job()
        && (comparison.has_changes() || pending.is_some())
    {
        comparer.options = &upgrading;
        compared = comparer.compare(&desired).await;
    }
    // Rendering an install again cannot show an edit to what only an upgrade renders.
    let installed_from = record.and_then(|record| record.inputs.as_ref());
    let is_edited = installed_from.is_some_and(|inputs| Some(inputs) != desired.inputs.as_ref());
    let from_helm = match &compared {
        Ok(comparison) => adopted_from_helm(release, comparison).await,
        Err(_) => None,
    };
    let finding = match (&compared, &from_helm) {
        (_, Some((number, _))) => Finding::AdoptsHelm(*number),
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
            let unused_values = UnusedValues::after(&desired.diagnostics);
            let mut again = render(release, cluster, input, &next, unused_values).await?;
            again.is_unsteady |= desired.is_unsteady;
            if !again.compares_like(&desired) {
                compared = comparer.compare(&again).await;
            }
            if is_edited && again.has_hook_beyond(&desired) {
                pending.get_or_insert(Pending::ChangedHooks);
            }
            desired = again;
        }
        desired.revision = next;
    }
    let mut plan = planner::deploy(baseline, &desired, compared?, pending).await?;
    plan.warnings
        .extend(from_helm.and_then(|(_, warning)| warning));
    Ok(plan)
}

/// If adopted objects have Helm's marks, this gives Helm's last revision. It also gives a warning if
/// Helm's release stays apart from this one.
async fn adopted_from_helm(
    release: &Release,
    comparison: &Comparison,
) -> Option<(u64, Option<Diagnostic>)> {
    let existing = comparison
        .members
        .iter()
        .filter_map(|member| member.operation.existing());
    let (name, namespace) = existing
        .filter(|existing| existing.is_adopted)
        .find_map(|existing| marks::helm_release(&existing.object))?;
    let selector = format!("owner=helm,name={name}");
    let history = release
        .client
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
    let is_same =
        release.id.is_shared && (name, namespace) == (release.name(), release.namespace());
    let warning = Diagnostic::warning(Code::HelmRelease, message).help(help);
    Some((revision.unwrap_or(1), (!is_same).then_some(warning)))
}
