use dunnage_manifest::ObjectId;
use dunnage_render::HookEvent;
use dunnage_syntax::Diagnostic;

use crate::{Action, Plan};

/// Progress, for a front end to show as it likes.
pub enum Event<'a> {
    WaitingForLock {
        holder: &'a str,
    },
    /// This plan is about to be carried out.
    Started(&'a Plan),
    Done {
        action: Action,
        id: &'a ObjectId,
    },
    HookStarted {
        event: HookEvent,
        id: &'a ObjectId,
    },
    /// What is still being waited for, and why. Sent after each look at the cluster.
    Waiting(&'a [(ObjectId, String)]),
    Warning(Diagnostic),
}

pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);
