//! Asks a cluster what it serves, for callers that make no plan or have yet to make one.

use dunnage_cluster::{Client, Discovery, Request};
use dunnage_render::{ApiVersions, ReleaseContext};
use dunnage_syntax::Diagnostic;
use futures::join;

use super::handle::Cluster;
use super::view::ClusterView;

/// Gives a render the cluster's version and APIs, though no `lookup`.
pub async fn describe_cluster(
    cluster: &Cluster,
    context: &mut ReleaseContext<'_>,
) -> Result<(), Diagnostic> {
    let view = ClusterView::new(cluster.client(), cluster.discovery().await?);
    context.kube_version = Some(view.kube_version());
    context.api_versions = ApiVersions::Exactly(view.api_versions());
    Ok(())
}

/// Has a client that shares its reads learn what every plan asks first. An error is left for those
/// plans to meet.
pub async fn prefetch(client: &Client) {
    let schemas = Request::at("/openapi/v3");
    _ = join!(Discovery::read(client), client.send(&schemas));
}
