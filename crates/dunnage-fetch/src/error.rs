//! How a download fails.

use dunnage_syntax::{Code, Diagnostic};

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

pub(crate) fn failure(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Fetch, message)
}
