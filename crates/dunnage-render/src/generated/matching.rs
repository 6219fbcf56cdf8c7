//! Pairs calls with the stored values that belong to their fields. It reads nothing but its
//! arguments.

use std::collections::HashMap;

use dunnage_helm::{Drawn, DrawnKind, Draws, Place};

use super::landing::Landing;

/// What a call and a stored value must have in common, besides their kind and a field.
#[derive(Clone, Copy)]
struct Likeness {
    turn: bool,
    line: bool,
    /// Whether the stored value must have been rendered last time.
    in_use: bool,
}

const TURN_AND_LINE: Likeness = Likeness {
    turn: true,
    line: true,
    in_use: false,
};
const TURN: Likeness = Likeness {
    line: false,
    ..TURN_AND_LINE
};
const LINE: Likeness = Likeness {
    turn: false,
    ..TURN_AND_LINE
};
const FIELD: Likeness = Likeness {
    line: false,
    ..LINE
};
const FIELD_IN_USE: Likeness = Likeness {
    in_use: true,
    ..FIELD
};

type Key<'a> = (&'a Place, DrawnKind<'a>, Option<&'a str>, Option<&'a str>);

/// The calls and the stored values that are alike, by their indices.
type Group<'a> = (Vec<usize>, Vec<(usize, &'a Drawn)>);

impl Likeness {
    fn key<'a>(self, place: &'a Place, value: &'a Drawn) -> Key<'a> {
        (
            place,
            value.kind(),
            self.turn.then_some(&*value.turn),
            self.line.then_some(&*value.line),
        )
    }
}

/// Gives for each call the index of its value among the `usable` ones, which come with their
/// indices.
pub(super) fn by_field(
    draws: &Draws,
    landings: &[Vec<Landing>],
    usable: &[(usize, &Drawn)],
) -> Vec<Option<usize>> {
    let groups = |likeness: Likeness| {
        let mut groups: HashMap<Key, Group> = HashMap::new();
        for (index, (call, landings)) in draws.calls.iter().zip(landings).enumerate() {
            for landing in landings {
                let calls = &mut groups
                    .entry(likeness.key(&landing.place, &call.value))
                    .or_default()
                    .0;
                calls.extend((calls.last() != Some(&index)).then_some(index));
            }
        }
        for &(index, value) in usable
            .iter()
            .filter(|(_, value)| !likeness.in_use || value.unused_since.is_none())
        {
            for place in value.places() {
                groups
                    .entry(likeness.key(place, value))
                    .or_default()
                    .1
                    .push((index, value));
            }
        }
        groups
    };
    let mut matched: Vec<Option<usize>> = vec![None; landings.len()];
    let mut owners: HashMap<usize, Vec<usize>> = HashMap::new();

    // First come the fields that one call and one value have to themselves.
    for likeness in [TURN_AND_LINE, LINE, FIELD_IN_USE, FIELD] {
        let groups = groups(likeness);
        for (index, call) in draws.calls.iter().enumerate() {
            let soles = landings[index].iter().filter_map(|landing| {
                let (calls, values) = groups.get(&likeness.key(&landing.place, &call.value))?;
                let ([_], [(value, _)]) = (&calls[..], &values[..]) else {
                    return None;
                };
                // A value that was shared stays in each of its fields when they get calls of their
                // own.
                let mut fields = owners
                    .get(value)
                    .into_iter()
                    .flatten()
                    .flat_map(|&owner| &landings[owner]);
                (!fields.any(|other| other.place == landing.place)).then_some(*value)
            });
            // A field that now shows another call's value must not draw this call away from its own.
            let is_contested = |value: &usize| {
                let stored = usable.iter().filter(|(other, _)| other == value);
                let reaches = |landings: &[Landing], place| {
                    landings.iter().any(|landing| &landing.place == place)
                };
                stored.flat_map(|(_, stored)| stored.places()).any(|place| {
                    !reaches(&landings[index], place)
                        && landings.iter().any(|other| reaches(other, place))
                })
            };
            if matched[index].is_some() {
                continue;
            }
            let soles: Vec<usize> = soles.collect();
            let sole = match soles[..] {
                [only] => Some(only),
                _ => soles.into_iter().min_by_key(is_contested),
            };
            if let Some(value) = sole {
                matched[index] = Some(value);
                owners.entry(value).or_default().push(index);
            }
        }
    }
    // The other values of a field go in order, but never to another item of a loop.
    for likeness in [TURN_AND_LINE, TURN] {
        let groups = groups(likeness);
        for (index, call) in draws.calls.iter().enumerate() {
            if matched[index].is_some() {
                continue;
            }
            let shared = landings[index]
                .iter()
                .filter_map(|landing| groups.get(&likeness.key(&landing.place, &call.value)));
            // A value whose call is still in the templates is waiting for that call to run again.
            let free = shared
                .flat_map(|(_, values)| values)
                .find(|(value, stored)| {
                    !owners.contains_key(value)
                        && (likeness.line
                            || stored.site == call.value.site
                            || !draws.has_site(&stored.site))
                });
            if let Some(&(value, _)) = free {
                matched[index] = Some(value);
                owners.entry(value).or_default().push(index);
            }
        }
    }
    matched
}
