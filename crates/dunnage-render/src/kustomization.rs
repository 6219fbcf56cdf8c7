//! Kustomizations as sources.

use std::path::Path;

use dunnage_syntax::Diagnostic;

use crate::{Context, Rendered};

#[derive(Clone, Default)]
pub struct KustomizeOptions {}

/// Whether this file makes its folder a kustomization.
pub(crate) fn is_marker(path: &Path) -> bool {
    ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|name| path.ends_with(name))
}

/// Asked only of sources that are not on disk. An HTTP URL that is not a git URL is read as a manifest.
pub(crate) fn is_git_url(source: &str) -> bool {
    source.starts_with("git@")
}

/// `source` is a folder or a git URL.
pub(crate) fn render(_context: &Context, source: &Path, out: &mut Rendered) {
    let message = format!("cannot render {}: kustomizations are not supported", source.display());
    out.diagnostics.push(Diagnostic::error("unsupported", message));
}
