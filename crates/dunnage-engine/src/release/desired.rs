//! Renders sources into what a release should be. Nothing after this knows of sources.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use dunnage_manifest::{Files, Object};
use dunnage_render::{
    ApiVersions, Generated, Hook, Item, Lookup, ReleaseContext, Rendered, SensitiveTexts,
    UnusedValues,
};
use dunnage_syntax::{Code, Diagnostic, Fallible, Map, Node, Sources, has_errors, json};
use sha2::digest::Output;
use sha2::{Digest, Sha256};

use super::handle::Release;
use super::hooks::has_more_to_do;
use super::leniency::Leniency;
use super::revision::Revision;
use super::store::{Body, Contents, Newest};
use crate::cluster::{Cluster, ClusterView};
use crate::object::desired::stored_form;
use crate::sensitive::{Pattern, Redactor};

pub struct Input {
    pub files: Box<dyn Files + Send>,
    /// This receives every text that is read, so that diagnostics can be shown.
    pub sources: Arc<Sources>,
    pub request: dunnage_render::Request,
    pub leniency: Leniency,
}

impl Input {
    /// Covers each text that has been read, however often and under whatever name, and the user's
    /// values, however they were given.
    fn digest(&self, rendered: &Rendered) -> String {
        let is_values =
            |text: &str| (rendered.value_sources.iter()).any(|values| values.text() == text);
        let files = digests_of(&self.sources, is_values).into_iter();
        let values = rendered
            .values
            .iter()
            .map(|tree| Sha256::digest(json::to_string(tree)));
        joined(files.chain(values))
    }

    /// Covers each text that has been read, for an input whose values are in no file.
    pub fn digest_of_files(sources: &Sources) -> String {
        joined(digests_of(sources, |_| false).into_iter())
    }
}

fn digests_of(sources: &Sources, is_left_out: impl Fn(&str) -> bool) -> Vec<Output<Sha256>> {
    let sources = sources.all();
    let files = sources
        .iter()
        .filter(|source| !source.is_derived() && !is_left_out(source.text()));
    files.map(|file| Sha256::digest(file.text())).collect()
}

/// Gives one digest for these, whatever their order.
fn joined(digests: impl Iterator<Item = Output<Sha256>>) -> String {
    let digests: BTreeSet<_> = digests.collect();
    let whole = digests.iter().fold(Sha256::new(), Sha256::chain_update);
    BASE64_STANDARD_NO_PAD.encode(whole.finalize())
}

/// One revision of a release, as plain data.
pub(super) struct DesiredState {
    pub revision: Revision,
    /// These are the members and the hooks.
    pub items: Vec<Item>,
    pub leniency: Leniency,
    pub notes: Vec<String>,
    /// These are the random values that its charts used. It has none if it has no chart.
    pub generated: Option<Generated>,
    /// Whether it holds the time, or random values that were drawn for it.
    pub is_unsteady: bool,
    pub sensitive: SensitiveTexts,
    /// A stored revision knows its secret text only in this form.
    pub stored_secrets: BTreeSet<Pattern>,
    /// These texts among the user's values reach a Secret.
    pub secret_values: Vec<String>,
    /// This is what its revision will hold.
    pub contents: Contents,
    /// Whether a chart is itself a source, and so takes the user's values.
    pub takes_values: bool,
    /// These sources gave no objects.
    pub empty_sources: Vec<String>,
    /// An install has a digest of the files and the values that it was rendered from.
    pub inputs: Option<String>,
    /// Any render has that digest here.
    pub rendered_from: Option<String>,
    /// These parts of the sources may be missing.
    pub gaps: Vec<Diagnostic>,
    /// Errors here leave the state partial. It is still checked, so that one mistake does not hide
    /// the next.
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) async fn render(
    release: &Release,
    cluster: &Cluster,
    input: &Arc<Input>,
    revision: &Revision,
    unused_values: UnusedValues,
) -> Fallible<DesiredState> {
    let adjust = move |context: &mut ReleaseContext| context.unused_values = unused_values;
    render_with(release, cluster, input, revision, adjust).await
}

/// Like [`render`], but `lookup` finds nothing, and the API versions are Helm's built-in ones.
pub(super) async fn render_blind(
    release: &Release,
    cluster: &Cluster,
    input: &Arc<Input>,
    revision: &Revision,
) -> Fallible<DesiredState> {
    let adjust = |context: &mut ReleaseContext| {
        context.unused_values = UnusedValues::IGNORED;
        context.api_versions = ApiVersions::DefaultsAnd(Vec::new());
        context.cluster = Some(&EmptyCluster);
    };
    render_with(release, cluster, input, revision, adjust).await
}

struct EmptyCluster;

impl Lookup for EmptyCluster {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Ok(None)
    }
}

/// Rendering blocks, so it has a thread of its own while this one serves its lookups.
async fn render_with(
    release: &Release,
    cluster: &Cluster,
    input: &Arc<Input>,
    revision: &Revision,
    adjust: impl FnOnce(&mut ReleaseContext) + Send + 'static,
) -> Fallible<DesiredState> {
    let view = ClusterView::new(cluster.client(), cluster.discovery().await?);
    let (given, past, id) = (input.clone(), revision.clone(), release.id.clone());
    let rendering = tokio::task::spawn_blocking(move || {
        let mut context = past.context(&id.name, &id.namespace, Some(&view));
        adjust(&mut context);
        let mut request = given.request.clone();
        request.reused = past.reused.clone();
        let rendered = dunnage_render::render(&*given.files, &given.sources, &request, &context);
        (given.digest(&rendered), rendered)
    });
    let (digest, mut rendered) = rendering
        .await
        .map_err(|error| Diagnostic::error(Code::Internal, format!("rendering failed: {error}")))?;
    let leniency = input.leniency;
    leniency
        .mend(&mut rendered, cluster, release.namespace())
        .await?;
    Ok(DesiredState {
        inputs: (revision.is_install && rendered.has_chart).then(|| digest.clone()),
        rendered_from: Some(digest),
        leniency,
        ..DesiredState::of(rendered, revision.clone(), &input.sources)
    })
}

impl DesiredState {
    fn of(rendered: Rendered, revision: Revision, sources: &Sources) -> DesiredState {
        let Rendered {
            mut items,
            documents: _,
            value_sources: _,
            notes,
            generated,
            sensitive,
            has_chart,
            chart,
            values,
            secret_values,
            is_unsteady,
            empty_sources,
            gaps,
            mut diagnostics,
        } = rendered;
        diagnostics.extend(
            items
                .extract_if(.., |item| item.is_dormant_hook())
                .map(|item| Hook::skipped(item.object())),
        );
        let template = |item: &Item| {
            let source = sources.source_of(item.object().span())?;
            let is_template = chart.is_some() && source.name().contains("/templates/");
            (is_template && source.is_derived()).then(|| source.name().to_owned())
        };
        let traced = items.iter().map(|item| (item.clone(), template(item)));
        DesiredState {
            takes_values: values.is_some(),
            contents: Contents::Rendered {
                items: traced.collect(),
                chart,
                values: values.unwrap_or_else(|| Map::new().into()),
                notes: notes.join("\n"),
            },
            stored_secrets: BTreeSet::new(),
            secret_values,
            empty_sources,
            revision,
            items,
            leniency: Leniency::Strict,
            notes,
            generated: has_chart.then_some(generated),
            is_unsteady,
            sensitive,
            inputs: None,
            rendered_from: None,
            gaps,
            diagnostics,
        }
    }

    /// Gives a stored revision, to be deployed after the revision `latest`. `known` has the
    /// release's random values. There is none if its objects cannot be read.
    pub(super) fn restored(body: Body, latest: u64, known: Generated) -> Option<DesiredState> {
        let (items, extras) = (body.items()?, body.extras());
        let notes = Some(body.notes()).filter(|notes| !notes.trim().is_empty());
        Some(DesiredState {
            revision: Revision {
                latest,
                is_rollback: true,
                ..Revision::stored(&body)
            },
            generated: body.generated(known, &items),
            items,
            // The server has stored these objects before.
            leniency: Leniency::Harmless,
            notes: notes.into_iter().map(String::from).collect(),
            is_unsteady: false,
            sensitive: SensitiveTexts::default(),
            stored_secrets: extras.sensitive,
            secret_values: extras.secret_values,
            contents: Contents::Stored(body),
            takes_values: false,
            empty_sources: Vec::new(),
            inputs: extras.inputs,
            rendered_from: None,
            gaps: Vec::new(),
            diagnostics: Vec::new(),
        })
    }

    /// Whether its one source is a chart, and Helm would take the release's name.
    pub(super) fn is_for_helm(&self, release: &Release) -> bool {
        self.contents.chart().is_some() && release.id.suits_helm()
    }

    /// Whether it has the chart and the values of the `newest` revision.
    pub(super) fn repeats(&self, newest: &Newest) -> bool {
        newest.chart == self.contents.chart()
            && newest.values == Newest::digest_of(self.contents.values())
    }

    /// Covers all that its revision would store of the objects, the hooks and the notes.
    pub(super) fn digest(&self) -> String {
        let stored = self
            .items
            .iter()
            .filter(|item| !matches!(item, Item::ChartCrd(_)));
        let texts = stored.map(|item| json::to_string(&stored_form(item.object())));
        let texts = texts.chain([self.notes.join("\n")]);
        joined(texts.map(Sha256::digest))
    }

    /// Gives an error for each source that gave no objects.
    pub(super) fn emptiness(&self) -> impl Iterator<Item = Diagnostic> {
        self.empty_sources.iter().map(|source| {
            let help = "applying nothing would delete the objects that it gave before; `dunnage destroy` removes a release";
            Diagnostic::error(Code::EmptySource, format!("{source} has no objects")).help(help)
        })
    }

    /// Hides what the render made from secret values.
    pub(super) fn redactor(&self) -> Redactor {
        Redactor::of(self.sensitive.iter()).and(Redactor::of_patterns(self.stored_secrets.clone()))
    }

    pub(super) fn objects(&self) -> Vec<Object> {
        self.items.iter().map(Item::object).cloned().collect()
    }

    pub(super) fn hooks(&self) -> impl Iterator<Item = &Hook> + Clone {
        self.items.iter().filter_map(Item::as_hook)
    }

    /// Whether an upgrade or a destroy would run a hook that `other` lacks.
    pub(super) fn has_hook_beyond(&self, other: &DesiredState) -> bool {
        self.hooks().filter(|hook| has_more_to_do(hook)).count()
            > other.hooks().filter(|hook| has_more_to_do(hook)).count()
    }

    /// Whether a comparison of either with the cluster holds for the other too.
    pub(super) fn compares_like(&self, other: &DesiredState) -> bool {
        self.items == other.items
            && !has_errors(&self.diagnostics)
            && !has_errors(&other.diagnostics)
    }
}
