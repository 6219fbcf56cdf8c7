//! What is stored of a release on the cluster, and how one writer at a time changes it.

mod lock;
mod record;
pub(crate) mod secret;
mod transaction;

pub(crate) use lock::load_unlocked;
pub use record::State;
pub(crate) use record::{ChartState, Entry, Fingerprint, Record, StoredHook};
pub(crate) use secret::{Stored, load};
pub(crate) use transaction::{Ending, Transaction};
