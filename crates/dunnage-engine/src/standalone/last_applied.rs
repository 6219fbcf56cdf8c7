//! The annotation in which a client-side apply keeps its manifest, to tell later what was dropped.

use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node, Span, json};

const PATH: [&str; 3] = [
    "metadata",
    "annotations",
    "kubectl.kubernetes.io/last-applied-configuration",
];
/// The server takes 256 KiB of annotations in all.
const MOST_BYTES: usize = 200 << 10;

/// What a write makes of the annotation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastApplied {
    Ignored,
    /// The fields that it has and the manifest omits are removed, if a deployment tool holds them.
    Heeded,
    /// As in a client-side apply, those fields are removed whoever holds them, and it is written
    /// anew.
    Maintained,
}

pub(super) fn read(live: &Object) -> Option<Object> {
    let mut previous = Object::new(json::parse(live.root.str_at(&PATH)?, Span::NONE).ok()?);
    if previous.is_secret()
        && let Some(plain) = previous.root.remove_at(&["stringData"])
    {
        for (key, value) in plain.entries() {
            previous.root.set_at(&["data", &key.name], value.clone());
        }
    }
    Some(previous)
}

/// Only the keys of a Secret's data are needed, so its values stay out.
pub(super) fn write(sent: &mut Object, written: &Object) {
    let mut record = written.root.clone();
    record.remove_at(&PATH);
    let fields = ["data", "stringData"]
        .into_iter()
        .filter(|_| written.is_secret());
    for field in fields {
        let data = record.get_mut(field).and_then(Node::as_map_mut);
        for (_, value) in data.into_iter().flat_map(Map::iter_mut) {
            *value = "".into();
        }
    }
    let text = json::to_string(&record) + "\n";
    if text.len() <= MOST_BYTES {
        sent.root.set_at(&PATH, text);
    }
}
