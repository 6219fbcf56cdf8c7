//! What a chart sees of its release and its cluster, and how it settles.

use serde_json::json;

use crate::samples::*;
use crate::support::{Sandbox, eventually};

const CHART: (&str, &str) = ("Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}");

fn random_secret(name: &str) -> String {
    let values = "password: {{ randAlphaNum 20 }}\n  ca: {{ (genCA \"it\" 365).Cert | quote }}";
    object("v1", "Secret", name, &format!("stringData:\n  {values}"))
}

#[test]
fn random_values_are_drawn_once_until_asked_for_anew() {
    let it = Sandbox::new("drawn");
    let data = || it.live("secret/login")["data"].clone();
    it.files(&[CHART, ("templates/login.yaml", &random_secret("login"))])
        .settle(&[]);
    let first = data();
    let shifted = format!("# a new line\n{}", random_secret("login"));
    it.files(&[
        CHART,
        ("templates/a.yaml", &random_secret("earlier")),
        ("templates/login.yaml", &shifted),
    ]);
    assert_eq!(it.changes(&[]), ["create earlier"]);
    it.kubectl(&["delete", "secret", "login"]);
    it.settle(&[]);
    assert_eq!(data(), first);
    it.apply(&["--regenerate"]).succeeds();
    assert!(data()["password"] != first["password"] && data()["ca"] != first["ca"]);
    assert!(it.changes(&[]).is_empty());
}

#[test]
fn the_revision_and_the_time_advance_only_with_another_change() {
    let it = Sandbox::new("revised");
    let stamp = config_map(
        "stamp",
        "revision: '{{ .Release.Revision }}', time: '{{ now | unixEpoch }}'",
    );
    let stamped = |field: &str| {
        it.live("configmap/stamp")["data"][field]
            .as_str()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    it.chart(&[&stamp, &config_map("a", "x: one")]).settle(&[]);
    let installed = stamped("time");
    eventually("the clock has moved", || {
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() > installed
    });
    it.settle(&[]).says(&["No changes"]);
    it.chart(&[&stamp, &config_map("a", "x: two")]).settle(&[]);
    assert!(stamped("revision") == 2 && stamped("time") > installed);
}

#[test]
fn an_unused_value_is_reported_once_however_often_the_chart_is_rendered() {
    let it = Sandbox::new("rerendered");
    it.chart(&[random_secret("login")]).settle(&[]);
    // The new Secret takes the old one's random values at first, and it needs a new revision.
    it.chart(&[random_secret("earlier"), random_secret("login")]);
    let said = it.plan(&["--set=idle=1"]).succeeds().all();
    assert_eq!(said.matches("[unused-value]").count(), 1, "{said}");
}

#[test]
fn a_chart_sees_the_cluster_and_its_notes_are_shown() {
    let it = Sandbox::new("looking");
    it.kubectl_with(&["create"], &config_map("outside", "x: found"));
    it.kubectl_with(&["create"], &hat_crd("looking.example.com", &["v1"]));
    let seen = r#"data:
  one: {{ (lookup "v1" "ConfigMap" .Release.Namespace "outside").data.x }}
  none: "{{ empty (lookup "v1" "ConfigMap" .Release.Namespace "absent") }}"
  listed: "{{ len (lookup "v1" "Namespace" "" "").items | lt 3 }}"
  kind: "{{ .Capabilities.APIVersions.Has "looking.example.com/v1/Hat" }}"
  version: {{ .Capabilities.KubeVersion.Version }}"#;
    let notes = ("templates/NOTES.txt", "Welcome to {{ .Release.Name }}.");
    it.files(&[
        CHART,
        notes,
        (
            "templates/seen.yaml",
            &object("v1", "ConfigMap", "seen", seen),
        ),
    ]);
    eventually("the kind is discovered", || {
        it.apply(&[]).succeeds().code == Some(0)
            && it.live("configmap/seen")["data"]["kind"] == "true"
    });
    let expected = json!({"one": "found", "none": "true", "listed": "true", "kind": "true", "version": "v1.34.3"});
    assert_eq!(it.live("configmap/seen")["data"], expected);
    it.kubectl(&["delete", "configmap", "seen"]);
    it.settle(&[]).says(&["Welcome to looking."]);
}

#[test]
fn a_charts_crds_may_be_shared() {
    let it = Sandbox::new("sharing");
    let hat = object("sharing.example.com/v1", "Hat", "{{ .Release.Name }}", "");
    it.files(&[
        CHART,
        ("crds/hats.yaml", &hat_crd("sharing.example.com", &["v1"])),
        ("templates/hat.yaml", &hat),
    ]);
    it.settle(&[]);
    it.settle(&["--name", "second"]).says(&["1 created"]);
    it.destroy(&["--delete-data"])
        .succeeds()
        .says(&["Hat sharing/second, of another release"]);
    it.settle(&["--name", "second"]).says(&["No changes"]);
}

#[test]
fn a_random_pod_annotation_is_new_only_along_with_another_change() {
    let it = Sandbox::new("drawn-rollout");
    let pods = "{metadata: {labels: {a: b}, annotations: {roll: {{ randAlpha 9 }} } }, spec: {containers: [{name: a, image: a}]} }";
    let spec =
        format!("spec: {{replicas: 0, selector: {{matchLabels: {{a: b}} }}, template: {pods} }}");
    it.files(&[
        CHART,
        (
            "templates/web.yaml",
            &object("apps/v1", "Deployment", "web", &spec),
        ),
        (
            "templates/a.yaml",
            &config_map("a", "mode: '{{ .Values.mode }}'"),
        ),
    ]);
    for (mode, generation) in [("mode=calm", 1), ("mode=calm", 1), ("mode=brisk", 2)] {
        it.settle(&["--set", mode]);
        assert_eq!(
            it.live("deployment/web")["metadata"]["generation"],
            generation
        );
    }
}

#[test]
fn what_is_made_from_a_password_is_masked_on_both_sides_of_a_diff() {
    let it = Sandbox::new("derived");
    let login = object(
        "v1",
        "Secret",
        "login",
        "stringData: {url: 'db://app:{{ .Values.password }}@db'}",
    );
    let derived = "url: 'db://{{ upper .Values.password }}@{{ .Values.host }}', key: {{ b32enc .Values.password }} ";
    let chart = |data: &str| {
        it.files(&[
            CHART,
            ("templates/login.yaml", &login),
            ("templates/app.yaml", &config_map("app", data)),
            (
                "templates/NOTES.txt",
                "Log in with {{ title .Values.password }}.",
            ),
        ])
    };
    chart(derived)
        .apply(&["--set", "password=hunter-one,host=first"])
        .says(&["Log in with (sensitive)."]);
    let changed = ["--set", "password=hunter-two,host=second"];
    it.plan(&changed).says(&[
        r#""db://(sensitive)@first" -> "db://(sensitive)@second""#,
        "~ data.key: (sensitive)",
    ]);
    chart("mode: calm").plan(&changed).says(&[
        r#"- data.url: "db://(sensitive)@first""#,
        r#"- data.key: "(sensitive)""#,
    ]);
}
