//! Choosing a string's style, and writing it.

use super::{Emitter, Manner};
use crate::printable::{inert_quoted, is_inert};
use crate::yaml::Dialect;
use crate::yaml::resolve::{Meaning, is_base_60, meaning, timestamp};

/// go-yaml v2 folds a line at the first space past this column.
const WIDTH: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Plain,
    Single,
    Double,
    Literal,
}

/// Whether the text has a line break. ASCII needs no decoding.
pub(super) fn has_break(text: &str) -> bool {
    text.bytes().any(|byte| !(b' '..=b'~').contains(&byte)) && text.contains(is_break)
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char, manner: Manner) -> bool {
    match character {
        '\n' | ' '..='~' => true,
        '\u{2028}' | '\u{2029}' => manner != Manner::Own,
        '\u{feff}' => false,
        '\u{a0}'..='\u{fffd}' => true,
        '\u{10000}'.. => manner == Manner::Own,
        _ => false,
    }
}

/// Whether the text, without quotes, would be read as something other than a string.
fn is_ambiguous(text: &str, manner: Manner) -> bool {
    let is_numeric = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    // Readers differ on numbers that overflow and dates that do not exist, so our own output takes
    // no chances.
    let is_date_like = || {
        matches!(
            text.as_bytes(),
            [_, _, _, b'0'..=b'9', b'-', b'0'..=b'9', ..]
        )
    };
    let is_number_like = || text.starts_with("0x") || text.replace('_', "").parse::<f64>().is_ok();
    meaning(text, Dialect::Kubectl) != Meaning::Text
        || is_numeric && (is_base_60(text) || timestamp(text).is_some())
        || manner == Manner::Own
            && (text == "<<" || text == "=" || is_numeric && (is_date_like() || is_number_like()))
}

fn has_indicator(text: &str) -> bool {
    let leads = match text.as_bytes() {
        [b'-' | b'?']
        | [b'-' | b'?', b' ', ..]
        | [b'-', b'-', b'-', ..]
        | [b'.', b'.', b'.', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => false,
    };
    leads
        || text.ends_with([' ', ':'])
        || text
            .as_bytes()
            .windows(2)
            .any(|pair| pair == b": " || pair == b" #")
}

/// Whether the text is a name such as `app.kubernetes.io/name`, which is plain in every manner.
/// Most strings are.
fn is_name(text: &str) -> bool {
    const IN_NAME: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/' | b'_');
            byte += 1;
        }
        table
    };
    text.as_bytes().first().is_some_and(u8::is_ascii_alphabetic)
        && text.bytes().all(|byte| IN_NAME[usize::from(byte)])
        && meaning(text, Dialect::Kubectl) == Meaning::Text
}

fn style_of(text: &str, manner: Manner) -> Style {
    let (mut has_newline, mut has_break, mut has_tab, mut has_space_after_break) =
        (false, false, false, false);
    let mut previous = '\0';
    for character in text.chars() {
        match character {
            ' ' => has_space_after_break |= is_break(previous),
            '!'..='~' => {}
            '\t' if manner != Manner::GoV2 => has_tab = true,
            _ if !is_printable(character, manner) || is_break(character) && previous == ' ' => {
                return Style::Double;
            }
            _ => {
                has_newline |= character == '\n';
                has_break |= is_break(character);
            }
        }
        previous = character;
    }
    if has_newline {
        // go-yaml cannot read back a block that starts with a tab, though v3 writes one.
        let is_unsafe = manner == Manner::Own && text.starts_with(['\t', '\n']);
        if text.ends_with(' ') || is_unsafe {
            Style::Double
        } else {
            Style::Literal
        }
    } else if has_tab || has_space_after_break || is_ambiguous(text, manner) {
        Style::Double
    } else if has_break || has_indicator(text) {
        Style::Single
    } else {
        Style::Plain
    }
}

/// Whether go-yaml v3 keeps a block's style when it writes the text out again.
pub(in crate::yaml) fn suits_block(text: &str) -> bool {
    style_of(text, Manner::GoV3) == Style::Literal
}

impl Emitter {
    /// `indent` is the column of any further lines. A key that must stay on one line has none.
    pub(super) fn string(&mut self, text: &str, indent: Option<usize>) {
        if is_name(text) {
            return self.out.push_str(text);
        }
        let folds = indent.is_some() && self.manner == Manner::GoV2;
        let indent = indent.unwrap_or_default();
        if self.manner == Manner::Own && !is_inert(text) {
            let start = self.out.len();
            self.flowing(text, Style::Double, indent, folds);
            let quoted = self.out.split_off(start);
            return self.out.push_str(&inert_quoted(&quoted));
        }
        match style_of(text, self.manner) {
            Style::Plain if !folds || !text.contains(' ') => self.out.push_str(text),
            Style::Literal => self.literal(text, indent),
            style => self.flowing(text, style, indent, folds),
        }
    }

    fn flowing(&mut self, text: &str, style: Style, indent: usize, folds: bool) {
        let quote = match style {
            Style::Single => "'",
            Style::Double => "\"",
            _ => "",
        };
        self.out.push_str(quote);
        // go-yaml escapes all of a string that starts with a byte order mark.
        let escapes_all = self.manner != Manner::Own && text.starts_with('\u{feff}');
        let mut column = self.out[self.line_start..].chars().count();
        for (at, character) in text.char_indices() {
            let before = self.out.len();
            match character {
                _ if escapes_all => self.escape(character),
                ' ' if folds
                    && column > WIDTH
                    && at > 0
                    && at + 1 < text.len()
                    && !text[..at].ends_with(' ') =>
                {
                    match (text[at + 1..].starts_with(' '), style) {
                        (false, _) => self.start_line(indent),
                        (true, Style::Double) => {
                            self.start_line(indent);
                            self.out.push('\\');
                        }
                        (true, _) => self.out.push(' '),
                    }
                }
                '"' | '\\' if style == Style::Double => self.escape(character),
                _ if style == Style::Double
                    && (is_break(character) || !is_printable(character, self.manner)) =>
                {
                    self.escape(character);
                }
                _ if is_break(character) => self.line_break(character),
                _ => {
                    if before == self.line_start && at > 0 {
                        self.start_line(indent);
                    }
                    self.out.push(character);
                    if character == '\'' && style == Style::Single {
                        self.out.push('\'');
                    }
                }
            }
            column = if self.line_start > before { 0 } else { column };
            column += self.out[before.max(self.line_start)..].chars().count();
        }
        self.out.push_str(quote);
    }

    fn escape(&mut self, character: char) {
        const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
        let name = NAMED
            .chars()
            .zip("0abtnvfre\"\\N_LP".chars())
            .find(|(named, _)| *named == character);
        self.out.push_str(&match (name, character as u32) {
            (Some((_, name)), _) => format!("\\{name}"),
            (None, code @ ..0x100) => format!("\\x{code:02X}"),
            (None, code @ ..0x10000) => format!("\\u{code:04X}"),
            (None, code) => format!("\\U{code:08X}"),
        });
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.out.push('|');
        if text.starts_with(|first| first == ' ' || is_break(first)) {
            self.out.push('2');
        }
        match text.strip_suffix(is_break) {
            None => self.out.push('-'),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.out.push('+'),
            Some(_) => {}
        }
        self.line_break('\n');
        for line in text.split_inclusive(is_break) {
            if !line.starts_with(is_break) {
                self.start_line(indent);
            }
            self.out.push_str(line);
            if line.ends_with(is_break) {
                self.line_start = self.out.len();
            }
        }
    }
}
