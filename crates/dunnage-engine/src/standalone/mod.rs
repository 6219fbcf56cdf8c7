//! Objects that are resources of their own, as in Terraform and Pulumi. There is no record, label
//! or lock: the front end's state says what is ours, and removing the resource deletes the object.

mod catalogs;
mod change;
mod check;
mod delete;
mod drift;
mod fill;
mod find;
mod last_applied;
mod listings;
mod manifest;
mod preview;
mod relinquish;
mod restart;
mod route;
mod wait;

pub use catalogs::Catalogs;
pub use change::{Written, create, create_or_update, update};
pub use check::Checker;
pub use delete::{DeleteUntil, Successor, delete, preview_deletion};
pub use drift::drift;
pub use fill::fill;
pub use find::{Presence, Stored, find, refresh, warm_up};
pub use last_applied::LastApplied;
pub use listings::Listings;
pub use manifest::{Manifest, Nulls};
pub use preview::{Preview, preview};
pub use relinquish::{appliers, is_shared, relinquish};
pub use restart::delete_pods_of;
pub use route::Route;
pub use wait::{explain_interruption, wait};

pub use crate::object::desired::{Blanks, encode_string_data, stored_form};
pub use crate::object::fields::{Grown, Holdings, was_written_client_side, without_nulls};
pub use crate::object::lenient::{forgive, may_pass_server_side};
