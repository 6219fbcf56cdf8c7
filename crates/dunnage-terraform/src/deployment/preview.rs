//! Finds out what an apply would do, as far as the arguments and the cluster allow, and says so.

use dunnage_engine::kinds::is_custom;
use dunnage_engine::release::{
    self, ChartInfo, Detail, Goal, Options, Outline, Plan, Release, describe,
};
use dunnage_render::ReleaseContext;
use dunnage_render::check::check_offline;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy, Severity, has_errors, printable};
use sha2::{Digest, Sha256};

use super::agenda::Agenda;
use super::disclosure::conceal_blamed;
use super::memo::{Memo, is_elsewhere, release_of};
use super::run::Deployment;
use crate::cty::Value;
use crate::provider::Call;
use crate::sources::Reading;

/// A template that refuses to go on has usually asked its question within so many lines.
const LINES_OF_CONDITION: usize = 10;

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
}

impl Preview<'_> {
    pub async fn online(&self, release: &Release, memo: &Memo) -> Fallible<Outlook> {
        let (call, recipe) = (self.call, &self.deployment.recipe);
        let reading = recipe.open(call);
        let goal = Goal::Deploy(reading.input.clone(), self.deployment.options.clone());
        let mut plan = match release::plan(release, &goal).await {
            Ok(plan) => plan,
            Err(errors) => {
                conceal_blamed(call, recipe, &errors);
                return self.postponed(errors, &reading).await;
            }
        };
        plan.sent()
            .for_each(|object| call.catalogs().declare(object, true));
        memo.undisclosed.mask(recipe, &mut plan);
        conceal_blamed(call, recipe, &plan.warnings);
        call.report(std::mem::take(&mut plan.warnings));
        if plan.has_changes() {
            self.announce("will change", &indented(release, &plan, self.new_objects));
        }
        Ok(Outlook {
            has_changes: Some(plan.has_changes()),
            stores_revision: plan.revision.is_some(),
            agenda: Some(Agenda::of(&plan)),
            files_digest: Some(reading.digest()),
            chart: plan.chart,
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
            let may_be_cured =
                error.code == Code::NotOurs || is_about_custom(error) || self.doubts_cluster(error);
            lacks_prerequisite(error) || (is_patient && (may_be_cured || needs_replacement(error)))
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
            chart: rendered.chart.as_ref().and_then(ChartInfo::of),
            ..Outlook::default()
        })
    }

    /// Whether a chart called `fail` or `required` just after it had asked about the cluster.
    fn doubts_cluster(&self, error: &Diagnostic) -> bool {
        let sources = &self.call.sources;
        let template = sources.source_of(sources.trace(error.span).span);
        let Some((template, place)) = template.zip(sources.place(error.span)) else {
            return false;
        };
        let before = template.text().lines().take(place.line);
        let mut near = before.skip(place.line.saturating_sub(LINES_OF_CONDITION));
        error.code == Code::ChartRefusal
            && near.any(|line| line.contains("lookup ") || line.contains(".APIVersions"))
    }

    /// `why` says why the objects cannot be compared with the cluster.
    pub async fn offline(&self, why: &str) -> Fallible<Outlook> {
        let (recipe, context) = (&self.deployment.recipe, self.context());
        let (reading, namespace) = (recipe.open(self.call), context.namespace.clone());
        let mut rendered = reading.render_offline(context).await?;
        let is_whole = !has_errors(&rendered.diagnostics);
        let checked = check_offline(None, &rendered.items, &[], &namespace);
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
        self.call.report(rendered.diagnostics);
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
            chart: rendered.chart.as_ref().and_then(ChartInfo::of),
            ..Outlook::default()
        })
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

fn is_about_custom(error: &Diagnostic) -> bool {
    (error.object.as_ref()).is_some_and(|object| is_custom(&object.api_version))
}

fn needs_replacement(error: &Diagnostic) -> bool {
    matches!(error.remedy, Some(Remedy::Replace { .. }))
}

fn lacks_prerequisite(error: &Diagnostic) -> bool {
    match error.code {
        Code::NoNamespace => true,
        Code::UnknownKind => is_about_custom(error),
        Code::Refused => matches!(
            error.remedy,
            Some(Remedy::DeployNamespace | Remedy::StartWebhook)
        ),
        _ => false,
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
    let plan = release::plan(&release, &Goal::Destroy(options)).await;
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
