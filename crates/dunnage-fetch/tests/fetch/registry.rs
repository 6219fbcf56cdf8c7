//! Against a real registry, filled by `helm push`.

use std::fs;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use dunnage_fetch::{Access, ChartQuery, Tls};
use dunnage_testkit::{Registry, WebReply, WebServer};

use crate::support::*;

pub fn plain<'a>(chart: &'a str, version: &'a str) -> ChartQuery<'a> {
    let access = Access {
        plain_http: true,
        ..Access::default()
    };
    ChartQuery {
        chart,
        version: Some(version),
        access,
        ..ChartQuery::default()
    }
}

/// Gives the archive, and the digest of its manifest.
fn push(home: &Home, registry: &Registry, version: &str, flags: &str) -> (Vec<u8>, String) {
    let archive = home.package(version);
    let mut helm = dunnage_testkit::tool("helm");
    let args = format!(
        "push site/web-{version}.tgz oci://{}/charts {flags}",
        registry.host()
    );
    let output = home
        .enter(&mut helm)
        .args(args.split(' '))
        .output()
        .unwrap();
    let output = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (
        archive,
        output
            .split_once("Digest: ")
            .expect(&output)
            .1
            .trim()
            .to_owned(),
    )
}

#[test]
fn charts_are_pulled_by_tag_constraint_and_digest() {
    let (home, registry) = (Home::new(), Registry::start(&[]));
    let [old, built, new, candidate] = ["1.9.0", "1.10.0+build.5", "2.0.0", "3.0.0-rc.1"]
        .map(|version| push(&home, &registry, version, "--plain-http"));
    let repository = format!("oci://{}/charts", registry.host());
    let web = format!("{repository}/web");
    for (suffix, version, expected) in [
        ("", "", &new),
        ("", "1.9.0", &old),
        ("", "^1", &built),
        ("", "1.10.0+build.5", &built),
        ("", ">=2.1.0-0", &candidate),
        (":1.9.0", "", &old),
        (":1.10.0+build.5", "1.10.0+build.5", &built),
        (&format!("@{}", old.1), "", &old),
        (&format!(":1.9.0@{}", old.1), "", &old),
    ] {
        assert_eq!(
            Home::new()
                .chart(&plain(&format!("{web}{suffix}"), version))
                .unwrap(),
            expected.0,
            "{suffix} {version}"
        );
    }
    assert_eq!(
        home.chart(&ChartQuery {
            prereleases: true,
            ..plain(&web, "")
        })
        .unwrap(),
        candidate.0
    );
    assert_eq!(
        home.chart(&ChartQuery {
            repository: Some(&repository),
            ..plain("web", "")
        })
        .unwrap(),
        new.0
    );
    let index = format!("entries: {{web: [{{version: 1.9.0, urls: ['{web}:1.9.0']}}]}}");
    let listing = WebServer::start(move |_| WebReply::ok(index.as_str()));
    assert_eq!(
        home.chart(&ChartQuery {
            repository: Some(&listing.url("")),
            ..plain("web", "^1")
        })
        .unwrap(),
        old.0
    );

    for (suffix, version, words) in [
        (
            "",
            "4.0.0",
            "no version that matches \"4.0.0\" (its newest are 3.0.0-rc.1, 2.0.0, 1.10.0+build.5, 1.9.0)",
        ),
        (":4.0.0", "", "has no tag 4.0.0"),
        (":1.9.0", "2.0.0", "the version \"2.0.0\" is asked for"),
        (
            &format!(":2.0.0@{}", old.1),
            "",
            &format!("has the digest {}", new.1),
        ),
        (&format!("@sha256:{}", sha256(b"")), "", "has no sha256:"),
        ("site", "", "charts/website does not exist"),
    ] {
        assert_fails(
            home.chart(&plain(&format!("{web}{suffix}"), version)),
            words,
        );
    }
    assert_fails(
        home.chart(&ChartQuery {
            chart: &web,
            ..ChartQuery::default()
        }),
        "`--plain-http`",
    );
}

#[test]
fn a_chart_that_is_tagged_with_its_version_outlasts_its_registry() {
    let (home, registry) = (Home::new(), Registry::start(&[]));
    let (archive, _) = push(&home, &registry, "1.0.0", "--plain-http");
    let web = format!("oci://{}/charts/web", registry.host());
    let tagged = format!("{web}:1.0.0");
    assert_eq!(home.chart(&plain(&tagged, "")).unwrap(), archive);
    drop(registry);
    let cached = home.fetcher().chart(&plain(&tagged, "")).unwrap();
    assert_eq!(
        (cached.bytes, cached.warning.unwrap().code.name()),
        (archive, "unreachable")
    );
    assert_fails(home.chart(&plain(&web, "")), "unreachable");
}

#[test]
fn a_login_by_helm_serves_us_too() {
    let home = Home::new();
    home.make_certificates();
    home.write(
        "users/Chart.yaml",
        "{apiVersion: v2, name: users, version: 1.0.0}",
    );
    home.write(
        "users/templates/a.yaml",
        format!("# {{{{ htpasswd \"me\" \"{PASSWORD}\" }}}}\nkind: A"),
    );
    let entry = home
        .run("helm template users")
        .lines()
        .find_map(|line| line.strip_prefix("# me:").map(String::from));
    home.write("htpasswd", format!("me:{}\n", entry.unwrap()));
    let file = |name| home.path(name).display().to_string();
    let registry = Registry::start(&[
        ("REGISTRY_HTTP_TLS_CERTIFICATE", &file("peer.crt")),
        ("REGISTRY_HTTP_TLS_KEY", &file("peer.key")),
        (
            "REGISTRY_AUTH",
            &format!("htpasswd: {{realm: test, path: '{}'}}", file("htpasswd")),
        ),
    ]);
    home.run(&format!(
        "helm registry login {} --ca-file ca.crt --username me --password {PASSWORD}",
        registry.host()
    ));
    let (archive, _) = push(&home, &registry, "1.0.0", "--ca-file ca.crt");

    let web = format!("oci://{}/charts/web", registry.host());
    let tls = Tls {
        ca_file: Some(home.path("ca.crt")),
        ..Tls::default()
    };
    let query = |access| ChartQuery {
        chart: &web,
        access: Access {
            tls: tls.clone(),
            ..access
        },
        ..ChartQuery::default()
    };
    assert_eq!(home.chart(&query(Access::default())).unwrap(), archive);
    assert_fails(
        Home::new().chart(&query(Access::default())),
        "helm registry login",
    );
    assert_eq!(Home::new().chart(&query(logged_in())).unwrap(), archive);
    let mut mistaken = logged_in();
    mistaken.credentials.as_mut().unwrap().username = "you".into();
    assert_fails(home.chart(&query(mistaken)), "credentials are current");
}

#[test]
fn a_token_is_got_from_the_registrys_realm() {
    let home = Home::new();
    home.make_certificates();
    let certificate: String = fs::read_to_string(home.path("peer.crt"))
        .unwrap()
        .lines()
        .filter(|it| !it.starts_with('-'))
        .collect();
    let header = format!(r#"{{"typ": "JWT", "alg": "RS256", "x5c": ["{certificate}"]}}"#);
    let claims = r#"{"iss": "issuer", "aud": "service", "exp": 9999999999,
        "access": [{"type": "repository", "name": "charts/web", "actions": ["pull", "push"]}]}"#;
    let signed = [&header, claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part))
        .join(".");
    home.write("signed", &signed);
    home.run("openssl dgst -sha256 -sign peer.key -out signature signed");
    let token = format!(
        "{signed}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(fs::read(home.path("signature")).unwrap())
    );
    let realm = WebServer::start(move |request| match request.header("authorization") {
        Some(BASIC) => WebReply::ok(format!(r#"{{"token": "{token}"}}"#)),
        _ => WebReply::status(401),
    });
    let (url, authority) = (realm.url("/token"), home.path("ca.crt"));
    let auth = format!(
        "token: {{realm: '{url}', service: service, issuer: issuer, rootcertbundle: {authority:?}}}"
    );
    let registry = Registry::start(&[("REGISTRY_AUTH", &auth)]);
    let web = format!("oci://{}/charts/web", registry.host());
    assert_fails(home.chart(&plain(&web, "")), "denies access");

    home.write(
        "docker/config.json",
        format!(
            r#"{{"auths": {{"{}": {{"auth": "{ENCODED}"}}}}}}"#,
            registry.host()
        ),
    );
    let (archive, _) = push(&home, &registry, "1.0.0", "--plain-http");
    realm.take_requests();
    assert_eq!(home.chart(&plain(&web, "")).unwrap(), archive);
    let paths: Vec<_> = realm
        .take_requests()
        .into_iter()
        .map(|request| request.path)
        .collect();
    assert_eq!(
        paths,
        ["/token?scope=repository%3Acharts%2Fweb%3Apull&service=service"]
    );
}

#[test]
fn an_image_index_is_followed_to_the_chart_and_every_digest_binds() {
    let digest = |text: &str| format!("sha256:{}", sha256(text.as_bytes()));
    let index = |manifests: &[&str]| {
        let entries = manifests
            .iter()
            .map(|text| format!(r#"{{"digest": "{}"}}"#, digest(text)));
        format!(
            r#"{{"manifests": [{}]}}"#,
            entries.collect::<Vec<_>>().join(",")
        )
    };
    let manifest = |media_type: &str| {
        format!(
            r#"{{"layers": [{{"mediaType": "{media_type}", "digest": "{}"}}]}}"#,
            digest("archive")
        )
    };
    let chart = manifest("application/vnd.cncf.helm.chart.content.v1.tar+gzip");
    let signature = manifest("application/vnd.in-toto+json");
    let inner = index(&[&chart]);
    let outer = index(&[&signature, &inner]);
    let mut stored = vec![
        ("1.0.0".to_owned(), outer.clone()),
        ("2.0.0".to_owned(), index(&[&signature])),
        ("3.0.0".to_owned(), index(&["swapped"])),
        (digest("swapped"), chart.clone()),
    ];
    stored.extend(
        [&chart, &signature, &inner, &outer, "archive"].map(|text| (digest(text), text.to_owned())),
    );
    let server = WebServer::start(move |request| {
        let found = stored.iter().find(|(name, _)| request.path.ends_with(name));
        found.map_or(WebReply::status(404), |(_, text)| {
            WebReply::ok(text.as_str())
        })
    });
    let pull = |suffix: &str| {
        Home::new().chart(&plain(&format!("oci://{}/web{suffix}", server.host()), ""))
    };
    for suffix in [":1.0.0", &format!("@{}", digest(&outer))] {
        assert_eq!(pull(suffix).unwrap(), b"archive");
    }
    assert_fails(pull(":2.0.0"), "is not a Helm chart");
    assert_fails(pull(":3.0.0"), "should have the digest");
    assert_fails(
        pull(&format!("@{}", digest("swapped"))),
        "should have the digest",
    );
}
