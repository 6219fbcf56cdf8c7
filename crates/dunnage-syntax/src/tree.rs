//! What the YAML and JSON readers share in building a tree.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{Code, Diagnostic, Key, MAX_NESTING, Map, Node, Severity, Span};

/// How many values one source may hold. The size limit alone would let `[a,a,…]` take gigabytes.
pub const MAX_VALUES: usize = 10_000_000;

/// Repeats of a key past this many in one text are not reported.
const MAX_REPEATS_REPORTED: usize = 100;

/// Shares the short strings that manifests repeat. A fixed table, where a newcomer evicts what it
/// collides with.
pub(crate) struct Strings(Vec<Option<Arc<str>>>);

impl Strings {
    const LONGEST: usize = 48;

    pub fn for_text(length: usize) -> Strings {
        Strings(vec![None; (length / 16).clamp(1, 4096).next_power_of_two()])
    }

    pub fn get(&mut self, text: &str) -> Arc<str> {
        if text.len() > Self::LONGEST {
            return text.into();
        }
        let index = FxBuildHasher.hash_one(text.as_bytes()) as usize & (self.0.len() - 1);
        match &mut self.0[index] {
            Some(known) if **known == *text => known.clone(),
            slot => slot.insert(text.into()).clone(),
        }
    }
}

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(
        Code::Limit,
        format!("lists and maps are nested past the nesting limit of {MAX_NESTING}"),
    )
    .at(span)
}

pub(crate) fn too_many(span: Span) -> Diagnostic {
    Diagnostic::error(
        Code::Limit,
        format!("the text is past the limit of {MAX_VALUES} values"),
    )
    .at(span)
}

/// Makes a map of entries as they were written. Of a repeated key the last value counts, and
/// `diagnostics` says so.
pub(crate) fn map_of(
    entries: Vec<(Key, Node)>,
    severity: Severity,
    diagnostics: &mut Vec<Diagnostic>,
) -> Map {
    if !report_repeats(&entries, severity, diagnostics) {
        return Map::from_distinct(entries);
    }
    last_wins(entries)
}

/// Unlike collecting into a [`Map`], this takes the span of the last key along with its value.
pub(crate) fn last_wins(entries: impl IntoIterator<Item = (Key, Node)>) -> Map {
    let mut distinct: Vec<(Key, Node)> = Vec::new();
    let mut positions = FxHashMap::default();
    for entry in entries {
        let position = *positions
            .entry(entry.0.name.clone())
            .or_insert(distinct.len());
        match distinct.get_mut(position) {
            Some(earlier) => *earlier = entry,
            None => distinct.push(entry),
        }
    }
    Map::from_distinct(distinct)
}

/// Returns whether any key is repeated.
pub(crate) fn report_repeats(
    entries: &[(Key, Node)],
    severity: Severity,
    diagnostics: &mut Vec<Diagnostic>,
) -> bool {
    if are_distinct(entries) {
        return false;
    }
    let mut seen = FxHashMap::default();
    for (key, _) in entries {
        if let Some(earlier) = seen.insert(&*key.name, key.span)
            && (diagnostics.len() < MAX_REPEATS_REPORTED
                || severity == Severity::Error && !crate::has_errors(diagnostics))
        {
            let name = key.name[..key.name.floor_char_boundary(80)].escape_debug();
            let outcome = if severity == Severity::Warning {
                "; only its last value counts"
            } else {
                ""
            };
            let repeat = Diagnostic::new(
                severity,
                Code::DuplicateKey,
                format!("the key `{name}` is repeated{outcome}"),
            );
            diagnostics.push(repeat.at(key.span).related("it is first set here", earlier));
        }
    }
    true
}

fn are_distinct(entries: &[(Key, Node)]) -> bool {
    if entries.len() <= 16 {
        let is_new = |index: usize| {
            entries[..index]
                .iter()
                .all(|(key, _)| key.name != entries[index].0.name)
        };
        return (1..entries.len()).all(is_new);
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(entries.len(), FxBuildHasher);
    entries.iter().all(|(key, _)| seen.insert(&*key.name))
}
