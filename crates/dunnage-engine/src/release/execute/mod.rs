//! Carries out a plan's tasks in their order. It does no more than the plan shows. Where the
//! cluster may have changed since, it asks the gate again, and then does less or fails.

mod anchors;
mod cleanup;
mod executor;
mod held_back;
mod journal;
mod outcomes;
mod remove;
mod stale_pods;
mod write;

pub(super) use executor::{Executor, forbids_writing};
