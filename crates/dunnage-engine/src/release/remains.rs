//! Decides whether a record outlives its release. Data that stays may have been made with the generated passwords.

use std::collections::{BTreeSet, HashSet};

use dunnage_cluster::Error;
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Diagnostic;

use super::store::{Entry, Record};
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::marks::{self, ReleaseId};

/// Names something that may need the record's generated values once the objects in `going` are deleted.
///
/// StatefulSets, hooks and operators all make claims that are no members. So any claim in the release's namespaces
/// counts, unless its marks say that it is another's. `instance` is the name that the chart knows the release by.
pub(crate) async fn needing_generated_values(
    cluster: &Cluster,
    release: &ReleaseId,
    instance: &str,
    record: &Record,
    going: &HashSet<ObjectId>,
) -> Result<Option<String>, Diagnostic> {
    if record.generated().is_empty() {
        return Ok(None);
    }
    for entry in record
        .kept
        .iter()
        .filter(|entry| !going.contains(&entry.id()))
    {
        let found = cluster
            .get(
                &entry.api_version,
                &entry.kind,
                &entry.namespace,
                &entry.name,
            )
            .await;
        // What cannot be read may still be there.
        if found.map_or(true, |found| {
            found.is_some_and(|live| !kinds::is_terminating(&live))
        }) {
            return Ok(Some(entry.id().to_string()));
        }
    }
    let namespaces = record
        .inventory
        .iter()
        .map(|entry| &entry.namespace)
        .chain([&release.namespace]);
    let namespaces: BTreeSet<&String> = namespaces
        .filter(|name| !name.is_empty() && !going.contains(&kinds::namespace_id(name)))
        .collect();
    let may_be_ours = |claim: &&Object| {
        marks::other_owner(claim, Some(release)).is_none()
            && claim
                .label("app.kubernetes.io/instance")
                .is_none_or(|name| name.contains(instance))
            && !kinds::is_terminating(claim)
            && !going.contains(&claim.id())
    };
    let makes_claims =
        |entry: &Entry| entry.kind == "StatefulSet" || kinds::is_custom(&entry.api_version);
    for namespace in namespaces {
        match cluster
            .client()
            .list(kinds::claims().list(namespace).metadata_only())
            .await
        {
            Ok(claims) => {
                if let Some(claim) = claims.iter().find(may_be_ours) {
                    return Ok(Some(claim.id().to_string()));
                }
            }
            Err(error)
                if Cause::behind(&error) == Some(Cause::NoPermission)
                    && !record.inventory.iter().any(makes_claims) => {}
            Err(Error::Refused(_)) => {
                return Ok(Some(format!(
                    "claims in namespace {namespace}, which cannot be listed,"
                )));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(None)
}
