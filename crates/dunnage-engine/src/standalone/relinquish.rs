//! Takes back what one manager has applied to an object that stays.

use dunnage_cluster::Mode;
use dunnage_manifest::Object;
use dunnage_syntax::{Fallible, Node};

use super::last_applied;
use crate::cluster::Cluster;
use crate::object::desired::encode_string_data;
use crate::object::{fields, refusal};
use crate::sensitive::Redactor;

/// The managers that have applied the object, as against those that have created or edited it.
pub fn appliers(live: &Object) -> impl Iterator<Item = &str> {
    let entries = live.root.items_at(&["metadata", "managedFields"]).iter();
    entries
        .filter(|entry| entry.str_at(&["operation"]) == Some("Apply"))
        .filter_map(|entry| entry.str_at(&["manager"]))
}

/// Whether another resource has applied as `manager` since the one that has `declared` the object.
pub fn is_shared(live: &Object, manager: &str, declared: &Node) -> bool {
    let mut declared = Object::new(declared.clone());
    if live.is_secret() {
        encode_string_data(&mut declared.root);
    }
    // The annotation that a client-side write adds is no sign of another resource.
    last_applied::write(&mut declared, &Object::new(Node::NULL));
    fields::holds_undeclared(live, manager, &declared)
}

/// Removes the fields that only `manager` has set. The server refuses if the object needs one.
pub async fn relinquish(cluster: &Cluster, live: &Object, manager: &str) -> Fallible<()> {
    let resource = cluster.resource(live.api_version(), live.kind()).await?;
    let Some(resource) = resource.filter(|_| appliers(live).any(|applier| applier == manager))
    else {
        return Ok(());
    };
    // With a UID in it, an apply creates nothing.
    let mut empty = Node::NULL;
    for keys in [
        &["apiVersion"][..],
        &["kind"],
        &["metadata", "name"],
        &["metadata", "uid"],
    ] {
        empty.set_at(keys, live.text(keys));
    }
    let request = resource.apply(&live.id(), &empty, manager, Mode::Write);
    let Err(error) = cluster.client().send(&request).await else {
        return Ok(());
    };
    match cluster.client().get(&resource, &live.id()).await {
        Ok(None) => Ok(()),
        _ => Err(refusal::explain(error, live, &Redactor::default())),
    }
}
