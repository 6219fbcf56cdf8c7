//! Strategic merge as kustomize does it, which is not quite as the API server does.
//!
//! The whole object is walked, not only what the patch names: fields left unwritten (`key:`) are
//! dropped everywhere, and so are items that repeat a merge key.

mod change;
mod list;

use dunnage_syntax::{Code, Diagnostic, Map, Node, Value};
use rustc_hash::FxHashMap;

use self::change::{Change, DIRECTIVE};
pub use self::change::{Directive, directive};
use self::list::ListMerger;
use crate::context::Context;
use crate::error::Result;

use crate::scalar::{self, Spelling};
use crate::schema::Shape;

pub struct Merger<'a> {
    pub context: &'a Context<'a>,
    /// Of the tree that is patched.
    pub spelling: Spelling<'a>,
}

impl Merger<'_> {
    /// Merges a patch into a tree, and says whether anything is left.
    pub fn merge(&self, tree: &mut Node, patch: &Node) -> Result<bool> {
        self.value(tree, Change::Given(patch), None)
    }

    /// A null stands for an absent value. Returns whether the value stays.
    fn value(&self, node: &mut Node, change: Change, shape: Option<Shape>) -> Result<bool> {
        let is_new = node.is_null();
        let change = match change {
            Change::None if is_new => return Ok(!self.spelling.text(node).is_empty()),
            Change::Adopted if is_new => return Ok(false),
            Change::Given(patch) if patch.is_null() => return Ok(false),
            Change::Given(patch) if is_new => {
                *node = patch.clone();
                Change::Adopted
            }
            other => other,
        };
        match (&node.value, change) {
            (_, Change::Given(patch)) if !have_one_form(node, patch) => {
                let message = format!(
                    "the patch has {} where the object has {}",
                    patch.value.type_name(),
                    node.value.type_name()
                );
                Err(Diagnostic::error(Code::InvalidPatch, message)
                    .at(patch.span)
                    .related("the object's value", node.span))
            }
            (Value::Map(_), _) => self.map(node, change, shape),
            (Value::List(_), _) => {
                match shape.and_then(|shape| Some((shape.merge_keys()?, shape.item()))) {
                    Some((keys, item)) => {
                        let merger = ListMerger {
                            context: self.context,
                            merge_item: &|item, change, shape| self.value(item, change, shape),
                        };
                        merger.merge(node, change, is_new, &keys, item)
                    }
                    None => {
                        if let Change::Given(patch) = change {
                            *node = patch.clone();
                        }
                        Ok(true)
                    }
                }
            }
            (_, Change::Given(patch)) => {
                // The new value is written in the old one's quotes.
                *node = if patch.as_str().is_none() && self.spelling.is_quoted(node) {
                    Node::new(
                        Spelling::AsWritten(self.context.host.sources).text(patch),
                        patch.span,
                    )
                } else {
                    patch.clone()
                };
                Ok(true)
            }
            _ => Ok(true),
        }
    }

    fn map(&self, node: &mut Node, mut change: Change, shape: Option<Shape>) -> Result<bool> {
        match (
            change,
            change.patch(node).map_or(Ok(Directive::Merge), directive)?,
        ) {
            (_, Directive::Delete) => return Ok(false),
            (Change::Given(patch), Directive::Replace) => {
                (*node, change) = (patch.clone(), Change::Adopted)
            }
            _ => {}
        }
        let patch = if let Change::Given(patch) = change {
            Some(patch)
        } else {
            None
        };
        let schemas = &self.context.schemas;
        let shape = shape
            .or_else(|| schemas.shape_of(node))
            .or_else(|| schemas.shape_of(patch?));
        let Some(map) = node.as_map_mut() else {
            return Ok(true);
        };
        if matches!(change, Change::Adopted) {
            map.remove(DIRECTIVE);
        }
        let mut entries = std::mem::take(map).into_entries();

        let mut given: FxHashMap<usize, &Node> = FxHashMap::default();
        if let Some(patch) = patch {
            let positions: FxHashMap<_, _> = entries
                .iter()
                .map(|(key, _)| key.name.clone())
                .zip(0..)
                .collect();
            for (key, value) in patch
                .entries()
                .iter()
                .filter(|(key, _)| &*key.name != DIRECTIVE)
            {
                let position = positions.get(&key.name).copied().unwrap_or_else(|| {
                    entries.push((key.clone(), Node::NULL));
                    entries.len() - 1
                });
                // A list is blamed at its key, which so has to be the patch's.
                if value.as_list().is_some() || entries[position].1.is_null() {
                    entries[position].0.span = key.span;
                }
                given.insert(position, value);
            }
        }

        let (mut outcome, mut positions) = (Ok(true), 0..);
        entries.retain_mut(|(key, child)| {
            let change = match positions.next().and_then(|position| given.get(&position)) {
                Some(value) => Change::Given(value),
                None if patch.is_some() => Change::None,
                None => change,
            };
            let shape = shape
                .filter(|_| !scalar::is_scalar(child) || child.is_null())
                .and_then(|shape| shape.field(&key.name));
            outcome.is_err()
                || self
                    .value(child, change, shape)
                    .map_err(|error| outcome = Err(error))
                    .unwrap_or(true)
        });
        *map = Map::from_distinct(entries);
        outcome
    }
}

fn have_one_form(a: &Node, b: &Node) -> bool {
    a.as_map().is_some() == b.as_map().is_some() && a.as_list().is_some() == b.as_list().is_some()
}
