//! What a plan shows, and approving it by its digest.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::samples::*;
use crate::support::{Ran, Sandbox, eventually, run};

const PAGE: &str = include_str!("../../../../docs/plans.md");
const READER: [&str; 2] = ["--context", "tenant"];

#[track_caller]
fn digest(sandbox: &Sandbox, flags: &[&str]) -> String {
    let plan = sandbox.plan(&[flags, &["-o", "json"]].concat());
    plan.succeeds().json()["digest"].as_str().unwrap().into()
}

fn approve(sandbox: &Sandbox, digest: &str) -> Ran {
    sandbox.run(&["apply", "source", "--approve", digest])
}

fn secret(name: &str, value: &str) -> String {
    object(
        "v1",
        "Secret",
        name,
        &format!("stringData:\n  key: {value}"),
    )
}

fn admit_reader(sandbox: &Sandbox) {
    let kinds = "--resource=configmaps,secrets,statefulsets,jobs,networkpolicies,roles";
    sandbox.kubectl(&["create", "role", "reader", "--verb=get,list", kinds]);
    sandbox.kubectl(&[
        "create",
        "rolebinding",
        "reader",
        "--role=reader",
        "--user=tenant",
    ]);
    let may = [
        "-n",
        &sandbox.name,
        "auth",
        "can-i",
        "get",
        "secrets",
        "--context=tenant",
    ];
    eventually("the role is in force", || {
        sandbox.cluster.try_kubectl(&may, "").is_ok()
    });
}

#[test]
fn a_digest_follows_all_but_the_time_and_what_is_yet_to_be_drawn() {
    let sandbox = Sandbox::new("digested");
    let chart = |mode: &str, password: &str| {
        let login = format!("{{{{ printf \"{password} %s\" (randAlphaNum 9) | quote }}}}");
        let stamped = format!("text: '{mode} {{{{ now | unixEpoch }}}}'");
        sandbox.chart(&[
            secret("login", &login),
            secret(
                "tls",
                "{{ (genSignedCert \"a\" nil nil 9 (genCA \"ca\" 9)).Cert | quote }}",
            ),
            config_map("stamped", &stamped),
            config_map("plain", "mode: calm"),
            hook(
                job("run-{{ randAlpha 5 | lower }}", "run:1"),
                "post-install,post-upgrade",
                "",
            ),
        ])
    };
    let stale = |digest: &str| approve(&sandbox, digest).fails(&["error[stale-plan]"]);
    for mode in ["first", "second"] {
        let approved = digest(chart(mode, mode), &[]);
        chart("other", mode);
        stale(&approved);
        // With no Secret on the cluster to key it, a digest must not depend on a secret value.
        let is_same = digest(chart(mode, "other"), &[]) == approved;
        assert_eq!(is_same, !sandbox.has_record());
        assert_eq!(digest(chart(mode, mode), &[]), approved);
        approve(&sandbox, &approved).succeeds();
    }

    let approved = digest(chart("third", "second"), &[]);
    sandbox.kubectl(&["label", "configmap/plain", "team=shop"]);
    assert_eq!(digest(&sandbox, &[]), approved);
    sandbox.kubectl(&[
        "patch",
        "configmap/plain",
        "-p",
        r#"{"data": {"mode": "hotfix"}}"#,
    ]);
    stale(&approved);
    assert_eq!(sandbox.live("configmap/plain")["data"]["mode"], "hotfix");

    let plan = sandbox.run(&["plan", "--destroy"]).succeeds();
    let plan = plan.says(&["- ConfigMap digested/plain", "4 to delete"]);
    let destroying = plan.stdout.split_whitespace().last().unwrap();
    sandbox
        .run(&["destroy", "--approve", &approved])
        .fails(&["stale-plan"]);
    approve(&sandbox, "yes").fails(&["not a plan's digest"]);
    sandbox
        .run(&["destroy", "--approve", destroying])
        .succeeds();
    assert!(!sandbox.has("configmap/plain"));
}

#[test]
fn the_manuals_recipe_plans_as_a_reader_and_applies_as_the_deployer() {
    let sandbox = Sandbox::new("reviewed");
    admit_reader(&sandbox);
    let chart = |mode: &str, verbs: &str| {
        let rules = format!("rules: [{{apiGroups: [''], resources: [pods], {verbs}}}]");
        let ports = "spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}";
        sandbox.chart(&[
            config_map("settings", &format!("mode: {mode}")),
            secret("login", &format!("password-{}", mode.len())),
            stateful_set("db", "0.5Gi", "replicas: 0"),
            object("networking.k8s.io/v1", "NetworkPolicy", "web", ports),
            object(&format!("{RBAC}/v1"), "Role", "web", &rules),
            job("once", &format!("job:{mode}")),
            hook(job("migrate", "migrate:1"), "pre-install,pre-upgrade", ""),
        ])
    };
    let recipe = PAGE.split_once("## Review in a pull request").unwrap().1;
    let jobs = recipe.split("```sh\n").skip(1);
    let jobs: Vec<&str> = jobs
        .map(|block| block.split_once("```\n").unwrap().0)
        .collect();
    let run_job = |script: &str, context: &str| {
        let script = script.replace("deploy/", &format!("source --context {context}"));
        let folder = Path::new(env!("CARGO_BIN_EXE_dunnage")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script.replace("shop", "reviewed")]);
        shell
            .env("PATH", path)
            .env("KUBECONFIG", &sandbox.kubeconfig);
        run(shell
            .current_dir(&sandbox.folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()))
    };
    let review = || {
        run_job(jobs[0], "tenant").succeeds();
        std::fs::read_to_string(sandbox.folder.path().join("plan.md")).unwrap()
    };

    chart("calm", "verbs: [get], resourceNames: [web]");
    assert!(review().contains("warning[forbidden]"));
    sandbox.apply(&READER).fails(&["error[forbidden]"]);
    run_job(jobs[1], "admin").succeeds();
    assert_eq!(sandbox.changes(&READER), [""; 0]);

    chart("brisk", "verbs: [get]");
    assert_eq!(sandbox.changes(&READER), sandbox.changes(&[]));
    assert_eq!(digest(&sandbox, &READER), digest(&sandbox, &[]));
    let comment = review();
    for words in ["\"calm\" -> \"brisk\"", "rules[0]", "! Job reviewed/once"] {
        assert!(comment.contains(words), "{comment}");
    }
    run_job(jobs[1], "admin").succeeds();
    assert_eq!(sandbox.live("configmap/settings")["data"]["mode"], "brisk");
    run_job(jobs[1], "admin").fails(&["stale-plan"]);
}

#[test]
fn new_objects_and_hooks_are_shown_without_their_secrets() {
    let sandbox = Sandbox::new("shown");
    let chart = |image: &str| {
        let uses = "{{ .Values.password | b64enc | sha1sum }} {{ .Values.password | upper }}";
        sandbox.chart(&[
            secret("login", "{{ .Values.password }}"),
            config_map(
                "url",
                "url: 'db://{{ .Values.password }}@db', fence: '```` @team'",
            ),
            hook(
                secret("token", "hook-secret"),
                "pre-install,pre-upgrade",
                "",
            ),
            hook(
                job("migrate", &format!("{image} {uses}")),
                "pre-install,pre-upgrade",
                "",
            ),
            hook(job("backup", "backup:1"), "pre-upgrade", ""),
            hook(
                job("farewell", &format!("farewell-{image} {uses}")),
                "pre-delete",
                "",
            ),
        ])
    };
    let set = ["--set", "password=swordfish"];
    let hidden = [
        "swordfish",
        "SWORDFISH",
        "c3dvcmRmaXNo",
        "hook-secret",
        "aG9vay1zZWNyZXQ",
    ];
    let in_each_format = |args: &[&str], words: &[&str]| {
        for format in ["--full", "-o=human", "-o=json", "-o=markdown"] {
            let plan = sandbox.run(&[args, &set, &[format]].concat());
            plan.succeeds().says(words).never_says(&hidden);
        }
    };
    chart("one");
    in_each_format(
        &["plan", "source"],
        &["db://(sensitive)@db", "one (sensitive)", "farewell-one"],
    );
    let comment = sandbox.plan(&[&set[..], &["-o=markdown"]].concat());
    comment.says(&["\n`````diff\n"]);
    sandbox.apply(&set).succeeds();

    let changed = [
        "one (sensitive)",
        "two (sensitive)",
        "farewell-two",
        "backup:1",
    ];
    chart("two")
        .plan(&set)
        .succeeds()
        .says(&changed)
        .says(&["its manifest is unchanged"]);
    in_each_format(&["plan", "source"], &changed);
    in_each_format(&["plan", "--destroy"], &["farewell-one (sensitive)"]);
}

#[test]
fn what_would_bury_a_change_is_folded() {
    let sandbox = Sandbox::new("folded");
    let crd = |versions: &[&str], schema: &str| {
        let fields = format!("description: {}, {schema}", "word ".repeat(50));
        hat_crd("folded.example.com", versions)
            .replace("x-kubernetes-preserve-unknown-fields: true", &fields)
    };
    let old = crd(
        &["v1", "v0"],
        "properties: {brim: {type: string}, size: {type: integer}}",
    );
    let new =
        "required: [size], properties: {size: {type: integer, maximum: 9}, band: {type: string}}";
    let new = crd(&["v1", "v2"], new);
    let objects = |crd: &str, version: u8| {
        let maps = (0..5).map(|index| config_map(&format!("map{index}"), ""));
        let mut all: Vec<_> = maps
            .map(|map| annotated(map, &format!("version: v{version}")))
            .collect();
        let data = format!("same: steady, level: l{version}");
        all.extend([
            crd.into(),
            config_map(&format!("conf-{version}bcdfghkmt"), &data),
        ]);
        all
    };
    sandbox.kubectl_with(&["apply"], &objects(&old, 2).join("\n---\n"));
    let refused = sandbox
        .objects(&objects(&old, 2))
        .plan(&[])
        .fails(&["6 more", "\"map4\" at"]);
    assert_eq!(refused.stderr.matches("error[not-ours]").count(), 1);
    sandbox
        .apply(&["--adopt"])
        .succeeds()
        .never_says(&["applyset"]);

    let schema = [
        "- version v0 is removed",
        "- v1: brim is removed",
        "~ v1: size is now required",
        "~ v1: size changes its maximum",
        "+ v1: 1 new field",
        "+ v2 is a new version",
    ];
    sandbox.kubectl(&[
        "wait",
        "--for=condition=established",
        "crd/hats.folded.example.com",
    ]);
    let plan = sandbox
        .objects(&objects(&new, 4))
        .plan(&[])
        .succeeds()
        .says(&schema);
    let plan = plan.says(&["map4 [1]", "[1] In 5 objects", "\"l2\" -> \"l4\""]);
    assert_eq!(plan.stdout.matches("annotations.version").count(), 1);
    plan.never_says(&["steady", "word word"]);
    sandbox
        .plan(&["--full"])
        .succeeds()
        .says(&["steady", "properties.band"]);

    let shared = |crd: &str| {
        sandbox.files(&[
            ("Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}"),
            ("crds/hats.yaml", crd),
            ("templates/map.yaml", &config_map("other", "")),
        ]);
        sandbox.plan(&["--name", "other"]).succeeds()
    };
    shared(&new).says(&schema).says(&["is not upgraded"]);
    shared(&old).never_says(&["hats"]);

    let large = |index| {
        config_map(
            &format!("large{index}"),
            &format!("text: {}", "x".repeat(9000)),
        )
    };
    let large: Vec<String> = (0..20).map(large).collect();
    let comment = sandbox.objects(&large).plan(&["-o=markdown"]).succeeds();
    let comment = comment.says(&["large19", "lines left out", "- ConfigMap folded/map0"]);
    assert!((50_000..65_536).contains(&comment.stdout.len()));
}

#[test]
fn a_dead_end_in_a_plan_names_its_cause() {
    let sandbox = Sandbox::new("dead-end");
    let objects = |storage, replicas| {
        let role = object(&format!("{RBAC}/v1"), "ClusterRole", "dead-end", "");
        sandbox.objects(&[stateful_set("db", storage, replicas), role])
    };
    objects("1Gi", "replicas: 0").settle(&[]);

    let plan = objects("2Gi", "replicas: 2")
        .plan(&["-o=json"])
        .exits(1)
        .json();
    let path = "spec.volumeClaimTemplates[0].spec.resources.requests.storage";
    assert_eq!(plan["diagnostics"][0]["path"], path, "{plan}");

    let rules = [
        "StatefulSet/bd:spec.replicas",
        "spec.replica",
        "spec.podManagementPolicy",
    ];
    let flags = rules.map(|rule| ["--ignore-field", rule]).concat();
    let plan = objects("1Gi", "replicas: 0").plan(&flags).succeeds();
    plan.says(&[
        "warning[unmatched-field]",
        "`StatefulSet/db`?",
        "`replicas`?",
    ])
    .never_says(&["podManagementPolicy"]);

    let mut forgetful = crate::support::dunnage();
    forgetful.args(["plan", "source", "--name", "dead-end"]);
    forgetful
        .current_dir(&sandbox.folder)
        .env("KUBECONFIG", &sandbox.kubeconfig);
    run(&mut forgetful)
        .fails(&["--namespace dead-end"])
        .never_says(&["--adopt"]);
}

#[test]
fn no_edit_to_a_hook_or_a_timed_branch_escapes_review() {
    let sandbox = Sandbox::new("unescaped");
    let chart = |mode: &str| {
        let timed =
            format!("data:\n  a: b\n{{{{ if gt now.Year 2000 }}}}\n  mode: {mode}\n{{{{ end }}}}");
        object("v1", "ConfigMap", "timed", &timed)
    };
    let [one, two] = ["one", "two"].map(|mode| digest(sandbox.chart(&[chart(mode)]), &[]));
    assert_ne!(one, two);

    let chart = |mode: &str, upgrade: &str| {
        let map = |mode: &str| config_map("step", &format!("mode: {mode}"));
        sandbox.chart(&[
            config_map("member", &format!("mode: {mode}")),
            hook(map("install"), "pre-install", ""),
            hook(map(upgrade), "pre-upgrade", ""),
            hook(map(&format!("delete-{upgrade}")), "pre-delete", ""),
        ])
    };
    let destroying = || digest(&sandbox, &["--destroy"]);
    chart("a", "first").apply(&[]).succeeds();
    let before = destroying();
    chart("b", "second")
        .plan(&[])
        .succeeds()
        .says(&["{mode: second}"]);
    sandbox.apply(&["--no-hooks"]).succeeds();
    assert_ne!(destroying(), before);
    chart("c", "second")
        .plan(&[])
        .succeeds()
        .says(&["{mode: second}"]);
}
