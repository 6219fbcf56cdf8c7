//! The data sources.

mod documents;
mod filenames;
mod kustomize;
mod live;

pub use documents::{FileDocuments, PathDocuments};
pub use filenames::FilenameList;
pub use kustomize::KustomizeDocuments;
pub use live::LiveManifest;
