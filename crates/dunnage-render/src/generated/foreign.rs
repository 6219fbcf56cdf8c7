//! Finds the random values that another tool's render has replaced.

use std::collections::HashMap;

use dunnage_helm::{Drawn, Generated, secret_values};
use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::landing::{namespace_of, object_name, text_of};
use super::live::holds;

/// Leaves out the values whose objects are among these, and no longer hold them. The next render
/// then takes those from the cluster.
pub fn still_deployed(generated: &Generated, objects: &[&Object], namespace: &str) -> Generated {
    let named = objects.iter().map(|object| {
        let name = object_name(object, namespace_of(object, namespace), object.name());
        (name, *object)
    });
    let objects: HashMap<String, &Object> = named.collect();
    let is_deployed = |value: &&Drawn| {
        let places = value.places().iter();
        let homes: Vec<_> = places
            .filter_map(|place| {
                objects
                    .get(&place.object)
                    .filter(|home| may_have(home, &place.field))
            })
            .collect();
        let has = |object: &Object, text: &String| {
            node_holds(&object.root, text)
                || (object.is_secret() && secret_values(object).any(|(_, held)| holds(&held, text)))
        };
        homes.is_empty()
            || (homes.iter()).any(|home| value.texts.iter().any(|text| has(home, text)))
    };
    generated.followed_by(
        generated
            .values()
            .iter()
            .filter(is_deployed)
            .cloned()
            .collect(),
    )
}

/// A key that a render has left out may come back, and must then get its old value.
fn may_have(object: &Object, field: &str) -> bool {
    field.strip_prefix("/data/").is_none_or(|key| {
        ["data", "stringData"]
            .iter()
            .any(|map| object.root.at(&[map, key]).is_some())
    })
}

fn node_holds(node: &Node, text: &str) -> bool {
    if node.as_map().is_some() || node.as_list().is_some() {
        node.children().any(|(_, child)| node_holds(child, text))
    } else {
        holds(&text_of(node, false), text)
    }
}
