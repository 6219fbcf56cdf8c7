//! Regular expressions in Go's syntax.

use std::rc::Rc;

use regex::{Captures, Regex};

use super::Param::{Int, Str};
use super::{Args, Function};
use crate::value::types::NIL_STRINGS;
use crate::{Engine, Error, List, Result, Value};

const MOST_CACHED: usize = 256;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("regexMatch", &[Str, Str], |engine, args| {
        Ok(compile(engine, args)
            .is_ok_and(|regex| regex.is_match(&args.string(1)))
            .into())
    }),
    Function::new("mustRegexMatch", &[Str, Str], |it, args| {
        Ok(compile(it, args)?.is_match(&args.string(1)).into())
    }),
    Function::new("regexFind", &[Str, Str], |engine, args| {
        Ok(compile(engine, args)?
            .find(&args.string(1))
            .map_or("", |found| found.as_str())
            .into())
    })
    .also(&["mustRegexFind"]),
    Function::new("regexFindAll", &[Str, Str, Int], |engine, args| {
        let (regex, text) = (compile(engine, args)?, args.string(1));
        strings(
            engine,
            regex
                .find_iter(&text)
                .take(most(args))
                .map(|found| found.as_str()),
        )
    })
    .also(&["mustRegexFindAll"]),
    Function::new("regexSplit", &[Str, Str, Int], split).also(&["mustRegexSplit"]),
    Function::new("regexReplaceAll", &[Str, Str, Str], |engine, args| {
        replace(engine, args, true)
    })
    .also(&["mustRegexReplaceAll"]),
    Function::new(
        "regexReplaceAllLiteral",
        &[Str, Str, Str],
        |engine, args| replace(engine, args, false),
    )
    .also(&["mustRegexReplaceAllLiteral"]),
    Function::new("regexQuoteMeta", &[Str], |_, args| {
        let escaped = |&byte: &u8| {
            br"\.+*?()|[]{}^$"
                .contains(&byte)
                .then_some(b'\\')
                .into_iter()
                .chain([byte])
        };
        Ok(args
            .text(0)
            .iter()
            .flat_map(escaped)
            .collect::<Vec<u8>>()
            .into())
    }),
];

fn compile(engine: &mut Engine, args: Args) -> Result<Rc<Regex>> {
    engine.budget.count(args.text(1).len() / 8);
    if let Some(regex) = engine.regexes.get(args.text(0)) {
        return Ok(regex.clone());
    }
    engine.budget.spend(2000 + 20 * args.text(0).len())?;
    let regex = dunnage_syntax::regex::compile(&args.string(0)).map_err(|error| {
        Error::new(format!("invalid regular expression: {error}")).because_of(args[0].origin)
    })?;
    if engine.regexes.len() == MOST_CACHED {
        engine.regexes.clear();
    }
    Ok(engine
        .regexes
        .entry(args.text(0).into())
        .or_insert(Rc::new(regex))
        .clone())
}

/// A negative count sets no limit.
fn most(args: Args) -> usize {
    args.count(2).unwrap_or(usize::MAX)
}

fn strings<'a>(engine: &Engine, parts: impl Iterator<Item = &'a str>) -> Result<Value> {
    let mut items = Vec::new();
    for part in parts {
        engine.budget.room_for_items(items.len())?;
        items.push(Value::from(part));
    }
    Ok(if items.is_empty() {
        List::typed(&NIL_STRINGS, items).into()
    } else {
        Value::strings(items)
    })
}

/// An empty match at either end of the text cuts nothing off.
fn split(engine: &mut Engine, args: Args) -> Result<Value> {
    let (regex, text) = (compile(engine, args)?, args.string(1));
    if text.is_empty() && args.text(0).is_empty() && most(args) > 0 {
        return Ok(Value::strings([""; 0]));
    }
    let cuts = regex
        .find_iter(&text)
        .filter(|cut| cut.end() > 0 && cut.start() < text.len())
        .map(|cut| cut.range());
    let mut start = 0;
    let parts = cuts
        .take(most(args).saturating_sub(1))
        .chain(std::iter::once(text.len()..text.len()));
    strings(
        engine,
        parts
            .take(most(args))
            .map(|cut| &text[std::mem::replace(&mut start, cut.end)..cut.start]),
    )
}

fn replace(engine: &mut Engine, args: Args, expands: bool) -> Result<Value> {
    let (regex, text, replacement) = (compile(engine, args)?, args.string(1), args.string(2));
    let references = if expands {
        replacement.matches('$').count()
    } else {
        0
    };
    let (mut out, mut done) = (String::new(), 0);
    for groups in regex.captures_iter(&text) {
        let found = groups.get_match();
        engine.budget.spend(1 + references)?;
        engine.budget.room_for_text(
            references
                .saturating_mul(found.len())
                .saturating_add(out.len()),
        )?;
        out += &text[done..found.start()];
        if expands {
            expand(&groups, &replacement, &mut out)
        } else {
            out += &replacement
        }
        done = found.end();
    }
    Ok((out + &text[done..]).into())
}

/// Unlike the regex crate, Go keeps as text what is no name, such as `${a.b}` or `${A:-b}`.
fn expand(groups: &Captures, mut replacement: &str, out: &mut String) {
    while let Some((text, rest)) = replacement.split_once('$') {
        *out += text;
        let Some((name, after)) = group_name(rest) else {
            out.push('$');
            replacement = rest.strip_prefix('$').unwrap_or(rest);
            continue;
        };
        let number = name
            .parse()
            .ok()
            .filter(|_| name == "0" || !name.starts_with('0'));
        *out += number
            .map_or_else(|| groups.name(name), |number| groups.get(number))
            .map_or("", |group| group.as_str());
        replacement = after;
    }
    *out += replacement;
}

/// A leading `name` or `{name}`, and what follows it.
fn group_name(text: &str) -> Option<(&str, &str)> {
    let (inside, closing) = text
        .strip_prefix('{')
        .map_or((text, ""), |inside| (inside, "}"));
    let after = inside.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let name = &inside[..inside.len() - after.len()];
    Some((name, after.strip_prefix(closing)?)).filter(|_| !name.is_empty())
}
