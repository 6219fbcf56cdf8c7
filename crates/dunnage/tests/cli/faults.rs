//! Whatever goes wrong, the next run converges with no orphan and no manual step.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use dunnage_testkit::{Cluster, PrivateCluster, run};

use crate::link::{Fate, Link, is_write};
use crate::samples::*;
use crate::support::{Ran, Sandbox, eventually};

type Fault = fn() -> Fate;

/// Each generation has names of its own, and every other one another kind, so a lost record leaves
/// orphans.
fn generation(number: usize, count: usize) -> Vec<String> {
    names(number, count)
        .iter()
        .map(|name| object("v1", ["ConfigMap", "Secret"][number % 2], name, ""))
        .collect()
}

fn names(number: usize, count: usize) -> Vec<String> {
    (0..count)
        .map(|index| format!("g{number}-{index:02}"))
        .collect()
}

fn start_applying(it: &Sandbox) -> Child {
    it.command(&["apply", "source", "--yes"]).spawn().unwrap()
}

pub fn signal(child: &Child, name: &str) {
    run(
        Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &child.id().to_string()]),
        "",
    )
    .unwrap();
}

/// Runs a command, and kills it once the server has carried out that many of its writes.
fn kill_at(link: &Link, it: &mut Sandbox, writes: usize, args: &[&str]) {
    let (seen, (reached, wait)) = (AtomicUsize::new(0), mpsc::channel());
    link.carry(it, move |line| {
        match is_write(line).then(|| seen.fetch_add(1, Ordering::SeqCst) + 1) {
            Some(count) if count == writes => {
                let reached = reached.clone();
                Fate::LoseReply(Box::new(move || reached.send(()).unwrap()))
            }
            Some(count) if count > writes => Fate::Drop,
            _ => Fate::Pass,
        }
    });
    let mut victim = it.command(args).spawn().unwrap();
    eventually("the write is reached", || wait.try_recv().is_ok());
    victim.kill().unwrap();
    victim.wait().unwrap();
    it.kubeconfig = it.cluster.kubeconfig().into();
}

#[test]
fn a_kill_after_any_write_loses_nothing() {
    let link = &Link::to(Cluster::get());
    // An apply takes the lock, creates two objects, deletes two and frees the lock. A destroy
    // creates none.
    let points = (1..=6)
        .map(|writes| ("apply", writes))
        .chain((1..=3).map(|writes| ("destroy", writes)));
    thread::scope(|scope| {
        for (command, writes) in points {
            scope.spawn(move || {
                let mut it = Sandbox::new(&format!("killed-{command}-{writes}"));
                it.objects(&generation(0, 2)).apply(&[]).succeeds();
                it.objects(&generation(1, 2));
                let source = if command == "apply" {
                    &["source"][..]
                } else {
                    &[]
                };
                kill_at(
                    link,
                    &mut it,
                    writes,
                    &[&[command, "--yes"], source].concat(),
                );
                it.objects(&generation(2, 2)).settle(&[]);
                assert_eq!(it.members(), names(2, 2), "{}", it.name);
            });
        }
        scope.spawn(|| {
            let mut it = Sandbox::homeless("killed-at-home");
            it.objects(&[namespace("killed-at-home"), config_map("a", "")]);
            kill_at(link, &mut it, 1, &["apply", "source", "--yes"]);
            it.settle(&[]);
        });
    });
}

#[test]
fn an_interruption_says_what_is_done_and_frees_the_lock() {
    for name in ["INT", "TERM"] {
        let it = Sandbox::new(&format!("stopped-{}", name.to_lowercase()));
        let child = start_applying(
            it.objects(&[config_map("a", ""), deployment("web", "never-ready", "")]),
        );
        eventually("it is waiting", || {
            it.kubectl(&["get", "pods"]).contains("ImagePullBackOff")
        });
        signal(&child, name);
        Ran::of(child).fails(&["Stopped with 2 created.", "error[interrupted]"]);
        it.objects(&[config_map("b", "")])
            .settle(&[])
            .never_says(&["lock"]);
        assert!(it.members() == ["b"] && !it.has("deployment/web"));
    }
}

#[test]
fn an_interrupted_destroy_counts_what_it_has_deleted() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("half-gone"));
    it.objects(&generation(0, 3)).apply(&[]).succeeds();
    link.carry(&mut it, |line| {
        if is_write(line) && line.contains("g0-01") {
            Fate::Drop
        } else {
            Fate::Pass
        }
    });
    let mut child = it.command(&["destroy", "--yes"]).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert_eq!(
        log.by_ref()
            .filter(|line| line.starts_with("deleted ConfigMap"))
            .take(2)
            .count(),
        2
    );
    signal(&child, "INT");
    assert_eq!(log.next().as_deref(), Some("Stopped with 2 deleted."));
    Ran::of(child).exits(1);
    it.kubeconfig = it.cluster.kubeconfig().into();
    it.destroy(&[]).succeeds().says(&["1 deleted"]);
}

#[test]
fn a_server_that_stays_away_is_not_waited_for_once_for_each_object() {
    let link = &Link::to(Cluster::get());
    let ways: [(&str, Fault, &str); 2] = [
        ("gone", || Fate::Drop, "cannot reach the cluster"),
        ("gatewayed", || Fate::Answer(502, ""), "HTTP 502"),
    ];
    thread::scope(|scope| {
        for (name, fault, words) in ways {
            scope.spawn(move || {
                let (mut it, tried) = (Sandbox::new(name), Arc::new(Mutex::new(HashSet::new())));
                let log = tried.clone();
                link.carry(&mut it, move |line| {
                    let mut log = log.lock().unwrap();
                    log.extend(line.starts_with("PATCH").then(|| line.to_owned()));
                    if log.is_empty() { Fate::Pass } else { fault() }
                });
                let ran = it.objects(&generation(0, 200)).plan(&[]).fails(&[words]);
                assert_eq!(ran.stderr.matches("error[").count(), 1, "{}", ran.stderr);
                assert!(tried.lock().unwrap().len() < 100, "{name}");
            });
        }
    });
}

#[test]
fn every_request_may_fail_once_in_any_passing_way() {
    let link = &Link::to(Cluster::get());
    let ways: [(&str, Fault); 5] = [
        ("dropped", || Fate::Drop),
        ("unheard", || Fate::LoseReply(Box::new(|| ()))),
        ("throttled", || Fate::Answer(429, "retry-after: 1\r\n")),
        ("erring", || Fate::Answer(500, "")),
        ("unavailable", || Fate::Answer(503, "")),
    ];
    thread::scope(|scope| {
        for (name, fault) in ways {
            scope.spawn(move || {
                let (mut it, tries) = (Sandbox::new(name), Mutex::new(HashMap::new()));
                link.carry(&mut it, move |line| {
                    let is_odd = *tries
                        .lock()
                        .unwrap()
                        .entry(line.to_owned())
                        .and_modify(|odd| *odd ^= true)
                        .or_insert(true);
                    if is_odd { fault() } else { Fate::Pass }
                });
                for number in 0..2 {
                    it.objects(&generation(number, 4)).apply(&[]).succeeds();
                    assert_eq!(it.members(), names(number, 4), "{name}");
                }
                it.destroy(&[]).succeeds();
                assert!(it.members().is_empty() && !it.has_record(), "{name}");
            });
        }
    });
}

#[test]
fn a_plan_reads_by_lists_whose_pages_may_expire() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("paged"));
    it.objects(&generation(0, 40)).apply(&[]).succeeds();
    for expires in [false, true] {
        let lines = Arc::new(Mutex::new(Vec::new()));
        let log = lines.clone();
        link.carry(&mut it, move |line| {
            log.lock()
                .unwrap()
                .extend(line.contains("/configmaps").then(|| line.to_owned()));
            match line.contains("continue=") && expires {
                true => Fate::Answer(410, ""),
                false => Fate::Rewrite(line.replace("limit=2000", "limit=15")),
            }
        });
        it.plan(&["--detailed-exitcode"])
            .succeeds()
            .says(&["40 unchanged"]);
        let lines = lines.lock().unwrap();
        assert!(
            lines.len() == 3 && lines.iter().all(|line| line.starts_with("GET")),
            "{lines:?}"
        );
    }
}

#[test]
fn a_second_apply_waits_for_the_first_whatever_the_clocks_say() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("queued"));
    let first = start_applying(it.objects(&[
        config_map("first", ""),
        deployment("web", "never-ready", ""),
    ]));
    eventually("the first is waiting", || it.has("deployment/web"));
    link.carry(&mut it, |_| {
        Fate::AddHeader("date: Fri, 01 Jan 2100 00:00:00 GMT")
    });
    let second = start_applying(it.objects(&[config_map("second", "")]));
    // Longer than a lock lasts without renewal.
    let renewal = || {
        it.live("secret/dunnage.queued")["metadata"]["annotations"]["dunnage/lock"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    eventually("the lock is old", || {
        renewal().split(' ').nth(1).unwrap().parse::<u32>().unwrap() > 32_000
    });
    assert_eq!(it.members(), ["first"]);
    it.kubectl(&["set", "image", "deployment/web", "main=web:1"]);
    Ran::of(first).succeeds();
    Ran::of(second)
        .succeeds()
        .says(&["waiting for the release's lock"]);
    assert_eq!(it.members(), ["second"]);
}

#[test]
fn a_holder_that_cannot_renew_stops_writing() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("cut-off"));
    let is_cut = AtomicBool::new(false);
    it.objects(&generation(0, 2)).apply(&[]).succeeds();
    link.carry(&mut it, move |line| {
        let is_renewal = is_write(line) && line.contains("/secrets/dunnage.");
        if is_renewal && is_cut.swap(true, Ordering::SeqCst) {
            Fate::Drop
        } else {
            Fate::Pass
        }
    });
    it.objects(&[deployment("web", "never-ready", "")])
        .apply(&[])
        .fails(&["lost the lock", "could not be renewed for 25 s"]);
    it.kubeconfig = it.cluster.kubeconfig().into();
    it.objects(&generation(1, 2)).settle(&[]);
    assert!(it.members() == names(1, 2) && !it.has("deployment/web"));
}

#[test]
fn the_lock_outlasts_slow_writes_and_a_lost_one() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("sluggish"));
    let renewals = AtomicUsize::new(0);
    link.carry(&mut it, move |line| {
        if !is_write(line) {
            return Fate::Pass;
        }
        // The first renewal meets a connection that stays silent.
        let is_lost =
            line.contains("/secrets/dunnage.") && renewals.fetch_add(1, Ordering::SeqCst) == 0;
        thread::sleep(Duration::from_secs(if is_lost { 90 } else { 7 }));
        if is_lost { Fate::Drop } else { Fate::Pass }
    });
    let waves = [
        config_map("a", ""),
        deployment("web", "web:1", ""),
        namespace("sluggish-too"),
    ];
    it.objects(&waves)
        .apply(&[])
        .succeeds()
        .says(&["3 created"]);
}

#[test]
fn the_server_may_restart_and_an_aggregated_api_may_be_down() {
    let mut private = PrivateCluster::start();
    let mut it = Sandbox::on(&private.cluster, "shaken");
    let service = "spec: {group: down.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, \
                   insecureSkipTLSVerify: true, service: {namespace: shaken, name: nobody}}";
    it.kubectl_with(
        &["apply"],
        &object(
            "apiregistration.k8s.io/v1",
            "APIService",
            "v1.down.example.com",
            service,
        ),
    );
    it.objects(&generation(0, 20)).settle(&[]);
    it.objects(&[object("down.example.com/v1", "Hat", "mine", "")])
        .plan(&[])
        .fails(&["not answering for Hat"]);

    // The link holds one write back until the server has gone and come again.
    let (link, is_held) = (Link::to(&private.cluster), Arc::new(AtomicBool::new(true)));
    let (holds, (reached, wait)) = (is_held.clone(), mpsc::channel());
    link.carry(&mut it, move |line| {
        match is_write(line) && line.contains("g1-10") && holds.load(Ordering::SeqCst) {
            true => reached.send(()).map_or(Fate::Pass, |()| Fate::Drop),
            false => Fate::Pass,
        }
    });
    let child = start_applying(it.objects(&generation(1, 20)));
    wait.recv().unwrap();
    private.restart_server();
    is_held.store(false, Ordering::SeqCst);
    // A restart may outlast the lock.
    let ran = Ran::of(child);
    assert!(
        ran.code == Some(0) || ran.stderr.contains("run the command again"),
        "{}",
        ran.all()
    );
    it.settle(&[]);
    assert_eq!(it.members(), names(1, 20));
}

/// Its lists take several pages, and its writes go on through many renewals of the lock.
#[test]
fn a_release_may_have_ten_thousand_objects() {
    let it = Sandbox::new("vast");
    it.objects(&generation(0, 10_000))
        .apply(&[])
        .succeeds()
        .says(&["Applied: 10000 created."]);
    it.plan(&["--detailed-exitcode"])
        .succeeds()
        .says(&["10000 unchanged"]);
    it.destroy(&[])
        .succeeds()
        .says(&["Destroyed: 10000 deleted."]);
    assert!(it.members().is_empty() && !it.has_record());
}
