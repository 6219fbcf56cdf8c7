//! Recovers a manifest from a live object.

use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Map, Node, Value};

use super::field_set::FieldSet;
use super::managers::{MANAGER, Owner, split};
use crate::object::diff::comparable;

/// What deployment tools have applied to an object, with none of what the server and controllers
/// have added.
pub fn applied_part(live: &Object) -> Object {
    let owned = split(
        live,
        Owner {
            manager: MANAGER,
            adopts: true,
            former: None,
        },
    )
    .0;
    let mut root = part(&comparable(live, false), &owned);
    for keys in FieldPath::IDENTITY {
        live.root
            .at(keys)
            .into_iter()
            .for_each(|value| _ = root.set_at(keys, value.clone()));
    }
    Object::new(root)
}

/// The part of a value that lies in these field sets.
pub(super) fn part(live: &Node, owned: &[FieldSet]) -> Node {
    let is_whole = !owned.is_empty() && owned.iter().all(|fields| fields.is_leaf());
    let within =
        |node: &Node, owned: Vec<FieldSet>| (!owned.is_empty()).then(|| part(node, &owned));
    match &live.value {
        Value::Map(map) if !is_whole => {
            let entries = map.entries().iter().filter_map(|(key, value)| {
                Some((
                    key.clone(),
                    within(
                        value,
                        owned
                            .iter()
                            .filter_map(|fields| fields.field(&key.name))
                            .collect(),
                    )?,
                ))
            });
            Map::from_distinct(entries.collect()).into()
        }
        Value::List(items) if !is_whole => {
            let owners = |item| {
                owned
                    .iter()
                    .filter_map(|fields| fields.member(item))
                    .collect()
            };
            items
                .iter()
                .filter_map(|item| within(item, owners(item)))
                .collect::<Vec<_>>()
                .into()
        }
        _ => live.clone(),
    }
}
