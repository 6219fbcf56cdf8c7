//! A release is a named set of objects, with a record on the cluster.
//!
//! `desired` renders sources into a desired state, `plan` compares that with the cluster, and
//! `execute` carries the plan out in a `store` transaction. `goal` and `apply` join those steps.

mod apply;
mod approval;
mod desired;
mod execute;
mod goal;
mod handle;
pub(crate) mod hooks;
mod inspect;
mod options;
mod ownership;
mod plan;
mod prune;
pub(crate) mod remains;
pub(crate) mod revision;
pub(crate) mod store;

pub use apply::{ApplyOptions, apply};
pub use approval::Approval;
pub use desired::Input;
pub use goal::{Goal, plan};
pub use handle::Release;
pub use hooks::HookDeletions;
pub use inspect::{Loss, MemberStatus, Status, Summary, forget, list, loss, status, summary};
pub use options::{Options, WaitOptions};
pub use plan::{Change, Line, Pending, Plan, PlanDigest, PlannedHook, Retained, Tone, describe};
pub use store::State;
