//! Reads what the cluster would delete along with an object.

use std::cell::RefCell;
use std::collections::HashMap;

use dunnage_cluster::{CONCURRENCY, Client, Discovery, Error, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::Diagnostic;
use futures::{StreamExt, stream};

use crate::kinds;
use crate::object::cause::Cause;

/// What goes with an object, or else why that cannot be known.
pub(super) type Dependents = Result<Vec<Object>, String>;

pub(super) struct Survey<'a> {
    client: &'a Client,
    /// The claims of each namespace are read once, however many objects may own them.
    claims: RefCell<HashMap<String, Result<Vec<Object>, Error>>>,
}

/// Whether the object is a StatefulSet that has its claims deleted with it.
pub(super) fn may_take_claims(object: &Object) -> bool {
    object.is("apps", "StatefulSet")
        && object.text(&[
            "spec",
            "persistentVolumeClaimRetentionPolicy",
            "whenDeleted",
        ]) == "Delete"
        && !object
            .root
            .items_at(&["spec", "volumeClaimTemplates"])
            .is_empty()
}

/// Whether the survey may find anything. For other objects, a preview of a deletion needs no request.
pub fn may_take_objects(object: &Object) -> bool {
    let id = object.id();
    kinds::is_namespace(&id)
        || kinds::is_crd(&id)
        || object.is("apps", "StatefulSet")
        || kinds::is_custom(object.api_version())
}

impl Survey<'_> {
    pub(super) fn new(client: &Client) -> Survey<'_> {
        Survey {
            client,
            claims: RefCell::default(),
        }
    }

    /// The outer error is a cluster that cannot be reached.
    pub(super) async fn dependents(&self, live: &Object) -> Result<Dependents, Error> {
        let id = live.id();
        if kinds::is_namespace(&id) {
            // Any kind may have come since the caller last asked.
            let discovery = Discovery::read(self.client).await?;
            if let Some(api_version) = discovery.unreadable().next() {
                return Ok(Err(format!(
                    "the cluster is not answering for {api_version}"
                )));
            }
            self.list(
                discovery.listable().filter(|resource| resource.namespaced),
                &id.name,
            )
            .await
        } else if kinds::is_crd(&id) {
            match kinds::served_by(live).next() {
                Some(resource) => self.list([&resource].into_iter(), "").await,
                None => Ok(Err(
                    "it serves no version, so its objects cannot be listed".into()
                )),
            }
        } else if may_take_claims(live)
            || (kinds::is_custom(live.api_version()) && !id.namespace.is_empty())
        {
            self.claims_of(live).await
        } else {
            Ok(Ok(Vec::new()))
        }
    }

    /// The Pods that a StatefulSet's successor could neither adopt nor, since it needs their names, do without.
    pub(super) async fn stranded_pods(
        &self,
        live: &Object,
        successor: &Object,
    ) -> Result<Dependents, Error> {
        let labels = successor.root.at(&["spec", "selector", "matchLabels"]);
        if labels.is_none_or(|labels| kinds::selects(labels, live)) {
            return Ok(Ok(Vec::new()));
        }
        self.pods_of(live).await
    }

    pub(super) async fn pods_of(&self, live: &Object) -> Result<Dependents, Error> {
        let pods = self
            .list([&kinds::pods()].into_iter(), live.namespace())
            .await?;
        Ok(pods.map(|pods| {
            pods.into_iter()
                .filter(|pod| is_owned_by(pod, live))
                .collect()
        }))
    }

    async fn claims_of(&self, owner: &Object) -> Result<Dependents, Error> {
        let namespace = owner.namespace();
        let known = self.claims.borrow().get(namespace).cloned();
        let claims = match known {
            Some(claims) => claims,
            None => {
                self.client
                    .list(kinds::claims().list(namespace).metadata_only())
                    .await
            }
        };
        self.claims
            .borrow_mut()
            .insert(namespace.into(), claims.clone());
        match claims {
            Ok(claims) => {
                let goes_along =
                    |claim: &Object| is_owned_by(claim, owner) || is_from_template(claim, owner);
                Ok(Ok(claims.into_iter().filter(goes_along).collect()))
            }
            // Few custom objects own claims, so deleting one needs no permission to list them.
            Err(error)
                if Cause::behind(&error) == Some(Cause::NoPermission)
                    && !may_take_claims(owner) =>
            {
                Ok(Ok(Vec::new()))
            }
            Err(error) => unreadable(error),
        }
    }

    async fn list(
        &self,
        resources: impl Iterator<Item = &Resource>,
        namespace: &str,
    ) -> Result<Dependents, Error> {
        let lists = stream::iter(resources)
            .map(|resource| self.client.list(resource.list(namespace).metadata_only()));
        let mut found = Vec::new();
        for listed in lists.buffered(CONCURRENCY).collect::<Vec<_>>().await {
            match listed {
                Ok(objects) => found.extend(objects),
                // A kind that is not served, or that is never stored, has no objects to lose.
                Err(error) if error.has_code(404) || error.has_code(405) => {}
                Err(error) => return unreadable(error),
            }
        }
        Ok(Ok(found))
    }
}

fn unreadable(error: Error) -> Result<Dependents, Error> {
    match error {
        Error::Refused(_) => Ok(Err(Diagnostic::from(error).message.clone())),
        error => Err(error),
    }
}

fn is_owned_by(object: &Object, owner: &Object) -> bool {
    let references = object.root.items_at(&["metadata", "ownerReferences"]);
    references
        .iter()
        .any(|reference| reference.str_at(&["uid"]) == Some(kinds::uid(owner)))
}

/// The controller makes the StatefulSet the owner of such a claim, though perhaps not until later.
fn is_from_template(claim: &Object, owner: &Object) -> bool {
    let is_its_name = |template: &str| {
        let ordinal = claim
            .name()
            .strip_prefix(&format!("{template}-{}-", owner.name()));
        ordinal.is_some_and(|ordinal| ordinal.parse::<u32>().is_ok())
    };
    let templates = owner
        .root
        .items_at(&["spec", "volumeClaimTemplates"])
        .iter();
    may_take_claims(owner)
        && templates
            .filter_map(|template| template.str_at(&["metadata", "name"]))
            .any(is_its_name)
}
