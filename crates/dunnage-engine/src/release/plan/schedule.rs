//! Puts a plan's writes, waits, hooks and deletions in order. It sends no request.

use std::collections::{BTreeMap, BTreeSet};

use dunnage_manifest::ObjectId;
use dunnage_render::HookEvent;

use super::work::{Member, Task};
use crate::kinds::{self, Stage};
use crate::order::phase_of;
use crate::release::hooks::HookPlan;
use crate::release::prune::Removal;
use crate::release::store::Record;

pub(super) fn deploy(
    members: &[Member],
    removals: &[Removal],
    obstacles: &[(ObjectId, usize)],
    [pre, post]: [Vec<HookPlan>; 2],
) -> Vec<Task> {
    // Hooks need their namespaces, and a chart's `crds/`. Those have no wave, and so go first.
    let wave_of = |member: &Member| {
        let precedes_hooks = member.wave == 0
            && (kinds::is_namespace(&member.desired.id) || member.desired.is_shareable);
        (!precedes_hooks).then_some(member.wave)
    };
    let mut waves: BTreeMap<Option<u32>, Vec<usize>> = BTreeMap::from([(None, Vec::new())]);
    for (index, member) in members.iter().enumerate() {
        waves.entry(wave_of(member)).or_default().push(index);
    }
    // An obstacle goes as late as it can, unless it is admission's and so may block the hooks too.
    let (mut early, mut last) = (BTreeMap::<Option<u32>, Vec<usize>>::new(), Vec::new());
    for (index, removal) in removals.iter().enumerate() {
        let blocked = obstacles
            .iter()
            .filter(|(id, _)| *id == removal.id)
            .map(|&(_, member)| wave_of(&members[member]));
        match blocked.min() {
            Some(wave) => early
                .entry(wave.filter(|_| removal.id.group != kinds::ADMISSION))
                .or_default()
                .push(index),
            None => last.push(index),
        }
    }
    let (mut tasks, mut pre) = (Vec::new(), Some(pre));
    let mut phase = 0;
    for (wave, indices) in waves {
        if phase_of(wave.unwrap_or(0)) > phase {
            phase = phase_of(wave.unwrap_or(0));
            tasks.push(Task::AwaitPhase);
        }
        let changing = || {
            indices
                .iter()
                .map(|&index| &members[index])
                .filter(|member| member.is_change())
        };
        let dependencies: BTreeSet<usize> = changing()
            .flat_map(|member| member.depends_on.iter().copied())
            .collect();
        let crds = indices
            .iter()
            .copied()
            .filter(|&index| kinds::is_crd(&members[index].desired.id))
            .collect();
        tasks.push(Task::Require(dependencies.into_iter().collect()));
        tasks.push(Task::HeadStart(servers_behind(members, changing())));
        tasks.extend(early.remove(&wave).map(Task::Delete));
        let starts_job = changing().any(|member| kinds::removes_itself(&member.desired.object));
        tasks.push(Task::Write(indices));
        tasks.extend(starts_job.then_some(Task::SaveJobRuns));
        tasks.push(Task::Require(crds));
        tasks.extend(pre.take().map(Task::RunHooks));
    }
    tasks.extend([Task::AwaitAll, Task::RunHooks(post), Task::Delete(last)]);
    tasks
}

/// `last_removal` is left out, since it goes after the record.
pub(super) fn destroy(
    removals: &[Removal],
    last_removal: Option<usize>,
    intent: &Record,
    [pre, post]: [Vec<HookPlan>; 2],
) -> Vec<Task> {
    let others = (0..removals.len()).filter(|&index| Some(index) != last_removal);
    let (namespaces, rest) = others.partition(|&index| kinds::is_namespace(&removals[index].id));
    let mut tasks = Vec::new();
    if !pre.is_empty() {
        // They could not run again, once the objects that they use begin to go.
        tasks.extend([
            Task::RunHooks(pre),
            Task::Save(Box::new(intent.without_hooks(HookEvent::PreDelete))),
        ]);
    }
    tasks.extend([
        Task::Delete(rest),
        Task::RunHooks(post),
        Task::DeleteHistory,
        Task::Delete(namespaces),
    ]);
    tasks
}

/// Finds the workloads that the Services of these webhooks and APIServices select.
fn servers_behind<'a>(
    members: &[Member],
    changing: impl Iterator<Item = &'a Member>,
) -> Vec<usize> {
    let mut servers = BTreeSet::new();
    let all = || members.iter().map(|member| &member.desired);
    for extension in changing
        .map(|member| &member.desired)
        .filter(|desired| kinds::stage(&desired.id) == Stage::Extensions)
    {
        let root = &extension.object.root;
        let webhooks = root
            .items_at(&["webhooks"])
            .iter()
            .filter_map(|webhook| webhook.at(&["clientConfig", "service"]));
        for reference in webhooks.chain(root.at(&["spec", "service"])) {
            let [namespace, name] =
                ["namespace", "name"].map(|field| reference.str_at(&[field]).unwrap_or_default());
            let service_id = ObjectId::new("", "Service", namespace, name);
            let service = all().find(|desired| desired.id == service_id);
            let Some(selector) =
                service.and_then(|service| service.object.root.at(&["spec", "selector"]))
            else {
                continue;
            };
            let selected = all().enumerate().filter(|(_, workload)| {
                workload.id.namespace == namespace && kinds::selects(selector, &workload.object)
            });
            servers.extend(selected.map(|(index, _)| index));
        }
    }
    servers.into_iter().collect()
}
