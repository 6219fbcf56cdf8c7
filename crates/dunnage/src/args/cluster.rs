use std::path::PathBuf;

use dunnage_engine::cluster::{Client, Connection, Kubeconfigs};
use dunnage_syntax::Diagnostic;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, visible_alias = "kube-context", value_name = "NAME")]
    context: Option<String>,
}

impl ClusterArgs {
    pub async fn connect(&self) -> Result<Client, Diagnostic> {
        let kubeconfigs = self
            .kubeconfig
            .clone()
            .map_or(Kubeconfigs::Ambient, |path| Kubeconfigs::Files(vec![path]));
        Client::new(&Connection {
            kubeconfigs,
            context: self.context.clone(),
            inherits_pod_namespace: true,
            ..Connection::default()
        })
        .await
    }
}
