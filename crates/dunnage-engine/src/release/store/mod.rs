//! What is stored of a release on the cluster, and how one writer at a time changes it.

mod body;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod history;
mod lock;
mod record;
pub(crate) mod secret;
mod transaction;

pub use body::ChartInfo;
pub(crate) use body::{Body, Contents, Extras, Heading, NEVER_FINISHED, Phase, Rendering};
pub(crate) use history::{History, Slot, Store};
pub(crate) use lock::{is_held, load_unlocked};
pub use record::State;
pub(crate) use record::{ChartState, Entry, Fingerprint, HelmLink, Newest, Record, StoredHook};
pub(crate) use secret::{Stored, load};
pub(crate) use transaction::{Ending, Transaction};
