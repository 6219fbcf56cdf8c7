//! Releases of the shapes that operators and applications ship in.

use std::fs;

use serde_json::json;

use crate::samples::*;
use crate::support::{Sandbox, dunnage, eventually, run, run_with_input};

fn crd_with(group: &str, properties: &str) -> String {
    hat_crd(group, &["v1"]).replace(
        "x-kubernetes-preserve-unknown-fields: true",
        &format!("properties: {{{properties}}}"),
    )
}

#[test]
fn an_operator_installs_from_a_kustomization_settles_and_goes() {
    let sandbox = Sandbox::new("operator");
    let list = "mixed: {type: array, items: {x-kubernetes-preserve-unknown-fields: true}}";
    let objects = [
        object(
            "operator.example.com/v1",
            "Hat",
            "a",
            "mixed: [[], two, 3, {a: 1}]",
        ),
        deployment("manager", "manager:1", ""),
        crd_with("operator.example.com", list),
    ];
    let settings = "resources: [all.yaml]
images: [{name: manager, newTag: '2'}]
configMapGenerator: [{name: settings, literals: [a=b]}]";
    sandbox.files(&[
        ("kustomization.yaml", settings),
        ("all.yaml", &objects.join("\n---\n")),
    ]);
    sandbox.plan(&["--detailed-exitcode"]).exits(2);
    sandbox.settle(&[]);
    let manager = sandbox.live("deployment/manager");
    assert_eq!(manager["status"]["availableReplicas"], 1);
    assert_eq!(
        manager["spec"]["template"]["spec"]["containers"][0]["image"],
        "manager:2"
    );
    let hat = sandbox.live("hats.operator.example.com/a");
    assert_eq!(hat["mixed"], json!([[], "two", 3, {"a": 1}]));

    let exported = sandbox.kubectl(&[
        "get",
        "deployments,pods,configmaps",
        "-o",
        "yaml",
        "--show-managed-fields",
    ]);
    run_with_input(dunnage().args(["check", "-"]), &exported).succeeds();

    sandbox.destroy(&[]).succeeds();
    assert!(!sandbox.has("deployment/manager") && sandbox.members().is_empty());
}

#[test]
fn a_crd_gains_a_field_in_the_apply_that_first_uses_it() {
    let sandbox = Sandbox::new("new-field");
    let group = "new-field.example.com";
    let hat = |fields| object(&format!("{group}/v1"), "Hat", "a", fields);
    let size = "size: {type: integer}";
    sandbox
        .objects(&[hat("size: 7"), crd_with(group, size)])
        .settle(&[]);
    let wider = crd_with(group, &format!("{size}, brim: {{type: string}}"));
    sandbox
        .objects(&[hat("size: 7\nbrim: wide"), wider])
        .settle(&[]);
    assert_eq!(sandbox.live(&format!("hats.{group}/a"))["brim"], "wide");
}

#[test]
fn a_removed_api_or_an_unknown_field_writes_nothing() {
    let sandbox = Sandbox::new("outdated");
    for (flawed, words) in [
        (
            object("batch/v1beta1", "CronJob", "b", ""),
            ["all.yaml:7", "1.25"],
        ),
        (
            object("v1", "ConfigMap", "b", "spec: {}"),
            ["all.yaml:11", "`spec`"],
        ),
    ] {
        sandbox
            .objects(&[config_map("a", ""), flawed])
            .apply(&[])
            .fails(&words);
        assert!(!sandbox.has("configmap/a") && !sandbox.has_record());
    }
}

#[test]
fn scaling_and_restarting_by_hand_are_no_change() {
    let sandbox = Sandbox::new("by-hand");
    sandbox
        .objects(&[deployment("web", "web:1", "")])
        .settle(&["--no-wait"]);
    sandbox.kubectl(&["scale", "deployment/web", "--replicas=2"]);
    sandbox.kubectl(&["rollout", "restart", "deployment/web"]);
    assert!(sandbox.changes(&[]).is_empty());
    sandbox
        .objects(&[deployment("web", "web:2", "")])
        .settle(&["--no-wait"]);
    assert_eq!(sandbox.live("deployment/web")["spec"]["replicas"], 2);
}

#[test]
fn a_namespaces_admin_binds_a_role_that_comes_in_the_same_apply() {
    let sandbox = Sandbox::new("own-role");
    sandbox.kubectl(&[
        "create",
        "rolebinding",
        "admin",
        "--clusterrole=admin",
        "--user=tenant",
    ]);
    let may = [
        "-n",
        "own-role",
        "auth",
        "can-i",
        "create",
        "roles",
        "--context",
        "tenant",
    ];
    eventually("the role is in force", || {
        sandbox.cluster.try_kubectl(&may, "").is_ok()
    });
    let rbac = format!("{RBAC}/v1");
    let rules = "rules: [{apiGroups: [''], resources: [configmaps], verbs: [list]}]";
    sandbox
        .objects(&[
            object(
                &rbac,
                "RoleBinding",
                "lister",
                "roleRef: {kind: Role, name: lister}",
            ),
            object(&rbac, "Role", "lister", rules),
        ])
        .settle(&["--context", "tenant"]);
    assert!(sandbox.has("rolebinding/lister"));
}

#[test]
fn nothing_goes_in_while_a_pre_install_hook_is_stuck() {
    let sandbox = Sandbox::new("stuck-hook");
    let hook = annotated(job("migrate", "never-ready"), "helm.sh/hook: pre-install");
    sandbox.chart(&[hook, config_map("a", "")]);
    sandbox.apply(&["--timeout", "3s"]).fails(&["migrate"]);
    assert!(!sandbox.has("configmap/a"));
}

#[test]
fn a_source_that_is_partly_missing_prunes_nothing() {
    let sandbox = Sandbox::new("partly-missing");
    let source = sandbox.folder.path().join("source");
    let (first, second) = (config_map("a", ""), config_map("b", ""));
    sandbox.files(&[
        ("a.yaml", &first),
        ("more/b.yaml", &second),
        ("later.yaml", ""),
    ]);
    run(dunnage().args(["check", "--deny-warnings"]).arg(&source)).succeeds();
    sandbox.settle(&[]);

    sandbox.files(&[("a.yaml", &first), ("more/b.yaml", "")]);
    sandbox.apply(&[]).fails(&["b.yaml is empty"]);
    fs::remove_file(source.join("more/b.yaml")).unwrap();
    sandbox.apply(&[]).fails(&["more is empty"]);
    assert_eq!(sandbox.members(), ["a", "b"]);

    sandbox
        .files(&[("a.yaml", &first), ("more/b.yaml", "# Gone for good.")])
        .settle(&[]);
    assert_eq!(sandbox.members(), ["a"]);
}
