//! Deletes an object, and says in a preview what would go with it.

use dunnage_engine::cluster::{Cluster, Propagation};
use dunnage_engine::external::clear_hook;
use dunnage_engine::object::deletion::may_take_objects;
use dunnage_engine::object::wait::Waiting;
use dunnage_engine::standalone::{self, DeleteUntil, Presence, Successor};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Fallible, Severity};

use super::address::Address;
use super::annotations::Annotations;
use super::declared::Declared;
use super::state;
use crate::props::Props;
use crate::provider::{Declaration, LAST_WRITE, Provider, timeout};
use crate::wire::Answer;
use crate::wire::messages::DeleteRequest;

pub async fn delete(provider: &Provider, request: DeleteRequest) -> Answer<()> {
    let state = state::decode(request.properties.as_ref())?;
    let declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.old_inputs.as_ref())?,
        &state,
    );
    let reporter = &declared.reporter;
    let Some(cluster) = provider.cluster_unless_lost(reporter).await? else {
        return Ok(());
    };
    let found = Address::new(&request.urn, &request.id, &state.root)
        .find(provider, &cluster, &state)
        .await;
    let live = match found.map_err(|error| reporter.describe(&[error]))? {
        Presence::Live(live) => live,
        Presence::Elsewhere(warning) => {
            reporter.warn(&[warning]).await;
            return Ok(());
        }
        _ => return Ok(()),
    };
    let (is_adopted, others) = {
        let seen = provider.seen.borrow();
        let others = seen.other_holders(&live.id(), &request.urn, &declared.manager);
        (seen.adopted.contains(&live.id()), others)
    };
    // Another resource stands for the object. If that has applied its own fields, ours may go.
    let is_shared = !others.is_empty();
    let has_heir = standalone::appliers(&live)
        .any(|applier| applier != declared.manager && others.iter().any(|other| other == applier));
    if declared.is_patch || (has_heir && !declared.is_inert) {
        let outcome = standalone::relinquish(&cluster, &live, &declared.manager).await;
        let help = "the object needs these fields: have another manager set them, or set `retain_on_delete`";
        let advised = |error: Diagnostic| match error.code {
            Code::Refused => error.help(help),
            _ => error,
        };
        return outcome.map_err(|errors| {
            let errors: Vec<_> = errors.into_iter().map(advised).collect();
            reporter.describe(&errors).into()
        });
    }
    if is_adopted || is_shared {
        return Ok(());
    }
    let (annotations, observer) = (declared.annotations(), reporter.observer());
    let waiting = Waiting {
        timeout: timeout(request.timeout, annotations.timeout),
        observer: &observer,
    };
    let deletion = async {
        if declared.is_inert {
            return delete_hook(provider, &cluster, &live, waiting).await;
        }
        let successor = successor_of(provider, &request.urn, &live.id());
        let until = if annotations.skips_wait {
            DeleteUntil::Begun
        } else {
            DeleteUntil::Gone
        };
        standalone::delete(
            &cluster,
            &live,
            successor.as_ref(),
            propagation(&live),
            waiting,
            until,
        )
        .await
    };
    let outcome = provider.until_cancelled(LAST_WRITE, deletion).await;
    let warning = outcome.map_err(|errors| reporter.describe(&errors))?;
    reporter.warn(warning.as_slice()).await;
    Ok(())
}

/// Gives a warning if the hook stays.
async fn delete_hook(
    provider: &Provider,
    cluster: &Cluster,
    live: &Object,
    waiting: Waiting<'_>,
) -> Fallible<Option<Diagnostic>> {
    let charts: Vec<_> = {
        let seen = provider.seen.borrow();
        seen.rollouts
            .keys()
            .chain(&seen.uninstalled)
            .cloned()
            .collect()
    };
    let reason = clear_hook(cluster, live, &charts, waiting).await?;
    Ok(reason.map(|reason| {
        Diagnostic::warning(
            Code::Plan,
            format!("the hook {} stays: {reason}", live.id()),
        )
    }))
}

/// A resource that has an alias may be deleted under its old URN, so it is sought by its object
/// too.
fn successor_of(provider: &Provider, urn: &str, id: &ObjectId) -> Option<Successor> {
    let declarations = &provider.seen.borrow().declarations;
    let by_object = || {
        declarations
            .values()
            .find(|declaration| declaration.predecessor.as_ref() == Some(id))
    };
    declarations
        .get(urn)
        .or_else(by_object)
        .map(Declaration::successor)
}

fn propagation(live: &Object) -> Propagation {
    let has_pods = matches!(live.group(), "apps" | "batch") || live.is("", "ReplicationController");
    let usual = if has_pods {
        Propagation::Foreground
    } else {
        Propagation::Background
    };
    Annotations::of(live)
        .unwrap_or_default()
        .propagation
        .unwrap_or(usual)
}

/// Says what the replacement of the resource's present object would take along.
pub(super) async fn preview_replacement(
    declared: &Declared<'_>,
    cluster: &Cluster,
    declaration: &Declaration,
) {
    let Some(id) = declaration
        .predecessor
        .as_ref()
        .filter(|_| !declared.is_inert && !declared.is_patch && may_take_objects(&declared.object))
    else {
        return;
    };
    let found = cluster
        .get(
            declared.object.api_version(),
            &id.kind,
            &id.namespace,
            &id.name,
        )
        .await;
    if let Ok(Some(live)) = found {
        let warning = preview(cluster, &live, Some(&declaration.successor())).await;
        declared.reporter.warn(warning.as_slice()).await;
    }
}

/// Says what would go with the objects that a component has dropped, since Pulumi's preview asks no
/// provider about a deletion.
pub async fn preview_removals(
    provider: &Provider,
    cluster: &Cluster,
    addresses: &[Address<'_>],
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for address in addresses {
        let found = address.find(provider, cluster, &Props::default()).await;
        if let Ok(Presence::Live(live)) = found {
            warnings.extend(preview(cluster, &live, None).await);
        }
    }
    warnings
}

/// A refusal is only a warning, since Pulumi first deletes the resources that depend on the object.
async fn preview(
    cluster: &Cluster,
    live: &Object,
    successor: Option<&Successor>,
) -> Option<Diagnostic> {
    let outcome = standalone::preview_deletion(cluster, live, successor, propagation(live)).await;
    outcome.unwrap_or_else(|mut refusal| {
        refusal.severity = Severity::Warning;
        Some(refusal)
    })
}
