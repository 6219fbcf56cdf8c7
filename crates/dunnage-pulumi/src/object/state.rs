//! What a stack remembers of a resource, besides its inputs.

use dunnage_engine::cluster::{Cluster, Remembered};
use dunnage_engine::sensitive::{Secrecy, holding};
use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Map, Node};

use crate::props::Props;
use crate::wire::messages::Struct;

/// The output that holds the state's `format`, and the `cluster` that the resource is on.
pub const STAMP: &str = "__dunnage";
const FORMAT: i64 = 1;
const UNFINISHED: [&str; 2] = [STAMP, "unfinished"];
const UNAPPLIED: [&str; 2] = [STAMP, "unapplied"];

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
pub async fn stamp(state: &mut Node, cluster: Option<&Cluster>) {
    let mut stamp = Map::from_iter([("format", FORMAT)]);
    if let Some(cluster) = identity(cluster).await {
        stamp.insert("cluster", cluster);
    }
    state.set_at(&[STAMP], stamp);
}

async fn identity(cluster: Option<&Cluster>) -> Option<&str> {
    cluster?.identity().await.ok().flatten()
}

/// Fails on a state that only a later version can read.
pub fn decode(fields: Option<&Struct>) -> Result<Props, String> {
    let state = Props::decode(fields)?;
    match state.root.at(&[STAMP, "format"]).and_then(Node::as_int) {
        Some(format) if format > FORMAT => Err(format!(
            "its state has format {format}, and this dunnage reads up to {FORMAT}: upgrade"
        )),
        _ => Ok(state),
    }
}

/// The identity of the cluster that the resource is on.
pub fn cluster_of(state: &Props) -> Option<&str> {
    state.root.str_at(&[STAMP, "cluster"])
}

/// Whether the cluster's identity alone says that the resource is on another.
pub async fn is_elsewhere(state: &Props, cluster: Option<&Cluster>) -> bool {
    let Some(cluster) = cluster else { return false };
    let remembered = Remembered {
        cluster: cluster_of(state),
        uid: None,
    };
    matches!(
        cluster.check_identity(remembered, None, "it").await,
        Ok(Some(_))
    )
}

/// Whether the wait after its last write failed. Pulumi itself forgets that at a refresh.
pub fn is_unfinished(state: &Props) -> bool {
    state.root.at(&UNFINISHED).is_some()
}

pub fn mark_unfinished(state: &mut Props) {
    state.root.set_at(&UNFINISHED, true);
}

/// Whether its fields are still under another tool's name, as after an import.
pub fn is_unapplied(state: &Props) -> bool {
    state.root.at(&UNAPPLIED).is_some()
}

pub fn mark_unapplied(state: &mut Props) {
    state.root.set_at(&UNAPPLIED, true);
}

/// Whether pulumi-kubernetes wrote it.
pub fn is_foreign(state: &Props) -> bool {
    state.root.get(STAMP).is_none()
}

/// The outputs for an object. Whatever is secret in the inputs is secret in them.
pub async fn outputs(live: &Object, inputs: &Props, cluster: Option<&Cluster>) -> Props {
    let mut root = live.root.clone();
    LEFT_OUT.iter().for_each(|keys| _ = root.remove_at(keys));
    let secrecy = secrecy_of(&root, inputs);
    stamp(&mut root, cluster).await;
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
