//! How a step of a build fails.

use dunnage_syntax::{Diagnostic, Span};

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// Gives a place to a diagnostic that has none.
pub fn placed(diagnostic: Diagnostic, fallback: Span) -> Diagnostic {
    let span = diagnostic.span.or(fallback);
    diagnostic.at(span)
}
