//! What a state says besides the arguments.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::standalone::{self, Presence, Route, Stored, Successor};
use dunnage_manifest::Object;
use dunnage_syntax::{Fallible, Node};
use serde::{Deserialize, Serialize};

use super::body::Body;
use super::fingerprint::FINGERPRINTS;
use crate::cty::Value;
use crate::kubectl::document::self_link;

/// These say which object it is.
pub const IDENTITY: [&str; 3] = ["id", "uid", "live_uid"];

/// The private state. Stored memos must open in every later version, and the original needs a map.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memo {
    /// The identity of the object's cluster.
    pub cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    /// Whether the last change was written, and its wait failed.
    pub is_unfinished: bool,
    /// The plan of a creation sets this. Terraform hands that plan to the deletion too, if the two
    /// are a replacement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<Successor>,
}

impl Memo {
    pub fn stored<'a>(&'a self, last_seen: &'a Object) -> Stored<'a> {
        Stored {
            object: last_seen,
            cluster: self.cluster.as_deref(),
            is_unfinished: self.is_unfinished,
        }
    }

    /// Finds the object that a state stands for, as it is this moment.
    pub async fn find(&self, cluster: &Cluster, body: &Body, state: &Node) -> Fallible<Presence> {
        Ok(standalone::find(cluster, self.stored(&last_seen(body, state))).await?)
    }
}

pub fn last_seen(body: &Body, state: &Node) -> Object {
    let mut object = body.placed();
    object.root.set_at(
        &["metadata", "uid"],
        state.str_at(&["live_uid"]).unwrap_or_default(),
    );
    object
}

/// Sets the attributes that are not known yet.
pub fn completed(values: Value, live: &Object, fingerprint: &str) -> Value {
    let (link, uid) = (self_link(live), live.text(&["metadata", "uid"]));
    let names = IDENTITY.into_iter().chain(FINGERPRINTS);
    let actual = names.zip([&link, uid, uid, fingerprint, fingerprint]);
    actual.fold(values, |values, (name, text)| match values.get(name) {
        Value::String(_) => values,
        _ => values.with(name, text),
    })
}

pub fn has_drifted(state: &Node) -> bool {
    state.get(FINGERPRINTS[0]) != state.get(FINGERPRINTS[1])
}

/// Whether an update has anything to write. One that only changes how we wait, say, has not.
pub fn needs_write(old: (&Node, &Body), new: (&Node, &Body)) -> bool {
    let differs = |name: &&str| old.0.get(name) != new.0.get(name);
    let ignored = |values: &Node| values.items_at(&["ignore_fields"]).to_vec();
    has_drifted(old.0)
        || old.1.object != new.1.object
        || ["server_side_apply", "field_manager"].iter().any(differs)
        || ignored(old.0) != ignored(new.0)
}
