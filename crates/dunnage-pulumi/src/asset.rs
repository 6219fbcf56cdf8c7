//! Pulumi's assets, which charts take as values, values files and certificates.

use dunnage_syntax::walk::map_children;
use dunnage_syntax::{Code, Diagnostic, Node};

use crate::props::MARKER;

const ASSET: &str = "c44067f5952c0a294b673a41bacd8c17";

pub enum Asset<'a> {
    Text(&'a str),
    /// A path or a URL.
    Location(&'a str),
}

impl<'a> Asset<'a> {
    pub fn of(node: &'a Node) -> Option<Asset<'a>> {
        if node.str_at(&[MARKER]) != Some(ASSET) {
            return None;
        }
        let given = |field| node.str_at(&[field]).filter(|text| !text.is_empty());
        Some(match given("path").or(given("uri")) {
            Some(location) => Asset::Location(location.trim_start_matches("file://")),
            None => Asset::Text(given("text").unwrap_or_default()),
        })
    }

    /// A URL is fetched, so this blocks.
    pub fn read(&self) -> Result<String, Diagnostic> {
        let location = match *self {
            Asset::Text(text) => return Ok(text.into()),
            Asset::Location(location) => location,
        };
        let bytes = if location.contains("://") {
            dunnage_fetch::url(location)?
        } else {
            std::fs::read(location)
                .map_err(|error| dunnage_manifest::unreadable(location.as_ref(), &error))?
        };
        String::from_utf8(bytes)
            .map_err(|_| Diagnostic::error(Code::Encoding, "an asset is not UTF-8 text"))
    }
}

/// Puts each asset's text in its place, as Helm's `--set-file` does.
pub fn inline(node: &Node) -> Result<Node, Diagnostic> {
    if let Some(asset) = Asset::of(node) {
        return asset.read().map(Into::into);
    }
    let mut failure = None;
    let inlined = map_children(node, |_, child| {
        let child = inline(child).map_err(|error| failure = Some(error));
        child.unwrap_or_default()
    });
    failure.map_or(Ok(inlined), Err)
}
