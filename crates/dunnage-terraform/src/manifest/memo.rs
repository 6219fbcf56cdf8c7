//! What the provider remembers of an object, besides its attributes.

use dunnage_engine::standalone::Successor;
use serde::{Deserialize, Serialize};

use super::write_only::Outline;

/// The private state. Stored memos must open in every later version.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memo {
    /// The identity of the object's cluster.
    pub cluster: Option<String>,
    #[serde(rename = "writer")]
    pub last_applier: LastApplier,
    /// Where `manifest_wo` has put values.
    pub write_only: Option<Outline>,
    /// Whether the last change was written, and its wait failed.
    pub is_unfinished: bool,
    /// The plan of a creation sets this. Terraform hands that plan to the deletion too, if the two
    /// are a replacement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<Successor>,
}

/// Who last applied the object.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LastApplier {
    /// hashicorp/kubernetes, whose field manager is ours, and may own fields that the manifest
    /// never set.
    #[default]
    Predecessor,
    /// It was imported, and the next update takes its fields over.
    Another,
    Dunnage,
}
