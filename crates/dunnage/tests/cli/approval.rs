//! The prompt, on a real terminal.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use dunnage_testkit::{Cluster, tool};

use crate::link::{Fate, Link};
use crate::samples::*;
use crate::support::{Ran, Sandbox};

const ON_A_TERMINAL: &str =
    "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

fn prompted(it: &Sandbox, variables: &[(&str, &str)]) -> (Child, String) {
    asked(it, &["apply", "source"], variables)
}

/// Starts a command, and gives all that it shows up to its question.
fn asked(it: &Sandbox, args: &[&str], variables: &[(&str, &str)]) -> (Child, String) {
    let command = it.command(args);
    let mut python = tool("python3");
    python
        .args(["-c", ON_A_TERMINAL])
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(&it.folder);
    python
        .env("KUBECONFIG", &it.kubeconfig)
        .env("TERM", "xterm")
        .env_remove("NO_COLOR")
        .envs(variables.iter().copied());
    let mut child = python
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    while !shown.ends_with(b"[y/N] ") {
        let mut byte = [0];
        let read = child.stdout.as_mut().unwrap().read_exact(&mut byte);
        assert!(
            read.is_ok(),
            "there was no question: {}",
            String::from_utf8_lossy(&shown)
        );
        shown.extend(byte);
    }
    (child, String::from_utf8(shown).unwrap())
}

fn answer(mut child: Child, word: &str) -> Ran {
    let mut keyboard = child.stdin.take().unwrap();
    writeln!(keyboard, "{word}").unwrap();
    Ran::of(child)
}

#[test]
fn only_a_yes_goes_ahead() {
    let it = Sandbox::new("asked");
    let (child, shown) = prompted(it.objects(&[config_map("a", "")]), &[("NO_COLOR", "1")]);
    let plan = shown.split_once("Release asked").unwrap().1;
    assert!(
        plan.contains("\n+ ConfigMap asked/a") && !plan.contains('\x1b'),
        "{shown}"
    );
    answer(child, "").fails(&["not approved"]);
    assert!(!it.has_record());

    let (child, shown) = prompted(&it, &[]);
    assert!(shown.contains("\x1b[32m+ ConfigMap asked/a"), "{shown}");
    answer(child, "y").succeeds().says(&["Applied: 1 created."]);
}

#[test]
fn no_lock_is_held_at_the_prompt_and_a_stale_plan_is_refused() {
    let it = Sandbox::new("overtaken");
    let (child, _) = prompted(it.objects(&[config_map("a", "x: approved")]), &[]);
    it.objects(&[config_map("a", "x: changed")]);
    answer(child, "yes").fails(&["error[stale-plan]"]);
    assert!(!it.has_record());

    let (child, _) = prompted(&it, &[]);
    it.objects(&[config_map("b", "")])
        .apply(&[])
        .succeeds()
        .never_says(&["lock"]);
    it.objects(&[config_map("a", "x: changed")]);
    answer(child, "yes").fails(&["error[stale-plan]"]);
    assert_eq!(it.members(), ["b"]);
}

#[test]
fn a_slow_plan_shows_that_it_is_under_way() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("spinning"));
    let is_first = AtomicBool::new(true);
    link.carry(&mut it, move |_| {
        match is_first.swap(false, Ordering::SeqCst) {
            true => Fate::Answer(429, "retry-after: 3\r\n"),
            false => Fate::Pass,
        }
    });
    let (child, shown) = prompted(it.objects(&[config_map("a", "")]), &[]);
    assert!(
        shown
            .split_once("Release spinning")
            .unwrap()
            .0
            .contains("planning"),
        "{shown}"
    );
    answer(child, "y").succeeds();
}

#[test]
fn forgetting_says_what_is_lost_and_asks() {
    let it = Sandbox::new("forgetful");
    it.chart(&[
        config_map("a", "key: '{{ randAlphaNum 9 }}'"),
        hook(job("bye", "run"), "pre-delete", ""),
    ])
    .settle(&[]);
    let (child, shown) = asked(&it, &["forget"], &[]);
    assert!(
        ["1 object", "generated passwords", "Helm keeps the release"]
            .iter()
            .all(|words| shown.contains(words)),
        "{shown}"
    );
    answer(child, "n").fails(&["not forgotten"]);
    assert!(it.has_record());
    answer(asked(&it, &["forget"], &[]).0, "y").succeeds();
    assert!(!it.has_record() && it.has("configmap/a"));
}
