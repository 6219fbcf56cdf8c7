//! Brings a state up to date, or makes one for an object that exists.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::fields::applied_part;
use dunnage_engine::standalone::{self, Presence, Route};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, yaml};

use super::arguments::{Arguments, DEFAULT_NAMESPACE};
use super::body::Body;
use super::fingerprint::{FINGERPRINTS, Form, fingerprint};
use super::schema::{schema, with_defaults};
use super::state::{Memo, completed, has_drifted, last_seen};
use crate::cty::Value;
use crate::provider::Call;
use crate::resource::Instance;

/// The originals lack some arguments, and show some secrets that a plan would then print.
pub fn upgrade(state: Value) -> Value {
    let (values, state) = (state.to_node(), with_defaults(state));
    match Body::peek(&values) {
        Some(body) if !has_drifted(&values) => body.describe(state),
        _ => state,
    }
}

pub async fn read(call: &Call<'_>, state: Instance) -> Fallible<Instance> {
    let Some(cluster) = call.cluster_for_refresh().await? else {
        return Ok(state);
    };
    let (values, mut memo) = (
        state.value.to_node(),
        state.memo::<Memo>().unwrap_or_default(),
    );
    let (arguments, body) = (Arguments::read(&values)?, Body::read(call, &values)?);
    let last_seen = last_seen(&body, &values);
    let found = call.refresh(cluster, memo.stored(&last_seen), memo.route.as_ref());
    let live = match found.await? {
        Presence::Live(live) => live,
        Presence::Done(_) => return Ok(state),
        Presence::Absent => return Ok(Instance::ABSENT),
        Presence::Elsewhere(warning) => {
            let help = format!(
                "{} counts as absent. An apply creates it here, or takes its namesake over.",
                body.object.id()
            );
            call.report([warning.help(help)]);
            return Ok(Instance::ABSENT);
        }
    };
    memo.cluster = cluster.identity().await?.map(Into::into).or(memo.cluster);
    memo.route = Route::of(cluster, &body.object).await.or(memo.route);
    memo.successor = None;
    let [applied, current] = FINGERPRINTS;
    let now = fingerprint(Form::of(&values), &body.object, &live, &arguments.ignored);
    let is_as_applied = values.str_at(&[applied]) == Some(&now.text);
    let drifted = if is_as_applied && !now.is_partial {
        None
    } else {
        drift(call, cluster, &arguments, &body, &live).await?
    };
    let value = body
        .describe(state.value)
        .with("live_uid", live.text(&["metadata", "uid"]))
        .with(current, &*now.text);
    let value = match drifted {
        // The drift is in a field that the fingerprints miss. They must differ to say so.
        Some(drifted) if is_as_applied => value
            .with("yaml_body_parsed", body.shown(&drifted))
            .with(applied, ""),
        Some(drifted) => value.with("yaml_body_parsed", body.shown(&drifted)),
        None => value.with(applied, &*now.text),
    };
    Ok(Instance::new(value, &memo))
}

/// Gives the body with its drifted values. A change that an apply would not undo is no drift.
async fn drift(
    call: &Call<'_>,
    cluster: &Cluster,
    arguments: &Arguments,
    body: &Body,
    live: &Object,
) -> Fallible<Option<Node>> {
    let (sent, _) = body.checked(call, Some(cluster), arguments).await?;
    let manifest = arguments.to_manifest(sent.clone(), &sent, Some(&sent));
    let drifted = standalone::drift(cluster, &manifest, live).await?;
    Ok((drifted != sent.root).then_some(drifted))
}

pub async fn import(call: &Call<'_>, id: &str) -> Fallible<Instance> {
    let parts: Vec<&str> = id.split("//").collect();
    let (api_version, kind, name, namespace) = match (&parts[..], parts.contains(&"")) {
        (&[api_version, kind, name], false) => (api_version, kind, name, DEFAULT_NAMESPACE),
        (&[api_version, kind, name, namespace], false) => (api_version, kind, name, namespace),
        _ => {
            let error = Diagnostic::error(
                Code::Usage,
                format!("the import id {id:?} does not name an object"),
            );
            return Err(error
                .help("write it as apiVersion//kind//name, or apiVersion//kind//name//namespace")
                .into());
        }
    };
    let cluster = call.known_cluster().await?;
    let missing = || {
        Diagnostic::error(
            Code::NotFound,
            format!("{id} was not found, so it cannot be imported"),
        )
    };
    let live = cluster
        .get(api_version, kind, namespace, name)
        .await?
        .ok_or_else(missing)?;
    let state = with_defaults(schema().blank())
        .with("yaml_body", &*yaml::to_go_string(&applied_part(&live).root));
    let body = Body::read(call, &state.to_node())?;
    let state = completed(
        body.describe(state),
        &live,
        &fingerprint(Form::Digest, &body.object, &live, &[]).text,
    );
    Ok(Instance::new(state, &Memo::default()))
}
