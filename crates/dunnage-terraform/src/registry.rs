//! The resource types and data sources that the provider serves.

use dunnage_syntax::{Code, Diagnostic};

use crate::data::{LiveObject, LiveObjects, Render};
use crate::manifest::ManifestResource;
use crate::release::ReleaseResource;
use crate::resource::{DataSource, ResourceType};

pub const RESOURCE_TYPES: [&dyn ResourceType; 2] = [&ManifestResource, &ReleaseResource];
pub const DATA_SOURCES: [&dyn DataSource; 3] = [&LiveObject, &LiveObjects, &Render];

pub fn resource_type(name: &str) -> Result<&'static dyn ResourceType, Diagnostic> {
    let found = RESOURCE_TYPES
        .into_iter()
        .find(|kind| kind.names().contains(&name));
    found.ok_or_else(|| {
        Diagnostic::error(Code::Usage, format!("dunnage has no resource type {name}")).help(
            "keep hashicorp/kubernetes for it, and name dunnage in the `provider` of each manifest",
        )
    })
}

pub fn data_source(name: &str) -> Result<&'static dyn DataSource, Diagnostic> {
    let found = DATA_SOURCES
        .into_iter()
        .find(|source| source.names().contains(&name));
    found
        .ok_or_else(|| Diagnostic::error(Code::Usage, format!("dunnage has no data source {name}")))
}
