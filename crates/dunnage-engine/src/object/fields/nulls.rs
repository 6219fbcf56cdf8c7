//! A null in a manifest means "not set". Server-side apply takes it for "ours, and empty", and so
//! would clear on each update what admission or defaulting had filled in.

use dunnage_manifest::Object;
use dunnage_syntax::{Node, Value};

use super::field_set::{FieldSet, SetPath, is_empty};
use super::managers::{Owner, is_hand_edit};
use super::place::Place;

/// The cluster fills in these fields of a spec only once, so a null never clears them, even if they
/// are ours.
fn filled_once(object: &Object) -> &'static [&'static str] {
    match (object.group(), object.kind()) {
        ("", "PersistentVolumeClaim") => &["storageClassName", "volumeName"],
        ("", "PersistentVolume") => &["claimRef"],
        ("", "Pod") => &[
            "nodeName",
            "priority",
            "priorityClassName",
            "serviceAccountName",
        ],
        ("networking.k8s.io", "Ingress") => &["ingressClassName"],
        _ => &[],
    }
}

/// Gives the fields that an update must give up, so that leaving them out does not remove them.
pub(super) fn kept_by_null(desired: &Object, live: &Object) -> Vec<[&'static str; 2]> {
    let keys = filled_once(desired).iter().map(|&field| ["spec", field]);
    keys.filter(|keys| {
        desired.root.at(keys).is_some_and(Node::is_null) && live.root.at(keys).is_some()
    })
    .collect()
}

/// Leaves out each null whose live value is neither ours to clear nor an edit by hand.
pub(crate) fn leave_filled_nulls(body: &mut Object, live: &Object, owner: Owner) {
    if !has_null(&body.root) {
        return;
    }
    for keys in kept_by_null(body, live) {
        body.root.remove_at(&keys);
    }
    keep_template_classes(body, live);
    let ours: Vec<FieldSet> = (Place::root(live, live).holders.into_iter())
        .filter(|holder| holder.is(owner) || is_hand_edit(holder.manager()))
        .map(|holder| holder.fields)
        .collect();
    leave_out(&mut body.root, &live.root, &ours);
}

fn leave_out(body: &mut Node, live: &Node, ours: &[FieldSet]) {
    if let Some(map) = body.as_map_mut() {
        map.retain(|key, value| {
            let Some(live) = live.get(&key.name).filter(|_| has_null(value)) else {
                return true;
            };
            let ours: Vec<_> = ours.iter().filter_map(|set| set.field(&key.name)).collect();
            if value.is_null() {
                return !ours.is_empty() || !is_filled(live);
            }
            // Inside a value that is ours as a whole, a null and an absent field do the same.
            if !ours.iter().any(|set| set.is_leaf()) {
                leave_out(value, live, &ours);
            }
            true
        });
    }
    if body.as_list().is_none() {
        return;
    }
    let members: Vec<_> = ours.iter().flat_map(|set| set.members()).collect();
    for item in body.as_list_mut().into_iter().flatten() {
        let matching: Vec<_> = members.iter().filter(|member| member.is(item)).collect();
        let is_same = |live: &&Node| matching.iter().any(|member| member.is(live));
        if let Some(live) = live.items().iter().find(is_same) {
            let ours: Vec<_> = matching.iter().map(|member| member.fields).collect();
            leave_out(item, live, &ours);
        }
    }
}

/// Go stores a null in a map of strings as a zero value. Helm 3 installs that, and its upgrade may
/// remove the key. Either is left as it is.
pub(crate) fn settle_nulls(body: &mut Node, live: &Node) {
    settle(body, live, "");
}

/// `zero` is what Go stores for a null in this map.
fn settle(body: &mut Node, live: &Node, zero: &str) {
    if let Some(map) = body.as_map_mut() {
        map.retain(|key, value| {
            let live = live.get(&key.name).unwrap_or(&Node::NULL);
            if !value.is_null() {
                let has_quantities = ["limits", "requests", "hard"].contains(&&*key.name);
                settle(value, live, if has_quantities { "0" } else { "" });
            } else if live.as_str() == Some(zero) {
                value.value = live.value.clone();
            }
            !value.is_null()
        });
    }
    for (index, item) in body.as_list_mut().into_iter().flatten().enumerate() {
        let is_namesake = |live: &&Node| live.get("name") == item.get("name");
        let counterpart = (live.items().get(index).filter(is_namesake))
            .or_else(|| live.items().iter().find(is_namesake));
        settle_nulls(item, counterpart.unwrap_or(&Node::NULL));
    }
}

/// Gives the object without the null of any key, as a client-side apply stores it.
pub fn without_nulls(mut object: Object) -> Object {
    settle_nulls(&mut object.root, &Node::NULL);
    object
}

/// Claim templates are held as one value, so a class that is to stay must be sent.
fn keep_template_classes(body: &mut Object, live: &Object) {
    const TEMPLATES: &[&str] = &["spec", "volumeClaimTemplates"];
    const NAME: &[&str] = &["metadata", "name"];
    const CLASS: &[&str] = &["spec", "storageClassName"];
    if !body.is("apps", "StatefulSet") {
        return;
    }
    let templates = body.root.at_mut(TEMPLATES).and_then(Node::as_list_mut);
    for template in templates.into_iter().flatten() {
        let mut namesakes = live.root.items_at(TEMPLATES).iter();
        if template.at(CLASS).is_some_and(Node::is_null)
            && let Some(namesake) = namesakes.find(|live| live.at(NAME) == template.at(NAME))
            && let Some(class) = namesake.at(CLASS)
        {
            template.set_at(CLASS, class.clone());
        }
    }
}

/// Gives the fields that became ours by a null, and that the server then filled in.
pub(crate) fn filled_nulls(sent: &Object, stored: &Object, owner: Owner) -> Vec<SetPath> {
    let (mut found, mut places) = (Vec::new(), vec![Place::root(sent, stored)]);
    while let Some(place) = places.pop() {
        match place.desired {
            Some(value) if !place.is_held_by(owner) || !has_null(value) => {}
            Some(value) if !value.is_null() => places.extend(place.children()),
            Some(_) if is_filled(place.live) => found.push(place.path),
            _ => {}
        }
    }
    found
}

fn has_null(node: &Node) -> bool {
    node.is_null()
        || node.items().iter().any(has_null)
        || node.entries().iter().any(|(_, value)| has_null(value))
}

/// Go reads a null as a zero value, which is nothing that anybody filled in.
fn is_filled(live: &Node) -> bool {
    !is_empty(live) && live.as_str() != Some("0") && !matches!(live.value, Value::Int(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn a_null_stands_for_a_zero_value_only_where_that_is_live() {
        let mut body = object("{data: {a: null, b: null, c: null}, limits: {cpu: null}}").root;
        let live = object("{data: {a: '', b: '0'}, limits: {cpu: '0'}}").root;
        settle_nulls(&mut body, &live);
        assert_eq!(body, object("{data: {a: ''}, limits: {cpu: '0'}}").root);
    }
}
