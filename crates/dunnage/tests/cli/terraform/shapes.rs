//! Arbitrary values go through create, read and update. Terraform itself is the judge of
//! consistency. `DUNNAGE_TEST_SEED` gives other values.

use dunnage_testkit::Rng;
use serde_json::{Map, Value, json};

use super::workspace::{Workspace, late, manifest};
use crate::samples::hat_crd;

const OBJECTS: usize = 24;
const KEYS: [&str; 8] = ["a", "b", "name", "value", "type", "a.b/c", "ключ", "0"];
const TEXTS: [&str; 10] = [
    "",
    "a",
    "7",
    "0.5",
    "true",
    "null",
    "500m",
    "two\nlines",
    "${x} %{y} \"q\" \\",
    "日本 🚢",
];
const NUMBERS: [&str; 9] = [
    "0",
    "1",
    "-1",
    "0.1",
    "-2.5",
    "0.000001",
    "123456.789",
    "9007199254740993",
    "-9223372036854775808",
];

under_both!(any_shape_survives_create_read_and_update);

/// An expression, and what the server should come to hold for it.
struct Shape {
    hcl: String,
    json: Value,
}

fn quoted(text: &str) -> String {
    json!(text)
        .to_string()
        .replace("${", "$${")
        .replace("%{", "%%{")
}

fn text(random: &mut Rng) -> Shape {
    let text = random.choice(TEXTS).unwrap();
    Shape {
        hcl: quoted(text),
        json: text.into(),
    }
}

fn list(items: Vec<Shape>) -> Shape {
    let hcl = format!(
        "[{}]",
        items
            .iter()
            .map(|item| item.hcl.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    );
    Shape {
        hcl,
        json: items.into_iter().map(|item| item.json).collect(),
    }
}

/// The map is free-form, so a null in it reaches the server.
fn map(random: &mut Rng, mut value: impl FnMut(&mut Rng) -> Shape) -> Shape {
    let (mut entries, mut json, size) = (Vec::new(), Map::new(), random.usize(0..5));
    for key in random.choose_multiple(KEYS, size) {
        let value = value(random);
        entries.push(format!("{} = {}", quoted(key), value.hcl));
        json.insert(key.to_owned(), value.json);
    }
    Shape {
        hcl: format!("{{ {} }}", entries.join(", ")),
        json: json.into(),
    }
}

fn shape(random: &mut Rng, depth: usize) -> Shape {
    let call = |function: &str, shape: Shape| Shape {
        hcl: format!("{function}({})", shape.hcl),
        ..shape
    };
    let size = random.usize(0..4);
    let shape = match random.usize(if depth == 0 { 0..5 } else { 0..14 }) {
        0 => Shape {
            hcl: random
                .choice(["null", "tostring(null)", "tolist(null)"])
                .unwrap()
                .into(),
            json: Value::Null,
        },
        1 => Shape {
            hcl: (size > 1).to_string(),
            json: (size > 1).into(),
        },
        2 => random
            .choice(NUMBERS)
            .map(|number| Shape {
                hcl: number.into(),
                json: number.parse().unwrap(),
            })
            .unwrap(),
        3 | 4 => text(random),
        5 => call("tolist", list((0..size).map(|_| text(random)).collect())),
        6 => call("toset", list(vec![text(random)])),
        7 => call("tomap", map(random, text)),
        8..=10 => list((0..size).map(|_| shape(random, depth - 1)).collect()),
        _ => map(random, |random| shape(random, depth - 1)),
    };
    match random.usize(0..16) {
        0 => Shape {
            hcl: format!("[{}][terraform_data.late.output * 0]", shape.hcl),
            ..shape
        },
        1 => call("sensitive", shape),
        _ => shape,
    }
}

/// Others may have added keys.
fn holds(live: &Value, wanted: &Value) -> bool {
    match wanted.as_object() {
        Some(entries) => {
            live.is_object() && entries.iter().all(|(key, value)| holds(&live[key], value))
        }
        None => live == wanted,
    }
}

fn any_shape_survives_create_read_and_update(program: &'static str) {
    let (space, group) = (
        Workspace::new(program, "shapes"),
        format!("{program}.example.com"),
    );
    // Each program meets other values.
    let mut random = Rng::with_seed(dunnage_testkit::random().u64(..) ^ program.len() as u64);
    let mut draw = || {
        (0..OBJECTS)
            .map(|_| map(&mut random, |random| shape(random, 3)))
            .collect::<Vec<_>>()
    };
    let hats = || {
        serde_json::from_str::<Value>(&space.kubectl(&[
            "get",
            &format!("hats.{group}"),
            "-o",
            "json",
        ]))
        .unwrap()
    };
    let name = |index: usize| format!("hat-{index:02}");
    let expect = |shapes: &[Shape], is_exact: bool| {
        let live = hats()["items"].take();
        for (index, shape) in shapes.iter().enumerate() {
            let spec = &live[index]["spec"];
            assert!(
                holds(spec, &shape.json) && (!is_exact || *spec == shape.json),
                "{}\nis {spec}",
                shape.hcl
            );
        }
    };
    space.kubectl_with(&["apply"], &hat_crd(&group, &["v1"]));
    space.kubectl(&[
        "wait",
        "--for=condition=Established",
        &format!("crd/hats.{group}"),
    ]);

    let mut shapes = Vec::new();
    for round in 0..3 {
        shapes = draw();
        let resource = |(index, shape): (usize, &Shape)| {
            manifest(
                &format!("{group}/v1/Hat"),
                &name(index),
                &format!("spec = {}", shape.hcl),
                "",
            )
        };
        space
            .write(
                &(late(&round.to_string())
                    + &shapes.iter().enumerate().map(resource).collect::<String>()),
            )
            .settle();
        expect(&shapes, true);
    }

    let mut edited = hats();
    for (hat, shape) in edited["items"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .zip(draw())
    {
        hat["spec"] = shape.json;
    }
    space.kubectl_with(&["replace"], &edited.to_string());
    space.settle();
    expect(&shapes, false);
}
