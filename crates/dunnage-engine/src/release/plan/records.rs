//! Decides what a release's record lists, during an apply and after it.

use std::collections::HashSet;

use dunnage_manifest::ObjectId;

use super::compare::Baseline;
use super::comparison::Comparison;
use super::work::Member;
use crate::release::prune::Afterwards;
use crate::release::store::{Entry, Record, State};

/// Gives what the release will hold.
pub(super) fn inventory(
    baseline: Baseline,
    comparison: &Comparison,
    afterwards: Afterwards,
) -> Vec<Entry> {
    let members = comparison.members.iter().filter_map(Member::entry);
    let retained = comparison.pruning.retained.iter();
    let retained = retained.filter(|(_, reason)| afterwards.remembers(reason));
    let mut inventory: Vec<Entry> = members
        .chain(retained.map(|(entry, _)| entry.clone()))
        .collect();
    if afterwards == Afterwards::Deployed && !baseline.spared.is_empty() {
        let listed: HashSet<ObjectId> = inventory.iter().map(Entry::id).collect();
        let spared = baseline.spared.iter();
        inventory.extend(
            spared
                .filter(|entry| !listed.contains(&entry.id()))
                .cloned(),
        );
    }
    inventory
}

/// Gives what the release will have left behind on purpose. It has none of its `inventory`.
pub(super) fn kept(
    baseline: Baseline,
    comparison: &Comparison,
    afterwards: Afterwards,
    inventory: &[Entry],
) -> Vec<Entry> {
    let earlier = baseline.record.into_iter().flat_map(|record| &record.kept);
    let retained = comparison.pruning.retained.iter();
    let left = retained.filter(|(_, reason)| !afterwards.remembers(reason));
    let mut seen: HashSet<ObjectId> = inventory.iter().map(Entry::id).collect();
    let all = earlier.chain(left.map(|(entry, _)| entry));
    all.filter(|entry| seen.insert(entry.id()))
        .cloned()
        .collect()
}

/// The intent covers both the old release and the new, so that whichever apply comes next finds
/// all that this one left.
pub(super) fn intent(baseline: Baseline<'_>, outcome: &Record) -> Record {
    let gaps = baseline
        .record
        .map(|record| record.gaps.clone())
        .unwrap_or_default();
    let mut intent = Record {
        state: State::Applying,
        gaps,
        ..outcome.clone()
    };
    intent.gaps.retain(|gap| outcome.gaps.contains(gap));
    let listed: HashSet<ObjectId> = outcome.inventory.iter().map(Entry::id).collect();
    intent.inventory.extend(
        baseline
            .inventory()
            .iter()
            .filter(|entry| !listed.contains(&entry.id()))
            .cloned(),
    );
    // Until a changed Job is written, its last run still counts.
    for old in baseline.inventory().iter().filter(|old| old.run.is_some()) {
        if let Some(entry) = intent
            .inventory
            .iter_mut()
            .find(|entry| entry.run.is_none() && entry.id() == old.id())
        {
            entry.run = old.run.clone();
        }
    }
    intent.keep_generated_of(baseline.record);
    intent.sensitive.extend(
        baseline
            .record
            .iter()
            .flat_map(|record| record.sensitive.clone()),
    );
    intent
}
