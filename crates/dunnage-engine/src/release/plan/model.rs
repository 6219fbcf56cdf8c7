//! A plan, as plain data.

use dunnage_manifest::{Object, ObjectId};
use dunnage_render::HookEvent;
use dunnage_syntax::{Diagnostic, Node, Subject};
use serde::Serialize;

use super::digest::PlanDigest;
use super::work::Work;
use crate::event::Action;
use crate::object::deletion::{Cascade, RetainReason};
use crate::object::diff::FieldChange;
use crate::release::hooks::HookDeletions;
use crate::release::store::ChartInfo;

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub unchanged: usize,
    /// These have left the sources, and yet stay on the cluster. They are not pending changes.
    pub retained: Vec<Retained>,
    /// These are in the order that they run.
    pub hooks: Vec<PlannedHook>,
    pub pending: Option<Pending>,
    /// The apply stores a revision of this number. It may do so with no other change, as when only
    /// the values differ.
    pub revision: Option<u64>,
    /// A rollback restores this revision.
    pub restores: Option<u64>,
    /// This is the release's one chart.
    pub chart: Option<ChartInfo>,
    /// These are the user's values for the charts, unmasked.
    pub values: Option<Node>,
    /// A destroy leaves the record, with its generated values, for the sake of this.
    pub record_stays_for: Option<String>,
    /// Each chart's NOTES.txt.
    pub notes: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// An apply that was given no digest does not compute one.
    pub digest: Option<PlanDigest>,
    pub(in crate::release) work: Work,
}

pub struct Change {
    pub action: Action,
    pub id: ObjectId,
    pub object: Subject,
    /// A creation or a deletion has none.
    pub fields: Vec<FieldChange>,
    pub is_adopted: bool,
    /// A deletion or a replacement takes these along.
    pub cascade: Cascade,
}

pub struct Retained {
    pub id: ObjectId,
    pub object: Subject,
    pub reason: RetainReason,
}

pub struct PlannedHook {
    pub event: HookEvent,
    pub id: ObjectId,
    pub object: Subject,
    /// `before` is set only if there will be something to delete.
    pub deletions: HookDeletions,
}

/// A change to a chart's release that no object shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pending {
    UnfinishedApply,
    ChangedHooks,
    /// The user has asked for a new revision, as by a rollback.
    NewRevision,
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

    /// Gives what would be written: the objects that change, and the hooks that run.
    pub fn sent(&self) -> impl Iterator<Item = &Object> {
        self.work.sent()
    }

    /// Whether carrying out either would do the same. What the server adds to an object may differ
    /// from one dry run to the next, so it is what we send that is compared.
    pub(in crate::release) fn is_like(&self, other: &Plan) -> bool {
        fn shown(plan: &Plan) -> impl Iterator<Item = impl PartialEq> {
            plan.changes.iter().map(|change| {
                let fields: Vec<_> = change
                    .fields
                    .iter()
                    .map(|field| (&field.path, &field.before))
                    .collect();
                (
                    change.action,
                    &change.id,
                    change.is_adopted,
                    fields,
                    &change.cascade.claims,
                )
            })
        }
        // A leftover that has gone by itself needs no new approval.
        let deletes_no_more = |(approved, hook): (&PlannedHook, &PlannedHook)| {
            approved.deletions.before || !hook.deletions.before
        };
        shown(self).eq(shown(other))
            && self.sent().eq(other.sent())
            && self.hooks.iter().zip(&other.hooks).all(deletes_no_more)
    }
}

impl Change {
    pub(super) fn new(action: Action, object: &Object) -> Change {
        Change {
            action,
            id: object.id(),
            object: object.subject(),
            fields: Vec::new(),
            is_adopted: false,
            cascade: Cascade::default(),
        }
    }
}
