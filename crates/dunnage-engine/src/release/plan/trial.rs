//! Has the server judge an object whose namespace may be yet to come.

use std::collections::HashSet;

use dunnage_cluster::Error;
use dunnage_syntax::Fallible;

use crate::object::cause::Cause;
use crate::object::desired::DesiredObject;
use crate::object::write::Writer;
use crate::release::handle::Release;

/// Finds what is wrong with an object in itself. It may be tried in another namespace than its own,
/// so nothing that admission says of it counts.
pub(super) async fn flaw_in(
    release: &Release,
    new_namespaces: &HashSet<String>,
    desired: &DesiredObject,
) -> Fallible<Option<Error>> {
    if !desired.is_served() {
        return Ok(None);
    }
    let candidates = [desired.id.namespace.as_str(), release.namespace()];
    let namespace = candidates
        .into_iter()
        .find(|name| !new_namespaces.contains(*name))
        .unwrap_or("default");
    let writer = Writer {
        client: &release.client,
        force_conflicts: false,
    };
    let Err(error) = writer.try_as_new(desired, namespace).await else {
        return Ok(None);
    };
    let Some(cause) = Cause::behind(&error) else {
        return Err(error.into());
    };
    let is_flaw =
        cause.is_flaw() || (cause == Cause::NoPermission && namespace == desired.id.namespace);
    Ok(is_flaw.then_some(error))
}
