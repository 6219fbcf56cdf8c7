//! Gathers the diagnostics that say the same of many objects.

use std::collections::{BTreeMap, HashMap};
use std::mem::discriminant;

use dunnage_syntax::{Diagnostic, Palette, Sources, printable};

const FEWEST_REPEATS: usize = 4;
const MOST_LISTED: usize = 10;

/// Gives a text for each diagnostic, or for each group of like ones. A group has its first in full,
/// and then the other objects.
pub(super) fn grouped(
    diagnostics: &[Diagnostic],
    sources: &Sources,
    palette: Palette,
) -> Vec<String> {
    let (mut groups, mut positions) = (Vec::<Vec<&Diagnostic>>::new(), HashMap::new());
    for (index, diagnostic) in diagnostics.iter().enumerate() {
        // A remedy may name its object.
        let remedy = diagnostic.remedy.as_ref().map(discriminant);
        let help = diagnostic.help.as_ref().filter(|_| remedy.is_none());
        let gist = (diagnostic.object.as_ref())
            .map(|object| diagnostic.message.replace(&object.to_string(), ""))
            .ok_or(index);
        let key = (
            diagnostic.is_error(),
            diagnostic.code.name(),
            gist,
            remedy,
            help,
        );
        let position = *positions.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(diagnostic);
    }
    let full = |diagnostic: &&Diagnostic| diagnostic.report(sources).human(palette);
    let texts = groups.iter().flat_map(|group| match group.len() {
        ..FEWEST_REPEATS => group.iter().map(full).collect(),
        _ => vec![full(&group[0]) + &others(&group[1..], sources)],
    });
    texts.collect()
}

fn others(others: &[&Diagnostic], sources: &Sources) -> String {
    let mut text = format!("\nnote: the same holds for {} more:", others.len());
    let (listed, rest) = others.split_at(others.len().min(MOST_LISTED));
    for diagnostic in listed {
        let report = diagnostic.report(sources);
        let place = report.place().map_or(String::new(), |place| {
            format!(" at {}:{}:{}", place.file(), place.line, place.column)
        });
        let object = diagnostic.object.iter();
        text.extend(object.map(|object| format!("\n  {object}{place}")));
    }
    let mut kinds: BTreeMap<&str, usize> = BTreeMap::new();
    for object in rest
        .iter()
        .filter_map(|diagnostic| diagnostic.object.as_ref())
    {
        *kinds.entry(&object.kind).or_default() += 1;
    }
    if !rest.is_empty() {
        let counts = kinds.iter().map(|(kind, count)| format!("{count} {kind}"));
        let counts = counts.collect::<Vec<_>>().join(", ");
        text += &format!("\n  and {counts}; `dunnage plan -o json` lists them all");
    }
    printable(&text)
}
