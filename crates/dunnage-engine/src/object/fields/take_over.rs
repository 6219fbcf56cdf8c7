//! An apply removes only the fields that were ours. To remove others, they are made ours first.

use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node, json};

use super::field_set::FieldSet;
use super::managers::{Owner, entries, is_adoptable, is_ours};

/// The `managedFields` that `live` needs before `desired` is applied, if they differ from those that it has.
pub(crate) fn taken_over(live: &Object, desired: &Object, owner: Owner) -> Option<Node> {
    let is_taken = |entry: &&Node| owner.adopts && is_adoptable(entry);
    let (ours, others): (Vec<&Node>, Vec<&Node>) = entries(live)
        .iter()
        .partition(|entry| is_ours(entry, owner.manager) || is_taken(entry));
    let stale: Vec<Node> = [
        stale_strategy(live, desired),
        stale_account(live, desired, &ours),
        stale_volumes(live, desired),
    ]
    .into_iter()
    .flatten()
    .collect();
    let mut entry = Node::clone(
        ours.iter()
            .copied()
            .find(is_taken)
            .or(ours.first().copied().filter(|_| !stale.is_empty()))?,
    );
    let mut fields = Map::new();
    ours.iter()
        .filter_map(|entry| entry.get("fieldsV1"))
        .chain(&stale)
        .for_each(|more| unite(&mut fields, more));
    entry.set_at(&["manager"], owner.manager);
    entry.set_at(&["operation"], "Apply");
    entry.set_at(&["fieldsV1"], fields);
    Some(
        others
            .into_iter()
            .cloned()
            .chain([entry])
            .collect::<Vec<_>>()
            .into(),
    )
}

/// The server's default for a rolling update is nobody's, so it would stay and clash with any other strategy.
fn stale_strategy(live: &Object, desired: &Object) -> Option<Node> {
    let is_stale = |strategy: &&str| {
        let settings = ["spec", strategy, "rollingUpdate"];
        let is_other = !["", "RollingUpdate"].contains(&desired.text(&["spec", strategy, "type"]));
        is_other
            && desired.root.at(&settings).is_none_or(Node::is_null)
            && live.root.at(&settings).is_some()
    };
    let strategy = ["strategy", "updateStrategy"]
        .into_iter()
        .filter(|_| desired.group() == "apps")
        .find(is_stale)?;
    Some(nested(&["spec", strategy, "rollingUpdate"], Map::new()))
}

/// The server copies `serviceAccountName` to its old name, which is nobody's, and would restore it from there.
fn stale_account(live: &Object, desired: &Object, ours: &[&Node]) -> Option<Node> {
    let keys = pod_spec(desired)?;
    let names = ["serviceAccountName", "serviceAccount"];
    let has_account = |object: &Object| {
        names
            .iter()
            .any(|name| !object.text(&[keys, &[*name]].concat()).is_empty())
    };
    let owns = |name: &&str| {
        let follow = |entry| {
            keys.iter()
                .chain([name])
                .try_fold(FieldSet::of(entry)?, |fields, key| fields.field(key))
        };
        ours.iter().any(|entry| follow(entry).is_some())
    };
    if has_account(desired) || !has_account(live) || !names.iter().any(owns) {
        return None;
    }
    Some(nested(
        keys,
        names
            .into_iter()
            .map(|name| (format!("f:{name}"), Map::new()))
            .collect(),
    ))
}

/// The server gives `emptyDir` to a volume with no source. That is nobody's, so it would stay beside a later source.
fn stale_volumes(live: &Object, desired: &Object) -> Option<Node> {
    let keys = [pod_spec(desired)?, &["volumes"]].concat();
    let has = |volume: &Node, field: &str| volume.get(field).is_some_and(|value| !value.is_null());
    let has_other_source = |volume: &&Node| {
        !has(volume, "emptyDir")
            && volume
                .entries()
                .iter()
                .any(|(key, value)| &*key.name != "name" && !value.is_null())
    };
    let was_empty_dir = |name: &&Node| {
        live.root
            .items_at(&keys)
            .iter()
            .any(|it| it.get("name") == Some(name) && has(it, "emptyDir"))
    };
    let names = desired
        .root
        .items_at(&keys)
        .iter()
        .filter(has_other_source)
        .filter_map(|volume| volume.get("name"));
    let source = |name| {
        (
            format!(r#"k:{{"name":{}}}"#, json::to_string(name)),
            nested(&["emptyDir"], Map::new()),
        )
    };
    let volumes: Map = names.filter(was_empty_dir).map(source).collect();
    (!volumes.is_empty()).then(|| nested(&keys, volumes))
}

/// Where a workload has a Pod's spec that may change.
fn pod_spec(workload: &Object) -> Option<&'static [&'static str]> {
    match (workload.group(), workload.kind()) {
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template", "spec"]),
        ("apps", _) => Some(&["spec", "template", "spec"]),
        _ => None,
    }
}

/// The field set that has `fields` under `keys`.
fn nested(keys: &[&str], fields: Map) -> Node {
    keys.iter().rev().fold(fields.into(), |inner: Node, key| {
        Map::from_iter([(format!("f:{key}"), inner)]).into()
    })
}

fn unite(into: &mut Map, fields: &Node) {
    for (key, child) in fields.entries() {
        let existing = into.get_or_insert(key.clone());
        match existing.as_map_mut() {
            Some(map) => unite(map, child),
            None => *existing = child.clone(),
        }
    }
}
