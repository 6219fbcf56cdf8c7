//! The provider block, which is that of hashicorp/kubernetes.

use std::env;
use std::path::PathBuf;

use dunnage_engine::cluster::{Connection, Exec, Kubeconfigs, Overrides};
use dunnage_plugin::expand_home;
use dunnage_syntax::{Code, Diagnostic};

use crate::arguments::Argument;
use crate::cty::Type;
use crate::protocol::schema::{Attribute, Block, Count, optional, required};

/// What the settings say of the cluster.
pub enum Target {
    /// A setting comes from a resource that is yet to be applied.
    Unknown,
    Unset,
    Known(Box<Connection>),
}

/// Reads an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn schema() -> Block {
    let ignored = [
        texts(
            "ignore_annotations",
            "Has no effect: annotations that a manifest does not set are never drift.",
        ),
        texts(
            "ignore_labels",
            "Has no effect: labels that a manifest does not set are never drift.",
        ),
    ];
    let experiments = [optional("manifest_resource", Type::Bool, "Has no effect.")];
    let settings = connection().into_iter().chain(ignored);
    Block::new("Which cluster to reach, and as whom.", settings)
        .nest("exec", Count::AtMostOne, exec_schema())
        .nest(
            "experiments",
            Count::AtMostOne,
            Block::new("Has no effect.", experiments),
        )
}

fn texts(name: &str, description: &str) -> Attribute {
    optional(name, Type::list(Type::String), description)
}

pub fn exec_schema() -> Block {
    let exec = [
        required(
            "api_version",
            Type::String,
            "Such as client.authentication.k8s.io/v1.",
        ),
        required("command", Type::String, "The program to run."),
        texts("args", "Its arguments."),
        optional(
            "env",
            Type::map(Type::String),
            "Further environment variables.",
        ),
    ];
    Block::new("A credential plugin.", exec)
}

/// The settings that `Target::read` reads, but for `exec`.
pub fn connection() -> Vec<Attribute> {
    let text = |name, description| optional(name, Type::String, description);
    vec![
        text("host", "The API server's address. Also KUBE_HOST."),
        text("token", "A bearer token. Also KUBE_TOKEN.").sensitive(),
        text(
            "username",
            "For basic authentication. Also KUBE_USERNAME or KUBE_USER.",
        ),
        text("password", "For basic authentication. Also KUBE_PASSWORD.").sensitive(),
        optional(
            "insecure",
            Type::Bool,
            "Trust any server certificate. Also KUBE_INSECURE.",
        ),
        text(
            "tls_server_name",
            "The name to expect in the server's certificate. Also KUBE_TLS_SERVER_NAME.",
        ),
        text(
            "proxy_url",
            "A proxy for every request to the cluster. Also KUBE_PROXY_URL.",
        ),
        text("client_certificate", "PEM. Also KUBE_CLIENT_CERT_DATA."),
        text("client_key", "PEM. Also KUBE_CLIENT_KEY_DATA.").sensitive(),
        text(
            "cluster_ca_certificate",
            "PEM. Also KUBE_CLUSTER_CA_CERT_DATA.",
        ),
        text("config_path", "A kubeconfig file. Also KUBE_CONFIG_PATH."),
        texts(
            "config_paths",
            "Kubeconfig files to merge. Also KUBE_CONFIG_PATHS.",
        ),
        text("config_context", "The kubeconfig's context. Also KUBE_CTX."),
        text(
            "config_context_cluster",
            "The kubeconfig's cluster, in place of the context's. Also KUBE_CTX_CLUSTER.",
        ),
        text(
            "config_context_auth_info",
            "The kubeconfig's user, in place of the context's. Also KUBE_CTX_AUTH_INFO.",
        ),
    ]
}

impl Target {
    pub fn read(config: &Argument, variable: Environment) -> Result<Target, Diagnostic> {
        if config.node.has_unknown() {
            return Ok(Target::Unknown);
        }
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        // A setting that came out empty names no cluster. It must not let the environment name one.
        let setting = |name, fallback| match config.get(name).node.as_str() {
            Some(text) => Some(text.to_owned()).filter(|text| !text.is_empty()),
            None => variable(fallback),
        };
        let pem = |name, fallback| match setting(name, fallback) {
            Some(text) if !text.contains("-----BEGIN ") => Err(config
                .get(name)
                .invalid("is not in PEM form")
                .help("if it is in base64, give it to base64decode()")),
            text => Ok(text),
        };
        let insecure = match (
            config.get("insecure").node.as_bool(),
            variable("KUBE_INSECURE"),
        ) {
            (Some(flag), _) => flag,
            (None, text) => match text.map(|text| text.to_ascii_lowercase()).as_deref() {
                Some("1" | "t" | "true") => true,
                Some("0" | "f" | "false") | None => false,
                Some(_) => {
                    return Err(Diagnostic::error(
                        Code::Usage,
                        "KUBE_INSECURE is neither true nor false",
                    ));
                }
            },
        };
        let overrides = Overrides {
            cluster: setting("config_context_cluster", "KUBE_CTX_CLUSTER"),
            user: setting("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
            server: setting("host", "KUBE_HOST"),
            insecure,
            certificate_authority: pem("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA")?,
            tls_server_name: setting("tls_server_name", "KUBE_TLS_SERVER_NAME"),
            proxy_url: setting("proxy_url", "KUBE_PROXY_URL"),
            token: setting("token", "KUBE_TOKEN"),
            username: setting("username", "KUBE_USERNAME")
                .or_else(|| setting("username", "KUBE_USER")),
            password: setting("password", "KUBE_PASSWORD"),
            client_certificate: pem("client_certificate", "KUBE_CLIENT_CERT_DATA")?,
            client_key: pem("client_key", "KUBE_CLIENT_KEY_DATA")?,
            exec: Some(config.block("exec"))
                .filter(|block| !block.node.is_null())
                .map(exec),
        };
        let files = kubeconfigs(config, variable);
        let may_use_files = !has_empty_host(config) || names_kubeconfig(config);
        if overrides.server.is_none() && (files.is_empty() || !may_use_files) {
            return Ok(Target::Unset);
        }
        let context = setting("config_context", "KUBE_CTX").filter(|_| !files.is_empty());
        Ok(Target::Known(Box::new(Connection {
            kubeconfigs: Kubeconfigs::Files(files),
            context,
            overrides,
            ..Connection::default()
        })))
    }
}

pub fn has_empty_host(config: &Argument) -> bool {
    config.get("host").node.as_str() == Some("")
}

pub fn names_kubeconfig(config: &Argument) -> bool {
    let is_given = |name| !config.get(name).node.is_null();
    is_given("config_path") || is_given("config_paths")
}

fn exec(block: Argument) -> Exec {
    let text = |argument: Argument| argument.text().unwrap_or_default().to_owned();
    Exec {
        api_version: text(block.get("api_version")),
        command: text(block.get("command")),
        args: block.get("args").texts(),
        env: block
            .get("env")
            .entries()
            .map(|(name, value)| (name.into(), text(value)))
            .collect(),
    }
}

fn kubeconfigs(config: &Argument, variable: impl Fn(&str) -> Option<String>) -> Vec<PathBuf> {
    let (one, many) = (config.get("config_path"), config.get("config_paths"));
    let paths: Vec<PathBuf> = match (one.text(), variable("KUBE_CONFIG_PATH")) {
        (Some(path), _) => vec![path.into()],
        _ if names_kubeconfig(config) => many.texts().into_iter().map(Into::into).collect(),
        (None, Some(path)) => vec![path.into()],
        (None, None) => variable("KUBE_CONFIG_PATHS")
            .iter()
            .flat_map(env::split_paths)
            .collect(),
    };
    paths
        .into_iter()
        .filter(|path| !path.as_os_str().is_empty())
        .map(expand_home)
        .collect()
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Node, Span, Value, json};

    use super::*;

    fn target(config: &str, environment: &[(&str, &str)]) -> Target {
        let variable = |name: &str| {
            environment
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.to_string())
        };
        let config = json::parse(config, Span::NONE).unwrap();
        Target::read(&Argument::root(&config), &variable).unwrap()
    }

    #[test]
    fn the_block_wins_over_the_environment() {
        let environment = [
            ("KUBE_CONFIG_PATH", "theirs"),
            ("KUBE_TOKEN", "theirs"),
            ("KUBE_USER", "ann"),
        ];
        let Target::Known(connection) = target(
            r#"{"config_paths": ["a", "~/b"], "token": "ours"}"#,
            &environment,
        ) else {
            panic!("no cluster is chosen");
        };
        assert!(
            connection.kubeconfigs
                == Kubeconfigs::Files(vec!["a".into(), dirs::home_dir().unwrap().join("b")])
        );
        assert_eq!(connection.overrides.token.as_deref(), Some("ours"));
        assert_eq!(connection.overrides.username.as_deref(), Some("ann"));
    }

    #[test]
    fn nothing_falls_back_to_some_other_cluster() {
        let ambient = [
            ("KUBECONFIG", "ambient"),
            ("KUBERNETES_SERVICE_HOST", "pod"),
        ];
        assert!(matches!(target("{}", &ambient), Target::Unset));
        let chosen = [("KUBE_HOST", "other"), ("KUBE_CONFIG_PATH", "other")];
        assert!(matches!(target(r#"{"host": ""}"#, &chosen), Target::Unset));
        assert!(matches!(
            target(r#"{"config_path": ""}"#, &chosen[1..]),
            Target::Unset
        ));
        let named = target(r#"{"host": "", "config_path": "ours"}"#, &chosen);
        assert!(matches!(named, Target::Known(known) if known.overrides.server.is_none()));
        let mut late = Node::NULL;
        late.set_at(&["token"], Value::Unknown);
        assert!(matches!(
            Target::read(&Argument::root(&late), &|_| Some("other".into())),
            Ok(Target::Unknown)
        ));
    }
}
