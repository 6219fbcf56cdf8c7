//! Keeps secret values that were read from the cluster out of the stored `manifest`.
//!
//! A mask stands in for each. Under `ignore_changes` Terraform hands the stored value back as the
//! wanted one, so a mask that is about to be sent means the live value.

use dunnage_engine::standalone::fill;
use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, FieldPattern, Map, Node, Step};

pub const MASK: &str = "(the value on the cluster)";

/// Which differences from the manifest are stored, and how.
pub struct Screen<'a> {
    pub hidden: &'a [FieldPattern],
    pub ignored: &'a [FieldPattern],
}

impl Screen<'_> {
    /// `after`, with masks for the hidden values that differ from `before`, and with its ignored
    /// values undone.
    pub fn pass(&self, before: &Node, after: &Node) -> Node {
        self.at(
            [before, after],
            &mut FieldPath::default(),
            Some(before),
            Some(after),
        )
        .unwrap_or_default()
    }

    fn at(
        &self,
        roots: [&Node; 2],
        path: &mut FieldPath,
        before: Option<&Node>,
        after: Option<&Node>,
    ) -> Option<Node> {
        let is_among = |patterns: &[FieldPattern]| {
            patterns
                .iter()
                .any(|pattern| roots.iter().any(|root| pattern.covers(path, root)))
        };
        if before == after || is_among(self.ignored) {
            return before.cloned();
        }
        let (after, is_hidden) = (after?, is_among(self.hidden));
        let mut child = |step, before, after| {
            path.0.push(step);
            let passed = self.at(roots, path, before, after);
            path.0.pop();
            passed
        };
        if let Some(new) = after.as_map() {
            let empty = Map::new();
            let old = before.and_then(Node::as_map).unwrap_or(&empty);
            let (in_old, in_new) = (old.lookup(), new.lookup());
            let keys = new.entries().iter().chain(
                old.entries()
                    .iter()
                    .filter(|(key, _)| in_new(&key.name).is_none()),
            );
            let entries = keys.filter_map(|(key, _)| {
                Some((
                    key.clone(),
                    child(
                        Step::Key(key.name.clone()),
                        in_old(&key.name),
                        in_new(&key.name),
                    )?,
                ))
            });
            Some(Map::from_distinct(entries.collect()).into())
        } else if is_hidden {
            Some(MASK.into())
        } else if let Some(new) = after.as_list() {
            let old = before
                .map(Node::items)
                .filter(|old| old.len() == new.len())
                .unwrap_or_default();
            let items = new
                .iter()
                .enumerate()
                .filter_map(|(at, item)| child(Step::Index(at), old.get(at), Some(item)));
            Some(items.collect::<Vec<_>>().into())
        } else {
            Some(after.clone())
        }
    }
}

pub fn is_mask(node: &Node) -> bool {
    node.as_str() == Some(MASK)
}

pub fn has_mask(node: &Node) -> bool {
    is_mask(node)
        || node.items().iter().any(has_mask)
        || node.entries().iter().any(|(_, value)| has_mask(value))
}

/// Masks each computed value that is as it was in the `old` manifest, so that an update leaves it
/// as it is now.
pub fn defer(root: &mut Node, old: &Node, computed: &[FieldPattern]) {
    let whole = root.clone();
    let is_computed =
        |path: &FieldPath| computed.iter().any(|pattern| pattern.covers(path, &whole));
    defer_at(root, old, &is_computed, &FieldPath::default());
}

fn defer_at(
    node: &mut Node,
    old: &Node,
    is_computed: &dyn Fn(&FieldPath) -> bool,
    path: &FieldPath,
) {
    if node.as_map().is_none() && !node.is_null() && node == old && is_computed(path) {
        return *node = MASK.into();
    }
    for (index, item) in node.as_list_mut().into_iter().flatten().enumerate() {
        defer_at(
            item,
            old.items().get(index).unwrap_or(&Node::NULL),
            is_computed,
            &path.with(Step::Index(index)),
        );
    }
    let is_item = matches!(path.0.last(), Some(Step::Index(_)));
    // An item is found by its name.
    let entries = node
        .as_map_mut()
        .into_iter()
        .flat_map(Map::iter_mut)
        .filter(|(key, _)| !is_item || &*key.name != "name");
    for (key, value) in entries {
        defer_at(
            value,
            old.get(&key.name).unwrap_or(&Node::NULL),
            is_computed,
            &path.with(Step::Key(key.name.clone())),
        );
    }
}

/// The manifest with the live value in place of each mask.
pub fn unmasked(manifest: &Object, live: &Object) -> Object {
    let mut root = manifest.root.clone();
    // A live Secret has only `data`.
    let plain = manifest
        .root
        .get("stringData")
        .filter(|_| manifest.is_secret())
        .map_or(&[][..], Node::entries);
    for (key, _) in plain.iter().filter(|(_, value)| is_mask(value)) {
        root.remove_at(&["stringData", &key.name]);
        root.set_at(&["data", &key.name], MASK);
    }
    fill(&mut root, &live.root, is_mask);
    Object::new(root)
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    fn tree(text: &str) -> Node {
        yaml::parse(&text.replace('?', MASK), Span::NONE, yaml::Dialect::Kubectl)
            .documents
            .remove(0)
    }

    #[test]
    fn hidden_changes_are_masked_and_ignored_ones_undone() {
        let screen = Screen {
            hidden: &[FieldPattern::of(&["data"])],
            ignored: &[FieldPattern::of(&["size"]), FieldPattern::of(&["gone"])],
        };
        let before = tree("{data: {a: 1, b: 2}, size: 1, gone: 1, mode: a}");
        let after = tree("{data: {a: 1, b: 3, c: [4]}, size: 2, mode: b}");
        assert_eq!(
            screen.pass(&before, &after),
            tree("{data: {a: 1, b: ?, c: ?}, size: 1, gone: 1, mode: b}")
        );
    }

    #[test]
    fn a_mask_is_never_sent() {
        let manifest =
            tree("{kind: Secret, stringData: {a: ?, b: x, gone: ?}, env: [{name: B, value: ?}]}");
        let live = tree("{data: {a: YQ==}, env: [{name: A, value: a}, {name: B, value: b}]}");
        let sent =
            tree("{kind: Secret, stringData: {b: x}, data: {a: YQ==}, env: [{name: B, value: b}]}");
        assert_eq!(
            unmasked(&Object::new(manifest), &Object::new(live)).root,
            sent
        );
    }
}
