//! Objects that are resources of their own, as in Terraform and Pulumi. There is no record, label or lock: the front
//! end's state says what is ours, and deleting the resource deletes the object.

mod catalogs;
mod change;
mod check;
mod condition;
mod drift;
mod fill;
mod frozen;
mod preview;

use std::sync::Arc;

pub use catalogs::Catalogs;
pub use change::{Waiting, Written};
pub use check::Checker;
pub use condition::unmet_condition;
use dunnage_cluster::{Client, Discovery, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic};
pub use fill::fill;
pub use frozen::is_replacement_likely;
pub use preview::Preview;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard, OnceCell};

use crate::fields::MANAGER;
use crate::redact::Redactor;
use crate::wanted::{Resolver, Wanted};
use crate::write::{Existing, Writer};
use crate::{Fallible, IgnoreRule, kinds};

/// One cluster's objects. What it learns of the cluster is kept from call to call.
pub struct Objects {
    client: Client,
    discovery: Mutex<Option<Discovery>>,
    identity: OnceCell<Option<String>>,
}

/// An object as its user wrote it, and how to apply it.
#[derive(Clone)]
pub struct Manifest {
    pub object: Object,
    /// For an object of a namespaced kind that names none.
    pub default_namespace: String,
    pub manager: Arc<str>,
    pub force_conflicts: bool,
    pub ignored: Vec<IgnoreRule>,
    /// Whether an update takes over the fields that another deployment tool applied.
    pub adopts: bool,
}

/// Narrows a list.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub labels: Option<&'a str>,
    pub fields: Option<&'a str>,
}

impl Manifest {
    pub fn new(object: Object, default_namespace: &str) -> Manifest {
        let (default_namespace, manager) = (default_namespace.into(), MANAGER.into());
        Manifest {
            object,
            default_namespace,
            manager,
            force_conflicts: false,
            ignored: Vec::new(),
            adopts: false,
        }
    }

    /// Whether its manager has yet to apply the object, and so has another tool's fields to take over.
    pub fn is_new_to(&self, live: &Object) -> bool {
        let entries = live.root.items_at(&["metadata", "managedFields"]);
        !entries
            .iter()
            .any(|entry| entry.str_at(&["manager"]) == Some(&self.manager))
    }

    fn existing(&self, live: &Object) -> Existing {
        Existing {
            object: live.clone(),
            is_adopted: self.adopts,
        }
    }

    fn redactor(&self) -> Redactor {
        Redactor::default().about(&self.object)
    }
}

impl Objects {
    pub fn new(client: Client) -> Objects {
        Objects {
            client,
            discovery: Mutex::default(),
            identity: OnceCell::new(),
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// What tells this cluster from any other, even one at the same address: the UID of `kube-system`.
    /// It is `None` for a user who may not read that.
    pub async fn identity(&self) -> Result<Option<&str>, Diagnostic> {
        let read = async || match self
            .client
            .get(&kinds::namespaces(), &kinds::namespace_id("kube-system"))
            .await
        {
            Err(error) if error.has_code(403) => Ok(None),
            found => found.map(|found| found.map(|namespace| kinds::uid(&namespace).to_owned())),
        };
        Ok(self.identity.get_or_try_init(read).await?.as_deref())
    }

    /// The kind at this version if that is served, or else at another. `None` if the cluster has no such kind.
    pub async fn resource(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Resource>, Diagnostic> {
        let discovery = self.discovery_of(api_version, kind).await?;
        if discovery.is_down(api_version) {
            // Taking it for absent would make its objects look deleted.
            return Err(Diagnostic::error(
                Code::Server,
                format!("the cluster is not answering for {api_version}"),
            ));
        }
        Ok(discovery.nearest(api_version, kind).cloned())
    }

    /// `None` also where the kind is gone.
    pub async fn get(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Object>, Diagnostic> {
        let Some(resource) = self.resource(api_version, kind).await? else {
            return Ok(None);
        };
        Ok(self
            .client
            .get(&resource, &resource.id(namespace, name))
            .await?)
    }

    /// An empty namespace means all of them.
    pub async fn list(
        &self,
        resource: &Resource,
        namespace: &str,
        filter: Filter<'_>,
    ) -> Result<Vec<Object>, Diagnostic> {
        let selectors = [
            ("labelSelector", filter.labels),
            ("fieldSelector", filter.fields),
        ];
        let given = selectors
            .into_iter()
            .filter_map(|(name, selector)| Some((name, selector?)));
        Ok(self
            .client
            .list(
                given.fold(resource.list(namespace), |it, (name, selector)| {
                    it.with(name, selector)
                }),
            )
            .await?)
    }

    async fn discovery(&self) -> Result<MappedMutexGuard<'_, Discovery>, Diagnostic> {
        let mut known = self.discovery.lock().await;
        if known.is_none() {
            *known = Some(Discovery::read(&self.client).await?);
        }
        Ok(MutexGuard::map(known, Option::get_or_insert_default))
    }

    /// A kind that was not served may be by now.
    async fn discovery_of(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<MappedMutexGuard<'_, Discovery>, Diagnostic> {
        let mut discovery = self.discovery().await?;
        if discovery.resource(api_version, kind).is_none() {
            discovery
                .refresh(&self.client, [api_version].into_iter())
                .await?;
        }
        Ok(discovery)
    }

    /// The inner error is the manifest's, and has the code `unknown-kind` if its kind is not served.
    async fn resolve(&self, manifest: &Manifest) -> Fallible<Result<Wanted, Diagnostic>> {
        let Manifest {
            object,
            default_namespace,
            ignored,
            ..
        } = manifest;
        let discovery = self
            .discovery_of(object.api_version(), object.kind())
            .await?;
        let wanted = Resolver::new(&discovery, std::iter::empty(), default_namespace, ignored)
            .resolve(object);
        Ok(wanted.map(|wanted| Wanted {
            manager: manifest.manager.clone(),
            ..wanted
        }))
    }

    fn writer(&self, manifest: &Manifest) -> Writer<'_> {
        Writer {
            client: &self.client,
            force_conflicts: manifest.force_conflicts,
        }
    }
}
