//! Lets pass the slips that pulumi-kubernetes does. It creates objects client-side, and the server
//! then drops what a server-side apply would be refused for.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::release::Leniency;
use dunnage_engine::standalone::was_written_client_side;
use dunnage_manifest::Object;

use crate::package::Package;
use crate::provider::Provider;

/// An unknown field may be a typo, so it passes only where it has done so before.
pub async fn leniency(provider: &Provider, object: &Object) -> Leniency {
    let cluster = provider.cluster_if_reachable().await;
    let is_client_side = async |cluster: &Cluster| {
        let default = provider.default_namespace(Some(cluster));
        let namespace = match object.namespace() {
            "" => &default,
            namespace => namespace,
        };
        let (api_version, kind) = (object.api_version(), object.kind());
        let live = cluster
            .get(api_version, kind, namespace, object.name())
            .await;
        matches!(live, Ok(Some(live)) if was_written_client_side(&live))
    };
    match cluster {
        _ if provider.config().is_lenient => Leniency::UnknownFields,
        Some(cluster) if !object.name().is_empty() && is_client_side(&cluster).await => {
            Leniency::UnknownFields
        }
        _ if provider.package == Package::Kubernetes => Leniency::Harmless,
        _ => Leniency::Strict,
    }
}
