//! Deletes one object, through the gate.
//!
//! Terraform and Pulumi replace a resource by a deletion and a creation, and do not say which
//! deletions those are. So a front end notes the [`Successor`] when it plans, and hands it back
//! with the deletion.

use std::collections::{BTreeMap, HashSet};

use dunnage_cluster::{Mode, Propagation};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Key, Map, Node, Remedy};
use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;
use crate::object::deletion::{DataPolicy, Deletion, Gate, RetainReason};
use crate::object::wait::{Waiter, Waiting};
use crate::sensitive::Redactor;

const MATCH_LABELS: [&str; 3] = ["spec", "selector", "matchLabels"];

/// What is to take an object's place. Terraform keeps it in a saved plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Successor {
    kind: String,
    /// It is empty while it is unknown.
    name: String,
    /// With none, it is that of the object that it replaces.
    namespace: Option<String>,
    match_labels: Option<BTreeMap<String, String>>,
    /// Whether the user has allowed the replacement to destroy data.
    pub deletes_data: bool,
    /// Whether the object is replaced because its creation failed.
    pub is_retry: bool,
}

impl Successor {
    pub fn of(manifest: &Object) -> Successor {
        let labels = manifest
            .root
            .at(&MATCH_LABELS)
            .filter(|labels| !labels.has_unknown());
        let label =
            |(key, value): &(Key, Node)| Some((key.name.to_string(), value.as_str()?.into()));
        Successor {
            kind: manifest.kind().into(),
            name: manifest.name().into(),
            namespace: Some(manifest.namespace().to_owned())
                .filter(|namespace| !namespace.is_empty()),
            match_labels: labels.map(|labels| labels.entries().iter().filter_map(label).collect()),
            ..Successor::default()
        }
    }

    pub fn may_be_namesake_of(&self, live: &Object) -> bool {
        self.name.is_empty() || self.name == live.name()
    }

    /// Gives as much of its manifest as the gate needs.
    fn outline(&self, live: &Object) -> Object {
        // A StatefulSet would wait for ever on the Pods of one that never came up, so it must not
        // adopt those.
        let is_stillborn = self.is_retry
            && live
                .root
                .at(&["status", "readyReplicas"])
                .and_then(Node::as_int)
                <= Some(0);
        let mut root = Node::NULL;
        root.set_at(&["apiVersion"], live.api_version());
        root.set_at(&["kind"], &*self.kind);
        root.set_at(
            &["metadata", "name"],
            if is_stillborn { "" } else { &self.name },
        );
        root.set_at(
            &["metadata", "namespace"],
            self.namespace.as_deref().unwrap_or(live.namespace()),
        );
        if let Some(labels) = &self.match_labels {
            root.set_at(
                &MATCH_LABELS,
                labels
                    .iter()
                    .map(|(key, value)| (&**key, &**value))
                    .collect::<Map>(),
            );
        }
        Object::new(root)
    }
}

/// Gives a warning that says what the deletion would take along, if anything. It fails where the
/// gate would refuse.
pub async fn preview_deletion(
    cluster: &Cluster,
    live: &Object,
    successor: Option<&Successor>,
    propagation: Propagation,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let deletion = ask(cluster, live, successor, propagation).await?;
    Ok(deletion.and_then(|deletion| cascade_warning(&deletion)))
}

/// Deletes this very object, and no later one of its name. It gives the same warning as
/// [`preview_deletion`].
pub async fn delete(
    cluster: &Cluster,
    live: &Object,
    successor: Option<&Successor>,
    propagation: Propagation,
    waiting: Waiting<'_>,
    until: DeleteUntil,
) -> Fallible<Option<Diagnostic>> {
    let Some(deletion) = ask(cluster, live, successor, propagation).await? else {
        return Ok(None);
    };
    let (client, redactor) = (cluster.client(), Redactor::default().about(live));
    if until == DeleteUntil::Gone || deletion.has_stranded_pods() {
        deletion
            .complete(client, &Waiter::new(client, None, &redactor, waiting))
            .await?;
    } else {
        deletion.send(client, Mode::Write).await?;
    }
    Ok(cascade_warning(&deletion))
}

/// When [`delete`] returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeleteUntil {
    Begun,
    Gone,
}

/// There is no deletion where the kind is gone.
async fn ask(
    cluster: &Cluster,
    live: &Object,
    successor: Option<&Successor>,
    propagation: Propagation,
) -> Result<Option<Deletion>, Diagnostic> {
    let Some(resource) = cluster.resource(live.api_version(), live.kind()).await? else {
        return Ok(None);
    };
    let deletes_data = successor.is_some_and(|successor| successor.deletes_data);
    let data = if deletes_data {
        DataPolicy::Delete
    } else {
        DataPolicy::Protect
    };
    let (staying, outline) = (
        HashSet::new(),
        successor.map(|successor| successor.outline(live)),
    );
    let gate = Gate::new(cluster.client(), None, data, &staying);
    let answer = gate
        .ask_for_resource(&resource, live, outline.as_ref(), propagation)
        .await?;
    answer.map(Some).map_err(|reason| {
        let error = Diagnostic::error(
            Code::Refused,
            format!("{} cannot be replaced: {reason}", live.id()),
        );
        match reason {
            RetainReason::Data { .. } => error.remedy(Remedy::DeleteData),
            _ => error.help(
                "delete or move what it holds first, or remove its resource and declare a new one",
            ),
        }
    })
}

fn cascade_warning(deletion: &Deletion) -> Option<Diagnostic> {
    let (id, cascade) = (deletion.live().id(), deletion.cascade());
    (!cascade.is_empty()).then(|| {
        Diagnostic::warning(
            Code::Cascade,
            format!("Deleting {id} also deletes {cascade}"),
        )
    })
}
