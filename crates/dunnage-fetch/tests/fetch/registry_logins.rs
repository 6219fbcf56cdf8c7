//! What hosted registries do, and a plain one does not: a stand-in plays it.

use dunnage_fetch::{ChartQuery, Fetcher, Settings};
use dunnage_testkit::{WebReply, WebRequest, WebServer};

use crate::registry::plain;
use crate::support::*;

fn manifest(media_type: &str) -> String {
    format!(
        r#"{{"layers": [{{"mediaType": "{media_type}", "digest": "sha256:{}"}}]}}"#,
        sha256(b"archive")
    )
}

fn chart_manifest() -> String {
    manifest("application/vnd.cncf.helm.chart.content.v1.tar+gzip")
}

/// Grants a token to whom `admits`, lists its tags in pages, and keeps its blobs on `storage`.
fn registry(storage: &WebServer, admits: fn(&WebRequest) -> bool) -> WebServer {
    let storage = storage.url("/blob");
    WebServer::start(
        move |request| match request.path.trim_start_matches("/v2/web/") {
            path if path.starts_with("/token") && admits(request) => {
                WebReply::ok(r#"{"access_token": "granted"}"#)
            }
            _ if request.header("authorization") != Some("Bearer granted") => {
                let host = request.header("host").unwrap();
                let challenge = format!(
                    r#"Bearer scope="repository:web:pull,push", Realm="http://{host}/token",service=s"#
                );
                WebReply::status(401).header("www-authenticate", &challenge)
            }
            "tags/list" => WebReply::ok(r#"{"tags": ["1.0.0", "20250101"]}"#)
                .header("link", r#"<?last=1>; rel="next""#),
            "tags/list?last=1" => WebReply::ok(r#"{"tags": ["v1.1.0", "latest"]}"#),
            "manifests/latest" => {
                WebReply::ok(manifest("application/vnd.oci.image.layer.v1.tar+gzip"))
            }
            path if path == "manifests/v1.1.0" || path.starts_with("manifests/sha256:") => {
                WebReply::ok(chart_manifest())
            }
            path if path.starts_with("blobs/") => WebReply::redirect(&storage),
            _ => WebReply::status(404),
        },
    )
}

fn storage() -> WebServer {
    WebServer::start(|_| WebReply::ok("archive"))
}

fn web(registry: &WebServer) -> String {
    format!("oci://{}/web", registry.host())
}

#[test]
fn a_public_chart_needs_no_login_and_its_token_stays_with_the_registry() {
    let (home, storage) = (Home::new(), storage());
    let registry = registry(&storage, |request| {
        request.header("authorization").is_none()
    });
    home.write(
        "docker/config.json",
        r#"{"credsStore": "that-is-not-installed"}"#,
    );
    assert_eq!(home.chart(&plain(&web(&registry), "")).unwrap(), b"archive");
    assert_eq!(storage.take_requests()[0].header("authorization"), None);
    assert_fails(
        home.chart(&plain(&format!("{}:latest", web(&registry)), "")),
        "is not a Helm chart",
    );
}

#[test]
fn a_digest_is_checked_and_then_needs_no_server() {
    let (home, storage) = (Home::new(), storage());
    let registry = registry(&storage, |_| true);
    assert_fails(
        home.chart(&plain(
            &format!("{}@sha256:{}", web(&registry), sha256(b"")),
            "",
        )),
        "should have the digest",
    );
    let pinned = format!(
        "{}@sha256:{}",
        web(&registry),
        sha256(chart_manifest().as_bytes())
    );
    assert_eq!(home.chart(&plain(&pinned, "")).unwrap(), b"archive");
    registry.take_requests();
    assert_eq!(home.chart(&plain(&pinned, "")).unwrap(), b"archive");
    assert_eq!(registry.take_requests().len(), 0);
}

#[test]
fn storage_can_neither_swap_the_chart_nor_ask_for_credentials() {
    let liar = WebServer::start(|_| WebReply::ok("another archive"));
    assert_fails(
        Home::new().chart(&plain(&web(&registry(&liar, |_| true)), "")),
        "should have the digest",
    );

    let asker = WebServer::start(|request| {
        let challenge = format!(
            "Bearer realm=\"http://{}/token\"",
            request.header("host").unwrap()
        );
        WebReply::status(401).header("www-authenticate", &challenge)
    });
    let registry = registry(&asker, |_| true);
    let reference = web(&registry);
    let mut query: ChartQuery = plain(&reference, "");
    query.access.credentials = logged_in().credentials;
    assert_fails(Home::new().chart(&query), "401");
    assert!(matches!(&asker.take_requests()[..], [only] if only.header("authorization").is_none()));
}

#[test]
fn each_kind_of_stored_login_is_used() {
    let storage = storage();
    let registry = registry(&storage, |request| {
        request.header("authorization") == Some(BASIC)
            || request.body.contains("&refresh_token=hunter2&")
    });
    let host = registry.host();
    for (key, entry) in [
        (host.clone(), format!(r#""auth": "{ENCODED}""#)),
        (
            format!("https://{host}/v1/"),
            format!(r#""username": "me", "password": "{PASSWORD}""#),
        ),
        (
            host.clone(),
            format!(r#""auth": "bWU6", "identitytoken": "{PASSWORD}""#),
        ),
        (host.clone(), r#""registrytoken": "granted""#.into()),
    ] {
        let home = Home::new();
        home.write(
            "helm/registry/config.json",
            r#"{"auths": {"other.example": {"auth": "bWU6"}}}"#,
        );
        home.write(
            "docker/config.json",
            format!("\u{feff}{{\"auths\": {{\"{key}\": {{{entry}}}}}}}\r\n"),
        );
        assert_eq!(
            home.chart(&plain(&web(&registry), "")).unwrap(),
            b"archive",
            "{entry}"
        );
    }
    for (config, words) in [
        (
            r#"{"credsStore": "that-is-not-installed"}"#,
            "cannot run the credential helper",
        ),
        (r#"{"credsStore": "../x"}"#, "not a path"),
        (
            "{\"auths\": {\n\"password\": \"hunter2}}",
            "config.json, line 2",
        ),
    ] {
        let home = Home::new();
        home.write("docker/config.json", config);
        assert_fails(home.chart(&plain(&web(&registry), "")), words);
    }
}

#[cfg(unix)]
#[test]
fn a_credential_helper_is_asked() {
    use std::{env, fs, os::unix::fs::PermissionsExt};

    if is_rerun() {
        let archive =
            Fetcher::new(Settings::from_env()).chart(&plain(&env::var("CHART").unwrap(), ""));
        return assert_eq!(archive.unwrap().bytes, b"archive");
    }
    let (home, storage) = (Home::new(), storage());
    let registry = registry(&storage, |request| {
        request.header("authorization") == Some(BASIC)
    });
    let host = registry.host();
    for (name, script) in [
        (
            "empty",
            "echo credentials not found in native keychain; exit 1".into(),
        ),
        (
            "full",
            format!(
                r#"read -r host; [ "$1 $host" = "get {host}" ] && echo '{{"Username":"me","Secret":"{PASSWORD}"}}'"#
            ),
        ),
    ] {
        let helper = home.write(
            &format!("bin/docker-credential-{name}"),
            format!("#!/bin/sh\n{script}\n"),
        );
        fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    }
    home.write("helm/registry/config.json", r#"{"credsStore": "empty"}"#);
    home.write(
        "docker/config.json",
        format!(r#"{{"credsStore": "empty", "credHelpers": {{"{host}": "full"}}}}"#),
    );
    home.rerun(&[
        ("PATH", home.path("bin").to_str().unwrap()),
        ("CHART", &web(&registry)),
    ]);
}
