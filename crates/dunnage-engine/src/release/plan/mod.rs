//! Decides every step before any is taken. Planning writes nothing, and knows no sources.
//!
//! `object_planner` decides about one object, `compare` about all of them, and `planner` adds the
//! hooks and the records. `schedule` puts all that in order.

mod compare;
mod comparison;
mod deferred;
mod describe;
mod digest;
mod model;
mod new_revision;
mod object_planner;
mod planner;
mod schedule;
mod unblock;
mod work;

pub(super) use compare::Baseline;
pub(super) use comparison::Comparison;
pub use describe::{Line, Tone, describe};
pub use digest::PlanDigest;
pub(super) use digest::{DigestKey, SteadyRender};
pub use model::{Change, Pending, Plan, PlannedHook, Retained};
pub(super) use new_revision::NewRevision;
pub(super) use planner::Planner;
pub(super) use work::{Member, Operation, ReleaseNamespace, Task, Work};
