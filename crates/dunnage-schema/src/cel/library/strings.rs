//! Strings count in characters, not bytes.

use std::sync::Arc;

use regex::Regex;

use super::Answer;
use super::operators::to_text;
use crate::cel::value::{Fault, Val, error};
use crate::memo::PATTERNS;

pub(super) fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Answer<'a> {
    use Val::{Bool, Bytes, Int, List, String as Str};
    if let [Bytes(bytes), rest @ ..] = arguments {
        return Ok(match (name, rest) {
            ("size" | ".size", []) => Some(Int(bytes.len() as i64)),
            ("+", [Bytes(more)]) => Some(Bytes([&**bytes, more].concat().into())),
            _ => None,
        });
    }
    let [Str(text), rest @ ..] = arguments else {
        return Ok(None);
    };
    // A last argument that limits how often something is done.
    let limit = |count: usize| {
        if let Some(Int(limit @ 0..)) = rest.get(count) {
            *limit as usize
        } else {
            usize::MAX
        }
    };
    Ok(Some(match (name, rest) {
        ("size" | ".size", []) => Int(text.chars().count() as i64),
        ("+", [Str(more)]) => Val::string(format!("{text}{more}")),
        (".contains", [Str(part)]) => Bool(text.contains(&**part)),
        (".startsWith", [Str(part)]) => Bool(text.starts_with(&**part)),
        (".endsWith", [Str(part)]) => Bool(text.ends_with(&**part)),
        (".lowerAscii", []) => Val::string(text.to_ascii_lowercase()),
        (".upperAscii", []) => Val::string(text.to_ascii_uppercase()),
        (".trim", []) => Val::string(text.trim()),
        ("strings.quote", []) if !text.contains(char::is_control) => Val::string(format!(
            "\"{}\"",
            text.replace('\\', "\\\\").replace('"', "\\\"")
        )),
        (".charAt", [Int(index)]) => Val::string(
            text[offset(text, *index)?..]
                .chars()
                .take(1)
                .collect::<String>(),
        ),
        (".substring", [Int(start)]) => Val::string(&text[offset(text, *start)?..]),
        (".substring", [Int(start), Int(end)]) => Val::string(
            text.get(offset(text, *start)?..offset(text, *end)?)
                .ok_or_else(out_of_range)?,
        ),
        (".indexOf", [Str(part)]) => position(text, text.find(&**part)),
        (".lastIndexOf", [Str(part)]) => position(text, text.rfind(&**part)),
        (".indexOf" | ".lastIndexOf", [Str(part), Int(from)]) => {
            // Releases differ on an index past the end.
            let Ok(from) = offset(text, *from) else {
                return Ok(None);
            };
            let before = || text[..text.floor_char_boundary(from + part.len())].rfind(&**part);
            position(
                text,
                if name == ".indexOf" {
                    text[from..].find(&**part).map(|it| it + from)
                } else {
                    before()
                },
            )
        }
        (".replace", [Str(old), Str(new), ..]) => Val::string(text.replacen(&**old, new, limit(2))),
        (".split", [Str(separator)]) if separator.is_empty() => {
            Val::list(text.chars().map(|it| Val::string(it.to_string())))
        }
        (".split", [Str(separator), ..]) if !separator.is_empty() => {
            Val::list(text.splitn(limit(1), &**separator).map(Val::string))
        }
        (".matches" | "matches", [Str(pattern)]) => Bool(regex(pattern)?.is_match(text)),
        (".find", [Str(pattern)]) => {
            Val::string(regex(pattern)?.find(text).map_or("", |it| it.as_str()))
        }
        (".findAll", [Str(pattern), ..]) => Val::list(
            regex(pattern)?
                .find_iter(text)
                .take(limit(1))
                .map(|it| Val::string(it.as_str())),
        ),
        (".format", [List(values, _)]) => return Ok(format(text, values).map(Val::string)),
        _ => return Ok(None),
    }))
}

fn out_of_range() -> Fault {
    error("an index is outside its string")
}

fn offset(text: &str, index: i64) -> Result<usize, Fault> {
    let mut offsets = text
        .char_indices()
        .map(|(offset, _)| offset)
        .chain([text.len()]);
    usize::try_from(index)
        .ok()
        .and_then(|index| offsets.nth(index))
        .ok_or_else(out_of_range)
}

fn position<'a>(text: &str, offset: Option<usize>) -> Val<'a> {
    Val::Int(offset.map_or(-1, |offset| text[..offset].chars().count() as i64))
}

fn regex(pattern: &str) -> Result<Arc<Regex>, Fault> {
    PATTERNS.get(pattern).map_err(|cause| {
        let fault = if crate::text::is_too_large(&cause) {
            Fault::Unsupported
        } else {
            Fault::Error
        };
        fault(format!("it has a bad regular expression: {cause}"))
    })
}

/// Knows `%s`, `%d`, `%f` and `%.2f`, on plain values.
fn format(template: &str, values: &[Val]) -> Option<String> {
    let (mut written, mut rest, mut values) = (String::new(), template, values.iter());
    while let Some((plain, after)) = rest.split_once('%') {
        let (precision, after) =
            after.split_at(after.find(|it: char| it != '.' && !it.is_ascii_digit())?);
        let mut letters = after.chars();
        written += plain;
        written += &match letters.next()? {
            '%' => "%".into(),
            's' | 'd' => to_text(values.next()?)?,
            'f' => {
                let Val::Double(number) = values
                    .next()
                    .filter(|it| matches!(it, Val::Double(it) if it.abs() < 1000.0))?
                else {
                    return None;
                };
                let digits: u8 = precision
                    .strip_prefix('.')
                    .map_or(Some(6), |digits| digits.parse().ok())?;
                format!("{number:.*}", digits.into())
            }
            _ => return None,
        };
        rest = letters.as_str();
    }
    Some(written + rest)
}
