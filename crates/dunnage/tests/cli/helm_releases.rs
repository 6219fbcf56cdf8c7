//! Releases that Helm 3, Helm 4 and dunnage share.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_testkit::{helm3, random, run, tool};
use serde_json::{Value, json};

use crate::samples::*;
use crate::support::{Ran, Sandbox, eventually};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    Helm3,
    Helm4,
    Dunnage,
}

impl Sandbox {
    fn helm_command(&self, version: Tool, args: &[&str]) -> Command {
        let mut helm = if version == Tool::Helm3 {
            helm3()
        } else {
            tool("helm")
        };
        helm.current_dir(&self.folder)
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", self.folder.path())
            .args(args)
            .args(["-n", &self.name]);
        helm
    }

    /// The release's name follows the first argument.
    #[track_caller]
    fn helm(&self, version: Tool, verb: &str, args: &[&str]) -> String {
        let verb: Vec<&str> = verb.split(' ').collect();
        run(
            &mut self.helm_command(version, &[&verb, &[&*self.name][..], args].concat()),
            "",
        )
        .unwrap()
    }
}

const LOGIN: &str =
    "stringData: {password: {{ randAlphaNum 20 }}, ca: {{ (genCA \"it\" 365).Cert | quote }} }";

#[test]
fn any_order_of_upgrades_and_rollbacks_leaves_just_what_the_revision_holds() {
    let it = Sandbox::new("turns");
    let data = "{{ toJson .Values.data }}";
    let env = "env: [{{ range $key, $_ := .Values.data }}{name: {{ $key }} },{{ end }}]";
    let templates = [
        object("v1", "ConfigMap", "it", &format!("data: {data}")),
        object("v1", "Secret", "it", &format!("stringData: {data}")),
        object(
            "turns.example.com/v1",
            "Hat",
            "it",
            &format!("spec: {data}"),
        ),
        deployment("it", &format!("web:1\n          {env}"), "replicas: 0"),
        format!(
            "{{{{ range $key, $_ := .Values.data }}}}\n---\n{}{{{{ end }}}}",
            object("v1", "ServiceAccount", "{{ $key }}", "")
        ),
    ];
    it.files(&[
        ("Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}"),
        ("crds/hat.yaml", &hat_crd("turns.example.com", &["v1"])),
        ("templates/all.yaml", &templates.join("\n---\n")),
    ]);
    let (mut chance, mut revisions, mut trail) = (random(), Vec::<Value>::new(), Vec::new());
    let mut helm_left_keys = false;
    for step in 0..14 {
        let turn = [Tool::Dunnage, Tool::Dunnage, Tool::Helm3, Tool::Helm4][chance.usize(..4)];
        let turn = if step == 0 { Tool::Dunnage } else { turn };
        let wanted = if step > 2 && chance.u8(..3) == 0 {
            let target = chance.usize(step.max(6) - 5..step);
            trail.push(format!("{turn:?} rollback {target}"));
            match turn {
                Tool::Dunnage => _ = it.rollback(&["--to", &target.to_string()]).succeeds(),
                helm => _ = it.helm(helm, "rollback", &[&target.to_string()]),
            }
            revisions[target - 1].clone()
        } else {
            let keys = ["a", "b", "c"]
                .into_iter()
                .filter(|_| chance.bool())
                .chain(["always"]);
            let data: BTreeMap<_, _> = keys.map(|key| (key, format!("step-{step}"))).collect();
            let values = format!("data={}", json!(data));
            trail.push(format!("{turn:?} upgrade {values}"));
            match turn {
                Tool::Dunnage => _ = it.settle(&["--set-json", &values]),
                helm => _ = it.helm(helm, "upgrade", &["source", "--set-json", &values]),
            }
            json!(data)
        };
        let keys: Vec<&str> = wanted
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect();
        let live = it.kubectl(&[
            "get",
            "configmap/it",
            "secret/it",
            "hats.turns.example.com/it",
            "deployment/it",
            "-o",
            "json",
        ]);
        let live = &serde_json::from_str::<Value>(&live).unwrap()["items"];
        assert_eq!(
            [&live[0]["data"], &live[2]["spec"]],
            [&wanted; 2],
            "{trail:#?}"
        );
        let env = live[3]["spec"]["template"]["spec"]["containers"][0]["env"]
            .as_array()
            .unwrap();
        let mut env: Vec<&str> = env
            .iter()
            .map(|entry| entry["name"].as_str().unwrap())
            .collect();
        env.sort_unstable();
        let accounts = it.kubectl(&[
            "get",
            "sa",
            "-l",
            "app.kubernetes.io/managed-by",
            "-o",
            "jsonpath={..metadata.name}",
        ]);
        assert_eq!(
            [env.join(" "), accounts],
            [keys.join(" "), keys.join(" ")],
            "{trail:#?}"
        );
        // Helm alone leaves a key that drops out of `stringData`, and our turn clears it.
        let encoded = keys
            .iter()
            .map(|&key| (key, BASE64_STANDARD.encode(wanted[key].as_str().unwrap())));
        helm_left_keys = live[1]["data"] != json!(encoded.collect::<BTreeMap<_, _>>());
        assert!(
            !helm_left_keys || turn != Tool::Dunnage,
            "{trail:#?}: {}",
            live[1]
        );
        revisions.push(wanted);
    }
    let values = format!("data={}", revisions.last().unwrap());
    assert_eq!(
        it.changes(&["--set-json", &values]).len(),
        usize::from(helm_left_keys)
    );
    for helm in [Tool::Helm3, Tool::Helm4] {
        let status: Value =
            serde_json::from_str(&it.helm(helm, "status", &["-o", "json"])).unwrap();
        assert_eq!(
            [&status["version"], &status["info"]["status"]],
            [&json!(14), &json!("deployed")]
        );
        assert_eq!(status["config"]["data"], revisions[13]);
    }
    it.destroy(&["--delete-data"]).succeeds();
    assert_eq!(it.secrets(), "");
}

#[test]
fn a_take_over_changes_nothing_and_goes_on_with_helms_history() {
    for (name, helm) in [("from-helm-3", Tool::Helm3), ("from-helm-4", Tool::Helm4)] {
        let it = Sandbox::new(name);
        it.chart(&[
            deployment("web", "web:1", ""),
            object("v1", "Secret", "login", LOGIN),
            job("run-{{ .Release.Revision }}", "run"),
            hook(config_map("hook", ""), "pre-install,pre-upgrade", ""),
            format!(
                "{{{{ if .Values.extra }}}}\n{}\n{{{{ end }}}}",
                config_map("extra", "")
            ),
        ]);
        it.helm(helm, "install", &["source"]);
        it.helm(helm, "upgrade", &["source", "--set", "extra=true"]);
        let objects = [
            "deployment/web",
            "secret/login",
            "job/run-2",
            "configmap/hook",
        ];
        let identity = |what| {
            let live = it.live(what);
            json!([
                live["metadata"]["uid"],
                live["metadata"]["generation"],
                live["data"]
            ])
        };
        let before = objects.map(identity);
        it.plan(&[])
            .fails(&[&format!("belongs to the Helm release {name:?}"), "--adopt"]);
        it.destroy(&[]).fails(&["--adopt"]);
        it.plan(&["--adopt"])
            .succeeds()
            .says(&["revision 2 had some", "- ConfigMap"]);
        it.settle(&["--adopt", "--reuse-values"])
            .says(&["No changes"]);
        assert_eq!(objects.map(identity), before);
        assert_eq!(it.revisions(), "1 superseded, 2 deployed");

        it.settle(&["--reset-values"]);
        assert!(it.has("job/run-3") && !it.has("job/run-2") && !it.has("configmap/extra"));
        assert_eq!(identity("secret/login"), before[1]);
        // Helm draws a new password, which is then the one to keep.
        it.helm(helm, "upgrade", &["source"]);
        assert_ne!(identity("secret/login"), before[1]);
        assert_eq!(it.changes(&[]), [""; 0]);
        it.run(&["status"])
            .succeeds()
            .says(&["run-4"])
            .never_says(&["run-3", "missing"]);
    }
}

#[test]
fn helm_reads_tests_and_uninstalls_our_release_and_leaves_nothing() {
    for (name, helm) in [("to-helm-3", Tool::Helm3), ("to-helm-4", Tool::Helm4)] {
        let it = Sandbox::new(name);
        let templates = [
            config_map(
                "a",
                "mode: {{ .Values.mode }}, size: {{ .Values.size }}, new: '{{ .Release.IsInstall }}'",
            ),
            hook(job("probe", "run"), "test", ""),
            hook(config_map("farewell", ""), "pre-delete", ""),
        ];
        it.files(&[
            (
                "Chart.yaml",
                "{apiVersion: v2, name: it, version: 1.0.0, appVersion: '7'}",
            ),
            ("values.yaml", "size: large"),
            ("templates/all.yaml", &templates.join("\n---\n")),
            ("templates/NOTES.txt", "Welcome."),
        ]);
        it.settle(&["--set", "mode=calm"]);
        let all = it.helm(helm, "get all", &[]);
        for part in [
            "APP_VERSION: 7",
            "mode: calm",
            "# Source: it/templates/all.yaml",
            "Welcome.",
            "farewell",
        ] {
            assert!(all.contains(part), "{part:?} is not in {all}");
        }
        assert!(it.helm(helm, "test", &[]).contains("Succeeded"));
        it.helm(helm, "upgrade", &["source", "--reuse-values"]);
        assert_eq!(
            it.live("configmap/a")["data"],
            json!({"mode": "calm", "size": "large", "new": "false"})
        );
        it.helm(helm, "uninstall", &[]);
        assert!(it.has("configmap/farewell") && !it.has("configmap/a"));
        eventually("the record goes too", || it.secrets().is_empty());
    }
}

#[test]
fn a_password_outlives_an_uninstall_while_data_may_need_it() {
    let it = Sandbox::new("uninstalled");
    it.chart(&[
        object("v1", "Secret", "login", LOGIN),
        config_map("a", "new: '{{ .Release.IsInstall }}'"),
        annotated(claim("data", ""), "helm.sh/resource-policy: keep"),
    ]);
    it.settle(&["--no-wait"]);
    let login = it.live("secret/login")["data"].clone();
    // Deleting the history by hand is no uninstall.
    it.kubectl(&["delete", "secret", "-l", "owner=helm"]);
    it.settle(&["--no-wait"])
        .says(&["No changes", "Stored as revision 1"]);
    it.helm(Tool::Helm4, "upgrade", &["source", "--dry-run=server"]);
    it.helm(Tool::Helm4, "uninstall", &[]);
    it.run(&["list"]).succeeds().says(&["destroyed"]);
    it.settle(&["--no-wait"]);
    assert_eq!(it.live("configmap/a")["data"]["new"], "true");
    assert_eq!(it.live("secret/login")["data"], login);
    assert_eq!(it.revisions(), "1 deployed");
}

#[test]
fn helms_operation_is_waited_for_and_a_killed_one_is_rolled_back() {
    let it = Sandbox::new("helm-at-work");
    let extra = format!(
        "{{{{ if .Values.extra }}}}\n{}\n{{{{ end }}}}",
        config_map("extra", "")
    );
    it.chart(&[deployment("web", "'{{ .Values.image }}'", ""), extra]);
    it.settle(&["--set", "image=web:1"]);
    let start_helm = |seconds: &str| {
        let args = [
            "upgrade",
            "helm-at-work",
            "source",
            "--set",
            "image=never-ready,extra=true",
            "--wait",
            "--timeout",
            seconds,
        ];
        let mut helm = it.helm_command(Tool::Helm3, &args);
        let helm = helm
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        eventually("Helm has written", || it.has("configmap/extra"));
        helm
    };
    let helm = start_helm("6s");
    it.settle(&["--set", "image=web:2"]);
    Ran::of(helm).fails(&["UPGRADE FAILED"]);
    assert_eq!(it.revisions(), "1 superseded, 2 failed, 3 deployed");
    assert!(!it.has("configmap/extra"));

    let mut helm = start_helm("5m");
    helm.kill().unwrap();
    helm.wait().unwrap();
    it.apply(&["--set", "image=web:3", "--timeout", "1s"])
        .fails(&[
            "held by Helm",
            "revision 4 is pending-upgrade",
            "dunnage rollback",
        ]);
    it.rollback(&["--timeout", "1s", "--no-wait"]).succeeds();
    assert!(
        it.revisions()
            .ends_with("3 superseded, 4 failed, 5 deployed")
            && !it.has("configmap/extra")
    );
}

#[test]
fn a_release_is_helms_only_while_its_one_source_is_a_chart() {
    let it = Sandbox::new("chart-or-not");
    let helm_lists_it = || it.secrets().contains("sh.helm.release");
    it.chart(&[config_map("a", "x: one, old: it")]).settle(&[]);
    assert!(helm_lists_it());
    it.objects(&[config_map("a", "x: two")]).settle(&[]);
    let live = it.kubectl(&["get", "configmap/a", "--show-managed-fields", "-o", "yaml"]);
    assert!(
        !helm_lists_it() && !live.to_lowercase().contains("helm") && !live.contains("old"),
        "{live}"
    );
    it.rollback(&[]).succeeds();
    assert!(helm_lists_it());
    assert_eq!(it.revisions(), "1 superseded, 2 superseded, 3 deployed");
    it.run(&["forget"])
        .succeeds()
        .says(&["Helm keeps the release"]);
    assert_eq!(it.secrets(), "sh.helm.release.v1.chart-or-not.v3");

    // Manifests under the name of Helm's release have nothing to do with it.
    it.objects(&[config_map("b", "")]).settle(&[]);
    it.destroy(&[]).succeeds();
    assert!(helm_lists_it() && it.has("configmap/a"));
}

#[test]
fn helms_failures_lose_no_password_and_leave_no_orphan() {
    let it = Sandbox::new("helm-fails");
    let extra = format!(
        "{{{{ if .Values.extra }}}}\n{}\n{{{{ end }}}}",
        config_map("extra", "")
    );
    it.chart(&[
        object(
            "v1",
            "Secret",
            "login",
            "stringData: {sum: {{ randAlpha 20 | sha256sum }} }",
        ),
        hook(
            job("gate", "{{ .Values.gate | default \"run\" }}"),
            "post-install,pre-upgrade",
            "",
        ),
        extra,
    ]);
    let helm_fails = |verb| {
        let args = [verb, "helm-fails", "source", "--set", "gate=always-fails"];
        run(&mut it.helm_command(Tool::Helm4, &args), "").unwrap_err();
    };
    helm_fails("install");
    it.apply(&["--adopt", "--atomic", "--reuse-values"])
        .fails(&["is not undone"]);
    assert!(it.has("secret/login"));

    it.settle(&["--reset-values"]);
    let login = it.live("secret/login")["data"].clone();
    helm_fails("upgrade");
    it.settle(&[]);
    assert_eq!(it.live("secret/login")["data"], login);

    it.helm(Tool::Helm4, "upgrade", &["source", "--set", "extra=true"]);
    helm_fails("upgrade");
    it.helm(Tool::Helm4, "rollback", &["5"]);
    assert!(it.has("configmap/extra"));
    assert_eq!(it.changes(&[]), ["delete extra"]);
}
