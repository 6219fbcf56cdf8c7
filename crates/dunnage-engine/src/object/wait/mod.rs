//! Waits for objects by looking at them again and again. A look is a few LISTs, however many
//! objects there are, and has no watch to expire or connection to keep.

mod stuck;
mod waiter;

pub use waiter::Waiting;
pub(crate) use waiter::{Awaited, Until, Waiter};
