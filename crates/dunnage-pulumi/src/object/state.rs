//! What a stack remembers of a resource, besides its inputs.

use dunnage_engine::cluster::{Cluster, Remembered};
use dunnage_syntax::{Map, Node};

use crate::props::Props;
use crate::wire::messages::Struct;

/// The output that holds the state's `format`, and the `cluster` that the resource is on.
pub const STAMP: &str = "__dunnage";
const FORMAT: i64 = 1;
const UNFINISHED: [&str; 2] = [STAMP, "unfinished"];
const UNAPPLIED: [&str; 2] = [STAMP, "unapplied"];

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
