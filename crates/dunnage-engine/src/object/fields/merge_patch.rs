//! Makes JSON merge patches. They need only the right to patch, which an apply needs anyway.

use dunnage_syntax::{Map, Node};

/// Gives the patch that turns `before` into `after`.
pub(crate) fn merge_patch(before: &Node, after: &Node) -> Node {
    let (Some(before), Some(after)) = (before.as_map(), after.as_map()) else {
        return after.clone();
    };
    let (in_before, in_after) = (before.lookup(), after.lookup());
    let set = (after.entries().iter()).filter_map(|(key, value)| match in_before(&key.name) {
        Some(old) if old == value => None,
        Some(old) => Some((key.clone(), merge_patch(old, value))),
        None => Some((key.clone(), value.clone())),
    });
    let removed = (before.entries().iter())
        .filter(|(key, _)| in_after(&key.name).is_none())
        .map(|(key, _)| (key.clone(), Node::NULL));
    Map::from_distinct(set.chain(removed).collect()).into()
}
