//! Syntax errors, each with its likeliest cause. None quotes a value, which might be a secret.

use super::Parser;
use crate::{Code, Diagnostic, Span};

impl Parser<'_> {
    #[cold]
    pub(super) fn error(&self, at: usize, message: &str) -> Diagnostic {
        Diagnostic::error(Code::Syntax, format!("invalid YAML: {message}"))
            .at(self.character_span(at))
    }

    fn character_span(&self, at: usize) -> Span {
        self.span.slice(at..self.text.ceil_char_boundary(at + 1))
    }

    pub(super) fn tab(&self) -> Diagnostic {
        self.error(self.at, "a tab is used as indentation")
            .help("indent with spaces")
    }

    pub(super) fn control_character(&self, at: usize, character: char) -> Diagnostic {
        let help = match character {
            '\0' => "the file may be binary, or UTF-16 without a byte order mark; save it as UTF-8",
            _ => "remove it, or write it as an escape in double quotes",
        };
        self.error(
            at,
            &format!(
                "the control character U+{:04X} is not allowed",
                character as u32
            ),
        )
        .help(help)
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Diagnostic {
        match self.peek() {
            b'\t' => self.tab(),
            b'-' if !self.fresh && self.at_indicator(b'-') => self
                .error(self.at, "a list with `- ` cannot start here")
                .help("start the list on a line of its own, or put the value in quotes"),
            b'%' | b'@' | b'`' | b',' | b'|' | b'>' | b'?' => self
                .error(
                    self.at,
                    "a key or value without quotes cannot start with this character",
                )
                .help("put it in quotes"),
            _ => self.error(self.at, &format!("expected {wanted}")),
        }
    }

    /// For a `:` after something that starts at `start`, on the line at `line`, and cannot be a
    /// key.
    pub(super) fn misplaced_colon(&self, start: usize, line: usize, is_fresh: bool) -> Diagnostic {
        if self.line_start != line {
            let key = self.at - self.text[self.line_start..self.at].trim_start().len();
            return self
                .error(
                    key,
                    "this key is indented as if it went on with the value above it",
                )
                .help("check the indentation of both lines, and that the one above lacks no `:`")
                .related("that value starts here", self.character_span(start));
        }
        if is_fresh {
            return self.not_a_key(start, line);
        }
        self.error(
            self.at,
            "a value without quotes cannot hold `: ` or end with `:`",
        )
        .help("put the value in quotes, or start the nested map on a line of its own")
    }

    pub(super) fn not_a_key(&self, start: usize, line: usize) -> Diagnostic {
        if self.line_start == line && self.at_indicator(b':') {
            return self.error(start, "this key is longer than 1024 characters");
        }
        self.error(start, "expected `key: value`, since this line is indented like the keys of a map")
            .help("a key needs `:` and a space after it; a value that goes on from above needs more indentation")
    }

    pub(super) fn bad_key(&self, what: &str, span: Span) -> Diagnostic {
        self.error(self.at, &format!("a key cannot be {what}"))
            .at(span)
            .help("if it is meant as a string, put it in quotes")
    }

    /// For a token that is neither part of the latest value nor the next member of the collection
    /// at `start`.
    pub(super) fn out_of_line(&self, start: usize, kind: &str) -> Diagnostic {
        if !self.fresh {
            let error = self.error(self.at, "expected the end of the line after the value");
            return error.help("if this is part of the value, put all of it in one pair of quotes");
        }
        self.error(
            self.at,
            &format!(
                "the indentation of this line fits neither the {kind} it is in nor the line above"
            ),
        )
        .related(
            format!("the {kind} starts here"),
            self.character_span(start),
        )
    }

    pub(super) fn unclosed_quote(&self, open: usize) -> Diagnostic {
        self.error(open, "this quote is never closed")
    }

    pub(super) fn unclosed_bracket(&self, open: usize, close: u8) -> Diagnostic {
        let (opening, closing) = (self.byte_at(open) as char, close as char);
        if self.at_end() {
            return self.error(open, &format!("this `{opening}` is never closed"));
        }
        let expected = format!("expected `,` or `{closing}`");
        if open < self.line_start {
            let error = self.error(
                self.at,
                &format!("{expected}, since a `{opening}` above is still open"),
            );
            return error.related("it opens here", self.character_span(open));
        }
        self.error(self.at, &expected)
            .help("inside brackets, put a value with any of `,:?[]{}` in quotes")
    }

    /// Replaces an error that is only a symptom with its cause.
    pub(super) fn explain(&self, error: Diagnostic) -> Diagnostic {
        if error.code == Code::Limit {
            return error;
        }
        // Without spans, the cursor is the best that is known of the error's place.
        let at = self
            .offset_of(error.span)
            .unwrap_or(self.text.floor_char_boundary(self.at));
        let (line_start, line) = self.line_at(at);
        if let Some(braces) = line.find("{{")
            && !line[..braces].contains(['"', '\'', '#'])
        {
            let error = self.error(at, "`{{` starts a template that has not been rendered");
            return error.at(self.span.slice(line_start + braces..line_start + braces + 2)).help(
                "if this file is part of a chart, name the chart's folder; if it is text, put the value in quotes",
            );
        }
        if ["<<<<<<< ", ">>>>>>> "]
            .iter()
            .any(|marker| line.starts_with(marker))
        {
            return self.error(
                line_start,
                "this line marks a merge conflict that has not been resolved",
            );
        }
        if let Some(pasted) = [at]
            .into_iter()
            .chain(
                error
                    .related
                    .iter()
                    .filter_map(|it| self.offset_of(it.span)),
            )
            .find_map(|at| self.pasted_text(at))
        {
            return pasted;
        }
        match &self.long_quote {
            Some(quote)
                if quote.end == self.token_end && !self.fresh
                    || (line_start..=at).contains(&quote.end) =>
            {
                self.error(quote.start, "this quote is not closed on its line")
                    .related(
                        "the string runs on to here",
                        self.character_span(quote.end - 1),
                    )
            }
            _ => error,
        }
    }

    /// Finds, on the line of an offset, what is left over from a web page or from another language.
    fn pasted_text(&self, at: usize) -> Option<Diagnostic> {
        let (start, line) = self.line_at(at);
        let body = line.trim_start_matches([' ', '\t']);
        let body_start = start + line.len() - body.len();
        if body.starts_with("```") {
            return Some(
                self.error(body_start, "this line is a Markdown fence")
                    .help("remove it"),
            );
        }
        if body.starts_with("//") || body.starts_with("/*") {
            return Some(
                self.error(body_start, "a comment starts with `#`")
                    .help("JSON has no comments at all"),
            );
        }
        // Further on in a line, such a space is just text.
        let marks = body
            .find([':', '\u{a0}'])
            .map_or(0, |at| at + usize::from(body[at..].starts_with(':')));
        let error = || {
            self.error(
                body_start + marks,
                "this is a no-break space (U+00A0), not a space",
            )
        };
        body[marks..]
            .starts_with('\u{a0}')
            .then(|| error().help("replace each one with an ordinary space"))
    }

    fn offset_of(&self, span: Span) -> Option<usize> {
        let offset = span
            .lo
            .checked_sub(self.span.lo)
            .filter(|_| !self.span.is_none())?;
        Some(self.text.floor_char_boundary(offset as usize))
    }

    /// Where the line of an offset starts, and its text.
    fn line_at(&self, at: usize) -> (usize, &str) {
        let start = self.text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        (
            start,
            self.text[start..]
                .split(['\n', '\r'])
                .next()
                .unwrap_or_default(),
        )
    }
}
