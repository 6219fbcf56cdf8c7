//! What `helm registry login` and `docker login` have stored, in their files or with a credential
//! helper.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_syntax::Node;

use super::reference::Reference;
use crate::address::Credentials;
use crate::document::{self, text};
use crate::error::{Result, failure};
use crate::settings::Settings;

pub(super) enum Login {
    Password(Credentials),
    /// Traded for an access token.
    RefreshToken(String),
    AccessToken(String),
}

pub(super) fn stored(settings: &Settings, reference: &Reference) -> Result<Option<Login>> {
    let server = if reference.is_on_docker_hub() {
        "https://index.docker.io/v1/"
    } else {
        &reference.registry
    };
    let mut problem = None;
    for file in [&settings.registry_config, &settings.docker_config]
        .into_iter()
        .flatten()
    {
        match document::load(file).and_then(|config| in_config(&config, server)) {
            Ok(None) => {}
            Ok(found) => return Ok(found),
            Err(error) => problem = problem.or(Some(error)),
        }
    }
    problem.map_or(Ok(None), Err)
}

fn in_config(config: &Node, server: &str) -> Result<Option<Login>> {
    let for_server = |field: &str| {
        let entries = config.get(field)?;
        let by_host = || {
            entries
                .entries()
                .iter()
                .find(|(key, _)| host_of(&key.name).eq_ignore_ascii_case(host_of(server)))
        };
        entries
            .get(server)
            .or_else(|| by_host().map(|(_, entry)| entry))
    };
    let helper = for_server("credHelpers")
        .or(config.get("credsStore"))
        .and_then(Node::as_str);
    match helper.filter(|name| !name.is_empty()) {
        Some(name) => from_helper(name, server),
        None => Ok(for_server("auths").and_then(from_entry)),
    }
}

/// Older files have keys such as `https://example.com/v1/`.
fn host_of(server: &str) -> &str {
    let rest = server.split_once("://").map_or(server, |(_, rest)| rest);
    rest.split('/').next().unwrap_or(rest)
}

fn from_entry(entry: &Node) -> Option<Login> {
    let encoded = || {
        let pair = String::from_utf8(BASE64_STANDARD.decode(text(entry, "auth")?).ok()?).ok()?;
        pair.split_once(':')
            .map(|(username, password)| (username.to_owned(), password.to_owned()))
    };
    let password = || {
        let (username, password) =
            encoded().or_else(|| text(entry, "username").zip(text(entry, "password")))?;
        Some(Login::Password(Credentials { username, password }))
    };
    let token = text(entry, "registrytoken").map(Login::AccessToken);
    token
        .or(text(entry, "identitytoken").map(Login::RefreshToken))
        .or_else(password)
}

fn from_helper(name: &str, server: &str) -> Result<Option<Login>> {
    let program = format!("docker-credential-{name}");
    if name.contains(['/', '\\']) {
        return Err(failure(format!(
            "the credential helper {program} must be a program on PATH, not a path"
        )));
    }
    let output = Command::new(&program)
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .and_then(|mut child| {
            // A helper may answer without reading.
            _ = child
                .stdin
                .take()
                .map(|mut input| input.write_all(server.as_bytes()));
            child.wait_with_output()
        })
        .map_err(|error| {
            failure(format!(
                "cannot run the credential helper {program}: {error}"
            ))
        })?;
    if !output.status.success() {
        if String::from_utf8_lossy(&output.stdout).contains("credentials not found") {
            return Ok(None);
        }
        return Err(failure(format!(
            "`{program} get` failed for {server} ({})",
            output.status
        )));
    }
    let answer = document::parse(&output.stdout, &format_args!("the answer of {program}"))?;
    Ok(text(&answer, "Secret").map(|secret| {
        match text(&answer, "Username").filter(|name| name != "<token>") {
            Some(username) => Login::Password(Credentials {
                username,
                password: secret,
            }),
            None => Login::RefreshToken(secret),
        }
    }))
}
