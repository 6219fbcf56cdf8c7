//! What a plan can promise of a release's `metadata`, whatever the cluster is like.
//!
//! Terraform plans again before it applies, and refuses a plan that knows less than the first. Other
//! resources may have changed the cluster by then, so all that is here comes from the chart and the
//! arguments alone.

use dunnage_engine::release::ChartInfo;
use dunnage_engine::sensitive::Redactor;
use dunnage_render::{Lookup, ReleaseContext, Rendered, UnusedValues};
use dunnage_syntax::Node;

use super::metadata::metadata_of;
use super::transition::Transition;
use crate::helm::settings;
use crate::provider::Call;

/// Fails each template that asks the cluster.
struct NoLookups;

impl Lookup for NoLookups {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Err("the answer may change before the apply".into())
    }
}

/// Gives the chart that `version` picks, though other arguments may be unknown.
pub async fn chart(call: &Call<'_>, transition: &Transition<'_>) -> Option<ChartInfo> {
    let config = transition.config.to_node();
    config.str_at(&["version"])?;
    let mut names_chart = config
        .entries()
        .iter()
        .filter(|(key, _)| &*key.name == "chart" || key.name.starts_with("repository"));
    if names_chart.any(|(_, argument)| argument.has_unknown()) {
        return None;
    }
    ChartInfo::of(&render(call, transition).await?.chart?)
}

/// Gives the next revision's notes. There are none if they use `lookup`, and those that use the
/// time come out unlike any real ones.
pub async fn notes(call: &Call<'_>, transition: &Transition<'_>) -> Option<String> {
    if transition.config.to_node().has_unknown() {
        return None;
    }
    let rendered = render(call, transition).await?;
    let errors = rendered.diagnostics.iter().filter(|error| error.is_error());
    let mut places = errors.flat_map(|error| {
        error
            .related
            .iter()
            .map(|note| note.span)
            .chain([error.span])
    });
    let is_in_notes = |place| {
        let file = call.sources.source_of(place);
        file.is_some_and(|file| file.name().ends_with("NOTES.txt"))
    };
    if places.any(is_in_notes) {
        return None;
    }
    Some(Redactor::of(rendered.sensitive.iter()).text(&rendered.notes.join("\n")))
}

/// Whatever is wrong with the chart is for the real plan to report.
async fn render(call: &Call<'_>, transition: &Transition<'_>) -> Option<Rendered> {
    if !settings::can_fetch(&call.settings()) {
        return None;
    }
    let mut recipe = transition.deployment(call, None).await.ok()?.recipe;
    recipe.request.post_renderer = None;
    let part = |name| transition.config.get(name).as_str().unwrap_or("default");
    let revision = metadata_of(transition.prior).get("revision").to_node();
    let context = ReleaseContext {
        revision: revision.as_int().unwrap_or(0).unsigned_abs() + 1,
        is_install: false,
        now: Default::default(),
        cluster: Some(&NoLookups),
        unused_values: UnusedValues::IGNORED,
        ..ReleaseContext::new(part("name"), part("namespace"))
    };
    recipe.open(call).render_offline(context).await.ok()
}
