//! A stored record opens in every later version. Never change a fixture: add one for each new
//! format.

use crate::samples::*;
use crate::support::Sandbox;

const FORMAT_1: &str = include_str!("../fixtures/record-1.yaml");
const FORMAT_2: &str = include_str!("../fixtures/record-2.yaml");
const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stored-chart");

#[test]
fn a_record_of_format_1_opens_whole() {
    let it = Sandbox::new("stored");
    it.kubectl_with(
        &["apply", "--server-side", "--field-manager=dunnage"],
        FORMAT_1,
    );
    it.run(&["plan", CHART, "--detailed-exitcode"])
        .succeeds()
        .says(&["No changes: 2 unchanged."]);
    let data = || ["secret/login", "configmap/stamp"].map(|what| it.live(what)["data"].clone());
    let before = data();
    it.run(&["apply", CHART, "--yes"])
        .succeeds()
        .says(&["Stored as revision 2"]);
    assert_eq!((data(), it.revisions()), (before, "2 deployed".into()));
    assert!(it.has("secret/sh.helm.release.v1.stored.v2"));
    let managers = [
        "get",
        "secret/login",
        "-o",
        "jsonpath={.metadata.managedFields[*].manager}",
    ];
    assert_eq!(it.kubectl(&managers), "helm");
    it.destroy(&[])
        .succeeds()
        .says(&["pre-delete hook Job stored/farewell", "2 deleted"]);
    assert!(it.members().is_empty() && !it.has_record());
}

#[test]
fn records_and_revisions_of_format_2_open_whole() {
    let it = Sandbox::new("stored-2");
    for document in FORMAT_2
        .split("\n---\n")
        .filter(|text| text.contains("kind:"))
    {
        let manager = if document.contains("managed-by: Helm") {
            "helm"
        } else {
            "dunnage"
        };
        it.kubectl_with(
            &["apply", "--server-side", "--field-manager", manager],
            document,
        );
    }
    let plan = [
        "plan",
        CHART,
        "--name",
        "chart",
        "--reuse-values",
        "--detailed-exitcode",
    ];
    it.run(&plan).succeeds().says(&["No changes: 2 unchanged."]);
    it.run(&["history", "--name", "chart"])
        .succeeds()
        .says(&["Rollback to 1", "admin"]);
    it.rollback(&["--name", "chart"]).succeeds();
    assert_eq!(it.live("configmap/stamp")["data"]["revision"], "2");
    it.run(&plan).succeeds();
    it.rollback(&["--name", "plain"]).succeeds();
    assert_eq!(it.live("configmap/plain")["data"]["x"], "one");
    for name in ["chart", "plain"] {
        it.destroy(&["--name", name]).succeeds();
    }
    assert_eq!(it.secrets(), "");
}

#[test]
fn a_record_that_cannot_be_read_is_refused_by_name_and_left_alone() {
    let it = Sandbox::new("unreadable");
    let patch = |patch: &str| it.kubectl(&["patch", "secret", "dunnage.unreadable", "-p", patch]);
    it.objects(&[config_map("a", "")]).settle(&[]);
    patch(r#"{"metadata": {"annotations": {"dunnage/format": "3"}}}"#);
    for ran in [
        it.apply(&[]),
        it.destroy(&[]),
        it.run(&["status"]),
        it.run(&["list"]),
    ] {
        ran.fails(&[
            "Secret unreadable/dunnage.unreadable",
            "format 3",
            "upgrade",
        ]);
    }
    patch(r#"{"metadata": {"annotations": {"dunnage/format": "1"}}, "data": {"record": "AAAA"}}"#);
    it.apply(&[]).fails(&["damaged", "dunnage forget"]);
    it.run(&["forget"]).succeeds();
    it.settle(&["--adopt"]);
}

#[test]
fn a_secret_of_the_records_name_is_never_touched() {
    let it = Sandbox::new("squatted");
    it.kubectl(&["create", "secret", "generic", "dunnage.squatted"]);
    it.objects(&[config_map("a", "")])
        .apply(&[])
        .fails(&["is not a release's record"]);
    it.run(&["forget"]).fails(&["there is no release"]);
    assert!(it.has_record());
}

#[test]
fn a_release_carries_the_marks_of_an_apply_set() {
    let it = Sandbox::new("marked");
    it.objects(&[
        config_map("a", ""),
        in_namespace(deployment("marked", "web:1", ""), "default"),
    ])
    .settle(&["--no-wait"]);
    let metadata = &it.live("secret/dunnage.marked")["metadata"];
    let mark = |name: &str| {
        metadata["annotations"][format!("applyset.kubernetes.io/{name}")]
            .as_str()
            .unwrap()
    };
    assert_eq!(
        [mark("contains-group-kinds"), mark("additional-namespaces")],
        ["ConfigMap,Deployment.apps", "default"]
    );
    assert!(mark("tooling").starts_with("dunnage/v"));
    assert_eq!(
        metadata["labels"]["applyset.kubernetes.io/id"],
        it.live("configmap/a")["metadata"]["labels"]["applyset.kubernetes.io/part-of"]
    );
}
