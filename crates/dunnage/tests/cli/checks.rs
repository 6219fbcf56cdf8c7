//! The examples in docs/checks.md, and the ways that `check` reports.

use std::fs;
use std::path::Path;

use dunnage_testkit::folder;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, dunnage, run};

const PAGE: &str = include_str!("../../../../docs/checks.md");
const WARNED: &str = "{apiVersion: example.org/v1, kind: Widget, metadata: {name: a}}";
const BROKEN: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - {name: a, image: a}\n  - {name: a, image: b}\n";

fn check(files: &[(&str, &str)], args: &[&str]) -> Ran {
    let files = folder(files);
    run(dunnage().current_dir(&files).arg("check").args(args))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

#[test]
fn each_documented_example_gives_its_code_and_no_other() {
    let mut sections = PAGE.split("\n### ");
    let crd = between(sections.next().unwrap(), "```yaml\n", "```").unwrap();
    check(&[("crd.yaml", crd)], &["crd.yaml", "--deny-warnings"]).succeeds();
    for section in sections {
        let files = [
            ("crd.yaml", crd),
            (
                "example.yaml",
                between(section, "```yaml\n", "```").unwrap(),
            ),
        ];
        let args = ["example.yaml", "--crds=crd.yaml", "-o=json"]
            .into_iter()
            .chain(between(section, "With `", "`:"));
        let found = check(&files, &args.collect::<Vec<_>>()).json();
        let heading = |it: &Value| {
            format!(
                "{} `{}`",
                it["severity"].as_str().unwrap(),
                it["code"].as_str().unwrap()
            )
        };
        let headings: Vec<String> = found["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(heading)
            .collect();
        assert_eq!(headings, [section.lines().next().unwrap()], "{found:#}");
    }
}

/// The code that follows each of these calls, in a crate's source.
fn codes_in(name: &str, calls: &[&str]) -> Vec<String> {
    let mut pending =
        vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../dunnage-{name}/src"))];
    let mut codes = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
            continue;
        }
        let source: String = String::from_utf8_lossy(&fs::read(path).unwrap())
            .split_whitespace()
            .collect();
        for call in calls {
            let opening = format!("{call}(Code::");
            codes.extend(
                source
                    .split(&opening)
                    .skip(1)
                    .map(|rest| kebab_case(rest.split(',').next().unwrap())),
            );
        }
    }
    codes
}

fn kebab_case(name: &str) -> String {
    let words = name.chars().flat_map(|letter| {
        let dash = letter.is_ascii_uppercase().then_some('-');
        dash.into_iter().chain([letter.to_ascii_lowercase()])
    });
    words.skip(1).collect()
}

fn codes_of_the_checks() -> Vec<String> {
    codes_in(
        "schema",
        &[".error", ".warning", "::error", "::warning", "warn"],
    )
}

#[test]
fn each_code_of_the_checks_is_documented() {
    let mut codes = codes_of_the_checks();
    assert!(codes.contains(&"unknown-field".into()));
    codes.retain(|code| {
        !PAGE
            .lines()
            .any(|line| line.starts_with("### ") && line.ends_with(&format!("`{code}`")))
    });
    assert!(codes.is_empty(), "{codes:?}");
}

#[test]
fn allow_hides_warnings_and_never_errors() {
    let files = [("warned.yaml", WARNED), ("broken.yaml", BROKEN)];
    check(
        &files,
        &["warned.yaml", "--deny-warnings", "--allow=deprecated-api"],
    )
    .fails(&["unknown-kind"]);
    check(
        &files,
        &[
            "warned.yaml",
            "--deny-warnings",
            "--allow=deprecated-api,unknown-kind",
        ],
    )
    .succeeds()
    .says(&["0 warnings"]);
    check(&files, &["broken.yaml", "--allow=duplicate-item"]).fails(&["duplicate-item"]);
}

#[test]
fn a_misspelt_code_to_allow_is_pointed_out_and_fails_nothing() {
    let args = [
        "warned.yaml",
        "--deny-warnings",
        "--allow=unknown-kind,depreciated-api",
        "-o=json",
    ];
    let ran = check(&[("warned.yaml", WARNED)], &args).succeeds();
    assert_eq!(ran.json(), json!({"objects": 1, "diagnostics": []}));
    ran.says(&[
        "--allow \"depreciated-api\" hides nothing",
        "did you mean `deprecated-api`?",
    ]);
}

#[test]
fn allow_knows_the_code_of_every_warning() {
    let rendering = [
        "syntax",
        "manifest",
        "template",
        "helm",
        "kustomize",
        "fetch",
        "render",
    ];
    let mut codes = codes_of_the_checks();
    codes.extend(
        rendering
            .into_iter()
            .flat_map(|name| codes_in(name, &["Diagnostic::warning"])),
    );
    // Only a plan reports these.
    codes.retain(|code| {
        !["unreadable", "skipped-hook", "new-random-value"].contains(&code.as_str())
    });
    codes.extend(
        PAGE.lines()
            .filter_map(|line| between(line, "### warning `", "`"))
            .map(str::to_owned),
    );
    let ran = check(
        &[("warned.yaml", WARNED)],
        &["warned.yaml", "--allow", &codes.join(",")],
    )
    .succeeds();
    assert_eq!(ran.stderr, "");
}

#[test]
fn sarif_has_each_place_as_a_uri() {
    let log = check(&[("my app/é#1.yaml", BROKEN)], &["./my app", "-o=sarif"])
        .exits(1)
        .json();
    assert_eq!(
        (&log["version"], &log["runs"][0]["tool"]["driver"]["rules"]),
        (&json!("2.1.0"), &json!([{"id": "duplicate-item"}]))
    );
    let result = &log["runs"][0]["results"][0];
    let at = |line| json!({"artifactLocation": {"uri": "my%20app/%C3%A9%231.yaml"}, "region": {"startLine": line, "startColumn": 12}});
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&json!("duplicate-item"), &json!("error"))
    );
    assert_eq!(result["locations"][0]["physicalLocation"], at(7));
    assert_eq!(result["relatedLocations"][0]["physicalLocation"], at(6));
}

#[test]
fn a_github_annotation_is_one_line_whatever_the_file_holds() {
    let hostile =
        "{apiVersion: example.org/v1, kind: \"100%\\n::error::forged\", metadata: {name: a}}";
    let ran = check(
        &[("a,b.yaml", BROKEN), ("c.yaml", hostile)],
        &[".", "-o=github"],
    )
    .exits(1);
    let [error, warning, summary] = ran.stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("{}", ran.stdout)
    };
    assert!(
        error.starts_with("::error file=a%2Cb.yaml,line=7,col=12,title=duplicate-item::Pod \"a\""),
        "{error}"
    );
    assert!(error.ends_with("%0Aa,b.yaml:6: first here"), "{error}");
    assert!(
        warning.starts_with("::warning file=c.yaml") && warning.contains("100%25"),
        "{warning}"
    );
    assert_eq!(summary, "Checked 2 objects: 1 error, 1 warning.");
}

#[test]
fn the_pre_commit_hook_runs_a_check() {
    let hooks = include_str!("../../../../.pre-commit-hooks.yaml");
    let files = folder(&[("deploy/pod.yaml", BROKEN)]);
    let entry = between(hooks, "entry: dunnage ", "\n").unwrap();
    run(dunnage()
        .current_dir(&files)
        .args(entry.split(' '))
        .arg("deploy/"))
    .fails(&["deploy/pod.yaml:7"]);
}

#[test]
fn a_dry_run_overrules_what_a_check_foresees() {
    let sandbox = Sandbox::new("check-overruled");
    let secret = |key| {
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, type: kubernetes.io/tls, data: {{{key}}}}}"
        )
    };
    sandbox
        .objects(&[secret("tls.crt: YQ==")])
        .plan(&["--adopt"])
        .fails(&["tls.key"]);
    sandbox.kubectl_with(
        &["apply", "--server-side", "--field-manager=issuer"],
        &secret("tls.crt: YQ==, tls.key: YQ=="),
    );
    sandbox.settle(&["--adopt"]);
}

#[test]
fn what_a_check_foresees_stands_where_there_can_be_no_dry_run() {
    let sandbox = Sandbox::new("check-stands");
    let crd = between(PAGE, "```yaml\n", "```")
        .unwrap()
        .replace("example.com", "stands.test");
    sandbox.objects(&[
        &crd,
        "{apiVersion: stands.test/v1, kind: Range, metadata: {name: a}, low: 2, high: 1}",
    ]);
    sandbox.apply(&[]).fails(&["failed-rule", "`low`"]);
    assert!(!sandbox.has("crd/ranges.stands.test"));
}

#[test]
fn a_test_hook_among_plain_manifests_gets_the_servers_verdict() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: probe, annotations: {helm.sh/hook: test}}, spec: {}}";
    check(&[("pod.yaml", pod)], &["pod.yaml"]).fails(&["error[missing-field]"]);
}
