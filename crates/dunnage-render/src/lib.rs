//! Tells the kinds of source apart, and turns each into objects. Blocks, and knows nothing of
//! clusters.

mod chart;
pub mod check;
mod context;
mod generated;
mod journal;
mod kustomization;
mod local;
mod passes;
mod patches;
mod post_render;
pub mod references;
mod rendered;
mod request;
mod sensitive;
mod source_name;
mod walk;

pub use dunnage_fetch::{Access, Credentials, Tls};
pub use dunnage_helm::{
    ApiVersions, Assignment, AssignmentKind, DeletePolicy, DocumentRole, DocumentText, Generated,
    Hook, HookEvent, Lookup, ReleaseContext, SHORTEST_SECRET, UnusedValues, depends_on_cluster,
    key_path, matches_path, secret_values, sounds_secret,
};
pub use dunnage_kustomize::LoadRestrictor;
pub use generated::still_deployed;
pub use journal::{Cause, CauseKind, Journal};
pub use local::Local;
pub use passes::{render, render_with_journal};
pub use post_render::PostRenderer;
pub use rendered::{Item, Rendered};
pub use request::{ChartOptions, KustomizeOptions, Patch, Request, Reused};
pub use sensitive::{SensitiveField, SensitiveTexts};
