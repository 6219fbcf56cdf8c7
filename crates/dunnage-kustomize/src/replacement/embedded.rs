//! Replacements whose path goes on inside a string that holds JSON or YAML.

use std::ops::Range;

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Node, Span};

use super::path::{self, PathPart};
use super::value::{Replacing, retyped};
use crate::error::Result;
use crate::scalar;

/// The text with the value put in, if it holds the field. JSON is written anew. YAML keeps its
/// layout and comments where only scalars change. `pay` is called for each copy of the value.
pub fn replace(
    text: &str,
    steps: &[PathPart],
    value: &Replacing,
    create: bool,
    pay: &dyn Fn() -> Result<()>,
) -> Result<Option<String>> {
    // The tree is never reported on, so its spans are plain offsets, counted from 1.
    let whole = Span {
        lo: 1,
        hi: u32::try_from(text.len() + 1).unwrap_or(u32::MAX),
    };
    let Some(mut tree) = yaml::parse(text, whole, Dialect::Kustomize)
        .documents
        .into_iter()
        .next()
    else {
        return Ok(None);
    };
    let mut edits: Option<Vec<(Range<usize>, String)>> = Some(Vec::new());
    let mut is_reached = true;
    let found = path::visit(
        &mut tree,
        steps,
        create.then_some(Span::NONE),
        &mut |field, rest, is_new| {
            pay()?;
            is_reached &= rest.is_empty();
            let range = (field.span.lo as usize).saturating_sub(1)
                ..(field.span.hi as usize).saturating_sub(1);
            let new = if !scalar::is_scalar(field) || (is_new && !scalar::is_scalar(&value.node)) {
                value.node.clone()
            } else {
                retyped(field, &value.text)
                    .filter(|_| !is_new)
                    .unwrap_or_else(|| scalar::resolve(&value.text))
                    .into()
            };
            let spelled = text
                .get(range.clone())
                .filter(|_| scalar::is_scalar(field))
                .and_then(|old| spell(old, &new, &value.text));
            match (&mut edits, spelled) {
                (Some(edits), Some(spelled)) => edits.push((range, spelled)),
                _ => edits = None,
            }
            *field = new;
            Ok(())
        },
    )?;
    if !is_reached || found.unwrap_or(0) == 0 {
        return Ok(None);
    }
    if text.trim_start().starts_with(['{', '[']) {
        return Ok(Some(scalar::go_json(
            &tree,
            text.contains('\n') && text.contains("  "),
        )));
    }
    let spliced = edits.and_then(|edits| splice(text, edits));
    let reads_back = |edited: &String| {
        yaml::parse(edited, Span::NONE, Dialect::Kustomize)
            .documents
            .first()
            == Some(&tree)
    };
    Ok(Some(
        spliced
            .filter(reads_back)
            .unwrap_or_else(|| yaml::to_string(&tree))
            .trim()
            .to_owned(),
    ))
}

fn splice(text: &str, mut edits: Vec<(Range<usize>, String)>) -> Option<String> {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (range, new) in edits {
        edited.extend([text.get(done..range.start)?, &new]);
        done = range.end;
    }
    Some(edited + text.get(done..)?)
}

/// A scalar written on one line, in the quotes of the one that it replaces.
fn spell(old: &str, new: &Node, text: &str) -> Option<String> {
    if old.is_empty() || old.contains('\n') || text.contains('\n') {
        return None;
    }
    let double_quoted = || serde_json::to_string(text).ok();
    let single_quoted = || Some(format!("'{}'", text.replace('\'', "''")));
    let as_plain = yaml::parse(&format!("- {text}"), Span::NONE, Dialect::Kustomize).documents;
    match old.chars().next() {
        Some('"') => double_quoted(),
        Some('\'') => single_quoted(),
        _ if as_plain.first().and_then(|list| list.items().first()) == Some(new) => {
            Some(text.to_owned())
        }
        _ if scalar::resolve(text) != new.value => double_quoted(),
        _ => single_quoted(),
    }
}
