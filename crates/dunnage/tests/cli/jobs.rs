//! A Job's end is observed, and never inferred.

use std::sync::atomic::{AtomicBool, Ordering};

use dunnage_testkit::Cluster;

use crate::link::{Fate, Link, is_write};
use crate::samples::*;
use crate::support::{Ran, Sandbox, eventually};

fn fleeting(name: &str, image: &str) -> String {
    job(name, image).replace(
        "  backoffLimit",
        "  ttlSecondsAfterFinished: 0\n  backoffLimit",
    )
}

/// Holds back each look at the Job `task` until that has removed itself. Requests with a `denied`
/// word are refused.
fn look_too_late(link: &Link, it: &mut Sandbox, denied: &'static [&str]) {
    let (cluster, namespace) = (it.cluster.clone(), it.name.clone());
    link.carry(it, move |line| {
        if line.starts_with("GET") && line.contains("/jobs/task") {
            eventually("the Job is gone", || {
                cluster
                    .kubectl(&["get", "jobs", "-n", &namespace, "-o", "name"])
                    .is_empty()
            });
        }
        if denied.iter().any(|word| line.contains(word)) {
            Fate::Answer(403, "")
        } else {
            Fate::Pass
        }
    });
}

#[test]
fn a_job_that_is_gone_counts_as_it_was_seen_to_end() {
    let link = &Link::to(Cluster::get());
    let cases: [(&str, &[&str], Option<&str>); 5] = [
        ("run", &["/events"], None),
        ("run", &["watch=true"], None),
        (
            "run",
            &["watch=true", "/events"],
            Some("only a user who may watch it"),
        ),
        ("always-fails", &["/events"], Some("BackoffLimitExceeded")),
        (
            "always-fails",
            &["watch=true"],
            Some("BackoffLimitExceeded"),
        ),
    ];
    std::thread::scope(|scope| {
        for (number, (image, denied, failure)) in cases.into_iter().enumerate() {
            scope.spawn(move || {
                let mut it = Sandbox::new(&format!("vanishing-{number}"));
                look_too_late(link, &mut it, denied);
                let ran = it
                    .chart(&[
                        hook(fleeting("task", image), "pre-install", ""),
                        config_map("a", ""),
                    ])
                    .apply(&[]);
                match failure {
                    Some(words) => ran.fails(&["is a hook, and failed", words]),
                    None => ran.succeeds(),
                };
                assert_eq!(it.has("configmap/a"), failure.is_none());
            });
        }
    });
}

#[test]
fn a_job_that_is_deleted_as_it_runs_has_failed() {
    let it = Sandbox::new("cancelled");
    let apply = it
        .objects(&[fleeting("task", "never-ready")])
        .command(&["apply", "source", "--yes"])
        .spawn()
        .unwrap();
    eventually("the Job runs", || it.has("job/task"));
    it.kubectl(&["delete", "job/task"]);
    Ran::of(apply).fails(&["was not seen to succeed"]);
    assert_eq!(it.changes(&[]), ["create task"]);
}

#[test]
fn a_job_that_removed_itself_stays_done_until_it_changes() {
    let it = Sandbox::new("done-once");
    let await_removal = || eventually("the Job is gone", || !it.has("job/seed"));
    // Its success is remembered though the apply fails.
    it.objects(&[
        fleeting("seed", "seed:1"),
        annotated(
            job("next", "always-fails"),
            "config.kubernetes.io/depends-on: batch/namespaces/done-once/Job/seed",
        ),
    ]);
    it.apply(&[]).exits(1);
    await_removal();
    it.kubectl(&["delete", "events", "--all"]);
    it.objects(&[fleeting("seed", "seed:1")])
        .settle(&[])
        .never_says(&["created"]);
    assert_eq!(
        it.run(&["status", "-o", "json"]).json()["objects"][0]["status"],
        "ready"
    );

    it.objects(&[fleeting("seed", "seed:2")])
        .apply(&["--no-wait"])
        .succeeds()
        .says(&["1 created"]);
    await_removal();
    eventually("its events tell of its success", || {
        it.changes(&[]).is_empty()
    });

    it.objects(&[fleeting("seed", "always-fails")])
        .apply(&[])
        .exits(1);
    await_removal();
    assert_eq!(it.changes(&[]), ["create seed"]);
}

#[test]
fn a_nameless_hook_runs_once_though_its_reply_is_lost() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("once-only"));
    let is_first = AtomicBool::new(true);
    link.carry(&mut it, move |line| {
        let is_lost =
            is_write(line) && line.contains("/jobs") && is_first.swap(false, Ordering::SeqCst);
        if is_lost {
            Fate::LoseReply(Box::new(|| ()))
        } else {
            Fate::Pass
        }
    });
    it.chart(&[
        hook(job("run-", "run"), "pre-install", "").replace("  name: run-", "  generateName: run-")
    ])
    .settle(&[]);
    assert_eq!(
        it.kubectl(&["get", "jobs", "-o", "name"]).lines().count(),
        1
    );
}
