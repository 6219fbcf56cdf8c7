//! What output must never hold: a password, a CI command or a hidden character.

use dunnage_testkit::folder;

use crate::support::{Ran, dunnage, run};

const CHART: &str = "{apiVersion: v2, name: web, version: 1.0.0}";
const FORMATS: [&str; 4] = ["human", "json", "sarif", "github"];

fn run_on(files: &[(&str, &str)], args: &[&str]) -> Ran {
    let root = folder(files);
    run(dunnage().current_dir(&root).args(args))
}

#[test]
fn a_secret_generators_inputs_never_show() {
    for (settings, env, place) in [
        ("envs: [a.env]", "A=\"first\nhunter2+a/b\nc==\"", "a.env:2:"),
        (
            "envs: [a.env]",
            "A='first\nhunter2\nhunter2b=='",
            "a.env:3:",
        ),
        ("envs: [a.env]", "A=first\nhunter2QUJDREVGR0g==", "a.env:2:"),
        ("envs: [a.env]", "A=1\r\nhunter2: b\r\n", "a.env:2:"),
        ("envs: [a.env]", "hunter2\nhunter2", "a.env:2:"),
        ("envs: [A=hunter2]", "", "kustomization.yaml:1:"),
        ("files: [A=hunter2]", "", "kustomization.yaml:1:"),
        ("files: [A=hunter2==]", "", "kustomization.yaml:1:"),
        ("literals: [hunter2+b==]", "", "kustomization.yaml:1:"),
    ] {
        let settings = format!("secretGenerator: [{{name: a, {settings}}}]");
        let files = [("kustomization.yaml", settings.as_str()), ("a.env", env)];
        run_on(&files, &["check", "."]).fails(&[place]);
        for format in FORMATS {
            run_on(&files, &["check", ".", "-o", format]).never_says(&["hunter2"]);
        }
    }
    let files = [
        (
            "kustomization.yaml",
            "secretGenerator: [{name: a, envs: [a.env]}]",
        ),
        ("a.env", "A=\"x\nB=\"y\"\nEMPTY\nanotherEmptySetting=\n"),
    ];
    run_on(&files, &["check", "."]).succeeds();
}

#[test]
fn a_password_in_a_mistyped_url_never_shows() {
    for start in [
        "https:/me:",
        "htps://me:",
        "oci:/me:",
        "oci://me:12/",
        "me:",
        "https//me:",
        "https://me:12#",
    ] {
        let url = format!("{start}hunter2@localhost:1/charts");
        let archive = format!("{url}/web.tgz");
        let set_file = format!("a={url}");
        let dependent = format!(
            "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n- {{name: db, version: 1.0.0, repository: '{url}'}}"
        );
        let settings = [
            format!("resources: ['{url}']"),
            format!("components: ['{url}']"),
            format!("patches: [{{path: '{url}'}}]"),
            format!("helmCharts: [{{name: db, repo: '{url}'}}]"),
        ];
        let files = [
            ("chart/Chart.yaml", CHART),
            ("dependent/Chart.yaml", &dependent),
            ("k0/kustomization.yaml", &settings[0]),
            ("k1/kustomization.yaml", &settings[1]),
            ("k2/kustomization.yaml", &settings[2]),
            ("k3/kustomization.yaml", &settings[3]),
        ];
        let commands: [&[&str]; 7] = [
            &["check", &url, &archive, "dependent", "k0", "k1", "k2", "k3"],
            &["check", "web", "--repo", &url],
            &["check", "chart", "-f", &url],
            &["check", "chart", "--set-file", &set_file],
            &["check", "chart", "--crds", &url],
            &["check", "chart", "-o", &url],
            &["status", &url],
        ];
        for args in commands {
            run_on(&files, args).exits(1).never_says(&["hunter2"]);
        }
    }
}

#[track_caller]
fn assert_inert(ran: Ran, own_commands: usize) -> Ran {
    let text = ran.all();
    let commands = text
        .lines()
        .filter(|line| line.trim_start().starts_with("::"));
    assert_eq!(commands.count(), own_commands, "{text}");
    ran.never_says(&[
        "##[",
        "##vso[",
        "##teamcity[",
        "\u{202e}",
        "\u{9b}",
        "\u{1b}",
        "\r",
    ])
}

const HOSTILE: &str =
    "a\n ::warning::b\r::error::c ##[error]d ##vso[e] ##teamcity[f] \u{202e}\u{9b}\u{1b}[2J";

#[test]
fn no_diagnostic_can_command_a_ci_service() {
    let template = "{{ fail .Values.text }} ##[error] \u{202e}";
    let files = [
        ("Chart.yaml", CHART),
        ("templates/a\n::error::.yaml", template),
        ("text", HOSTILE),
    ];
    for format in FORMATS {
        let ran = run_on(
            &files,
            &["check", ".", "--set-file", "text=text", "-o", format],
        );
        assert_inert(ran.fails(&["warning"]), usize::from(format == "github"));
    }
    assert_inert(run_on(&[], &[HOSTILE]).exits(1), 0);
    assert_inert(run_on(&[], &["check", HOSTILE]).exits(1), 0);
}

#[test]
fn rendered_objects_are_inert_and_mean_the_same() {
    let object = serde_json::json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"},
        "data": {"::a": HOSTILE, "script": "set -e\n::group::a\n", "host": "::1"},
    });
    let mut text = object.to_string();
    for format in ["yaml", "json"] {
        let ran = run_on(&[("a", &text)], &["render", "a", "-o", format]);
        text = assert_inert(ran.succeeds(), 0).stdout;
    }
    let list: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(list["items"][0], object);
}
