//! Connection settings that are given one by one, and win over a kubeconfig's.

use crate::kubeconfig::{Cluster, ExecPlugin, Pem, User};

/// Certificates and keys are PEM.
#[derive(Clone, Default, PartialEq)]
pub struct Overrides {
    /// The kubeconfig's cluster to use in place of the context's.
    pub cluster: Option<String>,
    /// The kubeconfig's user to use in place of the context's.
    pub user: Option<String>,
    pub server: Option<String>,
    pub insecure: bool,
    pub certificate_authority: Option<String>,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub token: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub exec: Option<Exec>,
}

/// A credential plugin.
#[derive(Clone, Default, PartialEq)]
pub struct Exec {
    pub api_version: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

impl Overrides {
    pub(crate) fn change_cluster(&self, cluster: &mut Cluster) {
        if let Some(server) = &self.server {
            cluster.server = Some(if server.contains("://") {
                server.clone()
            } else {
                format!("https://{server}")
            });
        }
        if self.insecure {
            (cluster.is_insecure, cluster.certificate_authority) = (true, None);
        } else if let Some(authority) = pem(&self.certificate_authority) {
            (cluster.is_insecure, cluster.certificate_authority) = (false, Some(authority));
        }
        cluster.tls_server_name = (self.tls_server_name.clone()).or(cluster.tls_server_name.take());
        cluster.proxy_url = self.proxy_url.clone().or(cluster.proxy_url.take());
    }

    pub(crate) fn change_user(&self, user: &mut User) {
        // The server takes one credential, so the kubeconfig's must not get in first.
        let has_credential = self.token.is_some() || self.username.is_some() || self.exec.is_some();
        if has_credential || self.client_key.is_some() {
            *user = User {
                token: self.token.clone(),
                username: self.username.clone(),
                password: user.password.take().filter(|_| self.username.is_some()),
                client_certificate: pem(&self.client_certificate),
                client_key: pem(&self.client_key),
                exec: self.exec.as_ref().map(Exec::plugin),
                impersonation: user.impersonation.take(),
                ..User::default()
            };
        }
        if user.username.is_some() {
            user.password = self.password.clone().or(user.password.take());
        }
    }
}

impl Exec {
    fn plugin(&self) -> ExecPlugin {
        ExecPlugin {
            api_version: self.api_version.clone(),
            command: self.command.clone().into(),
            args: self.args.clone(),
            env: self.env.clone(),
            ..ExecPlugin::default()
        }
    }
}

fn pem(text: &Option<String>) -> Option<Pem> {
    text.clone().map(|text| Pem::Data(text.into_bytes()))
}
