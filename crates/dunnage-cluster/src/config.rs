//! Finds the cluster as kubectl does: one kubeconfig or several merged, else the Pod's service account.

use std::path::{Path, PathBuf};

use dunnage_syntax::Diagnostic;
use kube_client::Config;
use kube_client::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use serde::Serialize;

use crate::error::with_causes;

/// What the user said about which cluster to reach.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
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
        let (paths, kubeconfig) = self.read()?;
        let current = kubeconfig.current_context.clone();
        let (context, mut config) = match self.context.clone().or(current).filter(|name| !name.is_empty()) {
            Some(context) => (context.clone(), in_context(kubeconfig, context).await?),
            None if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
                let config = Config::incluster().map_err(|error| {
                    problem(format!("cannot use this Pod's service account: {}", with_causes(&error)))
                })?;
                ("in-cluster".to_owned(), config)
            }
            None => {
                let searched: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
                let message = format!("no cluster is chosen: there is no current context in {}", searched.join(", "));
                return Err(problem(message).help("give --kubeconfig or --context, or set KUBECONFIG"));
            }
        };
        // The client retries by itself, since it must also retry dropped connections.
        config.default_retry = false;
        let server = config.cluster_url.to_string();
        let server = match config.cluster_url.authority().and_then(|authority| authority.as_str().rsplit_once('@')) {
            Some((credentials, _)) => server.replacen(&format!("{credentials}@"), "", 1),
            None => server,
        };
        let namespace = Some(config.default_namespace.as_str()).filter(|name| !name.is_empty()).unwrap_or("default");
        let destination =
            Destination { context, server: server.trim_end_matches('/').into(), namespace: namespace.into() };
        Ok((config, destination))
    }

    fn read(&self) -> Result<(Vec<PathBuf>, Kubeconfig), Diagnostic> {
        if let Some(path) = &self.kubeconfig {
            return Ok((vec![path.clone()], read_file(path)?));
        }
        let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let paths: Vec<PathBuf> = match listed {
            Some(list) => std::env::split_paths(&list).collect(),
            None => dirs::home_dir().map(|home| home.join(".kube").join("config")).into_iter().collect(),
        };
        let mut merged = Kubeconfig::default();
        for path in paths.iter().filter(|path| path.exists()) {
            merged = merged.merge(read_file(path)?).map_err(|error| unusable(path, &error))?;
        }
        Ok((paths, merged))
    }
}

fn read_file(path: &Path) -> Result<Kubeconfig, Diagnostic> {
    let mut kubeconfig = Kubeconfig::read_from(path).map_err(|error| unusable(path, &error))?;
    // kubectl writes `current-context: ""`, which must not hide a later file's choice.
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(kubeconfig)
}

async fn in_context(kubeconfig: Kubeconfig, context: String) -> Result<Config, Diagnostic> {
    let known: Vec<String> = kubeconfig.contexts.iter().map(|named| named.name.clone()).collect();
    if !known.contains(&context) {
        let help = if known.is_empty() { "it has none".to_owned() } else { format!("it has {}", known.join(", ")) };
        return Err(problem(format!("the kubeconfig has no context {context:?}")).help(help));
    }
    let options = KubeConfigOptions { context: Some(context.clone()), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
    config.map_err(|error| problem(format!("cannot use context {context:?}: {}", with_causes(&error))))
}

fn unusable(path: &Path, error: &KubeconfigError) -> Diagnostic {
    let cause = match error {
        KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
        // The parser's own message quotes the file, and so its credentials.
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(place) => format!("it is not a valid kubeconfig at line {}, column {}", place.line(), place.column()),
            None => "it is not a valid kubeconfig".to_owned(),
        },
        other => with_causes(other),
    };
    problem(format!("cannot read {}: {cause}", path.display()))
}

fn problem(message: String) -> Diagnostic {
    Diagnostic::error("kubeconfig", message)
}
