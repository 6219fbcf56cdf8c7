//! Where one step adds a label or an annotation to several maps of an object, kustomize stores the
//! value once. A later change to it in one map, such as `metadata.labels`, then shows in the
//! others, such as the selector.

use dunnage_syntax::{Key, Node, Span};
use rustc_hash::FxHashMap;

/// The present value of each entry that was added, by the place of its key, which all its copies
/// have.
#[derive(Clone, Debug, Default)]
pub struct Twins(FxHashMap<Span, Node>);

impl Twins {
    pub fn add(&mut self, entries: &[(Key, Node)]) {
        self.0
            .extend(entries.iter().map(|(key, value)| (key.span, value.clone())));
    }

    /// Spreads each change that has been made to one copy.
    pub fn align(&mut self, root: &mut Node) {
        if self.0.is_empty() {
            return;
        }
        let mut changes = FxHashMap::default();
        self.find_changes(root, &mut changes);
        if !changes.is_empty() {
            spread(root, &changes);
            self.0.extend(changes);
        }
    }

    fn find_changes(&self, node: &Node, changes: &mut FxHashMap<Span, Node>) {
        node.items()
            .iter()
            .for_each(|item| self.find_changes(item, changes));
        for (key, child) in node.entries() {
            match self
                .0
                .get(&key.span)
                .filter(|_| crate::scalar::is_scalar(child))
            {
                Some(old) if old.span != child.span || old != child => {
                    drop(changes.insert(key.span, child.clone()))
                }
                _ => self.find_changes(child, changes),
            }
        }
    }
}

fn spread(node: &mut Node, changes: &FxHashMap<Span, Node>) {
    node.as_list_mut()
        .into_iter()
        .flatten()
        .for_each(|item| spread(item, changes));
    for (key, child) in node.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
        match changes
            .get(&key.span)
            .filter(|_| crate::scalar::is_scalar(child))
        {
            Some(value) => *child = value.clone(),
            None => spread(child, changes),
        }
    }
}
