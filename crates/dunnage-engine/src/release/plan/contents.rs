//! Adds to a plan what a reviewer needs beyond its steps. All of it is masked.

use std::cell::LazyCell;
use std::collections::HashMap;

use dunnage_manifest::{Object, ObjectId};
use dunnage_render::Hook;
use dunnage_schema::SERVER_SET;

use super::crd_schema;
use super::model::{Plan, PlannedHook, SharedCrd};
use super::work::{Member, Operation, Work};
use crate::event::Action;
use crate::kinds;
use crate::object::diff::{FieldChange, diff};
use crate::object::digest::digest;
use crate::release::hooks::{self, HookDeletions};
use crate::release::store::Record;
use crate::sensitive::Redactor;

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

/// Adds the manifest of each object that is created, and of each hook.
pub(in crate::release) fn add_manifests(plan: &mut Plan, record: Option<&Record>) {
    let (work, redactor) = (&plan.work, redactor(&plan.work));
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
    let chart = record.and_then(|record| record.chart.as_ref());
    let known = chart.map_or(&[][..], |chart| &chart.upgrade_hooks);
    for (planned, hook) in plan.hooks.iter_mut().zip(work.hooks()) {
        let sent = hook.sent();
        let is_namesake =
            |other: &&Object| other.kind() == sent.kind() && other.name() == sent.name();
        let mut rendered = work.rendered.iter().filter(is_namesake).peekable();
        planned.is_unchanged =
            rendered.peek().is_some() && rendered.all(|hook| known.contains(&digest([hook])));
        planned.manifest = Some(redactor.object(sent));
    }
    let stored = |record: Option<&Record>| -> Vec<Hook> {
        let hooks = record.and_then(|record| hooks::delete_hooks(record).ok());
        hooks.unwrap_or_default()
    };
    let (old, new) = (stored(record), stored(work.outcome.as_ref()));
    for hook in new
        .iter()
        .filter(|hook| !old.iter().any(|old| old.object == hook.object))
    {
        plan.stored_hooks
            .extend(hook.events.iter().map(|event| PlannedHook {
                manifest: Some(redactor.object(&hook.object)),
                ..PlannedHook::new(*event, &hook.object, HookDeletions::default())
            }));
    }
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
