//! Lists that merge item by item. The patch's items come first, and the object's other items
//! follow.
//!
//! With a key that only some items have, such as a port's `protocol`, kustomize pairs items in ways
//! that nobody would design, and real output depends on them. They are kept, with a warning where a
//! part of the patch is lost.

use std::sync::Arc;

use dunnage_syntax::{Code, Diagnostic, Node, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, DIRECTIVE, Directive, directive};
use crate::context::Context;
use crate::error::Result;
use crate::scalar;
use crate::schema::Shape;

/// The values of the merge keys in one item. One that is absent or blank is "".
type Identity = Vec<Arc<str>>;

struct Item {
    node: Node,
    /// For each merge key, its value if the item has the field.
    keys: Vec<Option<Arc<str>>>,
}

/// Asks that an item has the field of a merge key, and with a value, that it is that one.
type Demand<'a> = (usize, Option<&'a str>);

/// A list of items, given by their numbers, that is searched by its first merge key.
#[derive(Default)]
struct Sequence {
    entries: Vec<Option<usize>>,
    by_first_key: FxHashMap<Arc<str>, Vec<usize>>,
}

/// Merges one item, and says whether it stays.
type MergeItem<'a> = dyn Fn(&mut Node, Change, Option<Shape>) -> Result<bool> + 'a;

pub(super) struct ListMerger<'a> {
    pub context: &'a Context<'a>,
    pub merge_item: &'a MergeItem<'a>,
}

impl ListMerger<'_> {
    pub fn merge(
        &self,
        node: &mut Node,
        mut change: Change,
        is_new: bool,
        keys: &[&str],
        shape: Option<Shape>,
    ) -> Result<bool> {
        let mut theirs = change
            .patch(node)
            .map_or_else(Vec::new, |patch| patch.items().to_vec());
        let instruction = theirs.iter().find(|item| item.get(DIRECTIVE).is_some());
        if let Some(instruction) = instruction
            .filter(|item| item.entries().len() == 1 && !is_new)
            .cloned()
        {
            theirs.retain(|item| item.get(DIRECTIVE) != instruction.get(DIRECTIVE));
            match (directive(&instruction)?, change) {
                (Directive::Delete, _) => return Ok(false),
                (Directive::Merge, Change::Given(_)) => {}
                _ => (node.value, change) = (theirs.clone().into(), Change::Adopted),
            }
        }
        let adopted = matches!(change, Change::Adopted);
        if adopted {
            theirs.clear();
        }
        let Some(ours) = node.as_list_mut() else {
            return Ok(true);
        };
        *ours = match keys {
            [] => merge_scalars(std::mem::take(ours), theirs)?,
            _ => self.merge_maps(std::mem::take(ours), theirs, adopted, keys, shape)?,
        };
        Ok(true)
    }

    fn merge_maps(
        &self,
        ours: Vec<Node>,
        theirs: Vec<Node>,
        adopted: bool,
        keys: &[&str],
        shape: Option<Shape>,
    ) -> Result<Vec<Node>> {
        let patched = theirs.len();
        let item = |node: Node| Item {
            keys: keys
                .iter()
                .map(|key| node.get(key).map(scalar::text))
                .collect(),
            node,
        };
        let mut items: Vec<Item> = theirs.into_iter().chain(ours).map(item).collect();
        let identities = self.identities(&items)?;
        let mut in_use: Vec<usize> = (0..keys.len())
            .filter(|&key| identities.iter().any(|identity| !identity[key].is_empty()))
            .collect();
        if in_use.is_empty() {
            in_use.extend(0..keys.len());
        }
        let (patch, mut object) = (
            Sequence::of(&items, 0..patched),
            Sequence::of(&items, patched..items.len()),
        );
        let mut merged = Sequence::default();
        let mut applied = vec![false; patched];

        for identity in &identities {
            let demands: Vec<Demand> = in_use
                .iter()
                .map(|&key| (key, filled(&identity[key])))
                .collect();
            let mut exact: Vec<Demand> = demands
                .iter()
                .copied()
                .filter(|(_, value)| value.is_some())
                .collect();
            if exact.is_empty() {
                exact.extend(in_use.iter().map(|&key| (key, Some(""))));
            }
            let (own, given) = (object.first(&items, &exact), patch.first(&items, &exact));
            let stays = match (own, given) {
                (Some(own), Some(given))
                    if directive(&items[given].node)? == Directive::Replace =>
                {
                    Some(own)
                }
                (Some(own), Some(given)) => {
                    let patch = items[given].node.clone();
                    applied[given] = true;
                    items[given].node.remove_at(&[DIRECTIVE]);
                    (self.merge_item)(&mut items[own].node, Change::Given(&patch), shape)?
                        .then_some(own)
                }
                (Some(own), None) => {
                    let change = if adopted {
                        Change::Adopted
                    } else {
                        Change::None
                    };
                    (self.merge_item)(&mut items[own].node, change, shape)?.then_some(own)
                }
                (None, Some(given)) => {
                    let stays = (self.merge_item)(&mut items[given].node, Change::Adopted, shape)?;
                    applied[given] |= !stays;
                    items[given].node.remove_at(&[DIRECTIVE]);
                    stays.then_some(given)
                }
                (None, None) => None,
            };
            match stays.filter(|&number| !scalar::is_blank(&items[number].node)) {
                Some(number) => merged.put(&items, &demands, number),
                None => object.remove(&items, &demands),
            }
        }

        for number in object
            .numbers()
            .filter(|&number| !scalar::is_blank(&items[number].node))
        {
            let values = in_use
                .iter()
                .filter_map(|&key| items[number].keys[key].as_deref());
            let demands: Vec<Demand> = in_use.iter().copied().zip(values.map(filled)).collect();
            if demands.is_empty() {
                if merged.numbers().any(|other| other != number) {
                    let message = format!(
                        "this item has no `{}`, so kustomize drops other items of its list",
                        keys[0]
                    );
                    self.warn(message, items[number].node.span);
                }
                merged = Sequence::default();
            } else if in_use.len() > 1 {
                merged.remove(&items, &demands);
            }
            merged.put(&items, &demands, number);
        }

        merged
            .numbers()
            .filter(|&number| number < patched)
            .for_each(|number| applied[number] = true);
        for (item, _) in items.iter().zip(applied).filter(|(_, applied)| !applied) {
            let cause = match item.node.get(DIRECTIVE) {
                Some(_) => "`$patch: replace` works on a whole list, not on one item".to_owned(),
                None => {
                    format!(
                        "items are paired by `{}`, which each must give in full, and once",
                        keys.join("` and `")
                    )
                }
            };
            self.warn(
                format!("kustomize ignores this item of the patch: {cause}"),
                item.node.span,
            );
        }
        Ok(merged
            .numbers()
            .map(|number| items[number].node.clone())
            .collect())
    }

    /// The distinct identities in order. One that lacks a key takes its value from another that
    /// agrees on the rest.
    fn identities(&self, items: &[Item]) -> Result<Vec<Identity>> {
        let mut seen = FxHashSet::default();
        let identity = |item: &Item| {
            item.keys
                .iter()
                .map(|value| value.clone().unwrap_or_default())
                .collect::<Identity>()
        };
        let mut all: Vec<Identity> = items
            .iter()
            .map(identity)
            .filter(|identity| seen.insert(identity.clone()))
            .collect();
        let gaps = |identity: &Identity| {
            identity
                .iter()
                .map(|value| value.is_empty())
                .collect::<Vec<_>>()
        };
        if all.first().is_none_or(|first| {
            first.len() == 1 || all.iter().all(|other| gaps(other) == gaps(first))
        }) {
            return Ok(all);
        }
        self.context
            .budget
            .spend(all.len().saturating_mul(all.len()), items[0].node.span)?;
        for first in 0..all.len() {
            let original = all[first].clone();
            for second in 0..all.len() {
                let pairs = || original.iter().zip(&all[second]);
                if pairs().all(|(a, b)| a == b || a.is_empty() || b.is_empty())
                    && pairs().any(|(a, b)| a == b)
                {
                    let joint: Identity = pairs()
                        .map(|(a, b)| if a.is_empty() { b } else { a }.clone())
                        .collect();
                    (all[first], all[second]) = (joint.clone(), joint);
                }
            }
        }
        Ok(all)
    }

    fn warn(&self, message: String, span: Span) {
        self.context
            .report(Diagnostic::warning(Code::IneffectivePatch, message).at(span));
    }
}

fn filled(value: &str) -> Option<&str> {
    Some(value).filter(|value| !value.is_empty())
}

fn merge_scalars(ours: Vec<Node>, theirs: Vec<Node>) -> Result<Vec<Node>> {
    let mut seen = FxHashSet::default();
    let items: Vec<Node> = theirs
        .into_iter()
        .chain(ours)
        .filter(|item| !item.is_null())
        .collect();
    match items.iter().find(|item| !scalar::is_scalar(item)) {
        Some(item) => {
            let message = format!(
                "this list merges as a set of scalars, and cannot hold {}",
                item.value.type_name()
            );
            Err(Diagnostic::error(Code::InvalidPatch, message).at(item.span))
        }
        None => Ok(items
            .into_iter()
            .filter(|item| seen.insert(scalar::text(item)))
            .collect()),
    }
}

impl Sequence {
    fn of(items: &[Item], numbers: std::ops::Range<usize>) -> Sequence {
        let mut sequence = Sequence::default();
        numbers.for_each(|number| sequence.push(items, number));
        sequence
    }

    fn numbers(&self) -> impl Iterator<Item = usize> {
        self.entries.iter().flatten().copied()
    }

    fn push(&mut self, items: &[Item], number: usize) {
        if let Some(Some(value)) = items[number].keys.first() {
            self.by_first_key
                .entry(value.clone())
                .or_default()
                .push(self.entries.len());
        }
        self.entries.push(Some(number));
    }

    fn positions(&self, items: &[Item], demands: &[Demand]) -> Vec<usize> {
        let meets = |number: usize| {
            let has = |&(key, wanted): &Demand| {
                items[number].keys[key]
                    .as_deref()
                    .is_some_and(|value| wanted.is_none_or(|wanted| wanted == value))
            };
            demands.iter().all(has)
        };
        let fits = |&position: &usize| self.entries[position].is_some_and(meets);
        match demands.first() {
            Some(&(0, Some(value))) => self
                .by_first_key
                .get(value)
                .into_iter()
                .flatten()
                .copied()
                .filter(fits)
                .collect(),
            _ => (0..self.entries.len()).filter(fits).collect(),
        }
    }

    fn first(&self, items: &[Item], demands: &[Demand]) -> Option<usize> {
        self.entries[*self.positions(items, demands).first()?]
    }

    fn remove(&mut self, items: &[Item], demands: &[Demand]) {
        self.positions(items, demands)
            .into_iter()
            .for_each(|position| self.entries[position] = None);
    }

    /// Puts an item in place of those that meet the demands, or else at the end.
    fn put(&mut self, items: &[Item], demands: &[Demand], number: usize) {
        match &self.positions(items, demands)[..] {
            [] => self.push(items, number),
            positions => positions
                .iter()
                .for_each(|&position| self.entries[position] = Some(number)),
        }
    }
}
