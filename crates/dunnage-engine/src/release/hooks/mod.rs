//! A chart's hooks: which of them run, what they may clear away, and what the record keeps of them.

mod plan;
mod run;
mod stored;

pub use plan::HookDeletions;
pub(crate) use plan::{HookPlan, HookPlanner};
pub(crate) use run::HookRunner;
pub(crate) use stored::{chart_state, delete_hooks, has_more_to_do, have_changed};
