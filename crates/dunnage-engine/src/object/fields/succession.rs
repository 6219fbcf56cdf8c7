//! An apply speaks for all that its manager holds, and for nothing else. That is wrong where two
//! resources share one manager, and where a client-side write has put a resource's fields under
//! another name. There the resource's previous manifest says which fields are its own.

use dunnage_manifest::Object;

use super::field_set::SetPath;
use super::managers::{
    CLIENT_SIDE, MANAGER, Owner, entries, is_adoptable, is_client_side, is_hand_edit, is_ours,
    manager_of, our_entry,
};
use super::place::Place;

/// Gives the managers that may hold a resource's own fields. kubectl is one of them until the first
/// apply, since the resource may have imported what kubectl made.
pub(crate) fn predecessors(live: &Object, owner: Owner) -> Vec<String> {
    let is_first_apply = our_entry(live, owner.manager).is_none();
    let is_predecessor = |manager: &&str| {
        *manager == owner.manager
            || is_client_side(manager)
            || (is_first_apply && is_hand_edit(manager))
    };
    let others = entries(live)
        .iter()
        .filter(|entry| is_adoptable(entry) && !is_ours(entry, owner.manager));
    let managers = others.map(manager_of).filter(is_predecessor);
    managers.map(String::from).collect()
}

/// Finds the fields that a shared manager holds and that neither manifest sets. Another resource
/// has applied them.
pub(crate) fn unclaimed(
    previous: &Object,
    desired: &Object,
    live: &Object,
    owner: Owner,
) -> Vec<SetPath> {
    if ![MANAGER, CLIENT_SIDE].contains(&owner.manager) {
        return Vec::new();
    }
    undeclared(previous, desired, live, owner)
}

/// Whether `manager` holds a field that `declared` does not set.
pub(crate) fn holds_undeclared(live: &Object, manager: &str, declared: &Object) -> bool {
    !undeclared(declared, declared, live, Owner::sole(manager)).is_empty()
}

fn undeclared(previous: &Object, desired: &Object, live: &Object, owner: Owner) -> Vec<SetPath> {
    let mut found = Vec::new();
    let mut parents = vec![(Place::root(previous, live), Place::root(desired, live))];
    while let Some((old, new)) = parents.pop() {
        let pairs = old.children().into_iter().zip(new.children());
        for (old, new) in pairs.filter(|(old, _)| old.is_held_by(owner)) {
            if old.desired.is_none() && new.desired.is_none() {
                found.push(old.path);
            } else if !(new.is_omitted() && old.path.last_item_key().is_some()) {
                // An item that is dropped goes whole, since a part of one is seldom valid.
                parents.push((old, new));
            }
        }
    }
    found
}

/// Whether pulumi-kubernetes has written the object without a server-side apply.
pub fn was_written_client_side(live: &Object) -> bool {
    entries(live).iter().map(manager_of).any(is_client_side)
}
