//! The `object` attribute.
//!
//! A known value must come out of an apply with the very keys that it was planned with. So its
//! top-level keys come only from the manifest, the prior state and the built-in schemas, and those
//! of `metadata` are fixed.

use std::collections::BTreeSet;

use dunnage_engine::standalone::Catalogs;
use dunnage_manifest::Object;
use dunnage_schema::Catalog;
use dunnage_syntax::Node;

use super::arguments::Arguments;
use super::memo::Memo;

use crate::cty::Value;

/// These never change while the object lives.
const LASTING_METADATA: [&str; 4] = ["name", "namespace", "uid", "creationTimestamp"];
const CHANGING_METADATA: [&str; 7] = [
    "annotations",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "labels",
    "ownerReferences",
];
/// These are always null, since they would change at every write by anybody.
const BLANK_METADATA: [&str; 4] = ["generation", "managedFields", "resourceVersion", "selfLink"];
/// It repeats the whole object, secrets and all.
const LAST_APPLIED: [&str; 3] = [
    "metadata",
    "annotations",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// The stored object, which says where the live one is.
pub fn stored(state: &Value) -> Object {
    Object::new(state.get("object").to_node())
}

/// A live object as the state holds it. It has the top-level keys of the `earlier` value too.
pub fn shown(
    live: &Object,
    catalog: Option<&Catalog>,
    arguments: &Arguments,
    memo: &Memo,
    earlier: &Value,
) -> Value {
    let mut root = catalog
        .map_or_else(|| live.clone(), |catalog| catalog.padded(live))
        .root;
    if root.remove_at(&LAST_APPLIED).is_some()
        && root
            .at(&LAST_APPLIED[..2])
            .is_some_and(|annotations| annotations.entries().is_empty())
    {
        root.remove_at(&LAST_APPLIED[..2]);
    }
    if let Some(outline) = &memo.write_only {
        outline.remove(&mut root);
    }
    for pattern in arguments.hidden(live) {
        pattern.remove(&mut root);
    }
    let whole = Value::from_node(&root);
    let kept = LASTING_METADATA
        .into_iter()
        .chain(CHANGING_METADATA)
        .map(|key| (key, whole.get("metadata").get(key).clone()));
    let metadata = Value::object(kept.chain(BLANK_METADATA.map(|key| (key, Value::NULL))));
    let mut keys = keys(live, earlier);
    keys.extend(keys_of(&arguments.written.root));
    Value::object(keys.into_iter().map(|key| (key, whole.get(key).clone())))
        .with("metadata", metadata)
}

/// What is sure of the object before it is written. `prior` is null for a creation.
pub fn planned(arguments: &Arguments, prior: &Value) -> Value {
    let named = arguments.named();
    let (api_version, kind) = (named.api_version(), named.kind());
    if api_version.is_empty() || kind.is_empty() {
        return Value::UNKNOWN;
    }
    let lasting = |key| match (
        prior.get("metadata").get(key),
        named.root.str_at(&["metadata", key]),
    ) {
        (Value::String(text), _) => text.as_str().into(),
        _ if key == "namespace" && !prior.is_null() => Value::NULL,
        _ if key == "namespace"
            && Catalogs::built_in().is_namespaced(api_version, kind) == Some(false) =>
        {
            Value::NULL
        }
        (_, Some(text)) if !text.is_empty() && ["name", "namespace"].contains(&key) => text.into(),
        _ => Value::UNKNOWN,
    };
    let metadata = LASTING_METADATA.map(|key| (key, lasting(key))).into_iter();
    let metadata = metadata.chain(CHANGING_METADATA.map(|key| (key, Value::UNKNOWN)));
    let metadata = Value::object(metadata.chain(BLANK_METADATA.map(|key| (key, Value::NULL))));
    let object = Value::object(
        keys(&arguments.written, prior)
            .into_iter()
            .map(|key| (key, Value::UNKNOWN)),
    );
    object
        .with("apiVersion", api_version)
        .with("kind", kind)
        .with("metadata", metadata)
}

/// The planned value, with what was unknown in it taken from `actual`.
pub fn completed(planned: &Value, actual: &Value) -> Value {
    match planned {
        Value::Unknown(_) => actual.clone(),
        Value::Object(entries) => Value::object(
            entries
                .iter()
                .map(|(key, value)| (key.as_str(), completed(value, actual.get(key)))),
        ),
        _ => planned.clone(),
    }
}

fn keys<'a>(object: &'a Object, earlier: &'a Value) -> BTreeSet<&'a str> {
    let built_in = Catalogs::built_in().fields_of(object.api_version(), object.kind());
    let usual = if built_in.is_empty() {
        vec!["spec"]
    } else {
        built_in
    };
    let earlier = earlier
        .as_entries()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str());
    keys_of(&object.root)
        .chain(earlier)
        .chain(usual)
        .chain(["status"])
        .collect()
}

fn keys_of(node: &Node) -> impl Iterator<Item = &str> {
    node.entries().iter().map(|(key, _)| &*key.name)
}
