//! `dunnage_manifest`, which is `kubernetes_manifest` too: one object, written as a value.
//!
//! Only `manifest` is ever sent, and drift is shown by rewriting it. `object` is only read, and is planned from the
//! configuration and the prior state alone, since Terraform plans twice and both plans must agree.

mod apply;
mod arguments;
mod import;
mod masking;
mod object;
mod pattern;
mod plan;
mod read;
mod schema;
mod wait;
mod write_only;

pub use apply::apply;
use dunnage_engine::Fallible;
pub use import::{identity, import};
pub use plan::plan;
pub use read::{read, upgrade};
pub use schema::{identity_schema, schema};
use serde::{Deserialize, Serialize};

use self::arguments::Arguments;
use self::write_only::Outline;
use crate::cty::Value;
use crate::provider::Wording;

pub const WORDING: Wording = Wording {
    object_argument: Some("manifest"),
    advice: Some(advice),
};

/// The private state. Stored memos must open in every later version.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Memo {
    /// The identity of the object's cluster.
    cluster: Option<String>,
    writer: Writer,
    /// Where `manifest_wo` has put values.
    write_only: Option<Outline>,
    /// Whether the last update was written, and its wait failed.
    is_unfinished: bool,
}

/// Who last applied the object.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Writer {
    /// hashicorp/kubernetes, whose field manager is ours, and may own fields that the manifest never set.
    #[default]
    Predecessor,
    /// It was imported, and the next update takes its fields over.
    Another,
    Dunnage,
}

pub fn validate(config: &Value) -> Fallible<()> {
    Ok(Arguments::read(&config.to_node())?.validate()?)
}

fn advice(help: &str) -> String {
    if help.contains("--force-conflicts") {
        return "leave it out of `manifest`, or take it with `force_conflicts = true` in a `field_manager` block"
            .into();
    }
    help.replace("or add it to the sources", "and name it in `depends_on`")
}
