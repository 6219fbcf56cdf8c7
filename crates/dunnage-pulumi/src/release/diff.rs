//! Decides whether a release changes.

use dunnage_engine::release::{self, Leniency, RevisionState};
use dunnage_syntax::{FieldPath, Step, has_errors};

use super::check::without_blanks;
use super::deployment::Deployment;
use super::state::{DIGEST, release_at};
use crate::object::state::{self, is_elsewhere, is_foreign};
use crate::object::{Change, changes, exposed, response, warn_of_import};
use crate::props::Props;
use crate::provider::Provider;
use crate::wire::Answer;
use crate::wire::messages::{DiffRequest, DiffResponse};

pub async fn diff(provider: &Provider, request: DiffRequest) -> Answer<DiffResponse> {
    let state = state::decode(request.olds.as_ref())?;
    let mut old = without_blanks(Props::decode(request.old_inputs.as_ref())?);
    let new = Props::decode(request.news.as_ref())?;
    let is_imported = provider.seen.borrow().imports.contains(&request.urn);
    let is_new_to_us = is_imported || is_foreign(&state);
    if is_new_to_us {
        old.secrecy = new.secrecy.clone();
    }
    let mut found = changes(&old, &new);
    let is_in = |path: &FieldPath, fields: &[&str]| matches!(path.0.first(), Some(Step::Key(name)) if fields.contains(&&**name));
    // Helm keeps no other arguments. Whether the version changes is for the chart to say.
    found.retain(|(path, _)| {
        if is_imported {
            is_in(path, &["name", "namespace", "values"])
        } else {
            let is_unpinned = is_in(path, &["version"]) && new.root.get("version").is_none();
            !is_unpinned && !is_in(path, &["checksum", "resourceNames", "status"])
        }
    });

    let cluster = provider.cluster_if_reachable().await;
    // What is unknown is taken to stay, so that no preview shows a false delete.
    let differs = |field| {
        new.given(&[field])
            .is_some_and(|name| name != old.text(&[field]))
    };
    let has_moved =
        differs("name") || differs("namespace") || is_elsewhere(&state, cluster.as_deref()).await;
    let mut note = |field: &str| {
        if found.is_empty() {
            found.push((FieldPath::of(&[field]), Change::Update));
        }
    };
    if has_moved {
        note("namespace");
        return Ok(response(&found, true));
    }
    let mut deployment = Deployment::new(provider, &request.urn, new, &state)
        .ignoring(&request.ignore_changes, &state);
    // An unknown field that Helm has let pass is no reason to upgrade.
    if state.root.at(&DIGEST).is_none() {
        deployment.leniency = Leniency::UnknownFields;
    }
    let mut keeps_version = None;
    if let Some(cluster) = &cluster
        && let Ok(release) = release_at(provider, cluster, &request.id)
        && let Ok(newest) = release::revision(&release, None).await
    {
        let (plan, diagnostics) = deployment.look_ahead().await;
        let deployed = newest
            .as_ref()
            .and_then(|newest| newest.info.chart.as_ref());
        let wanted = plan.as_ref().and_then(|plan| plan.chart.as_ref());
        // As in pulumi-kubernetes, a change to a live object is none to the release.
        let is_edited = state.root.str_at(&DIGEST).is_some_and(|digest| {
            digest != deployment.digest() && plan.as_ref().is_some_and(|plan| plan.has_changes())
        });
        let is_sound = newest
            .as_ref()
            .is_some_and(|newest| newest.info.state == RevisionState::Deployed);
        keeps_version = wanted
            .zip(deployed)
            .map(|(new, old)| new.version == old.version);
        if keeps_version == Some(false) {
            note("version");
        } else if !is_imported && (is_edited || !is_sound || has_errors(&diagnostics)) {
            note("chart");
        }
    }
    // pulumi-kubernetes stores the version that it found, in place of the range that was asked for.
    if is_new_to_us && keeps_version == Some(true) {
        found.retain(|(path, _)| !is_in(path, &["version"]));
    }
    if is_imported {
        warn_of_import(provider, &request.urn, &state, &deployment.inputs).await;
    } else if found.is_empty() {
        let exposed = exposed(&state, &deployment.inputs);
        found.extend(exposed.into_iter().map(|path| (path, Change::Update)));
    }
    Ok(response(&found, false))
}
