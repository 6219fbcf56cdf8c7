//! What a chart sees of the cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use dunnage_cluster::{Client, Discovery};
use dunnage_render::Lookup;
use dunnage_syntax::{Diagnostic, Map, Node};
use tokio::runtime::Handle;

/// Its lookups block, so it belongs on another thread than the runtime's.
pub(crate) struct ClusterView {
    client: Client,
    discovery: Arc<Discovery>,
    runtime: Handle,
    pub answers_templates: bool,
}

impl ClusterView {
    pub(crate) fn new(client: &Client, discovery: Arc<Discovery>) -> ClusterView {
        ClusterView {
            client: client.clone(),
            discovery,
            runtime: Handle::current(),
            answers_templates: true,
        }
    }

    pub(crate) fn kube_version(&self) -> String {
        self.discovery.server_version.clone()
    }

    pub(crate) fn api_versions(&self) -> Vec<String> {
        let served = self.discovery.resources().iter();
        let names = served.flat_map(|resource| {
            [
                resource.api_version.clone(),
                format!("{}/{}", resource.api_version, resource.kind),
            ]
        });
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Lookup for ClusterView {
    fn answers_templates(&self) -> bool {
        self.answers_templates
    }

    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Node>, String> {
        let Some(resource) = self.discovery.resource(api_version, kind) else {
            return Ok(None);
        };
        let found = if name.is_empty() {
            self.runtime
                .block_on(self.client.list(resource.list(namespace)))
                .map(|objects| {
                    let items: Vec<Node> = objects.into_iter().map(|object| object.root).collect();
                    let fields = [
                        ("apiVersion", Node::from(api_version)),
                        ("kind", format!("{kind}List").into()),
                        ("items", items.into()),
                    ];
                    Some(fields.into_iter().collect::<Map>().into())
                })
        } else {
            self.runtime
                .block_on(self.client.get(resource, &resource.id(namespace, name)))
                .map(|found| found.map(|object| object.root))
        };
        found.map_err(|error| Diagnostic::from(error).message.clone())
    }
}
