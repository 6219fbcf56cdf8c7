//! Whose objects and fields are whose.

use serde_json::json;

use crate::samples::*;
use crate::support::{Sandbox, eventually};

#[test]
fn hand_edits_are_reverted_and_additions_are_left() {
    let it = Sandbox::new("drift");
    it.objects(&[config_map("a", "kept: mine, x: mine, z: mine")])
        .settle(&[]);
    it.kubectl(&[
        "patch",
        "configmap",
        "a",
        "-p",
        r#"{"data": {"x": "edited", "z": null, "added": "theirs"}}"#,
    ]);
    it.kubectl(&["label", "configmap", "a", "applyset.kubernetes.io/part-of-"]);
    it.settle(&[])
        .says(&[r#"~ data.x: "edited" -> "mine""#, r#"+ data.z: "mine""#]);
    assert_eq!(
        it.live("configmap/a")["data"],
        json!({"kept": "mine", "x": "mine", "z": "mine", "added": "theirs"})
    );
}

#[test]
fn a_controllers_field_stops_the_plan_until_it_is_ignored_or_forced() {
    let it = Sandbox::new("conflict");
    let scale = || {
        it.kubectl(&[
            "patch",
            "deployment",
            "web",
            "--field-manager=scaler",
            "-p",
            r#"{"spec": {"replicas": 3}}"#,
        ])
    };
    let replicas = || it.live("deployment/web")["spec"]["replicas"].clone();
    it.objects(&[deployment("web", "web:1", "replicas: 2")])
        .settle(&["--no-wait"]);
    scale();
    it.plan(&[]).fails(&[
        "error[conflict]",
        "\"scaler\"",
        "all.yaml:14",
        "--ignore-field 'Deployment/web:spec.replicas'",
    ]);
    it.objects(&[deployment("web", "web:2", "replicas: 2")])
        .settle(&[
            "--no-wait",
            "--ignore-field",
            "Deployment/web:spec.replicas",
        ]);
    assert_eq!(replicas(), 3);
    it.settle(&["--no-wait", "--force-conflicts"]);
    assert_eq!(replicas(), 2);
}

#[test]
fn an_ignored_field_is_set_at_creation_only() {
    let it = Sandbox::new("ignoring");
    let ignoring = |data| {
        [annotated(
            config_map("a", data),
            "dunnage/ignore-fields: data.seed",
        )]
    };
    it.objects(&ignoring("seed: first, x: first")).settle(&[]);
    it.objects(&ignoring("seed: second, x: second")).settle(&[]);
    assert_eq!(
        it.live("configmap/a")["data"],
        json!({"seed": "first", "x": "second"})
    );
}

#[test]
fn a_blank_that_a_controller_fills_is_no_conflict() {
    let it = Sandbox::new("aggregated");
    let selector = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}]}";
    it.objects(&[object(
        &format!("{RBAC}/v1"),
        "ClusterRole",
        "aggregated",
        &format!("{selector}\nrules: []"),
    )])
    .apply(&[])
    .succeeds();
    eventually("the rules are filled in", || {
        it.live("clusterrole/aggregated")["rules"][0].is_object()
    });
    it.settle(&[]).says(&["No changes"]);
}

#[test]
fn adoption_from_kubectl_shows_and_removes_what_the_manifest_omits() {
    for (name, way) in [
        ("adopt-client", &["apply"][..]),
        ("adopt-server", &["apply", "--server-side"]),
        ("adopt-create", &["create"]),
    ] {
        let it = Sandbox::new(name);
        it.kubectl_with(
            way,
            &deployment(
                "web",
                "web:1\n          env: [{name: OLD, value: x}]",
                "minReadySeconds: 5",
            ),
        );
        it.kubectl(&["annotate", "deployment", "web", "by=hand"]);
        let uid = it.uid("deployment/web");
        it.objects(&[deployment("web", "web:2", "")])
            .apply(&[])
            .fails(&["already exists", "--adopt"]);
        it.settle(&["--adopt", "--no-wait"])
            .says(&["(adopted)", "- spec.minReadySeconds: 5", "OLD"])
            .never_says(&["imagePullPolicy"]);
        let live = it.live("deployment/web");
        assert!(
            live["spec"]["minReadySeconds"].is_null()
                && live["spec"]["template"]["spec"]["containers"][0]["env"].is_null()
        );
        assert!(
            live["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"]
                .is_null()
        );
        assert_eq!(
            (
                it.uid("deployment/web"),
                &live["metadata"]["annotations"]["by"]
            ),
            (uid, &json!("hand"))
        );
    }
}

#[test]
fn an_object_moves_between_releases_only_by_adoption() {
    let it = Sandbox::new("elder");
    it.objects(&[config_map("a", "")]).settle(&[]);
    it.apply(&["--name", "younger"])
        .fails(&["belongs to release \"elder\" in namespace \"elder\""]);
    it.settle(&["--name", "younger", "--adopt"]);
    it.plan(&[]).fails(&["belongs to release \"younger\""]);
    it.destroy(&[]).succeeds();
    assert_eq!(it.members(), ["a"]);
}

#[test]
fn a_copied_label_makes_no_member() {
    let it = Sandbox::new("copied");
    it.objects(&[config_map("a", "")]).settle(&[]);
    let labels = &it.live("configmap/a")["metadata"]["labels"];
    it.kubectl_with(
        &["create"],
        &object("v1", "ConfigMap", "child", &format!("  labels: {labels}")),
    );
    it.objects(&[config_map("a", ""), config_map("child", "")])
        .plan(&[])
        .fails(&["--adopt"]);
    it.destroy(&[]).succeeds();
    assert_eq!(it.members(), ["child"]);
}

#[test]
fn a_namesake_of_a_deleted_member_is_not_pruned() {
    let it = Sandbox::new("namesake");
    it.objects(&[config_map("a", ""), config_map("b", "")])
        .settle(&[]);
    it.kubectl(&["delete", "configmap", "b"]);
    it.kubectl_with(&["create"], &config_map("b", ""));
    it.objects(&[config_map("a", "")])
        .settle(&[])
        .says(&["No changes"]);
    assert!(it.has("configmap/b"));
}
