//! The provider's settings, under the names that pulumi-kubernetes gives them.

use std::env;

use dunnage_engine::cluster::{Connection, Kubeconfigs};
use dunnage_plugin::expand_home;
use dunnage_syntax::{Node, Value, json};

use crate::props::Props;
use crate::wire::Answer;
use crate::wire::messages::{
    Changes, CheckFailure, CheckRequest, CheckResponse, DiffRequest, DiffResponse,
};

/// Each setting that is text, and what it means.
pub const TEXTS: [(&str, &str); 5] = [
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
        "clusterIdentifier",
        "Any text. When it changes, every object is replaced.",
    ),
];

/// Each setting that is a boolean, the variable that stands in for it, and what it means.
pub const FLAGS: [(&str, &str, &str); 9] = [
    (
        "enableServerSideApply",
        "PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY",
        "Must be true, as it is by default.",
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
        "suppressDeprecationWarnings",
        "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS",
        "Show no deprecation warnings.",
    ),
    (
        "suppressHelmHookWarnings",
        "PULUMI_K8S_SUPPRESS_HELM_HOOK_WARNINGS",
        "Hooks run, so there are none to show.",
    ),
    (
        "aliasKubernetes",
        "",
        "Stack setting only. False gives resources no aliases to pulumi-kubernetes' types.",
    ),
];

/// What pulumi-kubernetes has and this provider lacks, and what to do instead.
const LEFT_OUT: [(&str, &str); 6] = [
    (
        "renderYamlToDirectory",
        "`dunnage render` prints the objects of files, charts and kustomizations",
    ),
    (
        "alwaysRender",
        "`dunnage render` prints the objects of files, charts and kustomizations",
    ),
    (
        "skipUpdateUnreachable",
        "leave the cluster's resources out with `--target`",
    ),
    (
        "kubeClientSettings",
        "remove it, since requests are not rate-limited; `--parallel` bounds them",
    ),
    (
        "helmReleaseSettings",
        "set HELM_REPOSITORY_CONFIG and HELM_REGISTRY_CONFIG in the environment",
    ),
    (
        "strictMode",
        "list \"dunnage\" under `pulumi:disable-default-providers`",
    ),
];

/// What Pulumi itself adds.
const PULUMIS: [&str; 3] = ["version", "pluginDownloadURL", "pluginChecksums"];

#[derive(Default)]
pub struct Config {
    pub connection: Connection,
    pub namespace: Option<String>,
    pub force_conflicts: bool,
    pub config_maps_are_mutable: Option<bool>,
    pub secrets_are_mutable: Option<bool>,
    pub upserts: bool,
    pub forgets_unreachable: bool,
    pub hides_deprecations: bool,
    pub awaits_custom_kinds: bool,
}

impl Config {
    /// An unknown setting counts as absent.
    pub fn read(settings: &Node) -> Result<Config, String> {
        settings
            .entries()
            .iter()
            .try_for_each(|(key, value)| check_is_supported(&key.name, value))?;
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
                .find(|flag| flag.0 == name)
                .and_then(|flag| env::var(flag.1).ok());
            let given = settings.get(name).filter(|node| !node.is_null()).cloned();
            given
                .or(variable.filter(|text| !text.is_empty()).map(Node::from))
                .map_or(Ok(None), |value| as_flag(name, &value))
        };
        if flag("enableServerSideApply")? == Some(false) {
            return Err(refusal(
                "enableServerSideApply",
                "it cannot be false, since every apply is server-side",
            ));
        }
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
        Ok(Config {
            connection,
            namespace: text("namespace")?,
            force_conflicts: flag("enablePatchForce")? == Some(true),
            config_maps_are_mutable: flag("enableConfigMapMutable")?,
            secrets_are_mutable: flag("enableSecretMutable")?,
            upserts: flag("upsertExistingObjects")? == Some(true),
            forgets_unreachable: flag("deleteUnreachable")? == Some(true),
            hides_deprecations: flag("suppressDeprecationWarnings")? == Some(true),
            awaits_custom_kinds: env::var("PULUMI_K8S_AWAIT_ALL")
                .is_ok_and(|value| value == "true"),
        })
    }
}

fn check_is_supported(name: &str, value: &Node) -> Result<(), String> {
    let is_known = TEXTS.iter().any(|setting| setting.0 == name)
        || FLAGS.iter().any(|setting| setting.0 == name);
    let is_off = value.is_null()
        || value.as_bool() == Some(false)
        || matches!(value.as_str(), Some("" | "false"));
    match LEFT_OUT.iter().find(|setting| setting.0 == name) {
        Some(_) if is_off => Ok(()),
        Some((_, instead)) => Err(refusal(name, instead)),
        None if is_known || PULUMIS.contains(&name) || name.starts_with("__") => Ok(()),
        None => Err(format!("dunnage has no setting `{name}`")),
    }
}

fn refusal(setting: &str, instead: &str) -> String {
    let argument = setting.chars().flat_map(|c| {
        c.is_uppercase()
            .then_some('_')
            .into_iter()
            .chain(c.to_lowercase())
    });
    format!(
        "dunnage does not support `{}`, the setting `{setting}`: {instead}",
        argument.collect::<String>()
    )
}

/// A stack's settings arrive as text.
fn as_flag(name: &str, node: &Node) -> Result<Option<bool>, String> {
    match &node.value {
        Value::Bool(flag) => Ok(Some(*flag)),
        Value::Unknown => Ok(None),
        Value::Str(text) if let Ok(flag) = text.to_lowercase().parse() => Ok(Some(flag)),
        _ => Err(format!("the setting `{name}` is neither true nor false")),
    }
}

fn kubeconfigs(given: String) -> Kubeconfigs {
    /// Anything longer is more likely an encoded kubeconfig, which no message may quote.
    const LONGEST_PATHS: usize = 1024;
    if given.trim().contains('\n')
        || given.trim_start().starts_with('{')
        || given.len() > LONGEST_PATHS
    {
        return Kubeconfigs::Text(given);
    }
    Kubeconfigs::Files(
        env::split_paths(given.trim())
            .filter(|path| !path.as_os_str().is_empty())
            .map(expand_home)
            .collect(),
    )
}

pub fn check(request: CheckRequest) -> Answer<CheckResponse> {
    let failure = Config::read(&Props::decode(request.news.as_ref())?.root).err();
    Ok(CheckResponse {
        inputs: request.news,
        failures: Vec::from_iter(failure.map(|reason| CheckFailure { reason })),
    })
}

/// No other change replaces the provider, and with it every object: each object knows which cluster
/// it is on. The old settings may be those of pulumi-kubernetes.
pub fn diff(request: DiffRequest) -> Answer<DiffResponse> {
    const IDENTIFIER: &str = "clusterIdentifier";
    let (old, new) = (
        Props::decode(request.state.as_ref())?,
        Props::decode(request.news.as_ref())?,
    );
    let identifiers = old
        .root
        .str_at(&[IDENTIFIER])
        .zip(new.root.str_at(&[IDENTIFIER]));
    if identifiers.is_some_and(|(old, new)| old != new) {
        let (replaces, diffs) = (vec![IDENTIFIER.into()], vec![IDENTIFIER.into()]);
        return Ok(DiffResponse {
            replaces,
            diffs,
            changes: Changes::Some.into(),
            ..DiffResponse::default()
        });
    }
    Ok(DiffResponse {
        changes: Changes::Unknown.into(),
        ..DiffResponse::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::props::sample;

    #[test]
    fn what_is_left_out_is_refused_by_name() {
        for (settings, words) in [
            (
                "renderYamlToDirectory: out",
                "`render_yaml_to_directory`, the setting `renderYamlToDirectory`: `dunnage",
            ),
            ("enableServerSideApply: 'false'", "server-side"),
            ("enablePatchForce: maybe", "neither true nor false"),
            ("contxt: a", "no setting `contxt`"),
        ] {
            assert!(
                Config::read(&sample(settings).root)
                    .err()
                    .unwrap()
                    .contains(words),
                "{settings}"
            );
        }
        let config = Config::read(
            &sample("{alwaysRender: 'false', enablePatchForce: 'true', context: '?'}").root,
        );
        assert!(config.unwrap().force_conflicts);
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
        assert!(read("kubeconfig: {a: 1}") == Kubeconfigs::Text(r#"{"a":1}"#.into()));
        assert!(
            read("kubeconfig: ~/k")
                == Kubeconfigs::Files(vec![dirs::home_dir().unwrap().join("k")])
        );
    }
}
