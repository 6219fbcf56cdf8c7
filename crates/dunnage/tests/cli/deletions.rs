//! Every deletion passes one gate, whatever asks for it.

use dunnage_testkit::Cluster;
use serde_json::json;

use crate::link::{Fate, Link};
use crate::samples::*;
use crate::support::{Ran, Sandbox, eventually};

const TAKES_CLAIMS: &str = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}";

fn await_owned_claim(it: &Sandbox) {
    eventually("the claim has its owner", || {
        it.live("pvc/data-db-0")["metadata"]["ownerReferences"].is_array()
    });
}

#[test]
fn a_stateful_set_that_would_take_its_claims_is_data() {
    let it = Sandbox::new("taking");
    it.objects(&[stateful_set("db", "1Gi", TAKES_CLAIMS), config_map("a", "")])
        .settle(&[]);
    await_owned_claim(&it);
    it.objects(&[config_map("a", "")]).settle(&[]).says(&[
        "StatefulSet taking/db stays: deleting it would delete PersistentVolumeClaim taking/data-db-0",
    ]);
    let plan = it.plan(&["--delete-data", "-o", "json"]).json();
    assert_eq!(
        plan["changes"][0]["cascade"]["claims"],
        json!([{"namespace": "taking", "name": "data-db-0"}])
    );
    it.kubectl(&["annotate", "pvc/data-db-0", "helm.sh/resource-policy=keep"]);
    it.destroy(&["--delete-data"]).succeeds();
    assert!(it.has("statefulset/db") && it.has("pvc/data-db-0"));
}

#[test]
fn a_stateful_set_is_replaced_around_its_pods_and_claims() {
    let it = Sandbox::new("orphaning");
    let uids = || ["statefulset/db", "pod/db-0", "pvc/data-db-0"].map(|what| it.uid(what));
    let replace = ["--replace", "StatefulSet/db"];
    it.objects(&[stateful_set("db", "1Gi", TAKES_CLAIMS)])
        .settle(&[]);
    await_owned_claim(&it);
    let first = uids();
    it.objects(&[stateful_set("db", "2Gi", TAKES_CLAIMS)])
        .settle(&replace);
    let second = uids();
    assert!(second[0] != first[0] && second[1..] == first[1..]);

    // A Pod that the new selector does not pick would keep its name from the new one.
    let relabelled = stateful_set("db", "2Gi", TAKES_CLAIMS).replace("app: db", "app: store");
    it.objects(&[relabelled])
        .settle(&replace)
        .says(&["along with 1 Pod object"]);
    let third = uids();
    assert!(third[1] != first[1] && third[2] == first[2]);
}

#[test]
fn a_crd_goes_with_its_objects_counted_and_never_with_a_kept_one() {
    let it = Sandbox::new("tallied");
    let (crd, hat) = (
        hat_crd("tallied.example.com", &["v1"]),
        "hats.tallied.example.com/one",
    );
    it.objects(&[&crd]).settle(&[]);
    for name in ["one", "two"] {
        it.kubectl_with(
            &["create"],
            &object("tallied.example.com/v1", "Hat", name, ""),
        );
    }
    let flags = [
        "--delete-data",
        "--replace",
        "CustomResourceDefinition/hats.tallied.example.com",
    ];
    it.objects(&[crd.replace("Namespaced", "Cluster")])
        .plan(&flags)
        .succeeds()
        .says(&["along with 2 Hat objects"]);
    it.kubectl(&["annotate", hat, "helm.sh/resource-policy=keep"]);
    it.apply(&flags)
        .fails(&["cannot be replaced either", "Hat tallied/one"]);
    assert!(it.has(hat));
}

#[test]
fn what_cannot_be_read_is_not_deleted() {
    let (link, mut it) = (Link::to(Cluster::get()), Sandbox::new("blinded"));
    it.objects(&[namespace("blinded-data")]).settle(&[]);
    link.carry(&mut it, |line| {
        if line.contains("/persistentvolumeclaims?") {
            Fate::Answer(403, "")
        } else {
            Fate::Pass
        }
    });
    it.destroy(&["--delete-data"])
        .succeeds()
        .says(&["Namespace blinded-data stays", "cannot be read"]);
    assert_eq!(
        it.live("namespace/blinded-data")["status"]["phase"],
        "Active"
    );
    it.kubeconfig = it.cluster.kubeconfig().into();
    it.destroy(&["--delete-data", "--no-wait"])
        .succeeds()
        .says(&["1 deleted"]);
}

#[test]
fn a_namespace_that_gains_a_kept_object_during_the_apply_stays() {
    let it = Sandbox::new("overtaking");
    it.objects(&[namespace("overtaking-data")]).settle(&[]);
    it.objects(&[deployment("web", "never-ready", "")]);
    let apply = it
        .command(&["apply", "source", "--yes", "--delete-data"])
        .spawn()
        .unwrap();
    eventually("the apply is waiting", || it.has("deployment/web"));
    let kept = annotated(
        in_namespace(claim("late", ""), "overtaking-data"),
        "helm.sh/resource-policy: keep",
    );
    it.cluster
        .try_kubectl(&["create", "-f", "-"], &kept)
        .unwrap();
    it.kubectl(&["set", "image", "deployment/web", "main=web:1"]);
    Ran::of(apply).fails(&["error[stale-plan]", "overtaking-data/late"]);
    assert_eq!(
        it.live("namespace/overtaking-data")["status"]["phase"],
        "Active"
    );
}

#[test]
fn a_hook_takes_nothing_that_is_anothers() {
    let it = Sandbox::new("usurping");
    it.objects(&[
        config_map("member", "x: theirs"),
        namespace("usurping-data"),
    ])
    .settle(&["--name", "neighbour"]);
    it.kubectl_with(&["create"], &config_map("by-hand", "x: theirs"));
    let chart = |manifest| it.chart(&[hook(manifest, "pre-install,pre-upgrade", "")]);
    for flags in [&[][..], &["--adopt"]] {
        chart(config_map("member", ""))
            .apply(flags)
            .fails(&["error[not-ours]", r#"release "neighbour""#]);
    }
    chart(config_map("by-hand", ""))
        .apply(&[])
        .fails(&["error[not-ours]", "--adopt"]);
    assert!(!it.has_record());
    it.settle(&["--adopt"])
        .says(&["the one that exists is deleted first"]);
    it.apply(&["--name", "second"])
        .fails(&[r#"belongs to release "usurping""#]);

    let before = it.live("namespace/usurping-data");
    chart(namespace("usurping-data")).settle(&[]);
    assert_eq!(it.live("namespace/usurping-data"), before);
    assert_eq!(it.live("configmap/member")["data"]["x"], "theirs");
}

#[test]
fn a_hook_that_holds_data_is_never_cleared_away() {
    let it = Sandbox::new("hoarding");
    it.chart(&[claim("was-member", "")]).settle(&["--no-wait"]);
    let member = it.uid("pvc/was-member");
    let policies = "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'";
    let chart = |round: u8| {
        it.chart(&[
            hook(claim("was-member", ""), "pre-upgrade", policies),
            hook(namespace("hoarding-data"), "pre-upgrade", policies),
            hook(
                config_map("kept", ""),
                "pre-upgrade",
                &format!("{policies}, helm.sh/resource-policy: keep"),
            ),
            config_map("a", &format!("round: '{round}'")),
        ])
    };
    let uids = || {
        [
            "pvc/was-member",
            "namespace/hoarding-data",
            "configmap/kept",
        ]
        .map(|what| it.uid(what))
    };
    chart(1).settle(&["--delete-data"]).never_says(&["deleted"]);
    let first = uids();
    chart(2).settle(&["--delete-data"]).never_says(&["deleted"]);
    assert!(uids() == first && first[0] == member);
}

#[test]
fn a_delete_hook_among_plain_manifests_is_never_created() {
    let it = Sandbox::new("piped-hooks");
    let objects = [
        hook(job("wipe", "run"), "pre-delete", ""),
        hook(job("probe", "run"), "test-success", ""),
        hook(config_map("a", ""), "pre-install", ""),
    ];
    it.objects(&objects)
        .settle(&[])
        .says(&["warning[skipped-hook]", r#"Job "wipe" is left out"#]);
    assert!(it.members() == ["a"] && it.kubectl(&["get", "jobs", "-o", "name"]).is_empty());
}

#[test]
fn a_file_that_has_become_empty_stops_a_prune() {
    let it = Sandbox::new("emptied-file");
    let [a, b, c] = ["a", "b", "c"].map(|name| config_map(name, ""));
    it.files(&[
        ("a.yaml", &a),
        ("b.yaml", &b),
        ("c.yaml", &c),
        ("spare.yaml", ""),
    ])
    .settle(&[]);
    it.files(&[
        ("a.yaml", &a),
        ("b.yaml", ""),
        ("c.yaml", &c),
        ("spare.yaml", ""),
    ]);
    it.apply(&[])
        .fails(&["b.yaml", "ConfigMap emptied-file/b would be deleted"])
        .never_says(&["spare.yaml"]);
    // No member came from a file that was empty all along.
    it.files(&[("a.yaml", &a), ("b.yaml", &b), ("spare.yaml", "")])
        .settle(&[]);
    assert_eq!(it.members(), ["a", "b"]);
}

#[test]
fn generated_values_outlive_a_destroy_while_data_remains() {
    let login = object(
        "v1",
        "Secret",
        "login",
        "stringData: {password: '{{ randAlphaNum 20 }}'}",
    );
    let kept = annotated(config_map("kept", ""), "helm.sh/resource-policy: keep");
    for (name, holder, data) in [
        (
            "outliving-claim",
            stateful_set("db", "1Gi", ""),
            "pvc/data-db-0",
        ),
        ("outliving-kept", kept, "configmap/kept"),
    ] {
        let it = Sandbox::new(name);
        it.chart(&[&login, &holder]).settle(&[]);
        let password = it.live("secret/login")["data"].clone();
        it.chart(&[&login]).settle(&[]);
        it.destroy(&[])
            .succeeds()
            .says(&["The release's record stays"]);
        it.settle(&[]);
        assert_eq!(it.live("secret/login")["data"], password);
        it.kubectl(&["delete", data, "--wait=false"]);
        it.destroy(&[]).succeeds();
        assert!(!it.has_record());
    }
}

#[test]
fn a_node_port_moves_in_one_apply() {
    let it = Sandbox::new("moving-port");
    let service = |name, port: u16| {
        object(
            "v1",
            "Service",
            name,
            &format!("spec: {{type: NodePort, ports: [{{port: 80, nodePort: {port}}}]}}"),
        )
    };
    // The server gives out the lowest node ports last.
    it.objects(&[service("old", 30041)]).settle(&[]);
    it.objects(&[service("new", 30041)]).settle(&[]);
    it.objects(&[service("heir", 30041), service("new", 30042)])
        .settle(&[]);
    it.objects(&[service("heir", 30042), service("new", 30041)])
        .apply(&[])
        .fails(&["already allocated"])
        .never_says(&["Stopped"]);
    assert!(
        !it.has("service/old") && it.live("service/heir")["spec"]["ports"][0]["nodePort"] == 30041
    );
}

#[test]
fn a_scale_down_that_would_delete_claims_is_a_deletion_of_data() {
    let it = Sandbox::new("shrinking");
    let set = |replicas: u8| {
        let spec = format!(
            "persistentVolumeClaimRetentionPolicy: {{whenScaled: Delete}}\n  replicas: {replicas}"
        );
        it.objects(&[stateful_set("db", "1Gi", &spec)])
    };
    set(2).settle(&[]);
    set(1)
        .apply(&[])
        .fails(&["error[data-loss]", "shrinking/data-db-1", "--delete-data"])
        .never_says(&["data-db-0"]);
    it.settle(&["--delete-data"])
        .says(&["along with PersistentVolumeClaim shrinking/data-db-1"]);
}

#[test]
fn a_custom_object_is_data_if_claims_go_with_what_it_owns() {
    let it = Sandbox::new("grandchildren");
    let crd = hat_crd("grandchildren.example.com", &["v1"]);
    it.objects(&[
        &crd,
        &object("grandchildren.example.com/v1", "Hat", "store", ""),
    ])
    .settle(&[]);
    let uid = it.uid("hats.grandchildren.example.com/store");
    let owner = format!(
        "metadata:\n  ownerReferences: [{{apiVersion: grandchildren.example.com/v1, kind: Hat, name: store, uid: {uid}}}]\n"
    );
    it.kubectl_with(
        &["create"],
        &stateful_set("db", "1Gi", TAKES_CLAIMS).replacen("metadata:\n", &owner, 1),
    );
    await_owned_claim(&it);
    it.objects(&[&crd])
        .settle(&[])
        .says(&["Hat grandchildren/store stays", "grandchildren/data-db-0"]);
    it.kubectl(&["annotate", "pvc/data-db-0", "helm.sh/resource-policy=keep"]);
    it.destroy(&["--delete-data"])
        .succeeds()
        .says(&["no object changed"]);
}
