//! Clears away what a hook has left, for a front end that lists hooks as resources.

use std::collections::HashSet;

use dunnage_manifest::Object;
use dunnage_syntax::Fallible;

use super::step::keeper;
use crate::cluster::Cluster;
use crate::object::deletion::{DataPolicy, Gate, Purpose, RetainReason};
use crate::object::marks;
use crate::object::wait::{Waiter, Waiting};
use crate::sensitive::Redactor;

/// Deletes a hook of one of `charts`, each a namespace and a release's name, as its delete policy
/// would. It gives the reason if the hook stays. An object that is no longer a hook is left alone.
pub async fn clear_hook(
    cluster: &Cluster,
    live: &Object,
    charts: &[(String, String)],
    waiting: Waiting<'_>,
) -> Fallible<Option<RetainReason>> {
    let resource = cluster.resource(live.api_version(), live.kind()).await?;
    let Some(resource) = resource.filter(|_| marks::is_hook(live)) else {
        return Ok(None);
    };
    let client = cluster.client();
    let mut keepers = charts
        .iter()
        .filter_map(|(namespace, name)| keeper(client, name, namespace).ok());
    let owner = keepers.find(|keeper| marks::other_owner(live, Some(&keeper.id)).is_none());
    let (staying, redactor) = (HashSet::new(), Redactor::default().about(live));
    let gate = Gate::new(
        client,
        owner.as_ref().map(|owner| &owner.id),
        DataPolicy::Protect,
        &staying,
    );
    match gate.ask(&resource, live, Purpose::ClearHook).await? {
        Ok(deletion) => {
            deletion
                .complete(client, &Waiter::new(client, None, &redactor, waiting))
                .await?
        }
        Err(reason) => return Ok(Some(reason)),
    }
    Ok(None)
}
