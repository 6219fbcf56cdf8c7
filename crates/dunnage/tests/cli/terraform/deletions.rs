//! What a deletion or a replacement takes along, and objects that delete themselves.

use super::workspace::{Workspace, manifest, resource};
use crate::samples::{annotated, hat_crd, object};
use crate::support::eventually;

fn stateful_set(name: &str, size: &str, arguments: &str) -> String {
    let spec = format!(
        r#"spec = {{
          persistentVolumeClaimRetentionPolicy = {{ whenDeleted = "Delete" }}
          selector = {{ matchLabels = {{ app = "db" }} }}
          template = {{
            metadata = {{ labels = {{ app = "db" }} }}
            spec     = {{ containers = [{{ name = "db", image = "db:1" }}] }}
          }}
          volumeClaimTemplates = [{{
            metadata = {{ name = "data" }}
            spec     = {{ accessModes = ["ReadWriteOnce"], resources = {{ requests = {{ storage = {size:?} }} }} }}
          }}]
        }}"#
    );
    manifest("apps/v1/StatefulSet", "it", &spec, arguments)
        .replace("name = \"it\"", &format!("name = {name:?}"))
}

#[test]
fn a_stateful_set_keeps_its_claims_until_it_is_destroyed() {
    let space = Workspace::new("terraform", "claims");
    let is_owned = |what: &str| space.live(what)["metadata"]["ownerReferences"].is_array();
    let settled = |name: &str| {
        eventually("the set has its Pod and its claim", || {
            is_owned(&format!("pod/{name}-0")) && is_owned(&format!("pvc/data-{name}-0"))
        })
    };
    let uids = || ["statefulset/db", "pod/db-0", "pvc/data-db-0"].map(|what| space.uid(what));
    space
        .write(&stateful_set("db", "1Gi", ""))
        .apply()
        .succeeds();
    settled("db");
    let before = uids();

    space
        .write(&stateful_set("db", "2Gi", "allow_replace = true"))
        .apply()
        .succeeds();
    settled("db");
    space
        .run(&["apply", "-auto-approve", "-replace=dunnage_manifest.it"])
        .succeeds();
    settled("db");
    assert!(uids()[0] != before[0] && uids()[1..] == before[1..]);

    // A set of another name cannot take the Pods over.
    space
        .write(&stateful_set("renamed", "2Gi", ""))
        .apply()
        .succeeds();
    eventually("the old Pod is gone", || !space.has("pod/db-0"));
    let claim = space.live("pvc/data-db-0")["metadata"].take();
    assert!(claim["uid"] == before[2] && claim["deletionTimestamp"].is_null());

    settled("renamed");
    space
        .run(&["plan", "-destroy"])
        .succeeds()
        .says(&["also deletes", "data-renamed-0"]);
    space.destroy();
    eventually("the claim is gone", || !space.has("pvc/data-renamed-0"));
}

#[test]
fn a_replacement_takes_no_objects_along_unasked() {
    let space = Workspace::new("terraform", "along");
    let group = "along.example.com";
    let crd = |arguments: &str| {
        let text = hat_crd(group, &["v1"]);
        let wait = "wait {\ncondition { type = \"Established\" }\n}";
        resource(
            "dunnage_manifest",
            "crd",
            &format!("manifest = yamldecode({text:?})\n{wait}\n{arguments}"),
        )
    };
    let hat = object(&format!("{group}/v1"), "Hat", "bowler", "");
    let replace = || space.run(&["apply", "-auto-approve", "-replace=dunnage_manifest.crd"]);
    space.write(&crd("")).apply().succeeds();
    space.kubectl_with(&["create"], &hat);
    replace().fails(&["cannot be replaced", "allow_replace"]);
    // Terraform does not tell a provider of a tainted resource until it deletes it.
    space.run(&["taint", "dunnage_manifest.crd"]).succeeds();
    space
        .apply()
        .fails(&["cannot be replaced", "allow_replace"]);

    space.kubectl_with(&["apply"], &annotated(hat, "helm.sh/resource-policy: keep"));
    space
        .write(&crd("allow_replace = true"))
        .apply()
        .fails(&["bowler"]);
    assert!(space.has(&format!("hats.{group}/bowler")));
    space.kubectl(&[
        "annotate",
        &format!("hats.{group}/bowler"),
        "helm.sh/resource-policy-",
    ]);
    space.apply().succeeds();
    assert!(!space.has(&format!("hats.{group}/bowler")));
}

#[test]
fn a_job_that_removed_itself_stays_done_only_if_it_succeeded() {
    let space = Workspace::new("terraform", "ttl");
    let job = |image: &str, timeout: &str| {
        let pod = format!(
            "restartPolicy = \"Never\", containers = [{{ name = \"a\", image = {image:?} }}]"
        );
        let spec = format!(
            "spec = {{ ttlSecondsAfterFinished = 0, backoffLimit = 0, template = {{ spec = {{ {pod} }} }} }}"
        );
        let wait = format!(
            "wait {{\ncondition {{ type = \"Complete\" }}\n}}\ntimeouts {{ update = {timeout:?} }}"
        );
        manifest("batch/v1/Job", "seed", &spec, &wait)
    };
    let is_gone = || eventually("the Job has removed itself", || !space.has("job/seed"));
    space
        .write(&job("always-fails", "1m"))
        .apply()
        .fails(&["Job", "failed"]);
    is_gone();
    space
        .write(&job("seed:1", "1m"))
        .apply()
        .succeeds()
        .says(&["1 added"]);
    is_gone();
    space.plan().succeeds();

    let uid = |state: String| {
        serde_json::from_str::<serde_json::Value>(&state).unwrap()["resources"][0]["instances"][0]["attributes"]["object"]["value"]["metadata"]["uid"].take()
    };
    let first = uid(space.state());
    space.write(&job("seed:1", "2m")).apply().succeeds();
    assert!(first.is_string() && uid(space.state()) == first);
    space.write(&job("seed:2", "2m")).apply().succeeds();
    assert_ne!(uid(space.state()), first);
}
