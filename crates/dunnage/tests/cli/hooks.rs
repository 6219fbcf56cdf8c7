//! A chart's hooks.

use crate::samples::*;
use crate::support::{Ran, Sandbox, eventually};

/// What was done, in order, as `pre-install a` or `created a`.
fn steps(ran: &Ran) -> Vec<String> {
    let step = |line: &str| {
        let words: Vec<&str> = line.trim_start_matches("running the ").split(' ').collect();
        let is_step = line.starts_with("running the ")
            || ["created", "updated", "deleted"].contains(&words[0]);
        is_step.then(|| format!("{} {}", words[0], line.rsplit('/').next().unwrap()))
    };
    ran.stderr.lines().filter_map(step).collect()
}

#[test]
fn each_event_runs_its_hooks_by_weight_and_then_by_name() {
    let it = Sandbox::new("hooked");
    let chart = |member: &str| {
        it.chart(&[
            hook(job("b", "run"), "pre-install,pre-upgrade", ""),
            hook(job("a", "run"), "pre-install", ""),
            hook(
                config_map("z", ""),
                "pre-install",
                "helm.sh/hook-weight: '-1'",
            ),
            hook(job("after", "run"), "post-install,post-upgrade", ""),
            hook(job("leaving", "run"), "pre-delete", ""),
            hook(job("left", "run"), "post-delete", ""),
            hook(job("probe", "run"), "test", ""),
            config_map(member, ""),
        ])
    };
    let installed = [
        "pre-install z",
        "pre-install a",
        "pre-install b",
        "created one",
        "post-install after",
    ];
    assert_eq!(steps(&chart("one").settle(&[])), installed);
    let first_run = it.uid("job/b");
    assert_eq!(steps(&it.settle(&[])), [""; 0]);
    assert_eq!(
        steps(&chart("two").settle(&[])),
        [
            "pre-upgrade b",
            "created two",
            "post-upgrade after",
            "deleted one"
        ]
    );
    assert!(it.uid("job/b") != first_run && it.members() == ["two"] && !it.has("job/probe"));
    assert_eq!(
        steps(&it.destroy(&[]).succeeds()),
        ["pre-delete leaving", "deleted two", "post-delete left"]
    );
}

#[test]
fn delete_policies_hold_and_a_release_is_an_install_until_it_succeeds() {
    let it = Sandbox::new("policies");
    let chart = |image, policy: &str| {
        let helper = hook(
            config_map("helper", ""),
            "pre-install",
            "helm.sh/hook-delete-policy: hook-succeeded",
        );
        let policy = format!("helm.sh/hook-delete-policy: {policy}");
        it.chart(&[
            helper,
            hook(job("migrate", image), "pre-install", &policy),
            config_map("member", ""),
        ])
    };
    chart("always-fails", "hook-failed").apply(&[]).fails(&[
        "Job policies/migrate is a hook, and failed",
        "templates/all.yaml:",
    ]);
    assert!(!it.has("job/migrate") && !it.has("configmap/helper") && it.members().is_empty());
    chart("always-fails", "hook-succeeded").apply(&[]).exits(1);
    assert!(it.has("job/migrate"));
    assert_eq!(
        steps(&chart("run", "hook-succeeded").settle(&[])),
        [
            "pre-install helper",
            "pre-install migrate",
            "created member"
        ]
    );
    assert!(!it.has("job/migrate") && !it.has("configmap/helper"));
}

#[test]
fn a_changed_hook_and_an_unfinished_apply_are_pending() {
    let it = Sandbox::new("pending");
    let chart = |image| {
        it.chart(&[
            hook(job("verify", image), "post-upgrade", ""),
            config_map("member", ""),
        ])
    };
    let pending = || {
        it.plan(&["-o", "json", "--detailed-exitcode"])
            .exits(2)
            .json()["pending"]
            .clone()
    };
    chart("run").settle(&[]);
    chart("always-fails");
    assert_eq!(pending(), "changed-hooks");
    it.apply(&[]).exits(1);
    assert_eq!(pending(), "unfinished-apply");
    assert_eq!(steps(&it.settle(&["--no-hooks"])), [""; 0]);
}

#[test]
fn a_flawed_hook_is_found_before_any_write() {
    let it = Sandbox::new("flawed");
    let service = object(
        "v1",
        "Service",
        "late",
        "spec: {clusterIP: 192.0.2.300, ports: [{port: 80}]}",
    );
    it.chart(&[hook(service, "post-install", ""), config_map("member", "")])
        .apply(&[])
        .fails(&["192.0.2.300"]);
    assert!(!it.has_record());
}

#[test]
fn a_hook_may_be_nameless_or_share_a_members_name() {
    let it = Sandbox::new("namesakes");
    let chart = |value: &str| {
        let nameless = hook(job("run-", "run"), "pre-install,pre-upgrade", "")
            .replace("  name: run-", "  generateName: run-");
        let early = hook(config_map("shared", ""), "pre-install,pre-upgrade", "");
        it.chart(&[
            nameless,
            early,
            config_map("shared", "x: member"),
            config_map("other", value),
        ])
    };
    chart("x: one").settle(&[]);
    chart("x: two").settle(&[]);
    assert_eq!(
        it.kubectl(&["get", "jobs", "-o", "name"]).lines().count(),
        2
    );
    assert_eq!(it.live("configmap/shared")["data"]["x"], "member");
}

#[test]
fn a_failing_delete_hook_can_be_passed_over() {
    let it = Sandbox::new("clinging");
    it.chart(&[
        hook(job("refuse", "always-fails"), "pre-delete", ""),
        config_map("member", ""),
    ])
    .settle(&[]);
    it.destroy(&[]).fails(&["is a hook, and failed"]);
    assert_eq!(it.members(), ["member"]);
    it.destroy(&["--no-hooks"]).succeeds();
    assert!(it.members().is_empty() && !it.has_record());
}

#[test]
fn a_chart_of_hooks_alone_installs_and_upgrades() {
    let it = Sandbox::new("hooks-alone");
    let chart = |image| it.chart(&[hook(job("task", image), "pre-install,pre-upgrade", "")]);
    assert_eq!(steps(&chart("run:1").settle(&[])), ["pre-install task"]);
    assert_eq!(steps(&chart("run:2").settle(&[])), ["pre-upgrade task"]);
}

#[test]
fn what_only_an_install_renders_is_no_pending_change() {
    let it = Sandbox::new("first-time");
    let until_found = r#"{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "key") }}"#;
    it.chart(&[
        format!(
            "{until_found}\n{}\n{{{{ end }}}}",
            hook(config_map("key", ""), "pre-install,pre-upgrade", "")
        ),
        format!(
            "{{{{ if .Release.IsUpgrade }}}}\n{}\n{{{{ end }}}}",
            hook(job("migrate", "run"), "pre-upgrade", "")
        ),
        config_map("member", "first: '{{ .Release.IsInstall }}'"),
    ]);
    assert_eq!(
        steps(&it.settle(&[])),
        ["pre-install key", "created member"]
    );
}

#[test]
fn a_hooks_kind_is_looked_up_when_it_runs() {
    let it = Sandbox::new("late-kind");
    let hat = object("late-kind.example.com/v1", "Hat", "first", "");
    it.chart(&[
        deployment("operator", "never-ready", ""),
        hook(hat, "post-install", ""),
    ]);
    let apply = it.command(&["apply", "source", "--yes"]).spawn().unwrap();
    eventually("the operator starts", || it.has("deployment/operator"));
    it.kubectl_with(&["create"], &hat_crd("late-kind.example.com", &["v1"]));
    it.kubectl(&["set", "image", "deployment/operator", "main=operator:1"]);
    Ran::of(apply).succeeds().says(&["warning[untried]"]);
    assert!(it.has("hats.late-kind.example.com/first"));
}

#[test]
fn members_may_live_in_a_namespace_that_a_hook_makes() {
    let it = Sandbox::new("founding");
    it.chart(&[
        hook(namespace("founded"), "pre-install", ""),
        in_namespace(config_map("a", ""), "founded"),
    ]);
    assert_eq!(steps(&it.settle(&[])).len(), 2);
}

#[test]
fn two_releases_take_turns_with_a_hooks_account() {
    let it = Sandbox::new("borrowing");
    it.chart(&[hook(
        object("v1", "ServiceAccount", "migrator", ""),
        "pre-install",
        "",
    )])
    .settle(&[]);
    let uid = it.uid("serviceaccount/migrator");
    it.settle(&["--name", "second"]);
    assert_eq!(it.uid("serviceaccount/migrator"), uid);
}

#[test]
fn a_failed_wait_with_no_change_leaves_no_hook_to_run() {
    let it = Sandbox::new("idle-wait");
    let endless = job("endless", "never-ready").replace(
        "  backoffLimit",
        "  ttlSecondsAfterFinished: 0\n  backoffLimit",
    );
    it.chart(&[endless, hook(job("migrate", "run"), "pre-upgrade", "")])
        .settle(&["--no-wait"]);
    it.apply(&["--timeout", "1s"]).fails(&["error[timeout]"]);
    it.plan(&["--detailed-exitcode"]).succeeds();
}

#[test]
fn a_value_that_only_an_upgrade_reads_is_a_change() {
    let it = Sandbox::new("upgrade-only");
    let migration = hook(job("migrate", "run"), "pre-upgrade", "");
    it.chart(&[
        format!("{{{{ if and .Release.IsUpgrade .Values.migrate }}}}\n{migration}\n{{{{ end }}}}"),
        config_map("a", ""),
    ]);
    it.settle(&[]);
    assert_eq!(
        steps(&it.settle(&["--set", "migrate=true"])),
        ["pre-upgrade migrate"]
    );
}
