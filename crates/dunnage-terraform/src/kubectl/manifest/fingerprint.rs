//! `yaml_incluster`, which sums up the live value of each field of the body. An original plans
//! an update unless it computes the very same text, so a state keeps the form that it came with.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_manifest::Object;
use dunnage_syntax::{Node, Value, json};

use super::flat;
use crate::kubectl::document::sha256;

/// The first is of the last apply, and the second of the last read. They differ where there is drift.
pub const FINGERPRINTS: [&str; 2] = ["yaml_incluster", "live_manifest_incluster"];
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

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// alekc/kubectl has a line for each field, with a digest of its value. That is often most of
    /// the state.
    Lines,
    /// gavinbunney/kubectl has one digest of all fields, which misses a Secret's `stringData`.
    Digest,
}

impl Form {
    /// A state that has no fingerprint yet gets the short form.
    pub fn of(state: &Node) -> Form {
        match state.str_at(&[FINGERPRINTS[1]]) {
            Some(text) if text.contains('=') => Form::Lines,
            _ => Form::Digest,
        }
    }
}

pub struct Fingerprint {
    pub text: String,
    /// Whether the live object lacks a value of the body, which the text then says nothing of.
    pub is_partial: bool,
}

pub fn fingerprint(form: Form, body: &Object, live: &Object, ignored: &[String]) -> Fingerprint {
    let mut written = body.root.clone();
    written.set_at(&["metadata", "namespace"], live.namespace());
    let plain = body.is_secret().then(|| written.remove_at(&["stringData"]));
    let mut misses_plain = false;
    for (key, value) in plain.flatten().unwrap_or_default().entries() {
        let path = ["data", &key.name];
        match form {
            Form::Lines => _ = written.set_at(&path, value.clone()),
            Form::Digest => {
                let encoded = value.as_str().map(|text| BASE64_STANDARD.encode(text));
                misses_plain |= encoded.as_deref() != live.root.str_at(&path);
            }
        }
    }
    let mut values = BTreeMap::new();
    gather(&written, &live.root, "", &mut values);
    values.retain(|path, _| {
        let mut skipped = NEVER_COMPARED
            .into_iter()
            .chain(ignored.iter().map(String::as_str));
        !skipped.any(|start| {
            path.strip_prefix(start)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    });
    let present = values
        .iter()
        .filter_map(|(path, value)| Some((path, value.as_ref()?.trim())));
    let text = match form {
        Form::Lines => {
            let lines = present.map(|(path, value)| format!("{path}={}", sha256(value)));
            lines.collect::<Vec<_>>().join("\n")
        }
        Form::Digest => {
            let pairs = present.map(|(path, value)| format!("{path}={value}"));
            sha256(&pairs.collect::<Vec<_>>().join(","))
        }
    };
    Fingerprint {
        text,
        is_partial: misses_plain || values.values().any(Option::is_none),
    }
}

/// `prefix` ends with a dot, but at the root. A value that the live object lacks is `None`.
fn gather(
    written: &Node,
    live: &Node,
    prefix: &str,
    values: &mut BTreeMap<String, Option<String>>,
) {
    if let (Some(_), Some(items)) = (written.as_list(), live.as_list()) {
        values.insert(format!("{prefix}#"), Some(items.len().to_string()));
    }
    for (step, child) in written.children() {
        let (path, live) = (format!("{prefix}{}", flat::word(&step)), live.child(&step));
        let text = match (&child.value, live.map(|live| (live, &live.value))) {
            (Value::Map(_) | Value::List(_), _) => {
                gather(child, live.unwrap_or(&Node::NULL), &(path + "."), values);
                continue;
            }
            // The server leaves zero values out.
            (Value::Null | Value::Bool(false) | Value::Int(0), None) => continue,
            (Value::Str(text), None) if text.is_empty() => continue,
            (_, None | Some((_, Value::Map(_) | Value::List(_)))) => None,
            (_, Some((_, Value::Null))) => Some(NULL.into()),
            (_, Some((_, Value::Str(text)))) => Some(text.to_string()),
            (_, Some((live, _))) => Some(json::to_string(live)),
        };
        values.insert(path, text);
    }
}
