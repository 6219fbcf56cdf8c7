//! Kubernetes objects, and the files that they are read from. Knows nothing of schemas or the
//! network.

mod documents;
mod files;
pub mod gap;
mod object;
mod read;
mod secrets;
pub mod sops;

pub use documents::parse as parse_documents;
pub use files::{Disk, Entry, EntryKind, Files};
pub use object::{Object, ObjectId, split_api_version};
pub use read::{Manifests, load, objects_of, read, unreadable};
pub use secrets::in_text as text_may_hold_secret;
