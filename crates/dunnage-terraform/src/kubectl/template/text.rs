//! The functions of strings.

use std::sync::LazyLock;

use dunnage_syntax::regex::compile;
use dunnage_syntax::{MAX_SOURCE_BYTES, Node, json};
use dunnage_template::{lower, upper};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};

use super::operand::{
    Operands, Outcome, count, flag, from_list, from_map, list, number, text, whole,
};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b' ');

/// Flags, width, precision, argument and verb.
static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%([-+0# ]*)([0-9]{0,4})(?:\.([0-9]{1,3}))?(?:\[([0-9]{1,4})\])?(.?)")
        .expect("the pattern is valid")
});

pub fn call(name: &str, operands: Operands) -> Outcome<Option<Node>> {
    let at = |index| operands.text(index);
    Ok(Some(match name {
        "lower" => at(0)?.chars().map(lower).collect::<String>().into(),
        "upper" => at(0)?.chars().map(upper).collect::<String>().into(),
        "title" => title(&at(0)?).into(),
        "chomp" => at(0)?.trim_end_matches(['\r', '\n']).into(),
        "trimspace" => at(0)?.trim().into(),
        "trim" => at(0)?
            .trim_matches(&at(1)?.chars().collect::<Vec<_>>()[..])
            .into(),
        "trimprefix" => at(0)?.strip_prefix(&at(1)?).unwrap_or(&at(0)?).into(),
        "trimsuffix" => at(0)?.strip_suffix(&at(1)?).unwrap_or(&at(0)?).into(),
        "strrev" => at(0)?.chars().rev().collect::<String>().into(),
        "urlencode" => utf8_percent_encode(&at(0)?, IN_QUERY)
            .to_string()
            .replace(' ', "+")
            .into(),
        "indent" => replace(
            &at(1)?,
            "\n",
            &format!("\n{}", " ".repeat(count(operands.at(0)?)?)),
        )?,
        "replace" => replace(&at(0)?, &at(1)?, &at(2)?)?,
        "split" if at(0)?.is_empty() => from_list(at(1)?.chars().map(String::from)),
        "split" => from_list(at(1)?.split(&at(0)?)),
        "join" => {
            let separator = at(0)?;
            let lists = Operands(&operands.0[1..]).all(list)?.concat();
            Operands(&lists).all(text)?.join(&separator).into()
        }
        "substr" => {
            let (letters, offset) = (at(0)?, whole(operands.at(1)?)?);
            let start = if offset < 0 {
                offset + letters.chars().count() as i64
            } else {
                offset
            };
            let length = usize::try_from(whole(operands.at(2)?)?).unwrap_or(usize::MAX);
            letters
                .chars()
                .skip(start.max(0) as usize)
                .take(length)
                .collect::<String>()
                .into()
        }
        "regex" => matches(&at(0)?, &at(1)?)?
            .into_iter()
            .next()
            .ok_or("the pattern matches nothing")?,
        "regexall" => matches(&at(0)?, &at(1)?)?.into(),
        "format" => format(&at(0)?, &operands.0[1..])?,
        "formatlist" => {
            let (pattern, columns) = (at(0)?, &operands.0[1..]);
            let mut lengths = columns.iter().filter_map(Node::as_list).map(<[Node]>::len);
            let rows = lengths.next().unwrap_or(1);
            if lengths.any(|length| length != rows) {
                return Err("the lists differ in length".into());
            }
            let row = |index| {
                let cells = columns
                    .iter()
                    .map(|column| column.items().get(index).unwrap_or(column).clone());
                format(&pattern, &cells.collect::<Vec<_>>())
            };
            (0..rows).map(row).collect::<Outcome<Vec<_>>>()?.into()
        }
        _ => return Ok(None),
    }))
}

fn title(words: &str) -> String {
    let words = words.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let capital = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .into_iter()
            .map(upper)
            .chain(letters)
            .collect::<String>()
    };
    words.map(capital).collect()
}

fn regex(pattern: &str) -> Outcome<Regex> {
    compile(pattern).map_err(|_| "the pattern is no regular expression".into())
}

/// What is sought is a regular expression if it stands between slashes.
fn replace(whole: &str, sought: &str, replacement: &str) -> Outcome {
    let pattern = sought
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'));
    let pattern = pattern.map(regex).transpose()?;
    let found = pattern.as_ref().map_or_else(
        || whole.matches(sought).count(),
        |pattern| pattern.find_iter(whole).count(),
    );
    if found.saturating_mul(replacement.len()) > MAX_SOURCE_BYTES {
        return Err("the result is too large".into());
    }
    Ok(match pattern {
        Some(pattern) => pattern.replace_all(whole, replacement).into_owned().into(),
        None => whole.replace(sought, replacement).into(),
    })
}

/// A match is a string, or a list or a map of its groups.
fn matches(pattern: &str, haystack: &str) -> Outcome<Vec<Node>> {
    let pattern = regex(pattern)?;
    let names: Vec<&str> = pattern.capture_names().flatten().collect();
    let part =
        |group: Option<regex::Match>| group.map_or(Node::NULL, |group| group.as_str().into());
    let shaped = |found: Captures| match (found.len(), &names[..]) {
        (1, _) => part(found.get(0)),
        (_, []) => from_list(found.iter().skip(1).map(part)),
        _ => from_map(
            names
                .iter()
                .map(|name| (name.to_string(), part(found.name(name))))
                .collect(),
        ),
    };
    Ok(pattern.captures_iter(haystack).map(shaped).collect())
}

fn format(pattern: &str, values: &[Node]) -> Outcome {
    let (mut out, mut copied, mut next) = (String::new(), 0, 0);
    for verb in VERB.captures_iter(pattern) {
        let place = verb.get(0).map(|whole| whole.range()).unwrap_or_default();
        out += &pattern[copied..place.start];
        copied = place.end;
        let count = |group| {
            verb.get(group)
                .and_then(|digits| digits.as_str().parse::<usize>().ok())
        };
        if &verb[5] == "%" {
            out.push('%');
            continue;
        }
        next = count(4).unwrap_or(next + 1);
        let value = Operands(values).at(next.wrapping_sub(1))?;
        let (flags, width) = (&verb[1], count(2).unwrap_or(0));
        let mut spelt = spell(&verb[5], flags, count(3), value)?;
        if flags.contains('+') && "df".contains(&verb[5]) && !spelt.starts_with('-') {
            spelt.insert(0, '+');
        }
        out += &if flags.contains('-') {
            format!("{spelt:<width$}")
        } else if flags.contains('0') {
            let (sign, digits) = spelt.split_at(usize::from(spelt.starts_with(['+', '-'])));
            format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len()))
        } else {
            format!("{spelt:>width$}")
        };
    }
    Ok((out + &pattern[copied..]).into())
}

fn spell(verb: &str, flags: &str, precision: Option<usize>, value: &Node) -> Outcome<String> {
    let magnitude =
        || whole(value).map(|whole| (if whole < 0 { "-" } else { "" }, whole.unsigned_abs()));
    Ok(match verb {
        "s" => text(value)?
            .chars()
            .take(precision.unwrap_or(usize::MAX))
            .collect(),
        "q" => json::to_string(&text(value)?.into()),
        "v" => text(value)
            .ok()
            .filter(|_| !flags.contains('#'))
            .unwrap_or_else(|| json::to_string(value)),
        "t" => flag(value)?.to_string(),
        "d" => whole(value)?.to_string(),
        "f" => format!("{:.*}", precision.unwrap_or(6), number(value)?),
        "b" => magnitude().map(|(sign, digits)| format!("{sign}{digits:b}"))?,
        "o" => magnitude().map(|(sign, digits)| format!("{sign}{digits:o}"))?,
        "x" => magnitude().map(|(sign, digits)| format!("{sign}{digits:x}"))?,
        "X" => magnitude().map(|(sign, digits)| format!("{sign}{digits:X}"))?,
        _ => return Err("it has a verb that is none of s, q, v, t, d, f, b, o, x and X".into()),
    })
}
