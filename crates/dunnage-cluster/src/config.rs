//! Finds the cluster as kubectl does: one kubeconfig or several merged, else the Pod's service account.

use std::path::PathBuf;

use dunnage_syntax::{Code, Diagnostic};
use kube_client::Config;
use kube_client::config::{
    Context, KubeConfigOptions, Kubeconfig, KubeconfigError, NamedAuthInfo, NamedCluster,
    NamedContext,
};
use serde::Serialize;

use crate::Overrides;
use crate::error::with_causes;

/// Names the context that [`Overrides`] make up where no kubeconfig has one.
const MADE_UP: &str = "(none)";

/// What the user said about which cluster to reach.
#[derive(Clone, Default, PartialEq)]
pub struct Connection {
    pub kubeconfigs: Kubeconfigs,
    pub context: Option<String>,
    pub overrides: Overrides,
}

#[derive(Clone, Default, PartialEq)]
pub enum Kubeconfigs {
    /// Those of `KUBECONFIG` that exist, or else `~/.kube/config`.
    #[default]
    Ambient,
    /// All must exist. With none, and no server among the overrides, only a Pod's service account is left.
    Files(Vec<PathBuf>),
    Text(String),
}

/// The cluster that was chosen.
#[derive(Clone, Debug, Serialize)]
pub struct Destination {
    pub context: String,
    pub server: String,
    /// The context's default.
    pub namespace: String,
}

impl Connection {
    pub(crate) async fn resolve(&self) -> Result<(Config, Destination), Diagnostic> {
        let kubeconfig = self.kubeconfigs.read()?;
        let chosen = self
            .context
            .clone()
            .or(kubeconfig.current_context.clone())
            .filter(|name| !name.is_empty());
        let (context, mut config) = if chosen.is_some()
            || self.overrides.server.is_some()
            || self.overrides.cluster.is_some()
        {
            let config = self.in_context(kubeconfig, chosen.as_deref()).await?;
            (chosen.unwrap_or_else(|| MADE_UP.into()), config)
        } else if self.kubeconfigs.may_mean_this_pod()
            && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
        {
            let unusable = |error| {
                problem(format!(
                    "cannot use this Pod's service account: {}",
                    with_causes(&error)
                ))
            };
            (
                "in-cluster".to_owned(),
                Config::incluster().map_err(unusable)?,
            )
        } else {
            return Err(self.kubeconfigs.no_context());
        };
        // The client retries by itself, since it must also retry dropped connections.
        config.default_retry = false;
        let server = config.cluster_url.to_string();
        let server = match config
            .cluster_url
            .authority()
            .and_then(|authority| authority.as_str().rsplit_once('@'))
        {
            Some((credentials, _)) => server.replacen(&format!("{credentials}@"), "", 1),
            None => server,
        };
        let namespace = Some(config.default_namespace.as_str())
            .filter(|name| !name.is_empty())
            .unwrap_or("default");
        let destination = Destination {
            context,
            server: server.trim_end_matches('/').into(),
            namespace: namespace.into(),
        };
        Ok((config, destination))
    }

    /// Narrows the kubeconfig to one context, with the overrides in it.
    async fn in_context(&self, all: Kubeconfig, name: Option<&str>) -> Result<Config, Diagnostic> {
        let contexts = all.contexts.into_iter().map(|it| (it.name, it.context));
        let context = name
            .map(|name| pick("context", name, contexts))
            .transpose()?
            .unwrap_or_default();
        let clusters = all.clusters.into_iter().map(|it| (it.name, it.cluster));
        let mut cluster = match pick(
            "cluster",
            self.overrides.cluster.as_ref().unwrap_or(&context.cluster),
            clusters,
        ) {
            Err(_) if self.overrides.cluster.is_none() && self.overrides.server.is_some() => {
                Default::default()
            }
            found => found?,
        };
        let users = all.auth_infos.into_iter().map(|it| (it.name, it.auth_info));
        let mut user = match &self.overrides.user {
            Some(name) => pick("user", name, users)?,
            None => {
                pick("user", context.user.as_deref().unwrap_or_default(), users).unwrap_or_default()
            }
        };
        self.overrides.change_cluster(&mut cluster);
        self.overrides.change_user(&mut user);

        let name = name.unwrap_or(MADE_UP).to_owned();
        let context = Some(Context {
            cluster: name.clone(),
            user: Some(name.clone()),
            ..context
        });
        let narrowed = Kubeconfig {
            clusters: vec![NamedCluster {
                name: name.clone(),
                cluster: Some(cluster),
                ..Default::default()
            }],
            auth_infos: vec![NamedAuthInfo {
                name: name.clone(),
                auth_info: Some(user),
                ..Default::default()
            }],
            contexts: vec![NamedContext {
                name: name.clone(),
                context,
                ..Default::default()
            }],
            current_context: Some(name.clone()),
            ..Kubeconfig::default()
        };
        let config = Config::from_custom_kubeconfig(narrowed, &KubeConfigOptions::default()).await;
        config.map_err(|error| {
            problem(format!(
                "cannot use context {name:?}: {}",
                with_causes(&error)
            ))
        })
    }
}

impl Kubeconfigs {
    fn paths(&self) -> Vec<PathBuf> {
        match (
            self,
            std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()),
        ) {
            (Kubeconfigs::Ambient, Some(list)) => std::env::split_paths(&list).collect(),
            (Kubeconfigs::Ambient, None) => {
                Vec::from_iter(dirs::home_dir().map(|home| home.join(".kube").join("config")))
            }
            (Kubeconfigs::Files(paths), _) => paths.clone(),
            (Kubeconfigs::Text(_), _) => Vec::new(),
        }
    }

    fn read(&self) -> Result<Kubeconfig, Diagnostic> {
        if let Kubeconfigs::Text(text) = self {
            return Kubeconfig::from_yaml(text).map_err(|error| unusable("the kubeconfig", &error));
        }
        let mut merged = Kubeconfig::default();
        for path in self
            .paths()
            .iter()
            .filter(|path| *self != Kubeconfigs::Ambient || path.exists())
        {
            let next = Kubeconfig::read_from(path).and_then(|mut kubeconfig| {
                // kubectl writes `current-context: ""`, which must not hide a later file's choice.
                kubeconfig.current_context.take_if(|name| name.is_empty());
                merged.merge(kubeconfig)
            });
            merged = next.map_err(|error| unusable(&path.display().to_string(), &error))?;
        }
        Ok(merged)
    }

    /// A kubeconfig that was named, and chooses nothing, is a mistake.
    fn may_mean_this_pod(&self) -> bool {
        *self == Kubeconfigs::Ambient || *self == Kubeconfigs::Files(Vec::new())
    }

    fn no_context(&self) -> Diagnostic {
        let paths = self.paths();
        let searched = paths
            .iter()
            .map(|path| path.display().to_string())
            .collect::<Vec<_>>()
            .join(", ");
        let why = match self {
            Kubeconfigs::Text(_) => "the kubeconfig has no current context".into(),
            _ if searched.is_empty() => "no kubeconfig and no server are given".into(),
            _ if paths.iter().any(|path| path.exists()) => {
                format!("there is no current context in {searched}")
            }
            _ => format!("there is no kubeconfig at {searched}"),
        };
        let diagnostic = problem(format!("no cluster is chosen: {why}"));
        if *self == Kubeconfigs::Ambient {
            diagnostic.help("name a kubeconfig or a context, or set KUBECONFIG")
        } else {
            diagnostic
        }
    }
}

fn pick<T: Default>(
    what: &str,
    name: &str,
    entries: impl Iterator<Item = (String, Option<T>)>,
) -> Result<T, Diagnostic> {
    let mut known = Vec::new();
    for (other, entry) in entries {
        if other == name {
            return Ok(entry.unwrap_or_default());
        }
        known.push(other);
    }
    let help = if known.is_empty() {
        "it has none".to_owned()
    } else {
        format!("it has {}", known.join(", "))
    };
    Err(problem(format!("the kubeconfig has no {what} {name:?}")).help(help))
}

fn unusable(name: &str, error: &KubeconfigError) -> Diagnostic {
    let cause = match error {
        KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
        // The parser's own message quotes the file, and so its credentials.
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(place) => format!(
                "it is not a valid kubeconfig at line {}, column {}",
                place.line(),
                place.column()
            ),
            None => "it is not a valid kubeconfig".to_owned(),
        },
        other => with_causes(other),
    };
    problem(format!("cannot read {name}: {cause}"))
}

fn problem(message: String) -> Diagnostic {
    Diagnostic::error(Code::Kubeconfig, message)
}
