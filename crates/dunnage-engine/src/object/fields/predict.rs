use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node, Value};

use super::field_set::FieldSet;
use super::managers::{Owner, split};

/// What an apply would leave, for the cases that the server cannot try: an adoption, a replacement,
/// or an object that waits for another change. It knows no defaults, and takes a list that nobody
/// owns as atomic.
pub(crate) fn predict(live: &Object, desired: &Object, owner: Owner) -> Object {
    let (ours, theirs) = split(live, owner);
    Object::new(merge(&live.root, &desired.root, &Owners { ours, theirs }))
}

struct Owners<'a> {
    ours: Vec<FieldSet<'a>>,
    theirs: Vec<FieldSet<'a>>,
}

impl<'a> Owners<'a> {
    fn under(&self, step: impl Fn(FieldSet<'a>) -> Option<FieldSet<'a>>) -> Owners<'a> {
        let narrow =
            |sets: &[FieldSet<'a>]| sets.iter().filter_map(|&fields| step(fields)).collect();
        Owners {
            ours: narrow(&self.ours),
            theirs: narrow(&self.theirs),
        }
    }

    fn all(&self) -> impl Iterator<Item = FieldSet<'a>> {
        self.ours.iter().chain(&self.theirs).copied()
    }

    /// What remains of a live value that the manifest omits.
    fn remainder(&self, live: &Node) -> Option<Node> {
        match &live.value {
            _ if self.ours.is_empty() => Some(live.clone()),
            _ if self.theirs.is_empty() => None,
            _ if self.all().any(FieldSet::is_leaf) => Some(live.clone()),
            Value::Map(_) => Some(merge(live, &Map::new().into(), self)),
            Value::List(_) => Some(merge(live, &Vec::new().into(), self)),
            _ => Some(live.clone()),
        }
    }
}

fn merge(live: &Node, desired: &Node, owners: &Owners) -> Node {
    match (&live.value, &desired.value) {
        (Value::Map(live), Value::Map(desired)) => {
            let is_atomic = !desired.is_empty()
                && owners.all().next().is_some()
                && owners.all().all(FieldSet::is_leaf);
            let (in_live, in_desired) = (live.lookup(), desired.lookup());
            let field = |name: &str| owners.under(|fields| fields.field(name));
            let set = desired
                .entries()
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| {
                    let merged =
                        in_live(&key.name).map(|live| merge(live, value, &field(&key.name)));
                    (key.clone(), merged.unwrap_or_else(|| value.clone()))
                });
            let omitted = |name: &str| !is_atomic && in_desired(name).is_none_or(Node::is_null);
            let left = live.entries().iter().filter(|(key, _)| omitted(&key.name));
            let left = left
                .filter_map(|(key, value)| Some((key.clone(), field(&key.name).remainder(value)?)));
            Map::from_distinct(set.chain(left).collect()).into()
        }
        (Value::List(live), Value::List(desired)) => {
            let members: Vec<_> = owners.all().flat_map(FieldSet::members).collect();
            if members.is_empty() {
                return desired.to_vec().into();
            }
            let is_same = |item: &Node, live: &Node| {
                (members.iter()).any(|member| member.is(item) && member.is(live))
            };
            let owners_of = |live: &Node| owners.under(|fields| fields.member(live));
            // Each item comes with its place in the live list.
            let mut left: Vec<(usize, &Node)> = live.iter().enumerate().collect();
            let mut items: Vec<(Option<usize>, Node)> = Vec::new();
            for item in desired.iter() {
                let paired = left.extract_if(.., |(_, live)| is_same(item, live)).next();
                let merged = match paired {
                    Some((_, live)) if item.as_map().is_some() => {
                        merge(live, item, &owners_of(live))
                    }
                    _ => item.clone(),
                };
                items.push((paired.map(|(place, _)| place), merged));
            }
            for (place, live) in left {
                // An item that others share stays whole, so that it keeps its key.
                let Owners { ours, theirs } = owners_of(live);
                let is_repeat = desired.iter().any(|item| is_same(item, live));
                if !is_repeat && (ours.is_empty() || !theirs.is_empty()) {
                    let is_earlier =
                        |other: Option<usize>| other.is_some_and(|other| other < place);
                    let before = items.iter().rposition(|(other, _)| is_earlier(*other));
                    items.insert(before.map_or(0, |at| at + 1), (Some(place), live.clone()));
                }
            }
            let items: Vec<Node> = items.into_iter().map(|(_, item)| item).collect();
            items.into()
        }
        _ => desired.clone(),
    }
}
