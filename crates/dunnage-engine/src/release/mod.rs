//! A release is a named set of objects, with a record on the cluster.
//!
//! `desired` renders sources into a desired state, `plan` compares that with the cluster, and
//! `execute` carries the plan out in a `store` transaction. `goal` and `apply` join those steps.
//! `reconcile` first takes in what Helm has done, and `rollback` plans a stored revision.

mod answers;
mod apply;
mod approval;
mod deploy;
mod desired;
mod execute;
mod goal;
mod handle;
mod helms_render;
mod history;
pub(crate) mod hooks;
mod inspect;
mod leniency;
mod options;
mod ownership;
mod plan;
mod prune;
mod reconcile;
pub(crate) mod remains;
pub(crate) mod revision;
mod rollback;
mod situation;
pub(crate) mod store;
mod test;
mod values;

pub use apply::{ApplyOptions, apply};
pub use approval::Approval;
pub use desired::Input;
pub use goal::{Goal, plan, preview};
pub use handle::Release;
pub use history::{RevisionInfo, RevisionState, StoredRevision, history, revision};
pub use hooks::HookDeletions;
pub use inspect::{Loss, MemberStatus, Status, Summary, forget, list, loss, status, summary};
pub use leniency::Leniency;
pub use options::{HistoryMax, Options, ValuesPolicy, WaitKinds, WaitOptions};
pub use plan::{
    Change, Detail, Entry, Line, Outline, Pending, Plan, PlanDigest, PlannedHook, Retained,
    SharedCrd, Tone, Topic, describe,
};
pub use rollback::Target;
#[cfg(feature = "fuzzing")]
pub use store::fuzzing;
pub use store::{ChartInfo, State};
pub use test::test;
