//! What a kustomization needs from outside: flags, URLs, git and charts. Real kustomize is the
//! judge.

use std::fs;
use std::path::Path;
use std::process::Command;

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Span, json};
use dunnage_testkit::{TempDir, WebReply, WebServer, folder, tool};
use serde_json::Value;

use crate::support::{Ran, Sandbox, dunnage, run};

const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: pod}\nspec: {containers: [{name: a, image: a}]}\n";

const CHART: [(&str, &str); 5] = [
    (
        "charts/web/Chart.yaml",
        "{apiVersion: v2, name: web, version: 1.0.0}",
    ),
    (
        "charts/web/values.yaml",
        "colour: blue\nsize: 1\nflag: on\nnested: {a: 1, list: [1]}\n",
    ),
    (
        "charts/web/crds/pear.yaml",
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pears.example.com}}",
    ),
    (
        "charts/web/templates/settings.yaml",
        r#"apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
immutable: {{ .Values.immutable | default false }}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
  pears: "{{ .Capabilities.APIVersions.Has "example.com/v1" }}"
  old: "{{ eq .Capabilities.KubeVersion.Minor "20" }}"
  on: yes
  folded: >
    one
      two
"#,
    ),
    (
        "charts/web/templates/hooks.yaml",
        r#"{{ range list "pre-install" "test" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ $.Release.Name }}-{{ . }}", annotations: {helm.sh/hook: {{ . }} }}
{{ end }}"#,
    ),
];

/// A command that runs in a folder, and keeps its caches and settings there.
fn inside<'a>(command: &'a mut Command, home: &Path) -> &'a mut Command {
    let folders = ["DUNNAGE_CACHE_DIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME"]
        .map(|name| (name, home.join(".own")));
    command
        .current_dir(home)
        .envs(folders)
        .env("KUBECONFIG", "no-such-kubeconfig")
        .env("NO_PROXY", "127.0.0.1")
}

fn ours(home: &TempDir, args: &[&str]) -> Ran {
    run(inside(&mut dunnage(), home.path()).args(args))
}

fn theirs(home: &TempDir, program: &str, args: &[&str]) -> String {
    dunnage_testkit::run(inside(&mut tool(program), home.path()).args(args), "").unwrap()
}

/// Ours goes first, since kustomize leaves the charts that it pulls in the folder.
#[track_caller]
fn assert_same(home: &TempDir, args: &[&str]) {
    let built = ours(home, &[&["render", "-o", "json"], args].concat())
        .succeeds()
        .json();
    let text = theirs(
        home,
        "kustomize",
        &[&["build", "--enable-helm"], args].concat(),
    );
    let wanted = yaml::parse(&text, Span::NONE, Dialect::Kubectl).documents;
    assert!(!wanted.is_empty());
    assert_eq!(
        built["items"],
        serde_json::from_str::<Value>(&json::to_string(&wanted.into())).unwrap()
    );
}

fn with_chart(files: &[(&str, &str)]) -> TempDir {
    folder(&[&CHART[..], files].concat())
}

/// Commits all that a folder holds, and gives its URL.
fn commit(repository: &TempDir, tag: &str) -> String {
    let settings =
        "-c user.name=me -c user.email=me@example.com -c commit.gpgSign=false -c tag.gpgSign=false";
    for args in [
        "init --quiet",
        "add .",
        "commit --quiet -m change",
        &format!("tag {tag}"),
    ] {
        theirs(
            repository,
            "git",
            &settings
                .split(' ')
                .chain(args.split(' '))
                .collect::<Vec<_>>(),
        );
    }
    format!("file://{}", repository.path().display())
}

#[test]
fn the_load_restrictor_can_be_lifted() {
    let home = folder(&[
        ("pod.yaml", POD),
        ("app/kustomization.yaml", "resources: [../pod.yaml]"),
    ]);
    ours(&home, &["render", "app"]).fails(&["load-restriction", "app/kustomization.yaml:1:13"]);
    assert_same(&home, &["app", "--load-restrictor", "LoadRestrictionsNone"]);
}

#[test]
fn git_bases_and_components_are_taken_at_their_reference() {
    let repository = folder(&[
        ("base/pod.yaml", POD),
        ("base/kustomization.yaml", "resources: [pod.yaml]"),
        (
            "prod/kustomization.yaml",
            "{resources: [../base], namePrefix: first-}",
        ),
        (
            "part/kustomization.yaml",
            "{kind: Component, commonAnnotations: {from: part}}",
        ),
    ]);
    let url = commit(&repository, "v1");
    fs::write(
        repository.path().join("prod/kustomization.yaml"),
        "{resources: [../base], namePrefix: next-}",
    )
    .unwrap();
    commit(&repository, "v2");
    let kustomization = format!(
        "resources: ['{url}//prod?ref=v1', '{url}//prod']\ncomponents: ['{url}//part?ref=v2']\n\
         buildMetadata: [originAnnotations]"
    );
    let home = folder(&[("kustomization.yaml", kustomization)]);
    assert_same(&home, &["."]);
    assert_same(&home, &[&format!("{url}//prod?ref=v1")]);
}

#[test]
fn errors_in_and_around_git_bases_have_places() {
    let repository = folder(&[
        ("typo/kustomization.yaml", "resources: [pod.yaml]"),
        ("typo/pod.yaml", &POD.replace("image", "imgae")),
        ("file/kustomization.yaml", "resources: [../typo/pod.yaml]"),
        ("folder/kustomization.yaml", "resources: [../..]"),
    ]);
    let url = commit(&repository, "v1");
    for (entry, words) in [
        ("typo", ["imgae", "/typo/pod.yaml:4:"]),
        ("typo?ref=v9", ["\"v9\"", "kustomization.yaml:1:13"]),
        ("absent", ["missing-file", "kustomization.yaml:1:13"]),
        (
            "file",
            ["load-restriction", "/file/kustomization.yaml:1:13"],
        ),
        (
            "folder",
            [
                "outside the git repository",
                "/folder/kustomization.yaml:1:13",
            ],
        ),
    ] {
        let home = folder(&[(
            "kustomization.yaml",
            format!("resources: ['{url}//{entry}']"),
        )]);
        ours(
            &home,
            &["check", ".", "--load-restrictor", "LoadRestrictionsNone"],
        )
        .fails(&words);
    }
}

#[test]
fn files_are_downloaded() {
    let server = WebServer::start(|request| match request.path.as_str() {
        "/apps/v1/pod.yaml" => WebReply::ok(POD),
        "/apps/v1/latest" => WebReply::ok(POD.replace("name: pod", "name: latest")),
        "/patch.json" => WebReply::ok(r#"[{"op": "add", "path": "/spec/hostname", "value": "a"}]"#),
        _ => WebReply::status(404),
    });
    let url = server.url("");
    let kustomization = format!(
        "resources: ['{url}/apps/v1/pod.yaml', '{url}/apps/v1/latest']\n\
         patches: [{{path: '{url}/patch.json', target: {{kind: Pod}}}}]\n\
         configMapGenerator: [{{name: a, files: ['{url}/patch.json']}}]"
    );
    assert_same(&folder(&[("kustomization.yaml", kustomization)]), &["."]);
    let home = folder(&[(
        "kustomization.yaml",
        format!("resources:\n- {url}/apps/v1/absent.yaml"),
    )]);
    ours(&home, &["render", "."]).fails(&["404", "kustomization.yaml:2:3"]);
}

#[test]
fn charts_take_every_setting() {
    let kustomization = "\
namespace: outer
namePrefix: a-
commonLabels: {a: b}
sortOptions: {order: fifo}
helmCharts:
- {name: web, includeCRDs: true}
- {name: web, releaseName: own, namespace: own, skipTests: true, apiVersions: [example.com/v1], kubeVersion: 1.20.0}
- {name: web, releaseName: files, skipHooks: true, valuesFile: red.yaml, additionalValuesFiles: [large.yaml]}
- {name: web, releaseName: inline, valuesInline: {colour: green, size: null, nested: {b: 2, list: [2]}}}
- {name: web, releaseName: merge, valuesFile: red.yaml, valuesInline: {colour: green, size: 2}, valuesMerge: merge}
- {name: web, releaseName: replace, valuesFile: red.yaml, valuesInline: {size: 2}, valuesMerge: replace}
- {name: web, nameTemplate: plain}
patches:
- patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: own-settings}, data: {patched: here}}'
";
    let files = [
        ("kustomization.yaml", kustomization),
        ("red.yaml", "colour: red"),
        ("large.yaml", "size: 9"),
    ];
    assert_same(&with_chart(&files), &["."]);
}

#[test]
fn charts_are_named_in_older_forms_and_take_an_overlays_namespace() {
    let plugin = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, name: web, releaseName: a}";
    let home = with_chart(&[
        (
            "kustomization.yaml",
            "{resources: [base], namespace: outer, generators: [plugin.yaml]}",
        ),
        ("plugin.yaml", plugin),
        (
            "base/kustomization.yaml",
            "{resources: [../old], helmGlobals: {chartHome: ../charts}, helmCharts: [{name: web}]}",
        ),
        (
            "old/kustomization.yaml",
            "helmChartInflationGenerator: [{chartName: web, chartHome: ../charts, releaseName: b}]",
        ),
    ]);
    assert_same(&home, &[".", "--load-restrictor", "LoadRestrictionsNone"]);
}

#[test]
fn charts_come_from_repositories() {
    let site = with_chart(&[]);
    let served = site.path().to_owned();
    let server = WebServer::start(move |request| {
        fs::read(served.join(request.path.trim_start_matches('/')))
            .map_or_else(|_| WebReply::status(404), WebReply::ok)
    });
    theirs(&site, "helm", &["package", "charts/web"]);
    theirs(&site, "helm", &["repo", "index", "."]);
    let entry = |rest: &str| {
        format!(
            "helmCharts:\n- {{name: web, repo: '{}', {rest}}}",
            server.url("")
        )
    };
    assert_same(
        &folder(&[(
            "kustomization.yaml",
            entry("version: 1.0.0, valuesInline: {size: 2}"),
        )]),
        &["."],
    );
    let home = folder(&[("kustomization.yaml", entry("version: 2.0.0"))]);
    ours(&home, &["render", "."]).fails(&["2.0.0", "kustomization.yaml:2:"]);
}

#[test]
fn errors_in_a_chart_point_at_its_template_and_the_value() {
    let kustomization = "helmCharts:\n- name: web\n  valuesInline:\n    immutable: maybe\n";
    let home = with_chart(&[("kustomization.yaml", kustomization)]);
    ours(&home, &["check", "."]).fails(&[
        "charts/web/templates/settings.yaml:5:",
        "kustomization.yaml:4:",
    ]);
    ours(&home, &["render", ".", "--set", "size=2"]).fails(&["--set is for Helm charts"]);
    let home = with_chart(&[(
        "kustomization.yaml",
        "helmCharts: [{name: web, nameTemplate: '{{ randAlpha 5 }}'}]",
    )]);
    ours(&home, &["render", "."]).fails(&["unsupported", "`nameTemplate`"]);
}

#[test]
fn each_use_of_a_chart_keeps_its_own_random_values() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: a{{ randAlpha 20 }} }}";
    let sandbox = Sandbox::new("kustomize-random");
    sandbox.files(&[
        ("kustomization.yaml", "resources: [a, b]"),
        (
            "a/kustomization.yaml",
            "{resources: [../base], namePrefix: a-}",
        ),
        (
            "b/kustomization.yaml",
            "{resources: [../base], namePrefix: b-}",
        ),
        ("base/kustomization.yaml", "helmCharts: [{name: web}]"),
        ("base/charts/web/Chart.yaml", CHART[0].1),
        ("base/charts/web/values.yaml", ""),
        ("base/charts/web/templates/key.yaml", secret),
    ]);
    sandbox.settle(&[]);
    assert_ne!(
        sandbox.live("secret/a-key")["data"],
        sandbox.live("secret/b-key")["data"]
    );
}
