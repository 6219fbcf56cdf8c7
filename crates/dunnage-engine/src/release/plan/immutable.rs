//! Finds the very field behind a refusal that the server words for a whole `spec` or `selector`.

use dunnage_manifest::Object;
use dunnage_syntax::{Diagnostic, FieldPattern};

use crate::object::diff::FieldChange;

const MOST_NAMED: usize = 5;

/// Points the server's `error` at those of the `changes` that it is about.
pub(super) fn pinpoint(
    mut error: Diagnostic,
    object: &Object,
    changes: &[FieldChange],
) -> Diagnostic {
    let Some(refused) = error.path.clone() else {
        return error;
    };
    let mutable = mutable_fields(object).iter();
    let mutable: Vec<FieldPattern> = mutable.filter_map(|text| text.parse().ok()).collect();
    let is_suspect = |change: &&FieldChange| {
        let may_change = |field: &FieldPattern| field.covers(&change.path, &object.root);
        let is_within = change.path.0.starts_with(&refused.0) && change.path != refused;
        is_within && (refused.0.len() > 1 || !mutable.iter().any(may_change))
    };
    let mut suspects: Vec<&FieldChange> = changes.iter().filter(is_suspect).collect();
    // What seems to be removed may be a default, which the server would fill in again.
    if suspects.iter().any(|change| change.after.is_some()) {
        suspects.retain(|change| change.after.is_some());
    }
    let Some(first) = suspects.first() else {
        return error;
    };
    let named = suspects.iter().take(MOST_NAMED);
    let mut names: Vec<String> = named.map(|change| format!("`{}`", change.path)).collect();
    if suspects.len() > MOST_NAMED {
        names.push(format!("{} more", suspects.len() - MOST_NAMED));
    }
    error.message = format!("{} cannot change: {}", names.join(", "), error.message);
    object.blame_field(first.path.clone(), error)
}

/// These fields may change in a `spec` that is otherwise fixed.
fn mutable_fields(object: &Object) -> &'static [&'static str] {
    match (object.group(), object.kind()) {
        ("apps", "StatefulSet") => &[
            "spec.replicas",
            "spec.ordinals",
            "spec.template",
            "spec.updateStrategy",
            "spec.revisionHistoryLimit",
            "spec.persistentVolumeClaimRetentionPolicy",
            "spec.minReadySeconds",
        ],
        ("", "PersistentVolumeClaim") => &["spec.resources", "spec.volumeAttributesClassName"],
        ("", "Pod") => &[
            "spec.containers[*].image",
            "spec.initContainers[*].image",
            "spec.activeDeadlineSeconds",
            "spec.tolerations",
            "spec.terminationGracePeriodSeconds",
        ],
        _ => &[],
    }
}
