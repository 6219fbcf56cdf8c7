//! Decides whether a record outlives its release. Data that stays may have been made with the
//! generated passwords.

use std::collections::{BTreeSet, HashSet};

use dunnage_cluster::Error;
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Diagnostic;

use super::store::{Entry, Record};
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::marks::{self, ReleaseId};

/// Adds those of the objects that are marked to be kept.
pub(crate) fn add_kept<'a>(
    kept: &mut Vec<Entry>,
    objects: impl Iterator<Item = &'a Object>,
    default_namespace: &str,
) {
    for object in objects.filter(|object| kinds::is_kept(object) && !object.name().is_empty()) {
        let mut entry = Entry::new(object, 0);
        if entry.namespace.is_empty() {
            entry.namespace = default_namespace.into();
        }
        if !kept.contains(&entry) {
            kept.push(entry);
        }
    }
}

/// Finds what may need the record's generated values once the objects in `going` are deleted. An
/// entry with no name stands for the claims of a namespace that cannot be listed.
///
/// StatefulSets, hooks and operators all make claims that are no members. So any claim in the
/// release's namespaces counts, unless its marks say that it is another's.
pub(crate) async fn needing_generated_values(
    cluster: &Cluster,
    release: &ReleaseId,
    record: &Record,
    going: &HashSet<ObjectId>,
) -> Result<Vec<Entry>, Diagnostic> {
    let mut remains = Vec::new();
    if record.generated().is_empty() {
        return Ok(remains);
    }
    let stays =
        |id: &ObjectId| !going.contains(id) && !going.contains(&kinds::namespace_id(&id.namespace));
    for entry in record
        .kept
        .iter()
        .filter(|entry| !entry.name.is_empty() && stays(&entry.id()))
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
            remains.push(entry.clone());
        }
    }
    let entries = || record.inventory.iter().chain(&record.kept);
    // An operator may name its claims after anything. A Pulumi chart's members are not known here.
    let has_operator = entries().any(|entry| kinds::is_custom(&entry.api_version));
    let makes_claims = has_operator
        || record.owner.is_some()
        || entries().any(|entry| entry.kind == "StatefulSet" || entry.name.is_empty());
    let may_be_ours = |claim: &&Object| {
        let instance = claim.label("app.kubernetes.io/instance");
        marks::other_owner(claim, Some(release)).is_none()
            && (has_operator || instance.is_none_or(|name| name.contains(&release.instance)))
            && !kinds::is_terminating(claim)
            && stays(&claim.id())
    };
    let namespaces: BTreeSet<&String> = entries()
        .map(|entry| &entry.namespace)
        .chain([&release.namespace])
        .collect();
    for namespace in namespaces
        .into_iter()
        .filter(|name| !name.is_empty() && stays(&kinds::namespace_id(name)))
    {
        match cluster
            .client()
            .list(kinds::claims().list(namespace).metadata_only())
            .await
        {
            Ok(claims) => remains.extend(
                claims
                    .iter()
                    .filter(may_be_ours)
                    .map(|claim| Entry::new(claim, 0)),
            ),
            Err(error) if Cause::behind(&error) == Some(Cause::NoPermission) && !makes_claims => {}
            Err(Error::Refused(_)) => {
                let (api_version, kind) = (kinds::claims().api_version, kinds::claims().kind);
                remains.push(Entry {
                    api_version,
                    kind,
                    namespace: namespace.clone(),
                    name: String::new(),
                    wave: 0,
                    is_chart_crd: false,
                    run: None,
                });
            }
            Err(error) => return Err(error.into()),
        }
    }
    let mut seen = HashSet::new();
    remains.retain(|entry| seen.insert(entry.id()));
    Ok(remains)
}

/// Names one of the remains, for people.
pub(super) fn describe(entry: &Entry) -> String {
    if entry.name.is_empty() {
        format!(
            "claims in namespace {}, which cannot be listed,",
            entry.namespace
        )
    } else {
        entry.id().to_string()
    }
}
