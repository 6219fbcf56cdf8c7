//! Whatever was applied or edited before, an apply leaves just the wanted members and an empty
//! plan. `DUNNAGE_TEST_SEED` draws other releases.

use std::collections::BTreeSet;

use dunnage_testkit::{Rng, random};
use serde_json::Value;

use crate::support::Sandbox;

const ROUNDS: usize = 6;
const COPIES: usize = 2;
/// A Pod template, the metadata of all objects, a CRD, and then the objects. `«a¦b»` is a choice.
const TEMPLATES: &str = include_str!("convergence.txt");
const KINDS: &str = "configmaps,secrets,serviceaccounts,services,limitranges,resourcequotas,deployments,statefulsets,\
    daemonsets,cronjobs,roles,rolebindings,horizontalpodautoscalers,poddisruptionbudgets,networkpolicies,ingresses,\
    kites.convergence.example.com";

/// Each is a kind, and the arguments with which kubectl edits an object of it.
const EDITS: [(&str, &[&str]); 13] = [
    ("", &["delete"]),
    ("", &["label", "--overwrite", "tier=edited"]),
    ("", &["label", "tier-"]),
    ("", &["annotate", "--overwrite", "stranger=edited"]),
    (
        "ConfigMap",
        &[
            "patch",
            "-p",
            r#"{"data": {"a": "edited", "stranger": "edited"}}"#,
        ],
    ),
    (
        "Secret",
        &["patch", "-p", r#"{"stringData": {"a": "edited"}}"#],
    ),
    (
        "Service",
        &[
            "patch",
            "-p",
            r#"{"spec": {"selector": {"app": "edited"}}}"#,
        ],
    ),
    ("Deployment", &["scale", "--replicas=0"]),
    ("Deployment", &["rollout", "restart"]),
    (
        "StatefulSet",
        &[
            "patch",
            "-p",
            r#"{"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "edited"}]}}}}"#,
        ],
    ),
    ("DaemonSet", &["set", "env", "--env=A=edited"]),
    ("Role", &["patch", "-p", r#"{"rules": []}"#]),
    (
        "Kite",
        &[
            "patch",
            "--type=merge",
            "-p",
            r#"{"spec": {"size": 99, "tails": [{"name": "edited"}]}}"#,
        ],
    ),
];

/// Makes each choice, the innermost first.
fn draw(random: &mut Rng, template: &str) -> String {
    let mut text = template.to_owned();
    while let Some((before, after)) = text.split_once('»') {
        let (before, options) = before.rsplit_once('«').unwrap();
        let options: Vec<&str> = options.split('¦').collect();
        text = [before, options[random.usize(..options.len())], after].concat();
    }
    text
}

struct Slot {
    kind: String,
    name: String,
    template: String,
    /// None while it is out of the release.
    manifest: Option<String>,
}

fn members(it: &Sandbox) -> BTreeSet<(String, String)> {
    let list = it.kubectl(&[
        "get",
        KINDS,
        "-l",
        "applyset.kubernetes.io/part-of",
        "-o",
        "json",
    ]);
    let list: Value = serde_json::from_str(&list).unwrap();
    let live = list["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["metadata"]["deletionTimestamp"].is_null());
    live.map(|item| {
        [&item["kind"], &item["metadata"]["name"]]
            .map(|text| text.as_str().unwrap().to_owned())
            .into()
    })
    .collect()
}

#[test]
fn random_releases_converge() {
    let (it, mut random) = (Sandbox::new("convergence"), random());
    let documents: Vec<&str> = TEMPLATES.split("---\n").collect();
    let [pod, metadata, crd, templates @ ..] = &documents[..] else {
        panic!("too few templates")
    };
    let mut slots = Vec::new();
    for template in templates {
        let kind = template
            .lines()
            .find_map(|line| line.strip_prefix("kind: "))
            .unwrap();
        for name in (0..COPIES).map(|copy| format!("{}-{copy}", kind.to_lowercase())) {
            let template = format!("{metadata}{template}")
                .replace("POD", pod)
                .replace("NAME", &name);
            slots.push(Slot {
                kind: kind.into(),
                name,
                template,
                manifest: None,
            });
        }
    }

    for round in 0..ROUNDS {
        for slot in &mut slots {
            match random.usize(..6) {
                0 => slot.manifest = None,
                1 | 2 if round > 0 => {}
                _ => slot.manifest = Some(draw(&mut random, &slot.template)),
            }
        }
        let present: Vec<&Slot> = slots
            .iter()
            .filter(|slot| slot.manifest.is_some())
            .collect();
        let mut manifests: Vec<&str> = present
            .iter()
            .filter_map(|slot| slot.manifest.as_deref())
            .collect();
        let crd = draw(&mut random, crd);
        manifests.push(&crd);
        random.shuffle(&mut manifests);
        println!("# round {round}\n{}", manifests.join("---\n"));
        it.objects(&manifests).settle(&["--no-wait"]);
        assert_eq!(
            members(&it),
            present
                .iter()
                .map(|slot| (slot.kind.clone(), slot.name.clone()))
                .collect()
        );

        for slot in random.choose_multiple(present.iter(), 5) {
            let mut edits: Vec<_> = EDITS
                .iter()
                .filter(|(kind, _)| *kind == slot.kind)
                .collect();
            edits.push(&EDITS[random.usize(..4)]);
            let (_, edit) = edits[random.usize(..edits.len())];
            let object = format!("{}/{}", slot.kind, slot.name);
            let verbs = if matches!(edit[0], "rollout" | "set") {
                2
            } else {
                1
            };
            let arguments = [&edit[..verbs], &[object.as_str()], &edit[verbs..]].concat();
            println!("# kubectl {}", arguments.join(" "));
            it.kubectl(&arguments);
        }
    }

    it.destroy(&[]).succeeds();
    assert_eq!(members(&it), BTreeSet::new());
}
