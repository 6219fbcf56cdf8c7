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
        "all.yaml:4",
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
