//! What one provider process knows: its settings, its cluster, and what it has seen in this run.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use dunnage_engine::cluster::{Client, Cluster};
use dunnage_engine::external::Rollout;
use dunnage_engine::kinds;
use dunnage_engine::standalone::{Catalogs, Successor};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Fallible, Sources};
use tokio::sync::watch;

use crate::config::Config;
use crate::package::Package;
use crate::props::Props;
use crate::rendered::Render;
use crate::reporter::Reporter;
use crate::wire::messages::{ConfigureRequest, ConfigureResponse};
use crate::wire::{Answer, Log};

/// How long a write waits for a namespace, CRD, account or webhook that another resource may be
/// about to provide.
pub const GRACE: Duration = Duration::from_secs(120);
/// How long a write may still take once the update is cancelled.
pub const LAST_WRITE: Duration = Duration::from_secs(3);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Provider {
    pub package: Package,
    config: OnceCell<Config>,
    /// The last attempt to reach the cluster.
    cluster: tokio::sync::Mutex<Option<Result<Rc<Cluster>, Diagnostic>>>,
    cancelled: watch::Sender<bool>,
    pub log: Log,
    pub sources: Arc<Sources>,
    pub catalogs: Catalogs,
    pub seen: RefCell<Seen>,
}

/// A render, and an object's index in it.
pub type Source = (Rc<Render>, usize);

#[derive(Default)]
pub struct Seen {
    pub renders: Vec<Rc<Render>>,
    /// The origin of each resource, by URN.
    pub origins: HashMap<String, Origin>,
    /// The charts that are in the program, by namespace and name.
    pub rollouts: HashMap<(String, String), Rc<Rollout>>,
    /// The URNs that are being imported.
    pub imports: HashSet<String>,
    /// The resources that are in the program, by URN. Pulumi deletes the object of one of these
    /// only to replace it.
    pub declarations: HashMap<String, Declaration>,
    /// The charts that are being removed, by namespace and name.
    pub uninstalled: Vec<(String, String)>,
    /// What a new resource has adopted, and an old one must therefore not delete.
    pub adopted: HashSet<ObjectId>,
    /// The resources that stand for each object, and go on doing so.
    pub holders: HashMap<ObjectId, Vec<Holder>>,
    /// The inputs that have put secrets into each object.
    pub secret_inputs: HashMap<ObjectId, Vec<Props>>,
    /// The outputs of each object's resources, by URN.
    pub outputs: HashMap<ObjectId, BTreeMap<String, Props>>,
    /// The secret texts that Helm releases have been given.
    pub secrets_of_releases: HashSet<String>,
    /// The objects that an SDK has had rendered and registers itself, by kind and name.
    pub invoked: HashMap<(String, String), Vec<Source>>,
    /// The files that have been written.
    pub files: HashSet<PathBuf>,
    has_warned_of_cluster: bool,
}

pub struct Holder {
    pub urn: String,
    pub manager: String,
}

/// What is known of a resource that is in the program.
#[derive(Clone, Default)]
pub struct Declaration {
    successor: Successor,
    /// The object that the resource has now, if its inputs have changed.
    pub predecessor: Option<ObjectId>,
    /// Whether the change needs a replacement. Any other replacement is one that the user has asked
    /// for.
    pub needs_replacement: bool,
    /// Whether Pulumi has checked it with no old inputs, as it does to create or replace it.
    pub starts_anew: bool,
}

impl Declaration {
    pub fn successor(&self) -> Successor {
        let mut successor = self.successor.clone();
        successor.deletes_data = !self.needs_replacement;
        successor
    }
}

impl Seen {
    /// Notes that the resource is in the program, with this manifest.
    pub fn declare(&mut self, urn: &str, manifest: &Object) -> &mut Declaration {
        let declaration = self.declarations.entry(urn.into()).or_default();
        declaration.successor = Successor::of(manifest);
        declaration
    }

    /// The secret texts that resources have put into objects of this kind and name.
    pub fn secrets_in(&self, kind: &str, name: &str) -> Vec<String> {
        let namesakes = self.secret_inputs.iter();
        let namesakes = namesakes.filter(|(id, _)| id.kind == kind && id.name == name);
        let inputs = namesakes.flat_map(|(_, inputs)| inputs);
        inputs.flat_map(Props::secret_texts).collect()
    }

    /// The field managers of the other resources that stand for the object. Old states give several
    /// resources one manager, and one that has an alias may be replaced under its old URN.
    pub fn other_holders(&self, id: &ObjectId, urn: &str, manager: &str) -> Vec<String> {
        let is_other = |holder: &&Holder| {
            let declaration = self.declarations.get(&holder.urn);
            let is_replaced = declaration.is_some_and(|declaration| declaration.starts_anew);
            holder.manager != manager || (holder.urn != urn && !is_replaced)
        };
        let others = self.holders.get(id).into_iter().flatten().filter(is_other);
        others.map(|holder| holder.manager.clone()).collect()
    }
}

/// Where an object came from.
#[derive(Clone, Default)]
pub struct Origin {
    /// The object as it was rendered, with its spans.
    pub rendered: Option<Object>,
    /// The program's file and line.
    pub place: Option<String>,
}

impl Provider {
    pub fn new(package: Package, log: Log) -> Provider {
        let (config, cluster, sources, catalogs, seen) = Default::default();
        Provider {
            package,
            config,
            cluster,
            cancelled: watch::Sender::new(false),
            log,
            sources,
            catalogs,
            seen,
        }
    }

    pub fn configure(&self, request: ConfigureRequest) -> Answer<ConfigureResponse> {
        let config = Config::read(&Props::decode(request.args.as_ref())?.root)?;
        self.config
            .set(config)
            .map_err(|_| "the provider is configured already".to_owned())?;
        Ok(ConfigureResponse {
            accept_secrets: true,
            supports_preview: true,
            supports_autonaming_configuration: true,
            ..ConfigureResponse::default()
        })
    }

    /// Without settings it knows no cluster, not even the ambient one. Nor does one that writes
    /// files.
    pub fn has_cluster(&self) -> bool {
        let config = self.config.get();
        config.is_some_and(|config| config.render_directory.is_none())
    }

    /// Whether the cluster cannot be reached, and its resources are to stay as they are.
    pub async fn skips_its_cluster(&self) -> bool {
        let config = self.config();
        config.skips_unreachable
            && !config.forgets_unreachable
            && self.has_cluster()
            && self.cluster_if_reachable().await.is_none()
    }

    pub fn config(&self) -> &Config {
        static UNSET: std::sync::LazyLock<Config> = std::sync::LazyLock::new(Config::default);
        self.config.get().unwrap_or(&UNSET)
    }

    pub fn cancel(&self) -> Answer<()> {
        self.cancelled.send_replace(true);
        Ok(())
    }

    /// Ends when the update is cancelled.
    pub async fn cancelled(&self) {
        let mut receiver = self.cancelled.subscribe();
        _ = receiver.wait_for(|&is_cancelled| is_cancelled).await;
    }

    /// Gives up on `work` when the update is cancelled. A write that is on its way gets time to be
    /// answered, so that the stack learns of it.
    pub async fn until_cancelled<T>(
        &self,
        linger: Duration,
        work: impl Future<Output = Fallible<T>>,
    ) -> Fallible<T> {
        let cancelled = async {
            self.cancelled().await;
            tokio::time::sleep(linger).await;
        };
        tokio::select! {
            outcome = work => outcome,
            () = cancelled => Err(Diagnostic::error(Code::Interrupted, "stopped on request").into()),
        }
    }

    /// Connects for work that cannot do without the cluster.
    pub async fn cluster(&self) -> Result<Rc<Cluster>, Diagnostic> {
        self.connect(true).await
    }

    /// Checks and previews can do without the cluster, since it may be one that the update has yet
    /// to make.
    pub async fn cluster_if_reachable(&self) -> Option<Rc<Cluster>> {
        if !self.has_cluster() {
            return None;
        }
        let error = match self.connect(false).await {
            Ok(cluster) => return Some(cluster),
            Err(error) => error,
        };
        if !std::mem::replace(&mut self.seen.borrow_mut().has_warned_of_cluster, true) {
            let outcome = if self.config().skips_unreachable {
                "resources stay as they are, as `skipUpdateUnreachable` asks"
            } else {
                "objects are judged without their cluster"
            };
            let warning = format!("{outcome}: {}", error.message);
            self.log.warn("", warning).await;
        }
        None
    }

    /// Gives `None` for a cluster whose objects are to be forgotten.
    pub async fn cluster_unless_lost(&self, reporter: &Reporter) -> Answer<Option<Rc<Cluster>>> {
        match self.connect(false).await {
            Ok(cluster) => Ok(Some(cluster)),
            Err(error) if self.config().forgets_unreachable => {
                reporter
                    .say(format!(
                        "dropped from the stack, as `deleteUnreachable` asks: {}",
                        error.message
                    ))
                    .await;
                Ok(None)
            }
            Err(error) => {
                let help = "if the cluster is gone for good, PULUMI_K8S_DELETE_UNREACHABLE=true forgets its objects";
                Err(reporter.describe(&[error.help(help)]).into())
            }
        }
    }

    async fn connect(&self, tries_again: bool) -> Result<Rc<Cluster>, Diagnostic> {
        let mut last = self.cluster.lock().await;
        if let Some(outcome) = last
            .as_ref()
            .filter(|outcome| outcome.is_ok() || !tries_again)
        {
            return outcome.clone();
        }
        let attempt = async {
            let config = self
                .config
                .get()
                .ok_or_else(|| Diagnostic::error(Code::Usage, "the cluster is not known yet"))?;
            let cluster = Cluster::new(Client::new(&config.connection).await?);
            cluster.identity().await?;
            Ok(Rc::new(cluster))
        };
        last.insert(attempt.await).clone()
    }

    pub fn default_namespace(&self, cluster: Option<&Cluster>) -> String {
        let contexts = cluster.map_or("default", |cluster| {
            &cluster.client().destination().namespace
        });
        self.config()
            .namespace
            .as_deref()
            .unwrap_or(contexts)
            .into()
    }

    /// The default namespace for a resource that was in `former`. Without the cluster, the
    /// context's namespace is taken to be what it was.
    pub async fn namespace_for(&self, former: Option<&str>) -> String {
        let cluster = self.cluster_if_reachable().await;
        match former {
            Some(former) if cluster.is_none() && self.config().namespace.is_none() => former.into(),
            _ => self.default_namespace(cluster.as_deref()),
        }
    }

    /// Whether the object's kind is namespaced, if anything says so yet.
    pub async fn scope_of(&self, object: &Object, cluster: Option<&Cluster>) -> Option<bool> {
        if let Some(known) = kinds::scope_of(object, self.catalogs.declared_crd(object).iter()) {
            return Some(known);
        }
        Some(
            cluster?
                .resource(object.api_version(), object.kind())
                .await
                .ok()??
                .namespaced,
        )
    }

    /// Gives the reporter for one resource. None of its messages shows one of `secrets`.
    pub fn reporter(&self, urn: &str, secrets: Vec<String>) -> Reporter {
        let seen = self.seen.borrow();
        let place = seen
            .origins
            .get(urn)
            .and_then(|origin| origin.place.clone());
        Reporter::new(self.log.clone(), self.sources.clone(), urn, secrets)
            .at(place)
            .hiding_deprecations(self.config().hides_deprecations)
    }

    pub fn secrets_of_charts(&self) -> Vec<String> {
        self.seen
            .borrow()
            .renders
            .iter()
            .filter(|render| render.is_chart)
            .flat_map(|render| render.secrets.clone())
            .collect()
    }
}

/// The option `custom_timeouts`, in seconds, beats what the object asks for.
pub fn timeout(custom: f64, annotated: Option<Duration>) -> Duration {
    Duration::try_from_secs_f64(custom)
        .ok()
        .filter(|timeout| !timeout.is_zero())
        .or(annotated)
        .unwrap_or(DEFAULT_TIMEOUT)
}

/// Rendering blocks, and this thread must go on answering, a chart's lookups among others.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| format!("rendering failed: {error}"))
}
