//! Finds the release that a state stands for.

use dunnage_engine::cluster::{Cluster, Remembered};
use dunnage_engine::release::{self, Release, State, Summary};
use dunnage_syntax::{Code, Diagnostic, Fallible};
use serde::{Deserialize, Serialize};

use super::arguments::{Arguments, schema};
use super::disclosure::Undisclosed;
use crate::cty::{Number, Value};
use crate::provider::Call;
use crate::resource::Instance;

/// The private state. Stored memos must open in every later version.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memo {
    /// The identity of the release's cluster.
    pub cluster: Option<String>,
    /// The UID of the release's record, for a user who cannot read that identity.
    pub record: Option<String>,
    /// What the configuration has put on the cluster, which the next plan meets as old values.
    pub undisclosed: Undisclosed,
}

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
    let release = release_of(cluster, &state.value)?;
    if is_elsewhere(call, cluster, &release, &memo).await? {
        return Ok(Instance::ABSENT);
    }
    let Some(summary) = living(&release).await? else {
        return Ok(Instance::ABSENT);
    };
    memo.cluster = cluster.identity().await?.map(Into::into).or(memo.cluster);
    memo.record = Some(summary.uid.clone());
    Ok(Instance::new(
        state.value.with("revision", revision(&summary)),
        &memo,
    ))
}

pub fn release_of(cluster: &Cluster, value: &Value) -> Result<Release, Diagnostic> {
    let namespace = value.get("namespace").as_str();
    Release::new(
        cluster.client().clone(),
        value.get("name").as_str().unwrap_or_default(),
        namespace,
    )
}

/// A record that a destroy has left, for the sake of data that stays, is no release.
pub async fn living(release: &Release) -> Result<Option<Summary>, Diagnostic> {
    Ok(release::summary(release)
        .await?
        .filter(|summary| summary.state != State::Destroyed))
}

/// Whether the state is of another cluster, where the release then counts as absent.
pub async fn is_elsewhere(
    call: &Call<'_>,
    cluster: &Cluster,
    release: &Release,
    memo: &Memo,
) -> Fallible<bool> {
    let remembered = Remembered {
        cluster: memo.cluster.as_deref(),
        uid: memo.record.as_deref(),
    };
    let needs_record =
        memo.record.is_some() && (memo.cluster.is_none() || cluster.identity().await?.is_none());
    let found = if needs_record {
        living(release).await?
    } else {
        None
    };
    let (uid, what) = (
        found.as_ref().map(|summary| summary.uid.as_str()),
        format!("Release {}", release.name()),
    );
    let warning = cluster.check_identity(remembered, uid, what).await?;
    call.report(warning.clone());
    Ok(warning.is_some())
}

pub fn revision(summary: &Summary) -> Value {
    Value::Number(Number::Int(summary.revision.try_into().unwrap_or(i64::MAX)))
}

/// A creation takes up a release that was never completed, and no other.
pub fn refuse_if_complete(
    found: Option<&Summary>,
    arguments: &Arguments,
) -> Result<(), Diagnostic> {
    // A release that is adopted from Helm was installed before its first apply.
    let is_complete = |summary: &&Summary| {
        summary.state == State::Applied || (summary.is_installed && !arguments.options.adopt)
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
