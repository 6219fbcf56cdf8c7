//! The habits of the kubectl providers and of a client-side apply that an object must keep.

use serde_json::json;

use super::kubectl::{PEER, STAND_IN, object, web, workspace};
use super::workspace::Workspace;
use crate::samples::hat_crd;
use crate::support::eventually;

fn patch_as(space: &Workspace, manager: &str, what: &str, patch: &str) {
    let manager = format!("--field-manager={manager}");
    let kind = if patch.starts_with('[') {
        "json"
    } else {
        "merge"
    };
    space.kubectl(&["patch", what, "--type", kind, "-p", patch, &manager]);
}

#[test]
fn repeated_items_and_added_selector_keys_are_no_drift() {
    let space = workspace("terraform", "kubectl-parity-drift");
    let config = |env: &str, selector: &str| {
        let ports = "ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]";
        let spec = format!("spec: {{selector: {{{selector}}}, ports: [{{port: 80}}]}}");
        web(&space, &format!("env: [{env}], {ports}"))
            + &object(&space, "v1/Service", "front", &spec, "")
    };
    space
        .mirror_peer("kubectl", "2.1.3")
        .providers(&[("kubectl", PEER)]);
    let env = "{name: A, value: one}, {name: B, value: b}, {name: A, value: two}";
    space.write(&config(env, "app: web, tier: front"));
    space.run(&["init"]).succeeds();
    space.apply().succeeds();
    let hash = r#"{"spec": {"selector": {"hash": "abc"}}}"#;
    patch_as(&space, "rollouts-controller", "service/front", hash);
    let first = r#"[{"op": "add", "path": "/spec/template/spec/containers/0/env/0", "value": {"name": "Z"}}]"#;
    patch_as(&space, "injector", "deployment/web", first);
    space.providers(&[("kubectl", STAND_IN)]).plan().succeeds();

    let env = "{name: A, value: three}";
    space.write(&config(env, "app: shop")).settle();
    let container = &space.live("deployment/web")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(
        container["env"],
        json!([{"name": "Z"}, {"name": "A", "value": "three"}])
    );
    assert_eq!(container["ports"][1]["name"], "metrics");
    let selector = &space.live("service/front")["spec"]["selector"];
    assert_eq!(*selector, json!({"app": "shop", "hash": "abc"}));
}

#[test]
fn ignored_fields_stay_in_a_secret_and_in_a_selector() {
    let space = workspace("terraform", "kubectl-parity-ignored");
    let config = |port: u32, word: &str| {
        let secret = format!(
            "  labels: {{port: '{port}'}}\ndata: {{pin: MQ==, unset: null}}\nstringData: {{word: {word}}}"
        );
        let spec = format!("spec: {{selector: {{app: a, slot: blue}}, ports: [{{port: {port}}}]}}");
        let ignore = |path: &str| format!("ignore_fields = [{path:?}]");
        object(&space, "v1/Secret", "login", &secret, &ignore("data"))
            + &object(
                &space,
                "v1/Service",
                "web",
                &spec,
                &ignore("spec.selector.slot"),
            )
    };
    space.write(&config(80, "first")).settle();
    let (word, slot) = (
        r#"{"stringData": {"word": "second"}}"#,
        r#"{"spec": {"selector": {"slot": "green"}}}"#,
    );
    patch_as(&space, "rotator", "secret/login", word);
    patch_as(&space, "switcher", "service/web", slot);
    space.plan().succeeds();
    space.write(&config(81, "first")).settle();
    assert_eq!(space.live("secret/login")["data"]["word"], "c2Vjb25k");
    assert_eq!(
        space.live("service/web")["spec"]["selector"]["slot"],
        "green"
    );

    let edited = config(81, "third");
    space.write(&edited).settle();
    let data = json!({"pin": "MQ==", "word": "dGhpcmQ="});
    assert_eq!(space.live("secret/login")["data"], data);
    let server_side = edited.replacen(
        "ignore_fields",
        "server_side_apply = true\nignore_fields",
        1,
    );
    space.write(&server_side).settle().says(&["1 changed"]);
    assert_eq!(space.live("secret/login")["data"], data);
}

#[test]
fn an_edit_empties_and_removes_fields_whoever_holds_them() {
    let space = workspace("terraform", "kubectl-parity-holders");
    let config = |data: &str, arguments: &str| {
        let data = format!("data: {{{data}}}");
        object(&space, "v1/ConfigMap", "settings", &data, arguments)
    };
    let data = || space.live("configmap/settings")["data"].take();
    let first = "emptied: a, dropped: a, filled: '', mode: a, unset: null";
    space.write(&config(first, "")).settle();
    assert_eq!(data().get("unset"), None);
    let theirs = r#"{"data": {"emptied": "b", "dropped": "b", "filled": "b"}}"#;
    patch_as(&space, "operator", "configmap/settings", theirs);
    let second = "emptied: '', filled: '', mode: a";
    space.write(&config(second, "")).settle();
    assert_eq!(data(), json!({"emptied": "", "filled": "b", "mode": "a"}));

    // The resource's fields follow it to another manager.
    let server_side = "server_side_apply = true\nfield_manager = \"ours\"";
    space.write(&config(second, server_side)).settle();
    space.write(&config("mode: b", server_side)).settle();
    assert_eq!(data(), json!({"filled": "b", "mode": "b"}));
}

#[test]
fn a_server_side_part_leaves_the_rest_of_what_kubectl_applied() {
    let space = workspace("terraform", "kubectl-parity-part");
    let whole = "{apiVersion: v1, kind: ConfigMap, metadata: {name: part}, data: {theirs: a}}";
    space.file("whole.yaml", whole);
    space.kubectl(&["apply", "-f", space.path("whole.yaml").to_str().unwrap()]);
    let server_side = "server_side_apply = true";
    let part = object(
        &space,
        "v1/ConfigMap",
        "part",
        "data: {ours: b}",
        server_side,
    );
    space.write(&part).settle();
    let data = &space.live("configmap/part")["data"];
    assert_eq!(*data, json!({"theirs": "a", "ours": "b"}));
}

#[test]
fn an_object_whose_version_is_no_longer_served_is_kept() {
    let space = workspace("terraform", "kubectl-parity-version");
    let group = "parity.kubectl.example.com";
    let serve = |crd: &str| {
        space.file("crd.yaml", crd);
        space.kubectl(&["apply", "-f", space.path("crd.yaml").to_str().unwrap()]);
    };
    let hat = |version: &str| object(&space, &format!("{group}/{version}/Hat"), "a", "", "");
    let crd = hat_crd(group, &["v1", "v1beta1"]);
    serve(&crd);
    space.write(&hat("v1beta1")).settle();
    let first = space.uid(&format!("hats.{group}/a"));
    serve(&crd.replace("v1beta1, served: true", "v1beta1, served: false"));
    eventually("the version is gone", || {
        !space
            .kubectl(&["api-versions"])
            .contains(&format!("{group}/v1beta1"))
    });
    space.write(&hat("v1")).settle().says(&["1 changed"]);
    assert_eq!(space.uid(&format!("hats.{group}/a")), first);
}

#[test]
fn a_sensitive_item_stays_hidden_when_drift_moves_it() {
    let space = workspace("terraform", "kubectl-parity-shift");
    let path = "spec.template.spec.containers.0.args.1";
    let hidden = format!("sensitive_fields = [{path:?}]\nwait_for_rollout");
    let config = web(&space, "args: [--word, open-sesame]").replace("wait_for_rollout", &hidden);
    space.write(&config).settle().never_says(&["sesame"]);
    let patch =
        r#"[{"op": "add", "path": "/spec/template/spec/containers/0/args/0", "value": "-v"}]"#;
    patch_as(&space, "kubectl-edit", "deployment/web", patch);
    space.settle().says(&["1 changed"]).never_says(&["sesame"]);
    assert!(!space.live("deployment/web").to_string().contains("\"-v\""));
}

#[test]
fn version_1_waits_for_no_stateful_set() {
    let space = workspace("terraform", "kubectl-parity-rollout");
    let config = web(&space, "")
        .replace("Deployment", "StatefulSet")
        .replace("web:1", "never-ready")
        .replace("wait_for_rollout = false", "timeouts { create = \"1s\" }");
    space.write(&config).apply().fails(&["Wait returned"]);
    space.serve("kubectl", "1").settle();
}

#[test]
fn a_new_null_removes_a_field_whoever_holds_it() {
    let space = workspace("terraform", "kubectl-parity-null");
    let theirs = ["--from-literal=first=a", "--from-literal=second=a"];
    space.kubectl(&[&["create", "configmap", "shared"], &theirs[..]].concat());
    let settle = |data: &str| {
        let data = format!("data: {{{data}}}");
        let config = object(&space, "v1/ConfigMap", "shared", &data, "");
        space.write(&config).settle();
        space.live("configmap/shared")["data"].take()
    };
    assert_eq!(settle("first: null"), json!({"second": "a"}));
    let again = r#"{"data": {"first": "b"}}"#;
    patch_as(&space, "operator", "configmap/shared", again);
    space.plan().succeeds();
    assert_eq!(settle("first: null, second: null"), json!({"first": "b"}));
    let bare = object(&space, "v1/ConfigMap", "shared", "data:", "");
    space.write(&bare).settle();
    assert_eq!(space.live("configmap/shared")["data"]["first"], "b");
}

#[test]
fn a_field_passes_between_two_managers_in_one_run() {
    let space = workspace("terraform", "kubectl-parity-handover");
    let part = |manager: &str, data: &str, more: &str| {
        let arguments = format!("server_side_apply = true\nfield_manager = {manager:?}\n{more}");
        let data = format!("data: {{{manager}: a, {data}}}");
        object(&space, "v1/ConfigMap", "shared", &data, &arguments)
            .replace("\"shared\" {", &format!("{manager:?} {{"))
    };
    let config = |first: &str, second: &str| {
        part("first", first, "") + &part("second", second, "depends_on = [kubectl_manifest.first]")
    };
    space.write(&config("mode: a", "")).settle();
    space.write(&config("mode: a", "mode: b"));
    space.apply().fails(&["data.mode", "force_conflicts"]);
    space.write(&config("", "mode: b")).settle();
    assert_eq!(space.live("configmap/shared")["data"]["mode"], "b");
}
