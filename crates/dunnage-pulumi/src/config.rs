//! The provider's settings, under the names that pulumi-kubernetes gives them.

use std::env;
use std::path::{Path, PathBuf};

use dunnage_engine::cluster::{Connection, Kubeconfigs};
use dunnage_plugin::expand_home;
use dunnage_syntax::{Node, Span, Value, json};

use crate::package::{Package, split_urn};
use crate::props::Props;
use crate::wire::messages::diff_response::DiffChanges;
use crate::wire::messages::{CheckRequest, CheckResponse, DiffRequest, DiffResponse};
use crate::wire::{Answer, Log};

const IDENTIFIER: &str = "clusterIdentifier";
const DIRECTORY: &str = "renderYamlToDirectory";

/// Each setting that is text, and what it means.
pub const TEXTS: [(&str, &str); 6] = [
    (
        "kubeconfig",
        "A kubeconfig's text or path. The default is `KUBECONFIG`, or else `~/.kube/config`.",
    ),
    ("context", "The kubeconfig's context to use."),
    (
        "cluster",
        "The kubeconfig's cluster to use, in place of the context's.",
    ),
    (
        "namespace",
        "The namespace for objects that name none. The default is the context's.",
    ),
    (
        IDENTIFIER,
        "Any text. When it changes, every object is replaced.",
    ),
    (
        DIRECTORY,
        "Write each object to a file in this folder, and leave the cluster alone.",
    ),
];

/// Each setting that is a boolean, the variable that stands in for it, and what it means.
pub const FLAGS: [(&str, &str, &str); 12] = [
    (
        "enableServerSideApply",
        "PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY",
        "False takes over conflicting fields, as a client-side apply would.",
    ),
    (
        "enablePatchForce",
        "PULUMI_K8S_ENABLE_PATCH_FORCE",
        "Take over fields that another manager has set.",
    ),
    (
        "enableConfigMapMutable",
        "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE",
        "Update, not replace, a changed ConfigMap.",
    ),
    (
        "enableSecretMutable",
        "PULUMI_K8S_ENABLE_SECRET_MUTABLE",
        "Update, not replace, a changed Secret.",
    ),
    (
        "upsertExistingObjects",
        "PULUMI_K8S_UPSERT_EXISTING_OBJECTS",
        "Adopt an object that already exists.",
    ),
    (
        "deleteUnreachable",
        "PULUMI_K8S_DELETE_UNREACHABLE",
        "Forget the objects of a cluster that cannot be reached.",
    ),
    (
        "skipUpdateUnreachable",
        "PULUMI_K8S_SKIP_UPDATE_UNREACHABLE",
        "Leave the resources of a cluster that cannot be reached as they are.",
    ),
    (
        "suppressDeprecationWarnings",
        "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS",
        "Show no deprecation warnings.",
    ),
    (
        "suppressHelmHookWarnings",
        "PULUMI_K8S_SUPPRESS_HELM_HOOK_WARNINGS",
        "Show no warning for a chart whose hooks cannot run.",
    ),
    (
        "alwaysRender",
        "",
        "With `renderYamlToDirectory`, write every file in every update.",
    ),
    (
        "strictMode",
        "",
        "Refuse a default provider, and one that lacks `kubeconfig` or `context`.",
    ),
    (
        "aliasKubernetes",
        "",
        "Stack setting only. False gives resources no aliases to pulumi-kubernetes' types.",
    ),
];

/// Each setting that is a map, and what it means.
pub const MAPS: [(&str, &str); 2] = [
    (
        "helmReleaseSettings",
        "Helm's `repositoryConfigPath` and `registryConfigPath`. Its `driver` must be `secret`.",
    ),
    (
        "kubeClientSettings",
        "It has no effect, since requests are not rate-limited.",
    ),
];

/// What Pulumi itself adds.
const PULUMIS: [&str; 3] = ["version", "pluginDownloadURL", "pluginChecksums"];

#[derive(Default)]
pub struct Config {
    pub connection: Connection,
    pub namespace: Option<String>,
    pub force_conflicts: bool,
    /// Whether to let pass what a client-side apply would.
    pub is_lenient: bool,
    pub config_maps_are_mutable: Option<bool>,
    pub secrets_are_mutable: Option<bool>,
    pub upserts: bool,
    pub forgets_unreachable: bool,
    pub skips_unreachable: bool,
    pub hides_deprecations: bool,
    pub hides_hook_warnings: bool,
    pub awaits_custom_kinds: bool,
    /// With this, objects are files and there is no cluster.
    pub render_directory: Option<PathBuf>,
    pub always_renders: bool,
    pub helm: HelmSettings,
    /// Pulumi tells default providers apart by this and by `download_url`.
    pub version: String,
    pub download_url: String,
    is_strict: bool,
}

#[derive(Clone, Default)]
pub struct HelmSettings {
    pub driver: Option<String>,
    pub repository_config: Option<PathBuf>,
    pub registry_config: Option<PathBuf>,
}

impl Config {
    /// An unknown value counts as absent.
    pub fn read(settings: &Node) -> Result<Config, String> {
        let text = |name: &str| match settings.get(name).map(|node| &node.value) {
            None | Some(Value::Null | Value::Unknown) => Ok(None),
            Some(Value::Str(text)) => Ok(Some(text.to_string()).filter(|text| !text.is_empty())),
            Some(other) => Err(format!(
                "the setting `{name}` is {}, not a string",
                other.type_name()
            )),
        };
        let flag = |name: &str| {
            let variable = FLAGS
                .iter()
                .find(|flag| flag.0 == name && !flag.1.is_empty())
                .and_then(|flag| env::var(flag.1).ok());
            let given = settings.get(name).filter(|node| !node.is_null()).cloned();
            given
                .or(variable.map(Node::from))
                .map_or(Ok(None), |value| as_flag(name, &value))
        };
        let is_on = |name: &str| flag(name).map(|flag| flag == Some(true));
        let kubeconfigs = match settings
            .get("kubeconfig")
            .filter(|node| node.as_map().is_some())
        {
            Some(tree) => Kubeconfigs::Text(json::to_string(tree)),
            None => text("kubeconfig")?.map(kubeconfigs).unwrap_or_default(),
        };
        let mut connection = Connection {
            kubeconfigs,
            context: text("context")?,
            ..Connection::default()
        };
        connection.overrides.cluster = text("cluster")?;
        let download_url = settings.str_at(&["__internal", "pluginDownloadURL"]);
        Ok(Config {
            connection,
            namespace: text("namespace")?,
            force_conflicts: is_on("enablePatchForce")?
                || flag("enableServerSideApply")? == Some(false),
            is_lenient: flag("enableServerSideApply")? == Some(false),
            config_maps_are_mutable: flag("enableConfigMapMutable")?,
            secrets_are_mutable: flag("enableSecretMutable")?,
            upserts: is_on("upsertExistingObjects")?,
            forgets_unreachable: is_on("deleteUnreachable")?,
            skips_unreachable: is_on("skipUpdateUnreachable")?,
            hides_deprecations: is_on("suppressDeprecationWarnings")?,
            hides_hook_warnings: is_on("suppressHelmHookWarnings")?,
            awaits_custom_kinds: env::var("PULUMI_K8S_AWAIT_ALL")
                .is_ok_and(|value| value == "true"),
            render_directory: text(DIRECTORY)?.map(Into::into),
            always_renders: is_on("alwaysRender")?,
            helm: HelmSettings::read(settings.get("helmReleaseSettings"))?,
            version: text("version")?.unwrap_or_default(),
            download_url: text("pluginDownloadURL")?
                .unwrap_or_else(|| download_url.unwrap_or_default().into()),
            is_strict: is_on("strictMode")?,
        })
    }
}

impl HelmSettings {
    /// An SDK sends a map as JSON text.
    fn read(given: Option<&Node>) -> Result<HelmSettings, String> {
        let given = match given.and_then(Node::as_str) {
            Some(text) => json::parse(text, Span::NONE)
                .map_err(|_| "the setting `helmReleaseSettings` is not a map")?,
            None => given.cloned().unwrap_or_default(),
        };
        let text = |field: &str, variable: &str| {
            let given = given.str_at(&[field]).map(String::from);
            let variable = env::var(format!("PULUMI_K8S_HELM_{variable}")).ok();
            given.or(variable).filter(|text| !text.is_empty())
        };
        let path = |field, variable| text(field, variable).map(|path| expand_home(path.into()));
        Ok(HelmSettings {
            driver: text("driver", "DRIVER"),
            repository_config: path("repositoryConfigPath", "REPOSITORY_CONFIG_PATH"),
            registry_config: path("registryConfigPath", "REGISTRY_CONFIG_PATH"),
        })
    }
}

/// A stack's settings arrive as text.
fn as_flag(name: &str, node: &Node) -> Result<Option<bool>, String> {
    match &node.value {
        Value::Bool(flag) => Ok(Some(*flag)),
        Value::Unknown => Ok(None),
        Value::Str(text) if matches!(&**text, "" | "null") => Ok(None),
        Value::Str(text) if let Ok(flag) = text.to_lowercase().parse() => Ok(Some(flag)),
        _ => Err(format!("the setting `{name}` is neither true nor false")),
    }
}

fn kubeconfigs(given: String) -> Kubeconfigs {
    if given.trim().contains('\n') || given.trim_start().starts_with('{') || is_encoded(&given) {
        return Kubeconfigs::Text(given);
    }
    Kubeconfigs::Files(
        env::split_paths(given.trim())
            .filter(|path| !path.as_os_str().is_empty())
            .map(expand_home)
            .collect(),
    )
}

/// Whether it is more likely an encoded kubeconfig than a path. No message may quote one.
fn is_encoded(given: &str) -> bool {
    const LONGEST_PATHS: usize = 1024;
    const SHORTEST_ENCODED: usize = 100;
    let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || "+/=".contains(letter);
    given.len() > LONGEST_PATHS
        || (given.len() >= SHORTEST_ENCODED
            && given.trim().chars().all(is_base64)
            && !Path::new(given.trim()).exists())
}

pub async fn check(package: Package, log: &Log, request: CheckRequest) -> Answer<CheckResponse> {
    let settings = Props::decode(request.news.as_ref())?.root;
    if let Some(name) = unknown_setting(&settings) {
        let message = format!("dunnage has no setting `{name}`");
        // Old stacks hold settings that pulumi-kubernetes has dropped, and it passes over them.
        match package {
            Package::Dunnage => return Ok(CheckResponse::failed(message)),
            Package::Kubernetes => log.warn("", format!("{message}, and ignores it")).await,
        }
    }
    Ok(match check_together(&settings, split_urn(&request.urn).1) {
        Ok(()) => CheckResponse::passed(request.news),
        Err(reason) => CheckResponse::failed(reason),
    })
}

fn unknown_setting(settings: &Node) -> Option<&str> {
    let described = TEXTS.iter().chain(&MAPS).map(|setting| setting.0);
    let known: Vec<&str> = described
        .chain(FLAGS.iter().map(|setting| setting.0))
        .chain(PULUMIS)
        .collect();
    let mut names = settings.entries().iter().map(|(key, _)| &*key.name);
    names.find(|name| !known.contains(name) && !name.starts_with("__"))
}

fn check_together(settings: &Node, provider_name: &str) -> Result<(), String> {
    let config = Config::read(settings)?;
    let is_given = |name: &str| {
        let given = settings.get(name);
        given.is_some_and(|value| !value.is_null() && value.as_str() != Some(""))
    };
    // A stack's setting reaches a provider that the program makes only in this variable.
    let stack = env::var("PULUMI_CONFIG").unwrap_or_default();
    let stack = json::parse(&stack, Span::NONE).unwrap_or_default();
    let is_strict = config.is_strict
        || (!is_given("strictMode") && stack.str_at(&["strictMode"]) == Some("true"));
    if is_strict && provider_name.starts_with("default") {
        return Err("strict mode prohibits the default provider".into());
    }
    if let Some(missing) = ["kubeconfig", "context"]
        .into_iter()
        .find(|name| is_strict && !is_given(name))
    {
        return Err(format!("strict mode requires the provider's `{missing}`"));
    }
    if config.always_renders && !is_given(DIRECTORY) {
        return Err(format!("`alwaysRender` needs `{DIRECTORY}`"));
    }
    Ok(())
}

/// No other change replaces the provider, and with it every object: each object knows which cluster
/// it is on. The old settings may be those of pulumi-kubernetes.
pub fn diff(request: DiffRequest) -> Answer<DiffResponse> {
    let (old, new) = (
        Props::decode(request.olds.as_ref())?,
        Props::decode(request.news.as_ref())?,
    );
    let identifiers = old
        .root
        .str_at(&[IDENTIFIER])
        .zip(new.root.str_at(&[IDENTIFIER]));
    let mut replaces = Vec::new();
    if identifiers.is_some_and(|(old, new)| old != new) {
        replaces.push(IDENTIFIER.to_owned());
    }
    if old.text(&[DIRECTORY]) != new.text(&[DIRECTORY]) && !new.root.is_unknown_at(&[DIRECTORY]) {
        replaces.push(DIRECTORY.to_owned());
    }
    // Where we know of no change, Pulumi compares the inputs.
    let changes = if replaces.is_empty() {
        DiffChanges::DiffUnknown
    } else {
        DiffChanges::DiffSome
    };
    Ok(DiffResponse {
        diffs: replaces.clone(),
        replaces,
        changes: changes.into(),
        ..DiffResponse::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::props::sample;

    #[test]
    fn settings_that_cannot_hold_are_refused_by_name() {
        for (settings, name, words) in [
            ("enablePatchForce: maybe", "a", "neither true nor false"),
            ("alwaysRender: 'true'", "a", "needs `renderYamlToDirectory`"),
            ("helmReleaseSettings: '{'", "a", "is not a map"),
            ("strictMode: 'true'", "default_4_0_0", "default provider"),
            ("{strictMode: true, kubeconfig: '?'}", "a", "`context`"),
        ] {
            let reason = check_together(&sample(settings).root, name).unwrap_err();
            assert!(reason.contains(words), "{settings}: {reason}");
        }
        let settings = sample("{contxt: a, version: 1.0.0, kubeClientSettings: '{}'}").root;
        assert_eq!(unknown_setting(&settings), Some("contxt"));
        let settings = sample("{enableServerSideApply: 'false', context: '?'}").root;
        assert!(Config::read(&settings).unwrap().force_conflicts);
    }

    #[test]
    fn a_kubeconfig_is_text_a_tree_or_a_path() {
        let read = |text: &str| {
            Config::read(&sample(text).root)
                .unwrap()
                .connection
                .kubeconfigs
        };
        assert!(read(r#"kubeconfig: "a: 1\nb: 2""#) == Kubeconfigs::Text("a: 1\nb: 2".into()));
        let encoded = "Y2x1c3RlcnM6".repeat(20);
        assert!(read(&format!("kubeconfig: {encoded}")) == Kubeconfigs::Text(encoded));
        assert!(read("kubeconfig: {a: 1}") == Kubeconfigs::Text(r#"{"a":1}"#.into()));
        assert!(
            read("kubeconfig: ~/k")
                == Kubeconfigs::Files(vec![dirs::home_dir().unwrap().join("k")])
        );
    }
}
