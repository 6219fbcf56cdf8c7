//! What a manifest has dropped since a client-side apply. That made the fields another manager's,
//! so an apply of ours would not remove them by itself.

use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::field_set::SetPath;
use super::managers::Owner;
use super::nulls::kept_by_null;
use super::place::Place;

/// Others add entries to these maps, so only the manifest's own go.
const SHARED_MAPS: [&str; 4] = ["labels", "annotations", "data", "binaryData"];

/// Finds the fields that `previous` sets and `desired` omits, and that a manager holds which
/// passes `counts`.
pub(crate) fn dropped_since(
    previous: &Object,
    desired: &Object,
    live: &Object,
    owner: Owner,
    counts: impl Fn(&str) -> bool,
) -> Vec<SetPath> {
    let mut found = Vec::new();
    let mut parents = vec![(Place::root(previous, live), Place::root(desired, live))];
    while let Some((old, new)) = parents.pop() {
        // A place's children depend on the live object alone, so they pair up.
        let pairs = old.children().into_iter().zip(new.children());
        for (old, new) in pairs.filter(|(old, _)| !old.is_omitted()) {
            if !new.is_omitted() || is_shared(&old) || has_others_entries(&old, &counts) {
                parents.push((old, new));
            } else if old.others(owner).any(|holder| counts(holder.manager())) {
                found.push(old.path);
            }
        }
    }
    found
}

fn is_shared(place: &Place) -> bool {
    place.live.as_map().is_some() && SHARED_MAPS.iter().any(|name| place.path.ends_with(name))
}

/// Whether somebody else has added to a list or a map of the manifest's. An item of a list goes
/// whole all the same, since a part of one is seldom valid.
fn has_others_entries(place: &Place, counts: &impl Fn(&str) -> bool) -> bool {
    place.path.last_item_key().is_none()
        && place
            .children()
            .iter()
            .any(|child| match child.is_omitted() {
                true => child.holders.iter().any(|holder| !counts(holder.manager())),
                false => has_others_entries(child, counts),
            })
}

/// Finds the fields of others that `written` sets to null, where `previous` did not. An older null
/// has had its turn, and what is there now was filled in since. A bare `annotations:` is no wish to
/// remove everybody's.
pub(crate) fn nulled_since(
    previous: &Object,
    written: &Object,
    live: &Object,
    owner: Owner,
) -> Vec<SetPath> {
    let kept = kept_by_null(written, live);
    let is_kept = |path: &SetPath| kept.iter().any(|keys| SetPath::of(keys) == *path);
    let mut found = Vec::new();
    let mut parents = vec![(Place::root(previous, live), Place::root(written, live))];
    while let Some((old, new)) = parents.pop() {
        let pairs = old.children().into_iter().zip(new.children());
        for (old, new) in pairs.filter(|(old, _)| !old.desired.is_some_and(Node::is_null)) {
            if !new.is_omitted() {
                parents.push((old, new));
            } else if new.desired.is_some()
                && !is_shared(&new)
                && new.others(owner).next().is_some()
            {
                found.extend(Some(new.path).filter(|path| !is_kept(path)));
            }
        }
    }
    found
}
