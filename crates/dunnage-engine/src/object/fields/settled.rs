use std::collections::HashMap;

use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Node, Value};

use super::field_set::{FieldSet, Member, is_empty};
use super::managers::{Owner, has_entries_to_fold, our_entry};

/// Whether applying `desired` would surely change nothing: the live values are the desired ones,
/// and we own just those fields. A "no" only means that the server must be asked.
pub(crate) fn is_settled(desired: &Object, live: &Object, owner: Owner) -> bool {
    let entry = our_entry(live, owner.manager)
        .filter(|entry| entry.str_at(&["apiVersion"]) == Some(desired.api_version()));
    let is_sole_owner = !owner.adopts && !has_entries_to_fold(live, owner);
    let Some(owned) = entry.and_then(FieldSet::of).filter(|_| is_sole_owner) else {
        return false;
    };
    let mut fields = desired.root.clone();
    for keys in FieldPath::IDENTITY {
        fields.remove_at(keys);
    }
    matches(&fields, Some(&live.root), owned)
}

fn matches(desired: &Node, live: Option<&Node>, owned: FieldSet) -> bool {
    let Some(live) = live else {
        // The server leaves zero values out. Had somebody removed the field, we would no longer own
        // it.
        return owned.is_leaf()
            && (is_empty(desired) || matches!(desired.value, Value::Bool(false) | Value::Int(0)));
    };
    match (&desired.value, &live.value) {
        _ if owned.is_leaf() => desired == live,
        (Value::Map(desired), Value::Map(live)) => {
            let (owned, live): (HashMap<_, _>, _) = (owned.fields().collect(), live.lookup());
            owned.len() == desired.len()
                && desired.entries().iter().all(|(key, value)| {
                    owned
                        .get(&*key.name)
                        .is_some_and(|&owned| matches(value, live(&key.name), owned))
                })
        }
        (Value::List(desired), Value::List(live)) => {
            let members = owned.members();
            // A repeated item has no member of its own.
            let is_repeated =
                |member: &Member| live.iter().filter(|item| member.is(item)).count() > 1;
            if live.len() > desired.len() && members.iter().any(is_repeated) {
                return false;
            }
            // One pass over the live items, since their order counts too.
            let mut live = live.iter();
            members.len() == desired.len()
                && desired.iter().all(|item| {
                    let mut candidates = members.iter().filter(|member| member.is(item));
                    let (Some(member), None) = (candidates.next(), candidates.next()) else {
                        return false;
                    };
                    live.find(|live| member.is(live))
                        .is_some_and(|live| matches(item, Some(live), member.fields))
                })
        }
        _ => false,
    }
}
