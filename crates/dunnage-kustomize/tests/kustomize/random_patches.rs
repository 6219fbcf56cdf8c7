//! Random patches of random objects give what kustomize gives. `DUNNAGE_TEST_SEED` draws others.

use dunnage_syntax::has_errors;
use dunnage_testkit::{Rng, random};
use serde_json::{Value, json};

use crate::case::Build;
use crate::oracle::compare;

const CASES: usize = 240;
/// kustomize's time grows with the square of this.
const BATCH: usize = 24;
/// Each takes a run of kustomize to itself.
const REFUSALS_TRIED: usize = 12;

struct Patched {
    object: Value,
    patch: Value,
}

fn build(cases: &[Patched]) -> Build {
    let objects: String = cases
        .iter()
        .map(|case| format!("---\n{}\n", case.object))
        .collect();
    let entry = |case: &Patched| json!({"target": {"name": case.object["metadata"]["name"]}, "patch": case.patch.to_string()});
    let kustomization =
        json!({"resources": ["all.yaml"], "patches": cases.iter().map(entry).collect::<Vec<_>>()});
    Build::of(&[
        ("kustomization.yaml", kustomization.to_string()),
        ("all.yaml", objects),
    ])
}

fn agree(draw: fn(&mut Rng, &str) -> Patched) {
    let mut random = random();
    let (refused, taken): (Vec<_>, Vec<_>) = (0..CASES)
        .map(|number| draw(&mut random, &format!("case{number}")))
        .partition(|case| has_errors(&build(std::slice::from_ref(case)).output.diagnostics));
    assert!(
        taken.len() > CASES / 3,
        "only {} patches apply",
        taken.len()
    );

    let mut failures: Vec<String> = taken
        .chunks(BATCH)
        .filter_map(first_difference)
        .take(2)
        .collect();
    for case in refused.iter().take(REFUSALS_TRIED) {
        let built = build(std::slice::from_ref(case));
        if built.reference().is_ok() {
            failures.push(format!(
                "{}\n{}\nonly dunnage refuses it: {}",
                case.object,
                case.patch,
                built.said()
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn first_difference(cases: &[Patched]) -> Option<String> {
    let problem = compare(&build(cases)).err()?;
    if let [case] = cases {
        return Some(format!("{}\n{}\n{problem}", case.object, case.patch));
    }
    cases
        .chunks(cases.len().div_ceil(2))
        .find_map(first_difference)
        .or(Some(problem))
}

fn pick<T: Clone>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())].clone()
}

const KEYS: [&str; 6] = ["a", "b", "0", "-", "x/y", "~"];

fn tree(random: &mut Rng, depth: usize) -> Value {
    match random.usize(..if depth == 0 { 1 } else { 4 }) {
        0 => pick(
            random,
            &[
                json!(null),
                json!(true),
                json!(0),
                json!(1.5),
                json!(""),
                json!("1"),
                json!("yes"),
            ],
        ),
        1 => (0..random.usize(..4))
            .map(|_| tree(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..4))
            .map(|_| (pick(random, &KEYS), tree(random, depth - 1)))
            .collect(),
    }
}

/// Mostly leads to something in `spec`, or just past it.
fn pointer(random: &mut Rng, spec: &Value) -> (String, Value) {
    let (mut path, mut node) = ("/spec".to_owned(), spec);
    while path == "/spec" || random.usize(..3) > 0 && (node.is_array() || node.is_object()) {
        let step;
        (step, node) = match node {
            Value::Object(map) if !map.is_empty() && random.usize(..5) > 0 => {
                let (key, child) = map.iter().nth(random.usize(..map.len())).unwrap();
                (key.clone(), child)
            }
            Value::Array(items) => {
                let index = random.usize(..=items.len());
                let spellings = [
                    index.to_string(),
                    index.to_string(),
                    "-".into(),
                    "-1".into(),
                ];
                (pick(random, &spellings), &node[index])
            }
            _ => (pick(random, &KEYS).into(), &Value::Null),
        };
        path = format!("{path}/{}", step.replace('~', "~0").replace('/', "~1"));
    }
    (path, node.clone())
}

#[test]
fn json_patches() {
    agree(|random, name| {
        let spec = json!({"a": tree(random, 3), "b": [tree(random, 2), tree(random, 1)]});
        let operation = |random: &mut Rng| {
            let (path, there) = pointer(random, &spec);
            match pick(
                random,
                &["add", "add", "replace", "remove", "move", "copy", "test"],
            ) {
                op @ ("move" | "copy") => {
                    json!({"op": op, "path": path, "from": pointer(random, &spec).0})
                }
                // kustomize crashes when it compares a null in a list.
                "test" if there.is_array() || there.is_object() => {
                    json!({"op": "test", "path": path, "value": 0})
                }
                "test" => json!({"op": "test", "path": path, "value": there}),
                "remove" => json!({"op": "remove", "path": path}),
                op => json!({"op": op, "path": path, "value": tree(random, 2)}),
            }
        };
        let patch = (0..random.usize(1..4)).map(|_| operation(random)).collect();
        let object = json!({"apiVersion": "example.com/v1", "kind": "Hat", "metadata": {"name": name}, "spec": spec});
        Patched { object, patch }
    });
}

/// Draws a Deployment, or a patch of one, which also has nulls and directives.
struct Drawing<'a> {
    random: &'a mut Rng,
    is_patch: bool,
}

impl Drawing<'_> {
    fn one_in(&mut self, odds: usize) -> bool {
        self.random.usize(..odds) == 0
    }

    fn word(&mut self) -> Value {
        pick(self.random, &["a", "b", "c"]).into()
    }

    fn words(&mut self) -> Value {
        (0..self.random.usize(..3)).map(|_| self.word()).collect()
    }

    /// Keeps most of the fields, and always the `key`.
    fn some_of(&mut self, mut fields: Value, key: &str) -> Value {
        let map = fields.as_object_mut().unwrap();
        map.retain(|name, value| {
            // Nobody writes a null merge key, and what kustomize makes of one is not copied.
            if name != key && name != "protocol" && self.is_patch && self.one_in(10) {
                *value = Value::Null;
            }
            name == key || !self.one_in(4)
        });
        if self.is_patch && self.one_in(6) {
            map.insert(
                "$patch".into(),
                pick(self.random, &["delete", "replace", "merge"]).into(),
            );
        }
        fields
    }

    fn list(&mut self, key: &str, item: fn(&mut Self) -> Value) -> Value {
        let mut items = Vec::new();
        for _ in 0..self.random.usize(..4) {
            let fields = item(self);
            items.push(self.some_of(fields, key));
        }
        if self.is_patch
            && items
                .iter()
                .all(|item: &Value| item.get("$patch").is_none())
            && self.one_in(8)
        {
            items.push(json!({"$patch": "replace"}));
        }
        items.into()
    }

    fn container(&mut self) -> Value {
        let env = self.list("name", |it| json!({"name": it.word(), "value": it.word()}));
        let ports = self.list("containerPort", |it| {
            let protocol = pick(it.random, &["TCP", "UDP"]);
            json!({"containerPort": it.random.u16(53..55), "protocol": protocol, "name": it.word()})
        });
        json!({"name": self.word(), "image": self.word(), "args": self.words(), "env": env, "ports": ports})
    }

    fn deployment(&mut self, name: &str) -> Value {
        let selector = json!({"a": self.word(), "b": self.word()});
        let pod = json!({
            "containers": self.list("name", Self::container),
            "volumes": self.list("name", |it| json!({"name": it.word(), "emptyDir": {}, "secret": {"secretName": it.word()}})),
            "tolerations": self.list("key", |it| json!({"key": it.word(), "value": it.word()})),
            "nodeSelector": self.some_of(selector, ""),
        });
        let metadata = json!({"name": name, "finalizers": self.words()});
        let spec = json!({"replicas": self.random.u8(..3), "template": {"spec": self.some_of(pod, "containers")}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
    }
}

#[test]
fn strategic_merge_patches() {
    agree(|random, name| {
        let [object, patch] =
            [false, true].map(|is_patch| Drawing { random, is_patch }.deployment(name));
        Patched { object, patch }
    });
}
