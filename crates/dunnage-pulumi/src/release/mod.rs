//! `helm.v3.Release`: a chart as one resource. It is a release that we share with Helm, and its
//! state is laid out as pulumi-kubernetes' is.

mod change;
mod check;
mod deployment;
mod diff;
mod state;

pub use change::{create, delete, update};
pub use check::check;
pub use diff::diff;
pub use state::read;
