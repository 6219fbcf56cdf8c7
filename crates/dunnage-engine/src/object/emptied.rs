//! Server-side apply turns a custom object's map or list into a null when it removes the last
//! entry, though the manifest has `{}` or `[]` there. With a schema it then refuses its own result.

use dunnage_syntax::{Key, Node};

/// Whether the server left such a null, or dropped the field, as it does in a built-in kind. A
/// second apply mends it.
pub(crate) fn is_lost(sent: &Node, before: &Node, stored: &Node) -> bool {
    let in_item = |(index, item): (usize, &Node)| {
        let [before, stored] =
            [before, stored].map(|list| Some(&list.items()[place(item, index, list)?]));
        before
            .zip(stored)
            .is_some_and(|(before, stored)| is_lost(item, before, stored))
    };
    let in_entry = |(key, value): &(Key, Node)| {
        let is_scalar = value.as_map().is_none() && value.as_list().is_none();
        let at = |map| {
            if is_scalar {
                None
            } else {
                Node::get(map, &key.name)
            }
        };
        at(before).is_some_and(|before| is_lost(value, before, at(stored).unwrap_or(&Node::NULL)))
    };
    (is_bare(sent) && stored.is_null())
        || sent.items().iter().enumerate().any(in_item)
        || sent.entries().iter().any(in_entry)
}

/// Empties each map and list of `live` that is empty in `after`.
pub(super) fn empty_like(live: &mut Node, after: &Node) {
    if is_bare(after) && live.value.type_name() == after.value.type_name() {
        return *live = after.clone();
    }
    for (index, item) in live.as_list_mut().into_iter().flatten().enumerate() {
        if let Some(at) = place(item, index, after) {
            empty_like(item, &after.items()[at]);
        }
    }
    for (key, value) in live.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
        if let Some(after) = after.get(&key.name) {
            empty_like(value, after);
        }
    }
}

/// Finds where another version of the list has the item that is at `index`.
fn place(item: &Node, index: usize, other: &Node) -> Option<usize> {
    match item.get("name") {
        Some(name) => other
            .items()
            .iter()
            .position(|other| other.get("name") == Some(name)),
        None => (index < other.items().len()).then_some(index),
    }
}

fn is_bare(node: &Node) -> bool {
    node.as_map().is_some_and(|map| map.is_empty())
        || node.as_list().is_some_and(<[Node]>::is_empty)
}
