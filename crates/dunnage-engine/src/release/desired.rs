//! Renders sources into what a release should be. Nothing after this knows of sources.

use std::sync::Arc;

use dunnage_manifest::Files;
use dunnage_render::{Generated, Hook, Item, Rendered, SensitiveTexts};
use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath, Sources, has_errors};

use super::handle::Release;
use super::revision::Revision;
use crate::cluster::{Cluster, ClusterView};
use crate::sensitive::Redactor;

pub struct Input {
    pub files: Box<dyn Files + Send>,
    /// This receives every text that is read, so that diagnostics can be shown.
    pub sources: Arc<Sources>,
    pub request: dunnage_render::Request,
}

/// One revision of a release, as plain data.
pub(super) struct DesiredState {
    pub revision: Revision,
    /// These are the members and the hooks.
    pub items: Vec<Item>,
    pub notes: Vec<String>,
    /// These are the random values that its charts used. It has none if it has no chart.
    pub generated: Option<Generated>,
    pub sensitive: SensitiveTexts,
    /// These parts of the sources may be missing.
    pub gaps: Vec<Diagnostic>,
    /// Errors here leave the state partial. It is still checked, so that one mistake does not hide the next.
    pub diagnostics: Vec<Diagnostic>,
}

/// Rendering blocks, so it has a thread of its own while this one serves its lookups.
pub(super) async fn render(
    release: &Release,
    cluster: &Cluster,
    input: &Arc<Input>,
    revision: &Revision,
) -> Fallible<DesiredState> {
    let view = ClusterView::new(cluster.client(), cluster.discovery().await?);
    let (input, revision, id) = (input.clone(), revision.clone(), release.id.clone());
    let rendering = tokio::task::spawn_blocking(move || {
        let context = revision.context(&id.name, &id.namespace, Some(&view));
        let rendered =
            dunnage_render::render(&*input.files, &input.sources, &input.request, &context);
        DesiredState::of(rendered, revision)
    });
    rendering.await.map_err(|error| {
        Diagnostic::error(Code::Internal, format!("rendering failed: {error}")).into()
    })
}

impl DesiredState {
    fn of(rendered: Rendered, revision: Revision) -> DesiredState {
        let Rendered {
            mut items,
            notes,
            generated,
            sensitive,
            has_chart,
            empty_sources,
            gaps,
            mut diagnostics,
        } = rendered;
        diagnostics.extend(empty_sources.iter().map(|source| {
            let help = "applying nothing would delete the objects that it gave before; `dunnage destroy` removes a release";
            Diagnostic::error(Code::EmptySource, format!("{source} has no objects")).help(help)
        }));
        diagnostics.extend(
            items
                .extract_if(.., |item| item.is_dormant_hook())
                .map(|item| {
                    let message = format!(
                        "{} is left out: it is a hook for a delete, a rollback or a test",
                        item.object().subject()
                    );
                    let warning = Diagnostic::warning(Code::SkippedHook, message)
                        .help("hooks run only where their chart is itself a source");
                    item.object().blame_field(
                        FieldPath::of(&["metadata", "annotations", "helm.sh/hook"]),
                        warning,
                    )
                }),
        );
        DesiredState {
            revision,
            items,
            notes,
            generated: has_chart.then_some(generated),
            sensitive,
            gaps,
            diagnostics,
        }
    }

    /// Hides what the render made from secret values.
    pub(super) fn redactor(&self) -> Redactor {
        Redactor::of(self.sensitive.iter())
    }

    pub(super) fn hooks(&self) -> impl Iterator<Item = &Hook> + Clone {
        self.items.iter().filter_map(Item::as_hook)
    }

    /// Whether a comparison of either with the cluster holds for the other too.
    pub(super) fn compares_like(&self, other: &DesiredState) -> bool {
        self.items == other.items
            && !has_errors(&self.diagnostics)
            && !has_errors(&other.diagnostics)
    }
}
