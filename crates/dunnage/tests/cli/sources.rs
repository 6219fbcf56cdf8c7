//! Sources that are not on the disk, from the flags to the objects.

use std::fs;
use std::process::Command;

use dunnage_testkit::{Registry, TempDir, WebReply, WebServer, folder, tool};

use crate::support::{Ran, dunnage, run, run_with_input};

const MANIFEST: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: found}\n";

/// Runs a command in a folder that also holds all of its user's files. The arguments hold no
/// spaces.
fn run_in(home: &TempDir, mut command: Command, args: &str) -> Ran {
    for name in [
        "DUNNAGE_CACHE_DIR",
        "HELM_CONFIG_HOME",
        "HELM_CACHE_HOME",
        "DOCKER_CONFIG",
    ] {
        command.env(name, home.path().join(name));
    }
    let output = command
        .current_dir(home)
        .args(args.split(' '))
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran {
        code: output.status.code(),
        stdout,
        stderr,
    }
}

/// A folder with `site/web-1.2.0.tgz`.
fn packaged() -> TempDir {
    let home = folder(&[
        (
            "web/Chart.yaml",
            "{apiVersion: v2, name: web, version: 1.2.0}",
        ),
        ("web/templates/a.yaml", MANIFEST),
    ]);
    run_in(&home, tool("helm"), "package web --destination site").succeeds();
    fs::remove_dir_all(home.path().join("web")).unwrap();
    home
}

#[test]
fn a_url_and_standard_input_are_read_and_named() {
    let server = WebServer::start(|request| {
        WebReply::ok(if request.path == "/good" {
            MANIFEST
        } else {
            "a: ["
        })
    });
    let ran = run_with_input(
        dunnage().args(["render", &server.url("/good"), "-"]),
        &MANIFEST.replace("found", "piped"),
    );
    ran.succeeds().says(&["name: found", "name: piped"]);
    run_with_input(dunnage().args(["render", "-"]), "a: [").fails(&["<stdin>:1:4"]);
    let url = format!("http://me:hunter2@{}/bad?token=hunter2", server.host());
    run(dunnage().args(["render", &url]))
        .fails(&[&server.url("/bad:1:4")])
        .never_says(&["hunter2"]);
    run(dunnage().args(["render", &url.replacen("hunter2", "hunter2/x", 1)]))
        .fails(&["URL"])
        .never_says(&["hunter2"]);
}

#[test]
fn a_chart_comes_from_a_repository() {
    let home = packaged();
    run_in(&home, tool("helm"), "repo index site").succeeds();
    let site = home.path().join("site");
    let server = WebServer::start(move |request| match request.header("authorization") {
        Some("Basic bWU6aHVudGVyMg==") => {
            WebReply::ok(fs::read(site.join(&request.path[1..])).unwrap())
        }
        _ => WebReply::status(401),
    });
    let (url, login) = (server.url(""), "--username me --password hunter2");
    let render = |args: &str| run_in(&home, dunnage(), &format!("render {args}"));
    render(&format!("web --repo {url}")).fails(&["401", "--username"]);
    render(&format!("web --repo {url} --version ^2 {login}")).fails(&["its newest are 1.2.0"]);
    render(&format!("web --repo {url} --version ^1 {login}"))
        .succeeds()
        .says(&["name: found"]);
    render(&format!("{url}/web-1.2.0.tgz {login}"))
        .succeeds()
        .says(&["name: found"]);
    run_in(&home, tool("helm"), &format!("repo add mine {url} {login}")).succeeds();
    render("mine/web").succeeds().says(&["name: found"]);
}

#[test]
fn a_chart_comes_from_a_registry() {
    let (home, registry) = (packaged(), Registry::start(&[]));
    let charts = format!("oci://{}/charts", registry.host());
    run_in(
        &home,
        tool("helm"),
        &format!("push site/web-1.2.0.tgz {charts} --plain-http"),
    )
    .succeeds();
    for source in [
        format!("{charts}/web"),
        format!("{charts}/web:1.2.0"),
        format!("web --repo {charts} --version 1.x"),
    ] {
        run_in(&home, dunnage(), &format!("render {source} --plain-http"))
            .succeeds()
            .says(&["name: found"]);
    }
}
