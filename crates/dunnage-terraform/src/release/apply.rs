//! Applies and destroys a release, and does no more than its plan showed.

use std::collections::HashSet;

use dunnage_engine::release::{self, Approval, Plan};
use dunnage_syntax::Fallible;

use super::arguments::{apply_options, for_update, schema};
use super::state::{chart_value, objects_value, refuse_if_complete};
use crate::cty::Value;
use crate::deployment::{self, Agenda, Memo, is_elsewhere, living, release_of};
use crate::provider::Call;
use crate::resource::Instance;

pub async fn apply(
    call: &Call<'_>,
    prior: &Instance,
    planned: Value,
    config: &Value,
) -> Fallible<Instance> {
    let cluster = call.known_cluster().await?;
    let mut memo: Memo = prior
        .memo()
        .filter(|_| !prior.value.is_null())
        .unwrap_or_default();
    if planned.is_null() {
        let release = release_of(cluster.client().clone(), &prior.value)?;
        let is_elsewhere = is_elsewhere(call, cluster, &release, &memo);
        if !call.unless_stopped(is_elsewhere).await? {
            let was_shown = |plan: &Plan| {
                let deleted = Agenda::of(plan).deleted;
                lists_all(prior.value.get("objects"), &deleted)
            };
            let options = apply_options(&prior.value.to_node())?;
            deployment::destroy(call, &release, options, Approval::Check(&was_shown)).await?;
        }
        return Ok(Instance::ABSENT);
    }
    let values = schema().write_only().fold(planned.clone(), |values, name| {
        values.with(name, config.get(name).clone())
    });
    let deployment = for_update(&values.to_node(), &prior.value.to_node())?;
    let release = release_of(cluster.client().clone(), &planned)?;
    let identity = call
        .unless_stopped(async {
            if prior.value.is_null() || is_elsewhere(call, cluster, &release, &memo).await? {
                refuse_if_complete(living(&release).await?.as_ref(), &deployment.options)?;
            }
            Ok(cluster.identity().await?.map(String::from))
        })
        .await?;

    let was_shown = |plan: &Plan| lists_all(planned.get("changes"), &Agenda::of(plan).steps);
    let approval = Approval::Check(&was_shown);
    let (plan, reading) =
        match deployment::deploy(call, &release, &deployment, approval, &mut memo).await {
            Ok(done) => done,
            Err(errors) => {
                call.report(errors);
                // After a failed creation there is no state, since Terraform would taint it and
                // then destroy the release.
                return Ok(Instance::new(prior.value.clone(), &memo));
            }
        };
    // The release is complete, so nothing may fail now. The next refresh mends a record that cannot
    // be read.
    let summary = release::summary(&release).await.ok().flatten();
    let learnt = [
        ("namespace", Some(release.namespace().into())),
        (
            "revision",
            summary.as_ref().map(|summary| summary.revision.into()),
        ),
        ("objects", summary.as_ref().map(objects_value)),
        ("files_digest", Some(Value::String(reading.digest()))),
        ("changes", Some(Value::texts(Agenda::of(&plan).steps))),
        ("chart", Some(chart_value(plan.chart.as_ref()))),
        ("notes", Some(Value::String(plan.notes.join("\n")))),
    ];
    let state = learnt.into_iter().fold(planned, |state, (name, value)| {
        state.with_known(name, value.unwrap_or(Value::NULL))
    });
    (memo.cluster, memo.record) = (identity, summary.map(|summary| summary.uid));
    Ok(Instance::new(state, &memo))
}

/// A list that was not known has promised nothing.
fn lists_all(shown: &Value, wanted: &[impl ToString]) -> bool {
    shown.as_items().is_none_or(|items| {
        let shown: HashSet<&str> = items.iter().filter_map(Value::as_str).collect();
        wanted.iter().all(|item| shown.contains(&*item.to_string()))
    })
}
