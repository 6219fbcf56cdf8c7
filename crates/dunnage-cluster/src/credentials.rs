//! Exec credential plugins. kube-client would run one three times to connect, and never again after a 401.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use kube_client::Config;
use kube_client::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Answer {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

/// Replaces a configuration's plugin, if it has one, by a fresh credential. Returns when that expires.
pub(crate) fn settle(config: &mut Config) -> Result<Option<Timestamp>, String> {
    let user = &mut config.auth_info;
    let Some(plugin) = user
        .exec
        .take()
        .filter(|_| user.token.is_none() && user.token_file.is_none())
    else {
        return Ok(None);
    };
    let credential = run(&plugin)?;
    user.token = credential.token.map(Into::into);
    if let (Some(certificate), Some(key)) = (
        credential.client_certificate_data,
        credential.client_key_data,
    ) {
        user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        user.client_key_data = Some(BASE64_STANDARD.encode(key + "\n").into());
    }
    Ok(credential
        .expiration_timestamp
        .and_then(|text| text.parse().ok()))
}

fn run(plugin: &ExecConfig) -> Result<Credential, String> {
    let program = plugin
        .command
        .as_deref()
        .ok_or("the kubeconfig's credential plugin has no `command`")?;
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never)
        && std::io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !interactive {
        return Err(format!(
            "the credential plugin `{program}` needs a terminal"
        ));
    }
    let mut question = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &plugin.cluster {
        question["spec"]["cluster"] = json!(cluster);
    }
    let variables = plugin
        .env
        .iter()
        .flatten()
        .filter_map(|entry| entry.get("name").zip(entry.get("value")));
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", question.to_string())
        .stdin(if interactive {
            Stdio::inherit()
        } else {
            Stdio::null()
        })
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| {
            let hint = plugin
                .install_hint
                .as_deref()
                .map(|hint| format!("\n{}", hint.trim()))
                .unwrap_or_default();
            format!("cannot run the credential plugin `{program}`: {error}{hint}")
        })?;
    if !output.status.success() {
        return Err(format!(
            "the credential plugin `{program}` failed ({})",
            output.status
        ));
    }
    // The parser's message could quote the credential.
    let answer = serde_json::from_slice::<Answer>(&output.stdout)
        .ok()
        .map(|answer| answer.status);
    answer
        .filter(|credential| credential.token.is_some() || credential.client_key_data.is_some())
        .ok_or_else(|| {
            format!(
                "the credential plugin `{program}` printed no ExecCredential with a token or a key"
            )
        })
}
