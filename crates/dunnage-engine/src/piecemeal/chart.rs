//! Decides which revision of a chart's release is rendered.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use dunnage_cluster::{Client, Discovery};
use dunnage_manifest::Object;
use dunnage_render::{ApiVersions, Generated, Item, Lookup, Rendered};
use dunnage_syntax::{Code, Diagnostic, has_errors, json};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::record::{Record, Stored};
use crate::render::{ClusterView, Revision};
use crate::{Release, State};

/// Keeps these records apart from those of the command line's releases.
const PREFIX: &str = "pulumi.";

/// A chart's release, as it is about to be. Rendering blocks, so it belongs on a thread of its own.
pub struct ChartRelease {
    pub name: String,
    pub namespace: String,
    pub(super) revision: Revision,
    /// Of what that revision rendered.
    pub(super) digest: String,
    recorded: Option<Record>,
    view: Option<ClusterView>,
}

/// What the user says of the cluster, over what the cluster says.
#[derive(Clone, Default)]
pub struct Capabilities {
    pub kube_version: Option<String>,
    pub more_api_versions: Vec<String>,
}

impl ChartRelease {
    /// A first install on a cluster that cannot be asked.
    pub fn assumed(name: &str, namespace: &str) -> ChartRelease {
        let time = Timestamp::now().as_second();
        let revision = Revision {
            number: 1,
            is_install: true,
            time,
            generated: Generated::default(),
        };
        let (name, namespace) = (name.into(), namespace.into());
        ChartRelease {
            name,
            namespace,
            revision,
            digest: String::new(),
            recorded: None,
            view: None,
        }
    }

    pub async fn read(
        client: &Client,
        name: &str,
        namespace: &str,
    ) -> Result<ChartRelease, Diagnostic> {
        // The name is judged without the prefix first, so that a refusal quotes what the user wrote.
        Release::new(client.clone(), name, Some(namespace))?;
        let recorded = load(&keeper(client, name, namespace)?)
            .await?
            .map(|stored| stored.record);
        let view = Some(ClusterView::new(client, Discovery::read(client).await?));
        let mut release = ChartRelease {
            view,
            ..ChartRelease::assumed(name, namespace)
        };
        if let Some(record) = &recorded {
            let generated = record
                .chart
                .as_ref()
                .map(|chart| chart.generated.clone())
                .unwrap_or_default();
            let number = record.revision.max(1);
            release.revision = Revision {
                number,
                is_install: number == 1,
                time: record.time,
                generated,
            };
        }
        Ok(ChartRelease {
            recorded,
            ..release
        })
    }

    /// Renders the recorded revision again, and if that gives anything new, the next one. Later renders repeat it.
    pub fn settle(
        &mut self,
        capabilities: &Capabilities,
        render: impl Fn(&dunnage_render::ReleaseContext) -> Rendered,
    ) -> Rendered {
        let mut rendered = render(&self.outlook(capabilities));
        let installed = self
            .recorded
            .as_ref()
            .filter(|record| record.installed)
            .and_then(|it| it.chart.as_ref());
        let has_changed = installed
            .is_some_and(|it| it.hooks_digest != digest(rendered.items.iter().map(Item::object)));
        if has_changed && !has_errors(&rendered.diagnostics) {
            self.revision.generated.extend(rendered.generated.clone());
            (self.revision.number, self.revision.is_install) = (self.revision.number + 1, false);
            self.revision.time = Timestamp::now().as_second();
            rendered = render(&self.outlook(capabilities));
        }
        self.revision.generated = rendered.generated.clone();
        self.digest = digest(rendered.items.iter().map(Item::object));
        rendered
    }

    /// What the chart sees.
    pub fn outlook(&self, capabilities: &Capabilities) -> dunnage_render::ReleaseContext<'_> {
        let Revision {
            number,
            is_install,
            time,
            generated,
        } = self.revision.clone();
        let more = capabilities.more_api_versions.clone();
        dunnage_render::ReleaseContext {
            name: self.name.clone(),
            namespace: self.namespace.clone(),
            revision: number,
            is_install,
            now: Timestamp::from_second(time).unwrap_or_default(),
            kube_version: capabilities
                .kube_version
                .clone()
                .or(self.view.as_ref().map(ClusterView::kube_version)),
            api_versions: match &self.view {
                Some(view) => ApiVersions::Exactly([view.api_versions(), more].concat()),
                None => ApiVersions::DefaultsAnd(more),
            },
            cluster: self.view.as_ref().map(|view| view as &dyn Lookup),
            generated,
        }
    }

    pub fn revision(&self) -> u64 {
        self.revision.number
    }

    /// How far the record had got when it was read.
    pub fn state(&self) -> Option<State> {
        self.recorded.as_ref().map(|record| record.state)
    }
}

/// The release that stands for a chart's record.
pub(super) fn keeper(client: &Client, name: &str, namespace: &str) -> Result<Release, Diagnostic> {
    Release::new(client.clone(), &format!("{PREFIX}{name}"), Some(namespace))
}

/// A chart with no hooks and no generated values can do without its record, so its user need not read Secrets.
pub(super) async fn load(keeper: &Release) -> Result<Option<Stored>, Diagnostic> {
    keeper.load().await.or_else(|error| {
        if error.code == Code::Forbidden {
            Ok(None)
        } else {
            Err(error)
        }
    })
}

pub(super) fn digest<'a>(objects: impl Iterator<Item = &'a Object>) -> String {
    let hasher = objects.fold(Sha256::new(), |hasher, object| {
        hasher.chain_update(json::to_string(&object.root))
    });
    BASE64_STANDARD_NO_PAD.encode(hasher.finalize())
}
