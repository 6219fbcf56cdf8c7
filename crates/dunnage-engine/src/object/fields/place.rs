//! Walks a manifest and a live object together, with the managers that hold each field.

use std::collections::BTreeMap;
use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::field_set::{FieldSet, SetPath};
use super::managers::{Owner, entries, manager_of};

/// A live field or list item that some manager holds, in whole or in part.
pub(super) struct Place<'a> {
    pub path: SetPath,
    pub live: &'a Node,
    /// The manifest's value, if it has one here.
    pub desired: Option<&'a Node>,
    pub holders: Vec<Holder<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    /// This is the holder's entry in `managedFields`.
    pub entry: &'a Node,
    pub fields: FieldSet<'a>,
}

impl<'a> Holder<'a> {
    pub(super) fn manager(self) -> &'a str {
        manager_of(self.entry)
    }

    pub(super) fn is(self, owner: Owner) -> bool {
        owner.speaks_for(self.entry)
    }
}

impl<'a> Place<'a> {
    /// What was written through a subresource, such as `scale` or `status`, counts as nobody's.
    pub(super) fn root(desired: &'a Object, live: &'a Object) -> Place<'a> {
        let holders = entries(live)
            .iter()
            .filter(|entry| entry.get("subresource").is_none())
            .filter_map(|entry| {
                Some(Holder {
                    entry,
                    fields: FieldSet::of(entry)?,
                })
            });
        Place {
            path: SetPath::default(),
            live: &live.root,
            desired: Some(&desired.root),
            holders: holders.collect(),
        }
    }

    /// A value that is held as a whole has no children.
    pub(super) fn children(&self) -> Vec<Place<'a>> {
        let mut children: BTreeMap<&Arc<str>, Place<'a>> = BTreeMap::new();
        let desired = self.desired.unwrap_or(&Node::NULL);
        let in_maps = [self.live, desired].map(|node| node.as_map().map(|map| map.lookup()));
        for holder in &self.holders {
            for (key, fields) in holder.fields.branches() {
                let holder = Holder { fields, ..*holder };
                if let Some(known) = children.get_mut(key) {
                    known.holders.push(holder);
                    continue;
                }
                let [live, desired] = match (key.strip_prefix("f:"), fields.as_member(key)) {
                    (Some(name), _) => in_maps.each_ref().map(|lookup| lookup.as_ref()?(name)),
                    (None, Some(member)) => [self.live, desired]
                        .map(|list| list.items().iter().find(|item| member.is(item))),
                    (None, None) => continue,
                };
                if let Some(live) = live {
                    let (path, holders) = (self.path.with(key), vec![holder]);
                    children.insert(
                        key,
                        Place {
                            path,
                            live,
                            desired,
                            holders,
                        },
                    );
                }
            }
        }
        children.into_values().collect()
    }

    pub(super) fn is_omitted(&self) -> bool {
        self.desired.is_none_or(Node::is_null)
    }

    pub(super) fn is_held_by(&self, owner: Owner) -> bool {
        self.holders.iter().any(|holder| holder.is(owner))
    }

    pub(super) fn others(&self, owner: Owner<'a>) -> impl Iterator<Item = Holder<'a>> {
        (self.holders.iter().copied()).filter(move |holder| !holder.is(owner))
    }
}
