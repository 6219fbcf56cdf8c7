//! Applies and destroys a release.

use std::sync::{Mutex, PoisonError};

use dunnage_engine::cluster::Cluster;
use dunnage_engine::event::Event;
use dunnage_engine::release::{self, ApplyOptions, Goal, Plan, Release, WaitOptions};
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::arguments::{Arguments, apply_options};
use super::disclosure::{Undisclosed, conceal_blamed};
use super::state::{Memo, is_elsewhere, living, refuse_if_complete, release_of, revision};
use crate::cty::Value;
use crate::provider::Call;
use crate::resource::Instance;

pub async fn apply(
    call: &Call<'_>,
    prior: &Instance,
    planned: Value,
    config: &Value,
) -> Fallible<Instance> {
    let cluster = call.known_cluster().await?;
    let memo: Memo = prior
        .memo()
        .filter(|_| !prior.value.is_null())
        .unwrap_or_default();
    if planned.is_null() {
        return destroy(call, cluster, &prior.value, &memo)
            .await
            .map(|()| Instance::ABSENT);
    }
    let values = ["values_wo", "manifests_wo"]
        .iter()
        .fold(planned.clone(), |values, name| {
            values.with(name, config.get(name).clone())
        });
    let arguments = Arguments::for_update(&values.to_node(), &prior.value.to_node())?;
    let release = release_of(cluster, &planned)?;
    let identity = call
        .unless_stopped(async {
            if prior.value.is_null() || is_elsewhere(call, cluster, &release, &memo).await? {
                refuse_if_complete(living(&release).await?.as_ref(), &arguments)?;
            }
            Ok(cluster.identity().await?.map(String::from))
        })
        .await?;

    let (reading, undisclosed) = (
        arguments.recipe.open(call),
        Undisclosed::of(&arguments.recipe),
    );
    let goal = Goal::Deploy(reading.input.clone(), arguments.options.clone());
    if let Err(errors) = run_apply(call, &release, &goal, arguments.wait).await {
        conceal_blamed(call, &arguments.recipe, &errors);
        call.report(errors);
        // After a failed creation there is no state, since Terraform would taint it and then
        // destroy the release.
        return Ok(Instance::new(
            prior.value.clone(),
            &Memo {
                undisclosed: undisclosed.and(&memo.undisclosed),
                ..memo
            },
        ));
    }
    // The release is complete, so nothing may fail now. The next refresh mends a revision that
    // cannot be read.
    let summary = release::summary(&release).await.ok().flatten();
    let revision = summary.as_ref().map_or(Value::NULL, revision);
    let learnt = [
        ("namespace", release.namespace().into()),
        ("revision", revision),
        ("files_digest", Value::String(reading.digest())),
    ];
    let state = learnt
        .into_iter()
        .fold(planned, |state, (name, value)| match state.get(name) {
            Value::Unknown(_) => state.with(name, value),
            _ => state,
        });
    Ok(Instance::new(
        state,
        &Memo {
            cluster: identity,
            record: summary.map(|summary| summary.uid),
            undisclosed,
        },
    ))
}

async fn destroy(call: &Call<'_>, cluster: &Cluster, state: &Value, memo: &Memo) -> Fallible<()> {
    let (release, (options, wait)) = (
        release_of(cluster, state)?,
        apply_options(&state.to_node())?,
    );
    if call
        .unless_stopped(is_elsewhere(call, cluster, &release, memo))
        .await?
    {
        return Ok(());
    }
    let plan = match run_apply(call, &release, &Goal::Destroy(options), wait).await {
        Err(errors) if errors.iter().all(|error| error.code == Code::NoRelease) => return Ok(()),
        outcome => outcome?,
    };
    if !plan.retained.is_empty() {
        let (name, namespace) = (release.name(), release.namespace());
        let lines: String = plan
            .retained
            .iter()
            .map(|retained| format!("  = {}\n", retained.id))
            .collect();
        let help = format!(
            "{lines}\nTo delete those that only hold data, run:\n  dunnage destroy --name {name} -n {namespace} --delete-data"
        );
        call.report([Diagnostic::warning(
            Code::Plan,
            format!("Release {namespace}/{name} leaves objects behind"),
        )
        .help(help)]);
    }
    Ok(())
}

async fn run_apply(
    call: &Call<'_>,
    release: &Release,
    goal: &Goal,
    wait: WaitOptions,
) -> Fallible<Plan> {
    let warnings = Mutex::new(Vec::new());
    let observer = |event: Event| {
        if let Event::Warning(warning) = event {
            warnings
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(warning);
        }
    };
    let options = ApplyOptions {
        approved: release::Approval::Any,
        wait,
        rollback_on_failure: false,
        on_start: &|_| (),
        observer: &observer,
    };
    let outcome = release::apply(release, goal, options, call.stopped()).await;
    call.report(
        warnings
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner),
    );
    outcome
}
