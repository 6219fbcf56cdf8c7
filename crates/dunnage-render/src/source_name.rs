//! What a source's name says, and how messages show it.

use std::path::Path;

use dunnage_syntax::url::redacted_if_url;

use crate::local::STANDARD_INPUT;

pub(crate) fn is_url(source: &str) -> bool {
    source.starts_with("https://") || source.starts_with("http://")
}

/// How messages name a source. A URL loses the parts that may be credentials: the user and the
/// query.
pub(crate) fn public_name(source: &Path) -> String {
    let text = source.to_string_lossy();
    match &*text {
        "-" => STANDARD_INPUT.into(),
        other => redacted_if_url(other),
    }
}
