//! Finds the release that a state stands for.

use std::collections::BTreeSet;

use dunnage_engine::release::{ChartInfo, Options, Release, State, Summary};
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::arguments::schema;
use crate::cty::Value;
use crate::deployment::{Memo, is_elsewhere, living, release_of};
use crate::provider::Call;
use crate::resource::Instance;

pub fn identity(state: &Value) -> Option<Value> {
    let part = |name| state.get(name).as_str().map(|text| (name, text.into()));
    Some(Value::object([part("name")?, part("namespace")?]))
}

pub async fn import(call: &Call<'_>, id: &str, identity: &Value) -> Fallible<Instance> {
    let (namespace, name) = match identity.get("name").as_str() {
        Some(name) => (identity.get("namespace").as_str(), name),
        None => id
            .split_once('/')
            .map_or((None, id), |(namespace, name)| (Some(namespace), name)),
    };
    let release = Release::new(
        call.known_cluster().await?.client().clone(),
        name,
        namespace,
    )?;
    if living(&release).await?.is_none() {
        let message = format!(
            "there is no release {name:?} in namespace {:?}",
            release.namespace()
        );
        return Err(Diagnostic::error(Code::NoRelease, message)
            .help("the id is NAME or NAMESPACE/NAME")
            .into());
    }
    Ok(Instance::new(
        schema()
            .blank()
            .with("name", name)
            .with("namespace", release.namespace()),
        &Memo::default(),
    ))
}

pub async fn read(call: &Call<'_>, state: Instance) -> Fallible<Instance> {
    let Some(cluster) = call.cluster().await? else {
        return Ok(state);
    };
    let mut memo: Memo = state.memo().unwrap_or_default();
    let found = call.refreshing(cluster, async |client| {
        let release = release_of(client, &state.value)?;
        let (is_elsewhere, summary) = tokio::join!(
            is_elsewhere(call, cluster, &release, &memo),
            living(&release)
        );
        Fallible::Ok(if is_elsewhere? { None } else { summary? })
    });
    let Some(summary) = found.await? else {
        return Ok(Instance::ABSENT);
    };
    memo.cluster = cluster.identity().await?.map(Into::into).or(memo.cluster);
    memo.record = Some(summary.uid.clone());
    let value = (state.value)
        .with("revision", summary.revision)
        .with("objects", objects_value(&summary))
        .with("chart", chart_value(summary.chart.as_ref()));
    Ok(Instance::new(value, &memo))
}

pub fn objects_value(summary: &Summary) -> Value {
    let names = summary.members.iter().map(ToString::to_string);
    Value::texts(names.collect::<BTreeSet<_>>())
}

pub fn chart_value(chart: Option<&ChartInfo>) -> Value {
    chart.map_or(Value::NULL, |chart| {
        Value::object([
            ("name", chart.name.as_str().into()),
            ("version", chart.version.as_str().into()),
            ("app_version", chart.app_version.as_str().into()),
        ])
    })
}

/// A creation takes up a release that was never completed, and no other.
pub fn refuse_if_complete(found: Option<&Summary>, options: &Options) -> Result<(), Diagnostic> {
    // A release that is adopted from Helm was installed before its first apply.
    let is_complete = |summary: &&Summary| {
        summary.state == State::Applied || (summary.is_installed && !options.adopt)
    };
    let Some(Summary {
        name, namespace, ..
    }) = found.filter(is_complete)
    else {
        return Ok(());
    };
    let help = format!(
        "to manage it here, import it with the id {namespace}/{name}; if its resource was renamed or tainted, \
         add a `moved` block or untaint it"
    );
    Err(Diagnostic::error(
        Code::Exists,
        format!("release {name:?} already exists in namespace {namespace:?}"),
    )
    .help(help))
}
