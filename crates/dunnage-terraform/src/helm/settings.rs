//! The provider block.

use std::env;
use std::path::PathBuf;

use dunnage_engine::cluster::{Connection, Kubeconfigs};
use dunnage_render::Credentials;
use dunnage_syntax::{Code, Diagnostic};

use super::syntax::Syntax;
use crate::arguments::Argument;
use crate::cty::Type;
use crate::protocol::schema::{Block, Count, optional, required};
use crate::provider::settings::{self, Environment, Target};

pub fn schema(syntax: Syntax) -> Block {
    let text = |name, description| optional(name, Type::String, description);
    let idle = |name, kind| optional(name, kind, "Has no effect.");
    let own = [
        text(
            "helm_driver",
            "Only `secret` is supported. Also HELM_DRIVER.",
        ),
        text(
            "registry_config_path",
            "Helm's file of registry logins. Also HELM_REGISTRY_CONFIG_PATH.",
        ),
        text(
            "repository_config_path",
            "Helm's file of repositories. Also HELM_REPOSITORY_CONFIG_PATH.",
        ),
        idle("repository_cache", Type::String),
        idle("plugins_path", Type::String),
        idle("burst_limit", Type::Number),
        idle("debug", Type::Bool),
    ];
    let qps = (syntax == Syntax::Attributes).then(|| idle("qps", Type::Number));
    let block = Block::new("Which cluster to reach, and where charts come from.", own).and(qps);

    let kubernetes = Block::new(
        "Which cluster to reach, and as whom.",
        settings::connection(),
    );
    let kubernetes = syntax.one(kubernetes, "exec", settings::exec_schema());
    let manifest = "Fill in each release's `manifest` and `resources`.";
    let experiments = Block::new("", [optional("manifest", Type::Bool, manifest)]);
    let login = [
        required("url", Type::String, "Such as oci://registry.example.com."),
        required("username", Type::String, ""),
        required("password", Type::String, "").sensitive(),
    ];
    let logins = match syntax {
        Syntax::Blocks => "registry",
        Syntax::Attributes => "registries",
    };
    let block = syntax.one(block, "kubernetes", kubernetes);
    let block = syntax.one(block, "experiments", experiments);
    syntax.many(
        block,
        logins,
        Count::Any,
        Block::new("A login for a registry.", login),
    )
}

pub fn target(config: &Argument, variable: Environment) -> Result<Target, Diagnostic> {
    let driver = config.get("helm_driver").text().map(String::from);
    let driver = driver
        .or_else(|| variable("HELM_DRIVER"))
        .unwrap_or_default();
    if !["", "secret", "secrets"].contains(&driver.to_ascii_lowercase().as_str()) {
        let message =
            format!("`helm_driver` is {driver:?}, and dunnage keeps releases only in Secrets");
        return Err(Diagnostic::error(Code::Unsupported, message)
            .help("keep hashicorp/helm for releases that are stored elsewhere"));
    }
    if config.get("kubernetes").node.has_unknown() {
        return Ok(Target::Unknown);
    }
    let kubernetes = config.block("kubernetes");
    // Only a block that says nothing means the Pod's cluster. One that came out empty does not.
    let is_silent = kubernetes.clone().entries().all(|(_, setting)| {
        setting.node.is_null() || setting.node.as_list().is_some_and(<[_]>::is_empty)
    });
    Ok(match Target::read(&kubernetes, variable)? {
        Target::Unset if is_silent && variable("KUBERNETES_SERVICE_HOST").is_some() => {
            Target::Known(Box::new(Connection {
                kubeconfigs: Kubeconfigs::Files(Vec::new()),
                ..Connection::default()
            }))
        }
        target => target,
    })
}

/// Whether all that is needed to fetch a chart is known.
pub fn can_fetch(settings: &Argument) -> bool {
    let mut entries = settings.clone().entries();
    entries.all(|(name, setting)| name == "kubernetes" || !setting.node.has_unknown())
}

pub fn has_manifest_experiment(settings: &Argument) -> bool {
    settings.block("experiments").get("manifest").is_true()
}

/// Reads a setting that names a file, or else its environment variable.
pub fn file(settings: &Argument, name: &str) -> Option<PathBuf> {
    let variable = || env::var(format!("HELM_{}", name.to_ascii_uppercase())).ok();
    let path = settings
        .get(name)
        .text()
        .map(String::from)
        .or_else(variable);
    path.filter(|path| !path.is_empty()).map(Into::into)
}

/// Gives the login for the registry of an `oci://` reference.
pub fn login(settings: &Argument, reference: &str) -> Option<Credentials> {
    fn host(url: &str) -> Option<&str> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        rest.split('/').next()
    }
    let wanted = host(reference.strip_prefix("oci://")?);
    let mut logins = (settings.get("registry").items()).chain(settings.get("registries").items());
    let login = logins.find(|login| login.get("url").text().and_then(host) == wanted)?;
    Some(Credentials {
        username: login.get("username").text()?.into(),
        password: login.get("password").text()?.into(),
    })
}

pub fn default_namespace() -> String {
    let namespace = env::var("HELM_NAMESPACE").ok();
    namespace
        .filter(|namespace| !namespace.is_empty())
        .unwrap_or_else(|| "default".into())
}
