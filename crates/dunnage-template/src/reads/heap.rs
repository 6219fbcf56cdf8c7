//! What an expression may be, whichever branches run: a set of shapes.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{Data, Dict, Function, Text, Value};

pub(super) type Id = u32;

/// Stands for any scalar.
pub(super) const UNKNOWN: Id = 0;
/// How far a fingerprint looks into the collections that templates make.
const FINGERPRINT_DEPTH: usize = 4;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Set(SmallVec<[Id; 4]>);

impl Set {
    pub fn of(id: Id) -> Set {
        Set(smallvec::smallvec![id])
    }

    /// Returns whether the set grew.
    pub fn add(&mut self, id: Id) -> bool {
        let place = self.0.binary_search(&id).err();
        place.map(|place| self.0.insert(place, id)).is_some()
    }

    /// Returns whether the set grew.
    pub fn add_all(&mut self, other: &Set) -> bool {
        let before = self.0.len();
        self.extend(other.iter());
        self.0.len() > before
    }

    pub fn union<'s>(sets: impl IntoIterator<Item = &'s Set>) -> Set {
        sets.into_iter().flat_map(Set::iter).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = Id> {
        self.0.iter().copied()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn has(&self, id: Id) -> bool {
        self.0.binary_search(&id).is_ok()
    }
}

impl Extend<Id> for Set {
    fn extend<I: IntoIterator<Item = Id>>(&mut self, ids: I) {
        self.0.extend(ids);
        if self.0.len() > 1 {
            self.0.sort();
            self.0.dedup();
        }
    }
}

impl FromIterator<Id> for Set {
    fn from_iter<I: IntoIterator<Item = Id>>(ids: I) -> Set {
        let mut set = Set::default();
        set.extend(ids);
        set
    }
}

pub(super) enum Shape {
    Unknown,
    /// A string, bytes or an integer.
    Scalar(Value),
    Collection(Box<Collection>),
    /// A list whose length and order are known.
    Sequence(Vec<Set>),
    /// A function's result, which is worked out only if something asks.
    Call(&'static Function, Vec<Set>),
    /// What a template prints.
    Output(Output),
    /// Any part of this other shape. Which part, only running the template would tell.
    PartOf(Id),
}

/// A map, or a list in no known order.
#[derive(Default)]
pub(super) struct Collection {
    /// The real map, unless a template made this one.
    pub given: Option<Dict>,
    pub entries: BTreeMap<Text, Set>,
    /// A list's items, or the values under keys that are not known.
    pub others: Set,
    /// The maps whose entries it has as well.
    pub merged: Set,
    /// The keys that templates ask of the given map, whether or not it has them.
    pub asked: FxHashSet<Text>,
    pub has_keys_listed: bool,
    /// Whether a template asks if the given map is empty.
    pub is_tested: bool,
    /// Whether the given map holds facts that no user sets, such as the chart's name.
    pub is_fixed: bool,
}

#[derive(Default)]
pub(super) struct Output {
    pub printed: Set,
    /// Whether the template adds anything but white space.
    pub has_text: bool,
    /// Whether more than one action prints, or one prints more than once.
    pub has_several: bool,
}

/// How a shape, with all that is in it, reaches a template's output.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    #[default]
    None,
    /// Some part of it may.
    InPart,
    /// As Go prints it. For a map, that is nearly always a branch meant for a string.
    Printed,
    Serialized,
}

pub(super) struct Node {
    pub shape: Shape,
    /// Whether a collection may be found in it.
    pub holds_collection: bool,
    pub reach: Reach,
    /// How many changes the heap had seen when it was last marked, and the mark.
    pub last_mark: (usize, Reach),
}

/// Real values are known by where they lie in memory. Their nodes keep them there.
#[derive(PartialEq, Eq, Hash)]
enum Address {
    Text(*const u8),
    /// A short text is known by its content, so that equal keys are one shape.
    Word(Text),
    Map(*const ()),
    /// The items of a list in a given map, which keeps them there.
    List(*const Value),
}

#[derive(Default)]
pub(super) struct Heap {
    nodes: Vec<Node>,
    by_address: FxHashMap<Address, Id>,
    pub steps: usize,
    /// Each collection that has changed, in order, with what was put into it.
    pub changed: Vec<(Id, Set)>,
    /// The lowest id of the nodes changed since this was last reset.
    pub oldest_changed: Id,
    /// Counts the changes to what a given map can reach.
    given_changes: usize,
    /// Only the nodes below this id can have been put into a given map.
    reachable_below: Id,
}

impl Heap {
    pub fn new() -> Heap {
        let mut heap = Heap::default();
        heap.add(Shape::Unknown);
        heap
    }

    pub fn next_id(&self) -> Id {
        self.nodes.len() as Id
    }

    pub fn add(&mut self, shape: Shape) -> Id {
        let holds = |set: &Set| set.iter().any(|id| self.node(id).holds_collection);
        let holds_collection = match &shape {
            Shape::Unknown | Shape::Scalar(_) => false,
            Shape::Collection(_) | Shape::PartOf(_) => true,
            Shape::Sequence(sets) | Shape::Call(_, sets) => sets.iter().any(holds),
            Shape::Output(output) => holds(&output.printed),
        };
        self.steps += 2;
        self.nodes.push(Node {
            shape,
            holds_collection,
            reach: Reach::None,
            last_mark: (0, Reach::None),
        });
        self.next_id() - 1
    }

    pub fn add_collection(&mut self, collection: Collection) -> Id {
        self.add(Shape::Collection(Box::new(collection)))
    }

    pub fn add_list(&mut self, items: Set) -> Id {
        self.add_collection(Collection {
            others: items,
            ..Collection::default()
        })
    }

    /// A map that has the entries of these, and can change without them.
    pub fn add_copy(&mut self, merged: Set) -> Id {
        self.add_collection(Collection {
            merged,
            ..Collection::default()
        })
    }

    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn node_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    pub fn shape(&self, id: Id) -> &Shape {
        &self.node(id).shape
    }

    pub fn collection(&self, id: Id) -> Option<&Collection> {
        match self.shape(id) {
            Shape::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub fn collection_mut(&mut self, id: Id) -> Option<&mut Collection> {
        match &mut self.node_mut(id).shape {
            Shape::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub fn given(&self, id: Id) -> Option<&Dict> {
        self.collection(id)?.given.as_ref()
    }

    pub fn text(&self, id: Id) -> Option<&Text> {
        match self.shape(id) {
            Shape::Scalar(Value {
                data: Data::Str(text) | Data::Bytes(text),
                ..
            }) => Some(text),
            _ => None,
        }
    }

    pub fn id_of(&self, map: &Dict) -> Option<Id> {
        self.by_address.get(&Address::Map(map.address())).copied()
    }

    /// The shape of a value that the chart fixes.
    pub fn constant(&mut self, value: &Value) -> Id {
        let address = match &value.data {
            Data::Str(text) if text.len() < 200 => Address::Word(text.clone()),
            Data::Str(text) | Data::Bytes(text) => Address::Text(text.as_ptr()),
            Data::Dict(map) => Address::Map(map.address()),
            Data::Int(..) => return self.add(Shape::Scalar(value.clone())),
            Data::List(list) => {
                let items = list.iter().map(|item| Set::of(self.constant(item)));
                let sequence = Shape::Sequence(items.collect());
                return self.add(sequence);
            }
            _ => return UNKNOWN,
        };
        let id = match (self.by_address.get(&address), value.as_dict()) {
            (Some(&id), _) => id,
            (None, Some(_)) => self.add_collection(Collection::default()),
            (None, None) => self.add(Shape::Scalar(value.clone())),
        };
        self.by_address.insert(address, id);
        // A subchart sees its part of the values as a type that has methods.
        if let Some((map, collection)) = value.as_dict().zip(self.collection_mut(id))
            && (collection.given.is_none() || !map.ty.methods.is_empty())
        {
            collection.given = Some(map.clone());
        }
        id
    }

    /// The shapes of a value in a given map. A user may change it, so it may be anything else too.
    pub fn setting(&mut self, value: &Value) -> Set {
        match &value.data {
            Data::Dict(_) => Set::of(self.constant(value)),
            Data::Str(_) | Data::Bytes(_) => Set::from_iter([UNKNOWN, self.constant(value)]),
            Data::List(list) if !list.is_empty() => {
                let address = Address::List(list.as_ptr());
                if let Some(&id) = self.by_address.get(&address) {
                    return Set::of(id);
                }
                let items: Vec<Set> = list.iter().map(|item| self.setting(item)).collect();
                self.steps += items.len();
                let id = self.add_list(Set::union(&items));
                self.by_address.insert(address, id);
                Set::of(id)
            }
            _ => Set::of(UNKNOWN),
        }
    }

    /// The shapes that this one is made of, or holds.
    pub fn contents(&mut self, id: Id) -> Set {
        let mut contents = match self.shape(id) {
            Shape::Unknown | Shape::Scalar(_) => Set::default(),
            Shape::Sequence(sets) | Shape::Call(_, sets) => Set::union(sets),
            Shape::Output(output) => output.printed.clone(),
            Shape::PartOf(whole) => Set::of(*whole),
            Shape::Collection(collection) => {
                let unnamed = [&collection.others, &collection.merged];
                Set::union(collection.entries.values().chain(unnamed))
            }
        };
        contents.add_all(&self.given_values(id));
        self.steps += contents.len();
        contents
    }

    pub fn given_values(&mut self, id: Id) -> Set {
        let Some(map) = self.given(id).cloned() else {
            return Set::default();
        };
        let entries = map.view();
        let values = entries.values().map(|entry| self.setting(&entry.value));
        Set::union(&values.collect::<Vec<_>>())
    }

    /// Puts `added` into the `part` of a collection.
    pub fn change(&mut self, id: Id, added: &Set, part: impl FnOnce(&mut Collection) -> &mut Set) {
        if !(self.collection_mut(id)).is_some_and(|map| part(map).add_all(added)) {
            return;
        }
        self.changed.push((id, added.clone()));
        self.oldest_changed = self.oldest_changed.min(id);
        if id < self.reachable_below || self.given(id).is_some() {
            self.given_changes += 1;
            self.reachable_below = self.next_id();
        }
    }

    /// Two sets with the same fingerprint lead a template to the same reads and output.
    pub fn fingerprint(&mut self, set: &Set) -> u64 {
        let (mut hasher, mut steps) = (DefaultHasher::new(), 0);
        self.given_changes.hash(&mut hasher);
        self.hash(set, FINGERPRINT_DEPTH, &mut hasher, &mut steps);
        self.steps += steps;
        hasher.finish()
    }

    fn hash(&self, set: &Set, depth: usize, hasher: &mut DefaultHasher, steps: &mut usize) {
        *steps += set.len();
        let is_open = depth > 0 && *steps < 1000;
        for id in set.iter() {
            match self.shape(id) {
                Shape::Scalar(Value {
                    data: Data::Int(number, _),
                    ..
                }) => (1u8, number).hash(hasher),
                Shape::Collection(map) if is_open && map.given.is_none() => {
                    3u8.hash(hasher);
                    for (key, values) in &map.entries {
                        key.hash(hasher);
                        self.hash(values, depth - 1, hasher, steps);
                    }
                    self.hash(&map.others, depth - 1, hasher, steps);
                    self.hash(&map.merged, depth - 1, hasher, steps);
                }
                Shape::Sequence(items) if is_open => {
                    (4u8, items.len()).hash(hasher);
                    for item in items {
                        self.hash(item, depth - 1, hasher, steps);
                    }
                }
                _ => (2u8, id).hash(hasher),
            }
        }
        5u8.hash(hasher);
    }

    /// The given maps and the strings in a set, or in the collections that templates made of them.
    /// Unlike a fingerprint, these soon repeat as a template calls itself.
    pub fn leaves(&mut self, set: &Set) -> Set {
        let (mut pending, mut seen) = (Vec::from_iter(set.iter()), FxHashSet::default());
        let mut leaves = Vec::new();
        while let Some(id) = pending.pop() {
            if self.given(id).is_some() || self.text(id).is_some() {
                leaves.push(id);
            } else if matches!(self.shape(id), Shape::Collection(_) | Shape::Sequence(_))
                && seen.insert(id)
            {
                pending.extend(self.contents(id).iter());
            }
        }
        Set::from_iter(leaves)
    }
}
