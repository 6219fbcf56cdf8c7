//! What lasts from one call to the next, and what each call has to work with.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use dunnage_engine::cluster::{Client, Cluster, prefetch};
use dunnage_engine::standalone::{self, Catalogs, Listings, Presence, Route, Stored};
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Remedy, Sources};

use tokio::runtime::Handle;
use tokio::sync::{OnceCell, SetOnce};

use super::settings::Target;
use crate::arguments::Argument;

#[derive(Default)]
pub struct Provider {
    target: OnceLock<Target>,
    settings: OnceLock<Node>,
    cluster: OnceCell<Arc<Cluster>>,
    /// This was reached before any call needed it.
    early: OnceLock<Arc<Cluster>>,
    /// Why the cluster was out of reach for the first plan. Each try takes a while.
    absence: OnceCell<Option<Diagnostic>>,
    /// Releases are refreshed through this client.
    reader: OnceLock<Client>,
    catalogs: Catalogs,
    listings: Listings,
    stop: SetOnce<()>,
}

impl Provider {
    pub fn configure(&self, target: Target, settings: Node) -> Result<(), Diagnostic> {
        _ = self.settings.set(settings);
        self.target
            .set(target)
            .map_err(|_| Diagnostic::error(Code::Protocol, "the provider is configured twice"))
    }

    /// Connects while Terraform is still working out its first calls. Only a refresh takes the
    /// connection up, since an apply may yet rewrite the kubeconfig or replace the cluster.
    pub async fn connect_early(&self) {
        if let Some(Target::Known(connection)) = self.target.get()
            && let Some(client) = Client::if_at_hand(connection).await
        {
            let cluster = self.early.get_or_init(|| Cluster::new(client).into());
            let (cluster, runtime) = (cluster.clone(), Handle::current());
            tokio::task::spawn_blocking(move || runtime.block_on(standalone::warm_up(&cluster)));
        }
    }

    /// Asks every call that is under way to end.
    pub fn stop(&self) {
        _ = self.stop.set(());
    }
}

/// One call from Terraform. It gathers what the reply will say besides its result.
pub struct Call<'a> {
    provider: &'a Provider,
    pub sources: Arc<Sources>,
    diagnostics: RefCell<Vec<Diagnostic>>,
    secrets: RefCell<Vec<String>>,
}

impl<'a> Call<'a> {
    pub fn new(provider: &'a Provider) -> Call<'a> {
        Call {
            provider,
            sources: Arc::default(),
            diagnostics: RefCell::default(),
            secrets: RefCell::default(),
        }
    }

    /// Gives `None` while a setting is unknown.
    pub async fn cluster(&self) -> Result<Option<&'a Cluster>, Diagnostic> {
        match self.provider.target.get() {
            Some(Target::Unknown) => Ok(None),
            Some(Target::Known(connection)) => {
                let connect = async || Client::new(connection).await.map(Cluster::new).map(Arc::new);
                Ok(Some(self.provider.cluster.get_or_try_init(connect).await?))
            }
            Some(Target::Unset) | None => Err(Diagnostic::error(Code::Usage, "the provider's settings name no cluster")
                .help("set `config_path` or `host`, or else KUBE_CONFIG_PATH or KUBE_HOST; KUBECONFIG is not read")),
        }
    }

    /// Like [`Call::cluster`], in a process that refreshes, and so writes nothing.
    pub async fn cluster_for_refresh(&self) -> Result<Option<&'a Cluster>, Diagnostic> {
        if let Some(early) = self.provider.early.get() {
            _ = self.provider.cluster.set(early.clone());
        }
        self.cluster().await
    }

    pub async fn known_cluster(&self) -> Result<&'a Cluster, Diagnostic> {
        self.cluster().await?.ok_or_else(|| {
            Diagnostic::error(Code::Usage, "the cluster cannot be read, since the provider's settings are not known yet")
                .help("apply what they come from first; a data source waits for that if its `depends_on` names it")
        })
    }

    /// The cluster, for a plan that can do without. One that is out of reach may be made by this
    /// very run.
    pub async fn cluster_if_up(&self) -> Result<Option<&'a Cluster>, Diagnostic> {
        let try_once = async || {
            let reach = async {
                let Some(cluster) = self.cluster().await? else {
                    return Ok(());
                };
                cluster.identity().await.map(drop)
            };
            let is_absence = |error: &Diagnostic| {
                error.code == Code::Unreachable
                    || (error.code == Code::Kubeconfig && self.lacks_kubeconfig())
            };
            reach.await.err().filter(is_absence)
        };
        let Some(absence) = self.provider.absence.get_or_init(try_once).await else {
            return self.cluster().await;
        };
        self.report([
            Diagnostic::warning(Code::NoCluster, "Planned without the cluster")
                .help(&absence.message),
        ]);
        Ok(None)
    }

    /// Refreshes a release through a client that shares its reads. Terraform starts the provider
    /// anew before it writes, so the plans of this process can share them too.
    pub async fn refreshing<T>(&self, cluster: &Cluster, work: impl AsyncFnOnce(Client) -> T) -> T {
        let is_first = self
            .provider
            .reader
            .set(cluster.client().sharing_reads())
            .is_ok();
        let client = self.planning_client(cluster);
        let ahead = async {
            if is_first {
                prefetch(&client).await;
            }
        };
        tokio::join!(work(client.clone()), ahead).0
    }

    pub fn planning_client(&self, cluster: &Cluster) -> Client {
        self.provider
            .reader
            .get()
            .unwrap_or(cluster.client())
            .clone()
    }

    fn lacks_kubeconfig(&self) -> bool {
        let Some(Target::Known(connection)) = self.provider.target.get() else {
            return false;
        };
        matches!(&connection.kubeconfigs, dunnage_engine::cluster::Kubeconfigs::Files(paths) if paths.iter().any(|path| !path.exists()))
    }

    /// The provider block, which is empty until the provider is configured.
    pub fn settings(&self) -> Argument<'a> {
        Argument::root(self.provider.settings.get().unwrap_or(&Node::NULL))
    }

    pub fn catalogs(&self) -> &'a Catalogs {
        &self.provider.catalogs
    }

    /// Finds an object for a read. Terraform starts the provider anew before it writes, so the
    /// reads of one process may share their requests.
    pub async fn refresh(
        &self,
        cluster: &Cluster,
        stored: Stored<'_>,
        route: Option<&Route>,
    ) -> Result<Presence, Diagnostic> {
        standalone::refresh(cluster, stored, route, &self.provider.listings).await
    }

    /// Adds to the reply. It takes errors too, since a result may have to go back along with them.
    pub fn report(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.diagnostics.borrow_mut().extend(diagnostics);
    }

    /// Keeps each string in this tree out of the reply's messages.
    pub fn conceal(&self, tree: &Node) {
        self.secrets
            .borrow_mut()
            .extend(tree.as_str().map(Into::into));
        tree.items().iter().for_each(|item| self.conceal(item));
        tree.entries()
            .iter()
            .for_each(|(_, value)| self.conceal(value));
    }

    /// Gives what was reported, and the texts that no message may quote.
    pub fn into_findings(self) -> (Vec<Diagnostic>, Vec<String>) {
        (self.diagnostics.into_inner(), self.secrets.into_inner())
    }

    /// Ends when Terraform asks the provider to stop.
    pub async fn stopped(&self) {
        self.provider.stop.wait().await;
    }

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        unless(self.stopped(), work).await
    }
}

pub async fn unless<T>(
    stop: impl Future<Output = ()>,
    work: impl Future<Output = Fallible<T>>,
) -> Fallible<T> {
    tokio::select! {
        biased;
        () = stop => Err(Diagnostic::error(Code::Interrupted, "stopped on request").remedy(Remedy::RunAgain).into()),
        outcome = work => outcome,
    }
}
