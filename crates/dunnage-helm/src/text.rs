//! A render as text, for callers that want what `helm template` prints and not the objects.

use std::ops::Range;
use std::sync::Arc;

use dunnage_syntax::Source;

/// One document that a template wrote, or one whole file of a `crds/` folder.
#[derive(Clone)]
pub struct DocumentText {
    /// Such as `web/charts/db/templates/service.yaml`.
    pub path: String,
    pub role: DocumentRole,
    pub(crate) source: Arc<Source>,
    pub(crate) range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DocumentRole {
    Crd,
    Object,
    Hook,
    TestHook,
}

impl DocumentText {
    pub fn text(&self) -> &str {
        &self.source.text()[self.range.clone()]
    }
}
