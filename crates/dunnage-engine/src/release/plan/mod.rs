//! Decides every step before any is taken. Planning writes nothing, and knows no sources.
//!
//! `object_planner` decides about one object, `compare` about all of them, and `planner` adds the
//! hooks and the records. `schedule` puts all that in order. `contents` and `coverage` add
//! what a review needs, and `describe` puts a plan in words.

mod compare;
mod comparison;
mod contents;
mod coverage;
mod crd_schema;
mod deferred;
mod describe;
mod digest;
mod hook_steps;
mod immutable;
mod model;
mod new_revision;
mod object_planner;
pub(super) mod planner;
mod prediction;
mod records;
mod schedule;
mod stored_manifests;
mod trial;
mod unblock;
mod unmatched;
mod work;

pub(super) use compare::Baseline;
pub(super) use comparison::Comparison;
pub(super) use contents::{add_comparisons, add_manifests};
pub(super) use coverage::{SteadyRender, add_digest};
pub use describe::{Detail, Entry, Line, Outline, Tone, Topic, describe};
pub use digest::PlanDigest;
pub use model::{Change, Pending, Plan, PlannedHook, Retained, SharedCrd};
pub(super) use new_revision::NewRevision;
pub(super) use work::{Member, Operation, ReleaseNamespace, Task, Work};
