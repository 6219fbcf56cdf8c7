//! Finding the cluster, proving who we are, and being told no.

use std::fs;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use crate::link::{Fate, Link, is_write};
use crate::samples::*;
use crate::support::{Sandbox, eventually, run};

fn kubeconfig(it: &Sandbox) -> Value {
    serde_json::from_str(&fs::read_to_string(it.cluster.kubeconfig()).unwrap()).unwrap()
}

/// Points the sandbox at an edited copy of its kubeconfig, whose current user is the first.
fn reconfigure(it: &mut Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut config = kubeconfig(it);
    edit(&mut config);
    it.kubeconfig = it.folder.path().join("kubeconfig");
    fs::write(&it.kubeconfig, config.to_string()).unwrap();
}

#[test]
fn kubeconfigs_merge_and_the_context_gives_the_namespace() {
    let it = Sandbox::new("merged");
    let context = json!({"name": "mine", "context": {"cluster": "loopback", "user": "certified", "namespace": "merged"}});
    let first = it.folder.path().join("first");
    fs::write(
        &first,
        json!({"current-context": "mine", "contexts": [context]}).to_string(),
    )
    .unwrap();
    let paths = std::env::join_paths([
        it.folder.path().join("absent"),
        first,
        it.kubeconfig.clone(),
    ])
    .unwrap();
    it.objects(&[config_map("a", "")]);
    let mut apply = crate::support::dunnage();
    apply
        .current_dir(&it.folder)
        .env("KUBECONFIG", paths)
        .args(["apply", "source", "--name", "merged", "--yes"]);
    run(&mut apply)
        .succeeds()
        .says(&["in namespace merged, context mine"]);
    assert_eq!(it.members(), ["a"]);
    it.plan(&["--context", "typo"])
        .fails(&["no context \"typo\"", "admin, tenant"]);
    it.plan(&["--kubeconfig", "absent"])
        .fails(&["cannot read absent"]);
}

#[test]
fn a_credential_plugin_runs_once_and_again_when_its_token_is_refused() {
    let mut it = Sandbox::new("plugin");
    let script = r#"#!/bin/sh
[ -e "$CALLS" ] && token=admin || token=stale
echo >> "$CALLS"
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$token'"}}'
"#;
    let (plugin, calls) = (
        it.folder.path().join("plugin"),
        it.folder.path().join("calls"),
    );
    fs::write(&plugin, script).unwrap();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": [plugin], "env": [{"name": "CALLS", "value": calls}]});
    reconfigure(&mut it, |config| {
        config["users"][0]["user"] = json!({"exec": exec})
    });
    it.objects(&[config_map("a", "")]).apply(&[]).succeeds();
    assert_eq!(fs::read_to_string(calls).unwrap(), "\n\n");

    let absent = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "no-such-plugin", "installHint": "ask for it"});
    reconfigure(&mut it, |config| {
        config["users"][0]["user"] = json!({"exec": absent})
    });
    it.plan(&[]).fails(&["no-such-plugin", "ask for it"]);
}

#[test]
fn a_cluster_that_cannot_be_used_is_explained() {
    let mut it = Sandbox::new("unusable");
    it.objects(&[config_map("a", "")]);
    reconfigure(&mut it, |config| {
        config["users"][0]["user"]["token"] = json!("long-gone")
    });
    it.apply(&[])
        .fails(&["error[credentials]", "context \"admin\"", "expired"])
        .never_says(&["long-gone"]);

    // It takes each connection and drops it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    reconfigure(&mut it, |config| {
        config["clusters"][0]["cluster"]["server"] = json!(server)
    });
    it.apply(&[]).fails(&["error[unreachable]", &server]);

    fs::write(&it.kubeconfig, "users: [{token: long-gone").unwrap();
    it.apply(&[])
        .fails(&["not a valid kubeconfig"])
        .never_says(&["long-gone"]);
    fs::write(&it.kubeconfig, "").unwrap();
    it.apply(&[]).fails(&["no cluster is chosen"]);
    assert!(!it.has_record());
}

#[test]
fn a_proxy_carries_the_connection() {
    let mut it = Sandbox::new("proxied");
    let tunnel = crate::link::Tunnel::to(
        kubeconfig(&it)["clusters"][0]["cluster"]["server"]
            .as_str()
            .unwrap(),
    );
    reconfigure(&mut it, |config| {
        config["clusters"][0]["cluster"]["proxy-url"] = json!(tunnel.url)
    });
    it.objects(&[config_map("a", "")]).settle(&[]);
    assert!(tunnel.was_used());
}

#[test]
fn a_user_confined_to_one_namespace_needs_no_list() {
    let it = Sandbox::new("confined");
    let tenant = ["--context", "tenant"];
    it.kubectl(&[
        "create",
        "role",
        "narrow",
        "--resource=configmaps,secrets",
        "--verb=get,create,patch,delete",
    ]);
    it.kubectl(&[
        "create",
        "rolebinding",
        "narrow",
        "--role=narrow",
        "--user=tenant",
    ]);
    let may = [
        "-n",
        "confined",
        "auth",
        "can-i",
        "get",
        "secrets",
        "--context",
        "tenant",
    ];
    eventually("the role is in force", || {
        it.cluster.try_kubectl(&may, "").is_ok()
    });
    let maps: Vec<_> = (0..5)
        .map(|index| config_map(&format!("a{index}"), ""))
        .collect();
    it.objects(&[&maps[..], &[deployment("web", "web:1", "")]].concat());
    it.apply(&tenant)
        .fails(&["error[forbidden]", "cannot get resource \"deployments\""]);
    assert!(!it.has_record());
    it.objects(&maps).settle(&tenant);
    it.objects(&maps[..1]).settle(&tenant);
    assert_eq!(it.members(), ["a0"]);
    it.destroy(&tenant).succeeds();
    it.plan(&["--context", "viewer"])
        .fails(&["error[forbidden]", "cannot get resource \"secrets\""]);
}

#[test]
fn check_can_use_the_clusters_schemas() {
    let it = Sandbox::new("served");
    let strict = hat_crd("served.example.com", &["v1"]).replace(
        "x-kubernetes-preserve-unknown-fields: true",
        "properties: {size: {type: integer}}",
    );
    it.objects(&[strict]).settle(&[]);
    it.objects(&[object("served.example.com/v1", "Hat", "mine", "sise: 1")]);
    it.run(&["check", "source"])
        .succeeds()
        .says(&["warning[unknown-kind]"]);
    eventually("the schema is published", || {
        it.run(&["check", "source", "--cluster"]).code == Some(1)
    });
    it.plan(&[])
        .fails(&["error[unknown-field]", "`size`", "all.yaml:5"]);
}

#[test]
fn a_request_that_is_never_answered_is_sent_again() {
    let mut sandbox = Sandbox::new("silence");
    let (link, is_first) = (Link::to(&sandbox.cluster), AtomicBool::new(true));
    let (_keeps_it_open, silence) = mpsc::channel::<()>();
    let silence = Mutex::new(silence);
    link.carry(&mut sandbox, move |line| {
        if line.contains("/configmaps") && is_first.swap(false, Ordering::SeqCst) {
            _ = silence.lock().unwrap().recv();
        }
        Fate::Pass
    });
    let applied = sandbox.objects(&[config_map("a", "")]).apply(&["-v"]);
    applied.succeeds().says(&["failed: no answer in"]);
}

#[test]
fn a_group_that_may_not_be_discovered_keeps_its_members_in_the_record() {
    let mut sandbox = Sandbox::new("undiscovered");
    let role = object("rbac.authorization.k8s.io/v1", "Role", "b", "");
    sandbox.objects(&[config_map("a", ""), role]).settle(&[]);
    let link = Link::to(&sandbox.cluster);
    link.carry(&mut sandbox, |line| {
        if line.starts_with("GET /apis ") {
            // The reply to this names no group, so each must be asked about.
            Fate::Rewrite("GET /version HTTP/1.1".into())
        } else if line.contains("/apis/rbac") && !is_write(line) {
            Fate::Answer(403, "")
        } else {
            Fate::Pass
        }
    });
    let plan = sandbox
        .objects(&[config_map("a", "")])
        .plan(&["-o", "json"]);
    assert_eq!(plan.json()["retained"][0]["reason"], "api-down");
}
