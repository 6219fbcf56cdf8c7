//! Objects that are resources of their own, as in Terraform and Pulumi. There is no record, label or lock: the front
//! end's state says what is ours, and deleting the resource deletes the object.

mod catalogs;
mod change;
mod check;
mod drift;
mod fill;
mod manifest;
mod preview;

pub use catalogs::Catalogs;
pub use change::{Written, create, delete, update, wait};
pub use check::Checker;
pub use drift::drift;
pub use fill::fill;
pub use manifest::Manifest;
pub use preview::{Preview, preview};
