//! Resources that are one Kubernetes object each. The inputs are the manifest, and the outputs the live object.

mod address;
mod annotations;
mod check;
mod condition;
mod declared;
mod diff;
mod read;
mod ready;
mod state;
mod write;

pub use check::check;
pub use diff::{changes, diff, response};
pub use read::read;
pub use state::{is_elsewhere, stamp};
pub use write::{create, delete, update};
