//! What an apply says of Pods that are in trouble, and of the ways out.

use std::io::{BufRead, BufReader};

use dunnage_testkit::PrivateCluster;

use crate::samples::*;
use crate::support::{Sandbox, eventually};

const CHART: (&str, &str) = ("Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}");
const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {log: {{ .Values.log | quote }} }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: {{ .Values.image }}
          envFrom: [{secretRef: {name: theirs, optional: true}}]
          resources: {{- toYaml .Values.resources | nindent 12 }}
";
const VALUES: &str = "log: ''
image: web:1
resources:
  requests:
    cpu: 100m
";

fn with_values<'a>(sandbox: &'a Sandbox, old: &str, new: &str) -> &'a Sandbox {
    let values = VALUES.replace(old, new);
    sandbox.files(&[CHART, ("templates/web.yaml", WEB), ("values.yaml", &values)])
}

#[test]
fn a_bad_image_leads_to_its_value_and_its_pods_do_not_fail_the_next_apply() {
    let it = Sandbox::new("bad-image");
    let places = ["web.yaml:15", "values.yaml:2", "containers[0].image"];
    with_values(&it, "web:1", "Invalid")
        .apply(&["--timeout", "1h"])
        .fails(&["error[failed]", "InvalidImageName"])
        .says(&places);
    with_values(&it, "web:1", "never-ready")
        .apply(&["--timeout", "1h", "--fail-fast"])
        .fails(&["warning[stuck]", "error[stuck]", "ImagePullBackOff"])
        .says(&places)
        .never_says(&["InvalidImageName"]);
    it.run(&["status"])
        .succeeds()
        .says(&["(ImagePullBackOff)", "Back-off pulling image"]);

    // The warning comes while the apply runs, and an interruption repeats it.
    let flags = ["apply", "source", "--yes", "--timeout", "1h"];
    let mut child = it.command(&flags).spawn().unwrap();
    let log = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut log = log.map(Result::unwrap);
    assert!(log.any(|line| line.contains("ImagePullBackOff")));
    crate::faults::signal(&child, "INT");
    let rest = log.skip_while(|line| !line.contains("was still waited for"));
    let rest = rest.collect::<Vec<_>>().join("\n");
    for words in ["ImagePullBackOff", "values.yaml:2", "error[interrupted]"] {
        assert!(rest.contains(words), "{words:?} is not in:\n{rest}");
    }
    assert_eq!(child.wait().unwrap().code(), Some(1));
    with_values(&it, "", "").apply(&["--fail-fast"]).succeeds();
}

/// A Node would give other tests' DaemonSets Pods, so this has a cluster of its own.
#[test]
fn the_scheduler_and_the_logs_say_why_and_no_secret_shows() {
    let private = PrivateCluster::with_node();
    let it = Sandbox::on(&private.cluster, "logged");
    eventually("the Node takes Pods", || {
        !it.kubectl(&["get", "nodes", "-o", "yaml"])
            .contains("taints")
    });
    let patiently = ["--timeout", "1h", "--fail-fast"];
    with_values(&it, "100m", "64")
        .apply(&patiently)
        .fails(&["Unschedulable", "Insufficient cpu"])
        .says(&["web.yaml:17", "values.yaml:5", "requests.cpu"]);

    // This Secret is not the release's, and the log has its lines apart.
    let theirs = r#"stringData: {word: swordfish, key: "first-half\nsecond-half"}"#;
    it.kubectl_with(&["apply"], &object("v1", "Secret", "theirs", theirs));
    let log = r#"log: "I swordfish\nI first-half\nI second-half\n\e[2Jfatal: no database""#;
    with_values(
        &it,
        "log: ''\nimage: web:1",
        &format!("{log}\nimage: always-fails"),
    );
    let said = it.apply(&patiently).exits(1).stderr;
    for text in [said, it.run(&["status"]).succeeds().all()] {
        for words in [
            "CrashLoopBackOff",
            "exit code 1",
            "| I (sensitive)",
            "fatal: no database",
        ] {
            assert!(text.contains(words), "{words:?} is not in:\n{text}");
        }
        for secret in ["swordfish", "-half", "\x1b"] {
            assert!(!text.contains(secret), "{secret:?} is in:\n{text}");
        }
    }

    let logging = "template:\n    metadata: {annotations: {log: no such table}}";
    let migrate = job("migrate", "always-fails").replace("template:", logging);
    it.chart(&[
        config_map("a", ""),
        hook(
            migrate,
            "pre-install",
            "helm.sh/hook-delete-policy: hook-failed",
        ),
    ]);
    it.apply(&["--timeout", "1h"])
        .fails(&["is a hook, and failed", "| no such table"]);
}

#[test]
fn hooks_that_are_held_back_or_block_a_destroy_name_the_way_out() {
    let it = Sandbox::new("dead-ends");
    it.chart(&[
        deployment("web", "never-ready", ""),
        hook(job("seed", "seed:1"), "post-install", ""),
        hook(job("drain", "always-fails"), "pre-delete", ""),
    ]);
    it.apply(&["--timeout", "1s"])
        .fails(&["post-install hook Job \"seed\" is held back", "--no-wait"]);
    it.apply(&["--no-wait"]).succeeds();
    assert!(it.has("job/seed"));
    it.destroy(&[]).fails(&["pre-delete hook", "--no-hooks"]);
    it.destroy(&["--no-hooks"]).succeeds();
}

#[test]
fn a_stale_pod_is_named_by_an_apply_and_deleted_by_a_rollback() {
    let it = Sandbox::new("stale-pod");
    let set = |image| deployment("db", image, "").replace("Deployment", "StatefulSet");
    let image = || it.live("pod/db-0")["spec"]["containers"][0]["image"].clone();
    it.objects(&[set("db:1")]).settle(&[]);
    it.objects(&[set("Invalid")])
        .apply(&["--timeout", "1h"])
        .fails(&["InvalidImageName"]);
    it.objects(&[set("db:2")])
        .apply(&["--timeout", "1h"])
        .fails(&["earlier revision", "kubectl delete pod db-0 -n stale-pod"]);
    assert_eq!(image(), "Invalid");
    it.run(&["rollback", "--to", "1", "--yes", "--timeout", "1h"])
        .succeeds()
        .says(&["the rollback deletes a Pod", "deleted Pod stale-pod/db-0"]);
    assert_eq!(image(), "db:1");
}
