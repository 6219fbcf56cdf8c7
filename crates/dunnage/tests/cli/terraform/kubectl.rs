//! The stand-in for the kubectl provider, with the original as its oracle.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::workspace::{Workspace, resource};
use crate::link::{Fate, Link};
use crate::support::eventually;

pub const STAND_IN: &str = "terraform.local/dunnage/kubectl";
pub const PEER: &str = "hashicorp/kubectl";

under_both!(
    either_provider_follows_the_other,
    an_ephemeral_read_leaves_nothing_in_the_state
);

pub fn workspace(program: &'static str, name: &str) -> Workspace {
    let space = Workspace::new(program, name);
    space
        .serve("kubectl", "2")
        .providers(&[("kubectl", STAND_IN)]);
    space
}

/// `kind` is as `apps/v1/Deployment`, and `fields` is YAML.
pub fn object(space: &Workspace, kind: &str, name: &str, fields: &str, arguments: &str) -> String {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    let body =
        format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{fields}");
    let namespace = &space.name;
    let arguments =
        format!("override_namespace = {namespace:?}\n{arguments}\nyaml_body = <<EOT\n{body}\nEOT");
    resource("kubectl_manifest", name, &arguments)
}

pub fn web(space: &Workspace, container: &str) -> String {
    let spec = format!(
        "spec:\n  selector: {{matchLabels: {{app: web}}}}\n  template:\n    metadata: {{labels: {{app: web}}}}\n    \
         spec: {{containers: [{{name: web, image: 'web:1', {container}}}]}}"
    );
    object(
        space,
        "apps/v1/Deployment",
        "web",
        &spec,
        "wait_for_rollout = false",
    )
}

const DATA_SOURCES: &str = r#"
data "kubectl_path_documents" "all" {
  pattern        = "./**/t[^a]*.yaml"
  vars           = { zones = "east,west", enabled = true, size = 3, word = "loses" }
  sensitive_vars = { word = "wins" }
}
data "kubectl_file_documents" "all" {
  content = "---\n# First.\nkind: Ingress\napiVersion: v1\nx: |\n  y\n---\n--- # Note.\n---\n{kind: B, metadata: {name: b}, spec: {on: 1.0}}\n"
}
data "kubectl_filename_list" "all" { pattern = "./parts/*" }
data "kubectl_server_version" "all" {}
resource "kubectl_server_version" "all" {}
output "all" {
  value = [
    data.kubectl_path_documents.all.manifests, slice(data.kubectl_path_documents.all.documents, 0, 2),
    data.kubectl_file_documents.all, data.kubectl_filename_list.all, data.kubectl_server_version.all,
  ]
}
"#;

fn either_provider_follows_the_other(program: &'static str) {
    let space = workspace(program, "kubectl-switch");
    let config = |container: &str, secrets: &str, mode: &str| {
        let wait = "wait_for {\nfield {\nkey = \"metadata.name\"\nvalue = \"applied\"\n}\n}";
        let server_side =
            format!("server_side_apply = true\ntimeouts {{ create = \"1m\" }}\n{wait}");
        web(&space, container)
            + &object(
                &space,
                "v1/Secret",
                "login",
                &format!("stringData: {{{secrets}}}"),
                "",
            )
            + &object(
                &space,
                "v1/ConfigMap",
                "applied",
                &format!("data: {{{mode}}}"),
                &server_side,
            )
            + DATA_SOURCES
    };
    space
        .file(
            "parts/template.yaml",
            include_str!("../../fixtures/kubectl/template.yaml"),
        )
        .file("part.txt", "for ${who}")
        .mirror_peer("kubectl", "2.1.3")
        .providers(&[("kubectl", PEER)]);
    let container =
        "env: [{name: A, value: a}, {name: B, value: b}], livenessProbe: {tcpSocket: {port: 80}}";
    space.write(&config(
        container,
        "kept: first-word, gone: x",
        "a: '1', b: '2'",
    ));
    space.run(&["init"]).succeeds();
    space.apply().succeeds();
    space.kubectl(&["label", "deployment/web", "team=other"]);
    let snapshot = || {
        let web = space.live("deployment/web")["metadata"]["generation"].take();
        (
            web,
            space.live("secret/login"),
            space.live("configmap/applied"),
            space.output("all"),
        )
    };
    let before = snapshot();

    space.providers(&[("kubectl", STAND_IN)]);
    space
        .apply()
        .succeeds()
        .says(&["0 added, 0 changed, 0 destroyed"]);
    assert_eq!(snapshot(), before);

    // What the original applied goes when the body drops it, and what others added stays.
    space.write(&config(
        "env: [{name: B, value: b}]",
        "kept: second-word",
        "a: '3'",
    ));
    space
        .settle()
        .says(&["3 changed", "livenessProbe"])
        .never_says(&["-word"]);
    let (web, login) = (space.live("deployment/web"), space.live("secret/login"));
    let container = &web["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["env"], json!([{"name": "B", "value": "b"}]));
    assert_eq!(
        (
            &container["livenessProbe"],
            &web["metadata"]["labels"]["team"]
        ),
        (&Value::Null, &json!("other"))
    );
    assert_eq!(login["data"], json!({"kept": "c2Vjb25kLXdvcmQ="}));
    assert!(!login.to_string().contains("-word"), "{login}");
    assert_eq!(space.live("configmap/applied")["data"], json!({"a": "3"}));

    space.providers(&[("kubectl", PEER)]).plan().succeeds();
    space
        .write(&config("", "kept: second-word", "a: '3'"))
        .apply()
        .succeeds();
    assert!(
        !space.live("deployment/web")["spec"]
            .to_string()
            .contains("\"B\"")
    );
}

#[test]
fn drift_is_shown_and_mended_but_for_what_is_left_to_others() {
    let space = workspace("terraform", "kubectl-drift");
    space.kubectl(&["create", "configmap", "settings", "--from-literal=theirs=1"]);
    let config = |tuned: &str| {
        let data = format!("data: {{mode: calm, tuned.by: {tuned}, key: open-sesame}}");
        let arguments = "apply_only = true\nignore_fields = [\"data.tuned.by\"]\nsensitive_fields = [\"data.key\"]";
        object(&space, "v1/ConfigMap", "settings", &data, arguments)
            + &web(&space, "env: [{name: A, value: a}, {name: A, value: b}]")
    };
    let data = || space.live("configmap/settings")["data"].take();
    space
        .write(&config("us"))
        .settle()
        .says(&["is taken over", "repeats"])
        .never_says(&["sesame"]);
    let env =
        space.live("deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"].take();
    assert_eq!(
        env,
        json!([{"name": "A", "value": "a"}, {"name": "A", "value": "b"}])
    );

    space.kubectl(&["set", "env", "deployment/web", "ADDED=1"]);
    space.kubectl(&[
        "patch",
        "configmap/settings",
        "-p",
        r#"{"data": {"tuned.by": "hand"}}"#,
    ]);
    space.plan().succeeds();
    space.kubectl(&[
        "patch",
        "configmap/settings",
        "-p",
        r#"{"data": {"mode": "meddled", "key": "shut-sesame"}}"#,
    ]);
    space
        .settle()
        .says(&["mode: meddled", "mode: calm", "1 changed"])
        .never_says(&["sesame"]);
    assert_eq!(
        data(),
        json!({"theirs": "1", "mode": "calm", "tuned.by": "hand", "key": "open-sesame"})
    );

    space.write(&config("edit")).apply().succeeds();
    space.destroy();
    assert_eq!(data()["tuned.by"], "edit");
    assert!(!space.has("deployment/web"));
}

#[test]
fn mistakes_are_placed_and_objects_are_imported_and_replaced() {
    let space = workspace("terraform", "kubectl-mistakes");
    let settings = |fields: &str, arguments: &str| {
        object(&space, "v1/ConfigMap", "settings", fields, arguments)
    };
    for (fields, arguments, words) in [
        (
            "dtaa: {a: b}",
            "server_side_apply = true",
            &["no field `dtaa`", "<yaml_body>:5"][..],
        ),
        ("data: {a: [hush-hush}", "", &["<yaml_body>:5"]),
        ("---\nkind: Secret", "", &["holds one object"]),
        (
            "data: {a/b: c}",
            "",
            &[
                "<yaml_body>:5",
                "Invalid value: \"a/b\": a valid config key",
            ],
        ),
        (
            "",
            "wait_for {}",
            &["at least one of `field` or `condition`"],
        ),
    ] {
        space
            .write(&settings(fields, arguments))
            .plan()
            .fails(words)
            .never_says(&["hush"]);
    }

    let unserved = object(&space, "v1/Ingress", "web", "", "");
    space
        .write(&unserved)
        .plan()
        .fails(&["failed to create kubernetes"]);

    space.kubectl(&["create", "configmap", "settings", "--from-literal=a=1"]);
    let first = space.uid("configmap/settings");
    let id = format!("v1//ConfigMap//settings//{}", space.name);
    let import = format!("import {{\nto = kubectl_manifest.settings\nid = {id:?}\n}}\n");
    let lenient = settings("immutable: true\ndata: {a: '2'}\ndtaa: 1", "");
    space
        .write(&(import + &lenient))
        .settle()
        .says(&["1 imported, 0 added, 1 changed", "no field `dtaa`"]);
    assert_eq!(space.uid("configmap/settings"), first);

    let wait =
        "timeouts { create = \"1s\" }\nwait_for {\nfield {\nkey = \"data.a\"\nvalue = \".\"\n}\n}";
    space.write(&settings("immutable: true\ndata: {a: '3'}", wait));
    space.apply().fails(&[
        "must be replaced",
        "Wait returned an error",
        "`data.a` does not match",
    ]);
    assert_ne!(space.uid("configmap/settings"), first);
    assert!(space.state().contains("tainted"));
}

#[test]
fn an_immutable_field_changes_only_with_replace() {
    let space = workspace("terraform", "kubectl-replace");
    space.write(&web(&space, "")).settle();
    let first = space.uid("deployment/web");
    space.write(&web(&space, "").replace("app: web", "app: shop"));
    space.apply().fails(&["spec.selector"]);
    assert_eq!(space.uid("deployment/web"), first);
    space
        .run(&["apply", "-auto-approve", "-replace=kubectl_manifest.web"])
        .succeeds();
    assert_ne!(space.uid("deployment/web"), first);
}

#[test]
fn a_refresh_reads_many_objects_with_one_list() {
    let mut space = workspace("terraform", "kubectl-requests");
    let many = object(&space, "v1/ConfigMap", "many", "data: {a: b}", "count = 20");
    space
        .write(&many.replace("name: many", "name: many-${count.index}"))
        .apply()
        .succeeds();
    let (link, requests) = (Link::to(&space.cluster), Arc::new(Mutex::new(Vec::new())));
    let seen = requests.clone();
    link.carry(&mut space.sandbox, move |line| {
        seen.lock().unwrap().push(line.to_owned());
        Fate::Pass
    });
    space.env[0].1 = space.kubeconfig.display().to_string();
    let count_requests = || {
        requests.lock().unwrap().clear();
        space
            .run(&["plan", "-detailed-exitcode", "-parallelism=1"])
            .succeeds();
        requests.lock().unwrap().len()
    };
    // The cluster's identity is one request, and three reads go before the list.
    assert_eq!(count_requests(), 5);

    let remember = |memo: &str| {
        let mut state: Value = serde_json::from_str(&space.state()).unwrap();
        for instance in state["resources"][0]["instances"].as_array_mut().unwrap() {
            instance["private"] = BASE64_STANDARD.encode(memo).into();
        }
        space.file("terraform.tfstate", &state.to_string());
    };
    remember(r#"{"route": {"plural": "configmaps", "namespaced": true}}"#);
    assert_eq!(count_requests(), 5);
    // Discovery is three more.
    remember("{}");
    assert_eq!(count_requests(), 8);
    // A route that leads nowhere, or to a namesake, is not believed.
    space.kubectl(&["create", "secret", "generic", "many-0"]);
    remember(r#"{"route": {"plural": "secrets", "namespaced": true}}"#);
    count_requests();
    space
        .run(&["apply", "-refresh-only", "-auto-approve"])
        .succeeds();
    assert_eq!(count_requests(), 5);
}

#[test]
fn the_later_data_sources_read_a_kustomization_and_the_cluster() {
    let space = workspace("terraform", "kubectl-data");
    let objects = "{apiVersion: v1, kind: Service, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: b}}";
    space.file("app/objects.yaml", objects).file(
        "app/kustomization.yaml",
        "resources: [objects.yaml]\nnameSuffix: -x",
    );
    space.write(
        r#"data "kubectl_kustomize_documents" "app" { target = "app" }
        data "kubectl_manifest" "api" {
          api_version = "v1"
          kind        = "Service"
          name        = "kubernetes"
          fields      = { port = "spec.ports.[0].port" }
        }
        output "all" { value = [data.kubectl_kustomize_documents.app.documents, data.kubectl_manifest.api.results] }"#,
    );
    space.apply().succeeds();
    let documents = [("Service", "a-x"), ("Namespace", "b")]
        .map(|(kind, name)| format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n"));
    assert_eq!(space.output("all"), json!([documents, {"port": "443"}]));
}

#[test]
fn a_new_resource_has_the_short_fingerprint_and_still_shows_drift_in_string_data() {
    let space = workspace("terraform", "kubectl-digest");
    let fields = format!(
        "apiVersion=v1,kind=Secret,metadata.name=login,metadata.namespace={},type=Opaque",
        space.name
    );
    let secret = "type: Opaque\nstringData: {word: first}";
    let config = object(&space, "v1/Secret", "login", secret, "force_new = true")
        + &format!(
            "output \"same\" {{ value = nonsensitive(kubectl_manifest.login.yaml_incluster) == sha256({fields:?}) }}"
        );
    space
        .mirror_peer("kubectl", "2.1.3")
        .providers(&[("kubectl", PEER)]);
    space.write(&config).run(&["init"]).succeeds();
    space.providers(&[("kubectl", STAND_IN)]).settle();
    assert_eq!(space.output("same"), true);
    let patch = r#"{"stringData": {"word": "second"}}"#;
    space.kubectl(&["patch", "secret/login", "--patch", patch]);
    space.settle().says(&["1 changed"]);
    assert_eq!(space.live("secret/login")["data"]["word"], "Zmlyc3Q=");
    assert_eq!(space.output("same"), true);

    // The original has another form, and comes to it by an update that leaves the data alone.
    let first = space.uid("secret/login");
    space.providers(&[("kubectl", PEER)]);
    space.settle().says(&["0 added, 1 changed, 0 destroyed"]);
    assert_eq!(space.uid("secret/login"), first);
    assert_eq!(space.live("secret/login")["data"]["word"], "Zmlyc3Q=");
}

fn an_ephemeral_read_leaves_nothing_in_the_state(program: &'static str) {
    let space = workspace(program, "kubectl-ephemeral");
    let read = format!(
        "ephemeral \"kubectl_manifest\" \"login\" {{\napi_version = \"v1\"\nkind = \"Secret\"\n\
         name = \"login\"\nnamespace = {:?}\nfields = {{ word = \"data.word\" }}\n}}\n",
        space.name
    );
    let condition = "condition = length(ephemeral.kubectl_manifest.login.results.word) == 8";
    let check =
        format!("lifecycle {{\nprecondition {{\n{condition}\nerror_message = \"No.\"\n}}\n}}");
    space.write(&(read + &resource("terraform_data", "user", &check)));
    space.plan().fails(&["Secret login was not found"]);
    space.kubectl(&[
        "create",
        "secret",
        "generic",
        "login",
        "--from-literal=word=hush",
    ]);
    space.apply().succeeds().says(&["1 added"]);
    assert!(!space.state().contains("aHVzaA"));
}

/// The first resource has the attributes of gavinbunney/kubectl, and the others have our memo.
#[test]
fn stored_states_open_whole() {
    let space = workspace("terraform", "kubectl-stored");
    let mut state =
        include_str!("../../fixtures/kubectl/terraform.tfstate").replace("NAMESPACE", &space.name);
    let mut config = String::new();
    for name in ["series-one", "unfinished", "elsewhere"] {
        space.kubectl(&["create", "configmap", name, "--from-literal=a=b"]);
        state = state.replace(
            &format!("UID-{name}"),
            &space.sandbox.uid(&format!("configmap/{name}")),
        );
        let body = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{a: b}}}}"
        );
        let arguments = format!(
            "override_namespace = {:?}\nyaml_body = {body:?}",
            space.name
        );
        config += &resource("kubectl_manifest", name, &arguments);
    }
    space.file("terraform.tfstate", &state).write(&config);
    space.plan().exits(2).says(&[
        "unfinished will be updated",
        "elsewhere will be created",
        "1 to add, 1 to change",
    ]);
}

#[test]
fn a_field_that_a_crd_lacked_is_applied_once_it_has_it() {
    let space = workspace("terraform", "kubectl-custom");
    let config = |more: &str| {
        let free = "values: {x-kubernetes-preserve-unknown-fields: true}";
        let spec =
            format!("{{type: object, properties: {{{free}, color: {{type: string}}, {more}}}}}");
        let schema = format!("{{openAPIV3Schema: {{type: object, properties: {{spec: {spec}}}}}}}");
        let crd = format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
             metadata: {{name: caps.kubectl.example.com}}, spec: {{group: kubectl.example.com, scope: Namespaced, \
             names: {{kind: Cap, plural: caps}}, versions: [{{name: v1, served: true, storage: true, schema: {schema}}}]}}}}"
        );
        let fields = "spec: {size: 7, color: null, values: {gone: null}}";
        resource("kubectl_manifest", "crd", &format!("yaml_body = {crd:?}"))
            + &object(&space, "kubectl.example.com/v1/Cap", "blue", fields, "")
    };
    let spec = || space.live("caps.kubectl.example.com/blue")["spec"].take();
    space.write(&config("")).settle();
    assert_eq!(spec(), json!({"values": {}}));
    space
        .write(&config("size: {type: integer}"))
        .apply()
        .succeeds();
    eventually("the field is applied", || {
        space.apply().succeeds();
        spec()["size"] == 7
    });
    space.plan().succeeds();

    // Only a client-side apply drops a null in a free-form map.
    let (fields, arguments) = ("spec: {values: {gone: null}}", "server_side_apply = true");
    let red = object(
        &space,
        "kubectl.example.com/v1/Cap",
        "red",
        fields,
        arguments,
    );
    space
        .write(&(config("size: {type: integer}") + &red))
        .settle();
    let live = space.live("caps.kubectl.example.com/red");
    assert_eq!(live["spec"], json!({"values": {"gone": null}}));
    space.destroy();
}
