//! Resources that are one Kubernetes object each. The inputs are the manifest, and the outputs the
//! live object.

mod address;
mod annotations;
mod check;
mod declared;
mod delete;
mod diff;
pub mod file;
pub mod lenient;
mod manager;
mod outputs;
mod preview;
mod read;
mod ready;
pub mod state;
mod write;

pub use address::Address;
pub use check::{ORIGIN, check, random_suffix};
pub use declared::INERT;
pub use delete::{delete, preview_removals};
pub use diff::{Change, changes, diff, exposed, response, warn_of_import};
pub use read::read;
pub use write::{create, update};
