//! Moving through the text: white space, comments and lines.

use super::Parser;
use crate::Span;

impl<'a> Parser<'a> {
    /// Zero past the end.
    #[inline]
    pub(super) fn byte_at(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte_at(self.at)
    }

    #[inline]
    pub(super) fn column(&self) -> isize {
        (self.at - self.line_start) as isize
    }

    /// Passes a token.
    #[inline]
    pub(super) fn take(&mut self, length: usize) {
        self.at += length;
        self.token_end = self.at;
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let length = rest
            .bytes()
            .take_while(|&byte| byte.is_ascii() && wanted(byte))
            .count();
        self.take(length);
        &rest[..length]
    }

    #[inline]
    pub(super) fn span_from(&self, start: usize) -> Span {
        self.span.slice(start..self.token_end)
    }

    /// The length of the line break at an offset, or zero.
    #[inline]
    pub(super) fn break_at(&self, at: usize) -> usize {
        match self.byte_at(at) {
            b'\n' => 1,
            b'\r' => 1 + usize::from(self.byte_at(at + 1) == b'\n'),
            0x80.. if self.has_unicode_breaks => match self.text.as_bytes()[at..] {
                [0xc2, 0x85, ..] => 2,
                [0xe2, 0x80, 0xa8 | 0xa9, ..] => 3,
                _ => 0,
            },
            _ => 0,
        }
    }

    /// Whether a blank, a line break or the end is at an offset.
    #[inline]
    pub(super) fn is_space_at(&self, at: usize) -> bool {
        let byte = self.byte_at(at);
        byte <= b' ' || byte >= 0x80 && self.break_at(at) > 0
    }

    #[inline]
    pub(super) fn at_indicator(&self, indicator: u8) -> bool {
        self.peek() == indicator && self.is_space_at(self.at + 1)
    }

    pub(super) fn at_marker(&self, marker: &str) -> bool {
        self.column() == 0
            && self.text[self.at..].starts_with(marker)
            && self.is_space_at(self.at + 3)
    }

    /// Whether the document's content is over.
    #[inline]
    pub(super) fn at_end(&self) -> bool {
        match self.peek() {
            0 => true,
            b'.' => self.at_marker("..."),
            b'%' => self.column() == 0,
            _ => false,
        }
    }

    pub(super) fn line_end(&self) -> usize {
        if self.has_unicode_breaks {
            return (self.at..self.text.len())
                .find(|&at| self.break_at(at) > 0)
                .unwrap_or(self.text.len());
        }
        memchr::memchr2(b'\n', b'\r', &self.text.as_bytes()[self.at..])
            .map_or(self.text.len(), |it| self.at + it)
    }

    /// Passes a line break if one is next, and gives it as a string would hold it.
    #[inline]
    pub(super) fn take_break(&mut self) -> Option<&'a str> {
        let length = self.break_at(self.at);
        if length == 0 {
            return None;
        }
        self.at += length;
        self.line_start = self.at;
        Some(if length == 3 {
            &self.text[self.at - 3..self.at]
        } else {
            "\n"
        })
    }

    #[inline]
    pub(super) fn skip_indent(&mut self) {
        let mut rest = &self.text.as_bytes()[self.at..];
        while let Some((word, after)) = rest.split_first_chunk::<8>() {
            let spaces = (u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]))
                .trailing_zeros() as usize
                / 8;
            self.at += spaces;
            if spaces < 8 {
                return;
            }
            rest = after;
        }
        self.at += rest.iter().take_while(|&&byte| byte == b' ').count();
    }

    pub(super) fn skip_blanks(&mut self) {
        while matches!(self.peek(), b' ' | b'\t') {
            self.at += 1;
        }
    }

    /// Goes to the next token outside brackets. It stops at a tab that would count as indentation.
    #[inline]
    pub(super) fn skip_space(&mut self) {
        while !matches!(self.peek(), b'$'..=b'~') {
            match self.peek() {
                b' ' => self.skip_indent(),
                b'\t' if !self.fresh => self.at += 1,
                b'#' => self.at = self.line_end(),
                _ if self.take_break().is_some() => self.fresh = true,
                _ => return,
            }
        }
    }

    /// Goes to the next token inside brackets, where indentation means nothing.
    pub(super) fn skip_flow_space(&mut self) {
        loop {
            self.skip_blanks();
            if self.peek() == b'#' {
                self.at = self.line_end();
            }
            if self.take_break().is_none() {
                return;
            }
        }
    }
}
