//! Helm charts as sources.

use std::path::Path;

use dunnage_manifest::EntryKind;
use dunnage_syntax::Diagnostic;

use crate::{Context, Rendered};

#[derive(Clone, Default)]
pub struct ChartOptions {}

impl ChartOptions {
    /// Whether `--repo` was given, which makes a bare name a chart even if a folder has that name too.
    pub(crate) fn has_repository(&self) -> bool {
        false
    }

    /// A flag that was given and that only a chart can use.
    pub(crate) fn flag_in_use(&self) -> Option<&'static str> {
        None
    }
}

/// Whether a source that is not a folder names a chart. `kind` is what the disk has under that name.
pub(crate) fn is_reference(_context: &Context, source: &str, _kind: Option<EntryKind>) -> bool {
    source.starts_with("oci://") || source.ends_with(".tgz")
}

pub(crate) fn render(context: &Context, source: &Path, out: &mut Rendered) {
    let message =
        format!("cannot render {} as {}: Helm charts are not supported", source.display(), context.release.name);
    out.diagnostics.push(Diagnostic::error("unsupported", message));
}
