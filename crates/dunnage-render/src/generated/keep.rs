//! Decides what a release's record keeps of its random values.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use dunnage_helm::{Drawn, DrawnKind, Draws, Place, Supply};

use super::landing::{Hold, Landing};

/// The record must fit in a Secret. Past this, the values that have been unused the longest are
/// dropped.
const MOST_UNUSED_BYTES: usize = 256 << 10;
/// A chart may put a value in an object that has a new name in each revision.
const MOST_FORMER_PLACES: usize = 16;

/// Tells for each call whether its value only forces a rollout.
pub(super) fn rollouts(draws: &Draws, landings: &[Vec<Landing>]) -> Vec<bool> {
    let holds = || {
        draws
            .calls
            .iter()
            .zip(landings)
            .map(|(call, landings)| (call, landings.first().map(|first| first.hold)))
    };
    let lasting = holds().filter(|(_, hold)| *hold == Some(Hold::Content));
    let lasting: HashSet<&str> = lasting.map(|(call, _)| &*call.value.site).collect();
    let is_rollout = holds().map(|(call, hold)| match hold {
        Some(Hold::Rollout) => true,
        // A checksum of a Secret's template draws the Secret's values a second time. It stays, as
        // they do.
        Some(Hold::RolloutChecksum) => !lasting.contains(&*call.value.site),
        Some(Hold::Content | Hold::Checksum) | None => false,
    });
    is_rollout.collect()
}

/// Gives the values of the calls, in their order, and then the `stored` ones that may be needed
/// again. `homes` has the fields that values with no recorded place were seen in.
pub(super) fn values(
    draws: &Draws,
    landings: &[Vec<Landing>],
    overwrites: &[bool],
    stored: &[Drawn],
    homes: &HashMap<usize, Vec<Place>>,
    revision: u64,
) -> Vec<Drawn> {
    let filled: HashSet<&Place> = landings
        .iter()
        .flatten()
        .map(|landing| &landing.place)
        .collect();
    let places_of = |index: usize| {
        homes
            .get(&index)
            .map_or(stored[index].places(), Vec::as_slice)
    };
    let rollouts = rollouts(draws, landings);
    let (mut kept, mut used) = (Vec::new(), HashSet::new());
    for (index, call) in draws.calls.iter().enumerate() {
        let mut seen = HashSet::new();
        let own = landings[index].iter().map(|landing| &landing.place);
        let mut places: Vec<Place> = own.filter(|place| seen.insert(*place)).cloned().collect();
        let mut value = call.value.clone();
        if let Supply::Stored(from) = call.supply {
            used.insert(from);
            if places.is_empty() {
                // The chart has put something else in the value's field for now.
                value = Drawn {
                    key: value.key,
                    site: value.site,
                    unused_since: None,
                    ..stored[from].clone()
                };
                places = places_of(from).into();
            } else {
                let former = places_of(from)
                    .iter()
                    .filter(|place| !filled.contains(place));
                places.extend(former.take(MOST_FORMER_PLACES).cloned());
            }
        }
        // A value from the cluster is for whichever revision takes the objects over.
        if rollouts[index] && call.supply != Supply::Live {
            value.revision = Some(revision);
        }
        kept.push(Drawn {
            places: Some(places),
            overwrites: overwrites[index],
            ..value
        });
    }

    let ran: HashSet<&str> = draws.calls.iter().map(|call| &*call.value.site).collect();
    let mut unused = Vec::new();
    for (index, value) in stored
        .iter()
        .enumerate()
        .filter(|(index, _)| !used.contains(index))
    {
        let places = places_of(index);
        let is_replaceable =
            value.is_stale || value.lacks_key || matches!(value.kind(), DrawnKind::Bound(..));
        let is_needed = match value.revision {
            // Planning renders the recorded revision and the next, and must get the same again once
            // it is approved.
            Some(own) => own.abs_diff(revision) == 1 || (own == revision && !value.is_stale),
            None if !places.is_empty() => {
                !is_replaceable || !places.iter().any(|place| filled.contains(place))
            }
            None => {
                !ran.contains(&*value.site)
                    && (value.places.is_none() || draws.has_site(&value.site))
            }
        };
        if is_needed && !value.is_due() {
            unused.push(Drawn {
                places: homes.get(&index).cloned().or(value.places.clone()),
                unused_since: value.unused_since.or(Some(revision)),
                overwrites: false,
                ..value.clone()
            });
        }
    }
    unused.sort_by_key(|value| Reverse(value.unused_since));
    let mut bytes = 0;
    kept.extend(unused.into_iter().take_while(|value| {
        // The rest of an entry packs to about this much.
        bytes += 64 + value.texts.iter().map(String::len).sum::<usize>();
        bytes <= MOST_UNUSED_BYTES
    }));
    kept
}
