//! The habits of hashicorp/helm and Helm 3 that a release must keep, or a switch would change it.

use std::thread;
use std::time::Duration;

use serde_json::json;

use super::helm::{OURS, PEER, attributes, given, given_values, release, use_peer, workspace};
use super::workspace::Workspace;
use crate::samples::{config_map, hook, job, object};
use crate::support::eventually;

/// Applies under the real provider, and has ours take its state.
fn apply_as_peer(space: &Workspace, version: &str) {
    space.mirror_peer("helm", version);
    use_peer(space, version);
    space.apply().succeeds();
    space.serve("helm", &version[..1]);
    space.providers(&[("helm", OURS)]);
    let replace = ["state", "replace-provider", "-auto-approve", PEER, OURS];
    space.run(&replace).succeeds();
}

fn web(env: &str, ports: &str) -> String {
    let pod = format!("containers: [{{name: web, image: web, env: [{env}], ports: [{ports}]}}]");
    let spec = format!(
        "spec:\n  selector: {{matchLabels: {{app: web}} }}\n  \
         template: {{metadata: {{labels: {{app: web}} }}, spec: {{ {pod} }} }}"
    );
    object("apps/v1", "Deployment", "web", &spec)
}

#[test]
fn version_2_reads_values_as_the_real_one_does() {
    let space = workspace("terraform", "helm-parity-values");
    space.chart(&[given()]);
    let set = |block: &str, name: &str, value: &str| {
        format!("{block} {{\nname = {name:?}\nvalue = {value}\n}}\n")
    };
    let mut arguments = set("set_list", "list", r#"["a", "", "b"]"#);
    for (key, value) in (0..6).flat_map(|key| [(key, "\"a\""), (key, "\"b\"")]) {
        arguments += &set("set", &format!("twice{key}"), value);
    }
    arguments += r#"values = ["first: 1\n---\nsecond: 2", "text: |\n  unended"]"#;
    space.write(&release(&space, &arguments));
    apply_as_peer(&space, "2.17.0");
    let theirs = given_values(&space);
    assert!(theirs["second"].is_null() && theirs["text"] == "unended");
    space.plan().succeeds().says(&["first YAML document"]);
    let replace = ["apply", "-auto-approve", "-replace=helm_release.web"];
    space.run(&replace).succeeds();
    assert_eq!(given_values(&space), theirs);
}

#[test]
fn reused_values_include_the_old_defaults() {
    let space = workspace("terraform", "helm-parity-reuse");
    space.chart(&[given()]);
    let dependency = "dependencies: [{name: inner, version: 1.0.0}]";
    let metadata = |name, more| format!("{{apiVersion: v2, name: {name}, version: 1.0.0, {more}}}");
    let defaults = |size: u32| {
        for folder in ["source", "source/charts/inner"] {
            space.file(&format!("{folder}/values.yaml"), &format!("size: {size}"));
        }
    };
    space.file("source/Chart.yaml", &metadata("it", dependency));
    space.file("source/charts/inner/Chart.yaml", &metadata("inner", ""));
    defaults(1);
    let config = |mode: &str| {
        let set = format!("set = [{{ name = \"mode\", value = {mode:?} }}]");
        release(&space, &format!("reuse_values = true\n{set}"))
    };
    space.write(&config("calm"));
    apply_as_peer(&space, "3.1.2");
    defaults(2);
    space.plan().succeeds();
    space.write(&config("wild")).settle();
    let sizes = || ["/size", "/inner/size"].map(|at| given_values(&space).pointer(at).cloned());
    assert_eq!(sizes(), [Some(json!(1)), Some(json!(1))]);
    let fresh = config("wild").replace("reuse_values = true", "");
    space.write(&fresh).settle();
    defaults(3);
    space.write(&config("calm")).settle();
    assert_eq!(sizes(), [Some(json!(2)), Some(json!(2))]);
}

#[test]
fn repeated_items_added_selector_keys_and_a_job_that_is_gone_are_no_drift() {
    let space = workspace("terraform", "helm-parity-drift");
    let ports = "{name: http, containerPort: 80}, {name: metrics, containerPort: 80}";
    let once = job("once", "job:1").replace("backoffLimit: 0", "ttlSecondsAfterFinished: 0");
    let chart = |env: &str, ports: &str, selector: &str| {
        let spec = format!("spec: {{selector: {{ {selector} }}, ports: [{{port: 80}}]}}");
        let service = object("v1", "Service", "web", &spec);
        space.chart(&[web(env, ports), service, once.clone()]);
    };
    let twice = "{name: A, value: one}, {name: B, value: b}, {name: A, value: two}";
    chart(twice, ports, "app: web, tier: front");
    space.write(&release(&space, "wait = false"));
    apply_as_peer(&space, "3.1.2");
    eventually("the Job has removed itself", || !space.has("job/once"));
    let patch = r#"{"spec": {"selector": {"hash": "abc"}}}"#;
    let manager = "--field-manager=rollouts-controller";
    space.kubectl(&["patch", "service/web", "-p", patch, manager]);
    space.plan().succeeds();

    let container = || {
        let mut web = space.live("deployment/web");
        web["spec"]["template"]["spec"]["containers"][0].take()
    };
    chart(
        &twice.replace("{name: B, value: b}, ", ""),
        ports,
        "app: shop",
    );
    space.settle().says(&["+ Job"]);
    let env = json!([{"name": "A", "value": "one"}, {"name": "A", "value": "two"}]);
    assert!(container()["env"] == env && container()["ports"][1]["name"] == "metrics");
    let selector = &space.live("service/web")["spec"]["selector"];
    assert_eq!(*selector, json!({"app": "shop", "hash": "abc"}));

    chart("{name: A, value: three}", "", "app: shop");
    space.settle();
    assert_eq!(container()["env"], json!([{"name": "A", "value": "three"}]));
    assert!(container()["ports"].is_null());
}

#[test]
fn each_hook_has_the_whole_timeout() {
    let space = workspace("terraform", "helm-parity-timeout");
    let names = ["first", "second"];
    let held = |name| job(name, "job:1").replace("backoffLimit: 0", "suspend: true");
    space.chart(&names.map(|name| hook(held(name), "pre-install", "")));
    space.write(&release(&space, "timeout = 30"));
    let mut apply = space.start_apply();
    // One timeout for both would leave the second only the 10 s that any wait gets.
    for (name, seconds) in names.into_iter().zip([19, 14]) {
        eventually("the hook has started", || space.has(&format!("job/{name}")));
        thread::sleep(Duration::from_secs(seconds));
        space.kubectl(&[
            "patch",
            "job",
            name,
            "-p",
            r#"{"spec": {"suspend": false}}"#,
        ]);
    }
    assert!(apply.wait().unwrap().success());
}

#[test]
fn a_plan_goes_on_without_what_the_run_may_yet_bring() {
    let space = workspace("terraform", "helm-parity-late");
    space.chart(&[given()]);
    let unplanned = |arguments: &str, cause: &str| {
        let planned = space.write(&release(&space, arguments)).plan().exits(2);
        planned.says(&[cause, "cannot be planned"]);
        space.apply().fails(&[cause]);
    };
    unplanned("postrender = { binary_path = \"./late.sh\" }", "late.sh");
    let missing = "chart = \"./late\"";
    space.write(&release(&space, missing)).plan().exits(1);
    space.serve("helm", "2");
    unplanned(missing, "./late");

    // A cluster that has outgrown the chart stops no plan of other resources.
    space.write(&release(&space, "")).settle();
    let metadata = "{apiVersion: v2, name: it, version: 1.0.0, kubeVersion: '<1.20'}";
    space.file("source/Chart.yaml", metadata);
    space.plan().succeeds().says(&["<1.20"]);
    assert_eq!(attributes(&space)["metadata"][0]["revision"], 1);

    // The credentials may get their rights from another resource.
    let settings = "provider \"helm\" {\nkubernetes { token = \"late\" }\n}\n";
    let other = workspace("terraform", "helm-parity-rights");
    other.serve("helm", "2").chart(&[given()]);
    other.write(&(release(&other, "") + settings));
    other.plan().exits(2).says(&["cannot be planned"]);
}

#[test]
fn the_time_a_null_and_an_unknown_field_are_no_change() {
    let space = workspace("terraform", "helm-parity-switch");
    let chart = |more: &str, season: &str| {
        let marks = "metadata: {annotations: {at: {{ now | quote }}, unset: null}, ";
        let web = web("", "").replace("metadata: {", marks);
        let text = format!("text: \"made {{{{ now }}}}\\n{season}\"");
        space.chart(&[
            web.replace("image: web", &format!("image: web, {more}")),
            config_map("stamp-{{ now.UnixNano }}", &text),
        ]);
    };
    let slip = "securityContext: {fsGroup: 1}";
    chart(slip, "winter");
    space.write(&release(&space, "wait = false"));
    apply_as_peer(&space, "3.1.2");
    space.plan().succeeds().says(&["fsGroup"]);
    chart(slip, "spring");
    space.settle().says(&["+ ConfigMap"]);

    // A key that an upgrade by Helm has removed stays away.
    let removal = r#"{"spec": {"template": {"metadata": {"annotations": {"unset": null}}}}}"#;
    space.kubectl(&["patch", "deployment/web", "-p", removal]);
    chart("args: [new]", "spring");
    space.settle();
    let template = &space.live("deployment/web")["spec"]["template"];
    assert_eq!(template["metadata"]["annotations"].get("unset"), None);

    // Once the slip is mended, another is an error.
    chart(slip, "spring");
    space.plan().fails(&["fsGroup"]);
}

#[test]
fn a_created_namespace_has_helms_label() {
    let space = workspace("terraform", "helm-parity-label");
    space.chart(&[given()]);
    let name = format!("{}-new", space.name);
    let config = release(&space, "create_namespace = true").replace(&space.name, &name);
    space.write(&config).settle();
    let namespace = space.live(&format!("namespace/{name}"));
    assert_eq!(namespace["metadata"]["labels"]["name"], name);
}

#[test]
fn a_checksum_that_cannot_be_made_again_is_no_change_but_a_written_digest_is() {
    let space = workspace("terraform", "helm-parity-checksum");
    let chart = |commit: &str| {
        let sum = "{{ randAlphaNum 16 | sha256sum }}";
        let marks = format!("metadata: {{annotations: {{sum: '{sum}', commit: {commit} }}, ");
        let signed = "stringData: {pair: {{ (genSelfSignedCert `a` nil nil 1).Key | sha1sum }} }";
        space.chart(&[
            web("", "").replace("metadata: {", &marks),
            object("v1", "Secret", "signed", signed),
        ]);
    };
    chart("0123abcd");
    space.write(&release(&space, "wait = false"));
    apply_as_peer(&space, "3.1.2");
    space.plan().succeeds().never_says(&["random"]);
    chart("4567abcd");
    space.settle().says(&["4567abcd", "random"]);
}

#[test]
fn a_chart_is_rendered_as_helm_3_renders_it() {
    for version in ["2.17.0", "3.1.2"] {
        let name = format!("helm-parity-render-{}", &version[..1]);
        let space = workspace("terraform", &name);
        let text = |name| {
            object(
                "v1",
                "ConfigMap",
                name,
                "data:\n  text: |\n    line\n     \n",
            )
        };
        let helm = config_map("helm", "version: {{ .Capabilities.HelmVersion.Version }}");
        space.chart(&[given(), helm, hook(text("hook"), "post-upgrade", "")]);
        space.file("source/templates/a.yaml", &text("first"));
        space.file("source/templates/b.yaml", &text("second"));
        let defaults = "{top: null, map: {kept: null, gone: null}, inner: {size: null}}";
        space.file("source/values.yaml", defaults);
        let inner = "{apiVersion: v2, name: inner, version: 1.0.0}";
        space.file("source/charts/inner/Chart.yaml", inner);
        space.file("source/charts/inner/values.yaml", "{size: 1, own: null}");
        space.write(&release(&space, "values = [\"map: {gone: null}\"]"));
        apply_as_peer(&space, version);
        assert_eq!(given_values(&space)["map"], json!({"kept": null}));
        space.plan().succeeds();
    }
}

#[test]
fn an_apply_leaves_ignored_arguments_as_the_plan_has_them() {
    let space = workspace("terraform", "helm-parity-ignored");
    space.chart(&[given()]);
    let config = |ignored: &str, other: &str, version: &str| {
        let values = format!("values = [\"ignored: {ignored}\"]\nversion = {version:?}");
        let set = format!("set = [{{ name = \"other\", value = {other:?} }}]");
        let lifecycle = "lifecycle { ignore_changes = [values, version] }";
        release(&space, &format!("{values}\n{set}\n{lifecycle}"))
    };
    space.write(&config("a", "a", "1.0.0")).settle();
    space.write(&config("b", "b", "9.0.0")).settle();
    assert_eq!(given_values(&space), json!({"ignored": "a", "other": "b"}));
    assert_eq!(attributes(&space)["version"], "1.0.0");
}

#[test]
fn new_answers_from_the_cluster_are_no_change_until_an_upgrade() {
    let space = workspace("terraform", "helm-parity-answers");
    let lookup = |name: &str| format!("(lookup `v1` `ConfigMap` .Release.Namespace `{name}`)");
    let only_if = |condition: String, name: &str| {
        let object = config_map(name, "");
        format!("{{{{ if {condition} }}}}\n{object}\n{{{{ end }}}}")
    };
    let chart = |season: &str| {
        let uid = format!("dig `metadata` `uid` `none` {}", lookup("seen"));
        space.chart(&[
            only_if(format!("not {}", lookup("once")), "once"),
            only_if(lookup("seen"), "later"),
            config_map("seen", &format!("uid: {{{{ {uid} }}}}, season: {season}")),
        ]);
    };
    let found = || ["once", "later"].map(|name| space.has(&format!("configmap/{name}")));
    chart("winter");
    space.write(&release(&space, ""));
    apply_as_peer(&space, "3.1.2");
    space.plan().succeeds();
    chart("spring");
    space.settle().says(&["spring"]);
    assert_eq!(found(), [false, true]);

    space.destroy();
    space.settle();
    assert_eq!(found(), [true, false]);

    // This chart does not render at all without its answers.
    let namespace = "(lookup `v1` `Namespace` `` .Release.Namespace).metadata.uid";
    let fresh = format!("and {namespace} (not {})", lookup("fresh"));
    space.chart(&[only_if(fresh, "fresh"), given()]);
    space.settle();
    assert!(space.has("configmap/fresh"));
}

#[test]
fn a_template_may_read_what_the_run_has_yet_to_create() {
    let space = workspace("terraform", "helm-parity-unread");
    let base = "(lookup `v1` `ConfigMap` .Release.Namespace `base`)";
    let copy = format!("mode: {{{{ {base}.data.mode }}}}");
    space.chart(&[config_map("copy", &copy)]);
    let planned = space.write(&release(&space, "")).plan().exits(2);
    planned.says(&["`.mode` of nil", "cannot be planned yet"]);
    space.apply().fails(&["`.mode` of nil"]);

    let slip = "{{ if .Capabilities.APIVersions.Has `v1` }}{{ .Values.typo.mode }}{{ end }}";
    space.chart(&[config_map("copy", &format!("mode: {slip}"))]);
    space.plan().fails(&["`.mode` of nil"]);
}

#[test]
fn rules_that_the_cluster_has_aggregated_are_no_change() {
    let space = workspace("terraform", "helm-parity-aggregated");
    let labels = "rbac.authorization.k8s.io/aggregate-to-view: 'true'";
    let fields = format!(
        "rules: []\naggregationRule: {{clusterRoleSelectors: [{{matchLabels: {{ {labels} }} }}]}}"
    );
    let (rbac, name) = ("rbac.authorization.k8s.io/v1", &space.name);
    space.chart(&[object(rbac, "ClusterRole", name, &fields)]);
    space.write(&release(&space, ""));
    apply_as_peer(&space, "3.1.2");
    eventually("the rules are filled in", || {
        space.live(&format!("clusterrole/{name}"))["rules"][0].is_object()
    });
    space.plan().succeeds();
}

#[test]
fn version_2_stores_the_new_metadata_though_it_is_ignored() {
    let space = workspace("terraform", "helm-parity-metadata");
    space.serve("helm", "2");
    space.chart(&[given()]);
    for (revision, mode) in [(1, "calm"), (2, "brisk")] {
        let lifecycle = "lifecycle { ignore_changes = [metadata] }";
        let arguments = format!("values = [\"mode: {mode}\"]\n{lifecycle}");
        space.write(&release(&space, &arguments)).settle();
        assert_eq!(attributes(&space)["metadata"][0]["revision"], revision);
    }
}
