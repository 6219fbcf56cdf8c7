//! Collects the text that a render has made from secret values, for whoever shows its objects to mask.

use std::collections::BTreeSet;
use std::fmt;

use dunnage_helm::{Marks, SHORTEST_SECRET, Taint};
use dunnage_manifest::Object;
use dunnage_syntax::{Node, Sources, Span, json};

/// Text that is made from a value that reaches a Secret, from a Secret that a chart looked up, from a random value,
/// or from an input that is marked as sensitive. The data of the rendered Secrets is not repeated here.
#[derive(Clone, Default, PartialEq)]
pub struct SensitiveTexts {
    /// These stand in the objects' fields.
    pub in_objects: BTreeSet<String>,
    /// These stand in notes or messages, or are the secret values themselves.
    pub elsewhere: BTreeSet<String>,
}

impl SensitiveTexts {
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.in_objects.iter().chain(&self.elsewhere)
    }

    /// Takes the text of the objects' fields under each mark that `is_secret`, and keeps it out of snippets.
    pub(crate) fn find(
        objects: &[&Object],
        sources: &Sources,
        marks: &Marks,
        is_secret: &dyn Fn(Taint) -> bool,
        elsewhere: impl Iterator<Item = String>,
    ) -> SensitiveTexts {
        let mut pending: Vec<&Node> = Vec::new();
        for object in objects.iter().filter(|_| !marks.is_empty()) {
            match object.is_secret() {
                true => pending.extend(object.root.get("metadata")),
                false => pending.push(&object.root),
            }
        }
        let mut in_objects = Vec::new();
        let mut take = |span: Span, text: Option<&str>| {
            for mark in marks.within(span).filter(|mark| is_secret(mark.taint)) {
                let written = text_at(sources, mark.span);
                let found = text.map_or(written.as_str(), |text| stretch_of(text, &written));
                if is_worth_hiding(found, objects) {
                    sources.conceal(mark.span);
                    in_objects.push(found.trim().to_owned());
                }
            }
        };
        while let Some(node) = pending.pop() {
            pending.extend(node.items());
            for (key, child) in node.entries() {
                take(key.span, Some(&key.name));
                pending.push(child);
            }
            if node.as_list().is_none() && node.as_map().is_none() {
                take(node.span, node.as_str());
            }
        }
        let elsewhere = elsewhere.filter(|text| is_worth_hiding(text, objects));
        SensitiveTexts {
            in_objects: in_objects.into_iter().collect(),
            elsewhere: elsewhere.map(|text| text.trim().to_owned()).collect(),
        }
    }
}

impl fmt::Debug for SensitiveTexts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "SensitiveTexts({})", self.iter().count())
    }
}

/// Every plan shows the objects' names, so no part of one can be hidden.
fn is_worth_hiding(text: &str, objects: &[&Object]) -> bool {
    let text = text.trim();
    text.len() >= SHORTEST_SECRET && !objects.iter().any(|object| object.name().contains(text))
}

/// The text of a span, as its source has it.
pub(crate) fn text_at(sources: &Sources, span: Span) -> String {
    let Some(source) = sources.source_of(span) else {
        return String::new();
    };
    let (text, start) = (source.text(), source.span().lo);
    let offset = |at: u32| (at - start) as usize;
    text[text.floor_char_boundary(offset(span.lo))..text.ceil_char_boundary(offset(span.hi))].into()
}

/// The part of a string that was `written` in YAML, with quotes, escapes or indentation. If that part cannot be
/// told, it is the whole string.
fn stretch_of<'a>(text: &'a str, written: &str) -> &'a str {
    let find = |wanted: &str| {
        let mut lines = wanted
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let Some(first) = lines.next() else {
            return Some("");
        };
        let start = text.find(first)?;
        let end = lines.try_fold(start + first.len(), |end, line| {
            Some(end + text[end..].find(line)? + line.len())
        })?;
        Some(&text[start..end])
    };
    let bare = written.trim().trim_matches(['"', '\'']);
    let unescaped = || {
        find(
            json::parse(&format!("\"{bare}\""), Span::NONE)
                .ok()?
                .as_str()?,
        )
    };
    find(written)
        .or_else(|| find(bare))
        .or_else(unescaped)
        .unwrap_or(text)
}
