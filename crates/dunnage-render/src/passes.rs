//! Renders all the sources, again if their random values must change, and then post-renders them.

use std::cell::{Cell, RefCell};

use dunnage_helm::{Draws, Mark, Marks, ReleaseContext, Taint, UnusedValues};
use dunnage_manifest::{Files, Object};
use dunnage_syntax::{Code, Diagnostic, Remedy, Sources, has_errors};

use crate::context::Context;
use crate::generated::{Dealer, MOST_RENDERS, Outcome};
use crate::journal::Journal;
use crate::patches;
use crate::rendered::{Item, Rendered};
use crate::request::Request;
use crate::sensitive::{self, SensitiveTexts};
use crate::source_name::public_name;
use crate::walk;

pub fn render(
    files: &dyn Files,
    sources: &Sources,
    request: &Request,
    release: &ReleaseContext,
) -> Rendered {
    run(files, sources, request, release, None)
}

/// Also follows the values, and remembers each step, so that any field can be explained.
pub fn render_with_journal(
    files: &dyn Files,
    sources: &Sources,
    request: &Request,
    release: &ReleaseContext,
) -> (Rendered, Journal) {
    let journal = RefCell::default();
    let rendered = run(files, sources, request, release, Some(&journal));
    (rendered, journal.into_inner())
}

fn run(
    files: &dyn Files,
    sources: &Sources,
    request: &Request,
    release: &ReleaseContext,
    journal: Option<&RefCell<Journal>>,
) -> Rendered {
    let mut dealer = Dealer::new(release);
    let is_tracking = release.cluster.is_some()
        || journal.is_some()
        || !release.generated.is_empty()
        || !request.chart.sensitive.is_empty()
        || !request.chart.sensitive_sources.is_empty();
    let mut draws = if is_tracking {
        dealer.first_draws()
    } else {
        Draws::default()
    };
    let mut sensitive = request.chart.sensitive.clone();
    let mut release = release.clone();
    for _ in 0..MOST_RENDERS {
        draws.has_stand_ins = release.generated.has_stand_ins();
        draws.is_explaining = journal.is_some();
        let context = Context {
            files,
            sources,
            request,
            journal,
            release: &release,
            has_chart_source: Cell::new(false),
            unused_values: RefCell::default(),
            sensitive: &sensitive,
            draws: RefCell::new(draws),
            trail: RefCell::default(),
        };
        context.record(|journal| *journal = Journal::default());
        let mut rendered = render_sources(&context);
        rendered.is_unsteady = context.draws.borrow().is_unsteady();
        let unused_values = UnusedValues::after(&rendered.diagnostics);
        patches::apply(&context, &mut rendered);
        let objects: Vec<&Object> = rendered.items.iter().map(Item::object).collect();
        let overlooked = sensitive::in_secrets(&context.trail.borrow().plain_values, &objects);
        let again = if !overlooked.is_empty() {
            Some(dealer.first_draws())
        } else if is_tracking {
            review(&context, &mut dealer, &mut rendered)
        } else {
            let drawn = context
                .draws
                .take()
                .calls
                .into_iter()
                .map(|call| call.value);
            rendered.generated = release.generated.followed_by(drawn.collect());
            None
        };
        let Some(again) = again else {
            post_render(&context, &mut rendered);
            return rendered;
        };
        draws = again;
        sensitive.extend(overlooked);
        if release.unused_values == UnusedValues::Find {
            release.unused_values = unused_values;
        }
    }
    let message =
        "the chart's random values do not settle, because they decide which fields they go to";
    Rendered {
        diagnostics: vec![
            Diagnostic::error(Code::Limit, message).help("give those values in the chart's values"),
        ],
        ..Rendered::default()
    }
}

/// Fills in what a render generated and what is sensitive in it, or else gives the draws to render
/// again with.
fn review(context: &Context, dealer: &mut Dealer, rendered: &mut Rendered) -> Option<Draws> {
    // A patch's own values end up in the objects, with no template between.
    let given = context.sensitive_spans().into_iter();
    let (draws, mut trail) = (context.draws.take(), context.trail.take());
    trail
        .marks
        .extend(given.map(|span| Mark::new(span, Taint::Secret)));
    let objects: Vec<&Object> = rendered.items.iter().map(Item::object).collect();
    let (marks, mut rollouts) = (Marks::new(trail.marks), Vec::new());
    if has_errors(&rendered.diagnostics) {
        if let Some(again) = dealer.after_failure() {
            return Some(again);
        }
        rendered.generated = context.release.generated.clone();
    } else {
        match dealer.review(&draws, &objects, &marks, context.sources) {
            Outcome::Again(again) => return Some(*again),
            Outcome::Settled(settled) => {
                (rendered.generated, rollouts) = (settled.generated, settled.rollouts);
                rendered.diagnostics.extend(settled.warnings);
            }
        }
    }
    let is_secret = |taint| match taint {
        Taint::Secret => true,
        Taint::Given => false,
        Taint::Drawn(call) => rollouts.get(call) != Some(&true),
    };
    let said = trail
        .said
        .into_iter()
        .filter(|(_, taint)| is_secret(*taint));
    let drawn = draws
        .calls
        .iter()
        .enumerate()
        .filter(|(call, _)| is_secret(Taint::Drawn(*call)));
    let elsewhere = said
        .map(|(text, _)| text)
        .chain(drawn.flat_map(|(_, call)| call.value.texts.clone()))
        .chain(context.sensitive.iter().cloned());
    rendered.sensitive =
        SensitiveTexts::find(&objects, context.sources, &marks, &is_secret, elsewhere);
    None
}

fn render_sources(context: &Context) -> Rendered {
    let request = context.request;
    let mut rendered = Rendered::default();
    for source in &request.sources {
        let (items, diagnostics) = (rendered.items.len(), rendered.diagnostics.len());
        walk::source(context, source, &mut rendered);
        if rendered.items.len() == items && !has_errors(&rendered.diagnostics[diagnostics..]) {
            rendered.empty_sources.push(public_name(source));
        }
    }
    let unused = context.unused_values.take().unwrap_or_default();
    (rendered.diagnostics).extend(unused.into_iter().map(|unused| unused.warning));
    if let UnusedValues::Known(warnings) = &context.release.unused_values {
        rendered.diagnostics.extend(warnings.iter().cloned());
    }
    if let Some(flag) = request
        .chart
        .flag_in_use()
        .filter(|_| !context.has_chart_source.get() && rendered.diagnostics.is_empty())
    {
        let message = "an option for charts is given, and no source is a Helm chart";
        let option = flag.trim_start_matches('-');
        rendered.diagnostics.push(
            Diagnostic::error(Code::Usage, message).remedy(Remedy::DropChartOption { option }),
        );
    }
    rendered
}

/// As in Helm, the program sees neither the hooks nor `crds/`.
fn post_render(context: &Context, rendered: &mut Rendered) {
    let request = context.request;
    let post_renderer = request.post_renderer.as_ref();
    let Some(post_renderer) = post_renderer.filter(|_| !has_errors(&rendered.diagnostics)) else {
        return;
    };
    let members: Vec<Object> = rendered
        .items
        .extract_if(.., |item| matches!(item, Item::Object(_)))
        .map(|item| item.object().clone())
        .collect();
    match post_renderer.run(context.sources, &members) {
        // A filter whose first command failed may print a bare `---`, and all would be pruned.
        Ok(read)
            if read.objects.is_empty() && read.diagnostics.is_empty() && !members.is_empty() =>
        {
            let problem = post_renderer.failure("printed nothing that is an object");
            match request.allow_empty_post_render {
                true => rendered.gaps.push(problem),
                false => rendered.diagnostics.push(problem),
            }
        }
        Ok(read) => {
            context.record(|journal| journal.add_post_render(&members, &read.objects));
            rendered
                .items
                .extend(read.objects.into_iter().map(Item::Object));
            rendered.diagnostics.extend(read.diagnostics);
        }
        Err(error) => rendered.diagnostics.push(error),
    }
}
