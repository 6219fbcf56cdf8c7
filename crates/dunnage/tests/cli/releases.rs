//! The life of a release of plain manifests.

use serde_json::json;

use crate::samples::*;
use crate::support::{Sandbox, run_with_input};

#[test]
fn creates_updates_prunes_and_destroys() {
    let it = Sandbox::new("life");
    it.objects(&[
        config_map("a", "x: '1', z: '1'"),
        config_map("b", ""),
        config_map("same", ""),
    ]);
    it.plan(&["--detailed-exitcode"])
        .exits(2)
        .says(&["Release life in namespace life, context admin (https://127.0.0.1:"]);
    assert!(!it.has_record() && it.members().is_empty());
    it.settle(&[]).says(&["Applied: 3 created."]);

    it.objects(&[
        config_map("a", "x: '2'"),
        config_map("c", ""),
        config_map("same", ""),
    ]);
    let plan = it.plan(&["-o", "json"]).succeeds().json();
    let fields = json!([
        {"path": "data.x", "before": "1", "after": "2", "masked": false},
        {"path": "data.z", "before": "1", "after": null, "masked": false},
    ]);
    assert_eq!(plan["changes"][0]["fields"], fields);
    assert_eq!(
        plan["changes"][0]["object"],
        json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "life", "name": "a"})
    );
    assert_eq!(
        (&plan["unchanged"], &plan["diagnostics"]),
        (&json!(1), &json!([]))
    );
    assert_eq!(it.changes(&[]), ["update a", "create c", "delete b"]);
    it.settle(&[]);
    assert_eq!(it.members(), ["a", "c", "same"]);

    it.destroy(&[]).succeeds().says(&["Destroyed: 3 deleted."]);
    assert!(!it.has_record() && it.members().is_empty());
    it.destroy(&[]).fails(&["there is no release \"life\""]);
}

#[test]
fn an_apply_with_nothing_to_do_writes_nothing() {
    let it = Sandbox::new("idle");
    it.objects(&[config_map("a", "x: '1'")])
        .apply(&[])
        .succeeds();
    let before = it.live("configmaps,secrets");
    it.apply(&[]).succeeds().says(&["No changes: 1 unchanged."]);
    assert_eq!(it.live("configmaps,secrets"), before);
}

#[test]
fn a_long_string_shows_as_changed_lines() {
    let it = Sandbox::new("lines");
    let script = |middle: &str| config_map("a", &format!(r#"script: "a\nb\nc\nd\n{middle}\ne\n""#));
    it.objects(&[script("old")]).apply(&[]).succeeds();
    let expected = "    ~ data.script:\n        @ line 3\n          c\n          d\n        - old\n        + new\n          e\n";
    it.objects(&[script("new")])
        .plan(&[])
        .succeeds()
        .says(&[expected]);
}

#[test]
fn what_the_server_normalises_settles() {
    let it = Sandbox::new("normalised");
    let container = "web:1\n          resources: {limits: {cpu: 0.5, memory: 1024Mi}}\n          env: []\n          args: null";
    let service = object(
        "v1",
        "Service",
        "web",
        "spec: {type: NodePort, clusterIP: '', ports: [{port: 80, nodePort: null}]}",
    );
    let odd_text = config_map("odd", r#"text: "\u0085 \u2028 \x7f \U0001F600 \e""#);
    it.objects(&[
        deployment("web", container, "paused: false\nstatus: {replicas: 9}"),
        service,
        odd_text,
    ]);
    it.settle(&[]).says(&["warning", "status"]);
    assert_eq!(
        it.live("configmap/odd")["data"]["text"],
        "\u{85} \u{2028} \x7f \u{1F600} \x1b"
    );
}

#[test]
fn a_deployment_can_change_its_strategy() {
    let it = Sandbox::new("strategy");
    it.objects(&[deployment("web", "web:1", "")])
        .settle(&["--no-wait"]);
    it.objects(&[deployment("web", "web:1", "strategy: {type: Recreate}")])
        .settle(&["--no-wait"]);
    assert_eq!(
        it.live("deployment/web")["spec"]["strategy"],
        json!({"type": "Recreate"})
    );
}

#[test]
fn a_service_account_leaves_with_its_line() {
    let it = Sandbox::new("account");
    let plain = deployment("web", "web:1", "replicas: 0");
    it.objects(&[plain.replace(
        "      containers:",
        "      serviceAccountName: admin\n      containers:",
    )])
    .settle(&[]);
    assert_eq!(it.objects(&[plain]).changes(&[]), ["update web"]);
    it.settle(&[]);
    assert_eq!(
        it.live("deployment/web")["spec"]["template"]["spec"]["serviceAccountName"],
        json!(null)
    );
}

#[test]
fn a_volume_with_no_source_can_be_given_one() {
    let it = Sandbox::new("volume-source");
    let with = |source: &str| {
        let volumes = format!(
            "      volumes: [{{name: data, {source}}}, {{name: spare}}]\n      containers:"
        );
        [deployment("web", "web:1", "replicas: 0").replace("      containers:", &volumes)]
    };
    for before in ["", "emptyDir: {medium: Memory}"] {
        it.objects(&with(before)).settle(&[]);
        it.objects(&with("secret: {secretName: login}"))
            .settle(&[])
            .says(&["- spec.template.spec.volumes[0].emptyDir"]);
        let expected = json!([
            {"name": "data", "secret": {"secretName": "login", "defaultMode": 420}},
            {"name": "spare", "emptyDir": {}},
        ]);
        assert_eq!(
            it.live("deployment/web")["spec"]["template"]["spec"]["volumes"],
            expected
        );
    }
}

#[test]
fn a_map_or_a_list_can_be_emptied() {
    let it = Sandbox::new("emptied");
    let keyed = "type: array, x-kubernetes-list-type: set, items: {type: string}";
    let schema = format!(
        "properties: {{map: {{type: object, additionalProperties: {{type: string}}}}, list: {{{keyed}}}}}"
    );
    let crd = hat_crd("emptied.example.com", &["v1"])
        .replace("x-kubernetes-preserve-unknown-fields: true", &schema);
    let objects = |hat: &str, context: &str| {
        let container = format!("web:1\n          securityContext: {context}");
        [
            crd.clone(),
            object("emptied.example.com/v1", "Hat", "mine", hat),
            deployment("web", &container, "replicas: 0"),
        ]
    };
    it.objects(&objects("map: {a: b}\nlist: [a]", "{runAsUser: 1}"))
        .settle(&[]);
    it.objects(&objects("map: {}\nlist: []", "{}")).settle(&[]);
    let hat = it.live("hats.emptied.example.com/mine");
    assert_eq!((&hat["map"], &hat["list"]), (&json!({}), &json!([])));
}

#[test]
fn disposable_kinds_are_replaced_unasked() {
    let it = Sandbox::new("disposable");
    let objects = |version: &str| {
        [
            job("run", &format!("run:{version}")),
            config_map("fixed", &format!("x: v{version}")) + "\nimmutable: true",
        ]
    };
    it.objects(&objects("1")).settle(&[]);
    let uid = it.uid("job/run");
    assert_eq!(
        it.objects(&objects("2")).changes(&[]),
        ["replace run", "replace fixed"]
    );
    it.settle(&[]).says(&["2 replaced"]);
    assert_ne!(it.uid("job/run"), uid);
    assert_eq!(it.live("configmap/fixed")["data"]["x"], "v2");
}

#[test]
fn a_workload_is_replaced_only_on_request_and_only_by_a_valid_one() {
    let it = Sandbox::new("replacing");
    it.objects(&[deployment("web", "web:1", "")])
        .settle(&["--no-wait"]);
    let uid = it.uid("deployment/web");
    let relabelled = |spec| deployment("web", "web:1", spec).replace("app: web", "app: other");
    it.objects(&[relabelled("")]).apply(&[]).fails(&[
        "immutable",
        "--replace Deployment/web",
        "all.yaml:7",
    ]);
    it.apply(&["--replace", "Deployment/typo"])
        .fails(&["matches no object"]);
    it.objects(&[relabelled("minReadySeconds: -1")])
        .apply(&["--replace", "deployment/web"])
        .fails(&["minReadySeconds"]);
    assert_eq!(it.uid("deployment/web"), uid);
    it.objects(&[relabelled("")])
        .settle(&["--replace", "deployment/web"]);
    assert_ne!(it.uid("deployment/web"), uid);
}

#[test]
fn a_new_api_version_is_the_same_object() {
    let it = Sandbox::new("versions");
    let hat = |version: &str| {
        object(
            &format!("versions.example.com/{version}"),
            "Hat",
            "mine",
            "size: 1",
        )
    };
    it.objects(&[hat("v1"), hat_crd("versions.example.com", &["v1"])])
        .settle(&[]);
    let uid = it.uid("hats.versions.example.com/mine");
    it.objects(&[hat("v2"), hat_crd("versions.example.com", &["v1", "v2"])])
        .settle(&[]);
    assert_eq!(it.uid("hats.versions.example.com/mine"), uid);
}

#[test]
fn a_refusal_points_at_its_line_and_nothing_is_written() {
    let it = Sandbox::new("refused");
    it.kubectl(&[
        "label",
        "namespace",
        "refused",
        "pod-security.kubernetes.io/enforce=restricted",
    ]);
    let pod = object(
        "v1",
        "Pod",
        "loose",
        "spec: {containers: [{name: main, image: web}]}",
    );
    let stray = in_namespace(config_map("stray", ""), "nowhere");
    it.objects(&[config_map("good", ""), pod, stray]);
    it.apply(&[]).fails(&[
        "PodSecurity",
        "all.yaml:10:9",
        "namespaces \"nowhere\" not found",
        "all.yaml:16:14",
    ]);
    assert!(!it.has_record() && it.members().is_empty());
    let plan = it
        .plan(&["-o", "json", "--detailed-exitcode"])
        .exits(1)
        .json();
    assert_eq!(
        (&plan["changes"], &plan["diagnostics"][0]["line"]),
        (&json!([]), &json!(10))
    );
}

#[test]
fn a_source_that_gives_nothing_prunes_nothing() {
    let it = Sandbox::new("no-objects");
    let piped =
        |text: &str| run_with_input(&mut it.command(&["apply", "source", "-", "--yes"]), text);
    it.objects(&[config_map("a", "")]);
    piped(&config_map("b", "")).succeeds();
    piped("# the command before the pipe failed\n").fails(&["<stdin> has no objects"]);
    it.run(&["apply", "source", "absent.yaml", "--yes"])
        .fails(&["absent.yaml"]);
    assert_eq!(it.members(), ["a", "b"]);
}

#[test]
fn identical_copies_are_one_object() {
    let it = Sandbox::new("copies");
    it.objects(&[
        config_map("a", "x: p"),
        in_namespace(config_map("a", "x: q"), "copies"),
    ])
    .apply(&[])
    .fails(&["duplicate-object"]);
    it.objects(&[config_map("a", "x: p"), config_map("a", "x: p")])
        .settle(&[])
        .says(&["1 created"]);
}

#[test]
fn lists_shows_and_forgets() {
    let it = Sandbox::new("inspected");
    it.objects(&[
        config_map("a", ""),
        config_map("b", ""),
        deployment("web", "never-ready", ""),
    ])
    .apply(&["--no-wait"])
    .succeeds();
    it.kubectl(&["delete", "configmap", "b"]);
    let listed = &it.run(&["list", "-o", "json"]).succeeds().json()["releases"];
    assert_eq!(listed.as_array().unwrap().len(), 1);
    assert_eq!(
        [
            &listed[0]["name"],
            &listed[0]["state"],
            &listed[0]["objects"]
        ],
        [&json!("inspected"), &json!("applied"), &json!(3)]
    );
    let status = it.run(&["status", "-o", "json"]).succeeds().json();
    let states: Vec<_> = status["objects"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["status"].as_str().unwrap())
        .collect();
    assert_eq!(states, ["ready", "missing", "pending"]);
    it.run(&["status"])
        .succeeds()
        .says(&["NAME ", "ConfigMap inspected/b", "missing"]);

    it.run(&["forget"]).succeeds();
    assert!(!it.has_record() && it.has("deployment/web"));
    it.plan(&[]).fails(&["--adopt"]);
    it.settle(&["--adopt", "--no-wait"]);
}
