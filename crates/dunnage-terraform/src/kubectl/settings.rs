//! The provider block. Unlike hashicorp/kubernetes, it finds a kubeconfig as kubectl does.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use dunnage_engine::cluster::{Connection, Kubeconfigs};
use dunnage_plugin::expand_home;
use dunnage_syntax::{Diagnostic, Node};

use crate::arguments::Argument;
use crate::cty::Type;
use crate::lifecycle::GRACE;
use crate::protocol::schema::{Block, Count, optional};
use crate::provider::settings::{self, Environment, Target};

const PATH_VARIABLES: [&str; 4] = [
    "KUBE_CONFIG",
    "KUBECONFIG",
    "KUBE_CONFIG_PATH",
    "KUBE_CONFIG_PATHS",
];

pub fn schema() -> Block {
    let own = [
        optional(
            "load_config_file",
            Type::Bool,
            "Whether to read a kubeconfig; true unless it is given. Also KUBE_LOAD_CONFIG_FILE.",
        ),
        optional(
            "apply_retry_count",
            Type::Number,
            "Lengthens the wait for a namespace, a CRD or a webhook. Also KUBECTL_PROVIDER_APPLY_RETRY_COUNT.",
        ),
        optional(
            "lazy_load",
            Type::Bool,
            "Has no effect: the cluster is contacted only when it is needed.",
        ),
    ];
    Block::new(
        "Which cluster to reach, and as whom.",
        settings::connection().into_iter().chain(own),
    )
    .nest("exec", Count::AtMostOne, settings::exec_schema())
}

pub fn target(config: &Argument, variable: Environment) -> Result<Target, Diagnostic> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    let (host, mut settings) = (config.get("host"), config.node.clone());
    let is_off = |text: String| ["0", "f", "false"].contains(&&*text.to_ascii_lowercase());
    let loads = (config.get("load_config_file").node.as_bool())
        .unwrap_or_else(|| !variable("KUBE_LOAD_CONFIG_FILE").is_some_and(is_off));
    let stands_alone = host.text().is_some() && !config.block("exec").node.is_null();
    let names_files = settings::names_kubeconfig(config);
    if !loads || stands_alone {
        settings.remove_at(&["config_path"]);
        settings.set_at(&["config_paths"], Vec::<Node>::new());
    } else if !names_files && !settings::has_empty_host(config) {
        settings.set_at(&["config_paths"], ambient_files(&variable));
    }
    Ok(match Target::read(&Argument::root(&settings), &variable)? {
        // A Pod's own cluster is left, but not for a setting that came out empty.
        Target::Unset if host.node.is_null() && !names_files => {
            Target::Known(Box::new(Connection {
                kubeconfigs: Kubeconfigs::Files(Vec::new()),
                ..Connection::default()
            }))
        }
        target => target,
    })
}

/// A list of files may name some that do not exist. One that is named alone must.
fn ambient_files(variable: Environment) -> Vec<Node> {
    let named = PATH_VARIABLES.into_iter().find_map(variable);
    let is_default = named.is_none();
    let list = named.unwrap_or_else(|| "~/.kube/config".into());
    let all: Vec<PathBuf> = env::split_paths(&list).map(expand_home).collect();
    let mut found: Vec<&PathBuf> = all.iter().filter(|path| path.exists()).collect();
    if found.is_empty() && !is_default {
        found.extend(all.first());
    }
    found
        .iter()
        .map(|path| path.display().to_string().into())
        .collect()
}

/// How long a write waits for what it lacks: at least as long as the original's retries take.
pub fn grace(config: &Argument) -> Duration {
    let given = env::var("KUBECTL_PROVIDER_APPLY_RETRY_COUNT").ok();
    let retries = (given.and_then(|text| text.parse().ok()))
        .or(config.get("apply_retry_count").node.as_int())
        .unwrap_or(1);
    let pause = |retry: i64| (3.0 * 1.5_f64.powf(retry as f64)).min(30.0);
    Duration::from_secs_f64((0..retries.min(1000)).map(pause).sum::<f64>().abs()).max(GRACE)
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, json};

    use super::*;

    #[test]
    fn the_block_wins_over_the_ambient_kubeconfig() {
        let files = |config: &str| {
            let config = json::parse(config, Span::NONE).unwrap();
            let variable = |name: &str| (name == "KUBECONFIG").then(|| "ambient".to_owned());
            match target(&Argument::root(&config), &variable).unwrap() {
                Target::Known(connection) => Some(connection.kubeconfigs),
                _ => None,
            }
        };
        for (config, expected) in [
            ("{}", Some(&["ambient"][..])),
            (r#"{"config_paths": ["a", "b"]}"#, Some(&["a", "b"])),
            (
                r#"{"host": "h", "config_path": "a", "load_config_file": false}"#,
                Some(&[]),
            ),
            (r#"{"host": "h", "exec": [{"command": "c"}]}"#, Some(&[])),
            (r#"{"load_config_file": false}"#, Some(&[])),
            (r#"{"host": ""}"#, None),
            (r#"{"config_path": ""}"#, None),
        ] {
            let expected =
                expected.map(|paths| Kubeconfigs::Files(paths.iter().map(Into::into).collect()));
            assert!(files(config) == expected, "{config}");
        }
    }
}
