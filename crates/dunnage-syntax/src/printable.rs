//! Keeps text from acting on whatever shows it: a terminal, or a CI service that reads commands
//! from its log.

use std::borrow::Cow;
use std::fmt::Write;

/// Text for people. Each control character, direction override and CI command in it is spelt out or
/// broken up. A second call changes nothing.
///
/// ```
/// use dunnage_syntax::printable;
///
/// assert_eq!(printable("no\n::error::x ##[group]\u{202e}"), "no\n\\::error::x #\\#[group]\\u{202e}");
/// ```
pub fn printable(text: &str) -> String {
    inert(&text.replace('\t', "    ").replace("\r\n", "\n")).into_owned()
}

/// Like [`printable`], but tabs stay, so the YAML and JSON that this crate writes pass unchanged.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    escape(text, |character, out| match character {
        ':' | '#' => out.extend(['\\', character]),
        _ => out.extend(character.escape_unicode()),
    })
}

/// For JSON, or a YAML string in double quotes. The result means the same.
pub(crate) fn inert_quoted(text: &str) -> Cow<'_, str> {
    escape(text, |character, out| {
        _ = write!(out, "\\u{:04x}", u32::from(character));
    })
}

pub(crate) fn is_inert(text: &str) -> bool {
    active_characters(text).next().is_none()
}

fn escape(text: &str, spell: impl Fn(char, &mut String)) -> Cow<'_, str> {
    let (mut out, mut copied) = (String::new(), 0);
    for (at, character) in active_characters(text) {
        out.push_str(&text[copied..at]);
        spell(character, &mut out);
        copied = at + character.len_utf8();
    }
    if copied == 0 {
        text.into()
    } else {
        (out + &text[copied..]).into()
    }
}

/// The characters that a reader would act on. Each CI command has one.
fn active_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    text.char_indices()
        .filter(|&(at, character)| match character {
            ':' => starts_workflow_command(&text[..at], &text[at..]),
            '#' => text[..at].ends_with('#') && is_logging_command(&text[at + 1..]),
            '\n' | '\t' | ' '..='~' => false,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' => true,
            '\u{2066}'..='\u{2069}' => true,
            _ => character.is_control(),
        })
}

/// GitHub Actions obeys `::name::` at the start of a line. Terraform wraps lines, so any word may
/// end up there.
fn starts_workflow_command(before: &str, text: &str) -> bool {
    let Some(name) = text.strip_prefix("::") else {
        return false;
    };
    let is_indent = |character: char| {
        character != '\n' && (character.is_whitespace() || character == '\u{feff}')
    };
    let unindented = before.trim_end_matches(is_indent);
    if unindented.is_empty() || unindented.ends_with('\n') {
        return true;
    }
    if unindented.len() == before.len() {
        return false;
    }
    let rest =
        name.trim_start_matches(|letter: char| letter.is_ascii_alphabetic() || letter == '-');
    rest.len() < name.len() && (rest.starts_with("::") || rest.starts_with(' '))
}

/// GitHub Actions, Azure Pipelines and TeamCity obey `##[`, `##vso[` and `##teamcity[` anywhere in
/// a line.
fn is_logging_command(after_hashes: &str) -> bool {
    after_hashes
        .trim_start_matches(|letter: char| letter.is_ascii_alphabetic())
        .starts_with('[')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::{self, Dialect};
    use crate::{Map, Node, Span, json};

    const ACTIVE: [(&str, &str); 12] = [
        ("::error::x", "\\::error::x"),
        ("a\n \u{a0}::stop", "a\n \u{a0}\\::stop"),
        ("a\n  ::add-mask::b\n", "a\n  \\::add-mask::b\n"),
        ("a ::error file=x::b", "a \\::error file=x::b"),
        ("a\r::error::b", "a\\u{d}\\::error::b"),
        ("a ###[error]b", "a ##\\#[error]b"),
        ("a##vso[task.complete]", "a#\\#vso[task.complete]"),
        ("\\##teamcity[x]", "\\#\\#teamcity[x]"),
        ("a\u{202e}b\u{2066}", "a\\u{202e}b\\u{2066}"),
        ("a\u{9b}2J\u{85}", "a\\u{9b}2J\\u{85}"),
        ("\u{1b}[2J\u{7f}", "\\u{1b}[2J\\u{7f}"),
        ("a\u{2028}b", "a\\u{2028}b"),
    ];

    #[test]
    fn commands_and_controls_are_spelt_out_once() {
        for (text, shown) in ACTIVE {
            assert_eq!(printable(text), shown);
            assert_eq!(printable(shown), shown);
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "## Title [a]",
            "on ::1, ::/0 and ::ffff:1.2.3.4",
            "a::b",
            "é ש",
        ] {
            assert_eq!(printable(text), text);
        }
    }

    #[test]
    fn yaml_and_json_are_inert_and_mean_the_same() {
        for text in ACTIVE.map(|(text, _)| text).into_iter().chain(["::1"]) {
            let node = Node::from(Map::from_iter([(text, Node::from(text))]));
            let as_json = json::escaped(&json::to_string_pretty(&node)).into_owned();
            let as_yaml = yaml::to_string(&node);
            assert!(is_inert(&as_json) && is_inert(&as_yaml), "{as_yaml}");
            assert_eq!(json::parse(&as_json, Span::NONE).unwrap(), node);
            let read = yaml::parse(&as_yaml, Span::NONE, Dialect::Kubectl);
            assert_eq!(read.documents, [node]);
        }
    }
}
