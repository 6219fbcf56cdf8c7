//! Defaults that are nobody's, and so would outlive the setting that they came with.

use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node, json};

use super::field_set::FieldSet;

/// Gives the field sets that must become ours for the apply to remove them. `ours` are our entries.
pub(super) fn stale_defaults(live: &Object, desired: &Object, ours: &[&Node]) -> Vec<Node> {
    let found = [
        stale_strategy(live, desired),
        stale_account(live, desired, ours),
        stale_volumes(live, desired),
    ];
    found.into_iter().flatten().collect()
}

/// The server's default for a rolling update is nobody's, so it would stay and clash with any other
/// strategy.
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

/// The server copies `serviceAccountName` to its old name, which is nobody's, and would restore it
/// from there.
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

/// The server gives `emptyDir` to a volume with no source. That is nobody's, so it would stay
/// beside a later source.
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
            .any(|volume| volume.get("name") == Some(name) && has(volume, "emptyDir"))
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
