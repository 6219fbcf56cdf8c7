//! Progress, for a front end to show as it likes.

use dunnage_manifest::ObjectId;
use dunnage_render::HookEvent;
use dunnage_syntax::Diagnostic;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

pub enum Event<'a> {
    WaitingForLock {
        holder: &'a str,
    },
    Done {
        action: Action,
        id: &'a ObjectId,
    },
    HookStarted {
        event: HookEvent,
        id: &'a ObjectId,
    },
    /// These objects are still waited for, each for its reason. It is sent after each look at the
    /// cluster.
    Waiting(&'a [(ObjectId, String)]),
    /// An object's Pods are in trouble, and the wait goes on. If the trouble lasts, the wait's error
    /// says it again.
    Stuck(Diagnostic),
    Warning(Diagnostic),
}

pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);

/// The name that Helm gives the event, such as `pre-install`.
pub fn event_name(event: HookEvent) -> String {
    word_for(event)
}

/// Gives the word under which a variant is stored.
pub(crate) fn word_for(variant: impl Serialize) -> String {
    let word = serde_json::to_value(variant).unwrap_or_default();
    word.as_str().unwrap_or_default().into()
}
