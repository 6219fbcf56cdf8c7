//! Strings. As in Go, lengths and positions count bytes.

use std::ops::Range;

use bstr::ByteSlice;
use dunnage_syntax::Span;

use super::Param::{Any, Int, Str};
use super::builtin::concatenate;
use super::{Args, Flow, Function};
use crate::error::fail;
use crate::source_map::Output;
use crate::value::types::STRING_DICT;
use crate::{Budget, Dict, Engine, Result, Value, format};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("hello", &[], |_, _| Ok("Hello!".into())),
    Function::new("toString", &[Any], |engine, args| {
        stringify(&args[0], &engine.budget)
    })
    .flow(Flow::Prints),
    Function::new("toStrings", &[Any], |engine, args| {
        Ok(Value::strings(strings_of(&args[0], &engine.budget)?))
    }),
    Function::new("contains", &[Str, Str], |_, args| {
        Ok(args.text(1).contains_str(args.text(0)).into())
    }),
    Function::new("hasPrefix", &[Str, Str], |_, args| {
        Ok(args.text(1).starts_with(args.text(0)).into())
    }),
    Function::new("hasSuffix", &[Str, Str], |_, args| {
        Ok(args.text(1).ends_with(args.text(0)).into())
    }),
    Function::new("trim", &[Str], |_, args| {
        Ok(args.part(0, trimmed(args.text(0), char::is_whitespace)))
    }),
    Function::new("trimAll", &[Str, Str], |_, args| {
        let mut letters: Vec<char> = args.text(0).chars().collect();
        letters.sort_unstable();
        Ok(args.part(
            1,
            trimmed(args.text(1), |letter| {
                letters.binary_search(&letter).is_ok()
            }),
        ))
    })
    .also(&["trimall"]),
    Function::new("trimPrefix", &[Str, Str], |_, args| {
        let (prefix, text) = (args.text(0), args.text(1));
        Ok(args.part(
            1,
            if text.starts_with(prefix) {
                prefix.len()
            } else {
                0
            }..text.len(),
        ))
    }),
    Function::new("trimSuffix", &[Str, Str], |_, args| {
        Ok(args.part(
            1,
            0..args
                .text(1)
                .strip_suffix(args.text(0))
                .unwrap_or(args.text(1))
                .len(),
        ))
    }),
    Function::new("trunc", &[Int, Str], |_, args| {
        let length = args.text(1).len();
        let kept = args.int(0).unsigned_abs().min(length as u64) as usize;
        Ok(args.part(
            1,
            if args.int(0) < 0 {
                length - kept..length
            } else {
                0..kept
            },
        ))
    }),
    Function::new("substr", &[Int, Int, Str], substring),
    Function::new("abbrev", &[Int, Str], |_, args| {
        Ok(abbreviate(args.text(1), 0, args.int(0)).into())
    }),
    Function::new("abbrevboth", &[Int, Int, Str], |_, args| {
        Ok(abbreviate(args.text(2), args.int(0), args.int(1)).into())
    }),
    Function::new("repeat", &[Int, Str], |engine, args| {
        engine
            .budget
            .room_for_text(args.count(0)?.saturating_mul(args.text(1).len()))?;
        Ok(args.text(1).repeat(args.count(0)?).into())
    }),
    Function::new("replace", &[Str, Str, Str], replace),
    Function::new("plural", &[Str, Str, Int], |_, args| {
        Ok(args[usize::from(args.int(2) != 1)].clone())
    }),
    Function::new("indent", &[Int, Str], |engine, args| {
        indent(engine, args, b"")
    }),
    Function::new("nindent", &[Int, Str], |engine, args| {
        indent(engine, args, b"\n")
    }),
    Function::new("wrap", &[Int, Str], |engine, args| {
        wrap(args.text(1), args.int(0), None, &engine.budget)
    }),
    Function::new("wrapWith", &[Int, Str, Str], |engine, args| {
        wrap(
            args.text(2),
            args.int(0),
            Some(args.text(1)),
            &engine.budget,
        )
    }),
    Function::variadic("quote", &[Any], |engine, args| {
        quote_each(args, &engine.budget, |text| format::quote(text, '"', false))
    }),
    Function::variadic("squote", &[Any], |engine, args| {
        quote_each(args, &engine.budget, |text| [b"'", text, b"'"].concat())
    }),
    Function::variadic("cat", &[Any], |engine, args| {
        let present: Vec<Value> = args
            .iter()
            .filter(|value| !value.is_nil())
            .cloned()
            .collect();
        let output = concatenate(&present, |_, _| true, &engine.budget)?;
        Ok(engine.map.string(output))
    })
    .flow(Flow::Prints),
    Function::new("join", &[Str, Any], join),
    Function::new("splitList", &[Str, Str], |engine, args| {
        Ok(Value::strings(split(args, 1, -1, &engine.budget)?))
    }),
    Function::new("split", &[Str, Str], |engine, args| {
        Ok(numbered(split(args, 1, -1, &engine.budget)?))
    }),
    Function::new("splitn", &[Str, Int, Str], |engine, args| {
        Ok(numbered(split(args, 2, args.int(1), &engine.budget)?))
    }),
];

fn stringify(value: &Value, budget: &Budget) -> Result<Value> {
    Ok(Value::from(format::to_text(value, budget)?).with_origin(value.origin))
}

/// The text of each item that is not nil. Any other value counts as a list of one.
pub(super) fn strings_of(value: &Value, budget: &Budget) -> Result<Vec<Value>> {
    let items = value
        .as_list()
        .map_or(std::slice::from_ref(value), |list| list);
    budget.spend(items.len())?;
    items
        .iter()
        .filter(|item| !item.is_nil())
        .map(|item| stringify(item, budget))
        .collect()
}

fn trimmed(text: &[u8], drops: impl Fn(char) -> bool) -> Range<usize> {
    let end = text.trim_end_with(&drops).len();
    end - text[..end].trim_start_with(&drops).len()..end
}

fn substring(_: &mut Engine, args: Args) -> Result<Value> {
    let (start, end, length) = (args.int(0), args.int(1), args.text(2).len() as i64);
    let end = if start >= 0 && !(0..=length).contains(&end) {
        length
    } else {
        end
    };
    if start.max(0) > end || end > length {
        fail!(
            "the bounds {start} and {} do not fit a string of {length} bytes",
            args.int(1)
        );
    }
    Ok(args.part(2, start.max(0) as usize..end as usize))
}

/// At most `width` bytes that show the byte at `offset`, with `...` for what is left out on either
/// side.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    if width < if offset > 0 { 7 } else { 4 } || text.len() as i64 <= width {
        return text.to_vec();
    }
    let kept = width as usize - 3;
    match offset.clamp(0, (text.len() - kept) as i64) as usize {
        ..=4 => [&text[..kept], b"..."].concat(),
        start if start + kept < text.len() => {
            [b"...", &text[start..start + kept - 3], b"..."].concat()
        }
        start => [b"...", &text[start..]].concat(),
    }
}

fn replace(engine: &mut Engine, args: Args) -> Result<Value> {
    let (old, new, text) = (args.text(0), args.text(1), args.text(2));
    let starts: Box<dyn Iterator<Item = usize>> = match old {
        [] => Box::new(
            text.char_indices()
                .map(|(start, ..)| start)
                .chain([text.len()]),
        ),
        _ if !text.contains_str(old) => return Ok(args[2].clone()),
        _ => Box::new(text.find_iter(old)),
    };
    let whole = engine.map.aligned_lines(text, args[2].origin);
    let (mut output, mut done) = (Output::default(), 0);
    for (start, insert) in starts
        .map(|start| (start, new))
        .chain([(text.len(), &[][..])])
    {
        output.mark_value(
            Span::NONE,
            crate::source_map::origin_of_part(whole, text.len(), done..start),
        );
        output.bytes.extend_from_slice(&text[done..start]);
        output.bytes.extend_from_slice(insert);
        output.account()?;
        done = start + old.len();
    }
    Ok(engine.map.string(output))
}

fn indent(engine: &mut Engine, args: Args, lead: &[u8]) -> Result<Value> {
    let (width, text) = (args.count(0)?, args.text(1));
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    let length = width
        .saturating_mul(lines)
        .saturating_add(lead.len() + text.len());
    engine.budget.room_for_text(length)?;
    let mut out = Vec::with_capacity(length);
    out.extend_from_slice(lead);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text)
        .map(|at| at + 1)
        .chain([text.len()])
    {
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(&text[start..end]);
        start = end;
    }
    Ok(Value::from(out).with_origin(engine.map.indented(
        text,
        args[1].origin,
        lead.len() + width,
        width,
        length,
    )))
}

/// With a `separator` of the caller's own, a word that is too long for a line is cut.
fn wrap(mut text: &[u8], width: i64, separator: Option<&[u8]>, budget: &Budget) -> Result<Value> {
    let width = usize::try_from(width.max(1)).unwrap_or(usize::MAX);
    let mut out = Vec::new();
    while text.len() > width {
        if let Some(rest) = text.strip_prefix(b" ") {
            text = rest;
            continue;
        }
        let (end, gap) = match text[..=width].rfind_byte(b' ') {
            Some(space) => (space, 1),
            None if separator.is_some() => (width, 0),
            None => match text.find_byte(b' ') {
                Some(space) => (space, 1),
                None => break,
            },
        };
        out.extend_from_slice(&text[..end]);
        out.extend_from_slice(
            separator
                .filter(|separator| !separator.is_empty())
                .unwrap_or(b"\n"),
        );
        budget.room_for_text(out.len())?;
        text = &text[end + gap..];
    }
    out.extend_from_slice(text);
    Ok(out.into())
}

fn quote_each(args: Args, budget: &Budget, quote: fn(&[u8]) -> Vec<u8>) -> Result<Value> {
    let mut out = Vec::new();
    for value in args.iter().filter(|value| !value.is_nil()) {
        let quoted = quote(&format::to_text(value, budget)?);
        if out.is_empty() {
            out = quoted;
        } else {
            out.push(b' ');
            out.extend(quoted);
        }
        budget.room_for_text(out.len())?;
    }
    Ok(out.into())
}

fn join(engine: &mut Engine, args: Args) -> Result<Value> {
    let mut output = Output::default();
    for (index, item) in strings_of(&args[1], &engine.budget)?.iter().enumerate() {
        output
            .bytes
            .extend_from_slice(if index > 0 { args.text(0) } else { b"" });
        output.mark_value(Span::NONE, item.origin);
        output
            .bytes
            .extend_from_slice(item.as_text().map_or(b"", |text| text));
        output.account()?;
    }
    Ok(engine.map.string(output))
}

/// Cuts the argument at `index` at the first argument, into `most` parts unless that is negative.
fn split(args: Args, index: usize, most: i64, budget: &Budget) -> Result<Vec<Value>> {
    let (separator, text) = (args.text(0), args.text(index));
    if most == 0 || separator.is_empty() && text.is_empty() {
        return Ok(Vec::new());
    }
    let cuts: Box<dyn Iterator<Item = usize>> = match separator {
        [] => Box::new(text.char_indices().skip(1).map(|(start, ..)| start)),
        _ => Box::new(text.find_iter(separator)),
    };
    let (mut parts, mut start) = (Vec::new(), 0);
    for end in cuts
        .take(usize::try_from(most).map_or(usize::MAX, |most| most - 1))
        .chain([text.len()])
    {
        budget.room_for_items(parts.len())?;
        parts.push(args.part(index, start..end));
        start = end + separator.len();
    }
    Ok(parts)
}

fn numbered(parts: Vec<Value>) -> Value {
    let dict: Dict = parts
        .into_iter()
        .enumerate()
        .map(|(index, part)| (format!("_{index}"), part))
        .collect();
    dict.seen_as(&STRING_DICT).into()
}
