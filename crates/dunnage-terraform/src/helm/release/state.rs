//! Opens, imports and refreshes the state of a `helm_release`.

use dunnage_engine::release::{self, Release};
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::arguments::completed;
use super::experiment;
use super::memo::Memo;
use super::metadata::Newest;
use crate::cty::Value;
use crate::deployment::{is_elsewhere, release_of};
use crate::helm::remedy::from_cluster;
use crate::helm::schema;
use crate::helm::syntax::Syntax;
use crate::provider::Call;
use crate::resource::Instance;

const LISTS: [&str; 3] = ["set", "set_list", "set_sensitive"];

pub fn identity(state: &Value) -> Option<Value> {
    let part = |name| state.get(name).as_str().map(Value::from);
    let parts = [
        ("release_name", part("name")?),
        ("namespace", part("namespace")?),
    ];
    Some(Value::object(parts))
}

/// Gives a state of version 2 the shape that the same configuration has under version 3.
pub fn upgrade(syntax: Syntax, mut state: Value) -> Value {
    if syntax == Syntax::Attributes && matches!(state.get("set"), Value::Set(..)) {
        for name in ["metadata", "postrender"] {
            let only = state.get(name).as_items().and_then(<[_]>::first).cloned();
            state = state.with(name, only.unwrap_or(Value::NULL));
        }
        state = LISTS.into_iter().fold(state, as_attribute);
    } else if is_from_upgrader(&state) {
        if has_blank_postrender(&state) {
            state = state.with("postrender", Value::NULL);
        }
        state = (LISTS.into_iter().fold(state, as_attribute)).with("set_wo_revision", Value::NULL);
    }
    completed(syntax, state)
}

/// Version 2 stores absent blocks as an empty list, and an absent `type` as an empty string.
fn as_attribute(state: Value, list: &str) -> Value {
    let mut items = state.get(list).as_items().unwrap_or_default().to_vec();
    let is_untyped = |item: &&mut Value| item.get("type").as_str() == Some("");
    for item in items.iter_mut().filter(is_untyped) {
        *item = item.clone().with("type", Value::NULL);
    }
    let kind = items.first().map(Value::type_of);
    state.with(
        list,
        kind.map_or(Value::NULL, |kind| Value::List(kind, items)),
    )
}

/// Whether hashicorp/helm 3 has converted the state from version 2, and has not applied since. It
/// then makes up a `set_wo_revision`. To take a real one for made up would put write-only values in
/// `metadata`, so each sign must hold.
fn is_from_upgrader(state: &Value) -> bool {
    // An apply under 3.1 sets both flags, and one under 3.0 neither.
    let is_unapplied = state.get("upgrade_install").is_null()
        && (!state.get("take_ownership").is_null() || has_blank_postrender(state));
    is_unapplied
        && *state.get("set_wo_revision") == 1.into()
        && !LISTS.iter().any(|list| state.get(list).is_null())
}

fn has_blank_postrender(state: &Value) -> bool {
    let postrender = state.get("postrender");
    postrender.get("binary_path").as_str() == Some("") && !postrender.get("args").is_null()
}

pub async fn import(
    syntax: Syntax,
    call: &Call<'_>,
    id: &str,
    identity: &Value,
) -> Fallible<Instance> {
    const FORM: &str = "the id is NAMESPACE/NAME";
    let (namespace, name) = match identity.get("release_name").as_str() {
        Some(name) => (
            identity.get("namespace").as_str().unwrap_or("default"),
            name,
        ),
        None => id.split_once('/').ok_or_else(|| {
            Diagnostic::error(
                Code::Usage,
                format!("the import id {id:?} names no namespace"),
            )
            .help(FORM)
        })?,
    };
    let release = Release::new(
        call.known_cluster().await?.client().clone(),
        name,
        Some(namespace),
    )?;
    let Some(newest) = release::revision(&release, None).await? else {
        let message = format!("there is no release {name:?} in namespace {namespace:?}");
        return Err(Diagnostic::error(Code::NoRelease, message)
            .help(FORM)
            .into());
    };
    let chart = newest.info.chart.as_ref().map(|chart| chart.name.as_str());
    let state = completed(syntax, schema::release(syntax).blank())
        .with("id", name)
        .with("name", name)
        .with("namespace", namespace)
        .with("chart", chart.unwrap_or_default())
        .with("description", newest.info.description.as_str());
    let memo = Memo {
        is_imported: true,
        ..Memo::default()
    };
    Ok(memo.beside(state))
}

pub async fn read(syntax: Syntax, call: &Call<'_>, state: Instance) -> Fallible<Instance> {
    let Some(cluster) = call.cluster().await? else {
        return Ok(state);
    };
    let mut memo = Memo::of(&state);
    let found = call.refreshing(cluster, async |client| {
        let release = release_of(client, &state.value)?;
        let (is_elsewhere, revision) = tokio::join!(
            is_elsewhere(call, cluster, &release, &memo.release),
            release::revision(&release, None),
        );
        let revision = if is_elsewhere? { None } else { revision? };
        Fallible::Ok(revision.map(|revision| (release, revision)))
    });
    let Some((release, revision)) = found.await.map_err(from_cluster)? else {
        return Ok(Instance::ABSENT);
    };
    let identity = cluster.identity().await?.map(Into::into);
    memo.release.cluster = identity.or(memo.release.cluster);
    let newest = Newest {
        release: &release,
        revision: &revision,
        state: &state.value,
        memo: &memo,
    };
    let mut value = newest.refreshed(syntax, None);
    if !newest.is_in_state() || value.get("manifest").is_null() {
        value = experiment::filled(call, cluster, &newest, value).await;
    }
    memo.has_stale_notes = false;
    Ok(memo.beside(value))
}
