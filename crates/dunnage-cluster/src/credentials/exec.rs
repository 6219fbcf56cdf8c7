//! Runs a credential plugin.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_syntax::{Map, Node, Span, json, yaml};

use super::credential::{Credential, identity};
use crate::kubeconfig::{Cluster, ExecPlugin, InteractiveMode};

pub(super) struct Plugin {
    config: ExecPlugin,
    /// What the plugin is told about the cluster, if it asks.
    cluster: Option<Node>,
}

impl Plugin {
    pub(super) fn new(config: &ExecPlugin, cluster: &Cluster) -> Result<Plugin, String> {
        let cluster = config.wants_cluster_info.then(|| describe(cluster));
        Ok(Plugin {
            config: config.clone(),
            cluster: cluster.transpose()?,
        })
    }

    pub(super) fn run(&self) -> Result<Credential, String> {
        let output = self.output()?;
        read_credential(&String::from_utf8_lossy(&output))?.ok_or_else(|| {
            format!(
                "{} printed no ExecCredential with a token or a key",
                self.name()
            )
        })
    }

    fn output(&self) -> Result<Vec<u8>, String> {
        let (config, name) = (&self.config, self.name());
        let is_interactive =
            config.interactive_mode != InteractiveMode::Never && std::io::stdin().is_terminal();
        if config.interactive_mode == InteractiveMode::Always && !is_interactive {
            return Err(format!("{name} needs a terminal"));
        }
        // `Command` alone would search the plugin's own `PATH`, and on Windows find no `.cmd` or
        // `.bat`.
        let program = which::which(&config.command).unwrap_or_else(|_| config.command.clone());
        let output = Command::new(program)
            .args(&config.args)
            .envs(config.env.iter().cloned())
            .env("KUBERNETES_EXEC_INFO", self.question(is_interactive))
            .stdin(if is_interactive {
                Stdio::inherit()
            } else {
                Stdio::null()
            })
            .stderr(Stdio::inherit())
            .output()
            .map_err(|error| match &config.install_hint {
                Some(hint) => format!("cannot run {name}: {error}\n{}", hint.trim()),
                None => format!("cannot run {name}: {error}"),
            })?;
        if !output.status.success() {
            return Err(format!("{name} failed ({})", output.status));
        }
        Ok(output.stdout)
    }

    fn question(&self, is_interactive: bool) -> String {
        let mut question = Node::NULL;
        question.set_at(&["kind"], "ExecCredential");
        question.set_at(&["apiVersion"], self.config.api_version.as_str());
        if let Some(cluster) = &self.cluster {
            question.set_at(&["spec", "cluster"], cluster.clone());
        }
        question.set_at(&["spec", "interactive"], is_interactive);
        json::to_string(&question)
    }

    fn name(&self) -> String {
        format!("the credential plugin `{}`", self.config.command.display())
    }
}

fn describe(cluster: &Cluster) -> Result<Node, String> {
    let authority = cluster.certificate_authority.as_ref();
    let authority = authority.map(|pem| pem.read()).transpose()?;
    let text = |text: &Option<String>| text.as_deref().map(Node::from);
    let flag = |is_set: bool| is_set.then(|| Node::from(true));
    let fields = [
        ("server", text(&cluster.server)),
        ("tls-server-name", text(&cluster.tls_server_name)),
        ("insecure-skip-tls-verify", flag(cluster.is_insecure)),
        (
            "certificate-authority-data",
            authority.map(|pem| BASE64_STANDARD.encode(pem).into()),
        ),
        ("proxy-url", text(&cluster.proxy_url)),
        ("disable-compression", flag(cluster.disables_compression)),
        (
            "config",
            Some(cluster.exec_extension.clone().unwrap_or(Node::NULL)),
        ),
    ];
    let set = fields
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)));
    Ok(set.collect::<Map>().into())
}

/// kubectl takes YAML as well as JSON. The parsers' messages are dropped, since they could quote
/// the credential.
fn read_credential(output: &str) -> Result<Option<Credential>, String> {
    let answer = json::parse(output, Span::NONE).ok().or_else(|| {
        let parsed = yaml::parse(output, Span::NONE, yaml::Dialect::Kubectl);
        parsed.documents.into_iter().next()
    });
    let answer = answer.unwrap_or(Node::NULL);
    let status = |key| {
        answer
            .str_at(&["status", key])
            .filter(|text| !text.is_empty())
    };
    let pair = status("clientCertificateData").zip(status("clientKeyData"));
    let mut credential = match (status("token"), pair) {
        (Some(token), _) => Credential::bearer(token)?,
        (None, Some(_)) => Credential::default(),
        (None, None) => return Ok(None),
    };
    if let Some((certificate, key)) = pair {
        credential.identity = Some(identity(certificate.as_bytes(), key.as_bytes())?);
    }
    credential.expires = status("expirationTimestamp").and_then(|text| text.parse().ok());
    Ok(Some(credential))
}
