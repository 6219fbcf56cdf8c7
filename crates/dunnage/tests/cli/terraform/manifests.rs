use serde_json::json;

use super::workspace::{Workspace, deployment, late, manifest, resource};
use crate::support::{Ran, eventually};

under_both!(
    drift_is_shown_by_field_and_reverted,
    an_import_gives_a_working_configuration
);

fn drift_is_shown_by_field_and_reverted(program: &'static str) {
    let space = Workspace::new(program, "drift");
    let container = r#"image = "web:1"
        env = tolist([{ name = "A", value = 1 }])
        ports = [null, { containerPort = "80" }]
        resources = { limits = { cpu = 0.5, memory = "2048Mi" } }
        args = []"#;
    let output = r#"output "web" { value = [for it in [dunnage_manifest.web.object] : [it.status.readyReplicas, it.spec.paused]] }"#;
    space
        .write(
            &(deployment(
                "web",
                container,
                "replicas = \"2\"",
                "wait { rollout = true }",
            ) + output),
        )
        .settle();
    assert_eq!(space.output("web"), json!([[2, null]]));

    space.kubectl(&["set", "image", "deployment/web", "main=web:2"]);
    space.kubectl(&["set", "env", "deployment/web", "THEIRS=x"]);
    space
        .settle()
        .says(&[r#""web:2" -> "web:1""#])
        .never_says(&["-> \"0.5\"", "-> 0.5"]);
    let container =
        space.live("deployment/web")["spec"]["template"]["spec"]["containers"][0].take();
    assert_eq!(container["image"], "web:1");
    assert_eq!(
        container["env"],
        json!([{"name": "A", "value": "1"}, {"name": "THEIRS", "value": "x"}])
    );
    space.destroy();
    assert!(!space.has("deployment/web"));
}

fn an_import_gives_a_working_configuration(program: &'static str) {
    let space = Workspace::new(program, "import");
    space.kubectl_with(
        &["apply"],
        &crate::samples::config_map("old", "keep: a, drop: b"),
    );
    space.kubectl(&[
        "create",
        "secret",
        "generic",
        "login",
        "--from-literal=word=imported-secret",
    ]);
    let (namespace, uid) = (&space.name, space.uid("configmap/old"));
    let secret = match program {
        "terraform" => format!(
            "identity = {{ api_version = \"v1\", kind = \"Secret\", name = \"login\", namespace = {namespace:?} }}"
        ),
        _ => format!("id = \"apiVersion=v1,kind=Secret,namespace={namespace},name=login\""),
    };
    let id = format!("id = \"name=old,namespace={namespace},kind=ConfigMap,apiVersion=v1\"");
    let import = |name, how| format!("import {{\nto = dunnage_manifest.{name}\n{how}\n}}\n");
    space
        .write(&manifest("v1/ConfigMap", "old", "", ""))
        .apply()
        .fails(&["already exists", "import it with the id"]);
    space.write(&(import("old", id) + &import("login", secret)));
    space
        .run(&["plan", "-generate-config-out=generated.tf"])
        .succeeds();
    space.settle().says(&["2 imported, 0 added, 0 changed"]);

    let generated = std::fs::read_to_string(space.path("generated.tf")).unwrap();
    let kept: Vec<&str> = generated
        .lines()
        .filter(|line| !line.contains("drop"))
        .collect();
    space
        .file(
            "generated.tf",
            &kept
                .join("\n")
                .replace("\"Opaque\"", "\"Opaque\"\nimmutable = false"),
        )
        .settle();
    assert_eq!(
        (
            space.live("configmap/old")["data"].take(),
            space.uid("configmap/old")
        ),
        (json!({"keep": "a"}), uid)
    );
    assert_eq!(
        space.live("secret/login")["data"]["word"],
        "aW1wb3J0ZWQtc2VjcmV0"
    );
    assert!(!space.state().contains("aW1wb3J0ZWQ"));
}

#[test]
fn what_the_server_and_others_make_of_a_manifest_is_left_to_them() {
    let space = Workspace::new("terraform", "reshaped");
    let config = |step: u8| {
        let ports = r#"{ name = "a", port = 80, targetPort = 8080 }, { name = "b", port = 81, targetPort = "web" }"#;
        let service = format!(
            "spec = {{ type = null, ports = [{ports}] }}\nstatus = {{ loadBalancer = {{}} }}"
        );
        let scaler = r#"spec = { maxReplicas = 3, scaleTargetRef = { apiVersion = "apps/v1", kind = "Deployment", name = "none" } }"#;
        let role = format!(
            r#"roleRef = {{ apiGroup = "rbac.authorization.k8s.io", kind = "Role", name = "role-{step}" }}"#
        );
        [
            manifest("v1/Service", "ports", &service, ""),
            manifest(
                &format!("autoscaling/v{step}/HorizontalPodAutoscaler"),
                "scaler",
                scaler,
                "",
            ),
            manifest(
                "rbac.authorization.k8s.io/v1/RoleBinding",
                "binding",
                &role,
                "",
            ),
            deployment("web", &format!("image = \"web:{step}\""), "", ""),
        ]
        .concat()
    };
    space.write(&config(1)).settle();
    let service = space.live("service/ports")["spec"].take();
    assert_eq!(
        json!([
            service["type"],
            service["ports"][0]["targetPort"],
            service["ports"][1]["targetPort"]
        ]),
        json!(["ClusterIP", 8080, "web"])
    );
    let scaler = space.uid("hpa/scaler");

    space.kubectl(&["rollout", "restart", "deployment/web"]);
    space.kubectl(&[
        "patch",
        "deployment/web",
        "--field-manager=autoscaler",
        "-p",
        r#"{"spec": {"replicas": 0}}"#,
    ]);
    space
        .write(&config(2))
        .settle()
        .says(&["1 added, 2 changed, 1 destroyed"]);
    let web = space.live("deployment/web")["spec"].take();
    assert!(web["replicas"] == 0 && web["template"]["metadata"]["annotations"].is_object());
    assert_eq!(space.uid("hpa/scaler"), scaler);
    assert_eq!(
        space.live("rolebinding/binding")["roleRef"]["name"],
        "role-2"
    );
}

#[test]
fn errors_come_at_plan_time_on_their_attribute() {
    let space = Workspace::new("terraform", "errors");
    let config = [
        deployment("typo", "image = \"a\"\nimagePulPolicy = \"Always\"", "", ""),
        manifest("apps/v1/Deploymnet", "kind", "", ""),
        manifest(
            "v1/Service",
            "port",
            "spec = { ports = [{ port = 70000 }] }",
            "",
        ),
        manifest(
            "v1/ConfigMap",
            "late",
            "data = { a = terraform_data.late.output }\ntype = 1",
            "",
        ),
        deployment(
            "enum",
            "image = \"a\"\nimagePullPolicy = lower(\"OFTEN\")",
            "",
            "",
        ),
        late("1"),
    ];
    space.write(&config.concat()).plan().fails(&[
        ": imagePulPolicy = \"Always\"",
        "Deploymnet",
        "70000",
        "\"often\"",
        "`type`",
    ]);

    let deep = format!("x = jsondecode(\"{}{}\")", "[".repeat(300), "]".repeat(300));
    let config = [
        resource("dunnage_manifest", "text", "manifest = \"kind: ConfigMap\""),
        resource(
            "dunnage_manifest",
            "nameless",
            "manifest = { apiVersion = \"v1\", kind = \"ConfigMap\" }",
        ),
        manifest("v1/ConfigMap", "deep", &deep, ""),
        manifest("v1/ConfigMap", "huge", "x = 1e999", ""),
        manifest("v1/ConfigMap", "path", "", "sensitive_fields = [\"data[\"]"),
        manifest(
            "v1/ConfigMap",
            "pattern",
            "",
            "wait { fields = { a = \"(\" } }",
        ),
        manifest("v1/ConfigMap", "soon", "", "timeouts { create = \"soon\" }"),
        manifest(
            "v1/ConfigMap",
            "twice",
            "data = { a = 1 }",
            "manifest_wo = { data = { a = 2 } }",
        ),
    ];
    space.write(&config.concat()).run(&["validate"]).fails(&[
        "`manifest` is a string",
        "`manifest.metadata.name` is not set",
        "nesting limit of 250",
        "too large",
        "`sensitive_fields[0]` is not valid",
        "`wait[0].fields.a` is not valid",
        "\"soon\" is not a duration",
        "sets `data.a`, which `manifest` sets too",
    ]);
}

#[test]
fn a_dry_run_overrules_what_a_check_foresees() {
    let space = Workspace::new("terraform", "overruled");
    let secret = |data: &str| {
        manifest(
            "v1/Secret",
            "tls",
            &format!("type = \"kubernetes.io/tls\"\ndata = {{ {data} }}"),
            "",
        )
    };
    let (certificate, key) = (r#""tls.crt" = "YQ==""#, r#""tls.key" = "YQ==""#);
    space
        .write(&secret(certificate))
        .plan()
        .fails(&["tls.key"])
        .never_says(&["the server refuses"]);
    space
        .write(&secret(&format!("{certificate}, {key}")))
        .apply()
        .succeeds();
    // While the key is only ours, leaving it out would remove it.
    space
        .write(&secret(certificate))
        .plan()
        .fails(&["tls.key"])
        .never_says(&["the server refuses"]);

    let issued = "{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {tls.key: YQ==}}";
    space.kubectl_with(
        &["apply", "--server-side", "--field-manager=issuer"],
        issued,
    );
    space
        .write(&(late("\"Yg==\"") + &secret(r#""tls.crt" = terraform_data.late.output"#)))
        .settle();
    assert_eq!(
        space.live("secret/tls")["data"],
        json!({"tls.crt": "Yg==", "tls.key": "YQ=="})
    );
}

#[test]
fn a_crd_and_its_objects_are_created_and_changed_together() {
    let space = Workspace::new("terraform", "crd");
    let config = |properties: &str, spec: &str| {
        let schema = format!(
            "{{ type = \"object\", properties = {{ spec = {{ type = \"object\", properties = {{ {properties} }} }} }} }}"
        );
        let definition = format!(
            "spec = {{\ngroup = \"tf.example.com\"\nscope = \"Namespaced\"\nnames = {{ kind = \"Cup\", plural = \"cups\" }}
            versions = [{{ name = \"v1\", served = true, storage = true, schema = {{ openAPIV3Schema = {schema} }} }}]\n}}"
        );
        let crd = manifest(
            "apiextensions.k8s.io/v1/CustomResourceDefinition",
            "crd",
            &definition,
            "",
        );
        crd.replace("name = \"crd\"", "name = \"cups.tf.example.com\"")
            + &manifest(
                "tf.example.com/v1/Cup",
                "cup",
                &format!("spec = {{ {spec} }}"),
                "depends_on = [dunnage_manifest.crd]",
            )
    };
    let size = "size = { type = \"integer\" }";
    space
        .write(&config(size, "sise = 1"))
        .plan()
        .fails(&["sise"]);
    space.write(&config(size, "size = \"1\"")).settle();
    let hot = format!("{size}, hot = {{ type = \"boolean\" }}");
    space
        .write(&config(&hot, "size = \"2\", hot = \"true\""))
        .settle();
    assert_eq!(
        space.live("cup/cup")["spec"],
        json!({"size": 2, "hot": true})
    );
    space.write(&config(&hot, "")).settle();
    assert_eq!(space.live("cup/cup")["spec"], json!({}));
    space.kubectl(&["delete", "crd", "cups.tf.example.com"]);
    space.plan().exits(2).says(&["2 to add"]);
}

#[test]
fn only_what_may_be_replaced_is() {
    let space = Workspace::new("terraform", "replace");
    let config = |word: &str, arguments: &str| {
        let frozen = manifest(
            "v1/ConfigMap",
            "frozen",
            "immutable = true\ndata = { a = terraform_data.late.output }",
            "",
        );
        let yaml = "apiVersion: v1\\nkind: ConfigMap\\nmetadata: {name: whole}\\ndata: {a: ${terraform_data.late.output}}";
        let whole = resource(
            "dunnage_manifest",
            "whole",
            &format!("manifest = yamldecode(\"{yaml}\")"),
        );
        let web = deployment("web", "image = \"a\"", "", arguments)
            .replace("app = \"web\"", &format!("app = {word:?}"));
        [
            late(&format!("{word:?}")),
            frozen,
            whole,
            web,
            manifest("v1/ConfigMap", "named", "", ""),
        ]
        .concat()
    };
    space.write(&config("one", "")).apply().succeeds();
    let uids = || {
        [
            "configmap/frozen",
            "deployment/web",
            "configmap/whole",
            "configmap/named",
        ]
        .map(|name| space.uid(name))
    };
    let before = uids();
    space
        .write(&config("two", ""))
        .plan()
        .fails(&["immutable", "allow_replace"]);
    let explicit = format!("name = \"named\", namespace = {:?}", space.name);
    space
        .write(&config("two", "allow_replace = true").replace("name = \"named\"", &explicit))
        .settle();
    assert_eq!(
        before
            .iter()
            .zip(uids())
            .map(|(old, new)| *old == new)
            .collect::<Vec<_>>(),
        [false, false, true, true]
    );

    space
        .write(
            &manifest("v1/ConfigMap", "named", "", "")
                .replace("name = \"named\"", "name = \"renamed\""),
        )
        .apply()
        .succeeds();
    assert!(space.has("configmap/renamed") && !space.has("configmap/named"));
}

#[test]
fn other_managers_keep_computed_fields_and_stop_the_plan_for_the_rest() {
    let space = Workspace::new("terraform", "managers");
    let config = |edit: &str, arguments: &str| {
        let arguments = format!("computed_fields = [\"data.size\"]\n{arguments}");
        manifest(
            "v1/ConfigMap",
            "it",
            &format!("data = {{ size = 1, mode = \"a\", edit = {edit} }}"),
            &arguments,
        )
    };
    let patch = |data: &str| {
        space.kubectl(&[
            "patch",
            "configmap/it",
            "--field-manager=operator",
            "-p",
            &format!("{{\"data\": {data}}}"),
        ])
    };
    space.write(&config("1", "")).apply().succeeds();
    patch(r#"{"size": "5"}"#);
    space.plan().succeeds();
    patch(r#"{"mode": "z"}"#);
    space
        .plan()
        .fails(&["`data.mode`", "\"operator\"", "force_conflicts"]);
    space
        .write(&config("2", "field_manager { force_conflicts = true }"))
        .settle();
    assert_eq!(
        space.live("configmap/it")["data"],
        json!({"size": "5", "mode": "a", "edit": "2"})
    );
}

#[test]
fn a_failed_or_stopped_wait_loses_nothing() {
    let space = Workspace::new("terraform", "waits");
    let config = |image: &str, timeout: &str| {
        let wait = "wait {\ncondition { type = \"Available\" }\nfields = { \"status.updatedReplicas\" = \"^1$\" }\nrollout = true\n}";
        deployment(
            "web",
            &format!("image = {image:?}"),
            "",
            &format!("{wait}\ntimeouts {{ update = {timeout:?} }}"),
        )
    };
    let apply = space.write(&config("never-ready", "1m")).start_apply();
    eventually("the Deployment is created", || space.has("deployment/web"));
    dunnage_testkit::run(
        dunnage_testkit::tool("kill").args(["-INT", &apply.id().to_string()]),
        "",
    )
    .unwrap();
    Ran::of(apply).fails(&["stopped on request"]);
    assert!(space.state().contains("tainted"));

    space.write(&config("web", "1m")).apply().succeeds();
    space
        .write(&config("never-ready", "1s"))
        .apply()
        .fails(&["Deployment"]);
    space.plan().exits(2).says(&["0 to add, 1 to change"]);
}
