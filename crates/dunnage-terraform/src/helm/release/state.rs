//! Opens, imports and refreshes the state of a `helm_release`.

use dunnage_engine::release::{self, Release};
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::arguments::completed;
use super::experiment;
use super::memo::Memo;
use super::metadata::Newest;
use crate::cty::Value;
use crate::deployment::{is_elsewhere, release_of};
use crate::helm::schema;
use crate::helm::syntax::Syntax;
use crate::provider::Call;
use crate::resource::Instance;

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
        for name in ["set", "set_list", "set_sensitive"] {
            let mut items = state.get(name).as_items().unwrap_or_default().to_vec();
            let is_untyped = |item: &&mut Value| item.get("type").as_str() == Some("");
            for item in items.iter_mut().filter(is_untyped) {
                *item = item.clone().with("type", Value::NULL);
            }
            let kind = items.first().map(Value::type_of);
            state = state.with(
                name,
                kind.map_or(Value::NULL, |kind| Value::List(kind, items)),
            );
        }
    }
    // hashicorp/helm's own upgrader makes up a revision, though nothing was write-only. It also
    // makes up a blank `postrender`, and leaves no list null.
    let postrender = state.get("postrender");
    let lists = ["set", "set_list", "set_sensitive"].map(|name| state.get(name));
    let is_made_up = postrender.get("binary_path").as_str() == Some("")
        && !postrender.get("args").is_null()
        && !lists.into_iter().any(Value::is_null)
        && *state.get("set_wo_revision") == 1.into();
    if is_made_up {
        state = state.with("set_wo_revision", Value::NULL);
    }
    completed(syntax, state)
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
    let Some((release, revision)) = found.await? else {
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
    Ok(memo.beside(value))
}
