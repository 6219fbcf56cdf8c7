//! Waits for objects by looking at them again and again. A look is a few LISTs, however many
//! objects there are, and has no watch to expire or connection to keep.
//!
//! While an object is not ready, `pods` reads its Pods, `trouble` says what is wrong with them,
//! `culprit` finds the field behind that, and `diagnosis` puts it in words.

mod awaited;
mod culprit;
mod diagnosis;
mod logs;
mod pods;
mod trouble;
mod waiter;

pub(crate) use awaited::{Awaited, Until};
pub(crate) use diagnosis::diagnose_live;
pub use waiter::Waiting;
pub(crate) use waiter::{LONGEST_FAREWELL, PodRemover, Waiter};
