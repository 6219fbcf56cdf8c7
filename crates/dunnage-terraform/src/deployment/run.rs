//! Applies and destroys a release.

use std::sync::{Mutex, PoisonError};

use dunnage_engine::event::Event;
use dunnage_engine::release::{
    self, ApplyOptions, Approval, Goal, Options, Plan, Release, WaitOptions,
};
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::disclosure::{Undisclosed, conceal_blamed};
use super::memo::Memo;
use crate::provider::Call;
use crate::sources::{Reading, Recipe};

/// What a resource's arguments ask of the engine.
pub struct Deployment {
    pub recipe: Recipe,
    pub options: Options,
    pub wait: WaitOptions,
    pub rollback_on_failure: bool,
}

/// Notes in the `memo` where secrets have been put, whether or not the apply succeeds.
pub async fn deploy(
    call: &Call<'_>,
    release: &Release,
    deployment: &Deployment,
    approved: Approval<'_>,
    memo: &mut Memo,
) -> Fallible<(Plan, Reading)> {
    let (recipe, reading) = (&deployment.recipe, deployment.recipe.open(call));
    let goal = Goal::Deploy(reading.input.clone(), deployment.options.clone());
    let started = Mutex::new(Undisclosed::default());
    let options = ApplyOptions {
        approved,
        wait: deployment.wait,
        rollback_on_failure: deployment.rollback_on_failure,
        on_start: &|plan| {
            let mut started = started.lock().unwrap_or_else(PoisonError::into_inner);
            started.extend(Undisclosed::of(recipe, plan));
        },
        observer: &|_| (),
    };
    let outcome = run(call, release, &goal, options).await;
    let started = started.into_inner().unwrap_or_else(PoisonError::into_inner);
    match &outcome {
        Ok(_) => memo.undisclosed = started,
        Err(errors) => {
            memo.undisclosed.extend(started);
            conceal_blamed(call, recipe, errors);
        }
    }
    Ok((outcome?, reading))
}

/// A release that is gone already is no error.
pub async fn destroy(
    call: &Call<'_>,
    release: &Release,
    (options, wait): (Options, WaitOptions),
    approved: Approval<'_>,
) -> Fallible<()> {
    let deletes_data = options.delete_data;
    let apply_options = ApplyOptions {
        approved,
        wait,
        rollback_on_failure: false,
        on_start: &|_| (),
        observer: &|_| (),
    };
    let plan = match run(call, release, &Goal::Destroy(options), apply_options).await {
        Err(errors) if errors.iter().all(|error| error.code == Code::NoRelease) => return Ok(()),
        outcome => outcome?,
    };
    if !plan.retained.is_empty() {
        let (name, namespace) = (release.name(), release.namespace());
        let mut help: String = plan
            .retained
            .iter()
            .map(|retained| format!("  = {}\n", retained.id))
            .collect();
        if !deletes_data {
            help += &format!(
                "\nTo delete those that only hold data, run:\n  dunnage destroy --name {name} -n {namespace} --delete-data"
            );
        }
        let summary = format!("Release {namespace}/{name} leaves objects behind");
        call.report([Diagnostic::warning(Code::Plan, summary).help(help)]);
    }
    Ok(())
}

/// The engine's warnings go into the reply.
async fn run(
    call: &Call<'_>,
    release: &Release,
    goal: &Goal,
    options: ApplyOptions<'_>,
) -> Fallible<Plan> {
    let warnings = Mutex::new(Vec::new());
    let observer = &|event: Event| {
        if let Event::Warning(warning) = event {
            let mut warnings = warnings.lock().unwrap_or_else(PoisonError::into_inner);
            warnings.push(warning);
        }
    };
    let options = ApplyOptions {
        observer,
        ..options
    };
    let outcome = release::apply(release, goal, options, call.stopped()).await;
    call.report(
        warnings
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner),
    );
    outcome
}
