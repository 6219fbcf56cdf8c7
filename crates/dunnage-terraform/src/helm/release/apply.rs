//! Installs, upgrades and uninstalls a `helm_release`.

use dunnage_engine::release::{self, Approval, Plan, Release};
use dunnage_engine::standalone::delete_pods_of;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};

use super::arguments::{apply_options, completed};
use super::experiment;
use super::memo::Memo;
use super::metadata::{self, Newest, secret_keys};
use super::transition::Transition;
use crate::cty::Value;
use crate::deployment::{self, is_elsewhere, release_of};
use crate::helm::remedy::from_cluster;
use crate::helm::syntax::Syntax;
use crate::provider::Call;
use crate::resource::Instance;

const LEARNT: [&str; 3] = ["version", "manifest", "resources"];
/// A plan holds computed or blanked values for these, so they come from the configuration.
const UNPLANNED: [&str; 6] = [
    "id",
    "status",
    "metadata",
    "manifest",
    "resources",
    "set_wo",
];

pub async fn apply(
    syntax: Syntax,
    call: &Call<'_>,
    prior: &Instance,
    mut planned: Value,
    config: &Value,
) -> Fallible<Instance> {
    let (cluster, mut memo) = (call.known_cluster().await?, Memo::of(prior));
    let old = &completed(syntax, prior.value.clone());
    if planned.is_null() {
        let release = release_of(cluster.client().clone(), old)?;
        let is_elsewhere = is_elsewhere(call, cluster, &release, &memo.release);
        if !call.unless_stopped(is_elsewhere).await? {
            let options = apply_options(&old.to_node())?;
            deployment::destroy(call, &release, options, Approval::Any).await?;
        }
        return Ok(Instance::ABSENT);
    }
    let config = completed(syntax, config.clone());
    let config = &match old.is_null() {
        true => config.with("namespace", planned.get("namespace").clone()),
        false => as_planned(&config, &planned, memo.wanted_version.take()),
    };
    let release = &release_of(cluster.client().clone(), config)?;
    let transition = Transition {
        syntax,
        config,
        prior: old,
        memo: &memo,
    };
    let inherits_unknown_fields = transition.inherits_unknown_fields();
    let recreates_pods = transition.has("recreate_pods") && !old.is_null();
    // A taint would have the next apply uninstall a release that was there before.
    let may_taint = old.is_null() && !transition.has("upgrade_install");
    let prepared = call.unless_stopped(async {
        if transition.is_taken(call, cluster, release).await? {
            return Err(exists(release).into());
        }
        let identity = cluster.identity().await?.map(String::from);
        Ok((transition.deployment(call, Some(release)).await?, identity))
    });
    let (deployment, identity) = prepared.await.map_err(from_cluster)?;

    let (mut plan, mut has_failed) = (None, false);
    if !std::mem::take(&mut memo.is_idle) {
        match deployment::deploy(call, release, &deployment, Approval::Any, &mut memo.release).await
        {
            Ok((done, _)) => plan = Some(done),
            Err(errors) => {
                has_failed = true;
                call.report(
                    errors
                        .into_iter()
                        .map(|error| in_helms_words(error, release)),
                );
            }
        }
    }
    if has_failed || deployment.options.values.reuses() {
        memo.secret_keys.extend(secret_keys(old));
    } else {
        memo.secret_keys.clear();
    }
    memo.secret_keys.extend(secret_keys(config));
    if has_failed && !may_taint {
        return Ok(memo.beside(prior.value.clone()));
    }
    (memo.release.cluster, memo.is_imported) = (identity, false);

    // What is on the cluster must be in the state now, so nothing may fail. Terraform taints a
    // failed install, and the next refresh mends a revision that cannot be read.
    let mut learnt = Value::NULL;
    match release::revision(release, None).await.ok().flatten() {
        None if has_failed => return Ok(Instance::ABSENT),
        None => {}
        Some(revision) => {
            if let Some(plan) = &plan {
                let is_unknown = |warning: &Diagnostic| warning.code == Code::UnknownField;
                memo.deployed = Some(revision.info.number);
                memo.has_unknown_fields =
                    inherits_unknown_fields && plan.warnings.iter().any(is_unknown);
            }
            let revised = plan.filter(|plan| plan.revision.is_some());
            if recreates_pods && revised.as_ref().is_some_and(Plan::has_changes) {
                let objects = experiment::objects(&revision);
                let deleted = delete_pods_of(cluster, &objects, release.namespace()).await;
                call.report(deleted.err().into_iter().flatten());
            }
            // Under `ignore_changes = [metadata]`, Terraform has put the old one back in the plan.
            let is_put_back = planned.get("metadata") == old.get("metadata");
            if syntax == Syntax::Blocks && revised.is_some() && is_put_back {
                planned = planned.with("metadata", Value::UNKNOWN);
            }
            let newest = Newest {
                release,
                revision: &revision,
                state: &planned
                    .clone()
                    .with("metadata", old.get("metadata").clone()),
                memo: &memo,
            };
            let notes = revised.map(|plan| plan.notes.join("\n"));
            learnt =
                experiment::filled(call, cluster, &newest, newest.refreshed(syntax, notes)).await;
        }
    }
    memo.has_stale_notes = metadata::has_stale_notes(&planned, &learnt);
    let metadata = metadata::settled(&planned, &learnt);
    let planned = planned.with("metadata", metadata);
    let state = LEARNT.iter().fold(planned, |state, name| {
        state.with_known(name, learnt.get(name).clone())
    });
    Ok(memo.beside(state.with_known("id", release.name())))
}

/// Terraform applies `ignore_changes` only to the configuration that it gives a plan.
fn as_planned(config: &Value, planned: &Value, version: Option<String>) -> Value {
    let mut arguments = planned.clone();
    let is_undescribed = config.get("description").is_null();
    for name in UNPLANNED
        .into_iter()
        .chain(is_undescribed.then_some("description"))
    {
        arguments = arguments.with(name, config.get(name).clone());
    }
    arguments.with("version", version.map_or(Value::NULL, Value::String))
}

/// A script that retries until the namespace is there may look for Helm's text.
fn in_helms_words(mut error: Diagnostic, release: &Release) -> Diagnostic {
    if matches!(error.remedy, Some(Remedy::CreateNamespace)) {
        error.message = format!(
            "failed to create: namespaces {:?} not found",
            release.namespace()
        );
    }
    error
}

fn exists(release: &Release) -> Diagnostic {
    let (name, namespace) = (release.name(), release.namespace());
    let message = format!("release {name:?} already exists in namespace {namespace:?}");
    let help = format!("import it with the id {namespace}/{name}, or set `upgrade_install = true`");
    Diagnostic::error(Code::Exists, message).help(help)
}
