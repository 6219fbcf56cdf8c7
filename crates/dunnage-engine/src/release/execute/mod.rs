//! Carries out a plan's tasks in their order. It does no more than the plan shows. Where the
//! cluster may have changed since, it asks the gate again, and then does less or fails.

mod anchors;
mod executor;
mod journal;
mod outcomes;
mod remove;
mod write;

pub(super) use executor::Executor;
