//! The env files of generators.

use dunnage_syntax::{Diagnostic, Key, Source, Span};

use crate::fields::invalid;

/// A line that is neither blank nor a comment.
pub struct Line<'a> {
    key: &'a str,
    /// A line may have no `=`.
    value: Option<&'a str>,
    span: Span,
}

/// Reads one entry from each line, as kustomize does. Quotes are part of a value.
pub fn lines(file: &Source) -> Vec<Line<'_>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for line in file.text().split('\n') {
        let content = line.strip_suffix('\r').unwrap_or(line).trim_start();
        let end = start + line.len();
        let span = file.span().slice(end - line.trim_start().len()..end);
        let (key, value) = match content.split_once('=') {
            Some((key, value)) => (key, Some(value)),
            None => (content, None),
        };
        if !key.is_empty() && !key.starts_with('#') {
            lines.push(Line { key, value, span });
        }
        start = end + 1;
    }
    lines
}

/// An error for each line that is the rest of a value. Its text would become a key, and keys are
/// shown.
pub fn strays(lines: &[Line]) -> Vec<Diagnostic> {
    let (mut errors, mut quoted_until) = (Vec::new(), 0);
    for (index, line) in lines.iter().enumerate() {
        if index < quoted_until || !is_data_key(line.key) || line.looks_like_base64() {
            errors.push(
                invalid("this line of a Secret's env file is not `KEY=value` with a valid key", line.span)
                    .help("a key has only letters, digits, `-`, `_` and `.`; put a value of several lines under `files`"),
            );
        } else if let Some(quote) = line.open_quote() {
            let closing = lines[index + 1..]
                .iter()
                .position(|later| later.closes(quote));
            quoted_until = closing.map_or(0, |distance| index + distance + 2);
        }
    }
    errors
}

/// Whether the API server takes this as a key of a Secret.
pub fn is_data_key(key: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    key.len() <= 253 && key != "." && !key.starts_with("..") && key.bytes().all(is_allowed)
}

impl Line<'_> {
    pub fn entry(&self) -> (Key, Vec<u8>) {
        (
            Key::new(self.key, self.span),
            self.value.unwrap_or_default().into(),
        )
    }

    fn open_quote(&self) -> Option<char> {
        let value = self.value?;
        ['"', '\''].into_iter().find(|&quote| {
            value
                .strip_prefix(quote)
                .is_some_and(|rest| !rest.contains(quote))
        })
    }

    fn closes(&self, quote: char) -> bool {
        let last = self.value.unwrap_or(self.key).trim_end();
        last.strip_suffix(quote)
            .is_some_and(|rest| !rest.contains(quote))
    }

    /// Tools wrap base64 into long lines of mixed case, and pad the last one with `=`.
    fn looks_like_base64(&self) -> bool {
        let has = |test: fn(&u8) -> bool| self.key.as_bytes().iter().any(test);
        matches!(self.value, None | Some("="))
            && self.key.len() >= 16
            && has(u8::is_ascii_lowercase)
            && has(u8::is_ascii_uppercase)
            && !has(u8::is_ascii_punctuation)
    }
}
