//! A plan, as plain data.

use dunnage_manifest::{Object, ObjectId};
use dunnage_render::{HookEvent, SensitiveField};
use dunnage_syntax::{Code, Diagnostic, Node, Severity, Subject};
use serde::Serialize;

use super::crd_schema::SchemaChange;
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
    /// These delete hooks are new or changed. They are stored, and only a destroy runs them.
    pub stored_hooks: Vec<PlannedHook>,
    pub shared: Vec<SharedCrd>,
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
    /// These values gave the changed fields their old content. Only a preview that traces values
    /// has them, and not if the newest revision has failed or cannot be read.
    pub old_values: Option<Node>,
    /// A destroy leaves the record, with its generated values, for the sake of this.
    pub record_stays_for: Option<String>,
    /// Each chart's NOTES.txt.
    pub notes: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// These fields hold secrets that are too short to mask by their text. They are not masked.
    pub sensitive_fields: Vec<SensitiveField>,
    /// These stretches are made from the user's values, if those are traced. They are not masked.
    pub given_fields: Vec<SensitiveField>,
    /// An apply that was given no digest does not compute one.
    pub digest: Option<PlanDigest>,
    pub(in crate::release) work: Work,
}

pub struct Change {
    pub action: Action,
    pub id: ObjectId,
    pub object: Subject,
    /// A deletion has none. A creation has those in which it differs from its predecessor.
    pub fields: Vec<FieldChange>,
    /// A generated ConfigMap or Secret takes the place of this one, whose name has another hash.
    pub predecessor: Option<Subject>,
    /// This is what a creation or a replacement sends, masked. A plan with no digest has none.
    pub manifest: Option<Node>,
    /// This sums up the `fields` of a CRD's schemas.
    pub schema: Vec<SchemaChange>,
    /// Whether another plan would give the object this name too.
    pub has_stable_name: bool,
    /// Whether others may create the object first, and it then serves as it is.
    pub is_shared: bool,
    pub is_adopted: bool,
    /// A deletion or a replacement takes these along.
    pub cascade: Cascade,
}

/// A chart's CRD that exists outside the release, and differs.
pub struct SharedCrd {
    pub id: ObjectId,
    pub object: Subject,
    /// These lead from the live CRD to the chart's.
    pub fields: Vec<FieldChange>,
    pub schema: Vec<SchemaChange>,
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
    /// This is what is sent, masked. A plan with no digest has none.
    pub manifest: Option<Node>,
    /// If the hook was a part of the last apply's plan too, it differs from that in these fields.
    pub fields: Option<Vec<FieldChange>>,
    /// Whether another plan would give the hook this name too.
    pub has_stable_name: bool,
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

    /// A user who may only read can make a plan, but not begin to carry it out.
    pub(in crate::release) fn check_permission(&self) -> Result<(), Diagnostic> {
        let mut warnings = self.warnings.iter();
        match warnings
            .find(|warning| warning.code == Code::Forbidden)
            .cloned()
        {
            Some(mut error) => {
                (error.severity, error.help) = (Severity::Error, None);
                Err(error)
            }
            None => Ok(()),
        }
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

impl PlannedHook {
    pub(super) fn new(event: HookEvent, object: &Object, deletions: HookDeletions) -> PlannedHook {
        PlannedHook {
            event,
            id: object.id(),
            object: object.subject(),
            deletions,
            manifest: None,
            fields: None,
            has_stable_name: !object.name().is_empty(),
        }
    }
}

impl Change {
    pub(super) fn new(action: Action, object: &Object) -> Change {
        Change {
            action,
            id: object.id(),
            object: object.subject(),
            fields: Vec::new(),
            predecessor: None,
            manifest: None,
            schema: Vec::new(),
            has_stable_name: true,
            is_shared: false,
            is_adopted: false,
            cascade: Cascade::default(),
        }
    }
}
