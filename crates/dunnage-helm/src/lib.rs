//! Helm charts, rendered as Helm 4.2 renders them. Reads through [`dunnage_manifest::Files`], and knows no network.

mod hook;
mod release;

pub use dunnage_template::Generated;
pub use hook::{DeletePolicy, Hook, HookEvent};
pub use release::{ApiVersions, Lookup, Release, Rendered};
