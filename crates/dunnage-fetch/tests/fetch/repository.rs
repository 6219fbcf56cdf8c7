use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use dunnage_fetch::{Access, ChartQuery, Fetcher, Settings, Tls};
use dunnage_testkit::{WebReply, WebServer, tool};

use crate::support::*;

/// Serves the folder `site` under `/charts`. With `authorization`, only to those who send it.
fn serve(home: &Home, authorization: Option<&'static str>) -> WebServer {
    let site = home.path("site");
    WebServer::start(move |request| {
        let name = request
            .path
            .split('?')
            .next()
            .unwrap()
            .trim_start_matches("/charts/")
            .replace("%2B", "+");
        match fs::read(site.join(name)) {
            _ if request.header("authorization") != authorization => WebReply::status(401),
            Ok(bytes) if request.header("if-none-match") == Some(&sha256(&bytes)) => {
                WebReply::status(304)
            }
            Ok(bytes) => WebReply::ok(bytes.clone()).header("etag", &sha256(&bytes)),
            Err(_) => WebReply::status(404),
        }
    })
}

/// Publishes one version, and gives its archive.
fn publish(home: &Home, version: &str) -> Vec<u8> {
    let archive = home.package(version);
    home.run("helm repo index site");
    archive
}

fn web<'a>(repository: &'a str, version: &'a str) -> ChartQuery<'a> {
    ChartQuery {
        chart: "web",
        repository: Some(repository),
        version: Some(version),
        ..ChartQuery::default()
    }
}

fn paths(server: &WebServer) -> Vec<String> {
    server
        .take_requests()
        .into_iter()
        .map(|request| request.path)
        .collect()
}

#[test]
fn versions_are_chosen_as_helm_chooses_them() {
    let home = Home::new();
    for version in [
        "1.2.0",
        "1.10.0",
        "v1.9.1",
        "2.0.0+a",
        "2.0.0+b",
        "2.1.0",
        "3.0.0-rc.1",
    ] {
        home.package(version);
    }
    home.run("helm repo index site");
    let server = serve(&home, None);
    let url = server.url("/charts");
    for (index, version) in [
        "",
        "devel",
        "1.2.0",
        "^1",
        "~1.9",
        "1.9.1",
        "2.0.0+a",
        "2.0.0+b",
        ">=3.0.0-0",
    ]
    .iter()
    .enumerate()
    {
        let (flag, query) = match *version {
            "devel" => (
                "--devel".into(),
                ChartQuery {
                    prereleases: true,
                    ..web(&url, "")
                },
            ),
            _ => (format!("--version={version}"), web(&url, version)),
        };
        let folder = home.path(&index.to_string());
        fs::create_dir(&folder).unwrap();
        home.run(&format!(
            "helm pull web --repo {url} {flag} --destination {index}"
        ));
        let pulled = fs::read(
            fs::read_dir(folder)
                .unwrap()
                .next()
                .unwrap()
                .unwrap()
                .path(),
        )
        .unwrap();
        assert_eq!(home.chart(&query), Ok(pulled), "{version}");
    }
    assert_fails(
        home.chart(&web(&url, "^4")),
        "no version that matches \"^4\" (its newest are 3.0.0-rc.1, 2.1.0, ",
    );
    assert_fails(
        home.chart(&web(&url, "latest")),
        "\"latest\" is not a version constraint",
    );
    assert_fails(
        home.chart(&ChartQuery {
            chart: "wbe",
            ..web(&url, "")
        }),
        "\"wbe\" (the nearest names are web)",
    );
    assert_fails(
        home.chart(&web(&server.url("/other"), "")),
        "holds its index.yaml",
    );
}

#[test]
fn the_cache_spares_downloads_and_hides_no_change() {
    let home = Home::new();
    let first = publish(&home, "1.0.0");
    let server = serve(&home, None);
    let url = server.url("/charts/?key=1");
    let fetcher = home.fetcher();
    for _ in 0..2 {
        assert_eq!(fetcher.chart(&web(&url, "")).unwrap().bytes, first);
    }
    assert_eq!(
        paths(&server),
        ["/charts/index.yaml?key=1", "/charts/web-1.0.0.tgz?key=1"]
    );
    assert_eq!(home.chart(&web(&url, "")).unwrap(), first);
    assert!(
        matches!(&server.take_requests()[..], [only] if only.header("if-none-match").is_some())
    );

    damage_all_in(&home.path("cache/blobs"));
    damage_all_in(&home.path("cache/indexes"));
    assert_eq!(home.chart(&web(&url, "")).unwrap(), first);
    assert!(
        matches!(&server.take_requests()[..], [index, _] if index.header("if-none-match").is_none())
    );

    let second = publish(&home, "1.1.0");
    assert_eq!(home.chart(&web(&url, "")).unwrap(), second);
    let unwritable = Fetcher::new(Settings {
        cache: Some(home.write("a-file", "")),
        ..Settings::default()
    });
    assert_eq!(unwritable.chart(&web(&url, "")).unwrap().bytes, second);
}

#[test]
fn only_an_exact_version_outlives_its_server() {
    let home = Home::new();
    let index = home.write(
        "index.yaml",
        "entries: {web: [{version: 1.0.0, urls: [web.tgz]}]}",
    );
    let server = WebServer::start(move |request| match fs::read(&index) {
        Ok(index) => WebReply::ok(if request.path == "/index.yaml" {
            index
        } else {
            b"archive".into()
        }),
        Err(_) => WebReply::status(501),
    });
    let url = server.url("");
    for version in ["1.0.0", "^1"] {
        assert_eq!(home.chart(&web(&url, version)).unwrap(), b"archive");
    }
    home.write("index.yaml", "entries: {}");
    assert_fails(home.chart(&web(&url, "1.0.0")), "no chart named");
    fs::remove_file(home.path("index.yaml")).unwrap();
    let archive = home.fetcher().chart(&web(&url, "1.0.0")).unwrap();
    assert_eq!(archive.bytes, b"archive");
    assert!(said(archive.warning.unwrap()).contains("the cached chart is used"));
    assert_fails(home.chart(&web(&url, "^1")), "unreachable: cannot fetch");
}

#[test]
fn a_stale_digest_in_an_index_draws_a_warning_each_time() {
    let home = Home::new();
    let indexed = publish(&home, "1.0.0");
    home.write("site/web-1.0.0.tgz", "packed again");
    let server = serve(&home, None);
    for version in ["", "1.0.0"] {
        let url = server.url("/charts");
        let archive = home.fetcher().chart(&web(&url, version)).unwrap();
        assert_eq!(archive.bytes, b"packed again");
        let warning = said(archive.warning.unwrap());
        assert!(
            warning.starts_with("stale-digest") && warning.contains(&sha256(&indexed)),
            "{warning}"
        );
    }
}

#[test]
fn indexes_are_read_in_each_form() {
    let home = Home::new();
    home.write("site/web.tgz", "archive");
    let server = serve(&home, None);
    let url = server.url("/charts");
    let others: String = (0..5000)
        .map(|index| format!("  - {{version: 0.{index}.0, urls: [absent.tgz]}}\r\n"))
        .collect();
    for index in [
        format!(
            "\u{feff}entries:\r\n  web:\r\n  - null\r\n  - version: x\r\n{others}  - {{version: 1.5, urls: [/charts/web.tgz]}}"
        ),
        format!(
            r#"{{"entries": {{"web": [{{"version": "1.0.0", "urls": ["{}"]}}]}}}}"#,
            format!("{url}/web.tgz").replace('/', "\\/")
        ),
    ] {
        home.write("site/index.yaml", index);
        assert_eq!(home.chart(&web(&url, "")).unwrap(), b"archive");
    }
    for (index, words) in [
        (
            "<!DOCTYPE html>\n<p>Charts</p>",
            "is not the index of a chart repository",
        ),
        (
            "entries:\n  web: []\n\tdb: []",
            "index.yaml, line 3: invalid YAML: a tab",
        ),
        ("entries: {web: [{version: 1.0.0}]}", "has no URL"),
        (
            "entries: {web: [{version: 1.0.0, urls: ['file:///nowhere']}]}",
            "not a valid http or https URL",
        ),
    ] {
        home.write("site/index.yaml", index);
        assert_fails(home.chart(&web(&url, "")), words);
    }
}

#[test]
fn helms_own_repositories_are_known() {
    let home = Home::new();
    let archive = publish(&home, "1.0.0");
    let server = serve(&home, Some(BASIC));
    let (url, file) = (server.url("/charts"), server.url("/charts/web-1.0.0.tgz"));
    let by_name = |chart| ChartQuery {
        chart,
        ..ChartQuery::default()
    };
    assert_fails(
        home.chart(&web(&url, "")),
        "401 Unauthorized (check `--username`",
    );
    assert_fails(
        home.chart(&by_name("mine/web")),
        "no chart repository named \"mine\"",
    );
    assert_eq!(
        home.chart(&ChartQuery {
            access: logged_in(),
            ..web(&url, "")
        })
        .unwrap(),
        archive
    );
    assert_eq!(
        Home::new()
            .chart(&web(&url.replace("//", &format!("//me:{PASSWORD}@")), ""))
            .unwrap(),
        archive
    );

    home.run(&format!(
        "helm repo add mine {url}/ --username me --password {PASSWORD}"
    ));
    for query in [
        by_name("mine/web"),
        by_name(&file),
        web("@mine", ""),
        web("alias:mine", ""),
        web(&url, ""),
    ] {
        assert_eq!(home.chart(&query).unwrap(), archive, "{query:?}");
    }
    assert!(
        home.fetcher().knows_repository_of("mine/web")
            && !home.fetcher().knows_repository_of("other/web")
    );
    assert_fails(
        home.chart(&by_name(&server.url("/charts-of-others/web.tgz"))),
        "401",
    );
}

#[test]
fn credentials_go_to_another_host_only_if_asked() {
    let home = Home::new();
    let storage = WebServer::start(|request| {
        WebReply::ok(request.header("authorization").unwrap_or("nobody"))
    });
    home.write(
        "site/index.yaml",
        format!(
            "entries: {{web: [{{version: 1.0.0, urls: ['{}']}}]}}",
            storage.url("/web.tgz")
        ),
    );
    let server = serve(&home, Some(BASIC));
    for (pass_credentials, expected) in [(false, "nobody"), (true, BASIC)] {
        let access = Access {
            pass_credentials,
            ..logged_in()
        };
        assert_eq!(
            home.chart(&ChartQuery {
                access,
                ..web(&server.url("/charts"), "")
            })
            .unwrap(),
            expected.as_bytes()
        );
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn certificates_are_checked_both_ways() {
    let home = Home::new();
    let archive = publish(&home, "1.0.0");
    home.make_certificates();
    let args =
        "s_server -WWW -accept 127.0.0.1:0 -cert peer.crt -key peer.key -CAfile ca.crt -Verify 1"
            .split(' ');
    let mut openssl = tool("openssl");
    let mut server = Running(
        home.enter(&mut openssl)
            .args(args)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let mut lines = BufReader::new(server.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let url = lines
        .find_map(|line| Some(format!("https://{}/site", line.strip_prefix("ACCEPT ")?)))
        .unwrap();

    let with = |tls: Tls| {
        home.chart(&ChartQuery {
            access: Access {
                tls,
                ..Access::default()
            },
            ..web(&url, "1.0.0")
        })
    };
    let file = |name| Some(home.path(name));
    let tls = Tls {
        ca_file: file("ca.crt"),
        cert_file: file("peer.crt"),
        key_file: file("peer.key"),
        ..Tls::default()
    };
    assert_eq!(with(tls.clone()).unwrap(), archive);
    assert_eq!(
        with(Tls {
            ca_file: None,
            insecure_skip_verify: true,
            ..tls.clone()
        })
        .unwrap(),
        archive
    );
    assert_fails(
        with(Tls {
            ca_file: None,
            ..tls.clone()
        }),
        "`--ca-file`",
    );
    assert_fails(
        with(Tls {
            ca_file: file("ca.key"),
            ..tls.clone()
        }),
        "ca.key holds no certificate",
    );
    assert_fails(
        with(Tls {
            key_file: file("ca.key"),
            ..tls.clone()
        }),
        "ca.key is not a usable key",
    );
    assert_fails(
        with(Tls {
            key_file: None,
            ..tls
        }),
        "needs both",
    );
}
