//! Adds to a plan what a reviewer needs beyond its steps. All of it is masked.

use std::cell::LazyCell;
use std::collections::HashMap;

use dunnage_manifest::{Object, ObjectId};
use dunnage_render::{Hook, Item};
use dunnage_schema::SERVER_SET;

use super::crd_schema;
use super::model::{Plan, PlannedHook, SharedCrd};
use super::work::{Member, Operation, Work};
use crate::event::Action;
use crate::kinds;
use crate::object::diff::{FieldChange, diff};
use crate::object::marks::HOOK_OF;
use crate::release::hooks::{self, HookDeletions};
use crate::release::revision::hook_events;
use crate::release::store::{Body, Record};
use crate::sensitive::Redactor;

const EVENTS: &str = "helm.sh/hook";
/// Kustomize spells its hashes with these letters.
const KUSTOMIZE_HASH: &str = "2456789bcdfghkmt";

/// Compares each generated object with its predecessor, and each shared CRD with the chart's.
pub(in crate::release) fn add_comparisons(plan: &mut Plan) {
    let work = &plan.work;
    let redactor = LazyCell::new(|| redactor(work));
    let redacted = |mut fields: Vec<FieldChange>| {
        fields.iter_mut().for_each(|field| field.redact(&redactor));
        fields
    };
    for Member {
        desired, operation, ..
    } in &work.members
    {
        match operation {
            Operation::Share(live) => {
                let fields = redacted(crd_schema::spec_changes(live, &desired.object));
                plan.shared.extend((!fields.is_empty()).then(|| SharedCrd {
                    id: desired.id.clone(),
                    object: desired.object.subject(),
                    fields,
                    schema: crd_schema::changes(live, &desired.object),
                }));
            }
            Operation::Create { .. } => {
                if let Some(old) = predecessor(work, &desired.id)
                    && let Some(change) = plan
                        .changes
                        .iter_mut()
                        .find(|change| change.id == desired.id)
                {
                    let [before, after] = [old, &desired.object].map(|object| {
                        let mut object = object.clone();
                        for field in SERVER_SET.into_iter().chain(["name"]) {
                            object.root.remove_at(&["metadata", field]);
                        }
                        object
                    });
                    change.fields = redacted(diff(&before, &after, false));
                    change.predecessor = Some(old.subject());
                }
            }
            _ => {}
        }
    }
}

/// Adds the manifest of each object that is created, and of each hook. `last` is the deployed
/// revision.
pub(in crate::release) fn add_manifests(
    plan: &mut Plan,
    record: Option<&Record>,
    last: Option<&Body>,
) {
    let (work, mut redactor) = (&plan.work, redactor(&plan.work));
    let old_items = last.and_then(Body::items).unwrap_or_default();
    if let Some(last) = last {
        redactor = redactor.and(last.redactor(&old_items));
    }
    let members = work.members.iter().map(|member| &member.desired);
    let members: HashMap<&ObjectId, &Object> = members
        .map(|desired| (&desired.id, &desired.object))
        .collect();
    for change in &mut plan.changes {
        if matches!(change.action, Action::Create | Action::Replace) {
            let namespace = kinds::namespace_named(&change.id.name);
            let object = members.get(&change.id).copied().unwrap_or(&namespace);
            change.manifest = Some(redactor.object(object));
        }
    }
    let differences = |old: &[&Hook], new: &Object| {
        // Hooks for different events may share a name.
        let is_like = |old: &&&Hook| {
            is_namesake(&old.object, new) && old.object.annotation(EVENTS) == new.annotation(EVENTS)
        };
        let mut found = old.iter().filter(is_like);
        let old = found.next().filter(|_| found.next().is_none())?;
        let mut fields = diff(&old.object, new, false);
        fields.iter_mut().for_each(|field| field.redact(&redactor));
        Some(fields)
    };
    // Nobody has reviewed a hook that the last apply did not run.
    let last = last.filter(|last| !last.extras().skips_hooks);
    let events = last.map(|last| hook_events(!last.rendering().is_install));
    let has_run = |hook: &&Hook| {
        events
            .iter()
            .flatten()
            .any(|event| hook.events.contains(event))
    };
    let ran: Vec<&Hook> = old_items
        .iter()
        .filter_map(Item::as_hook)
        .filter(has_run)
        .collect();
    for (planned, hook) in plan.hooks.iter_mut().zip(work.hooks()) {
        let mut rendered = hook.object.clone();
        rendered
            .root
            .remove_at(&["metadata", "annotations", HOOK_OF]);
        planned.fields = differences(&ran, &rendered);
        planned.manifest = Some(redactor.object(hook.sent()));
    }
    let [old, new] = [record, work.outcome.as_ref()].map(|record| {
        let hooks = record.and_then(|record| hooks::delete_hooks(record).ok());
        hooks.unwrap_or_default()
    });
    for hook in new.iter().filter(|hook| !old.contains(hook)) {
        let fields = differences(&Vec::from_iter(&old), &hook.object);
        if fields.as_ref().is_none_or(|fields| !fields.is_empty()) {
            plan.stored_hooks
                .extend(hook.events.iter().map(|event| PlannedHook {
                    manifest: Some(redactor.object(&hook.object)),
                    fields: fields.clone(),
                    ..PlannedHook::new(*event, &hook.object, HookDeletions::default())
                }));
        }
    }
}

fn is_namesake(hook: &Object, other: &Object) -> bool {
    let prefixes = [hook, other].map(|hook| hook.text(&["metadata", "generateName"]));
    hook.id() == other.id() && prefixes[0] == prefixes[1]
}

fn redactor(work: &Work) -> Redactor {
    let members = work.members.iter();
    let overwritten = members.filter_map(|member| Some(&member.operation.existing()?.object));
    let removed = work.removals.iter().map(|removal| removal.deletion.live());
    let known = work.redactor.clone().and(work.rendered_secrets.clone());
    known.with_secrets(work.rendered.iter().chain(overwritten).chain(removed))
}

/// Finds the one ConfigMap or Secret that is deleted and whose name differs only in its hash.
fn predecessor<'a>(work: &'a Work, id: &ObjectId) -> Option<&'a Object> {
    let stem = without_hash(id)?;
    let removals = work.removals.iter();
    let mut found = removals.filter(|removal| without_hash(&removal.id).as_ref() == Some(&stem));
    let only = found.next().filter(|_| found.next().is_none())?;
    Some(only.deletion.live())
}

fn without_hash(id: &ObjectId) -> Option<ObjectId> {
    let (stem, hash) = id.name.rsplit_once('-')?;
    let is_digit = |letter: char| letter.is_ascii_hexdigit() || KUSTOMIZE_HASH.contains(letter);
    let is_generated = hash.len() >= 6 && hash.chars().all(is_digit);
    (is_generated && (id.is("", "ConfigMap") || id.is("", "Secret")))
        .then(|| ObjectId::new("", &id.kind, &id.namespace, stem))
}
