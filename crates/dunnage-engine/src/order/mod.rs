//! One dependency graph, and the waves made from it.

mod graph;
mod waves;

pub(crate) use graph::{Graph, Order};
