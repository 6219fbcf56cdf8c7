use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Map, Node, Span, Value, json};
use dunnage_testkit::{Rng, random};

use crate::oracle::{assert_agree, helm, jumble};
use crate::reading::SCALARS;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", " ", " ", "\n", "\n", "\t", "\r", "a", "B", "_", "0", "1", "10", ":", "#", "-", "---", "...", "?", ",", "[", "{", "&", "*",
    "!", "|", ">", "'", "\"", "\\", "%", "@", "<", "é", "中", "😀", "\0", "\x1b", "\u{a0}", "\u{2028}", "\u{feff}",
    "a few plain words that make a line long enough to fold",
];

fn text(random: &mut Rng, pieces: &[&str]) -> String {
    match random.usize(..4) {
        0 => SCALARS[random.usize(..SCALARS.len())].into(),
        1 => jumble(
            random,
            &[" ", " ", "word", "several more words", "'", ": ", "é"],
            30,
        ),
        _ => jumble(random, pieces, 6),
    }
}

fn tree(random: &mut Rng, pieces: &[&str], depth: usize) -> Node {
    match random.usize(..if depth == 0 { 8 } else { 14 }) {
        0 => [Value::Null, true.into(), false.into()][random.usize(..3)]
            .clone()
            .into(),
        1 => (random.i64(..) >> random.u32(..64)).into(),
        2 => {
            let number = format!("{}e{}", random.i32(-999..999), random.i32(-25..25));
            json::parse(&number, Span::NONE).unwrap()
        }
        3..8 => text(random, pieces).into(),
        8..10 => (0..random.usize(..4))
            .map(|_| tree(random, pieces, depth - 1))
            .collect::<Vec<_>>()
            .into(),
        _ => (0..random.usize(..3))
            .map(|_| (text(random, pieces), tree(random, pieces, depth - 1)))
            .collect::<Map>()
            .into(),
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut random = random();
    let pieces = [PIECES, &["\u{85}", "\x7f", "\u{9f}", "\u{ffff}"]].concat();
    let trees: Vec<Node> = (0..10_000)
        .map(|_| Map::from_iter([("k", tree(&mut random, &pieces, 3))]).into())
        .collect();
    let texts: Vec<String> = trees.iter().map(yaml::to_string).collect();
    for (tree, text) in trees.iter().zip(&texts) {
        for dialect in [Dialect::Kubectl, Dialect::Kustomize] {
            let parsed = yaml::parse(text, Span::NONE, dialect);
            assert_eq!(
                (&parsed.documents[..], &parsed.diagnostics[..]),
                (std::slice::from_ref(tree), &[][..]),
                "{text}"
            );
        }
        assert_eq!(
            &json::parse(&json::to_string_pretty(tree), Span::NONE).unwrap(),
            tree
        );
    }
    let pairs: Vec<String> = trees
        .iter()
        .zip(&texts)
        .map(|(tree, text)| format!("{}\n{text}", json::to_string(tree)))
        .collect();
    let answers = helm(
        r#"{{ $p := splitn "\n" 2 . }}{{ deepEqual (fromJson $p._0) (fromYaml $p._1) }}"#,
        &pairs,
    );
    assert_agree(
        texts
            .into_iter()
            .zip(answers)
            .map(|(text, answer)| (text, "true".into(), answer)),
    );
}

/// As Helm has values that it read from a file: every number is a float.
fn as_in_helm(node: &mut Node) {
    if let Value::Int(number) = node.value {
        node.value = Value::Float(number as f64);
    }
    node.as_list_mut()
        .into_iter()
        .flatten()
        .for_each(as_in_helm);
    node.as_map_mut()
        .into_iter()
        .flat_map(Map::iter_mut)
        .for_each(|(_, child)| as_in_helm(child));
}

fn compare(function: &str, write: fn(&Node) -> String, mut trees: Vec<Node>) {
    let texts: Vec<String> = trees
        .iter()
        .map(|tree| format!("{{\"k\": {}}}", json::to_string(tree)))
        .collect();
    let answers = helm(&format!("{{{{ (fromJson .).k | {function} }}}}"), &texts);
    trees.iter_mut().for_each(as_in_helm);
    let ours = trees
        .iter()
        .map(write)
        .map(|text| text.strip_suffix('\n').unwrap_or(&text).to_owned());
    assert_agree(
        texts
            .into_iter()
            .zip(ours)
            .zip(answers)
            .map(|((text, ours), theirs)| (text, ours, theirs)),
    );
}

fn trees() -> Vec<Node> {
    let mut random = random();
    let key = |random: &mut Rng| {
        jumble(
            random,
            &["a", "B", "_", "-", ".", "0", "00", "1", "2", "10", "é"],
            4,
        )
    };
    let mut trees: Vec<Node> = (0..10_000).map(|_| tree(&mut random, PIECES, 3)).collect();
    // With three keys go-yaml's order can have a cycle, and then its output changes from run to
    // run.
    trees.extend((0..5000).map(|_| {
        Node::from(Map::from_iter([
            (key(&mut random), true),
            (key(&mut random), false),
        ]))
    }));
    trees
}

#[test]
fn to_yaml_is_helms_byte_for_byte() {
    compare("toYaml", yaml::to_go_string, trees());
}

#[test]
fn to_yaml_pretty_is_helms_byte_for_byte() {
    compare("toYamlPretty", yaml::to_go_pretty_string, trees());
}

#[test]
fn many_keys_are_sorted_as_in_helm() {
    let keys = "a10 a2 a B _x z-1 z.1 Z 10 9 a/b a_b ab aB".split(' ');
    compare(
        "toYaml",
        yaml::to_go_string,
        vec![keys.map(|key| (key, true)).collect::<Map>().into()],
    );
}
