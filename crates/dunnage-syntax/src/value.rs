use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Span, Step};

/// How deep lists and maps may nest. Whatever builds a tree enforces it, so that all other code may
/// recurse.
pub const MAX_NESTING: usize = 512;

/// A value and where it was written. Cloning is cheap, edits copy on write, and equality ignores
/// spans.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Arc<str>),
    List(Arc<Vec<Node>>),
    Map(Arc<Map>),
    /// A value that Terraform or Pulumi has yet to compute. Checks pass over it.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Key {
    pub name: Arc<str>,
    pub span: Span,
}

/// Entries in the order written, with distinct keys. Equality ignores the order. Lookup is a linear
/// scan.
#[derive(Clone, Debug, Default)]
pub struct Map(Vec<(Key, Node)>);

impl Node {
    pub const NULL: Node = Node {
        value: Value::Null,
        span: Span::NONE,
    };

    pub fn new(value: impl Into<Value>, span: Span) -> Node {
        Node {
            value: value.into(),
            span,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.value, Value::Unknown)
    }

    /// Whether it is unknown, or anything in it is.
    pub fn has_unknown(&self) -> bool {
        self.is_unknown()
            || self.items().iter().any(Node::has_unknown)
            || self.entries().iter().any(|(_, value)| value.has_unknown())
    }

    /// Whether the value under a chain of keys is unknown, or lies in something that is.
    pub fn is_unknown_at(&self, keys: &[&str]) -> bool {
        (0..=keys.len()).any(|length| self.at(&keys[..length]).is_some_and(Node::is_unknown))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self.value {
            Some(flag)
        } else {
            None
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self.value {
            Some(number)
        } else {
            None
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = &self.value {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        if let Value::List(items) = &self.value {
            Some(items)
        } else {
            None
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = &self.value {
            Some(map)
        } else {
            None
        }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut Vec<Node>> {
        if let Value::List(items) = &mut self.value {
            Some(Arc::make_mut(items))
        } else {
            None
        }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Value::Map(map) = &mut self.value {
            Some(Arc::make_mut(map))
        } else {
            None
        }
    }

    /// A list's items; nothing for any other value.
    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or_default()
    }

    /// A map's entries; nothing for any other value.
    pub fn entries(&self) -> &[(Key, Node)] {
        self.as_map().map_or(&[], Map::entries)
    }

    /// A map's values or a list's items, each with the step to it.
    pub fn children(&self) -> impl Iterator<Item = (Step, &Node)> {
        let entries = self
            .entries()
            .iter()
            .map(|(key, value)| (Step::Key(key.name.clone()), value));
        entries.chain(
            self.items()
                .iter()
                .enumerate()
                .map(|(index, item)| (Step::Index(index), item)),
        )
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        // Looking first spares a shared map a needless copy.
        self.get(key)?;
        self.as_map_mut()?.get_mut(key)
    }

    /// The value under a chain of keys.
    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn at_mut(&mut self, keys: &[&str]) -> Option<&mut Node> {
        keys.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    pub fn str_at(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys)?.as_str()
    }

    /// The items of the list under a chain of keys; nothing if there is no such list.
    pub fn items_at(&self, keys: &[&str]) -> &[Node] {
        self.at(keys).map_or(&[], Node::items)
    }

    /// Sets the value under a chain of keys, making maps of absent or null values on the way.
    /// Returns false, and sets nothing, where some other value stands in the way.
    pub fn set_at(&mut self, keys: &[&str], value: impl Into<Node>) -> bool {
        let Some((first, rest)) = keys.split_first() else {
            *self = value.into();
            return true;
        };
        if self.is_null() {
            self.value = Map::new().into();
        }
        self.as_map_mut()
            .is_some_and(|map| map.get_or_insert(*first).set_at(rest, value))
    }

    pub fn remove_at(&mut self, keys: &[&str]) -> Option<Node> {
        self.at(keys)?;
        let (last, parents) = keys.split_last()?;
        self.at_mut(parents)?.as_map_mut()?.remove(last)
    }
}

impl Value {
    /// The value's type as a message names it: "a string", "null".
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Int(_) => "an integer",
            Value::Float(_) => "a number",
            Value::Str(_) => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
            Value::Unknown => "an unknown value",
        }
    }
}

impl Map {
    pub fn new() -> Map {
        Map::default()
    }

    /// Takes entries as they are. The caller vouches that their keys are distinct.
    pub fn from_distinct(entries: Vec<(Key, Node)>) -> Map {
        Map(entries)
    }

    pub fn entries(&self) -> &[(Key, Node)] {
        &self.0
    }

    pub fn into_entries(self) -> Vec<(Key, Node)> {
        self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn entry(&self, name: &str) -> Option<&(Key, Node)> {
        self.0.iter().find(|(key, _)| &*key.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entry(name).map(|(_, node)| node)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Node> {
        self.position(name).map(|index| &mut self.0[index].1)
    }

    /// The value under a key, which is added with a null if it is absent.
    pub fn get_or_insert(&mut self, key: impl Into<Key>) -> &mut Node {
        let key = key.into();
        let index = self.position(&key.name).unwrap_or_else(|| {
            self.0.push((key, Node::NULL));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    /// Sets a value. An existing key keeps its position and its span.
    pub fn insert(&mut self, key: impl Into<Key>, node: impl Into<Node>) {
        *self.get_or_insert(key) = node.into();
    }

    pub fn remove(&mut self, name: &str) -> Option<Node> {
        self.position(name).map(|index| self.0.remove(index).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Key, &mut Node) -> bool) {
        self.0.retain_mut(|(key, node)| keep(key, node));
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Key, &mut Node)> {
        self.0.iter_mut().map(|(key, node)| (&*key, node))
    }

    /// A lookup for callers that will ask for most keys, and so cannot afford a scan each in a
    /// large map.
    pub fn lookup<'a>(&'a self) -> impl Fn(&str) -> Option<&'a Node> {
        let index: Option<FxHashMap<&str, &Node>> = (self.len() > 32).then(|| {
            self.0
                .iter()
                .map(|(key, node)| (&*key.name, node))
                .collect()
        });
        move |name| {
            index
                .as_ref()
                .map_or_else(|| self.get(name), |index| index.get(name).copied())
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(key, _)| &*key.name == name)
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.len() == other.len() && {
            let theirs = other.lookup();
            self.0
                .iter()
                .all(|(key, node)| theirs(&key.name) == Some(node))
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        self.value == other.value
    }
}

/// Later entries replace earlier ones with the same key.
impl<K: Into<Key>, N: Into<Node>> FromIterator<(K, N)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, N)>>(entries: I) -> Map {
        let mut map = Map::new();
        let mut positions = FxHashMap::default();
        for (key, node) in entries {
            let key: Key = key.into();
            let position = *positions.entry(key.name.clone()).or_insert(map.len());
            match map.0.get_mut(position) {
                Some(entry) => entry.1 = node.into(),
                None => map.0.push((key, node.into())),
            }
        }
        map
    }
}

impl Key {
    pub fn new(name: impl Into<Arc<str>>, span: Span) -> Key {
        Key {
            name: name.into(),
            span,
        }
    }
}

impl<T: Into<Arc<str>>> From<T> for Key {
    fn from(name: T) -> Key {
        Key::new(name, Span::NONE)
    }
}

impl<T: Into<Value>> From<T> for Node {
    fn from(value: T) -> Node {
        Node::new(value, Span::NONE)
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Int, f64 => Float, &str => Str, String => Str, Arc<str> => Str);
value_from!(Vec<Node> => List, Map => Map);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_stay_small() {
        assert_eq!((size_of::<Node>(), size_of::<Key>()), (32, 24));
    }

    #[test]
    fn equality_ignores_spans_and_key_order() {
        for size in [2, 100] {
            let entry = |index: i64| (index.to_string(), Node::new(index, Span { lo: 1, hi: 2 }));
            let forward: Map = (0..size).map(entry).collect();
            let mut backward: Map = (0..size)
                .rev()
                .map(|index| (index.to_string(), index))
                .collect();
            assert_eq!(forward, backward);
            backward.insert("0", 7);
            assert_ne!(forward, backward);
        }
    }

    #[test]
    fn edits_leave_clones_alone() {
        let mut original = Node::NULL;
        assert!(original.set_at(&["a", "b"], "first"));
        let mut copy = original.clone();
        assert!(copy.set_at(&["a", "b"], "second"));
        assert!(!copy.set_at(&["a", "b", "c"], "under a string"));
        assert_eq!(original.str_at(&["a", "b"]), Some("first"));
        assert_eq!(copy.remove_at(&["a", "b"]), Some("second".into()));
    }
}
