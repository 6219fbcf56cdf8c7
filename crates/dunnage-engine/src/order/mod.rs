//! One dependency graph, and the waves made from it.

mod graph;
mod phases;
mod waves;

pub(crate) use graph::{Graph, Order};
pub(crate) use phases::{phase_of, phased_waves};
