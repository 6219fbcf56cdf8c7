//! Fits a release's hooks in among its members.

use std::collections::HashSet;

use dunnage_manifest::ObjectId;
use dunnage_render::{HookEvent, Item};
use dunnage_syntax::Fallible;

use super::compare::Baseline;
use super::comparison::Comparison;
use super::model::PlannedHook;
use super::trial;
use super::work::{Member, Operation};
use crate::event::Action;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::desired::Resolver;
use crate::object::refusal;
use crate::object::write::Existing;
use crate::release::hooks::{HookDeletions, HookPlan, HookPlanner};

/// Plans the hooks that run before and after the members, and settles what they share a name
/// with.
pub(super) async fn plan_hooks(
    baseline: Baseline<'_>,
    items: &[Item],
    [pre, post]: [HookEvent; 2],
    comparison: &mut Comparison,
) -> Fallible<[Vec<HookPlan>; 2]> {
    let Baseline {
        release,
        cluster,
        options,
        ..
    } = baseline;
    let all = items.iter().filter_map(Item::as_hook);
    if options.no_hooks || all.clone().next().is_none() {
        return Ok(Default::default());
    }
    let discovery = cluster.discovery().await?;
    let resolver = Resolver::new(
        &discovery,
        items.iter().map(Item::object),
        release.namespace(),
        &[],
    );
    let members: HashSet<ObjectId> = comparison
        .members
        .iter()
        .map(|member| member.desired.id.clone())
        .collect();
    let planner = HookPlanner::new(release, cluster, &members, options);
    let hooks = [
        planner.plan(all.clone(), pre, &resolver).await?,
        planner.plan(all, post, &resolver).await?,
    ];
    dry_run_hooks(baseline, &hooks, comparison).await?;

    let written: HashSet<ObjectId> = hooks
        .iter()
        .flatten()
        .map(|hook| hook.sent().id())
        .collect();
    for member in comparison
        .members
        .iter_mut()
        .filter(|member| written.contains(&member.desired.id))
    {
        // A hook overwrites a member of the same name.
        if let Operation::Keep(live) = &member.operation {
            member.operation = Operation::Claim(Existing::new(live.clone(), false));
        }
    }
    if pre != HookEvent::PreDelete {
        // A member that has become a hook is the hook's from now on.
        comparison
            .pruning
            .removals
            .retain(|removal| !written.contains(&removal.id));
        comparison
            .pruning
            .retained
            .retain(|(entry, _)| !written.contains(&entry.id()));
    }
    Ok(hooks)
}

async fn dry_run_hooks(
    baseline: Baseline<'_>,
    hooks: &[Vec<HookPlan>],
    comparison: &mut Comparison,
) -> Fallible<()> {
    let changing: HashSet<&ObjectId> = comparison.changes.iter().map(|change| &change.id).collect();
    let created = comparison
        .changes
        .iter()
        .filter(|change| change.action == Action::Create && kinds::is_namespace(&change.id));
    let mut new_namespaces = baseline.new_namespaces(comparison.namespace);
    new_namespaces.extend(created.map(|change| change.id.name.clone()));
    let known = hooks
        .iter()
        .flatten()
        .filter_map(|hook| hook.desired.as_ref());
    let mut forbidden = Vec::new();
    for hook in known.filter(|hook| !changing.contains(&kinds::crd_id(&hook.resource))) {
        if let Some(error) = trial::flaw_in(baseline.release, &new_namespaces, hook).await? {
            let is_forbidden = Cause::behind(&error) == Some(Cause::NoPermission);
            let errors = refusal::explain(error, &hook.object, &comparison.redactor);
            if !is_forbidden {
                return Err(errors);
            }
            forbidden.extend(errors);
        }
    }
    comparison.warn_of_forbidden(forbidden);
    Ok(())
}

pub(super) fn describe_hooks(
    [pre, post]: &[Vec<HookPlan>; 2],
    members: &[Member],
) -> Vec<PlannedHook> {
    let mut planned: Vec<PlannedHook> = Vec::new();
    for (position, hook) in pre.iter().chain(post).enumerate() {
        let id = hook.sent().id();
        let follows_member =
            position >= pre.len() && members.iter().any(|member| member.desired.id == id);
        let will_exist = hook.namesake.is_some()
            || follows_member
            || planned.iter().any(|earlier| earlier.id == id);
        let deletions = HookDeletions {
            before: hook.deletions.before && will_exist,
            ..hook.deletions
        };
        planned.push(PlannedHook::new(hook.event, hook.sent(), deletions));
    }
    planned
}
