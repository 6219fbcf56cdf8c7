//! The form of `yaml_incluster`: a line for each field of the body, with a digest of its live value.

use std::collections::BTreeMap;

use dunnage_manifest::Object;
use dunnage_syntax::{Node, Value, json};

use super::flat;
use crate::kubectl::document::sha256;

const NEVER_COMPARED: [&str; 10] = [
    "status",
    "metadata.annotations.kubectl.kubernetes.io/last-applied-configuration",
    "metadata.creationTimestamp",
    "metadata.finalizers",
    "metadata.generation",
    "metadata.initializers",
    "metadata.managedFields",
    "metadata.ownerReferences",
    "metadata.resourceVersion",
    "metadata.uid",
];
/// Go prints a null in this way.
const NULL: &str = "<invalid reflect.Value>";

pub fn fingerprint(body: &Object, live: &Object, ignored: &[String]) -> String {
    let mut written = body.root.clone();
    written.set_at(&["metadata", "namespace"], live.namespace());
    for (key, value) in body
        .root
        .get("stringData")
        .filter(|_| body.is_secret())
        .map_or(&[][..], Node::entries)
    {
        written.set_at(&["data", &key.name], value.clone());
    }
    let mut values = BTreeMap::new();
    gather(&written, &live.root, "", &mut values);
    let is_compared = |path: &str| {
        let mut skipped = NEVER_COMPARED
            .into_iter()
            .chain(ignored.iter().map(String::as_str));
        !skipped.any(|start| {
            path.strip_prefix(start)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    };
    let compared = values.iter().filter(|(path, _)| is_compared(path));
    let lines: Vec<String> = compared
        .map(|(path, value)| format!("{path}={}", sha256(value.trim())))
        .collect();
    lines.join("\n")
}

/// `prefix` ends with a dot, but at the root.
fn gather(written: &Node, live: &Node, prefix: &str, values: &mut BTreeMap<String, String>) {
    if let (Some(_), Some(items)) = (written.as_list(), live.as_list()) {
        values.insert(format!("{prefix}#"), items.len().to_string());
    }
    for (step, child) in written.children() {
        let Some(live) = live.child(&step) else {
            continue;
        };
        let path = format!("{prefix}{}", flat::word(&step));
        let text = match (&child.value, &live.value) {
            (Value::Map(_) | Value::List(_), _) => {
                gather(child, live, &(path + "."), values);
                continue;
            }
            (_, Value::Map(_) | Value::List(_)) => continue,
            (_, Value::Null) => NULL.into(),
            (_, Value::Str(text)) => text.to_string(),
            _ => json::to_string(live),
        };
        values.insert(path, text);
    }
}
