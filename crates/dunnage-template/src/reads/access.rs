//! Looking into shapes and printing them, which is what reads a key.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::Folder;
use super::heap::{Heap, Id, Reach, Set, Shape, UNKNOWN};
use crate::value::types::Element;
use crate::{Data, Engine, Entry, Function, Text, Value};

/// How many maps and lists of the templates' own making a value may be, and still be followed.
const MOST_SHAPES: usize = 24;

pub(super) struct Access<'a> {
    pub heap: Heap,
    pub folder: Folder<'a>,
    /// The keys that are asked of a [`Shape::PartOf`].
    pub asked_of_parts: FxHashSet<Text>,
    /// The given maps whose keys the running templates have listed.
    pub listed: Vec<Id>,
    parts: FxHashMap<Id, Id>,
}

/// One or more turns of a `range`.
#[derive(Default)]
pub(super) struct Turn {
    pub keys: Set,
    pub items: Set,
}

pub(super) fn is_serializer(function: &Function) -> bool {
    let name = function.name;
    (name.starts_with("to") || name.starts_with("mustTo"))
        && ["Yaml", "Json", "Toml"]
            .iter()
            .any(|format| name.contains(format))
        || name == "YAML"
}

impl<'a> Access<'a> {
    pub fn new(engine: Engine<'a>) -> Self {
        Access {
            heap: Heap::new(),
            folder: Folder::new(engine),
            asked_of_parts: FxHashSet::default(),
            listed: Vec::new(),
            parts: FxHashMap::default(),
        }
    }

    /// Notes how these shapes reach the output, and so how all that is in them does.
    pub fn mark(&mut self, set: &Set, reach: Reach) {
        let holds_collection = |heap: &Heap, id| heap.node(id).holds_collection;
        let start = set.iter().filter(|&id| holds_collection(&self.heap, id));
        let mut pending: Vec<_> = start.map(|id| (id, reach)).collect();
        while let Some((id, reach)) = pending.pop() {
            let mark = (self.heap.changed.len(), reach);
            let node = self.heap.node_mut(id);
            // What is added to a marked map is marked as a part then.
            let is_known = reach == Reach::InPart && node.reach >= reach;
            if !node.holds_collection || is_known || node.last_mark >= mark {
                continue;
            }
            (node.last_mark, node.reach) = (mark, node.reach.max(reach));
            let inner = match &node.shape {
                Shape::PartOf(_) => Reach::InPart,
                _ if reach == Reach::InPart => reach,
                Shape::Call(function, _) if is_serializer(function) => Reach::Serialized,
                Shape::Call(..) | Shape::Output(_) => Reach::Printed,
                _ => reach,
            };
            pending.extend(self.heap.contents(id).iter().map(|id| (id, inner)));
        }
    }

    /// Notes that a template asks whether these shapes are empty.
    pub fn test(&mut self, set: &Set) {
        for id in set.iter() {
            if let Some(map) = self.heap.collection_mut(id) {
                map.is_tested = true;
            }
        }
    }

    /// Gives up following what is read of a shape.
    pub fn part_of(&mut self, whole: Id) -> Id {
        if !self.heap.node(whole).holds_collection {
            return UNKNOWN;
        }
        self.mark(&Set::of(whole), Reach::InPart);
        let heap = &mut self.heap;
        *(self.parts.entry(whole)).or_insert_with(|| heap.add(Shape::PartOf(whole)))
    }

    /// Branches that each copy a map double its shapes, so past some number they become one.
    pub fn widen(&mut self, set: &mut Set) {
        let heap = &self.heap;
        let is_made = |id: &Id| heap.node(*id).holds_collection && heap.given(*id).is_none();
        if set.len() > MOST_SHAPES && set.iter().filter(is_made).count() > MOST_SHAPES {
            let (made, rest) = set.iter().partition(is_made);
            let all = self.heap.add(Shape::Sequence(vec![made]));
            *set = rest;
            set.add(self.part_of(all));
        }
    }

    /// The set with each call and output replaced by what it gives.
    pub fn resolve(&mut self, set: &Set) -> Set {
        let mut resolved = Vec::with_capacity(set.len());
        for id in set.iter() {
            for result in self.folder.fold(&mut self.heap, id).iter() {
                resolved.push(match result {
                    UNKNOWN => self.part_of(id),
                    known => known,
                });
            }
        }
        self.heap.steps += resolved.len();
        Set::from_iter(resolved)
    }

    /// The resolved set, with every map that is merged into one of it.
    fn layers(&mut self, set: &Set) -> Set {
        let mut layers = self.resolve(set);
        let mut pending: smallvec::SmallVec<[Id; 8]> = layers.iter().collect();
        while let Some(id) = pending.pop() {
            if let Some(map) = self.heap.collection(id).filter(|map| map.merged.len() > 0) {
                let merged = self.resolve(&map.merged.clone());
                pending.extend(merged.iter().filter(|&id| layers.add(id)));
            }
        }
        self.widen(&mut layers);
        layers
    }

    /// The shapes that a value may have once it is known to be a list.
    pub fn as_list(&mut self, set: &Set) -> Set {
        let layers = self.layers(set);
        let is_map = |id| {
            self.heap.collection(id).is_some_and(|map| {
                map.given.is_some() || !map.entries.is_empty() || map.merged.len() > 0
            })
        };
        layers.iter().filter(|&id| !is_map(id)).collect()
    }

    /// `.name`, which is a method's call if the map has one of that name.
    pub fn field(&mut self, set: &Set, name: &[u8], arguments: &[Set]) -> Set {
        let mut found = Set::default();
        for id in self.layers(set).iter() {
            let methods = self.heap.given(id).map_or(&[][..], |map| map.ty.methods);
            match methods.iter().find(|method| method.name.as_bytes() == name) {
                Some(method) if method.name == "AsMap" => found.add_all(set),
                Some(method) => {
                    let arguments = [&[Set::of(id)], arguments].concat();
                    found.add(self.heap.add(Shape::Call(method, arguments)))
                }
                None => found.add_all(&self.entry(id, name)),
            };
        }
        found
    }

    fn entry(&mut self, id: Id, key: &[u8]) -> Set {
        let note = |asked: &mut FxHashSet<Text>| {
            if !asked.contains(key) {
                asked.insert(key.into());
            }
        };
        let map = match &mut self.heap.node_mut(id).shape {
            Shape::Collection(map) => map,
            Shape::PartOf(_) => {
                note(&mut self.asked_of_parts);
                return Set::of(id);
            }
            _ => return Set::of(UNKNOWN),
        };
        let mut found = Set::union(map.entries.get(key).into_iter().chain([&map.others]));
        if let Some(given) = &map.given {
            let value = given.get(key).unwrap_or_default();
            note(&mut map.asked);
            if map.is_fixed {
                found.add(self.heap.constant(&value));
            } else {
                found.add_all(&self.heap.setting(&value));
            }
        }
        self.heap.steps += found.len();
        found
    }

    /// What is under any of these keys or positions.
    pub fn index(&mut self, set: &Set, keys: &Set) -> Set {
        let (layers, keys) = (self.layers(set), self.resolve(keys));
        let mut found = Vec::new();
        self.heap.steps += layers.len() * keys.len();
        for id in layers.iter() {
            for key in keys.iter() {
                found.push(match self.heap.text(key).cloned() {
                    Some(text) => self.entry(id, &text),
                    None => self.item(id, key),
                });
            }
        }
        Set::union(&found)
    }

    /// For a key that is not a known string.
    fn item(&mut self, id: Id, key: Id) -> Set {
        match (self.heap.shape(id), self.heap.shape(key)) {
            (Shape::Sequence(items), Shape::Scalar(Value { data, .. })) => {
                let Data::Int(position, _) = *data else {
                    return Set::default();
                };
                let item = usize::try_from(position).ok().and_then(|at| items.get(at));
                item.cloned().unwrap_or_default()
            }
            (Shape::Collection(list), Shape::Scalar(_)) => list.others.clone(),
            (Shape::Collection(map), _) if map.given.is_some() => Set::of(self.part_of(id)),
            _ => self.turn(id).items,
        }
    }

    /// All the keys and items that a `range` may see.
    pub fn turns(&mut self, set: &Set) -> Turn {
        let layers = self.layers(set);
        let turns: Vec<Turn> = layers.iter().map(|id| self.turn(id)).collect();
        Turn {
            keys: Set::union(turns.iter().map(|turn| &turn.keys)),
            items: Set::union(turns.iter().map(|turn| &turn.items)),
        }
    }

    fn turn(&mut self, id: Id) -> Turn {
        let mut keys = Set::of(UNKNOWN);
        let items = match &mut self.heap.node_mut(id).shape {
            Shape::Sequence(items) => Set::union(&*items),
            Shape::PartOf(_) => Set::of(id),
            Shape::Collection(map) => {
                let mut names = Vec::from_iter(map.entries.keys().cloned());
                if let Some(given) = &map.given {
                    names.extend(given.view().keys().cloned());
                    self.listed.push(id);
                }
                if map.others.len() == 0 {
                    keys = Set::default();
                }
                let mut items = Set::union(map.entries.values().chain([&map.others]));
                items.add_all(&self.heap.given_values(id));
                keys.extend(
                    names
                        .into_iter()
                        .map(|name| self.heap.constant(&name.into())),
                );
                items
            }
            _ => Set::of(UNKNOWN),
        };
        self.heap.steps += keys.len() + items.len();
        Turn { keys, items }
    }

    /// The turns of a `range` over one shape, if their number and order are known.
    pub fn turns_in_order(&mut self, id: Id) -> Option<Vec<Turn>> {
        let turns: Vec<(Value, Set)> = match self.heap.shape(id) {
            Shape::Sequence(items) => (0..).map(Value::int).zip(items.clone()).collect(),
            // A map of strings is no setting. `split` gives one.
            _ => {
                let map = self.heap.given(id)?;
                let entries = (map.ty.element == Element::Str).then(|| map.snapshot())?;
                let turn = |(key, entry): (Text, Entry)| {
                    (key.into(), Set::of(self.heap.constant(&entry.value)))
                };
                entries.into_iter().map(turn).collect()
            }
        };
        let turn = |(key, items)| Turn {
            keys: Set::of(self.heap.constant(&key)),
            items,
        };
        Some(turns.into_iter().map(turn).collect())
    }

    /// The strings that `tpl` may find actions in, if it is given one of these shapes.
    pub fn templates_in(&mut self, set: &Set) -> Vec<Id> {
        let mut pending = Vec::from_iter(set.iter());
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let text = self.heap.text(id);
            found.extend(text.and_then(|text| memchr::memmem::find(text, b"{{").and(Some(id))));
            let folded = self.folder.fold(&mut self.heap, id);
            pending.extend(folded.iter());
            if folded.has(UNKNOWN) || folded.has(id) {
                pending.extend(self.heap.contents(id).iter());
            }
            if let Some(map) = self.heap.given(id).cloned() {
                let keys = map.snapshot().into_iter();
                pending.extend(keys.map(|(key, _)| self.heap.constant(&key.into())));
            }
        }
        found
    }
}
