//! What a Pod is told about its cluster and its service account.

use std::path::PathBuf;

use crate::kubeconfig::{Cluster, Pem, User};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub(crate) struct Pod {
    pub host: String,
    pub port: String,
    /// `POD_NAMESPACE`, which wins over the service account's.
    pub stated_namespace: Option<String>,
    pub service_account: PathBuf,
}

impl Pod {
    /// The Pod that this process runs in, if it has a service account's token.
    pub(crate) fn find() -> Option<Pod> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let pod = Pod {
            host: variable("KUBERNETES_SERVICE_HOST")?,
            port: variable("KUBERNETES_SERVICE_PORT")?,
            stated_namespace: variable("POD_NAMESPACE"),
            service_account: SERVICE_ACCOUNT.into(),
        };
        pod.service_account.join("token").is_file().then_some(pod)
    }

    pub(crate) fn cluster(&self) -> Cluster {
        let Pod { host, port, .. } = self;
        let authority = self.service_account.join("ca.crt");
        Cluster {
            server: Some(if host.contains(':') {
                format!("https://[{host}]:{port}")
            } else {
                format!("https://{host}:{port}")
            }),
            certificate_authority: authority.exists().then_some(Pem::File(authority)),
            ..Cluster::default()
        }
    }

    pub(crate) fn user(&self) -> User {
        User {
            token_file: Some(self.service_account.join("token")),
            ..User::default()
        }
    }

    pub(crate) fn service_account_namespace(&self) -> Option<String> {
        let text = std::fs::read_to_string(self.service_account.join("namespace")).ok()?;
        Some(text.trim().to_owned()).filter(|name| !name.is_empty())
    }
}
