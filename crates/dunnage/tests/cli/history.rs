//! Revisions, rollbacks and remembered values.

use dunnage_testkit::random;
use serde_json::{Value, json};

use crate::samples::*;
use crate::support::{Ran, Sandbox};

impl Sandbox {
    /// Gives the revisions, as `1 superseded, 2 deployed`.
    #[track_caller]
    pub fn revisions(&self) -> String {
        let history = self.run(&["history", "-o", "json"]).succeeds().json();
        let describe = |revision: &Value| {
            format!(
                "{} {}",
                revision["revision"],
                revision["state"].as_str().unwrap()
            )
        };
        let revisions = history["revisions"].as_array().unwrap().iter();
        revisions.map(describe).collect::<Vec<_>>().join(", ")
    }

    pub fn rollback(&self, flags: &[&str]) -> Ran {
        self.run(&[&["rollback", "--yes"], flags].concat())
    }

    /// The names of all Secrets in the namespace.
    pub fn secrets(&self) -> String {
        self.kubectl(&["get", "secrets", "-o", "jsonpath={.items[*].metadata.name}"])
    }
}

#[test]
fn manifests_roll_back_with_no_sources_and_spare_their_data() {
    let it = Sandbox::new("rolled-back");
    it.objects(&[config_map("a", "x: one"), config_map("b", "")])
        .settle(&[]);
    it.settle(&[]);
    it.rollback(&[]).fails(&["no revision before 1"]);
    it.objects(&[
        config_map("a", "z: two"),
        config_map("c", ""),
        claim("data", ""),
    ])
    .settle(&["--no-wait"]);
    it.files(&[]);
    it.rollback(&["--to", "7"])
        .fails(&["no revision 7", "from 1 to 2"]);
    it.rollback(&["--history-max", "2"]).succeeds().says(&[
        "rollback to revision 1",
        "- ConfigMap rolled-back/c",
        "rolled-back/data stays",
    ]);
    assert_eq!(it.live("configmap/a")["data"], json!({"x": "one"}));
    assert_eq!(it.members(), ["a", "b"]);
    assert!(it.has("pvc/data") && !it.live("configmap/a").to_string().contains("helm"));
    assert_eq!(it.revisions(), "2 superseded, 3 deployed");
    let newest = &it.run(&["history", "-o", "json"]).json()["revisions"][1];
    let user = it.kubectl(&[
        "auth",
        "whoami",
        "-o",
        "jsonpath={.status.userInfo.username}",
    ]);
    assert_eq!(
        [&newest["by"], &newest["description"]],
        [&json!(user), &json!("Rollback to 1")]
    );
    it.destroy(&["--delete-data"]).succeeds();
    assert_eq!(it.secrets(), "");
}

#[test]
fn a_revision_of_any_size_is_stored_and_leaves_helms_sight_if_it_must() {
    let it = Sandbox::new("large-revision");
    let mut chance = random();
    let mut noise = || {
        format!(
            "text: '{}'",
            (0..500_000)
                .map(|_| chance.alphanumeric())
                .collect::<String>()
        )
    };
    let large: Vec<String> = ["a", "b", "c"]
        .map(|name| config_map(name, &noise()))
        .into();
    it.chart(&[config_map("a", "text: small")]).settle(&[]);
    it.chart(&large)
        .settle(&[])
        .says(&["too large for Helm's Secret"]);
    assert!(!it.secrets().contains("sh.helm") && it.secrets().contains(".v2-1"));
    let text = it.live("configmap/c")["data"].clone();
    it.rollback(&[]).succeeds();
    assert!(
        it.secrets()
            .contains("sh.helm.release.v1.large-revision.v3")
    );
    it.rollback(&[]).succeeds();
    assert!(it.live("configmap/c")["data"] == text);
    assert_eq!(
        it.revisions(),
        "1 superseded, 2 superseded, 3 superseded, 4 deployed"
    );
    it.destroy(&[]).succeeds();
    assert_eq!(it.secrets(), "");
}

#[test]
fn a_rollback_runs_its_hooks_and_keeps_passwords_crds_and_ignored_fields() {
    let it = Sandbox::new("undone");
    let crd = hat_crd("undone.example.com", &["v1"]);
    let templates = [
        object(
            "v1",
            "Secret",
            "login",
            "stringData: {password: {{ randAlpha 20 | sha256sum }} }",
        ),
        config_map(
            "a",
            "mode: {{ .Values.mode }}, left: ours, revision: 'r{{ .Release.Revision }}'",
        ),
        hook(job("undo", "run"), "pre-rollback", ""),
        hook(
            job("probe", "{{ .Values.probe | default \"run\" }}"),
            "test",
            "",
        ),
    ];
    it.files(&[
        ("Chart.yaml", "{apiVersion: v2, name: it, version: 1.2.3}"),
        ("crds/hat.yaml", &crd),
        ("templates/all.yaml", &templates.join("\n---\n")),
    ]);
    let first = [
        "--set",
        "mode=calm",
        "--ignore-field",
        "ConfigMap/a:data.left",
    ];
    it.settle(&first);
    let password = it.live("secret/login")["data"].clone();
    it.run(&["test"])
        .succeeds()
        .says(&["Job undone/probe", "Passed: 1 test."]);
    it.settle(&[
        "--set",
        "mode=brisk,probe=always-fails",
        "--ignore-field",
        "ConfigMap/a:data.left",
    ]);
    it.run(&["test"]).fails(&["Job undone/probe"]);
    it.kubectl(&[
        "patch",
        "configmap/a",
        "--field-manager=operator",
        "-p",
        r#"{"data": {"left": "theirs"}}"#,
    ]);
    assert!(!it.has("job/undo"));
    it.rollback(&["--delete-data"])
        .succeeds()
        .never_says(&["CustomResourceDefinition"]);
    assert!(it.has("job/undo") && it.has("crd/hats.undone.example.com"));
    assert_eq!(
        it.live("configmap/a")["data"],
        json!({"mode": "calm", "left": "theirs", "revision": "r1"})
    );
    assert_eq!(it.changes(&first), [""; 0]);
    it.settle(&[
        "--set",
        "mode=wild",
        "--ignore-field",
        "ConfigMap/a:data.left",
    ]);
    assert_eq!(it.live("configmap/a")["data"]["revision"], "r4");
    assert_eq!(it.live("secret/login")["data"], password);
    let listed = &it.run(&["list", "-o", "json"]).json()["releases"][0];
    assert_eq!(
        [&listed["chart"], &listed["version"], &listed["revision"]],
        [&json!("it"), &json!("1.2.3"), &json!(4)]
    );
}

#[test]
fn a_failure_reads_as_failed_and_is_undone_on_request() {
    let it = Sandbox::new("atomic");
    let failing = [
        config_map("a", "x: two"),
        config_map("found", ""),
        job("bad", "always-fails"),
    ];
    it.objects(&[&failing[0], &failing[2]])
        .apply(&["--atomic"])
        .fails(&["the release was destroyed"]);
    assert_eq!((it.members().len(), it.secrets().as_str()), (0, ""));

    it.objects(&[config_map("a", "x: one")]).settle(&[]);
    it.kubectl(&["create", "configmap", "found"]);
    it.objects(&failing)
        .apply(&["--rollback-on-failure", "--adopt"])
        .fails(&["rolled back to revision 1"]);
    assert_eq!(it.live("configmap/a")["data"]["x"], "one");
    assert!(it.has("configmap/found") && !it.has("job/bad"));
    assert_eq!(it.revisions(), "1 superseded, 2 failed, 3 deployed");

    it.apply(&["--history-max", "1"]).fails(&["Job atomic/bad"]);
    assert_eq!(it.revisions(), "3 deployed, 4 failed");
    for command in ["list", "status"] {
        it.run(&[command])
            .succeeds()
            .says(&[" failed "])
            .never_says(&["applying"]);
    }
    it.objects(&[config_map("a", "x: three")])
        .settle(&["--history-max", "2"]);
    assert_eq!(it.revisions(), "3 superseded, 5 deployed");
}

#[test]
fn values_are_remembered_with_their_types_and_shown_without_secrets() {
    let it = Sandbox::new("remembered");
    let secret = "stringData: {pin: '{{ .Values.pin }}', sum: '{{ .Values.word | default \"\" | sha256sum }}'}";
    it.files(&[
        ("Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}"),
        (
            "templates/a.yaml",
            &config_map(
                "a",
                "size: '{{ .Values.size }}', mode: '{{ .Values.mode }}'",
            ),
        ),
        (
            "templates/login.yaml",
            &object("v1", "Secret", "login", secret),
        ),
        (
            "templates/NOTES.txt",
            "Say {{ .Values.word }} in {{ .Values.mode }}.",
        ),
    ]);
    it.settle(&["--set", "size=1000000,pin=x9,word=quince-jam"]);
    it.apply(&[])
        .fails(&["revision 1 had some", "--reuse-values", "--reset-values"]);
    it.settle(&["--reuse-values", "--set", "mode=calm"]);
    assert_eq!(
        it.live("configmap/a")["data"],
        json!({"size": "1000000", "mode": "calm"})
    );
    it.settle(&["--reuse-values", "--set", "unread=1"])
        .says(&["No changes", "Stored as revision 3"]);

    let values = it
        .run(&["get", "values", "-o", "json", "--revision", "2"])
        .succeeds();
    let mask = "(sensitive)";
    assert_eq!(
        values.json(),
        json!({"size": 1000000, "mode": "calm", "pin": mask, "word": mask})
    );
    for (part, plain, secret) in [
        ("values", "unread: 1", "quince-jam"),
        ("notes", "in calm", "quince-jam"),
        ("manifest", "mode: calm", "eDk="),
    ] {
        it.run(&["get", part])
            .succeeds()
            .says(&[plain, "--show-secrets"])
            .never_says(&[secret]);
        it.run(&["get", part, "--show-secrets"])
            .succeeds()
            .says(&[plain, secret]);
    }
    it.settle(&["--reuse-values"]).never_says(&["Stored as"]);
    std::fs::write(
        it.folder.path().join("source/templates/NOTES.txt"),
        "Goodbye.",
    )
    .unwrap();
    it.settle(&["--reuse-values"])
        .says(&["Stored as revision 4"]);
    it.settle(&["--reset-values"]);
    it.settle(&[]);
    assert_eq!(
        it.live("configmap/a")["data"],
        json!({"size": "", "mode": ""})
    );
}
