//! The part of a plan that only its execution reads.

use dunnage_manifest::Object;

use super::{Action, HookStep, Removal};
use crate::record::{Entry, Record};
use crate::redact::Redactor;
use crate::wanted::Wanted;
use crate::write::Existing;

#[derive(Default)]
pub(crate) struct Work {
    pub home: Home,
    pub steps: Vec<Step>,
    pub removals: Vec<Removal>,
    pub pre_hooks: Vec<HookStep>,
    pub post_hooks: Vec<HookStep>,
    /// Stored before the first write.
    pub intent: Record,
    /// Stored after the last write. With none, the record is deleted.
    pub outcome: Option<Record>,
    pub force_conflicts: bool,
    pub notes: Vec<String>,
    pub redactor: Redactor,
}

/// The namespace that holds the record.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Home {
    #[default]
    Exists,
    /// The step at this index creates it.
    Member(usize),
    /// It is created, and is no part of the release.
    Plain,
}

/// What becomes of one wanted object.
pub(crate) struct Step {
    pub wanted: Wanted,
    pub task: Task,
    /// For a creation, this is a namesake that is still being deleted.
    pub existing: Option<Existing>,
    /// Whether the server could not try it, since it waits for another change.
    pub is_untried: bool,
    pub wave: u32,
    /// The steps whose objects must be ready first.
    pub depends_on: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    Keep,
    /// It is somebody else's, and may be shared.
    Share,
    /// No value changes, but which fields are ours does.
    Claim,
    Create,
    Update,
    Replace,
}

impl Task {
    pub(crate) fn action(self) -> Option<Action> {
        match self {
            Task::Keep | Task::Share | Task::Claim => None,
            Task::Create => Some(Action::Create),
            Task::Update => Some(Action::Update),
            Task::Replace => Some(Action::Replace),
        }
    }

    pub(crate) fn writes(self) -> bool {
        !matches!(self, Task::Keep | Task::Share)
    }
}

impl Step {
    pub(crate) fn is_change(&self) -> bool {
        self.task.action().is_some()
    }

    pub(crate) fn entry(&self) -> Entry {
        let id = self.wanted.id.clone();
        let api_version = self.wanted.resource.api_version.clone();
        Entry {
            api_version,
            kind: id.kind,
            namespace: id.namespace,
            name: id.name,
            wave: self.wave,
        }
    }
}

impl Work {
    pub(crate) fn hooks(&self) -> impl Iterator<Item = &HookStep> {
        self.pre_hooks.iter().chain(&self.post_hooks)
    }

    pub(super) fn sent(&self) -> impl Iterator<Item = &Object> {
        let changed = self
            .steps
            .iter()
            .filter(|step| step.is_change())
            .map(|step| &step.wanted);
        changed
            .chain(self.hooks().map(|hook| &hook.wanted))
            .map(|wanted| &wanted.object)
    }
}
