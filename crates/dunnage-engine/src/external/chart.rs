//! Renders the right revision of a chart's release.

use dunnage_cluster::Client;
use dunnage_render::{ApiVersions, Item, ReleaseContext, Rendered, UnusedValues};
use dunnage_syntax::{Diagnostic, has_errors};
use jiff::Timestamp;

use super::fingerprint::fingerprint;
use super::step::{keeper, load};
use crate::cluster::{Cluster, ClusterView};
use crate::object::digest::digest;
use crate::release::revision::{Finding, Revision};
use crate::release::store::{ChartState, Fingerprint, Record};
use crate::release::{Release, State};

/// A chart's release, as it is about to be. Rendering blocks, so it belongs on a thread of its own.
pub struct ChartRelease {
    pub name: String,
    pub namespace: String,
    pub(super) revision: Revision,
    /// This covers all that the revision rendered.
    pub(super) digest: String,
    pub(super) fingerprint: Fingerprint,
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
    /// Assumes a first install, on a cluster that cannot be asked.
    pub fn assumed(name: &str, namespace: &str) -> ChartRelease {
        ChartRelease::new(name, namespace, None, None)
    }

    pub async fn read(
        client: &Client,
        name: &str,
        namespace: &str,
    ) -> Result<ChartRelease, Diagnostic> {
        // The name is judged without the prefix first, so that a refusal quotes what the user
        // wrote.
        Release::new(client.clone(), name, Some(namespace))?;
        let recorded = load(&keeper(client, name, namespace)?).await?;
        // A chart must see the kinds that earlier resources of this run have brought, so discovery
        // is read anew.
        let view = ClusterView::new(client, Cluster::new(client.clone()).discovery().await?);
        Ok(ChartRelease::new(name, namespace, recorded, Some(view)))
    }

    /// For a chart that keeps no record, so that each render is a first install. Its random values
    /// come from the live objects, but its templates look nothing up.
    pub async fn unrecorded(
        client: &Client,
        name: &str,
        namespace: &str,
    ) -> Result<ChartRelease, Diagnostic> {
        let mut view = ClusterView::new(client, Cluster::new(client.clone()).discovery().await?);
        view.answers_templates = false;
        Ok(ChartRelease::new(name, namespace, None, Some(view)))
    }

    fn new(
        name: &str,
        namespace: &str,
        recorded: Option<Record>,
        view: Option<ClusterView>,
    ) -> ChartRelease {
        let revision = Revision::recorded(recorded.as_ref(), Timestamp::now().as_second());
        ChartRelease {
            name: name.into(),
            namespace: namespace.into(),
            revision,
            digest: String::new(),
            fingerprint: Fingerprint::default(),
            recorded,
            view,
        }
    }

    /// Renders the recorded revision again, and if that gives anything new, the next one. Later
    /// renders repeat it.
    pub fn settle(
        &mut self,
        capabilities: &Capabilities,
        render: impl Fn(&ReleaseContext) -> Rendered,
    ) -> Rendered {
        let mut rendered = render(&ReleaseContext {
            unused_values: UnusedValues::Find,
            ..self.context(capabilities)
        });
        self.note(&rendered);
        let is_same = self.recorded_chart().is_some_and(|chart| {
            chart.hooks_digest == self.digest || chart.rendered.as_ref() == Some(&self.fingerprint)
        }) && !has_errors(&rendered.diagnostics);
        let finding = if is_same {
            Finding::Unchanged
        } else {
            Finding::Changed
        };
        if let Some(next) =
            self.revision
                .successor(finding, &rendered.generated, Timestamp::now().as_second())
        {
            self.revision = next;
            rendered = render(&ReleaseContext {
                unused_values: UnusedValues::after(&rendered.diagnostics),
                ..self.context(capabilities)
            });
            self.note(&rendered);
        }
        self.revision.generated = rendered.generated.clone();
        rendered
    }

    fn note(&mut self, rendered: &Rendered) {
        let members = rendered
            .items
            .iter()
            .filter(|item| item.as_hook().is_none());
        let members: Vec<_> = members.map(|item| item.object().clone()).collect();
        let hooks: Vec<_> = rendered
            .items
            .iter()
            .filter_map(Item::as_hook)
            .cloned()
            .collect();
        self.digest = digest(rendered.items.iter().map(Item::object));
        self.fingerprint = fingerprint(
            &members,
            &hooks,
            self.recorded_chart()
                .and_then(|chart| chart.rendered.as_ref()),
        );
    }

    pub(super) fn recorded_chart(&self) -> Option<&ChartState> {
        self.recorded.as_ref()?.chart.as_ref()
    }

    /// What the chart sees.
    pub fn context(&self, capabilities: &Capabilities) -> ReleaseContext<'_> {
        let mut context = self
            .revision
            .context(&self.name, &self.namespace, self.view.as_ref());
        // Only the render that settles the revision has its warnings shown.
        context.unused_values = UnusedValues::IGNORED;
        context.kube_version = capabilities.kube_version.clone().or(context.kube_version);
        let (ApiVersions::Exactly(versions) | ApiVersions::DefaultsAnd(versions)) =
            &mut context.api_versions;
        versions.extend(capabilities.more_api_versions.iter().cloned());
        context
    }

    pub fn revision(&self) -> u64 {
        self.revision.number
    }

    /// How far the record had got when it was read.
    pub fn state(&self) -> Option<State> {
        self.recorded.as_ref().map(|record| record.state)
    }
}
