//! Builds kustomizations as kustomize 5.8 does. Objects are never serialised between steps, so each value keeps the
//! place of the base, patch or kustomization line that set it. Knows nothing of the network, git or Helm: it asks a
//! [`Remote`] and a [`Charts`].

mod builder;
mod collection;
mod config;
mod context;
mod documents;
mod embedded_text;
mod field_spec;
mod fields;
mod finish;
mod folder;
mod generate;
mod host;
mod json_patch;
mod kustomization;
mod label_selector;
mod limits;
mod merge;
mod order;
mod origin;
mod patch;
mod plugin;
mod references;
mod replacement;
mod repository;
mod reread;
mod resource;
mod scalar;
mod schema;
mod secrecy;
mod selector;
mod transform;
mod twins;
mod vars;

use std::path::Path;

use dunnage_manifest::Object;
use dunnage_syntax::Diagnostic;

pub use host::{ChartLocation, ChartRequest, Charts, Host, LoadRestrictor, Remote};
pub use repository::Repository;

/// The names that a kustomization file may have.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Where the outermost kustomization is.
#[derive(Clone, Copy, Debug)]
pub enum Root<'a> {
    Folder(&'a Path),
    Repository(&'a Repository),
}

type Result<T> = std::result::Result<T, Diagnostic>;

/// What a build gave.
pub struct Built {
    /// A build that fails gives none.
    pub objects: Vec<Object>,
    /// A warning for each file that may have lost its content.
    pub gaps: Vec<Diagnostic>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What `kustomize build` gives, in its order.
pub fn build(host: &Host, root: Root) -> Built {
    let context = context::Context::new(host);
    let documents = builder::build(&context, root).unwrap_or_else(|error| {
        context.report(error);
        Vec::new()
    });
    Built {
        objects: documents.into_iter().map(Object::new).collect(),
        gaps: context.gaps.take(),
        diagnostics: context.into_diagnostics(),
    }
}
