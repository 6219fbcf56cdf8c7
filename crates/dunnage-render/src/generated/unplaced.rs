//! Finds the fields of the values that version 0.1 stored. It kept them by template and order, with
//! no field.

use std::collections::{HashMap, HashSet};

use dunnage_helm::{Call, Drawn, Place, Supply};

use super::landing::Landing;
use super::live::{LiveObjects, holds, own_line, read};

/// Gives such values to the calls that are not `matched` yet, by what the cluster holds, and else
/// by their order. Returns for each value the Secrets' keys that it was seen in.
pub(super) fn assign(
    matched: &mut [Option<usize>],
    calls: &[Call],
    landings: &[Vec<Landing>],
    usable: &[(usize, &Drawn)],
    live: &mut LiveObjects,
    namespace: &str,
) -> HashMap<usize, Vec<Place>> {
    let unplaced = usable
        .iter()
        .filter(|(_, value)| value.places.is_none() && !value.texts.is_empty());
    let unplaced: HashMap<usize, &Drawn> = unplaced.copied().collect();
    if unplaced.is_empty() {
        return HashMap::new();
    }
    let guess_of = |call: &Call| match call.supply {
        Supply::Stored(index) => unplaced.contains_key(&index).then_some(index),
        Supply::Fresh | Supply::Live => None,
    };
    // A field that was rendered with a wrong guess still shows what the chart makes of that value.
    let mut makers: HashMap<&str, usize> = HashMap::new();
    for (call, landings) in calls.iter().zip(landings) {
        let sole = landings.iter().filter(|landing| landing.crowd == 1);
        makers.extend(sole.filter_map(|landing| Some((&*landing.text, guess_of(call)?))));
    }
    for (index, call) in calls.iter().enumerate() {
        let own = call.value.texts.first().map_or("", String::as_str);
        let like = || {
            usable.iter().filter(|(index, value)| {
                unplaced.contains_key(index) && value.kind() == call.value.kind()
            })
        };
        let seen = |landing: &Landing| {
            let text = live.text(landing)?;
            if text == *landing.text && guess_of(call).is_some() {
                return guess_of(call);
            }
            let read = read(&text, landing, own);
            let line = own_line(&text, landing, own).map(|(line, _)| line);
            let alone = line.or((landing.crowd == 1).then_some(&text));
            let mut held =
                like().filter(|(_, value)| alone.is_some_and(|text| holds(text, &value.texts[0])));
            let found = like()
                .find(|(_, value)| read.as_ref() == Some(&value.texts[0]))
                .or_else(|| held.next());
            let made = || {
                makers
                    .get(&*text)
                    .copied()
                    .filter(|maker| unplaced[maker].kind() == call.value.kind())
            };
            found.map(|(index, _)| *index).or_else(made)
        };
        if matched[index].is_none() {
            matched[index] = landings[index].iter().find_map(seen);
        }
    }

    let taken: HashSet<usize> = matched.iter().flatten().copied().collect();
    let objects = landings
        .iter()
        .flatten()
        .map(|landing| landing.object.namespace());
    let namespaces: HashSet<&str> = objects
        .filter(|own| !own.is_empty())
        .chain([namespace])
        .collect();
    let mut homes = HashMap::new();
    // The Secrets are listed only by the first render that finds a value unused.
    for (index, value) in &unplaced {
        if !taken.contains(index) && value.unused_since.is_none() {
            let holding = namespaces
                .iter()
                .flat_map(|namespace| live.secrets_holding(namespace, &value.texts[0]));
            let mut places: Vec<Place> = holding.collect();
            places.sort_by(|a, b| (&a.object, &a.field).cmp(&(&b.object, &b.field)));
            homes.extend((!places.is_empty()).then_some((*index, places)));
        }
    }
    for (index, call) in calls.iter().enumerate() {
        // In a loop, a value that the cluster holds for another item was guessed wrong.
        let mut is_anothers = |guess: &usize| {
            let Some(homes) = homes.get(guess).filter(|_| !call.turns.is_empty()) else {
                return false;
            };
            !landings[index].iter().any(|landing| {
                let field = Place {
                    item: String::new(),
                    ..landing.place.clone()
                };
                homes.contains(&field) && live.text(landing).is_some()
            })
        };
        if matched[index].is_none() && !landings[index].is_empty() {
            matched[index] =
                guess_of(call).filter(|guess| !taken.contains(guess) && !is_anothers(guess));
        }
    }
    homes
}
