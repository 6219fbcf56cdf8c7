//! What others have left in an object that stands in the manifest's way. An apply never removes
//! such fields by itself.

use dunnage_manifest::Object;
use dunnage_syntax::{Node, Value};

use super::field_set::{SetPath, is_empty};
use super::managers::{Owner, entries, is_hand_edit, manager_of, our_entry};
use super::place::Place;

/// Finds the list items that are the manifest's own, with a key that was edited by hand. The server
/// takes such an item for a new one, and would keep it beside the manifest's.
pub(super) fn rekeyed_items(desired: &Object, live: &Object, owner: Owner) -> Vec<SetPath> {
    fn time(entry: &Node) -> Option<&str> {
        entry.str_at(&["time"])
    }
    // An earlier edit has been through an apply already, so what is left of it is an addition.
    let applied = our_entry(live, owner.manager).and_then(time);
    let is_recent_edit = |entry: &Node| is_hand_edit(manager_of(entry)) && time(entry) >= applied;
    let mut found = Vec::new();
    if !entries(live).iter().any(is_recent_edit) {
        return found;
    }
    let mut places = vec![Place::root(desired, live)];
    while let Some(place) = places.pop() {
        let (mut omitted, kept): (Vec<_>, Vec<_>) =
            place.children().into_iter().partition(Place::is_omitted);
        let mut missing = missing_items(&place, &kept);
        // Where the manifest itself has changed a key, its old item is the match, and not
        // somebody's addition.
        omitted.sort_by_key(|item| !item.is_held_by(owner));
        for item in omitted {
            let is_ours = item.is_held_by(owner);
            let is_edit = (item.holders.iter()).all(|holder| is_recent_edit(holder.entry));
            if (is_ours || is_edit)
                && let Some(index) = missing.iter().position(|ours| is_rekeyed(ours, &item))
            {
                missing.remove(index);
                if !is_ours {
                    found.push(item.path);
                }
            }
        }
        places.extend(kept);
    }
    found
}

/// Gives the manifest's items of a list that are not live.
fn missing_items<'a>(list: &Place<'a>, kept: &[Place<'a>]) -> Vec<&'a Node> {
    let items = list.desired.map_or(&[][..], Node::items).iter();
    items
        .filter(|item| !kept.iter().any(|live| live.desired == Some(item)))
        .collect()
}

/// Whether `live` is `ours` under another key: it has the same name, or else all the same values.
fn is_rekeyed(ours: &Node, live: &Place) -> bool {
    let Some(key) = live.path.last_item_key() else {
        return false;
    };
    if let (None, Some(name)) = (key.get("name"), live.live.get("name")) {
        return ours.get("name") == Some(name);
    }
    // A container has many fields that the server respells, and its image says enough.
    if let Some(image) = ours.get("image") {
        return live.live.get("image") == Some(image);
    }
    (ours.entries().iter())
        .filter(|(field, _)| key.get(&field.name).is_none())
        .all(|(field, value)| is_within(value, live.live.get(&field.name)))
}

fn is_within(ours: &Node, live: Option<&Node>) -> bool {
    match (&ours.value, live) {
        (Value::Null, _) => true,
        (Value::Map(_), None) => false,
        (_, None) => is_empty(ours),
        (Value::Map(map), Some(live)) => {
            (map.entries().iter()).all(|(key, value)| is_within(value, live.get(&key.name)))
        }
        (Value::List(items), Some(live)) => {
            (items.iter().enumerate()).all(|(index, item)| is_within(item, live.items().get(index)))
        }
        (_, Some(live)) => ours == live,
    }
}

/// Finds the fields of others that may be why the server refuses an apply:
///
/// - what they added inside something that the manifest has dropped, such as a conversion webhook;
/// - an injected `caBundle`, or an edit by hand, beside something that the apply changes, such as another member of
///   the same union. With `force_conflicts`, any manager's field counts as such an edit.
pub(crate) fn suspects(
    desired: &Object,
    live: &Object,
    owner: Owner,
    force_conflicts: bool,
) -> Vec<SetPath> {
    let (mut found, mut places) = (Vec::new(), vec![Place::root(desired, live)]);
    while let Some(place) = places.pop() {
        let (omitted, kept): (Vec<_>, Vec<_>) = (place.children().into_iter())
            .filter(|child| child.path != SetPath::of(&["metadata"]))
            .partition(Place::is_omitted);
        let is_changing = sets_a_value(&place)
            || !missing_items(&place, &kept).is_empty()
            || omitted.iter().any(|child| child.is_held_by(owner));
        for child in omitted {
            let is_dropped =
                (child.holders.iter()).any(|holder| holder.is(owner) && !holder.fields.is_leaf());
            let may_yield = force_conflicts
                || child.path.ends_with("caBundle")
                || child
                    .others(owner)
                    .all(|holder| is_hand_edit(holder.manager()));
            if child.others(owner).next().is_some() && (is_dropped || (is_changing && may_yield)) {
                found.push(child.path);
            }
        }
        places.extend(kept);
    }
    found
}

/// Whether an apply adds a field to this map, or changes a scalar in it.
fn sets_a_value(map: &Place) -> bool {
    let fields = map.desired.map_or(&[][..], Node::entries).iter();
    fields
        .filter(|(_, value)| !value.is_null())
        .any(
            |(key, value)| match (&value.value, map.live.get(&key.name)) {
                (Value::Map(_) | Value::List(_), live) => live.is_none(),
                (_, live) => live != Some(value),
            },
        )
}
