//! Creates and updates an object, or previews that.

use std::time::Duration;

use dunnage_engine::cluster::Cluster;

use dunnage_engine::standalone::{self, Manifest, Presence, Preview, Written};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Remedy, Value};

use super::address::{Address, id_of};
use super::check::{random, with_generated_name};
use super::declared::Declared;
use super::delete::preview_replacement;
use super::ready::wait;
use super::state::{self, mark_unfinished, outputs};
use crate::props::Props;
use crate::provider::{Declaration, GRACE, LAST_WRITE, Provider, timeout};
use crate::wire::messages::{CreateRequest, Found, Returned, UpdateRequest};
use crate::wire::{Answer, Failure};

pub async fn create(provider: &Provider, request: CreateRequest) -> Answer<Found> {
    let declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.inputs.as_ref())?,
    );
    let words = |errors: Vec<Diagnostic>| declared.reporter.describe(&errors);
    if request.preview {
        let declaration = provider
            .seen
            .borrow()
            .declarations
            .get(&request.urn)
            .cloned()
            .unwrap_or_default();
        let state = preview_creation(&declared, &declaration)
            .await
            .map_err(words)?;
        return Ok(Found {
            state: state.encode(),
            ..Found::default()
        });
    }
    let cluster = provider
        .cluster()
        .await
        .map_err(|error| words(error.into()))?;
    let mut manifest = declared.manifest(&cluster, None, &[]);
    manifest.object = with_generated_name(&manifest.object, &format!("{:05x}", random()? >> 12));
    if declared.is_inert {
        let object = placed(&declared, &manifest, Some(&cluster)).await;
        let state = outputs(&object, &declared.inputs, Some(&cluster))
            .await
            .encode();
        return Ok(Found {
            id: id_of(&object),
            state,
            inputs: None,
        });
    }
    let timeout = timeout(request.timeout, declared.annotations().timeout);
    let written = provider
        .until_cancelled(
            LAST_WRITE,
            create_or_adopt(&declared, &cluster, manifest, timeout),
        )
        .await;
    conclude(&declared, &cluster, written.map_err(words)?, timeout).await
}

pub async fn update(provider: &Provider, request: UpdateRequest) -> Answer<Returned> {
    let state = state::decode(request.state.as_ref())?;
    let declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.news.as_ref())?,
    );
    let (address, words) = (Address::new(&request.urn, &request.id), |errors: Vec<_>| {
        declared.reporter.describe(&errors)
    });
    if request.preview || declared.is_inert {
        let after = preview_update(&declared, &address, &state, &request)
            .await
            .map_err(words)?;
        return Ok(Returned {
            properties: after.encode(),
        });
    }
    let cluster = provider
        .cluster()
        .await
        .map_err(|error| words(error.into()))?;
    let mut manifest = declared.manifest(&cluster, Some(&address), &request.ignore_changes);
    let timeout = timeout(request.timeout, declared.annotations().timeout);
    let presence = address
        .find_by_name(provider, &cluster, &state)
        .await
        .map_err(|error| words(error.into()))?;
    // A Job that has run and gone is left so, if only the secrecy of its inputs has changed.
    if let Presence::Done(job) = &presence
        && Props::decode(request.old_inputs.as_ref())?.root == declared.inputs.root
    {
        let properties = outputs(job, &declared.inputs, Some(&cluster))
            .await
            .encode();
        return Ok(Returned { properties });
    }
    let write = async {
        match presence.live() {
            Some(live) => {
                manifest.adopts = manifest.is_new_to(&live);
                standalone::update(&cluster, &manifest, &live, GRACE.min(timeout)).await
            }
            None => create_or_adopt(&declared, &cluster, manifest, timeout).await,
        }
    };
    let written = provider
        .until_cancelled(LAST_WRITE, write)
        .await
        .map_err(words)?;
    Ok(Returned {
        properties: conclude(&declared, &cluster, written, timeout).await?.state,
    })
}

async fn create_or_adopt(
    declared: &Declared<'_>,
    cluster: &Cluster,
    mut manifest: Manifest,
    timeout: Duration,
) -> Fallible<Written> {
    let errors = match standalone::create(cluster, &manifest, GRACE.min(timeout)).await {
        Err(errors)
            if declared.provider.config().upserts
                && errors.iter().all(|error| error.code == Code::Exists) =>
        {
            errors
        }
        created => return created,
    };
    let object = placed(declared, &manifest, Some(cluster)).await;
    let live = cluster
        .get(
            object.api_version(),
            object.kind(),
            object.namespace(),
            object.name(),
        )
        .await?;
    manifest.adopts = true;
    let written =
        standalone::update(cluster, &manifest, &live.ok_or(errors)?, GRACE.min(timeout)).await?;
    declared
        .provider
        .seen
        .borrow_mut()
        .adopted
        .insert(written.object.id());
    Ok(written)
}

/// Waits for what was written. If that fails, the stack must still remember the object.
async fn conclude(
    declared: &Declared<'_>,
    cluster: &Cluster,
    written: Written,
    timeout: Duration,
) -> Answer<Found> {
    declared.reporter.warn(&written.warnings).await;
    let waited = wait(declared, cluster, &written.object, timeout);
    let outcome = declared
        .provider
        .until_cancelled(Duration::ZERO, waited)
        .await;
    let live = outcome.as_ref().unwrap_or(&written.object);
    let mut state = outputs(live, &declared.inputs, Some(cluster)).await;
    if outcome.is_err() {
        mark_unfinished(&mut state);
    }
    let found = Found {
        id: id_of(live),
        state: state.encode(),
        inputs: None,
    };
    match outcome {
        Ok(_) => Ok(found),
        Err(errors) => {
            let errors = standalone::explain_interruption(cluster, &written.object, errors).await;
            Err(Failure {
                message: declared.reporter.describe(&errors),
                partial: Some(found),
            })
        }
    }
}

/// The manifest's object, in the namespace that it will be in, as far as that is known.
async fn placed(declared: &Declared<'_>, manifest: &Manifest, cluster: Option<&Cluster>) -> Object {
    let mut object = manifest.object.clone();
    let is_unset = object
        .root
        .at(&["metadata", "namespace"])
        .is_none_or(|namespace| namespace.is_null() || namespace.as_str() == Some(""));
    match declared.provider.scope_of(&object, cluster).await {
        Some(true) if is_unset => {
            _ = object
                .root
                .set_at(&["metadata", "namespace"], &*manifest.default_namespace)
        }
        Some(false) => _ = object.root.remove_at(&["metadata", "namespace"]),
        _ => {}
    }
    object
}

/// The outputs hold only what was declared. A dry run's UID and addresses are not those that will
/// be.
async fn preview_creation(declared: &Declared<'_>, declaration: &Declaration) -> Fallible<Props> {
    let Some(cluster) = declared.provider.cluster_if_reachable().await else {
        return Ok(outputs(&declared.object, &declared.inputs, None).await);
    };
    preview_replacement(declared, &cluster, declaration).await;
    let mut manifest = declared.manifest(&cluster, None, &[]);
    let object = placed(declared, &manifest, Some(&cluster)).await;
    if !declared.is_inert && !object.root.has_unknown() {
        manifest.object = with_generated_name(&manifest.object, "00000");
        if let Some(after) = try_out(declared, &cluster, &manifest, None).await?
            && after.text(&["metadata", "uid"]).is_empty()
            && declaration.predecessor.is_none()
            && !declared.provider.config().upserts
            && cluster
                .get(
                    after.api_version(),
                    after.kind(),
                    after.namespace(),
                    after.name(),
                )
                .await?
                .is_some()
        {
            let message = format!(
                "{} already exists, so the update will refuse to create it",
                after.id()
            );
            declared
                .reporter
                .warn(&[declared
                    .object
                    .blame(Diagnostic::warning(Code::Exists, message).remedy(Remedy::Adopt))])
                .await;
        }
    }
    Ok(outputs(&object, &declared.inputs, Some(&cluster)).await)
}

async fn preview_update(
    declared: &Declared<'_>,
    address: &Address<'_>,
    state: &Props,
    request: &UpdateRequest,
) -> Fallible<Props> {
    let cluster = declared.provider.cluster_if_reachable().await;
    let mut after = None;
    if let Some(cluster) = cluster
        .as_deref()
        .filter(|_| !declared.is_inert && !declared.object.root.has_unknown())
        && let Some(live) = address
            .find_by_name(declared.provider, cluster, state)
            .await?
            .live()
    {
        let mut manifest = declared.manifest(cluster, Some(address), &request.ignore_changes);
        manifest.adopts = manifest.is_new_to(&live);
        after = try_out(declared, cluster, &manifest, Some(&live)).await?;
    }
    let mut after =
        after.unwrap_or_else(|| Object::new(overlay(&state.root, &declared.object.root)));
    // An output that a preview lacks is unknown.
    after.root.remove_at(&["status"]);
    if after.root.remove_at(&["stringData"]).is_some() {
        after.root.remove_at(&["data"]);
    }
    let mut inputs = declared.inputs.clone();
    state
        .secrecy
        .paths()
        .iter()
        .for_each(|path| inputs.secrecy.mark(&path.0));
    Ok(outputs(&after, &inputs, cluster.as_deref()).await)
}

/// What the server would make of the manifest, if it can say yet.
async fn try_out(
    declared: &Declared<'_>,
    cluster: &Cluster,
    manifest: &Manifest,
    live: Option<&Object>,
) -> Fallible<Option<Object>> {
    match standalone::preview(cluster, manifest, live, &declared.provider.catalogs).await? {
        Preview::Accepted { after, warnings } => {
            declared.reporter.warn(&warnings).await;
            Ok(Some(after))
        }
        // Only a change since the diff leads here.
        Preview::Replace => Ok(None),
        // That a namespace or an account of the same update is not there yet is no news.
        Preview::Untried {
            lacks_dependency: true,
            ..
        } => Ok(None),
        Preview::Untried { warnings, .. } => {
            declared.reporter.warn(&warnings).await;
            Ok(None)
        }
    }
}

/// Maps are merged, and anything else in `new` wins.
fn overlay(old: &Node, new: &Node) -> Node {
    let (Value::Map(_), Value::Map(entries)) = (&old.value, &new.value) else {
        return new.clone();
    };
    let mut merged = old.clone();
    for (key, value) in entries.entries() {
        merged.set_at(
            &[&key.name],
            overlay(old.get(&key.name).unwrap_or(&Node::NULL), value),
        );
    }
    merged
}
