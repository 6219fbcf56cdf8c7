//! Finds the claims that the cluster would delete along with an object, or with some of a
//! StatefulSet's Pods.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use dunnage_cluster::{Client, Discovery, Error};
use dunnage_manifest::Object;
use dunnage_syntax::Node;

use crate::kinds;

pub(super) struct Claim {
    pub object: Object,
    /// These are the UIDs of its owners, of theirs, and so on.
    owners: HashSet<String>,
}

impl Claim {
    pub(super) fn goes_with(&self, doomed: &Object) -> bool {
        // The controller makes a StatefulSet the owner of its claims, though perhaps not until
        // later.
        self.owners.contains(kinds::uid(doomed))
            || (may_take_claims(doomed) && ordinal(&self.object, doomed).is_some())
    }
}

/// Whether the object is a StatefulSet that has its claims deleted with it.
pub(super) fn may_take_claims(object: &Object) -> bool {
    deletes_claims(object, "whenDeleted")
}

/// Gives the ordinals whose claims the controller deletes when a StatefulSet goes from `live` to
/// `after`.
pub(super) fn dropped_ordinals(live: &Object, after: &Object) -> [Range<i64>; 2] {
    if !deletes_claims(after, "whenScaled") {
        return Default::default();
    }
    let [old, new] = [live, after].map(|set| {
        let number = |keys: &[&str]| set.root.at(keys).and_then(Node::as_int);
        let start = number(&["spec", "ordinals", "start"]).unwrap_or(0);
        start..start.saturating_add(number(&["spec", "replicas"]).unwrap_or(1))
    });
    [
        old.start..new.start.min(old.end),
        new.end.max(old.start)..old.end,
    ]
}

/// Gives the ordinal of the Pod that a StatefulSet made the claim for, if it made it.
pub(super) fn ordinal(claim: &Object, set: &Object) -> Option<i64> {
    set.root
        .items_at(&["spec", "volumeClaimTemplates"])
        .iter()
        .find_map(|template| {
            let prefix = format!(
                "{}-{}-",
                template.str_at(&["metadata", "name"])?,
                set.name()
            );
            claim
                .name()
                .strip_prefix(&prefix)?
                .parse::<u32>()
                .ok()
                .map(Into::into)
        })
}

fn deletes_claims(object: &Object, when: &str) -> bool {
    object.is("apps", "StatefulSet")
        && object.text(&["spec", "persistentVolumeClaimRetentionPolicy", when]) == "Delete"
        && !object
            .root
            .items_at(&["spec", "volumeClaimTemplates"])
            .is_empty()
}

/// Reads the claims of a namespace, or of all of them for "", and follows their owners as far as
/// the user may read.
pub(super) async fn read(client: &Client, namespace: &str) -> Result<Rc<[Claim]>, Error> {
    let objects = client
        .list(kinds::claims().list(namespace).metadata_only())
        .await?;
    let has_owners = objects.iter().any(|claim| !references(claim).is_empty());
    let discovery = if has_owners {
        Discovery::read(client).await?
    } else {
        Discovery::default()
    };
    let mut owners_of: HashMap<String, Vec<Node>> = HashMap::new();
    let mut claims = Vec::new();
    for object in objects {
        let (mut owners, mut open) = (HashSet::new(), references(&object).to_vec());
        while let Some(reference) = open.pop() {
            let field = |name| reference.str_at(&[name]).unwrap_or_default();
            if !owners.insert(field("uid").to_owned()) {
                continue;
            }
            if !owners_of.contains_key(field("uid")) {
                let owner = match discovery.nearest(field("apiVersion"), field("kind")) {
                    Some(resource) => {
                        client
                            .get(resource, &resource.id(object.namespace(), field("name")))
                            .await
                    }
                    None => Ok(None),
                };
                let owner = owner.or_else(|error| {
                    if error.has_code(403) {
                        Ok(None)
                    } else {
                        Err(error)
                    }
                })?;
                owners_of.insert(
                    field("uid").into(),
                    owner
                        .map(|owner| references(&owner).to_vec())
                        .unwrap_or_default(),
                );
            }
            open.extend(owners_of[field("uid")].iter().cloned());
        }
        claims.push(Claim { object, owners });
    }
    Ok(claims.into())
}

pub(super) fn references(object: &Object) -> &[Node] {
    object.root.items_at(&["metadata", "ownerReferences"])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::sample;

    #[test]
    fn only_a_scale_down_with_the_policy_drops_claims() {
        let set = |spec: &str, policy| {
            let policy = format!("persistentVolumeClaimRetentionPolicy: {{whenScaled: {policy}}}");
            sample(
                "StatefulSet",
                "",
                &format!("spec: {{{policy}, volumeClaimTemplates: [{{}}], {spec}}}"),
            )
        };
        for (after, policy, expected) in [
            ("replicas: 1", "Delete", &[1, 2][..]),
            ("", "Delete", &[1, 2]),
            ("replicas: 1", "Retain", &[]),
            ("replicas: 5", "Delete", &[]),
            ("replicas: 1, ordinals: {start: 1}", "Delete", &[0, 2]),
            ("replicas: 3, ordinals: {start: 9}", "Delete", &[0, 1, 2]),
        ] {
            let dropped = dropped_ordinals(&set("replicas: 3", "Retain"), &set(after, policy));
            assert_eq!(
                dropped.into_iter().flatten().collect::<Vec<_>>(),
                expected,
                "{after}"
            );
        }
    }
}
