//! The part of a plan that only its execution reads.

use std::collections::HashSet;

use dunnage_manifest::{Object, ObjectId};

use super::new_revision::NewRevision;
use crate::event::Action;
use crate::object::deletion::Deletion;
use crate::object::desired::DesiredObject;
use crate::object::job::JobRun;
use crate::object::write::Existing;
use crate::release::hooks::HookPlan;
use crate::release::options::Options;
use crate::release::prune::Removal;
use crate::release::revision::Revision;
use crate::release::store::{Entry, Record};
use crate::sensitive::Redactor;

#[derive(Default)]
pub(in crate::release) struct Work {
    pub namespace: ReleaseNamespace,
    pub members: Vec<Member>,
    pub removals: Vec<Removal>,
    /// A rollback may delete a stuck Pod of each of these members, which are StatefulSets.
    pub stuck_sets: Vec<usize>,
    /// These are done one after another.
    pub tasks: Vec<Task>,
    /// The record's own namespace goes after the transaction has ended. This is its index among the
    /// removals.
    pub last_removal: Option<usize>,
    /// This is stored before the first write.
    pub intent: Record,
    /// This is stored after the last write. With none, the record is deleted.
    pub outcome: Option<Record>,
    /// This is added to the history.
    pub revision: Option<NewRevision>,
    /// Whether Helm's release of the same name is this one.
    pub is_shared: bool,
    pub options: Options,
    pub redactor: Redactor,
    /// These are the members and all the hooks, as the sources gave them.
    pub rendered: Vec<Object>,
    /// This hides what the render made from secret values, and nothing from the cluster.
    pub rendered_secrets: Redactor,
    /// This is the revision, if its render used the time or new random values.
    pub unsteady_revision: Option<Revision>,
}

/// How the namespace that holds the record comes to be there.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::release) enum ReleaseNamespace {
    #[default]
    Exists,
    /// It is the member at this index.
    Member(usize),
    /// It is created, and is no part of the release.
    Created,
}

/// Members and removals are named by their indices.
pub(in crate::release) enum Task {
    /// These members are written at once.
    Write(Vec<usize>),
    /// These members must be ready before the next task, even if the user waits for nothing.
    Require(Vec<usize>),
    /// These members get a while to be ready, if the user waits at all.
    HeadStart(Vec<usize>),
    /// All members must be ready, if the user waits at all.
    AwaitAll,
    /// A sync wave has ended, so all members so far must be ready, if the user waits at all.
    AwaitPhase,
    RunHooks(Vec<HookPlan>),
    Save(Box<Record>),
    /// The intent is stored again with the Jobs that were just created, so that a kill does not
    /// lose track of them.
    SaveJobRuns,
    /// These removals are sorted by wave.
    Delete(Vec<usize>),
    DeleteHistory,
}

/// A desired object, and what becomes of it.
pub(in crate::release) struct Member {
    pub desired: DesiredObject,
    pub operation: Operation,
    /// Whether the server could not try it, since it waits for another change.
    pub is_untried: bool,
    pub wave: u32,
    /// The members at these indices must be ready first.
    pub depends_on: Vec<usize>,
}

pub(in crate::release) enum Operation {
    Keep(Object),
    /// The object is somebody else's, and serves as it is.
    Share(Object),
    /// The object is a Job that has removed itself, and is not to run again.
    Finished(Option<JobRun>),
    /// No value changes, but which fields are ours does.
    Claim(Existing),
    Create {
        /// This namesake is still being deleted.
        after: Option<Object>,
    },
    Update(Existing),
    Replace(Existing, Box<Deletion>),
}

impl Operation {
    pub(in crate::release) fn action(&self) -> Option<Action> {
        match self {
            Operation::Keep(_)
            | Operation::Share(_)
            | Operation::Finished(_)
            | Operation::Claim(_) => None,
            Operation::Create { .. } => Some(Action::Create),
            Operation::Update(_) => Some(Action::Update),
            Operation::Replace(..) => Some(Action::Replace),
        }
    }

    /// The live object, if the operation writes over it.
    pub(in crate::release) fn existing(&self) -> Option<&Existing> {
        match self {
            Operation::Claim(existing)
            | Operation::Update(existing)
            | Operation::Replace(existing, _) => Some(existing),
            _ => None,
        }
    }

    pub(in crate::release) fn writes(&self) -> bool {
        self.action().is_some() || matches!(self, Operation::Claim(_))
    }
}

impl Member {
    /// The live object, if it is or becomes the release's.
    pub(super) fn live(&self) -> Option<&Object> {
        match &self.operation {
            Operation::Keep(live) => Some(live),
            operation => Some(&operation.existing()?.object),
        }
    }

    pub(in crate::release) fn is_change(&self) -> bool {
        self.operation.action().is_some()
    }

    /// A shared object is in no inventory.
    pub(super) fn entry(&self) -> Option<Entry> {
        let run = match &self.operation {
            Operation::Share(_) => return None,
            Operation::Finished(run) => run.clone(),
            Operation::Keep(live) | Operation::Claim(Existing { object: live, .. }) => {
                JobRun::of(&self.desired.object, live)
            }
            _ => None,
        };
        Some(Entry {
            run,
            is_chart_crd: self.desired.is_shareable,
            ..Entry::new(&self.desired.object, self.wave)
        })
    }
}

impl Work {
    pub(in crate::release) fn hooks(&self) -> impl Iterator<Item = &HookPlan> {
        self.tasks.iter().flat_map(|task| {
            if let Task::RunHooks(hooks) = task {
                &hooks[..]
            } else {
                &[]
            }
        })
    }

    /// Whether anything is to be written, though the plan may show no change. The end of a Job is
    /// worth recording.
    pub(in crate::release) fn needs_transaction(&self, record: Option<&Record>) -> bool {
        record != self.outcome.as_ref()
            || self.revision.is_some()
            || self.members.iter().any(|member| member.operation.writes())
            || self
                .intent
                .inventory
                .iter()
                .any(|entry| entry.run.as_ref().is_some_and(|run| !run.succeeded))
    }

    pub(in crate::release) fn member_ids(&self) -> HashSet<ObjectId> {
        self.members
            .iter()
            .map(|member| member.desired.id.clone())
            .collect()
    }

    pub(super) fn sent(&self) -> impl Iterator<Item = &Object> {
        let changed = self.members.iter().filter(|member| member.is_change());
        changed
            .map(|member| &member.desired.object)
            .chain(self.hooks().map(HookPlan::sent))
    }
}
