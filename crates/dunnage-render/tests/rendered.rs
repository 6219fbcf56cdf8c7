//! What a render says of its sources, besides their objects.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use dunnage_render::{Local, ReleaseContext, Rendered, Request, render};
use dunnage_syntax::{Sources, has_errors};
use dunnage_testkit::{TempDir, folder};

const OBJECT: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
const CHART: &str = "{apiVersion: v2, name: web, version: 1.0.0}";

fn rendered(root: &TempDir, source: &str, values: &[&str]) -> Rendered {
    let mut request = Request {
        sources: vec![root.path().join(source)],
        ..Request::default()
    };
    request.chart.values = values.iter().map(|name| root.path().join(name)).collect();
    let release = ReleaseContext::new("web", "default");
    let rendered = render(&Local::default(), &Sources::new(), &request, &release);
    assert!(
        !has_errors(&rendered.diagnostics),
        "{:?}",
        rendered.diagnostics
    );
    rendered
}

fn gaps(root: &TempDir, source: &str, values: &[&str]) -> Vec<String> {
    let prefix = format!("{}/", root.path().display());
    let found = rendered(root, source, values).gaps;
    let mut messages: Vec<String> = found
        .iter()
        .map(|gap| gap.message.replace(&prefix, ""))
        .collect();
    messages.sort();
    messages
}

fn make_folders(root: &Path, names: &[&str]) {
    for name in names {
        fs::create_dir_all(root.join(name)).unwrap();
    }
}

#[test]
fn a_folders_empty_files_and_broken_links_are_gaps() {
    let root = folder(&[
        ("s/a.yaml", OBJECT),
        ("s/blank.yml", " \r\n\n---\n"),
        ("s/deep/empty.json", ""),
        ("s/marked.yaml", "\u{feff}"),
        ("s/module/.git", "gitdir: ../.git/modules/module"),
        ("s/off.yaml", "# Nothing for now."),
        ("s/kept/.gitkeep", ""),
        ("s/notes.txt", ""),
        ("s/cut.yaml", &format!("{OBJECT}\n...\n{OBJECT}\n")),
    ]);
    make_folders(root.path(), &["s/vendor"]);
    for (name, target) in [
        ("s/shared", "../gone"),
        ("s/v1.2", "v1.2"),
        ("s/.#a.yaml", "an editor's lock"),
        ("s/deep/up", ".."),
    ] {
        symlink(target, root.path().join(name)).unwrap();
    }
    assert_eq!(
        gaps(&root, "s", &[]),
        [
            "a part of s/cut.yaml is ignored",
            "s/blank.yml is empty",
            "s/deep/empty.json is empty",
            "s/marked.yaml is empty",
            "s/shared is a broken link",
            "s/v1.2 is a broken link",
            "the folder s/module is empty",
            "the folder s/vendor is empty",
        ]
    );
}

#[test]
fn a_charts_empty_templates_subcharts_and_given_values_are_gaps() {
    let root = folder(&[
        ("c/Chart.yaml", CHART),
        ("c/values.yaml", ""),
        ("c/templates/a.yaml", OBJECT),
        ("c/templates/b.yaml", ""),
        ("c/templates/off.yaml", "{{ if false }}a{{ end }}"),
        ("c/templates/_helpers.tpl", ""),
        ("c/templates/NOTES.txt", ""),
        ("c/templates/.gitkeep", ""),
        ("c/crds/a.yaml", "\n"),
        ("c/files/empty", ""),
        ("c/charts/db/Chart.yaml", &CHART.replace("web", "db")),
        ("c/charts/db/templates/a.yaml", ""),
        ("mine.yaml", ""),
    ]);
    make_folders(root.path(), &["c/charts/cache", "c/charts/db/charts"]);
    assert_eq!(
        gaps(&root, "c", &["mine.yaml"]),
        [
            "c/charts/db/templates/a.yaml is empty",
            "c/crds/a.yaml is empty",
            "c/templates/b.yaml is empty",
            "mine.yaml is empty",
            "the folder c/charts/cache is empty",
        ]
    );
}

#[test]
fn a_kustomizations_empty_files_are_gaps() {
    let settings = "resources: [a.yaml, base]
configMapGenerator: [{name: b, envs: [b.env], files: [marker]}]
helmCharts: [{name: web, valuesFile: mine.yaml}]";
    let root = folder(&[
        ("k/kustomization.yaml", settings),
        ("k/a.yaml", OBJECT),
        ("k/b.env", ""),
        ("k/marker", ""),
        ("k/mine.yaml", ""),
        ("k/base/kustomization.yaml", "resources: [b.yaml]"),
        ("k/base/b.yaml", ""),
        ("k/charts/web/Chart.yaml", CHART),
        ("k/charts/web/templates/a.yaml", ""),
    ]);
    assert_eq!(
        gaps(&root, "k", &[]),
        [
            "k/b.env is empty",
            "k/base/b.yaml is empty",
            "k/charts/web/templates/a.yaml is empty",
            "k/mine.yaml is empty",
        ]
    );
}

#[test]
fn a_plain_hook_is_dormant_unless_an_install_or_an_upgrade_runs_it() {
    for (events, is_dormant) in [
        ("pre-delete", true),
        ("Post-Delete, pre-rollback,", true),
        ("post-rollback,test", true),
        ("test-success", true),
        ("test-failure", true),
        ("pre-delete,pre-install", false),
        ("post-upgrade", false),
        ("crd-install", false),
        ("", false),
    ] {
        let hook = OBJECT.replace(
            "a}",
            &format!("a, annotations: {{helm.sh/hook: '{events}'}}}}"),
        );
        let root = folder(&[
            ("a.yaml", hook.as_str()),
            ("kustomization.yaml", "resources: [a.yaml]"),
        ]);
        for source in ["a.yaml", "."] {
            let items = rendered(&root, source, &[]).items;
            assert_eq!(items[0].is_dormant_hook(), is_dormant, "{events}");
        }
    }
}
