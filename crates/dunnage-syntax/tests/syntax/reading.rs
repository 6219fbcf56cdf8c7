use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Node, Sources, Span, Value, has_errors, json};
use dunnage_testkit::random;
use dunnage_testkit::{folder, run, tool};

use crate::oracle::{assert_agree, helm, jumble};

#[rustfmt::skip]
pub const SCALARS: &[&str] = &[
    "", "~", "null", "Null", "nULL", "y", "N", "yes", "No", "ON", "off", "oN", "true", "True", "tRUE", "=", "<<",
    "0", "-0", "+1", "007", "0644", "089", "0o17", "0x1F", "-0x1f", "0b101", "-0b11", "0b-1", "0x", "1_000", "_1", "1_",
    "1.", ".5", "-.5", "1.0", "1e3", "1E-3", "1e+06", "1e", "1e400", "._5", "1_0.0_1", "0x1p3", "1.2.3", "inf", ".Nan",
    "9223372036854775807", "9223372036854775808", "18446744073709551616", "-9223372036854775809", "123456789e20",
    "1:30", "190:20:30.15", "2001-01-01", "2001-1-1", "2001-02-30", "2001-12-14t21:59:43.10-05:00",
    "2001-12-14 21:59:43.10", "500m", "1Gi", "a#b", "a:b", "-a", "?a", ":a", "a b", "é", "😀", "http://a/b?c=d",
];

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "\"b\"# c", "[b]# c", "|# c\n  text", "[a,\n\tb]", "[-, x]", r#""\'""#, "{b:}", "{b}", "{a: 1,}", "[a: 1, ? b]",
    "'it''s\n  folded\n\n  twice'", r#""\x41\u00e9\U0001F600\e\0\N\_\L""#, "\"a \\\n  b\"", "\"under\nindented\"",
    "|\n  a\n   b\n\n", "|+\n  a\n\n", "|-\n\n  a\n", "|2\n    a\n  b", ">\n  a\n  b\n\n  c\n   d\n  e\n", ">-\n  a\n# c",
    "plain\n  goes on\n\n  and on # c", "\n- a\n- - b\n  - c\n- d: 1\n  e: 2", "\n  ? a\n  : b\n  ? c",
    "!!str 1", "!!int '1'", "!!float 1", "!!binary aGk=", "!custom a", "!!map {a: 1}", "!!null ''",
    "[&a x, *a, &a z, *a]", "\n  base: &b {x: 1, z: 2}\n  own:\n    <<: *b\n    x: 3",
    "\n  a: &a {x: 1}\n  b: &b {x: 2, z: 2}\n  c: {<<: [*a, *b]}", "\n  a: &a {x: 1}\n  b: {x: 2, <<: *a}",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n ", "\n  ", "\n  ", "\n    ", "\r\n", "\r", " ", " ", "\t", "a", "b", "c: ", "d:", ": ", ":", "- ", "- ", "-",
    "? ", "?", "[", "]", "{", "}", ",", ", ", "'", "\"", "\\", "#", " #", "|", ">", "+", "2", "&x ", "*x", "&z", "*z ",
    "<<: ", "!", "!!str ", "!!int ", "%", "@", "...", "1", "0", ".", "_", "e", "~", "no", "é", "\u{85}", "\u{2028}", "\u{a0}",
];

/// Helm's JSON has only floats.
fn with_floats(node: &Node) -> Node {
    match &node.value {
        Value::Int(number) => (*number as f64).into(),
        Value::List(items) => items.iter().map(with_floats).collect::<Vec<_>>().into(),
        Value::Map(map) => {
            let mut entries: Vec<_> = map
                .entries()
                .iter()
                .map(|(key, node)| (key.clone(), with_floats(node)))
                .collect();
            entries.sort_by(|a, b| a.0.name.cmp(&b.0.name));
            dunnage_syntax::Map::from_distinct(entries).into()
        }
        _ => node.clone(),
    }
}

/// Gives how many of the texts are valid.
fn compare_with_helm(texts: Vec<String>) -> usize {
    let shown = |node: &Node| json::to_string(&with_floats(node));
    let ours = |text: &str| {
        let sources = Sources::new();
        let parsed = yaml::parse(
            text,
            sources.add("case", text).unwrap().span(),
            Dialect::Kubectl,
        );
        assert!(
            parsed
                .diagnostics
                .iter()
                .all(|it| it.report(&sources).place().is_some()),
            "{text:?}"
        );
        (!has_errors(&parsed.diagnostics)).then(|| {
            parsed
                .documents
                .first()
                .map_or(Some("{}".into()), |it| it.as_map().map(|_| shown(it)))
        })?
    };
    let theirs = helm("{{ fromYaml . | toJson }}", &texts)
        .into_iter()
        .map(|answer| {
            let node = json::parse(&answer, Span::NONE).unwrap();
            node.get("Error").is_none().then(|| {
                if node.is_null() {
                    "{}".into()
                } else {
                    shown(&node)
                }
            })
        });
    let cases: Vec<_> = texts
        .iter()
        .zip(theirs)
        .map(|(text, theirs)| (text.clone(), ours(text), theirs))
        .collect();
    let valid = cases.iter().filter(|case| case.2.is_some()).count();
    assert_agree(cases);
    valid
}

fn documents() -> Vec<String> {
    SCALARS
        .iter()
        .chain(VALUES)
        .map(|value| format!("k: {value}\n"))
        .collect()
}

#[test]
fn listed_values_and_keys_read_as_in_helm() {
    assert_eq!(compare_with_helm(documents()), SCALARS.len() + VALUES.len());
    compare_with_helm(
        SCALARS
            .iter()
            .flat_map(|it| [format!("{it}: v"), format!("k: [{it}, {{{it}: v}}]")])
            .collect(),
    );
}

#[test]
fn random_texts_read_as_in_helm() {
    let mut random = random();
    let texts = (0..20_000).map(|index| {
        ["k: ", "k:\n  ", "k: [", "k:\n- "][index % 4].to_owned() + &jumble(&mut random, PIECES, 10)
    });
    assert!(compare_with_helm(texts.collect()) > 4000);
}

#[test]
fn damaged_documents_read_as_in_helm() {
    let mut random = random();
    let texts = (0..20_000).map(|_| {
        let [first, second] = [(); 2].map(|()| VALUES[random.usize(..VALUES.len())]);
        let mut text = format!(
            "k: {first}\nl:\n  - m: {}\n",
            second.replace('\n', "\n    ")
        );
        for _ in 0..random.usize(1..3) {
            let start = text.floor_char_boundary(random.usize(2..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..3));
            text.replace_range(start..end, &jumble(&mut random, PIECES, 1));
        }
        text
    });
    assert!(compare_with_helm(texts.collect()) > 4000);
}

#[test]
fn random_numbers_read_as_in_helm() {
    let mut random = random();
    let pieces = [
        "0", "0", "1", "7", "9", "12345678", "-", "+", ".", "_", "e", "E", "x", "b", "o", "f", ":",
    ];
    assert!(
        compare_with_helm(
            (0..10_000)
                .map(|_| format!("k: {}", jumble(&mut random, &pieces, 6)))
                .collect()
        ) > 8000
    );
}

#[test]
fn listed_values_and_random_blocks_read_as_in_kustomize() {
    let mut random = random();
    let mut documents = documents();
    // On its way out kustomize turns a null with no text in brackets into "", and U+0085 into a
    // space.
    documents.retain(|text| {
        !["{b:}", "{b}", "? b]", "\\N"]
            .iter()
            .any(|quirk| text.contains(quirk))
    });
    let lines = [
        "  a\n", "  b c\n", "    d\n", "\n", "  e \n", "  😀\n", "  f\tg\n",
    ];
    documents.extend((0..300).map(|index| {
        format!(
            "k: {}\n{}l: end\n",
            [">2", ">2-", ">2+", "|2"][index % 4],
            jumble(&mut random, &lines, 5)
        )
    }));
    let heading = |index| {
        format!("apiVersion: example.com/v1\nkind: Case\nmetadata: {{name: case-{index}}}\n")
    };
    let texts: Vec<String> = documents
        .into_iter()
        .enumerate()
        .map(|(index, text)| heading(index) + &text)
        .collect();
    let root = folder(&[
        (
            "kustomization.yaml",
            "resources: [cases.yaml]\nsortOptions: {order: fifo}",
        ),
        ("cases.yaml", &texts.join("---\n")),
    ]);
    let built = run(tool("kustomize").arg("build").arg(root.path()), "").unwrap();
    let theirs = yaml::parse(&built, Span::NONE, Dialect::Kubectl).documents;
    assert_eq!(theirs.len(), texts.len());
    assert_agree(texts.into_iter().zip(theirs).map(|(text, theirs)| {
        let ours = yaml::parse(&text, Span::NONE, Dialect::Kustomize).documents;
        let shown = |node: &Node| json::to_string(&with_floats(node.get("k").unwrap()));
        (text, ours.first().map(shown), Some(shown(&theirs)))
    }));
}

#[test]
fn json_reads_as_in_helm() {
    let mut random = random();
    let pieces = [
        "[", "]", "{\"a\":", "}", ",", "\"", "\"", "\\", "\\ud83d", "\\ude00", "\\u00e9", "\\/",
        "n", "0", "1", "-", ".", "e", " ", "\t", "\n", "null", "true", "é",
    ];
    let wrappers = [("{\"k\":", "}"), ("{\"k\":\"", "\"}"), ("{\"k\":[", "]}")];
    let texts: Vec<String> = (0..10_000)
        .map(|index| {
            [
                wrappers[index % 3].0,
                &jumble(&mut random, &pieces, 5),
                wrappers[index % 3].1,
            ]
            .concat()
        })
        .collect();
    let read = |text: &str| {
        json::parse(text, Span::NONE)
            .ok()
            .filter(|it| it.get("Error").is_none())
            .map(|it| with_floats(&it))
    };
    let answers = helm("{{ fromJson . | toJson }}", &texts);
    assert!(answers.iter().filter_map(|answer| read(answer)).count() > 2000);
    assert_agree(
        texts
            .iter()
            .zip(answers)
            .map(|(text, answer)| (text.clone(), read(text), read(&answer))),
    );
}
