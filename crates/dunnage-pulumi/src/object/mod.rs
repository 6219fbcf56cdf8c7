//! Resources that are one Kubernetes object each. The inputs are the manifest, and the outputs the
//! live object.

mod address;
mod annotations;
mod check;

mod declared;
mod delete;
mod diff;
mod read;
mod ready;
pub mod state;
mod write;

pub use check::check;
pub use delete::{delete, preview_removals};
pub use diff::{changes, diff, response};
pub use read::read;

pub use write::{create, update};
