//! Creates and updates an object.

use std::time::Duration;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::standalone::{self, Manifest, Presence, Written};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::address::{Address, id_of};
use super::check::{random, with_generated_name};
use super::declared::Declared;
use super::manager;
use super::outputs::{Applied, outputs, share_outputs, share_secrets};
use super::preview::{placed, preview_creation, preview_update};
use super::ready::wait;
use super::state::{self, mark_unfinished};
use crate::package::Package;
use crate::props::Props;
use crate::provider::{GRACE, Holder, LAST_WRITE, Provider, timeout};
use crate::wire::messages::{CreateRequest, UpdateRequest};
use crate::wire::{Answer, Failure, Found};

pub async fn create(provider: &Provider, request: CreateRequest) -> Answer<Found> {
    let inputs = Props::decode(request.properties.as_ref())?;
    let mut declared = Declared::new(provider, &request.urn, inputs, &Props::default());
    // A replacement has the same URN as the resource whose fields it must not share.
    if declared.annotations().manager.is_none() && !request.preview {
        let address = Address::new(&request.urn, "", &declared.inputs.root);
        declared.manager = manager::named(&address, random()?);
    }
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
        let state = outputs(&declared, &object, &Applied::default(), Some(&cluster)).await;
        return Ok(Found {
            id: id_of(&object),
            state: state.encode(),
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
    conclude(&declared, &cluster, written.map_err(words)?, &[], timeout).await
}

pub async fn update(provider: &Provider, request: UpdateRequest) -> Answer<Found> {
    let state = state::decode(request.olds.as_ref())?;
    let declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.news.as_ref())?,
        &state,
    );
    let old = Props::decode(request.old_inputs.as_ref())?;
    let address = Address::new(&request.urn, &request.id, &state.root);
    let words = |errors: Vec<_>| declared.reporter.describe(&errors);
    let found = |state: Props| Found {
        state: state.encode(),
        ..Found::default()
    };
    if request.preview || declared.is_inert {
        let after = preview_update(&declared, &address, &state, &old, &request.ignore_changes)
            .await
            .map_err(words)?;
        return Ok(found(after));
    }
    let cluster = provider
        .cluster()
        .await
        .map_err(|error| words(error.into()))?;
    let ignored = &request.ignore_changes;
    let timeout = timeout(request.timeout, declared.annotations().timeout);
    let presence = address
        .find_by_name(provider, &cluster, &state)
        .await
        .map_err(|error| words(error.into()))?;
    // A Job that has run and gone is left so, if only the secrecy of its inputs has changed.
    if let Presence::Done(job) = &presence
        && old.root == declared.inputs.root
    {
        return Ok(found(
            outputs(&declared, job, &Applied::default(), Some(&cluster)).await,
        ));
    }
    let write = async {
        match presence.live() {
            Some(live) => {
                let manifest = declared.successor(&cluster, &address, ignored, &live, &old);
                update_as_successor(&cluster, &manifest, live, &old, GRACE.min(timeout)).await
            }
            None => {
                let manifest = declared.manifest(&cluster, Some(&address), ignored);
                create_or_adopt(&declared, &cluster, manifest, timeout).await
            }
        }
    };
    let written = provider
        .until_cancelled(LAST_WRITE, write)
        .await
        .map_err(words)?;
    conclude(&declared, &cluster, written, ignored, timeout).await
}

/// Updates the object from the `old` inputs, which may have been applied as another manager.
async fn update_as_successor(
    cluster: &Cluster,
    manifest: &Manifest,
    mut live: Object,
    old: &Props,
    grace: Duration,
) -> Fallible<Written> {
    let Some(former) = &manifest.former_manager else {
        return standalone::update(cluster, manifest, &live, grace).await;
    };
    // An update as a shared manager sets the other resources' fields aside.
    if [manager::SHARED, manager::CLIENT_SIDE].contains(&former.as_str()) {
        let shared = Manifest {
            manager: former.as_str().into(),
            ..manifest.clone()
        };
        live = standalone::update(cluster, &shared, &live, grace)
            .await?
            .object;
    } else if standalone::is_shared(&live, former, &old.root) {
        // That manager's fields are the other resource's by now.
        return standalone::update(cluster, manifest, &live, grace).await;
    }
    let heir = Manifest {
        inherits: true,
        ..manifest.clone()
    };
    standalone::update(cluster, &heir, &live, grace).await
}

async fn create_or_adopt(
    declared: &Declared<'_>,
    cluster: &Cluster,
    mut manifest: Manifest,
    timeout: Duration,
) -> Fallible<Written> {
    let errors = match standalone::create(cluster, &manifest, GRACE.min(timeout)).await {
        Err(errors)
            if (declared.is_patch || declared.provider.config().upserts)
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
    let live = live.ok_or(errors)?;
    // In pulumi-kubernetes an upsert only adds fields. Nor may ours take another resource's.
    manifest.adopts = !declared.is_patch
        && declared.provider.package == Package::Dunnage
        && standalone::appliers(&live).all(|applier| applier != manager::SHARED);
    let written = standalone::update(cluster, &manifest, &live, GRACE.min(timeout)).await?;
    if !declared.is_patch {
        let mut seen = declared.provider.seen.borrow_mut();
        seen.adopted.insert(live.id());
        let holders = seen.holders.entry(live.id()).or_default();
        holders.push(Holder {
            urn: declared.urn.clone(),
            manager: declared.manager.clone(),
        });
    }
    Ok(written)
}

/// Waits for what was written. If that fails, the stack must still remember the object.
async fn conclude(
    declared: &Declared<'_>,
    cluster: &Cluster,
    written: Written,
    ignored: &[String],
    timeout: Duration,
) -> Answer<Found> {
    share_secrets(declared, written.object.id(), &declared.inputs);
    declared.reporter.warn(&written.warnings).await;
    let waited = wait(declared, cluster, &written.object, timeout);
    let outcome = declared
        .provider
        .until_cancelled(Duration::ZERO, waited)
        .await;
    let live = outcome.as_ref().unwrap_or(&written.object);
    let applied = Applied::of(declared, &written.object, ignored);
    let mut state = outputs(declared, live, &applied, Some(cluster)).await;
    share_outputs(declared, live.id(), &state);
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
