use std::fmt::Display;
use std::sync::Arc;

use dunnage_cluster::{Client, Discovery, Error, Request, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep};

use super::identity::Remembered;
use crate::kinds;
use crate::object::desired::{DesiredObject, Resolver};
use crate::object::fields::IgnoreRule;
use crate::object::retry::RETRY_PAUSE;

/// One cluster. Its discovery and its identity are kept from call to call.
pub struct Cluster {
    client: Client,
    discovery: Mutex<Option<Arc<Discovery>>>,
    identity: OnceCell<Option<String>>,
}

/// Narrows a list.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub labels: Option<&'a str>,
    pub fields: Option<&'a str>,
}

impl Cluster {
    pub fn new(client: Client) -> Cluster {
        Cluster {
            client,
            discovery: Mutex::default(),
            identity: OnceCell::new(),
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The UID of `kube-system` tells this cluster from any other, even one at the same address.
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

    /// All that the server says of its own version.
    pub async fn version_info(&self) -> Result<Node, Diagnostic> {
        Ok(self.client.send(&Request::at("/version")).await?.body)
    }

    /// Gives a warning if the state of `what` is of another cluster. It then counts as absent, and
    /// its namesake here, whose UID is `found`, must be left alone.
    pub async fn check_identity(
        &self,
        remembered: Remembered<'_>,
        found: Option<&str>,
        what: impl Display,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let server = self.client.destination().server.to_string();
        Ok(remembered.mismatch(self.identity().await?, found, what, &server))
    }

    /// Gives the kind at this version if that is served, or else at another. It is `None` if the
    /// cluster has no such kind.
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

    /// There is no object, too, where the kind is gone.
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
                given.fold(resource.list(namespace), |request, (name, selector)| {
                    request.with(name, selector)
                }),
            )
            .await?)
    }

    pub(crate) async fn discovery(&self) -> Result<Arc<Discovery>, Error> {
        self.refresh([]).await
    }

    /// Gives the discovery that has been read, and asks nothing.
    pub(crate) async fn known_discovery(&self) -> Option<Arc<Discovery>> {
        self.discovery.lock().await.clone()
    }

    /// Asks anew about these group versions. The summary that discovery begins with lags behind a
    /// new CRD.
    pub(crate) async fn refresh(
        &self,
        api_versions: impl IntoIterator<Item = &str>,
    ) -> Result<Arc<Discovery>, Error> {
        let mut known = self.discovery.lock().await;
        let discovery = match &mut *known {
            Some(discovery) => discovery,
            None => known.insert(Arc::new(Discovery::read(&self.client).await?)),
        };
        let mut api_versions = api_versions.into_iter().peekable();
        if api_versions.peek().is_some() {
            Arc::make_mut(discovery)
                .refresh(&self.client, api_versions)
                .await?;
        }
        Ok(discovery.clone())
    }

    /// A kind that was not served may be by now.
    async fn discovery_of(&self, api_version: &str, kind: &str) -> Result<Arc<Discovery>, Error> {
        let is_known = self
            .discovery()
            .await?
            .resource(api_version, kind)
            .is_some();
        self.refresh((!is_known).then_some(api_version)).await
    }

    /// Makes an object into what is sent, waiting until `deadline` for its kind to be served. The
    /// inner error is the manifest's, and has the code `unknown-kind` if the kind is still not
    /// served.
    pub(crate) async fn resolve(
        &self,
        object: &Object,
        default_namespace: &str,
        ignored: &[IgnoreRule],
        deadline: Instant,
    ) -> Fallible<Result<DesiredObject, Diagnostic>> {
        loop {
            let discovery = self
                .discovery_of(object.api_version(), object.kind())
                .await?;
            match Resolver::new(&discovery, std::iter::empty(), default_namespace, ignored)
                .resolve(object)
            {
                Err(error) if error.code == Code::UnknownKind && Instant::now() < deadline => {
                    sleep(RETRY_PAUSE).await
                }
                resolved => return Ok(resolved),
            }
        }
    }
}
