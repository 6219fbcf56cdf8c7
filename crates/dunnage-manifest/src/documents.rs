//! Cutting a file into documents, as kubectl does before any parser sees it.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;

use dunnage_syntax::yaml::{Dialect, Parsed, Reader};
use dunnage_syntax::{Code, Diagnostic, Source, Sources, Span, has_errors, json};

use crate::secrets;

/// Reads a stream of JSON values or YAML documents. Conceals each that draws a diagnostic and may
/// be a Secret, since its tree, if it has one, does not show all of its text.
pub fn parse(sources: &Sources, source: &Source) -> Parsed {
    let (text, span) = (source.text(), source.span());
    let mut parsed = Parsed::default();
    let file_has_secret = LazyCell::new(|| secrets::in_text(text));
    let mut yaml_start = 0;
    let mut json_error = None;
    if text.trim_start().starts_with('{') {
        let mut stream = json::Stream::new(text, span);
        while let Some(value) = stream.next() {
            match value {
                Ok(document) => {
                    parsed.documents.push(document);
                    yaml_start = stream.offset();
                }
                Err(error) => json_error = Some(error),
            }
        }
        parsed.diagnostics = stream.warnings;
        if (json_error.is_some() || !parsed.diagnostics.is_empty()) && *file_has_secret {
            sources.conceal(span);
        }
        // After two values kubectl is sure that the file is JSON. Until then it tries YAML on the
        // rest.
        if json_error
            .as_ref()
            .is_none_or(|error| error.code == Code::Limit)
            || parsed.documents.len() > 1
        {
            parsed.diagnostics.extend(json_error);
            return parsed;
        }
        parsed
            .diagnostics
            .retain(|warning| warning.span.lo < span.slice(0..yaml_start).hi);
        let rest = text[yaml_start..].trim_start();
        json_error = json_error.filter(|_| {
            rest.strip_prefix('{')
                .is_some_and(|inside| inside.trim_start().starts_with('"'))
        });
    }

    let mut reader = Reader::new(Dialect::Kubectl, text.len());
    for (range, separator) in pieces(text, yaml_start) {
        let (piece, piece_span) = (&text[range.clone()], span.slice(range));
        // kubectl ends the last line, which shows in a final block scalar.
        let ended = if piece.ends_with(['\n', '\r']) {
            Cow::Borrowed(piece)
        } else {
            Cow::Owned(format!("{piece}\n"))
        };
        let Parsed {
            documents,
            mut diagnostics,
        } = reader.parse(&ended, piece_span);
        if let Some(error) = json_error.take().filter(|_| has_errors(&diagnostics)) {
            diagnostics = vec![error];
        }
        // A piece that is no object may be the rest of a Secret that a stray `---` has cut in two.
        if !diagnostics.is_empty()
            && (secrets::in_text(piece) || !piece.contains("kind") && *file_has_secret)
        {
            sources.conceal(piece_span);
        }
        if let Some(error) = check_separator(&text[separator.clone()], span.slice(separator)) {
            // It may be a line of a key or a certificate that has lost its indentation.
            sources.conceal(error.span);
            diagnostics.push(error);
        }
        if !parsed.append(Parsed {
            documents,
            diagnostics,
        }) {
            break;
        }
    }
    parsed
}

/// Each stretch of text from `start` on, with the line after it that begins with `---` (empty at
/// the end).
fn pieces(text: &str, mut start: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let offset = start;
    let dashes =
        memchr::memmem::find_iter(&text.as_bytes()[offset..], "---").map(move |at| at + offset);
    let separators = dashes.filter_map(|at| {
        let before = text[..at].strip_suffix('\u{feff}').unwrap_or(&text[..at]);
        let end = || {
            memchr::memchr2(b'\n', b'\r', &text.as_bytes()[at..])
                .map_or(text.len(), |length| at + length)
        };
        (before.is_empty() || before.ends_with(['\n', '\r'])).then(|| before.len()..end())
    });
    separators
        .chain(std::iter::once(text.len()..text.len()))
        .map(move |separator| {
            let piece = start..separator.start;
            start = text.len() - text[separator.end..].trim_start_matches(['\r', '\n']).len();
            (piece, separator)
        })
}

fn check_separator(line: &str, span: Span) -> Option<Diagnostic> {
    let rest = line.split_once("---")?.1.trim();
    (!rest.is_empty() && !rest.starts_with('#')).then(|| {
        Diagnostic::error(
            Code::Syntax,
            "invalid YAML: kubectl takes nothing but a comment after the `---` that starts a line",
        )
        .at(span)
        .help("start the document on the next line; if this line is part of a value, indent it")
    })
}
