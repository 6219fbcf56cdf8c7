//! An apply removes just those omitted fields that were ours alone. So fields that must go are made
//! ours first, and fields that must stay are given up first.

use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node};

use super::field_set::SetPath;
use super::leftovers::rekeyed_items;
use super::managers::{Owner, entries, is_ours, manager_of};
use super::nulls::kept_by_null;
use super::place::Place;
use super::stale_defaults::stale_defaults;

const STRING_DATA: &str = "f:stringData";

/// The changes of ownership that only the cluster could tell us of.
#[derive(Clone, Default)]
pub(crate) struct Handover {
    /// These fields of others stand in the way, and go.
    pub obstacles: Vec<SetPath>,
    /// These fields of ours are another resource's, and stay.
    pub unclaimed: Vec<SetPath>,
    /// Others have added these keys to a selector, and they are sent along with ours.
    pub selector_keys: Vec<SetPath>,
    /// These managers hold the resource's own fields, and so yield to it.
    pub predecessors: Vec<String>,
    /// This count of replicas is an autoscaler's from now on.
    pub autoscaled: Option<SetPath>,
    /// Whether an entry names a version that is gone. The server then refuses every apply.
    pub has_dropped_version: bool,
}

/// The `managedFields` that `live` needs before `desired` is applied, if they differ from those
/// that it has.
pub(crate) fn taken_over(
    live: &Object,
    desired: &Object,
    owner: Owner,
    handover: &Handover,
) -> Option<Node> {
    let (ours, others): (Vec<&Node>, Vec<&Node>) = entries(live)
        .iter()
        .partition(|entry| owner.speaks_for(entry));
    let adopted = ours.iter().find(|entry| !is_ours(entry, owner.manager));
    let mut entry = Node::clone(adopted.or(ours.first()).or(others.first())?);
    let mut stale = stale_defaults(live, desired, &ours);
    stale.extend(keys_from_string_data(live, &ours, &others));
    let mut seized = rekeyed_items(desired, live, owner);
    seized.extend(handover.obstacles.iter().cloned());
    let kept = kept_by_null(desired, live);
    let kept = (kept.iter().map(|keys| SetPath::of(keys))).chain(handover.autoscaled.clone());
    let is_held = |path: &SetPath| ours.iter().any(|entry| entry.at(&in_entry(path)).is_some());
    let kept: Vec<SetPath> = kept.filter(is_held).collect();
    let moves_fields = !(stale.is_empty()
        && seized.is_empty()
        && kept.is_empty()
        && handover.unclaimed.is_empty());
    if adopted.is_none() && !moves_fields && !handover.has_dropped_version {
        return None;
    }

    if ours.is_empty() {
        entry.remove_at(&["subresource"]);
    }
    entry.set_at(&["manager"], owner.manager);
    entry.set_at(&["operation"], "Apply");
    let mut fields = Node::from(Map::new());
    let held = ours.iter().filter_map(|entry| entry.get("fieldsV1"));
    held.chain(&stale).for_each(|more| unite(&mut fields, more));
    let mut all: Vec<Node> = others.into_iter().cloned().collect();
    set_aside(&mut fields, &handover.unclaimed, &entry, &mut all);
    for path in &seized {
        for other in &mut all {
            if let Some(branch) = remove(other, &in_entry(path)) {
                let mut taken = Node::NULL;
                taken.set_at(&path.keys(), branch);
                unite(&mut fields, &taken);
            }
        }
    }
    all.retain(|other| other.get("fieldsV1").is_some());
    if live.is_secret() {
        fields.remove_at(&[STRING_DATA]);
    }
    for path in &kept {
        remove(&mut fields, &path.keys());
    }
    entry.set_at(&["fieldsV1"], fields);
    all.push(entry);
    if handover.has_dropped_version {
        all = at_version(all, desired.api_version());
    }
    Some(all.into())
}

/// Moves `paths` from the `fields` of our `entry` to an entry for our manager's updates, which an
/// apply leaves alone.
fn set_aside(fields: &mut Node, paths: &[SetPath], entry: &Node, others: &mut Vec<Node>) {
    let mut aside = Node::from(Map::new());
    for path in paths {
        if let Some(branch) = remove(fields, &path.keys()) {
            aside.set_at(&path.keys(), branch);
        }
    }
    if aside.entries().is_empty() {
        return;
    }
    let mut updates = entry.clone();
    updates.set_at(&["operation"], "Update");
    let keys = ["manager", "operation", "apiVersion", "subresource"];
    let is_same = |other: &mut Node| keys.iter().all(|key| other.get(key) == updates.get(key));
    for earlier in others.extract_if(.., is_same) {
        unite(&mut aside, earlier.get("fieldsV1").unwrap_or(&Node::NULL));
    }
    updates.set_at(&["fieldsV1"], aside);
    others.push(updates);
}

/// An apply of `stringData` owns that field, and none of the keys that the server makes of it. Gives
/// the field set of all the keys that no other manager can have made.
fn keys_from_string_data(live: &Object, ours: &[&Node], others: &[&Node]) -> Option<Node> {
    let holds = |entry: &Node, keys: &[&str]| entry.at(&[&["fieldsV1"], keys].concat()).is_some();
    if !live.is_secret() || !ours.iter().any(|entry| holds(entry, &[STRING_DATA])) {
        return None;
    }
    let mut fields = Node::from(Map::new());
    for (key, _) in live.root.get("data").map_or(&[][..], Node::entries) {
        let key = format!("f:{}", key.name);
        let is_theirs =
            |entry: &&Node| holds(entry, &["f:data", &key]) || holds(entry, &[STRING_DATA, &key]);
        if !others.iter().any(is_theirs) {
            fields.set_at(&["f:data", &key], Map::new());
        }
    }
    Some(fields)
}

/// The `managedFields` in which these fields are no longer ours, if any of them was.
pub(crate) fn released(live: &Object, owner: Owner, paths: &[SetPath]) -> Option<Node> {
    let mut all = entries(live).to_vec();
    let entry = all.iter_mut().find(|entry| is_ours(entry, owner.manager))?;
    let fields = entry.get_mut("fieldsV1")?;
    let removed = paths.iter().filter_map(|path| remove(fields, &path.keys()));
    (removed.count() > 0).then(|| all.into())
}

/// Gives the whole numbers above 1 in a spec that are ours and that the manifest drops.
pub(crate) fn dropped_counts(desired: &Object, live: &Object, owner: Owner) -> Vec<SetPath> {
    let mut places = Place::root(desired, live).children();
    places.retain(|place| place.path.ends_with("spec"));
    let mut found = Vec::new();
    while let Some(place) = places.pop() {
        if !place.is_held_by(owner) {
            continue;
        }
        if place.live.as_map().is_some() {
            places.extend(place.children());
        } else if place.is_omitted() && place.live.as_int().is_some_and(|count| count > 1) {
            found.push(place.path);
        }
    }
    found
}

/// Restates all entries at one version, and joins those that differed only in theirs.
fn at_version(entries: Vec<Node>, api_version: &str) -> Vec<Node> {
    fn writer(entry: &Node) -> (&str, Option<&Node>, Option<&Node>) {
        (
            manager_of(entry),
            entry.get("operation"),
            entry.get("subresource"),
        )
    }
    let mut joined: Vec<Node> = Vec::new();
    for mut entry in entries {
        entry.set_at(&["apiVersion"], api_version);
        let known = joined
            .iter_mut()
            .find(|known| writer(known) == writer(&entry));
        match (
            known.and_then(|known| known.get_mut("fieldsV1")),
            entry.get("fieldsV1"),
        ) {
            (Some(fields), Some(more)) => unite(fields, more),
            _ => joined.push(entry),
        }
    }
    joined
}

fn in_entry(path: &SetPath) -> Vec<&str> {
    [&["fieldsV1"], &path.keys()[..]].concat()
}

/// A branch that this leaves empty goes too, since it would mean that its whole value is held.
fn remove(fields: &mut Node, keys: &[&str]) -> Option<Node> {
    let removed = fields.remove_at(keys)?;
    for end in (1..keys.len()).rev() {
        if fields
            .at(&keys[..end])
            .is_some_and(|branch| branch.entries().is_empty())
        {
            fields.remove_at(&keys[..end]);
        }
    }
    Some(removed)
}

fn unite(into: &mut Node, fields: &Node) {
    let Some(into) = into.as_map_mut() else {
        *into = fields.clone();
        return;
    };
    for (key, child) in fields.entries() {
        unite(into.get_or_insert(key.clone()), child);
    }
}
