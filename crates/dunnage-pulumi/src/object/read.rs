//! Refreshes, imports, and `get`.

use dunnage_engine::standalone::{self, Grown, Holdings, Presence};
use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::address::{Address, id_of};
use super::declared::Declared;
use super::manager;
use super::outputs::{Applied, LAST_APPLIED, outputs, secrecy_of, share_secrets};
use super::ready::is_ready;
use super::state::{
    self, is_elsewhere, is_unapplied, is_unfinished, mark_unapplied, mark_unfinished,
};
use crate::props::Props;
use crate::provider::Provider;
use crate::wire::messages::ReadRequest;
use crate::wire::{Answer, Found};

pub async fn read(provider: &Provider, request: ReadRequest) -> Answer<Found> {
    let state = state::decode(request.properties.as_ref())?;
    let mut declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.inputs.as_ref())?,
        &state,
    );
    let reporter = &declared.reporter;
    let address = Address::new(&request.urn, &request.id, &state.root);
    share_secrets(&declared, address.id(), &declared.inputs);
    let Some(cluster) = provider.cluster_unless_lost(reporter).await? else {
        return Ok(Found::default());
    };
    if declared.is_inert && !is_elsewhere(&state, Some(&cluster)).await {
        return Ok(Found {
            id: request.id,
            state: request.properties,
            inputs: request.inputs,
        });
    }
    let found = address.find_by_name(provider, &cluster, &state).await;
    let live = match found.map_err(|error| reporter.describe(&[error]))? {
        Presence::Live(live) => live,
        Presence::Done(job) => {
            let state = Props {
                root: job.root,
                ..state
            }
            .encode();
            return Ok(Found {
                id: request.id.clone(),
                state,
                inputs: request.inputs,
            });
        }
        Presence::Absent => return Ok(Found::default()),
        Presence::Elsewhere(warning) => {
            reporter.warn(&[warning]).await;
            return Ok(Found::default());
        }
    };
    let inputs = if !declared.wants_all() {
        let manifest = declared.manifest(&cluster, Some(&address), &[]);
        let root = standalone::drift(&cluster, &manifest, &live)
            .await
            .map_err(|errors| reporter.describe(&errors))?;
        // A value that another resource has put in the place of ours shows as a missing one.
        let mut root =
            Holdings::of(&live, None).withhold(&root, &[&manifest.object.root], Grown::Withhold);
        if declared.object.name().is_empty() {
            root.remove_at(&["metadata", "name"]);
        }
        let has_drifted = root != declared.inputs.root;
        let secrecy = if has_drifted {
            secrecy_of(&declared, &root, &live.id())
        } else {
            declared.inputs.secrecy.clone()
        };
        Some(Props { root, secrecy })
    } else if state.is_empty() {
        provider
            .seen
            .borrow_mut()
            .imports
            .insert(request.urn.clone());
        if let Some(inherited) = manager::inherited(&live).filter(|_| !address.is_patch) {
            declared.manager = inherited;
        }
        let root = as_manifest(&live);
        Some(Props {
            secrecy: secrecy_of(&declared, &root, &live.id()),
            root,
        })
    } else {
        None
    };
    // Pulumi takes another ID than the one that it asked for as a change.
    let id = if state.is_empty() {
        id_of(&live)
    } else {
        request.id.clone()
    };
    let mut refreshed = outputs(&declared, &live, &Applied::default(), Some(&cluster)).await;
    if is_unfinished(&state) && !is_ready(&declared, &live) {
        mark_unfinished(&mut refreshed);
    }
    if is_unapplied(&state) || state.is_empty() {
        mark_unapplied(&mut refreshed);
    }
    let state = refreshed.encode();
    Ok(Found {
        id,
        state,
        inputs: inputs.and_then(|inputs| inputs.encode()),
    })
}

/// The inputs that would declare an object.
fn as_manifest(live: &Object) -> Node {
    let mut root = live.root.clone();
    root.remove_at(&["status"]);
    root.remove_at(&LAST_APPLIED);
    root.remove_at(&[
        "metadata",
        "annotations",
        "deployment.kubernetes.io/revision",
    ]);
    if let Some(metadata) = root.get_mut("metadata").and_then(Node::as_map_mut) {
        metadata.retain(|key, value| match &*key.name {
            "name" | "namespace" => true,
            "labels" | "annotations" => !value.entries().is_empty(),
            _ => false,
        });
    }
    root
}
