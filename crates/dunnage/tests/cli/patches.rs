//! `--patch` and `--post-renderer`.

use std::fs;

use serde_json::{Value, json};

use crate::samples::*;
use crate::support::{Ran, Sandbox};

fn offline(it: &Sandbox, command: &[&str], patch: &str) -> Ran {
    fs::write(it.folder.path().join("patch.yaml"), patch).unwrap();
    it.run(&[command, &["source", "--patch", "patch.yaml"]].concat())
}

fn merge(kind: &str, name: &str, rest: &str) -> String {
    format!("{{kind: {kind}, metadata: {{name: {name}}}, {rest}}}\n")
}

#[test]
fn each_form_of_patch_finds_its_objects() {
    let it = Sandbox::homeless("patched");
    it.objects(&[
        config_map("a", "k: old"),
        in_namespace(config_map("a", "k: old"), "other"),
        in_namespace(config_map("b", "k: old"), "other"),
    ]);
    let new = "data: {k: new}";
    let operation = "{op: replace, path: /data/k, value: new}";
    fs::write(it.folder.path().join("ops.yaml"), format!("- {operation}")).unwrap();
    for (patch, expected) in [
        (merge("ConfigMap", "a", new), "new old old"),
        (
            merge("ConfigMap", "a, namespace: patched", new),
            "new old old",
        ),
        (
            merge("ConfigMap", "a, namespace: other", new),
            "old new old",
        ),
        (merge("ConfigMap", "b", new), "old old new"),
        (merge("ConfigMap", "b", "$patch: delete"), "old old"),
        (
            format!("{{target: {{name: a}}, patch: [{operation}]}}"),
            "new new old",
        ),
        (
            format!("- target: {{namespace: other}}\n  patch: |\n    {new}"),
            "old new new",
        ),
        (
            "patches: [{target: {namespace: patched}, path: ops.yaml}]".into(),
            "new old old",
        ),
        ("# None for now.".into(), "old old old"),
    ] {
        let list = offline(&it, &["render", "-o", "json"], &patch)
            .succeeds()
            .json();
        let items = list["items"].as_array().unwrap();
        let values: Vec<&str> = items
            .iter()
            .map(|item| item["data"]["k"].as_str().unwrap())
            .collect();
        assert_eq!(values.join(" "), expected, "{patch}");
        assert_eq!(items[0]["metadata"], json!({"name": "a"}), "{patch}");
    }
}

#[test]
fn mistakes_point_at_the_patch_or_the_template_and_show_no_secret() {
    let it = Sandbox::homeless("mispatched");
    let login = object("v1", "Secret", "login", "stringData: {a: b}");
    it.chart(&[deployment("web", "web:1", "replicas: many"), login]);
    let paused = "kind: Deployment\nmetadata: {name: web}\nspec:\n  paused: 3\n";
    let leaky = "target: {name: login}\npatch: [{op: add, path: /data/x/y, value: swordfish}]";
    for (patch, words) in [
        (paused, &["patch.yaml:4", "all.yaml:14"][..]),
        (
            &merge("Deployment", "wbe", ""),
            &["unmatched-patch", "patch.yaml:1", "`web`"],
        ),
        ("{target: {kind: Job}, patch: {a: b}}", &["unmatched-patch"]),
        ("- {op: remove, path: /spec}", &["needs a `target`"]),
        ("{taget: {}, patch: []}", &["did you mean `target`"]),
        (
            "{target: {}, path: absent.yaml}",
            &["absent.yaml does not exist"],
        ),
        (
            "{target: {name: web}, patch: [{op: remove, path: /kind}]}",
            &["broken by a patch"],
        ),
        ("text", &["a patch is a map"]),
        ("", &["patch.yaml is empty"]),
        (leaky, &["patch.yaml:2"]),
        (
            &merge("Secret", "login", "data: {a: swordfish!}"),
            &["patch.yaml:1"],
        ),
    ] {
        offline(&it, &["check"], patch)
            .fails(words)
            .never_says(&["swordfish"]);
    }
}

#[cfg(unix)]
#[test]
fn a_patched_chart_keeps_its_hooks_and_random_values() {
    let it = Sandbox::new("patched-chart");
    let login = "stringData: {word: {{ randAlphaNum 16 | quote }} }";
    it.chart(&[
        object("v1", "Secret", "login", login),
        config_map("a", "k: before"),
        hook(job("setup", "setup:1"), "pre-install,pre-upgrade", ""),
    ]);
    it.settle(&[]);
    let word = it.live("secret/login")["data"]["word"].clone();
    let patch = merge("Secret", "login", "stringData: {more: swordfish}")
        + "---\n"
        + &merge("ConfigMap", "a", "data: {url: 'db://swordfish'}")
        + "---\ntarget: {kind: Job}\npatch: [{op: add, path: /metadata/annotations, value: {team: before}}]";
    fs::write(it.folder.path().join("patch.yaml"), patch).unwrap();
    let filter = [
        "--post-renderer",
        "sed",
        "--post-renderer-args",
        "-e",
        "--post-renderer-args",
    ];
    it.settle(&[&filter[..], &["s/before/after/", "--patch", "patch.yaml"]].concat())
        .says(&["running the pre-upgrade hook Job", "db://(sensitive)"])
        .never_says(&["swordfish"]);
    assert_eq!(it.live("secret/login")["data"]["word"], word);
    assert_eq!(
        it.live("configmap/a")["data"],
        json!({"k": "after", "url": "db://swordfish"})
    );
    let setup: Value = it.live("job/setup");
    assert_eq!(setup["metadata"]["annotations"]["team"], "before");

    it.apply(&[&filter[..], &["/^---/!d"]].concat())
        .fails(&["printed nothing"]);
    let talkative = [
        "--post-renderer=sh",
        "--post-renderer-args=-c",
        "--post-renderer-args=cat >&2; exit 1",
    ];
    it.apply(&[&talkative[..], &["--patch=patch.yaml"]].concat())
        .fails(&["post-renderer \"sh\" failed", "more: (sensitive)"])
        .never_says(&["swordfish"]);
    assert_eq!(it.members(), ["a", "login"]);
}
