//! `manifest_wo`: fields that are laid over the manifest when it is sent, and are never stored.
//!
//! Maps merge by key, and lists whose items have names merge by name.

use std::collections::BTreeMap;

use dunnage_syntax::{FieldPath, Map, Node, Step};
use serde::{Deserialize, Serialize};

/// Where the write-only values are, without the values. A read has no configuration, so the memo
/// keeps this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outline {
    Whole,
    Fields(BTreeMap<String, Outline>),
    /// A list's items, by name.
    Items(BTreeMap<String, Outline>),
}

fn name_of(item: &Node) -> Option<&str> {
    item.str_at(&["name"])
}

fn named<'a>(list: &'a Node, name: &str) -> Option<&'a Node> {
    list.items().iter().find(|item| name_of(item) == Some(name))
}

fn merges_by_name(base: &Node, extra: &Node) -> bool {
    base.as_list().is_some()
        && extra
            .as_list()
            .is_some_and(|items| items.iter().all(|item| name_of(item).is_some()))
}

pub fn merge(base: &mut Node, extra: &Node) {
    if extra.as_map().is_some()
        && let Some(map) = base.as_map_mut()
    {
        for (key, value) in extra.entries().iter().filter(|(_, value)| !value.is_null()) {
            merge(map.get_or_insert(key.clone()), value);
        }
    } else if merges_by_name(base, extra) {
        let Some(items) = base.as_list_mut() else {
            return;
        };
        for item in extra.items() {
            match items
                .iter_mut()
                .find(|other| name_of(other) == name_of(item))
            {
                Some(namesake) => merge(namesake, item),
                None => items.push(item.clone()),
            }
        }
    } else if !extra.is_null() && !base.is_unknown() {
        *base = extra.clone();
    }
}

/// The first field of `extra` that `base` sets too. Its stored value would never be the live one.
pub fn overlap(base: &Node, extra: &Node, path: FieldPath) -> Option<FieldPath> {
    let is_item = matches!(path.0.last(), Some(Step::Index(_)));
    if base.is_null() || extra.is_null() || base.is_unknown() || extra.is_unknown() {
        None
    } else if base.as_map().is_some() && extra.as_map().is_some() {
        let mut entries = extra
            .entries()
            .iter()
            .filter(|(key, _)| !(is_item && &*key.name == "name"));
        entries.find_map(|(key, value)| {
            overlap(
                base.get(&key.name)?,
                value,
                path.with(Step::Key(key.name.clone())),
            )
        })
    } else if merges_by_name(base, extra) {
        let mut items = extra.items().iter().enumerate();
        items.find_map(|(index, item)| {
            overlap(
                named(base, name_of(item)?)?,
                item,
                path.with(Step::Index(index)),
            )
        })
    } else {
        // A name that is yet to be known may be missing only for now.
        (!extra.has_unknown()).then_some(path)
    }
}

impl Outline {
    /// The outline is in terms of the live object, where a Secret's `stringData` has become `data`.
    pub fn of(base: &Node, extra: &Node) -> Option<Outline> {
        let Outline::Fields(mut fields) = Outline::within(base, extra) else {
            return None;
        };
        if base.str_at(&["kind"]) == Some("Secret")
            && let Some(Outline::Fields(keys)) = fields.remove("stringData")
            && let Outline::Fields(data) = fields
                .entry("data".into())
                .or_insert(Outline::Fields(BTreeMap::new()))
        {
            data.extend(keys);
        }
        Some(Outline::Fields(fields))
    }

    fn within(base: &Node, extra: &Node) -> Outline {
        if extra.as_map().is_some() {
            let set = extra.entries().iter().filter(|(_, value)| !value.is_null());
            let fields =
                set.map(|(key, value)| (key, base.get(&key.name).unwrap_or(&Node::NULL), value));
            // An item's name is in both.
            let added = fields.filter(|(_, base, value)| base.as_str().is_none() || base != value);
            Outline::Fields(
                added
                    .map(|(key, base, value)| (key.name.to_string(), Outline::within(base, value)))
                    .collect(),
            )
        } else if merges_by_name(base, extra) {
            let outline = |item, name| {
                named(base, name).map_or(Outline::Whole, |base| Outline::within(base, item))
            };
            Outline::Items(
                extra
                    .items()
                    .iter()
                    .filter_map(|item| name_of(item).map(|name| (name.into(), outline(item, name))))
                    .collect(),
            )
        } else {
            Outline::Whole
        }
    }

    /// The values that an object has in these places, in a form that [`merge`] takes.
    pub fn extract(&self, live: &Node) -> Node {
        match self {
            Outline::Whole => live.clone(),
            Outline::Fields(fields) => fields
                .iter()
                .filter_map(|(key, outline)| Some((key.as_str(), outline.extract(live.get(key)?))))
                .collect::<Map>()
                .into(),
            Outline::Items(items) => {
                let extracted = live.items().iter().filter_map(|item| {
                    let name = name_of(item)?;
                    let mut part = items.get(name)?.extract(item);
                    part.set_at(&["name"], name);
                    Some(part)
                });
                extracted.collect::<Vec<_>>().into()
            }
        }
    }

    pub fn remove(&self, node: &mut Node) {
        let keeps = |outline: Option<&Outline>, child: &mut Node| {
            if let Some(outline) = outline {
                outline.remove(child);
            }
            outline != Some(&Outline::Whole)
        };
        match self {
            Outline::Whole => {}
            Outline::Fields(fields) => {
                if let Some(map) = node.as_map_mut() {
                    map.retain(|key, value| keeps(fields.get(&*key.name), value));
                }
            }
            Outline::Items(items) => {
                if let Some(list) = node.as_list_mut() {
                    list.retain_mut(|item| {
                        keeps(name_of(item).and_then(|name| items.get(name)), item)
                    });
                }
            }
        }
    }
}

/// The values that messages must not quote: all but the names that items are found by.
pub fn secrets(extra: &Node) -> Node {
    let mut values = extra.clone();
    for item in values.as_list_mut().into_iter().flatten() {
        item.remove_at(&["name"]);
        *item = secrets(item);
    }
    values
        .as_map_mut()
        .into_iter()
        .flat_map(Map::iter_mut)
        .for_each(|(_, value)| *value = secrets(value));
    values
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    fn tree(text: &str) -> Node {
        yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl)
            .documents
            .remove(0)
    }

    #[test]
    fn what_is_merged_in_can_be_taken_out_again() {
        let base = tree("{pods: [{name: web, env: [{name: A, value: a}, {name: B}]}]}");
        let extra = tree(
            "{pods: [{name: web, args: [x], env: [{name: B, value: b}, {name: C, value: c}]}]}",
        );
        let mut merged = base.clone();
        merge(&mut merged, &extra);
        let env = "[{name: A, value: a}, {name: B, value: b}, {name: C, value: c}]";
        assert_eq!(
            merged,
            tree(&format!("{{pods: [{{name: web, args: [x], env: {env}}}]}}"))
        );
        assert_eq!(overlap(&base, &extra, FieldPath::default()), None);

        let outline = Outline::of(&base, &extra).unwrap();
        assert_eq!(outline.extract(&merged), extra);
        outline.remove(&mut merged);
        assert_eq!(merged, base);
    }

    #[test]
    fn a_field_that_both_set_is_found() {
        let both = tree("{env: [{name: A, value: a}]}");
        assert_eq!(
            overlap(&both, &both, FieldPath::default())
                .unwrap()
                .to_string(),
            "env[0].value"
        );
    }
}
