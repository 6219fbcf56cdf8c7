//! What is not deleted without being asked, or at all.

use crate::samples::*;
use crate::support::Sandbox;

const KEEP: &str = "helm.sh/resource-policy: keep";

#[test]
fn data_stays_in_the_record_until_its_deletion_is_allowed() {
    let it = Sandbox::new("data");
    let crd = "crd/hats.data.example.com";
    it.objects(&[
        config_map("a", ""),
        claim("disk", ""),
        hat_crd("data.example.com", &["v1"]),
    ])
    .settle(&["--no-wait"]);
    it.objects(&[config_map("a", "")]).settle(&[]).says(&[
        "No changes",
        "PersistentVolumeClaim data/disk stays",
        "--delete-data",
    ]);
    assert_eq!(
        it.plan(&["-o", "json"]).json()["retained"][0]["reason"],
        "data"
    );
    it.destroy(&[]).succeeds().says(&["--delete-data"]);
    assert!(it.has("pvc/disk") && it.has(crd) && !it.has("configmap/a"));
    it.run(&["list"]).says(&["destroyed"]);

    it.objects(&[claim("disk", "")])
        .settle(&["--no-wait"])
        .says(&["No changes"]);
    it.destroy(&["--delete-data"]).succeeds();
    assert!(!it.has("pvc/disk") && !it.has(crd) && !it.has_record());
}

#[test]
fn a_claim_is_replaced_only_with_both_flags() {
    let it = Sandbox::new("reclaimed");
    it.objects(&[claim("disk", "storageClassName: slow")])
        .settle(&["--no-wait"]);
    it.objects(&[claim("disk", "storageClassName: fast")]);
    it.apply(&["--replace", "PersistentVolumeClaim/disk"])
        .fails(&["--delete-data"]);
    it.apply(&["--delete-data"])
        .fails(&["--replace PersistentVolumeClaim/disk"]);
    it.settle(&[
        "--replace",
        "PersistentVolumeClaim/disk",
        "--delete-data",
        "--no-wait",
    ]);
    assert_eq!(it.live("pvc/disk")["spec"]["storageClassName"], "fast");
}

#[test]
fn the_records_namespace_comes_first_and_goes_last() {
    let it = Sandbox::homeless("own-home");
    it.objects(&[config_map("a", "")])
        .apply(&[])
        .fails(&["--create-namespace"]);
    it.objects(&[config_map("a", ""), namespace("own-home")])
        .settle(&[]);
    it.objects(&[config_map("a", "")])
        .settle(&["--delete-data"])
        .says(&["deleting it would delete the release's record"]);
    it.destroy(&["--delete-data"]).succeeds();
    assert!(!it.has("namespace/own-home"));
}

#[test]
fn a_namespace_that_was_only_created_is_no_member() {
    let it = Sandbox::homeless("made-home");
    assert_eq!(
        it.objects(&[config_map("a", "")])
            .changes(&["--create-namespace"]),
        ["create made-home", "create a"]
    );
    assert!(!it.has("namespace/made-home"));
    it.settle(&["--create-namespace"]);
    it.destroy(&["--delete-data"]).succeeds();
    assert_eq!(it.live("namespace/made-home")["status"]["phase"], "Active");
}

#[test]
fn what_is_kept_stays_with_its_namespace_and_can_come_back() {
    let it = Sandbox::homeless("keeping");
    it.objects(&[
        namespace("keeping"),
        annotated(config_map("kept", ""), KEEP),
        config_map("other", ""),
    ])
    .settle(&[]);
    it.destroy(&["--delete-data"])
        .succeeds()
        .says(&["ConfigMap keeping/kept stays", "Namespace keeping stays"]);
    assert!(it.members() == ["kept"] && !it.has_record());
    assert_eq!(it.changes(&[]), ["create other"]);
}

#[test]
fn what_holds_another_release_stays() {
    let it = Sandbox::homeless("landlord");
    it.objects(&[
        namespace("landlord"),
        hat_crd("landlord.example.com", &["v1"]),
    ])
    .settle(&[]);
    it.objects(&[object("landlord.example.com/v1", "Hat", "mine", "")])
        .settle(&["--name", "tenant"]);
    it.destroy(&["--delete-data"])
        .succeeds()
        .says(&["of another release", "no object changed"]);
    assert!(it.has("hats.landlord.example.com/mine"));
}

#[test]
fn a_crd_stays_while_its_objects_are_wanted() {
    let it = Sandbox::new("in-use");
    let hat = object("in-use.example.com/v1", "Hat", "mine", "");
    it.objects(&[hat.clone(), hat_crd("in-use.example.com", &["v1"])])
        .settle(&[]);
    it.objects(&[hat])
        .settle(&["--delete-data"])
        .says(&["deleting it would delete Hat in-use/mine"]);
}

#[test]
fn members_whose_kind_is_gone_leave_the_record() {
    let it = Sandbox::new("kind-gone");
    it.objects(&[
        object("kind-gone.example.com/v1", "Hat", "mine", ""),
        hat_crd("kind-gone.example.com", &["v1"]),
    ])
    .settle(&[]);
    it.kubectl(&["delete", "crd", "hats.kind-gone.example.com"]);
    it.destroy(&[]).succeeds();
    assert!(!it.has_record());
}
