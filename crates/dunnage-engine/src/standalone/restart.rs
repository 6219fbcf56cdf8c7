//! Deletes the Pods of workloads, as Helm 3's `--recreate-pods` does.

use std::time::Duration;

use dunnage_cluster::Propagation;
use dunnage_manifest::Object;
use dunnage_syntax::Fallible;

use super::delete::{DeleteUntil, delete};
use crate::cluster::{Cluster, Filter};
use crate::object::wait::Waiting;

const WORKLOADS: [&str; 4] = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"];

/// Other kinds among the `objects` are passed over, and so is a Pod that no workload would bring
/// back. It does not wait for the new Pods.
pub async fn delete_pods_of(
    cluster: &Cluster,
    objects: &[Object],
    default_namespace: &str,
) -> Fallible<()> {
    let Some(pods) = cluster.resource("v1", "Pod").await? else {
        return Ok(());
    };
    let is_workload = |object: &&Object| WORKLOADS.iter().any(|kind| object.is("apps", kind));
    for workload in objects.iter().filter(is_workload) {
        let Some(labels) = workload.root.at(&["spec", "selector", "matchLabels"]) else {
            continue;
        };
        let pairs = labels.entries().iter();
        let pairs =
            pairs.filter_map(|(key, value)| Some(format!("{}={}", key.name, value.as_str()?)));
        let selector = pairs.collect::<Vec<_>>().join(",");
        let filter = Filter {
            labels: Some(&selector),
            fields: None,
        };
        let namespace = Some(workload.namespace()).filter(|namespace| !namespace.is_empty());
        let found = cluster
            .list(&pods, namespace.unwrap_or(default_namespace), filter)
            .await?;
        let waiting = Waiting {
            timeout: Duration::ZERO,
            observer: &|_| (),
        };
        for pod in found.iter().filter(|pod| is_run_by(pod, workload)) {
            delete(
                cluster,
                pod,
                None,
                Propagation::Background,
                waiting,
                DeleteUntil::Begun,
            )
            .await?;
        }
    }
    Ok(())
}

/// A Deployment's ReplicaSet has the Deployment's name, and the hash that its Pods are labelled with.
fn is_run_by(pod: &Object, workload: &Object) -> bool {
    let owner = match pod.label("pod-template-hash") {
        Some(hash) if workload.kind() == "Deployment" => format!("{}-{hash}", workload.name()),
        _ => workload.name().into(),
    };
    let owners = pod.root.items_at(&["metadata", "ownerReferences"]);
    owners
        .iter()
        .any(|found| found.str_at(&["name"]) == Some(&owner))
}
