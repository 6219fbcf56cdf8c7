//! Carries out a plan's tasks in their order. It chooses nothing: it can only fail where the cluster has changed.

mod executor;
mod outcomes;
mod remove;
mod write;

pub(super) use executor::Executor;
