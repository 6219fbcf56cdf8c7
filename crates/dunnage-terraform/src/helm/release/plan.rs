//! Plans a `helm_release`. A change that no argument shows, as drift is, makes the revision in
//! `metadata` unknown.

use dunnage_syntax::semver::Constraint;
use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath, Severity};

use super::arguments::{apply_options, completed};
use super::forecast;
use super::memo::Memo;
use super::metadata::{self, is_same_version};
use super::transition::Transition;
use crate::cty::Value;
use crate::deployment::{
    self, NewObjects, Outlook, Preview, Promise, Strictness, Undisclosed, announce, release_of,
    show_destruction,
};
use crate::helm::settings;
use crate::helm::syntax::Syntax;
use crate::provider::Call;
use crate::resource::{Instance, Planned};

pub async fn plan(
    syntax: Syntax,
    call: &Call<'_>,
    prior: &Instance,
    config: &Value,
) -> Fallible<Planned> {
    let (old, memo) = (&completed(syntax, prior.value.clone()), Memo::of(prior));
    let show_destruction = async || {
        let options = apply_options(&old.to_node()).ok()?.0;
        show_destruction(call, old, &memo.release, options).await
    };
    if config.is_null() {
        show_destruction().await;
        return Ok(Planned::new(Value::NULL, prior));
    }
    // Under `ignore_changes = all`, Terraform gives the state as the configuration. Something else
    // manages the release then, and what it changes is no drift.
    if !old.is_null() && !config.get("id").is_null() {
        return Ok(Planned::new(prior.value.clone(), prior));
    }
    let namespace = Value::String(settings::default_namespace());
    let config = &completed(syntax, config.clone()).with_default("namespace", namespace);
    let replacement = [&["name"][..], &["namespace"]]
        .into_iter()
        .find(|path| !old.is_null() && old.get(path[0]) != config.get(path[0]));
    let transition = Transition {
        syntax,
        config,
        prior: old,
        memo: &memo,
    };
    // Terraform asks about a replacement twice: as an update, and then as a creation with the
    // private state of that update.
    let mut outlook = if replacement.is_some() {
        show_destruction().await;
        Outlook::default()
    } else {
        let outlook = look_ahead(call, &transition, &prior.private).await;
        outlook.or_else(|errors| unseen(call, &transition, errors))?
    };
    if outlook.chart.is_none() && !transition.is_as_before() {
        outlook.chart = forecast::chart(call, &transition).await;
    }

    let mut planned = (config.clone())
        .with("status", "deployed")
        .with("version", version(&transition, &outlook)?)
        .with_default("description", old.get("description").clone());
    for name in ["id", "metadata", "manifest", "resources", "set_wo"] {
        planned = planned.with(name, old.get(name).clone());
    }
    let has_work = outlook.has_changes == Some(true) || outlook.stores_revision;
    if !has_work && is_stored_alike(&planned, old) {
        return Ok(Planned::new(prior.value.clone(), prior));
    }
    let has_experiment = settings::has_manifest_experiment(&call.settings());
    let will_fill = has_experiment || !old.get("manifest").is_null();
    let unknown = [
        ("id", old.is_null()),
        ("manifest", will_fill),
        ("resources", will_fill),
    ];
    for (name, _) in unknown.into_iter().filter(|(_, is_unknown)| *is_unknown) {
        planned = planned.with(name, Value::UNKNOWN);
    }
    let is_idle = !has_work && outlook.has_changes.is_some();
    // The arguments say which of the values `metadata` hides.
    let hides_alike = !transition.is_edited()
        && config.get("set_wo_revision").to_node() == old.get("set_wo_revision").to_node();
    if replacement.is_some() || old.is_null() {
        planned = planned.with("metadata", Value::UNKNOWN);
    } else if !(is_idle && hides_alike) {
        let notes = forecast::notes(call, &transition).await;
        planned = planned.with("metadata", metadata::upgraded(old, config, &outlook, notes));
    }
    let memo = Memo {
        is_idle,
        wanted_version: config.get("version").as_str().map(Into::into),
        ..memo
    };
    let Instance { value, private } = memo.beside(planned);
    Ok(Planned {
        value,
        replacement,
        private,
    })
}

/// Types do not count, nor attributes that this version's schema lacks.
fn is_stored_alike(planned: &Value, old: &Value) -> bool {
    let mut attributes = planned.as_entries().into_iter().flatten();
    attributes.all(|(name, value)| value.to_node() == old.get(name).to_node())
}

/// Goes on with no outlook, if hashicorp/helm would and the `errors` may be over by the apply.
fn unseen(call: &Call, transition: &Transition, mut errors: Vec<Diagnostic>) -> Fallible<Outlook> {
    let may_pass = |error: &Diagnostic| match error.code {
        // Another resource may write the program, or upgrade the cluster.
        Code::PostRenderer | Code::KubeVersion => true,
        // It may also make the credentials, or grant them their rights.
        Code::Kubeconfig | Code::Credentials | Code::Forbidden => transition.prior.is_null(),
        // Version 3 needs the chart for every plan.
        Code::Fetch | Code::Io | Code::Unreachable => transition.syntax == Syntax::Blocks,
        Code::RemovedApi => transition.is_as_before(),
        _ => false,
    };
    if !errors
        .iter()
        .all(|error| !error.is_error() || may_pass(error))
    {
        for error in errors
            .iter_mut()
            .filter(|error| error.code == Code::UnknownField)
        {
            let help = "to leave it out, as Helm 3 does, set `disable_openapi_validation = true`";
            error.help.get_or_insert(help.into());
        }
        return Err(errors);
    }
    for error in &mut errors {
        error.severity = Severity::Warning;
    }
    call.report(errors);
    let text = "Its objects are not compared with the cluster. \
                Unless this run mends the cause, an install or an upgrade will fail.";
    announce(call, transition.config, "cannot be planned", text);
    Ok(Outlook::default())
}

async fn look_ahead(
    call: &Call<'_>,
    transition: &Transition<'_>,
    private: &[u8],
) -> Fallible<Outlook> {
    let (config, is_new) = (transition.config, transition.prior.is_null());
    let is_known = !config.to_node().has_unknown() && settings::can_fetch(&call.settings());
    // hashicorp/helm plans a creation with no cluster, so its settings may name none as yet.
    let cluster = match call.cluster_if_up().await {
        Err(error) if is_new && error.code == Code::Usage => None,
        cluster => cluster?.filter(|_| is_known),
    };
    let release = cluster
        .map(|cluster| release_of(call.planning_client(cluster), config))
        .transpose()?;
    let deployment = transition.deployment(call, release.as_ref()).await?;
    let preview = Preview {
        call,
        deployment: &deployment,
        planned: config,
        strictness: Strictness::Patient,
        new_objects: NewObjects::Named,
        promise: Promise::Nothing,
    };
    if is_known && transition.has("lint") {
        preview.lint().await?;
    }
    let outlook = match cluster.zip(release.as_ref()) {
        _ if !is_known => preview.blind(),
        None if transition.is_edited() => preview.offline("the cluster is not there yet").await?,
        None => Outlook::default(),
        _ if is_new && !private.is_empty() => preview.offline("it replaces a release").await?,
        // A tainted resource is planned as a creation, with its release still there.
        Some((cluster, release)) if transition.is_taken(call, cluster, release).await? => {
            let why = "a release of this name exists. Unless this run destroys that first, the apply \
                       will fail: import it, or set `upgrade_install = true`";
            preview.offline(why).await?
        }
        Some((_, release)) if transition.has_untraced_secrets(&deployment.recipe) => {
            let memo = deployment::Memo {
                undisclosed: Undisclosed::anywhere(),
                ..Default::default()
            };
            preview.online(release, &memo).await?
        }
        Some((_, release)) => preview.online(release, &transition.memo.release).await?,
    };
    if !is_new && outlook.has_changes == Some(true) && transition.has("recreate_pods") {
        let text =
            "`recreate_pods` is set, so the Pods of its workloads are deleted after the upgrade.";
        announce(call, config, "will have its Pods deleted", text);
    }
    Ok(outlook)
}

/// The state has the chart's own version, which the configuration may spell otherwise or omit.
fn version(transition: &Transition, outlook: &Outlook) -> Result<Value, Diagnostic> {
    let (wanted, installed) = (
        transition.config.get("version"),
        transition.prior.get("version"),
    );
    let text = wanted.as_str().unwrap_or_default().trim();
    let allows = |version: &str| {
        let parsed = text.parse::<Constraint>().ok().zip(version.parse().ok());
        let fits = parsed.is_some_and(|(constraint, version)| constraint.matches(&version));
        fits || text.is_empty() || text == version
    };
    let is_allowed = installed.as_str().is_some_and(allows);
    // The release that a creation would upgrade may be uninstalled first, or not be seen yet.
    if wanted.is_null() && transition.prior.is_null() && transition.has("upgrade_install") {
        return Ok(Value::UNKNOWN);
    }
    // Version 2 stores what it finds, and takes no notice of `version` for a local chart.
    let stores_found = transition.syntax == Syntax::Blocks;
    let Some(found) = outlook.chart.as_ref().map(|chart| chart.version.as_str()) else {
        let is_installed = (installed.as_str()).is_some_and(|old| is_same_version(old, text));
        let may_move = !is_installed && (transition.is_edited() || !is_allowed);
        return Ok(match wanted {
            Value::String(_) if stores_found && may_move => Value::UNKNOWN,
            Value::Null(_) if transition.is_edited() => Value::UNKNOWN,
            Value::Null(_) | Value::String(_) if is_allowed => installed.clone(),
            _ => wanted.clone(),
        });
    };
    if !allows(found) && !stores_found {
        let message = format!(
            "Planned version is different from configured version: the chart's version is {found:?}, not {text:?}"
        );
        return Err(Diagnostic::error(Code::Usage, message)
            .field(FieldPath::of(&["version"]))
            .help("a chart at a path or a URL has only its own version, so leave `version` out"));
    }
    let may_stay = is_allowed || !transition.is_edited();
    Ok(match (installed.as_str(), wanted) {
        (Some(installed), _) if may_stay && is_same_version(installed, found) => installed.into(),
        (_, Value::Null(_)) => found.into(),
        _ if stores_found => found.into(),
        // Terraform takes only the configured value or the old one, and the same in both its plans,
        // of which the first may not have seen the chart. The next refresh has the new version.
        _ if is_allowed => installed.clone(),
        _ => wanted.clone(),
    })
}
