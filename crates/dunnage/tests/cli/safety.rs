//! Whatever an apply deletes was in its plan, no data goes unasked, and no live generated value
//! changes. `DUNNAGE_TEST_SEED` draws other releases.

use std::collections::{BTreeMap, BTreeSet};

use dunnage_testkit::{Rng, random};
use serde_json::Value;

use crate::samples::*;
use crate::support::Sandbox;

const ROUNDS: usize = 14;
const KEEP: &str = "helm.sh/resource-policy: keep";
const CLAIM: &str = "PersistentVolumeClaim";
const USERS: [&str; 4] = ["ann", "bob", "cy", "di"];

/// The objects that are not being deleted, by kind and name.
type Snapshot = BTreeMap<(String, String), Value>;

fn snapshot(it: &Sandbox) -> Snapshot {
    let list: Value = serde_json::from_str(&it.kubectl(&[
        "get",
        "configmaps,secrets,pvc,statefulsets,jobs",
        "-o",
        "json",
    ]))
    .unwrap();
    let is_live = |item: &&Value| {
        let is_store = ["dunnage/release", "helm.sh/release.v1"]
            .map(Value::from)
            .contains(&item["type"]);
        item["metadata"]["deletionTimestamp"].is_null() && !is_store
    };
    let items = list["items"].as_array().unwrap().iter().filter(is_live);
    items
        .map(|item| (key(&item["kind"], &item["metadata"]["name"]), item.clone()))
        .collect()
}

fn key(kind: &Value, name: &Value) -> (String, String) {
    (kind.as_str().unwrap().into(), name.as_str().unwrap().into())
}

/// Each object is left out, a member or a hook, and may be kept.
fn draw_chart(random: &mut Rng) -> Vec<String> {
    let retention = [
        "",
        "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}",
    ][random.usize(..2)];
    let mut objects = vec![
        config_map("settings", &format!("level: '{}'", random.u8(..3))),
        config_map("extra", ""),
        claim("uploads", ""),
        claim("cache", ""),
        job("migrate", &format!("run:{}", random.u8(..2))),
    ];
    if random.usize(..4) == 0 {
        objects.push([config_map("theirs", ""), claim("theirs", "")][random.usize(..2)].clone());
    }
    let mut templates = vec![config_map("anchor", "")];
    for manifest in objects {
        let keep = if random.usize(..5) == 0 && !manifest.contains("kind: Job") {
            KEEP
        } else {
            ""
        };
        let events = ["pre-install,pre-upgrade", "post-install,post-upgrade"][random.usize(..2)];
        let policy = ["before-hook-creation", "hook-succeeded"][random.usize(..2)];
        match random.usize(..4) {
            0 => {}
            1 => templates.push(hook(
                manifest,
                events,
                &format!("helm.sh/hook-delete-policy: {policy}, {keep}"),
            )),
            _ => templates.push(annotated(manifest, keep)),
        }
    }
    if random.usize(..3) > 0 {
        templates.push(stateful_set(
            "db",
            ["1Gi", "2Gi"][random.usize(..2)],
            retention,
        ));
    }
    let mut users: Vec<&str> = USERS
        .into_iter()
        .filter(|_| random.usize(..3) > 0)
        .collect();
    random.shuffle(&mut users);
    let login = object(
        "v1",
        "Secret",
        "{{ . }}",
        "stringData: {password: '{{ randAlphaNum 20 }}'}",
    );
    templates.push(format!(
        "{{{{ range splitList \",\" \"{}\" | compact }}}}\n---\n{login}\n{{{{ end }}}}",
        users.join(",")
    ));
    templates
}

fn planned_deletions(plan: &Value) -> BTreeSet<(String, String)> {
    let named = |entry: &Value| key(&entry["object"]["kind"], &entry["object"]["name"]);
    let changes = plan["changes"].as_array().unwrap().iter();
    let deletions =
        changes.filter(|change| change["action"] == "delete" || change["action"] == "replace");
    let claims = deletions
        .clone()
        .flat_map(|change| change["cascade"]["claims"].as_array().unwrap());
    let deletes = |hook: &&Value| {
        hook["deletes"]
            .as_object()
            .unwrap()
            .values()
            .any(|deletes| deletes == true)
    };
    let hooks = plan["hooks"].as_array().unwrap().iter().filter(deletes);
    deletions
        .chain(hooks)
        .map(named)
        .chain(claims.map(|claim| key(&CLAIM.into(), &claim["name"])))
        .collect()
}

#[test]
fn random_releases_lose_nothing() {
    let (it, mut random) = (Sandbox::new("safety"), random());
    it.objects(&[config_map("theirs", "x: theirs"), claim("theirs", "")])
        .settle(&["--name", "neighbour", "--no-wait"]);
    let (mut passwords, mut applied) = (BTreeMap::new(), 0);
    for round in 0..ROUNDS {
        let chart = draw_chart(&mut random);
        let deletes_data = random.usize(..4) == 0;
        let mut flags = Vec::from_iter(deletes_data.then_some("--delete-data"));
        if chart
            .iter()
            .any(|manifest| manifest.contains("kind: StatefulSet"))
        {
            flags.extend(["--replace", "StatefulSet/db"]);
        }
        println!("# round {round}, with {flags:?}\n{}", chart.join("\n---\n"));
        let before = snapshot(&it);
        let plan = it
            .chart(&chart)
            .plan(&[&flags[..], &["-o", "json"]].concat());
        it.apply(&[&flags[..], &["--no-wait"]].concat())
            .exits(plan.code.unwrap());
        applied += usize::from(plan.code == Some(0));
        let (planned, after) = (planned_deletions(&plan.json()), snapshot(&it));

        for (key, old) in &before {
            let new = after
                .get(key)
                .filter(|new| new["metadata"]["uid"] == old["metadata"]["uid"]);
            if key.1 == "theirs" {
                assert_eq!(
                    new.map(|new| (&new["metadata"]["labels"], &new["data"])),
                    Some((&old["metadata"]["labels"], &old["data"]))
                );
            }
            if new.is_none() {
                assert!(
                    planned.contains(key),
                    "{key:?} was deleted unplanned: {}",
                    plan.stdout
                );
                assert!(
                    key.0 != CLAIM || deletes_data,
                    "{key:?} was deleted unasked"
                );
                assert!(
                    old["metadata"]["annotations"]["helm.sh/resource-policy"].is_null(),
                    "{key:?} was to be kept"
                );
            }
        }
        for ((_, user), secret) in after.iter().filter(|((kind, _), _)| kind == "Secret") {
            let password = &secret["data"]["password"];
            assert_eq!(
                passwords.entry(user.clone()).or_insert(password.clone()),
                password,
                "{user}'s password changed"
            );
        }
        assert_eq!(
            passwords
                .values()
                .map(Value::to_string)
                .collect::<BTreeSet<_>>()
                .len(),
            passwords.len()
        );
    }
    assert!(
        applied >= ROUNDS / 2,
        "only {applied} releases could be applied"
    );
}
