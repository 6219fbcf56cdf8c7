//! The one gate that every deletion passes, whatever asks for it.
//!
//! `survey` reads what would go with an object, `rules` decides from that alone, and `gate` joins
//! the two. Only the gate makes a [`Deletion`], and only a `Deletion` sends the request.

mod claims;
mod gate;
mod rules;
mod survey;

pub(crate) use gate::{Deletion, Gate};
pub use rules::{Cascade, RetainReason};
pub(crate) use rules::{DataPolicy, Purpose};
pub use survey::may_take_objects;
