//! Says which fields an update changes, by a dry run's result or else by a prediction.

use dunnage_manifest::Object;
use dunnage_schema::Quantity;
use dunnage_syntax::{Node, Step, Value};

use crate::object::desired::DesiredObject;
use crate::object::diff::{FieldChange, diff};
use crate::object::fields::{HELM, is_empty};
use crate::object::marks::is_member_mark;
use crate::object::write::Existing;

/// The amounts under these keys are stored in a normal form, such as `500m` for `0.5`.
const AMOUNTS: [&str; 10] = [
    "requests",
    "limits",
    "hard",
    "capacity",
    "max",
    "min",
    "default",
    "defaultRequest",
    "sizeLimit",
    "averageValue",
];

/// A member of a shared release gains its marks with no change to show, and so no hook runs for it.
pub(super) fn changed_fields(
    desired: &DesiredObject,
    existing: &Existing,
    after: &Object,
) -> Vec<FieldChange> {
    let mut changed = diff(&existing.object, after, desired.resource.has_status);
    if &*desired.manager == HELM && !existing.is_adopted {
        changed.retain(|field| !is_member_mark(&field.path));
    }
    changed
}

/// `previous` is the object's manifest in the last revision. Where that is the same, what the
/// server filled in or left out then is no change now.
pub(super) fn predicted_fields(
    desired: &DesiredObject,
    existing: &Existing,
    previous: Option<&Object>,
) -> Vec<FieldChange> {
    let mut fields = changed_fields(desired, existing, &existing.predict(desired));
    fields.retain(|field| {
        let is_as_before = matches!(field.path.0.last(), Some(Step::Key(_)))
            && previous.is_some_and(|previous| {
                field.path.find(&previous.root) == field.path.find(&desired.object.root)
            });
        let is_servers_doing = match (&field.before, &field.after) {
            _ if field.is_masked => false,
            (Some(before), Some(after)) => {
                is_amount(&field.path.0) && is_same_amount(before, after)
            }
            (Some(_), None) => is_as_before,
            (None, after) => is_as_before && after.as_ref().is_none_or(is_zero),
        };
        !is_servers_doing
    });
    fields
}

fn is_amount(path: &[Step]) -> bool {
    let mut last = path.iter().rev().take(2);
    path.first() == Some(&Step::Key("spec".into()))
        && last.any(|step| matches!(step, Step::Key(key) if AMOUNTS.contains(&&**key)))
}

fn is_same_amount(before: &Node, after: &Node) -> bool {
    Quantity::of(before).is_some_and(|before| Some(before) == Quantity::of(after))
}

fn is_zero(node: &Node) -> bool {
    is_empty(node) || matches!(node.value, Value::Bool(false) | Value::Int(0))
}
