//! Readiness, and what is said when it does not come.

use crate::samples::*;
use crate::support::{Sandbox, eventually};

#[test]
fn a_timeout_says_what_is_stuck_and_prunes_nothing() {
    let it = Sandbox::new("stuck");
    it.objects(&[config_map("old", "")]).settle(&[]);
    it.objects(&[deployment("web", "never-ready", "")])
        .apply(&["--timeout", "1s"])
        .fails(&["Stopped with 1 created."]);
    eventually("the Pod is marked", || {
        it.kubectl(&["get", "pods"]).contains("ImagePullBackOff")
    });
    let clues = [
        "Deployment stuck/web is not ready after 1s",
        "0 of 1 Pods",
        "Available=False",
        "ImagePullBackOff",
        "all.yaml:13",
    ];
    it.apply(&["--timeout", "1s"]).fails(&clues);
    assert_eq!(it.members(), ["old"]);
    it.objects(&[deployment("web", "web:1", "")]).settle(&[]);
    assert!(it.members().is_empty());
    assert_eq!(it.live("deployment/web")["status"]["availableReplicas"], 1);
}

#[test]
fn a_failed_job_ends_the_wait() {
    let it = Sandbox::new("failing");
    it.objects(&[
        job("run", "always-fails"),
        deployment("web", "never-ready", ""),
    ]);
    it.apply(&["--timeout", "1h"]).fails(&[
        "Job failing/run failed",
        "BackoffLimitExceeded",
        "exit code 1",
    ]);
}

#[test]
fn events_say_why_no_pod_appears() {
    let it = Sandbox::new("podless");
    it.objects(&[
        job("run", "run:1").replace("restartPolicy", "serviceAccountName: absent, restartPolicy")
    ]);
    it.apply(&["--no-wait"]).succeeds();
    eventually("there is an event", || {
        it.kubectl(&["get", "events"]).contains("FailedCreate")
    });
    it.apply(&["--timeout", "1s"])
        .fails(&["event FailedCreate", "serviceaccount \"absent\" not found"]);
}

#[test]
fn a_claim_that_awaits_its_consumer_is_ready() {
    let it = Sandbox::new("lazy");
    let class = object(
        "storage.k8s.io/v1",
        "StorageClass",
        "lazy",
        "provisioner: none\nvolumeBindingMode: WaitForFirstConsumer",
    );
    it.objects(&[class, claim("disk", "storageClassName: lazy")])
        .settle(&[]);
    it.objects(&[claim("other", "storageClassName: absent")])
        .apply(&["--timeout", "1s"])
        .fails(&["it is not bound"]);
}

#[test]
fn a_finalizer_that_never_runs_is_named_and_the_object_remembered() {
    let it = Sandbox::new("finalized");
    it.objects(&[object(
        "v1",
        "ConfigMap",
        "a",
        "  finalizers: [example.com/never]",
    )])
    .settle(&[]);
    it.destroy(&["--timeout", "1s"])
        .fails(&["is not gone after 1s", "example.com/never"]);
    assert_eq!(it.changes(&[]), ["create a"]);
    it.kubectl(&[
        "patch",
        "configmap",
        "a",
        "--type=merge",
        "-p",
        r#"{"metadata": {"finalizers": null}}"#,
    ]);
    it.destroy(&[]).succeeds();
    assert!(!it.has_record());
}

#[test]
fn a_sync_wave_waits_for_the_one_before_and_is_deleted_before_it() {
    let it = Sandbox::new("sync-waves");
    let in_wave =
        |manifest, wave| annotated(manifest, &format!("argocd.argoproj.io/sync-wave: '{wave}'"));
    let objects = |image| {
        [
            in_wave(config_map("last", ""), "10"),
            config_map("plain", ""),
            in_wave(deployment("first", image, ""), "-2"),
        ]
    };
    it.objects(&objects("never-ready"))
        .apply(&["--timeout", "1s"])
        .fails(&["ConfigMap \"plain\" is in a later sync wave", "--no-wait"]);
    assert!(it.members().is_empty());
    let order =
        |log: String| ["/first\n", "/plain\n", "/last\n"].map(|name| log.find(name).unwrap());
    assert!(order(it.objects(&objects("web:1")).settle(&[]).stderr).is_sorted());
    let deleted = order(it.destroy(&[]).succeeds().stderr);
    assert!(deleted.iter().rev().is_sorted());
}

#[test]
fn annotations_choose_what_is_waited_for() {
    let it = Sandbox::new("wait-for");
    let web = |entries: &str| [annotated(deployment("web", "never-ready", ""), entries)];
    it.objects(&web("dunnage/wait-for: soon"))
        .plan(&[])
        .fails(&["bad-annotation", "all.yaml:4", "condition=TYPE"]);
    for entries in [
        "dunnage/skip-wait: 'true'",
        "pulumi.com/waitFor: condition=Available=False",
        r#"dunnage/wait-for: "jsonpath={.status.replicas}=1\nfield=status.updatedReplicas=~^1$""#,
    ] {
        it.objects(&web(entries)).settle(&[]);
    }
    let status = it.run(&["status", "-o", "json"]).succeeds().json();
    assert_eq!(status["objects"][0]["status"], "ready");
    let unmet = "dunnage/wait-for: 'jsonpath={.data.done}=yes'";
    it.objects(&[annotated(config_map("a", ""), unmet)])
        .apply(&["--timeout", "1s"])
        .fails(&[".data.done is not yes"]);
    let complete = "dunnage/wait-for: condition=Complete";
    it.objects(&[annotated(job("run", "always-fails"), complete)])
        .apply(&["--timeout", "1h"])
        .fails(&["Job wait-for/run failed"]);
}
