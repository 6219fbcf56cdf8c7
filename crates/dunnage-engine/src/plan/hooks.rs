//! Chooses the hooks to run, and those to remember.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use dunnage_manifest::Object;
use dunnage_render::{DeletePolicy, Hook, HookEvent};
use dunnage_syntax::{Code, Diagnostic, Span, json};
use sha2::{Digest, Sha256};

use crate::record::StoredHook;
use crate::wanted::{Resolver, Wanted};

pub(crate) struct HookStep {
    pub event: HookEvent,
    pub wanted: Wanted,
    pub delete_policies: Vec<DeletePolicy>,
}

/// The hooks of one event, in Helm's order: by weight, then by name.
pub(crate) fn for_event(
    hooks: &[&Hook],
    event: HookEvent,
    resolver: &Resolver,
) -> Result<Vec<HookStep>, Diagnostic> {
    let mut chosen: Vec<&&Hook> = hooks
        .iter()
        .filter(|hook| hook.events.contains(&event))
        .collect();
    chosen.sort_by_key(|hook| (hook.weight, hook.object.name()));
    let step = |hook: &&Hook| {
        Ok(HookStep {
            event,
            wanted: resolver.resolve(&hook.object)?,
            delete_policies: hook.delete_policies.clone(),
        })
    };
    chosen.into_iter().map(step).collect()
}

/// There is no command that tests a release or rolls it back.
pub(crate) fn is_runnable(hook: &Hook) -> bool {
    hook.events.iter().any(|event| {
        !matches!(
            event,
            HookEvent::Test | HookEvent::PreRollback | HookEvent::PostRollback
        )
    })
}

/// Covers every hook that may ever run. It is empty where there is none.
pub(super) fn digest(hooks: &[&Hook]) -> String {
    let runnable = hooks.iter().filter(|hook| is_runnable(hook));
    let texts: Vec<String> = runnable
        .map(|hook| json::to_string(&hook.object.root))
        .collect();
    if texts.is_empty() {
        String::new()
    } else {
        BASE64_STANDARD_NO_PAD.encode(Sha256::digest(texts.concat()))
    }
}

/// A destroy has no chart, so it takes its hooks from the record.
pub(crate) fn to_store(hooks: &[&Hook]) -> Vec<StoredHook> {
    let is_for_deletion =
        |event: &HookEvent| matches!(event, HookEvent::PreDelete | HookEvent::PostDelete);
    let store = |hook: &&Hook| StoredHook {
        manifest: json::to_string(&hook.object.root),
        events: hook
            .events
            .iter()
            .copied()
            .filter(is_for_deletion)
            .collect(),
        weight: hook.weight,
        delete_policies: hook.delete_policies.clone(),
    };
    hooks
        .iter()
        .filter(|hook| hook.events.iter().any(is_for_deletion))
        .map(store)
        .collect()
}

pub(crate) fn from_stored(stored: &StoredHook) -> Result<Hook, Diagnostic> {
    let damaged = |_| {
        Diagnostic::error(Code::Record, "a hook in the release's record is damaged")
            .help("give --no-hooks")
    };
    Ok(Hook {
        object: Object::new(json::parse(&stored.manifest, Span::NONE).map_err(damaged)?),
        events: stored.events.clone(),
        weight: stored.weight,
        delete_policies: stored.delete_policies.clone(),
    })
}
