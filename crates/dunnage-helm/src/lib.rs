//! Helm charts, rendered as Helm 4.2 renders them. Reads through [`dunnage_manifest::Files`], and
//! knows no network.
//!
//! ```no_run
//! use dunnage_helm::{Chart, Draws, ReleaseContext, SetKind, Values};
//! # fn main() -> Result<(), dunnage_syntax::Diagnostic> {
//! let sources = dunnage_syntax::Sources::new();
//! let chart = Chart::load(&dunnage_manifest::Disk, &sources, "charts/web".as_ref())?;
//! let mut values = Values::default();
//! values.set(&sources, SetKind::Typed, "replicas=3")?;
//! let release = ReleaseContext::new("web", "default");
//! let rendered = dunnage_helm::render(&sources, &chart, &values, &release, &mut Draws::default());
//! # Ok(())
//! # }
//! ```

mod chart;
mod documents;
mod glob;
mod hook;
mod instance;
mod jobs;
mod objects;
mod release;
mod render;
mod text;
mod trail;
mod unused;
mod values;

pub use chart::{Chart, Download};
pub use dunnage_template::{
    Call, CallId, Deal, Drawn, DrawnKind, Draws, Generated, Lookup, Mark, Marks, Place, Supply,
    Taint, depends_on_cluster, digest_of_names,
};
pub use glob::matches_path;
pub use hook::{DeletePolicy, Hook, HookEvent};
pub use release::{ApiVersions, ReleaseContext, Rendered, UnusedValues};
pub use render::render;
pub use text::{DocumentRole, DocumentText};
pub use trail::{SHORTEST_SECRET, Trail, decode_text, secret_values};
pub use unused::UnusedValue;
pub use values::{Assignment, AssignmentKind, SetKind, Values, key_path, sounds_secret};

type Result<T, E = dunnage_syntax::Diagnostic> = std::result::Result<T, E>;
