//! Reads what the cluster would delete along with an object.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use dunnage_cluster::{CONCURRENCY, Client, Discovery, Error, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::Diagnostic;
use futures::{StreamExt, stream};
use tokio::sync::Mutex;

use super::claims::{self, Claim, may_take_claims};
use crate::kinds;
use crate::object::cause::Cause;

/// What goes with an object, or else why that cannot be known.
pub(super) type Dependents = Result<Vec<Object>, String>;

type Claims = Result<Rc<[Claim]>, Error>;

pub(super) struct Survey<'a> {
    client: &'a Client,
    /// The claims of each namespace are read once, however many objects may own them.
    claims: Mutex<HashMap<String, Claims>>,
}

/// Whether the survey may find anything. For other objects, a preview of a deletion needs no
/// request.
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
            claims: Mutex::default(),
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
            self.objects_of_crd(live).await
        } else if may_take_claims(live) || kinds::is_custom(live.api_version()) {
            self.claims_of(std::slice::from_ref(live), live.namespace())
                .await
        } else {
            Ok(Ok(Vec::new()))
        }
    }

    /// The Pods that a StatefulSet's successor could neither adopt nor, since it needs their names,
    /// do without.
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

    /// Gives the claims that go when a StatefulSet is scaled from `live` to `after`.
    pub(super) async fn claims_dropped(
        &self,
        live: &Object,
        after: &Object,
    ) -> Result<Dependents, Error> {
        let dropped = claims::dropped_ordinals(live, after);
        if dropped.iter().all(Range::is_empty) {
            return Ok(Ok(Vec::new()));
        }
        let is_dropped = |claim: &Claim| {
            claims::ordinal(&claim.object, after)
                .is_some_and(|ordinal| dropped.iter().any(|range| range.contains(&ordinal)))
        };
        self.claims_where(live.namespace(), is_dropped)
            .await
            .map(Ok)
            .or_else(unreadable)
    }

    /// Gives a CRD's objects, and the claims that those own.
    async fn objects_of_crd(&self, crd: &Object) -> Result<Dependents, Error> {
        let Some(resource) = kinds::served_by(crd).next() else {
            return Ok(Err(
                "it serves no version, so its objects cannot be listed".into()
            ));
        };
        match self.list([&resource].into_iter(), "").await? {
            Ok(objects) if !objects.is_empty() => Ok(self
                .claims_of(&objects, "")
                .await?
                .map(|claims| [objects, claims].concat())),
            none => Ok(none),
        }
    }

    async fn claims_of(&self, doomed: &[Object], namespace: &str) -> Result<Dependents, Error> {
        match self
            .claims_where(namespace, |claim| {
                doomed.iter().any(|owner| claim.goes_with(owner))
            })
            .await
        {
            // Few custom objects own claims, so deleting one needs no permission to list them.
            Err(error)
                if Cause::behind(&error) == Some(Cause::NoPermission)
                    && !doomed.iter().any(may_take_claims) =>
            {
                Ok(Ok(Vec::new()))
            }
            found => found.map(Ok).or_else(unreadable),
        }
    }

    async fn claims_where(
        &self,
        namespace: &str,
        test: impl Fn(&Claim) -> bool,
    ) -> Result<Vec<Object>, Error> {
        let mut known = self.claims.lock().await;
        if !known.contains_key(namespace) {
            known.insert(namespace.into(), claims::read(self.client, namespace).await);
        }
        let claims = known[namespace].clone()?;
        Ok(claims
            .iter()
            .filter(|claim| test(claim))
            .map(|claim| claim.object.clone())
            .collect())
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
    claims::references(object)
        .iter()
        .any(|reference| reference.str_at(&["uid"]) == Some(kinds::uid(owner)))
}
