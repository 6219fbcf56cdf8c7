//! Finds out what an apply would do, as far as the arguments and the cluster allow, and says so.

use dunnage_engine::release::{
    self, ChartInfo, Detail, Goal, Leniency, Options, Outline, Plan, Release, describe,
};
use dunnage_render::check::check_offline;
use dunnage_render::{Item, ReleaseContext, Rendered};
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Severity, has_errors, printable};
use dunnage_template::{depends_on_cluster, is_given_answer};
use sha2::{Digest, Sha256};

use super::agenda::Agenda;
use super::disclosure::conceal_blamed;
use super::given;
use super::memo::{Memo, is_elsewhere, release_of};
use super::run::Deployment;
use crate::cty::Value;
use crate::postponement::{lacks_prerequisite, may_pass_in_stand_in, needs_replacement};
use crate::provider::Call;
use crate::sources::Reading;

/// What is known of the changes to come. Each part is `None` if there was no way to find out.
#[derive(Default)]
pub struct Outlook {
    pub has_changes: Option<bool>,
    /// A revision is also stored for other values or another chart, though no object changes.
    pub stores_revision: bool,
    pub agenda: Option<Agenda>,
    pub files_digest: Option<String>,
    /// It is also `None` unless the one source is a chart.
    pub chart: Option<ChartInfo>,
    /// These are all of the user's values, unmasked.
    pub values: Option<Node>,
}

impl Outlook {
    /// Terraform plans again before it applies, and refuses a plan that knows less than the first.
    /// So a plan without the cluster knows all that a render alone can tell.
    fn of(rendered: &Rendered) -> Outlook {
        Outlook {
            chart: rendered.chart.as_ref().and_then(ChartInfo::of),
            values: rendered.values.clone(),
            ..Outlook::default()
        }
    }
}

/// What the saved plan holds the apply to.
#[derive(Clone, Copy)]
pub enum Promise {
    Agenda,
    Nothing,
}

/// Which errors stop a plan. The others are warnings, and the apply has the last word.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// All do, but for a missing namespace, CRD or webhook.
    Strict,
    /// Nor do those that other resources of the run may cure in any other way: an object that is in
    /// the way, a custom object whose CRD may change, or a chart's refusal of what it found on the
    /// cluster. Nor does an immutable field, since Terraform plans `-replace` as an update first.
    Patient,
}

/// How much the plan shows of an object that is created or run.
#[derive(Clone, Copy)]
pub enum NewObjects {
    Whole,
    /// This is for a recipe that may have secrets which it does not know to be such.
    Named,
}

pub struct Preview<'a> {
    pub call: &'a Call<'a>,
    pub deployment: &'a Deployment,
    /// This has the release's `name` and `namespace`.
    pub planned: &'a Value,
    pub strictness: Strictness,
    pub new_objects: NewObjects,
    pub promise: Promise,
}

impl Preview<'_> {
    pub async fn online(&self, release: &Release, memo: &Memo) -> Fallible<Outlook> {
        let (call, recipe) = (self.call, &self.deployment.recipe);
        let reading = recipe.open(call);
        let goal = Goal::Deploy(reading.input.clone(), self.deployment.options.clone());
        let planned = match self.promise {
            Promise::Agenda => release::plan(release, &goal).await,
            Promise::Nothing => release::preview(release, &goal).await,
        };
        let mut plan = match planned {
            Ok(plan) => plan,
            Err(errors) => {
                conceal_blamed(call, recipe, &errors);
                return self.postponed(errors, &reading).await;
            }
        };
        plan.sent()
            .for_each(|object| call.catalogs().declare(object, true));
        memo.undisclosed.mask(recipe, &mut plan);
        if recipe.request.chart.trace_values {
            given::mask(&mut plan);
        }
        conceal_blamed(call, recipe, &plan.warnings);
        call.report(std::mem::take(&mut plan.warnings));
        if plan.has_changes() {
            self.announce("will change", &indented(release, &plan, self.new_objects));
        }
        Ok(Outlook {
            has_changes: Some(plan.has_changes()),
            stores_revision: plan.revision.is_some(),
            agenda: matches!(self.promise, Promise::Agenda).then(|| Agenda::of(&plan)),
            files_digest: Some(reading.digest()),
            chart: plan.chart,
            values: plan.values,
        })
    }

    /// What another resource of this run may cure does not stop the plan.
    async fn postponed(
        &self,
        mut diagnostics: Vec<Diagnostic>,
        reading: &Reading,
    ) -> Fallible<Outlook> {
        let is_patient = self.strictness == Strictness::Patient;
        let may_pass = |error: &Diagnostic| {
            let may_be_cured = error.code == Code::NotOurs
                || may_pass_in_stand_in(error, None)
                || self.doubts_cluster(error);
            lacks_prerequisite(error) || (is_patient && may_be_cured)
        };
        if !diagnostics
            .iter()
            .filter(|error| error.is_error())
            .all(may_pass)
        {
            return Err(diagnostics);
        }
        let why = if diagnostics.iter().any(needs_replacement) {
            "A field that cannot be changed has another value. \
             Unless this run replaces the release, the apply will fail before it writes anything."
        } else {
            "The cluster is not as it needs it, as when a namespace, a CRD or a webhook is missing. \
             Unless something that it depends on mends that, the apply will fail before it writes anything."
        };
        for error in diagnostics.iter_mut().filter(|error| error.is_error()) {
            (error.severity, error.code) = (Severity::Warning, Code::Untried);
        }
        self.call.report(diagnostics);
        self.announce("cannot be planned yet", why);
        let files_digest = Some(reading.digest());
        let rendered = reading.render_offline(self.context()).await?;
        Ok(Outlook {
            has_changes: Some(true),
            files_digest,
            ..Outlook::of(&rendered)
        })
    }

    /// Whether a template failed, or called `fail`, because of what it had asked the cluster.
    fn doubts_cluster(&self, error: &Diagnostic) -> bool {
        let depends = match error.code {
            Code::ChartRefusal => depends_on_cluster,
            Code::Template => is_given_answer,
            _ => return false,
        };
        let callers = error.related.iter().map(|note| note.span);
        (callers.chain([error.span])).any(|place| depends(&self.call.sources, place))
    }

    /// `why` says why the objects cannot be compared with the cluster.
    pub async fn offline(&self, why: &str) -> Fallible<Outlook> {
        let (recipe, context) = (&self.deployment.recipe, self.context());
        let (reading, namespace) = (recipe.open(self.call), context.namespace.clone());
        let mut rendered = reading.render_offline(context).await?;
        let is_whole = !has_errors(&rendered.diagnostics);
        let check = |items: &[Item]| check_offline(None, items, &[], &namespace);
        if recipe.leniency != Leniency::Strict {
            recipe
                .leniency
                .leave_out(check(&rendered.items), &mut rendered);
        }
        let mut checked = check(&rendered.items);
        recipe.leniency.excuse(&mut checked);
        rendered.diagnostics.extend(
            checked
                .into_iter()
                .filter(|diagnostic| is_whole && !lacks_prerequisite(diagnostic)),
        );
        conceal_blamed(self.call, recipe, &rendered.diagnostics);
        // A chart may come out otherwise once it sees the cluster.
        if has_errors(&rendered.diagnostics) && !rendered.has_chart {
            return Err(rendered.diagnostics);
        }
        rendered
            .diagnostics
            .iter_mut()
            .for_each(|diagnostic| diagnostic.severity = Severity::Warning);
        self.call.report(std::mem::take(&mut rendered.diagnostics));
        if is_whole {
            let members = (rendered.items.iter()).filter(|item| item.as_hook().is_none());
            let lines: String = members
                .map(|item| format!("  * {}\n", item.object().id()))
                .collect();
            let text = format!("They cannot be compared with the cluster, since {why}.\n\n{lines}");
            self.announce("will have these objects", &text);
        }
        Ok(Outlook {
            files_digest: is_whole.then(|| reading.digest()),
            ..Outlook::of(&rendered)
        })
    }

    /// Fails where the chart does not render with no cluster. As in `helm lint`, what the chart
    /// itself refuses does not count.
    pub async fn lint(&self) -> Fallible<()> {
        let reading = self.deployment.recipe.open(self.call);
        let mut errors = reading.render_offline(self.context()).await?.diagnostics;
        errors.retain(|error| {
            error.is_error() && !matches!(error.code, Code::ChartRefusal | Code::KubeVersion)
        });
        for error in &mut errors {
            error.message = format!("malformed chart or values: {}", error.message);
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(errors)
        }
    }

    pub fn blind(&self) -> Outlook {
        self.announce(
            "cannot be planned yet",
            "Some of its arguments are known only after apply.",
        );
        Outlook::default()
    }

    fn context(&self) -> ReleaseContext<'static> {
        let part = |name| self.planned.get(name).as_str();
        ReleaseContext::new(
            part("name").unwrap_or_default(),
            part("namespace").unwrap_or("default"),
        )
    }

    fn announce(&self, what: &str, text: &str) {
        announce(self.call, self.planned, what, text);
    }
}

/// This is only a courtesy: whatever goes wrong here is for the apply to report.
pub async fn show_destruction(
    call: &Call<'_>,
    state: &Value,
    memo: &Memo,
    options: Options,
) -> Option<()> {
    let cluster = call.cluster().await.ok()??;
    let release = release_of(call.planning_client(cluster), state).ok()?;
    if is_elsewhere(call, cluster, &release, memo).await.ok()? {
        return None;
    }
    let plan = release::preview(&release, &Goal::Destroy(options)).await;
    let text = indented(&release, &plan.ok()?, NewObjects::Named);
    announce(call, state, "will be destroyed", &text);
    Some(())
}

/// Terraform shows just one of the warnings that have the same summary. Releases on two clusters
/// may have the same name, so the summary ends in a few digits that are made from the text.
pub fn announce(call: &Call, state: &Value, what: &str, text: &str) {
    let parts = ["namespace", "name"].map(|part| state.get(part).as_str());
    let name = parts.into_iter().flatten().collect::<Vec<_>>().join("/");
    let hash = Sha256::digest(text);
    let summary = format!(
        "Release {name} {what} [{:02x}{:02x}{:02x}]",
        hash[0], hash[1], hash[2]
    );
    call.report([Diagnostic::warning(Code::Plan, summary).help(text)]);
}

/// Terraform wraps every line that does not start with a space.
fn indented(release: &Release, plan: &Plan, new_objects: NewObjects) -> String {
    let delete_data = "`delete_data = true`";
    let lines = match new_objects {
        NewObjects::Whole => Outline::new(release, plan, delete_data, Detail::Folded).lines(),
        NewObjects::Named => describe(release, plan, delete_data),
    };
    lines
        .iter()
        .map(|(_, line)| format!("  {}\n", printable(line)))
        .collect()
}
