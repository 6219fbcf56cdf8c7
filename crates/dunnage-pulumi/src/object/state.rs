//! What a stack remembers of a resource, besides its inputs.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::kinds;
use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Map, Node};

use crate::props::Props;
use crate::secrecy::{Secrecy, holding};
use crate::wire::Answer;

/// The output that holds the state's `format`, and the `cluster` that the resource is on.
const STAMP: &str = "__dunnage";
const FORMAT: i64 = 1;

/// Bookkeeping, which is large and may hold copies of secrets.
const LEFT_OUT: [&[&str]; 2] = [
    &["metadata", "managedFields"],
    &[
        "metadata",
        "annotations",
        "kubectl.kubernetes.io/last-applied-configuration",
    ],
];

/// Marks a state as ours, and as being on this cluster.
pub async fn stamp(state: &mut Node, objects: Option<&Cluster>) {
    let mut stamp = Map::from_iter([("format", FORMAT)]);
    if let Some(cluster) = identity(objects).await {
        stamp.insert("cluster", cluster);
    }
    state.set_at(&[STAMP], stamp);
}

async fn identity(objects: Option<&Cluster>) -> Option<&str> {
    objects?.identity().await.ok().flatten()
}

/// Whether the resource is known to be on another cluster. Fails on a state that only a later version can read.
pub async fn is_elsewhere(state: &Props, objects: Option<&Cluster>) -> Answer<bool> {
    if let Some(format) = state
        .root
        .at(&[STAMP, "format"])
        .and_then(Node::as_int)
        .filter(|&format| format > FORMAT)
    {
        return Err(format!(
            "its state has format {format}, and this dunnage reads up to {FORMAT}: upgrade"
        )
        .into());
    }
    Ok(state
        .root
        .str_at(&[STAMP, "cluster"])
        .zip(identity(objects).await)
        .is_some_and(|(there, here)| there != here))
}

/// Whether pulumi-kubernetes wrote it.
pub fn is_foreign(state: &Props) -> bool {
    state.root.get(STAMP).is_none()
}

/// Whether the state says that the object is on this very cluster.
pub async fn is_here(state: &Props, objects: &Cluster) -> bool {
    state.root.str_at(&[STAMP, "cluster"]).is_some()
        && state.root.str_at(&[STAMP, "cluster"]) == identity(Some(objects)).await
}

/// The outputs for an object. Whatever is secret in the inputs is secret in them.
pub async fn outputs(live: &Object, inputs: &Props, objects: Option<&Cluster>) -> Props {
    let mut root = live.root.clone();
    LEFT_OUT.iter().for_each(|keys| _ = root.remove_at(keys));
    if kinds::is_crd(&live.id()) {
        // Pulumi writes the whole state at every step, and these are often most of it. The inputs have them.
        let versions = root
            .at_mut(&["spec", "versions"])
            .and_then(Node::as_list_mut);
        versions
            .into_iter()
            .flatten()
            .for_each(|version| _ = version.remove_at(&["schema"]));
    }
    let secrecy = secrecy_of(&root, inputs);
    stamp(&mut root, objects).await;
    Props { root, secrecy }
}

/// Finds the secrets in a tree that the server has made of the inputs.
pub fn secrecy_of(live: &Node, inputs: &Props) -> Secrecy {
    let mut secrecy = inputs.secrecy.by_whole_lists();
    secrecy.mark_secret_data(live);
    // Controllers quote what they were given.
    let names = [
        inputs.text(&["metadata", "name"]),
        inputs.text(&["metadata", "namespace"]),
    ];
    let mut texts = inputs.secret_texts();
    texts.retain(|text| !names.contains(&text.as_str()));
    for keys in [&["status"][..], &["metadata", "annotations"]] {
        for path in holding(live.at(keys).unwrap_or(&Node::NULL), &texts) {
            secrecy.mark(&[FieldPath::of(keys).0, path.0].concat());
        }
    }
    secrecy
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::props::sample;

    #[test]
    fn secrets_stay_secret_wherever_the_server_puts_them() {
        let inputs = sample("spec: {env: [{'!value': hunter2}], size: 1}");
        let live = sample(
            "{spec: {env: [{value: added}, {value: hunter2}], size: 1}, status: {a: bad hunter2, b: x}}",
        );
        let expected = sample("{spec: {'!env': []}, status: {'!a': ''}}").secrecy;
        assert_eq!(secrecy_of(&live.root, &inputs), expected);
    }
}
