//! Kubernetes objects, and the files that they are read from. Knows nothing of schemas or the network.

mod files;
mod object;

pub use files::{Disk, Entry, EntryKind, Files};
pub use object::{Object, ObjectId, split_api_version};
