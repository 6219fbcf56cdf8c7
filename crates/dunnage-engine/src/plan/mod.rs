//! Decides every step before any is taken. Planning writes nothing.

mod assess;
mod cure;
mod describe;
mod diff;
mod draft;
mod forecast;
pub(crate) mod hooks;
mod judge;
pub(crate) mod order;
mod ownership;
mod prune;
mod revise;
mod work;

pub use describe::{describe_plan, event_name};
pub(crate) use diff::comparable;
pub use diff::{FieldChange, diff};
use dunnage_manifest::{Object, ObjectId};
use dunnage_render::HookEvent;
use dunnage_syntax::{Diagnostic, Subject};
pub(crate) use hooks::{HookStep, is_runnable};
pub(crate) use prune::{Removal, is_by_removed_webhook};
use serde::Serialize;
pub(crate) use work::{Home, Step, Task, Work};

use crate::{Fallible, Goal, Release};

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub unchanged: usize,
    /// What has left the sources, and yet stays on the cluster. These are not pending changes.
    pub retained: Vec<Retained>,
    /// In the order that they run.
    pub hooks: Vec<PlannedHook>,
    pub pending: Option<Pending>,
    pub warnings: Vec<Diagnostic>,
    pub(crate) work: Work,
}

pub struct Change {
    pub action: Action,
    pub id: ObjectId,
    pub object: Subject,
    /// Empty for a creation or a deletion.
    pub fields: Vec<FieldChange>,
    pub is_adopted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

pub struct Retained {
    pub id: ObjectId,
    pub object: Subject,
    pub hold: Hold,
}

/// Why an object is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    /// It may hold data, and deleting data was not allowed.
    Data,
    KeepPolicy,
    /// Deleting it would delete this too.
    Holds(String),
    ApiDown,
}

pub struct PlannedHook {
    pub event: HookEvent,
    pub id: ObjectId,
    pub object: Subject,
}

/// A change to a chart's release that no object shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pending {
    UnfinishedApply,
    ChangedHooks,
}

impl Plan {
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty() || !self.hooks.is_empty() || self.pending.is_some()
    }

    pub fn count(&self, action: Action) -> usize {
        self.changes
            .iter()
            .filter(|change| change.action == action)
            .count()
    }

    /// What would be written: the objects that change, and the hooks that run.
    pub fn sent(&self) -> impl Iterator<Item = &Object> {
        self.work.sent()
    }

    /// Each chart's NOTES.txt.
    pub fn notes(&self) -> &[String] {
        &self.work.notes
    }

    /// Whether carrying out either would do the same. What the server adds to an object may differ from one dry
    /// run to the next, so it is what we send that is compared.
    pub(crate) fn is_like(&self, other: &Plan) -> bool {
        fn shown(plan: &Plan) -> impl Iterator<Item = impl PartialEq> {
            plan.changes.iter().map(|change| {
                let fields: Vec<_> = change
                    .fields
                    .iter()
                    .map(|field| (&field.path, &field.before))
                    .collect();
                (change.action, &change.id, change.is_adopted, fields)
            })
        }
        shown(self).eq(shown(other)) && self.work.sent().eq(other.work.sent())
    }
}

impl Release {
    pub async fn plan(&self, goal: &Goal) -> Fallible<Plan> {
        self.plan_from(self.load().await?, goal, None).await
    }
}
