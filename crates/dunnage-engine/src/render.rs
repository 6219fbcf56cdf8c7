//! Renders a release's sources with the cluster in view.

use std::collections::BTreeSet;
use std::sync::Arc;

use dunnage_cluster::{Client, Discovery};
use dunnage_render::{ApiVersions, Generated, Lookup, Rendered};
use dunnage_syntax::{Code, Diagnostic, Map, Node, has_errors};
use jiff::Timestamp;
use tokio::runtime::Handle;

use crate::{Fallible, Input, Release};

/// What a chart sees of its release's history.
#[derive(Clone)]
pub(crate) struct Revision {
    pub number: u64,
    pub is_install: bool,
    /// In Unix seconds.
    pub time: i64,
    pub generated: Generated,
}

impl Release {
    /// Rendering blocks, so it has a thread of its own while this one serves its lookups.
    pub(crate) async fn render(
        &self,
        input: &Arc<Input>,
        discovery: &Discovery,
        revision: &Revision,
    ) -> Fallible<Rendered> {
        let cluster = ClusterView::new(&self.client, discovery.clone());
        let (input, revision, release) = (input.clone(), revision.clone(), self.clone());
        let rendering = tokio::task::spawn_blocking(move || {
            let release = dunnage_render::ReleaseContext {
                name: release.name().into(),
                namespace: release.namespace().into(),
                revision: revision.number,
                is_install: revision.is_install,
                now: Timestamp::from_second(revision.time).unwrap_or_default(),
                kube_version: Some(cluster.kube_version()),
                api_versions: ApiVersions::Exactly(cluster.api_versions()),
                cluster: Some(&cluster),
                generated: revision.generated,
            };
            dunnage_render::render(&*input.files, &input.sources, &input.request, &release)
        });
        let rendered = rendering.await.map_err(|error| {
            Diagnostic::error(Code::Internal, format!("rendering failed: {error}"))
        })?;
        if rendered.items.is_empty() && has_errors(&rendered.diagnostics) {
            Err(rendered.diagnostics)
        } else {
            Ok(rendered)
        }
    }
}

pub(crate) struct ClusterView {
    client: Client,
    discovery: Discovery,
    runtime: Handle,
}

impl ClusterView {
    pub(crate) fn new(client: &Client, discovery: Discovery) -> ClusterView {
        ClusterView {
            client: client.clone(),
            discovery,
            runtime: Handle::current(),
        }
    }

    pub(crate) fn kube_version(&self) -> String {
        self.discovery.server_version.clone()
    }

    pub(crate) fn api_versions(&self) -> Vec<String> {
        let served = self.discovery.resources().iter();
        let names = served.flat_map(|it| {
            [
                it.api_version.clone(),
                format!("{}/{}", it.api_version, it.kind),
            ]
        });
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Lookup for ClusterView {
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
                .map(|found| found.map(|it| it.root))
        };
        found.map_err(|error| Diagnostic::from(error).message.clone())
    }
}
