//! Stages, declared dependencies, and refusals that another change cures.

use crate::samples::*;
use crate::support::{Ran, Sandbox, eventually};

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

/// The kinds that were created or deleted, in that order.
fn kinds(ran: &Ran, deed: &str) -> Vec<String> {
    ran.stderr
        .lines()
        .filter_map(|line| Some(line.strip_prefix(deed)?.split_whitespace().next()?.into()))
        .collect()
}

fn await_webhook(it: &Sandbox) {
    let probe = [
        "-n",
        &it.name,
        "create",
        "configmap",
        "probe",
        "--dry-run=server",
    ];
    eventually("the webhook is called", || {
        it.cluster.try_kubectl(&probe, "").is_err()
    });
}

#[test]
fn objects_go_in_by_stage_and_out_in_reverse() {
    let it = Sandbox::new("stages");
    let role = format!("roleRef: {{apiGroup: {RBAC}, kind: ClusterRole, name: view}}");
    it.objects(&[
        object("stages.example.com/v1", "Hat", "mine", ""),
        dead_webhook("stages", "CONNECT", "Ignore"),
        deployment("web", "web:1", ""),
        object(&format!("{RBAC}/v1"), "RoleBinding", "viewers", &role),
        config_map("a", ""),
        hat_crd("stages.example.com", &["v1"]),
    ]);
    let mut order = [
        "CustomResourceDefinition",
        "ConfigMap",
        "RoleBinding",
        "Deployment",
        "ValidatingWebhookConfiguration",
        "Hat",
    ];
    assert_eq!(kinds(&it.settle(&[]), "created "), order);
    order.reverse();
    assert_eq!(
        kinds(&it.destroy(&["--delete-data"]).succeeds(), "deleted "),
        order
    );
}

#[test]
fn a_declared_dependency_must_be_ready_first() {
    let it = Sandbox::new("depends");
    let dependent = annotated(
        config_map("late", ""),
        &format!("{DEPENDS_ON}: apps/namespaces/depends/Deployment/db"),
    );
    it.objects(&[dependent.clone(), deployment("db", "never-ready", "")]);
    it.apply(&["--no-wait", "--timeout", "1s"])
        .fails(&["Deployment depends/db is not ready"]);
    assert!(!it.has("configmap/late"));
    it.objects(&[dependent, deployment("db", "db:1", "")])
        .settle(&[]);
    assert_eq!(
        kinds(&it.destroy(&[]).succeeds(), "deleted "),
        ["ConfigMap", "Deployment"]
    );
}

#[test]
fn dependencies_that_cannot_be_met_are_explained() {
    let it = Sandbox::new("cycle");
    let needing =
        |name, other: &str| annotated(config_map(name, ""), &format!("{DEPENDS_ON}: {other}"));
    it.objects(&[
        needing("a", "/namespaces/cycle/ConfigMap/b"),
        needing("b", "/namespaces/cycle/ConfigMap/a"),
    ]);
    it.plan(&[]).fails(&[
        "ConfigMap cycle/a -> ConfigMap cycle/b -> ConfigMap cycle/a",
        "all.yaml:4",
    ]);
    it.objects(&[needing("a", "b")])
        .plan(&[])
        .fails(&["does not name an object"]);
    it.objects(&[needing("a", "/Namespace/elsewhere")])
        .plan(&[])
        .succeeds()
        .says(&["not in the release"]);
}

#[test]
fn a_pod_may_use_an_account_and_a_class_that_come_with_it() {
    let it = Sandbox::new("cured");
    let pod = |name, spec| {
        object(
            "v1",
            "Pod",
            name,
            &format!("spec: {{{spec}, containers: [{{name: main, image: web}}]}}"),
        )
    };
    let pods = [
        pod("a", "serviceAccountName: own"),
        pod("b", "serviceAccountName: own, priorityClassName: cured"),
    ];
    it.objects(&pods).apply(&[]).fails(&["error[refused]"]);
    let cures = [
        object("v1", "ServiceAccount", "own", ""),
        object("scheduling.k8s.io/v1", "PriorityClass", "cured", "value: 1"),
    ];
    it.objects(&[pods, cures].concat())
        .settle(&[])
        .says(&["warning[untried]", "ServiceAccount cured/own may cure this"]);
}

#[test]
fn a_flaw_in_a_new_namespace_is_found_before_any_write() {
    let it = Sandbox::new("foresight");
    let service = object(
        "v1",
        "Service",
        "web",
        "spec: {clusterIP: 192.0.2.300, ports: [{port: 80}]}",
    );
    it.objects(&[namespace("foreseen"), in_namespace(service, "foreseen")])
        .apply(&[])
        .fails(&["192.0.2.300"]);
    assert!(!it.has("namespace/foreseen") && !it.has_record());
}

#[test]
fn a_broken_webhook_blocks_only_until_it_is_mended_or_removed() {
    for (name, mended) in [
        ("mended", Some(dead_webhook("mended", "CREATE", "Ignore"))),
        ("unhooked", None),
    ] {
        let it = Sandbox::new(name);
        let broken = dead_webhook(name, "CREATE", "Fail");
        it.objects(&[&broken]).settle(&[]);
        await_webhook(&it);
        it.objects(&[broken, config_map("a", "")])
            .apply(&[])
            .fails(&["failed calling webhook"]);
        it.objects(&[config_map("a", ""), mended.unwrap_or_default()])
            .settle(&[])
            .says(&["warning[untried]"]);
        assert_eq!(it.members(), ["a"]);
    }
}

#[test]
fn a_release_is_destroyed_past_its_own_dead_webhook() {
    let it = Sandbox::new("self-blocked");
    let after = format!(
        "{DEPENDS_ON}: admissionregistration.k8s.io/ValidatingWebhookConfiguration/self-blocked"
    );
    it.objects(&[
        dead_webhook("self-blocked", "DELETE", "Fail"),
        annotated(config_map("a", ""), &after),
    ])
    .settle(&[]);
    let probe = [
        "-n",
        "self-blocked",
        "delete",
        "configmap",
        "a",
        "--dry-run=server",
    ];
    eventually("the webhook is called", || {
        it.cluster.try_kubectl(&probe, "").is_err()
    });
    it.destroy(&[]).succeeds();
    assert!(it.members().is_empty());
}

#[test]
fn a_token_follows_its_account() {
    let it = Sandbox::new("token");
    let token = object(
        "v1",
        "Secret",
        "token",
        "type: kubernetes.io/service-account-token",
    );
    it.objects(&[
        annotated(token, "kubernetes.io/service-account.name: own"),
        object("v1", "ServiceAccount", "own", ""),
    ]);
    assert_eq!(
        kinds(&it.settle(&[]), "created "),
        ["ServiceAccount", "Secret"]
    );
    eventually("the token is filled in", || {
        it.live("secret/token")["data"]["token"].is_string()
    });
    assert!(it.changes(&[]).is_empty());
}

#[test]
fn objects_go_in_with_the_quota_that_counts_them() {
    let it = Sandbox::new("counted");
    let quota = object(
        "v1",
        "ResourceQuota",
        "all",
        "spec: {hard: {configmaps: 200}}",
    );
    let maps = (0..150).map(|index| config_map(&format!("a{index}"), ""));
    it.objects(&[quota].into_iter().chain(maps).collect::<Vec<_>>())
        .settle(&[])
        .says(&["151 created"]);
}
