//! What the functions on maps and lists do to shapes. Any other function's result is a
//! [`Shape::Call`].

use super::access::{Access, is_serializer};
use super::heap::{Collection, Id, Reach, Set, Shape, UNKNOWN};
use crate::Function;

/// Past this many choices, a key counts as unknown to `set` and `dict`.
const MOST_KEYS: usize = 8;

impl Access<'_> {
    pub fn apply(&mut self, function: &'static Function, arguments: Vec<Set>) -> Set {
        if matches!(
            function.name,
            "not" | "and" | "or" | "all" | "any" | "coalesce" | "default"
        ) {
            arguments.iter().for_each(|argument| self.test(argument));
        }
        match (function.name, arguments.as_slice()) {
            ("len", [collection]) => {
                self.turns(collection);
                Set::of(UNKNOWN)
            }
            (
                "not" | "eq" | "ne" | "all" | "any" | "kindOf" | "kindIs" | "typeOf" | "typeIs"
                | "typeIsLike" | "fail",
                _,
            ) => Set::of(UNKNOWN),
            ("or" | "default" | "coalesce", all) => Set::union(all),
            ("ternary", [first, second, _]) => Set::union([first, second]),
            // `and` gives an earlier argument only if that is empty.
            ("and" | "required", [.., last]) => last.clone(),
            ("index" | "get", [inside, keys @ ..]) => self.follow(inside, keys),
            ("hasKey", [map, key]) => {
                self.index(map, key);
                Set::of(UNKNOWN)
            }
            ("dig", [keys @ .., default, map]) => Set::union([&self.follow(map, keys), default]),
            ("pluck", [key, maps @ ..]) => {
                let items = self.index(&Set::union(maps), key);
                Set::of(self.heap.add_list(items))
            }
            ("keys", maps) => {
                let keys = self.turns(&Set::union(maps)).keys;
                Set::of(self.heap.add_list(keys))
            }
            ("dict", pairs) => {
                let map = self.heap.add_collection(Collection::default());
                for [key, value] in pairs.as_chunks().0 {
                    self.set(map, key, value);
                }
                Set::of(map)
            }
            ("pick", [from, keys @ ..]) => {
                let map = self.heap.add_collection(Collection::default());
                for key in keys {
                    let value = self.index(from, key);
                    self.set(map, key, &value);
                }
                Set::of(map)
            }
            ("omit" | "deepCopy", [map, keys @ ..]) => {
                self.index(map, &Set::union(keys));
                self.copy(map)
            }
            ("unset", [map, key]) => {
                self.index(map, key);
                map.clone()
            }
            ("set", [map, key, value]) => {
                let targets = self.targets(map, value);
                targets.iter().for_each(|id| self.set(id, key, value));
                targets
            }
            ("merge" | "mergeOverwrite", [map, others @ ..]) => {
                let others = Set::union(others);
                let targets = self.targets(map, &others);
                for id in targets.iter() {
                    self.heap.change(id, &others, |map| &mut map.merged);
                }
                targets
            }
            ("list", _) => Set::of(self.heap.add(Shape::Sequence(arguments))),
            ("first", [list]) => self.end_of(list, <[Set]>::first),
            ("last", [list]) => self.end_of(list, <[Set]>::last),
            ("append" | "prepend", [list, item]) => self.list_of(list, item),
            ("concat", lists) => self.list_of(&Set::union(lists), &Set::default()),
            (
                "values" | "rest" | "initial" | "reverse" | "compact" | "uniq" | "without"
                | "slice" | "sortAlpha",
                [list, ..],
            ) => self.list_of(list, &Set::default()),
            (
                "fromYaml" | "fromYamlArray" | "fromJson" | "fromJsonArray" | "mustFromJson"
                | "fromToml",
                [text],
            ) => self.parsed(function, text),
            _ => Set::of(self.heap.add(Shape::Call(function, arguments))),
        }
    }

    fn follow(&mut self, inside: &Set, keys: &[Set]) -> Set {
        (keys.iter()).fold(inside.clone(), |inside, key| self.index(&inside, key))
    }

    fn end_of(&mut self, lists: &Set, end: fn(&[Set]) -> Option<&Set>) -> Set {
        let mut found = Set::default();
        for id in self.resolve(lists).iter() {
            found.add_all(&match self.heap.shape(id) {
                Shape::Sequence(items) => Set::union(end(items)),
                _ => self.turns(&Set::of(id)).items,
            });
        }
        found
    }

    fn list_of(&mut self, list: &Set, more: &Set) -> Set {
        let items = Set::union([&self.turns(list).items, more]);
        Set::of(self.heap.add_list(items))
    }

    /// Each collection is copied, so that a merge into the result leaves it as it was.
    fn copy(&mut self, set: &Set) -> Set {
        let is_collection = |id: &Id| self.heap.collection(*id).is_some();
        let (collections, mut rest): (Set, Set) = set.iter().partition(is_collection);
        if collections.len() > 0 {
            rest.add(self.heap.add_copy(collections));
        }
        rest
    }

    /// The maps that change when `added` is put into one of these shapes.
    fn targets(&mut self, set: &Set, added: &Set) -> Set {
        let is_collection = |id: &Id| self.heap.collection(*id).is_some();
        let (mut targets, rest): (Set, Set) = set.iter().partition(is_collection);
        // Whoever holds a part of such a map will not find the addition there.
        let is_lost = rest.iter().any(|id| self.heap.node(id).holds_collection);
        if is_lost
            || targets
                .iter()
                .any(|id| self.heap.node(id).reach != Reach::None)
        {
            self.mark(added, Reach::InPart);
        }
        if rest.len() > 0 || targets.len() == 0 {
            targets.add(self.heap.add_copy(rest));
        }
        targets
    }

    fn set(&mut self, map: Id, keys: &Set, value: &Set) {
        let keys = self.resolve(keys);
        let names: Option<Vec<_>> = keys
            .iter()
            .map(|key| self.heap.text(key).cloned())
            .collect();
        self.heap.steps += value.len() * keys.len().min(MOST_KEYS);
        match names.filter(|names| (1..=MOST_KEYS).contains(&names.len())) {
            Some(names) => {
                for name in names {
                    (self.heap).change(map, value, |map| map.entries.entry(name).or_default());
                }
            }
            None => self.heap.change(map, value, |map| &mut map.others),
        }
    }

    /// Text that is only a serialized value parses back to that value.
    fn parsed(&mut self, parser: &'static Function, text: &Set) -> Set {
        let (mut values, mut other_texts) = (Set::default(), Set::default());
        let (mut pending, mut seen) = (Vec::from_iter(text.iter()), text.clone());
        while let Some(id) = pending.pop() {
            let inner = match self.heap.shape(id) {
                Shape::Call(function, arguments) if is_serializer(function) => {
                    values.add_all(&Set::union(arguments));
                    continue;
                }
                Shape::Call(function, arguments)
                    if matches!(function.name, "indent" | "nindent" | "trim" | "toString") =>
                {
                    Set::union(arguments.last())
                }
                Shape::Output(output) if !output.has_text => output.printed.clone(),
                _ => {
                    other_texts.add(id);
                    continue;
                }
            };
            self.heap.steps += inner.len();
            pending.extend(inner.iter().filter(|&id| seen.add(id)));
        }
        // A branch that prints a map as Go does is meant for a string, and its text would not parse.
        let texts = other_texts
            .iter()
            .filter(|&id| self.heap.collection(id).is_none());
        let call = Shape::Call(parser, vec![texts.collect()]);
        let mut parsed = self.copy(&values);
        parsed.add(self.heap.add(call));
        parsed
    }
}
