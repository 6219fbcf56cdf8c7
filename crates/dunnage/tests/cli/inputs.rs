//! From files as people save them to objects, and from mistakes back to their lines.

use dunnage_testkit::folder;
use serde_json::json;

use crate::samples::*;
use crate::support::{dunnage, run};

const CHART: &str = "{apiVersion: v2, name: web, version: 1.0.0}";
/// Marks each line that an error or one of its notes must point at.
const MARK: &str = "# wrong";

#[test]
fn every_kind_of_source_reads_the_same_however_it_was_saved() {
    let text = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  b: |\n    café\n    two\n  c: d\n";
    let utf_16 = |text: &str| -> Vec<u8> {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| format!("# A title\n---\n{text}\n...\n").into(),
        utf_16,
    ];
    for save in savers {
        let root = folder(&[
            ("plain/in here/a.YML", save(text)),
            ("overlay/kustomization.yaml", save("resources: [a.yaml]\n")),
            ("overlay/a.yaml", save(text)),
            ("chart/Chart.yaml", save(CHART)),
            ("chart/templates/a.yaml", save(text)),
        ]);
        let ran = run(dunnage()
            .current_dir(&root)
            .args(["render", "plain", "overlay", "chart", "-o", "json"]));
        let list = ran.succeeds().json();
        for index in 0..3 {
            assert_eq!(
                list["items"][index]["data"],
                json!({"b": "café\ntwo\n", "c": "d"})
            );
        }
    }
}

#[test]
fn a_runaway_input_gets_a_short_refusal() {
    let doubling: String = (0..40)
        .map(|level| format!("k{}: &k{} [*k{level}, *k{level}]\n", level + 1, level + 1))
        .collect();
    let root = folder(&[
        ("aliases.yaml", format!("k0: &k0 x\n{doubling}")),
        ("deep.yaml", "{a: ".repeat(50_000)),
        ("chart/Chart.yaml", CHART.into()),
        (
            "chart/templates/a.yaml",
            "{{ define \"a\" }}{{ include \"a\" . }}{{ end }}{{ include \"a\" . }}".into(),
        ),
        ("one/kustomization.yaml", "resources: [../two]".into()),
        ("two/kustomization.yaml", "resources: [../one]".into()),
    ]);
    for (source, code) in [
        ("aliases.yaml", "limit"),
        ("deep.yaml", "limit"),
        ("chart", "limit"),
        ("one", "cycle"),
    ] {
        let ran = run(dunnage().current_dir(&root).args(["render", source]));
        let said = ran.fails(&[&format!("error[{code}]"), source]).all();
        assert!(said.len() < 4000, "{said}");
    }
}

/// Checks the first file's folder.
#[track_caller]
fn assert_marked_lines_are_blamed(files: &[(&str, &str)]) {
    let root = folder(files);
    let source = files[0].0.split('/').next().unwrap();
    let report = run(dunnage()
        .current_dir(&root)
        .args(["check", source, "-o", "json"]))
    .exits(1)
    .json();
    let mut blamed = Vec::new();
    for error in report["diagnostics"].as_array().unwrap() {
        for place in error["related"].as_array().unwrap().iter().chain([error]) {
            blamed.push(format!(
                "{}:{}",
                place["file"].as_str().unwrap(),
                place["line"]
            ));
        }
    }
    for (name, text) in files {
        for (index, _) in text
            .lines()
            .enumerate()
            .filter(|(_, line)| line.ends_with(MARK))
        {
            let place = format!("{name}:{}", index + 1);
            assert!(blamed.contains(&place), "{place} is not among {blamed:?}");
        }
    }
}

#[test]
fn each_kind_of_check_points_at_the_line_of_the_mistake() {
    let objects = "\
apiVersion: policy/v1beta1 # wrong
kind: PodDisruptionBudget
metadata: {name: a}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: A_b # wrong
    data:
      plain: not base64 # wrong
    typ: Opaque # wrong
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers:
    - name: a # wrong
      command: sleep 1 # wrong
      resources:
        limits: {cpu: 1}
        requests:
          cpu: 2 # wrong
    - name: a # wrong
      image: a
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: boxes.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Box, plural: boxes}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            width: {type: integer, maximum: 9}
            depth: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}
            tags: # wrong
              type: array
---
apiVersion: example.com/v1
kind: Box
metadata: {name: a}
width: 10 # wrong
---
apiVersion: example.com/v1
kind: Box
metadata: {name: b}
depth: 0 # wrong
";
    assert_marked_lines_are_blamed(&[("a.yaml", objects)]);
}

#[test]
fn a_check_points_at_the_patch_that_made_the_mistake() {
    let settings = "\
resources: [../base]
nameSuffix: -eu
patches:
  - path: patch.yaml
  - target: {name: web}
    patch: |
      - op: add
        path: /spec/paused
        value: maybe # wrong
";
    let patch = object(
        "apps/v1",
        "Deployment",
        "web",
        "spec:\n  replica: 2 # wrong",
    );
    assert_marked_lines_are_blamed(&[
        ("eu/kustomization.yaml", settings),
        ("eu/patch.yaml", &patch),
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &deployment("web", "web:1", "")),
    ]);
}

#[test]
fn a_check_points_into_a_subchart_and_at_its_parents_value() {
    let rest = "immutable: {{ .Values.frozen }} # wrong\nkeys: 1 # wrong";
    assert_marked_lines_are_blamed(&[
        ("web/Chart.yaml", CHART),
        ("web/values.yaml", "db:\n  frozen: never # wrong"),
        ("web/charts/db/Chart.yaml", &CHART.replace("web", "db")),
        (
            "web/charts/db/templates/a.yaml",
            &object("v1", "ConfigMap", "a", rest),
        ),
    ]);
}
