//! Connection settings that are given one by one, and win over a kubeconfig's.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube_client::config::{AuthInfo, Cluster, ExecConfig, ExecInteractiveMode};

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
            cluster.insecure_skip_tls_verify = Some(true);
        }
        if let Some(pem) = &self.certificate_authority {
            (
                cluster.certificate_authority,
                cluster.certificate_authority_data,
            ) = (None, Some(encoded(pem)));
            cluster.insecure_skip_tls_verify = Some(self.insecure);
        }
        cluster.tls_server_name = self
            .tls_server_name
            .clone()
            .or(cluster.tls_server_name.take());
        cluster.proxy_url = self.proxy_url.clone().or(cluster.proxy_url.take());
    }

    pub(crate) fn change_user(&self, user: &mut AuthInfo) {
        // The server takes one credential, so the kubeconfig's must not get in first.
        let has_credential = self.token.is_some() || self.username.is_some() || self.exec.is_some();
        if has_credential || self.client_key.is_some() {
            (
                user.token_file,
                user.auth_provider,
                user.client_certificate,
                user.client_key,
            ) = (None, None, None, None);
            user.token = self.token.clone().map(Into::into);
            user.username = self.username.clone();
            user.exec = self.exec.as_ref().map(Exec::config);
            user.client_certificate_data = self.client_certificate.as_deref().map(encoded);
            user.client_key_data = self.client_key.as_deref().map(|pem| encoded(pem).into());
        }
        user.password = self
            .password
            .clone()
            .map(Into::into)
            .or(user.password.take());
    }
}

impl Exec {
    fn config(&self) -> ExecConfig {
        let variable = |(name, value): &(String, String)| {
            [
                ("name".into(), name.clone()),
                ("value".into(), value.clone()),
            ]
            .into()
        };
        ExecConfig {
            api_version: Some(self.api_version.clone()),
            command: Some(self.command.clone()),
            args: Some(self.args.clone()),
            env: Some(self.env.iter().map(variable).collect()),
            interactive_mode: Some(ExecInteractiveMode::IfAvailable),
            ..ExecConfig::default()
        }
    }
}

fn encoded(pem: &str) -> String {
    BASE64_STANDARD.encode(format!("{}\n", pem.trim()))
}
