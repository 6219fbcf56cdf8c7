//! The text of plain, quoted and block scalars.

use std::borrow::Cow;

use super::build::Content;
use super::{Parser, Result};
use crate::yaml::Dialect;
use crate::yaml::write::suits_block;

const ENDS_BLOCK_WORD: u8 = 1;
const ENDS_FLOW_WORD: u8 = 2;

/// The bytes at which a word of a plain scalar may end. 0xc2 and 0xe2 begin Unicode's line breaks.
const WORD_ENDS: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            0..=b' ' | b':' | 0xc2 | 0xe2 => ENDS_BLOCK_WORD | ENDS_FLOW_WORD,
            b',' | b'?' | b'[' | b']' | b'{' | b'}' => ENDS_FLOW_WORD,
            _ => 0,
        };
        byte += 1;
    }
    table
};

impl<'a> Parser<'a> {
    /// Reads a plain or a quoted scalar.
    #[inline]
    pub(super) fn scalar(&mut self, parent: isize, in_flow: bool) -> Result<Content<'a>> {
        let start = self.at;
        let (text, is_plain) = match self.peek() {
            quote @ (b'"' | b'\'') => (self.quoted(quote)?, false),
            b'-' | b'?' | b':' if self.is_space_at(start + 1) => {
                return Err(self.unexpected("a value"));
            }
            b'?' | b':' if in_flow => return Err(self.unexpected("a value")),
            0..=b' '
            | b','
            | b'['
            | b']'
            | b'{'
            | b'}'
            | b'&'
            | b'!'
            | b'|'
            | b'>'
            | b'%'
            | b'@'
            | b'`' => {
                return Err(self.unexpected("a value"));
            }
            _ => (self.plain(parent, in_flow)?, true),
        };
        Ok(Content::Scalar {
            text,
            is_plain,
            span: self.span_from(start),
        })
    }

    /// Also passes the white space after the scalar, since only what follows that shows where the
    /// scalar ends.
    #[inline]
    fn plain(&mut self, parent: isize, in_flow: bool) -> Result<Cow<'a, str>> {
        let mut text = Cow::Borrowed(self.plain_line(in_flow));
        self.fresh = false;
        while self.break_at(self.at) > 0 {
            let gap = self.at;
            while self.take_break().is_some() {
                self.skip_indent();
                if self.peek() == b'\t' {
                    if self.column() <= parent {
                        return Err(self.tab());
                    }
                    self.skip_blanks();
                }
            }
            self.fresh = true;
            if !in_flow && self.column() <= parent || self.peek() == b'#' || self.at_marker("...") {
                break;
            }
            let gap = &self.text[gap..self.at];
            let line = self.plain_line(in_flow);
            if line.is_empty() {
                break;
            }
            fold(gap, text.to_mut());
            text.to_mut().push_str(line);
            self.fresh = false;
        }
        Ok(text)
    }

    /// Reads as much of a plain scalar as is on this line, and passes the blanks after it.
    #[inline]
    fn plain_line(&mut self, in_flow: bool) -> &'a str {
        let class = if in_flow {
            ENDS_FLOW_WORD
        } else {
            ENDS_BLOCK_WORD
        };
        let (start, mut end, mut at) = (self.at, self.at, self.at);
        loop {
            let word = at;
            while WORD_ENDS[usize::from(self.byte_at(at))] & class == 0 {
                at += 1;
            }
            end = if at > word { at } else { end };
            match self.byte_at(at) {
                b' ' | b'\t' => {
                    at += 1;
                    if self.byte_at(at) == b'#' {
                        break;
                    }
                }
                b':' if self.is_space_at(at + 1) => break,
                b':' | 0xc2 | 0xe2 if self.break_at(at) == 0 => {
                    at += 1;
                    end = at;
                }
                _ => break,
            }
        }
        self.at = at;
        if end > start {
            self.token_end = end;
        }
        &self.text[start..end]
    }

    fn quoted(&mut self, quote: u8) -> Result<Cow<'a, str>> {
        let (open, line) = (self.at, self.line_start);
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut text = String::new();
        self.at += 1;
        self.fresh = false;
        loop {
            let start = self.at;
            let is_special =
                |&byte: &u8| byte == quote || byte == escape || byte == b'\n' || byte == b'\r';
            self.at = if self.has_unicode_breaks {
                (start..self.text.len())
                    .find(|&at| is_special(&self.byte_at(at)) || self.break_at(at) > 0)
            } else {
                self.text.as_bytes()[start..]
                    .iter()
                    .position(is_special)
                    .map(|length| start + length)
            }
            .ok_or_else(|| self.unclosed_quote(open))?;
            let run = &self.text[start..self.at];
            match self.peek() {
                b'\'' if self.byte_at(self.at + 1) == b'\'' => {
                    text.extend([run, "'"]);
                    self.at += 2;
                }
                b'\'' | b'"' => {
                    self.take(1);
                    if self.line_start != line {
                        self.long_quote = Some(open..self.at);
                    }
                    return Ok(if text.is_empty() {
                        run.into()
                    } else {
                        (text + run).into()
                    });
                }
                b'\\' if self.break_at(self.at + 1) > 0 => {
                    self.at += 1;
                    text.push_str(run);
                    text.extend(breaks_in(self.quoted_gap(open)?).skip(1));
                }
                b'\\' => {
                    text.push_str(run);
                    text.push(self.escape()?);
                }
                _ => {
                    text.push_str(run.trim_end_matches([' ', '\t']));
                    fold(self.quoted_gap(open)?, &mut text);
                }
            }
        }
    }

    /// Passes the white space between two lines of a quoted scalar.
    fn quoted_gap(&mut self, open: usize) -> Result<&'a str> {
        let start = self.at;
        while self.take_break().is_some() {
            self.skip_blanks();
        }
        if self.at_marker("...") {
            Err(self.unclosed_quote(open))
        } else {
            Ok(&self.text[start..self.at])
        }
    }

    fn escape(&mut self) -> Result<char> {
        let start = self.at;
        let letter = self.byte_at(start + 1);
        let digits = match letter {
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            _ => 0,
        };
        let character = match letter {
            b'0' => Some('\0'),
            b'a' => Some('\x07'),
            b'b' => Some('\x08'),
            b't' => Some('\t'),
            b'n' => Some('\n'),
            b'v' => Some('\x0b'),
            b'f' => Some('\x0c'),
            b'r' => Some('\r'),
            b'e' => Some('\x1b'),
            b'N' => Some('\u{85}'),
            b'_' => Some('\u{a0}'),
            b'L' => Some('\u{2028}'),
            b'P' => Some('\u{2029}'),
            b'\t' | b' ' | b'"' | b'\'' | b'\\' => Some(letter as char),
            _ => (self.text.get(start + 2..start + 2 + digits))
                .filter(|code| !code.starts_with('+'))
                .and_then(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?)),
        };
        let character = character.ok_or_else(|| {
            self.error(start, "this backslash starts no valid escape")
                .help("in double quotes write `\\\\` for a backslash, or use single quotes")
        })?;
        self.at += 2 + digits;
        Ok(character)
    }

    /// Reads a `|` or `>` scalar.
    pub(super) fn block_scalar(&mut self, parent: isize) -> Result<Content<'a>> {
        let (start, is_folded) = (self.at, self.peek() == b'>');
        let (chomping, stated_indent) = self.block_header()?;
        let mut text = String::new();
        let deepest = self.empty_lines(stated_indent.map(|it| parent.max(0) + it), &mut text)?;
        let indent = stated_indent.map_or(deepest.max(parent + 1).max(1), |it| parent.max(0) + it);
        // `text` runs on past `content_end` with the line breaks since the latest line of content.
        let (mut content_end, mut first_break, mut may_fold) = (0, "", false);
        while self.column() == indent && self.peek() != 0 {
            let is_indented = matches!(self.peek(), b' ' | b'\t');
            if may_fold && !is_indented && first_break == "\n" {
                let joint = if text.len() == content_end + 1 {
                    " "
                } else {
                    ""
                };
                text.replace_range(content_end..=content_end, joint);
            }
            may_fold = is_folded && !is_indented;
            let line = &self.text[self.at..self.line_end()];
            self.take(line.len());
            text.push_str(line);
            content_end = text.len();
            first_break = self.take_break().unwrap_or_default();
            text.push_str(first_break);
            self.empty_lines(Some(indent), &mut text)?;
        }
        match chomping {
            Some(b'+') => {}
            Some(_) => text.truncate(content_end),
            None => text.truncate(content_end + first_break.len()),
        }
        if is_folded && self.reader.dialect == Dialect::Kustomize && suits_block(&text) {
            text = refolded(&text);
        }
        self.fresh = true;
        Ok(Content::Scalar {
            text: text.into(),
            is_plain: false,
            span: self.span_from(start),
        })
    }

    /// Reads the header's line, for its `+` or `-` and its digit.
    fn block_header(&mut self) -> Result<(Option<u8>, Option<isize>)> {
        let (mut chomping, mut indent) = (None, None);
        loop {
            self.take(1);
            match self.peek() {
                sign @ (b'+' | b'-') if chomping.is_none() => chomping = Some(sign),
                digit @ b'1'..=b'9' if indent.is_none() => indent = Some(isize::from(digit - b'0')),
                _ => break,
            }
        }
        self.skip_blanks();
        if self.peek() == b'#' {
            self.at = self.line_end();
        }
        if self.take_break().is_none() && self.peek() != 0 {
            let error = self.error(
                self.at,
                "the text of a `|` or `>` block must start on the next line",
            );
            return Err(error.help("if the value starts with that character, put it in quotes"));
        }
        Ok((chomping, indent))
    }

    /// Passes empty lines and the indentation after them. Returns the deepest column that it
    /// reached.
    fn empty_lines(&mut self, indent: Option<isize>, breaks: &mut String) -> Result<isize> {
        let mut deepest = 0;
        loop {
            let before = self.at;
            self.skip_indent();
            match indent {
                Some(indent) if self.column() >= indent => {
                    self.at = before.max(self.line_start + indent as usize)
                }
                _ if self.peek() == b'\t' => return Err(self.tab()),
                _ => {}
            }
            deepest = deepest.max(self.column());
            let Some(line_break) = self.take_break() else {
                return Ok(deepest);
            };
            breaks.push_str(line_break);
        }
    }
}

/// What a `>` block holds once kustomize has written it and read it back. go-yaml v3 should double
/// a line break when the next line is not indented, but it looks at the block's first line instead.
fn refolded(text: &str) -> String {
    let is_flush = |rest: &str| {
        rest.trim_start_matches('\n')
            .starts_with(|first| first != ' ' && first != '\t')
    };
    let (doubles, mut out, mut rest) = (is_flush(text), String::new(), text);
    while let Some((line, after)) = rest.split_once('\n') {
        out.push_str(line);
        out.push_str(match (is_flush(line), doubles, is_flush(after)) {
            (true, true, false) if !after.is_empty() => "\n\n",
            (true, false, true) if after.starts_with('\n') => "",
            (true, false, true) => " ",
            _ => "\n",
        });
        rest = after;
    }
    out + rest
}

/// The line breaks in a stretch of white space, as a string would hold them.
fn breaks_in(gap: &str) -> impl Iterator<Item = char> {
    gap.char_indices()
        .filter_map(|(at, character)| match character {
            ' ' | '\t' => None,
            '\r' if gap[at + 1..].starts_with('\n') => None,
            '\r' | '\u{85}' => Some('\n'),
            other => Some(other),
        })
}

/// Joins two lines of a scalar: one line break is a space, and of several the first is dropped.
fn fold(gap: &str, text: &mut String) {
    let mut breaks = breaks_in(gap).peekable();
    if breaks.next_if_eq(&'\n').is_some() && breaks.peek().is_none() {
        text.push(' ');
    }
    text.extend(breaks);
}
