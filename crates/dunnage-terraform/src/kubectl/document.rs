//! Reads and names YAML documents just as the original does, since the results key `for_each`.

use std::ops::Range;

use data_encoding::HEXLOWER;
use dunnage_manifest::{Object, sops};
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Code, Diagnostic, Fallible, Source, Sources, has_errors};
use sha2::{Digest, Sha256};

const SEPARATOR: &str = "\n---";

/// Gives the objects in a stretch of the source, and any warnings. Each needs only a kind.
pub fn parse(
    sources: &Sources,
    source: &Source,
    range: Range<usize>,
) -> Fallible<(Vec<Object>, Vec<Diagnostic>)> {
    let parsed = yaml::parse(
        &source.text()[range.clone()],
        source.span().slice(range),
        Dialect::Kubectl,
    );
    if has_errors(&parsed.diagnostics) {
        return Err(parsed.diagnostics);
    }
    let mut objects = Vec::new();
    for document in parsed.documents {
        if document.as_map().is_some_and(|map| map.is_empty()) {
            continue;
        }
        sops::check_document(sources, &document)?;
        let object = Object::new(document);
        if object.kind().is_empty() {
            let message = format!(
                "a document in {} has no `kind`, so it is no Kubernetes object",
                source.name()
            );
            return Err(Diagnostic::error(Code::NotAnObject, message)
                .at(object.root.span)
                .into());
        }
        objects.push(object);
    }
    Ok((objects, parsed.diagnostics))
}

/// Cuts at each line that starts with three dashes, but for one that starts a piece. The pieces are
/// trimmed.
pub fn split(text: &str) -> Vec<Range<usize>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let rest = &text[start..];
        let piece = rest.split(SEPARATOR).next().unwrap_or_default();
        let first = start + piece.len() - piece.trim_start().len();
        pieces.push(first..first + piece.trim().len());
        let after = rest
            .get(piece.len() + SEPARATOR.len()..)
            .unwrap_or_default();
        start = text.len() - after.split_once('\n').map_or(0, |(_, next)| next.len());
    }
    pieces
}

/// A made-up path, whose plural is often not the real one.
pub fn self_link(object: &Object) -> String {
    let stated = object.text(&["metadata", "selfLink"]);
    if !stated.is_empty() {
        return stated.into();
    }
    let (api_version, namespace, kind) = (object.api_version(), object.namespace(), object.kind());
    let root = if api_version == "v1" { "api" } else { "apis" };
    let scope = if namespace.is_empty() {
        ""
    } else {
        "namespaces"
    };
    let plural = kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" };
    let parts = [root, api_version, scope, namespace, &plural, object.name()];
    parts
        .iter()
        .filter(|part| !part.is_empty())
        .flat_map(|part| ["/", part])
        .collect()
}

pub fn sha256(text: &str) -> String {
    hex(&Sha256::digest(text))
}

pub fn hex(bytes: &[u8]) -> String {
    HEXLOWER.encode(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_separator_after_a_line_of_its_own_piece_cuts() {
        let text = "---\na: é\n--- # note\n\n b: 2\n---\n---\nc: 3\n---";
        let pieces: Vec<&str> = split(text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(pieces, ["---\na: é", "b: 2", "---\nc: 3"]);
    }
}
