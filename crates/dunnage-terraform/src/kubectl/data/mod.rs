//! The data sources.

mod documents;
mod filenames;
mod kustomize;
mod live;
mod reader;

pub use documents::{FILE_DOCUMENTS, PATH_DOCUMENTS};
pub use filenames::FILENAME_LIST;
pub use kustomize::KUSTOMIZE_DOCUMENTS;
pub use live::LIVE_MANIFEST;
