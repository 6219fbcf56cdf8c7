use dunnage_testkit::{WebReply, WebServer};
use serde_json::Value;

use super::workspace::{Workspace, late, manifest, resource};
use crate::samples::config_map;

under_both!(a_cluster_that_is_made_in_the_same_run_can_be_planned_for);

fn both_resources() -> String {
    manifest("v1/ConfigMap", "single", "", "")
        + &resource(
            "dunnage_release",
            "it",
            "name = \"it\"\nsources = [\"source\"]",
        )
}

fn a_cluster_that_is_made_in_the_same_run_can_be_planned_for(program: &'static str) {
    let (mut space, decoy) = (
        Workspace::new(program, "late"),
        WebServer::start(|_| WebReply::status(500)),
    );
    let config = late("\".kube/config\"")
        + "provider \"dunnage\" { config_path = terraform_data.late.output }\n"
        + &both_resources();
    space.env.push(("KUBE_HOST", decoy.url("")));
    space.objects(&[config_map("member", "size: 1")]);
    space
        .write(&config)
        .plan()
        .fails(&["data.size", "all.yaml:5"]);
    space.objects(&[config_map("member", "")]);
    space
        .run(&["plan", "-out=plan"])
        .succeeds()
        .says(&["* ConfigMap member"]);
    assert!(decoy.take_requests().is_empty());
    space.env.pop();
    space.run(&["apply", "plan"]).succeeds();
    space.plan().succeeds();
    assert!(space.has("configmap/single") && space.has("configmap/member"));
}

#[test]
fn there_is_no_default_cluster_and_explicit_settings_need_no_file() {
    let mut space = Workspace::new("terraform", "settings");
    let (_, kubeconfig) = space.env.remove(0);
    space.env.push(("KUBECONFIG", kubeconfig.clone()));
    let single = manifest("v1/ConfigMap", "single", "", "")
        .replace("name =", &format!("namespace = {:?}, name =", space.name));
    space.write(&single).plan().fails(&["name no cluster"]);

    let config: Value =
        serde_json::from_str(&std::fs::read_to_string(kubeconfig).unwrap()).unwrap();
    let cluster = &config["clusters"][0]["cluster"];
    let provider = |token: &str| {
        let credential = format!(
            "{{ apiVersion = \"client.authentication.k8s.io/v1\", kind = \"ExecCredential\", status = {{ token = {token:?} }} }}"
        );
        let exec = format!(
            "api_version = \"client.authentication.k8s.io/v1\"\ncommand = \"echo\"\nargs = [jsonencode({credential})]"
        );
        let trust = match cluster.get("certificate-authority-data") {
            Some(data) => format!("cluster_ca_certificate = base64decode({data})"),
            None => "insecure = true".into(),
        };
        format!(
            "provider \"dunnage\" {{\nhost = {}\n{trust}\nexec {{\n{exec}\n}}\n}}\n",
            cluster["server"]
        )
    };
    space
        .write(&(provider("admin") + &single))
        .apply()
        .succeeds();
    assert!(space.has("configmap/single"));

    space.kubectl(&[
        "create",
        "role",
        "reader",
        "--verb=get",
        "--resource=configmaps",
    ]);
    space.kubectl(&[
        "create",
        "rolebinding",
        "reader",
        "--role=reader",
        "--user=viewer",
    ]);
    let edited = single.replace("metadata =", "data = { a = 1 }\nmetadata =");
    space
        .write(&(provider("viewer") + &edited))
        .plan()
        .exits(2)
        .says(&["no permission"]);
}

#[test]
fn a_state_from_another_cluster_touches_nothing_here() {
    let space = Workspace::new("terraform", "elsewhere");
    space.objects(&[config_map("member", "")]);
    space.write(&both_resources()).apply().succeeds();
    let mut state: Value = serde_json::from_str(&space.state()).unwrap();
    for resource in state["resources"].as_array_mut().unwrap() {
        // {"cluster":"other"}
        resource["instances"][0]["private"] = "eyJjbHVzdGVyIjoib3RoZXIifQ==".into();
    }
    space.file("terraform.tfstate", &state.to_string());
    space
        .plan()
        .fails(&["not the one in the state", "release \"it\" already exists"]);
    space
        .run(&["destroy", "-auto-approve", "-refresh=false"])
        .succeeds()
        .says(&["not the one in the state"]);
    assert!(space.has("configmap/single") && space.has("configmap/member"));
}
