//! Sources whose objects a front end applies one by one, each as a resource of its own. The front end keeps the
//! inventory. What is left for the engine is their order, and a chart's revision, generated values and hooks.

mod chart;
mod order;
mod steps;

pub use chart::{Capabilities, ChartRelease};
pub use order::{Place, arrange, is_custom, scope_of};
pub use steps::{Rollout, Uninstall};

pub use crate::kinds::{holds_data, is_crd, is_kept};
