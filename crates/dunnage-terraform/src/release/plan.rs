//! Plans a release. What the cluster says goes into a warning and never into a known value, since
//! Terraform plans again before it applies, and the two plans must agree. `files_digest` turns that
//! rule to use.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::kinds::is_custom;
use dunnage_engine::release::{self, Goal, Plan, Release, State, describe};
use dunnage_render::check::check_offline;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Remedy, Severity, has_errors, printable};

use super::arguments::{Arguments, apply_options};
use super::disclosure::{Undisclosed, conceal_blamed};
use super::state::{Memo, is_elsewhere, living, refuse_if_complete, release_of};
use crate::cty::{Type, Value};
use crate::provider::Call;
use crate::resource::{Instance, Planned};
use crate::sources::Reading;

const COMPUTED: [&str; 2] = ["revision", "files_digest"];
const WRITE_ONLY: [&str; 2] = ["values_wo", "manifests_wo"];
const STALE_PLANS: &str = "If its files have changed by the time of the apply, that is refused: Terraform reports a new value for files_digest.";

/// What is known of the changes to come.
struct Outlook {
    /// It is `None` if there was no way to find out.
    has_changes: Option<bool>,
    digest: Option<String>,
}

pub async fn plan(call: &Call<'_>, prior: &Instance, config: &Value) -> Fallible<Planned> {
    if config.is_null() {
        show_destruction(call, prior).await;
        return Ok(Planned::new(Value::NULL, prior));
    }
    let (old, mut planned) = (prior.value.to_node(), config.clone());
    if config.get("namespace").is_null() && !old.is_null() {
        planned = planned.with("namespace", prior.value.get("namespace").clone());
    }
    let new = planned.to_node();
    let is_same = |name: &str| old.get(name) == new.get(name);
    let replacement = [&["name"][..], &["namespace"]]
        .into_iter()
        .find(|path| !old.is_null() && !is_same(path[0]));
    let (arguments, cluster) = (
        Arguments::for_update(&new, &old)?,
        call.cluster_if_up().await?,
    );
    if planned.get("namespace").is_null() {
        let default =
            cluster.map(|cluster| cluster.client().destination().namespace.as_str().into());
        planned = planned.with("namespace", default.unwrap_or(Value::Unknown(Type::String)));
    }
    let planner = Planner {
        call,
        arguments: &arguments,
        prior,
        planned: &planned,
    };
    let outlook = match cluster {
        _ if new.has_unknown() => planner.blind(),
        // Terraform asks about a replacement twice: as an update, and then as a creation with the
        // old private state.
        _ if replacement.is_some() => {
            show_destruction(call, prior).await;
            planner
                .offline("the release that it replaces is still there")
                .await?
        }
        _ if old.is_null() && !prior.private.is_empty() => {
            planner.offline("it replaces a release").await?
        }
        Some(cluster) => planner.online(cluster).await?,
        None => planner.offline("the cluster is not there yet").await?,
    };
    let is_argument = |name: &&str| !COMPUTED.contains(name) && !WRITE_ONLY.contains(name);
    let is_edited = outlook
        .digest
        .as_deref()
        .is_some_and(|digest| Some(digest) != old.str_at(&["files_digest"]));
    let is_settled = new
        .entries()
        .iter()
        .map(|(key, _)| &*key.name)
        .filter(is_argument)
        .all(is_same)
        && !new.has_unknown()
        && !outlook.has_changes.unwrap_or(is_edited);
    let value = if is_settled {
        COMPUTED.iter().fold(planned, |planned, name| {
            planned.with(name, prior.value.get(name).clone())
        })
    } else {
        let digest = outlook
            .digest
            .map_or(Value::Unknown(Type::String), Value::String);
        planned
            .with("revision", Value::Unknown(Type::Number))
            .with("files_digest", digest)
    };
    Ok(Planned {
        replacement,
        ..Planned::new(value, prior)
    })
}

struct Planner<'a> {
    call: &'a Call<'a>,
    arguments: &'a Arguments,
    prior: &'a Instance,
    planned: &'a Value,
}

impl Planner<'_> {
    async fn online(&self, cluster: &Cluster) -> Fallible<Outlook> {
        let (call, recipe) = (self.call, &self.arguments.recipe);
        let (release, memo) = (
            release_of(cluster, self.planned)?,
            self.prior.memo::<Memo>().unwrap_or_default(),
        );
        let summary = living(&release).await?;
        let is_absent =
            self.prior.value.is_null() || is_elsewhere(call, cluster, &release, &memo).await?;
        if is_absent {
            refuse_if_complete(summary.as_ref(), self.arguments)?;
        }
        let reading = recipe.open(call);
        let mut plan = match release::plan(
            &release,
            &Goal::Deploy(reading.input.clone(), self.arguments.options.clone()),
        )
        .await
        {
            Ok(plan) => plan,
            Err(errors) => {
                conceal_blamed(call, recipe, &errors);
                return self.postponed(errors, &reading);
            }
        };
        plan.sent()
            .for_each(|object| call.catalogs().declare(object, true));
        Undisclosed::of(recipe)
            .and(&memo.undisclosed)
            .mask(&mut plan);
        conceal_blamed(call, recipe, &plan.warnings);
        call.report(std::mem::take(&mut plan.warnings));
        let is_unfinished =
            is_absent || summary.is_none_or(|summary| summary.state != State::Applied);
        if plan.has_changes() {
            self.announce(
                "will change",
                &format!("{}\n{STALE_PLANS}", indented(&release, &plan)),
            );
        } else if is_unfinished {
            self.announce(
                "is not finished",
                "Its objects are in place, and the apply will wait for them to be ready.",
            );
        }
        Ok(Outlook {
            has_changes: Some(plan.has_changes() || is_unfinished),
            digest: Some(reading.digest()),
        })
    }

    /// What another resource of this run may cure does not stop the plan. The plan before the apply
    /// has the last word.
    fn postponed(&self, mut diagnostics: Vec<Diagnostic>, reading: &Reading) -> Fallible<Outlook> {
        if !diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error())
            .all(may_be_cured)
        {
            return Err(diagnostics);
        }
        for error in diagnostics
            .iter_mut()
            .filter(|diagnostic| diagnostic.is_error())
        {
            (error.severity, error.code) = (Severity::Warning, Code::Untried);
        }
        self.call.report(diagnostics);
        let why = "It needs a namespace, a CRD or a webhook that the cluster does not have yet. \
                   Unless something that it depends on brings that, the apply will fail before it writes anything.";
        self.announce("cannot be planned yet", why);
        Ok(Outlook {
            has_changes: Some(true),
            digest: Some(reading.digest()),
        })
    }

    async fn offline(&self, why: &str) -> Fallible<Outlook> {
        let (name, namespace) = (
            self.planned.get("name").as_str(),
            self.planned.get("namespace").as_str(),
        );
        let reading = self.arguments.recipe.open(self.call);
        let release = dunnage_render::ReleaseContext::new(
            name.unwrap_or_default(),
            namespace.unwrap_or("default"),
        );
        let mut rendered = reading.render_offline(release).await?;
        let is_whole = !has_errors(&rendered.diagnostics);
        let checked = check_offline(None, &rendered.items, &[], namespace.unwrap_or("default"));
        rendered.diagnostics.extend(
            checked
                .into_iter()
                .filter(|diagnostic| is_whole && !may_be_cured(diagnostic)),
        );
        conceal_blamed(self.call, &self.arguments.recipe, &rendered.diagnostics);
        // A chart may come out otherwise once it sees the cluster.
        if has_errors(&rendered.diagnostics) && !rendered.has_chart {
            return Err(rendered.diagnostics);
        }
        rendered
            .diagnostics
            .iter_mut()
            .for_each(|diagnostic| diagnostic.severity = Severity::Warning);
        self.call.report(rendered.diagnostics);
        if !is_whole {
            return Ok(Outlook {
                has_changes: None,
                digest: None,
            });
        }
        let members = rendered
            .items
            .iter()
            .filter(|item| item.as_hook().is_none());
        let lines: String = members
            .map(|item| format!("  * {}\n", item.object().id()))
            .collect();
        let text = format!(
            "They cannot be compared with the cluster, since {why}.\n\n{lines}\n{STALE_PLANS}"
        );
        self.announce("will have these objects", &text);
        Ok(Outlook {
            has_changes: None,
            digest: Some(reading.digest()),
        })
    }

    fn blind(&self) -> Outlook {
        self.announce(
            "cannot be planned yet",
            "Some of its arguments are known only after apply.",
        );
        Outlook {
            has_changes: None,
            digest: None,
        }
    }

    fn announce(&self, what: &str, text: &str) {
        announce(self.call, &self.planned.to_node(), what, text);
    }
}

fn may_be_cured(error: &Diagnostic) -> bool {
    match error.code {
        Code::NoNamespace => true,
        Code::UnknownKind => error
            .object
            .as_ref()
            .is_some_and(|object| is_custom(&object.api_version)),
        Code::Refused => matches!(
            error.remedy,
            Some(Remedy::DeployNamespace | Remedy::StartWebhook)
        ),
        _ => false,
    }
}

/// This is only a courtesy: whatever goes wrong here is for the apply to report.
async fn show_destruction(call: &Call<'_>, prior: &Instance) -> Option<()> {
    let (cluster, state) = (call.cluster().await.ok()??, prior.value.to_node());
    let release = release_of(cluster, &prior.value).ok()?;
    if is_elsewhere(call, cluster, &release, &prior.memo().unwrap_or_default())
        .await
        .ok()?
    {
        return None;
    }
    let plan = release::plan(&release, &Goal::Destroy(apply_options(&state).ok()?.0))
        .await
        .ok()?;
    announce(
        call,
        &state,
        "will be destroyed",
        &indented(&release, &plan),
    );
    Some(())
}

/// Each release has a summary of its own, or Terraform would show just one of them.
fn announce(call: &Call, values: &Node, what: &str, text: &str) {
    let name = ["namespace", "name"]
        .iter()
        .filter_map(|part| values.str_at(&[part]))
        .collect::<Vec<_>>()
        .join("/");
    call.report([Diagnostic::warning(Code::Plan, format!("Release {name} {what}")).help(text)]);
}

/// Terraform wraps every line that does not start with a space.
fn indented(release: &Release, plan: &Plan) -> String {
    let lines = describe(release, plan, "`delete_data = true`");
    lines
        .iter()
        .map(|(_, line)| format!("  {}\n", printable(line)))
        .collect()
}
