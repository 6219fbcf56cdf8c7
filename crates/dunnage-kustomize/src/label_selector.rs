//! Kubernetes' label selectors: `tier=web,env in (dev, test),!canary`.

use std::sync::Arc;

use crate::error::Result;
use crate::fields::{Quoted, Text, invalid};

#[derive(Default)]
pub struct LabelSelector(Vec<(String, Test)>);

enum Test {
    Present,
    Absent,
    OneOf(Vec<String>),
    NoneOf(Vec<String>),
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    pub fn parse(text: &Text) -> Result<LabelSelector> {
        if text.trim().is_empty() {
            return Ok(LabelSelector::default());
        }
        let mut in_parentheses = false;
        let terms = text.split(|c| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            c == ',' && !in_parentheses
        });
        let read = |term: &str| {
            requirement(term.trim())
                .filter(|(key, _)| is_key(key))
                .map(|(key, test)| (key.to_owned(), test))
                .ok_or_else(|| {
                    invalid(format!("{} is not a valid part of a selector", Quoted(term.trim())), text.span)
                        .help("write `key=value`, `key!=value`, `key in (a, b)`, `key notin (a, b)`, `key` or `!key`")
                })
        };
        terms.map(read).collect::<Result<_>>().map(LabelSelector)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, value_of: impl Fn(&str) -> Option<Arc<str>>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = value_of(key);
            let is_in = |values: &[String]| {
                values
                    .iter()
                    .any(|listed| Some(listed.as_str()) == value.as_deref())
            };
            let number = || value.as_deref()?.parse::<i64>().ok();
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::OneOf(values) => is_in(values),
                Test::NoneOf(values) => !is_in(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn requirement(term: &str) -> Option<(&str, Test)> {
    if let Some(key) = term.strip_prefix('!') {
        return Some((key.trim_start(), Test::Absent));
    }
    let (key, rest) = term.split_at(
        term.find(|c: char| c.is_whitespace() || "=!<>(".contains(c))
            .unwrap_or(term.len()),
    );
    let rest = rest.trim_start();
    let value = |text: &str| {
        Some(text.trim())
            .filter(|text| text.is_empty() || is_name(text))
            .map(String::from)
    };
    let after = |operator: &str| value(rest.strip_prefix(operator)?);
    let set = |operator: &str| -> Option<Vec<String>> {
        rest.strip_prefix(operator)?
            .trim_start()
            .strip_prefix('(')?
            .strip_suffix(')')?
            .split(',')
            .map(value)
            .collect()
    };
    let test = (rest.is_empty().then_some(Test::Present))
        .or_else(|| {
            after("==")
                .or_else(|| after("="))
                .map(|value| Test::OneOf(vec![value]))
        })
        .or_else(|| after("!=").map(|value| Test::NoneOf(vec![value])))
        .or_else(|| set("in").map(Test::OneOf))
        .or_else(|| set("notin").map(Test::NoneOf))
        .or_else(|| after(">")?.parse().ok().map(Test::Above))
        .or_else(|| after("<")?.parse().ok().map(Test::Below))?;
    Some((key, test))
}

fn is_key(key: &str) -> bool {
    let is_label = |part: &str| {
        !part.is_empty()
            && part.trim_matches('-') == part
            && part
                .bytes()
                .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    match key.split_once('/') {
        Some((domain, name)) => {
            domain.len() <= 253 && domain.split('.').all(is_label) && is_name(name)
        }
        None => is_name(key),
    }
}

fn is_name(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text
            .chars()
            .all(|c| is_alphanumeric(c) || "-_.".contains(c))
}
