//! Foresees a replacement where the server cannot be asked.

use dunnage_manifest::Object;

use crate::kinds;

/// Whether an object that is replaced unasked would be, in going from one manifest to the other. An unknown value
/// counts as a change.
pub fn is_replacement_likely(old: &Object, new: &Object) -> bool {
    let frozen: &[&[&str]] = match old.kind() {
        _ if !kinds::is_disposable(old) => &[],
        "Job" => &[
            &["spec", "template"],
            &["spec", "selector"],
            &["spec", "completions"],
            &["spec", "completionMode"],
        ],
        "StorageClass" => &[
            &["provisioner"],
            &["parameters"],
            &["reclaimPolicy"],
            &["volumeBindingMode"],
        ],
        "ConfigMap" | "Secret" => &[
            &["data"],
            &["binaryData"],
            &["stringData"],
            &["immutable"],
            &["type"],
        ],
        _ => &[&["roleRef"]],
    };
    frozen
        .iter()
        .any(|keys| new.root.is_unknown_at(keys) || old.root.at(keys) != new.root.at(keys))
}
