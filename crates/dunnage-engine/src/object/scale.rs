//! Leaves a workload's replicas to its autoscaler. If a manifest just drops a count that was ours,
//! the server resets it to 1, and the Pods are gone before the autoscaler has looked.

use dunnage_cluster::{Client, Error, Resource};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Node;

use super::desired::DesiredObject;
use super::fields::{self, Owner, SetPath};
use crate::kinds;

pub(crate) const REPLICAS: [&str; 2] = ["spec", "replicas"];

/// What is known of the objects that are deployed along with a workload.
#[derive(Clone, Copy)]
pub(crate) enum Companions<'a> {
    /// Another resource of the same run may be its autoscaler.
    Unknown,
    Release {
        members: &'a [DesiredObject],
        /// Whether an object was a member until now.
        was_member: &'a dyn Fn(&ObjectId) -> bool,
    },
}

/// Gives the field that holds the count, if dropping it would scale down what an autoscaler may be
/// in charge of.
pub(crate) async fn autoscaled_count(
    client: &Client,
    desired: &DesiredObject,
    live: &Object,
    owner: Owner<'_>,
    companions: Companions<'_>,
) -> Result<Option<SetPath>, Error> {
    let is_custom = kinds::is_custom(live.api_version());
    if !is_custom && !is_scalable(live) {
        return Ok(None);
    }
    let dropped = fields::dropped_counts(&desired.object, live, owner);
    if dropped.is_empty() {
        return Ok(None);
    }
    let field = if is_custom {
        custom_count(client, &desired.resource).await?
    } else {
        Some(SetPath::of(&REPLICAS))
    };
    match field.filter(|field| dropped.contains(field)) {
        Some(field) if may_be_autoscaled(client, &desired.id, companions).await? => Ok(Some(field)),
        _ => Ok(None),
    }
}

pub(crate) fn is_scalable(object: &Object) -> bool {
    matches!(
        (object.group(), object.kind()),
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") | ("", "ReplicationController")
    )
}

/// A CRD says which field the `scale` subresource stands for. If it cannot be read, the usual one
/// is assumed.
async fn custom_count(client: &Client, resource: &Resource) -> Result<Option<SetPath>, Error> {
    let crd = match client.get(&kinds::crds(), &kinds::crd_id(resource)).await {
        Ok(Some(crd)) => crd,
        Err(error) if error.refusal().is_none() => return Err(error),
        _ => return Ok(Some(SetPath::of(&REPLICAS))),
    };
    let name = resource.api_version.rsplit('/').next();
    let mut versions = crd.root.items_at(&["spec", "versions"]).iter();
    let version = versions.find(|version| version.str_at(&["name"]) == name);
    let path =
        version.and_then(|version| version.str_at(&["subresources", "scale", "specReplicasPath"]));
    Ok(path.map(|path| SetPath::of(&path.split('.').skip(1).collect::<Vec<_>>())))
}

/// Autoscalers that cannot be listed may exist.
async fn may_be_autoscaled(
    client: &Client,
    workload: &ObjectId,
    companions: Companions<'_>,
) -> Result<bool, Error> {
    let Companions::Release {
        members,
        was_member,
    } = companions
    else {
        return Ok(true);
    };
    if members
        .iter()
        .any(|member| scales(&member.object, workload))
    {
        return Ok(true);
    }
    for (api_version, kind, plural) in [
        (
            "autoscaling/v1",
            "HorizontalPodAutoscaler",
            "horizontalpodautoscalers",
        ),
        ("keda.sh/v1alpha1", "ScaledObject", "scaledobjects"),
    ] {
        let resource = Resource {
            api_version: api_version.into(),
            ..Resource::core(kind, plural)
        };
        let stays = |autoscaler: &Object| !was_member(&autoscaler.id());
        match client.list(resource.list(&workload.namespace)).await {
            Ok(found) if found.iter().any(|one| scales(one, workload) && stays(one)) => {
                return Ok(true);
            }
            Err(error) if error.refusal().is_none() => return Err(error),
            Err(error) if !error.has_code(404) => return Ok(true),
            _ => {}
        }
    }
    Ok(false)
}

/// Kubernetes' autoscaler, KEDA's and most others name their target alike. KEDA's is a Deployment
/// by default.
fn scales(autoscaler: &Object, workload: &ObjectId) -> bool {
    let target = autoscaler
        .root
        .at(&["spec", "scaleTargetRef"])
        .unwrap_or(&Node::NULL);
    let kind = target.str_at(&["kind"]).filter(|kind| !kind.is_empty());
    target.str_at(&["name"]) == Some(&workload.name)
        && kind.unwrap_or("Deployment") == workload.kind
        && autoscaler.namespace() == workload.namespace
}
