use dunnage_syntax::{Node, Sources, Span, has_errors, json};
use dunnage_testkit::{folder, run, tool};

const A: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const B: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n";
const J: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "j"}}"#;

fn ours(bytes: &[u8]) -> Option<Vec<Node>> {
    let manifests = crate::read(&Sources::new(), bytes);
    (!has_errors(&manifests.diagnostics)).then(|| {
        manifests
            .objects
            .into_iter()
            .map(|object| object.root)
            .collect()
    })
}

fn theirs(bytes: &[u8]) -> Option<Vec<Node>> {
    let folder = folder(&[("a.yaml", bytes)]);
    let args = "patch --local --type=json --patch=[] --filename=a.yaml --output=json".split(' ');
    let output = run(
        tool("kubectl")
            .args(args)
            .current_dir(&folder)
            .env("KUBECONFIG", "none"),
        "",
    )
    .ok()?;
    Some(
        json::Stream::new(&output, Span::NONE)
            .map(Result::unwrap)
            .collect(),
    )
}

/// Each text must give that many objects, the same as kubectl's, or with `None` be refused by both.
#[track_caller]
fn compare(cases: &[(Option<usize>, String)]) {
    let differences = cases.iter().filter_map(|(count, text)| {
        let (ours, theirs) = (ours(text.as_bytes()), theirs(text.as_bytes()));
        let is_right = ours == theirs && ours.as_ref().map(Vec::len) == *count;
        let shown =
            |objects: Option<Vec<Node>>| objects.map(|objects| json::to_string(&objects.into()));
        (!is_right).then(|| {
            format!(
                "{text:?}\n    ours {:?}\n  theirs {:?}\n",
                shown(ours),
                shown(theirs)
            )
        })
    });
    let differences: String = differences.collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn documents_are_cut_alike() {
    compare(&[
        (
            Some(2),
            format!("# title\n---\n---\n{A}--- # next\n\n# nothing\n---   \n{B}...\n---"),
        ),
        (Some(2), format!("{A}---#c\nnull\n---\n~\n---\n{B}")),
        (Some(1), format!("{A}...\n{B}")),
        (
            Some(1),
            format!("  {}{B}", A.replace('\n', "\n  ").trim_end_matches(' ')),
        ),
        (Some(1), format!("{A}data:\n  a: |\n    ---\n    b")),
        (
            Some(2),
            format!("{A}data:\n  a: |+\n    b\n\n---\n{B}data:\n  a: |+\n    b\n\n"),
        ),
        (Some(2), format!("{A}---\n{J}")),
        (None, format!("{A}--- {J}")),
        (None, format!("{A}----\n{B}")),
        (None, format!("%YAML 1.1\n---\n{A}")),
        (None, format!("{A}data: {{a: \"one\n---\ntwo\"}}")),
        (None, format!("{A}data: &d {{}}\n---\n{B}data: *d")),
        (None, format!("{A}---\ntext")),
        (None, format!("{A}---\n{{}}")),
        (None, format!("- {J}")),
    ]);
}

#[test]
fn json_is_read_alike() {
    let with = |field: &str| J.replacen('{', &format!("{{{field}, "), 1);
    compare(&[
        (Some(3), format!("\n {J}{J}\r\n\t{J}")),
        (Some(2), format!("{J}\n---\n{A}")),
        (Some(2), format!("{J}\n---\n{J}\n")),
        (Some(1), format!("{J} # comment\n")),
        (
            Some(1),
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: flow},}".into(),
        ),
        (
            Some(1),
            with(
                r#""a": ["\/\ud83d\ude00", 1.0, 1e3, 0.5, 9007199254740993, null], "b": 1, "b": 2"#,
            ),
        ),
        (Some(1), with("\"a\": yes")),
        (Some(2), format!("{J}\nnull\n{J}")),
        (None, format!("{J}\n{J}\n---\n{A}")),
        (None, format!("[{J}]")),
        (None, with("\"a\": 1e999")),
        (None, J[..J.len() - 1].into()),
    ]);
}

#[test]
fn values_are_read_alike() {
    let scalars = "[yes, No, on, y, ~, 0644, 089, 0x1F, 1_000, 1e3, 1.0, .5, 1:30, 2001-01-01, 9007199254740993, 1e30]";
    compare(&[
        (
            Some(1),
            format!("{A}x: {scalars}\nkeys: {{on: 1, 010: 2, 1.50: 3}}"),
        ),
        (
            Some(1),
            format!(
                "{A}a: &a {{x: 1, z: 1}}\nb: {{<<: *a, x: 2}}\nc: {{x: 2, <<: *a}}\nd: 1\nd: 2"
            ),
        ),
        (None, format!("{A}x: .nan")),
        (None, format!("{A}~: 1")),
    ]);
}

#[test]
fn lists_are_flattened_alike() {
    let list =
        |kind: &str, items: &str| format!("{{apiVersion: v1, kind: {kind}, items: {items}}}");
    compare(&[
        (
            Some(3),
            format!("{A}---\n{}", list("List", &format!("[{J}, {J}]"))),
        ),
        (Some(1), list("ConfigMapList", "[{metadata: {name: a}}]")),
        (Some(1), list("Other", &format!("[{J}]"))),
        (
            Some(1),
            format!(
                "{A}---\n{}\n---\n{}",
                list("List", "[]"),
                list("List", "null")
            ),
        ),
        (
            Some(1),
            "{apiVersion: example.com/v1, kind: AllowList, metadata: {name: a}}".into(),
        ),
        (None, list("List", "[{metadata: {name: a}}]")),
        (None, list("List", "[text]")),
        (None, list("List", "{a: 1}")),
    ]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = format!("{A}data:\n  a: |\n    grüß 😀\n    dich\n  b: \"one\n    two\"\n---\n{B}");
    let expected = theirs(clean.as_bytes());
    assert_eq!(expected.as_ref().map(Vec::len), Some(2));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for saved in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        clean.replace("---\n", "---\n\u{feff}").into_bytes(),
        clean.trim_end().into(),
    ] {
        assert_eq!(
            (ours(&saved), theirs(&saved)),
            (expected.clone(), expected.clone())
        );
    }
    // kubectl loses an object of the first of these, and fails on the second.
    for saved in [
        clean.replace('\n', "\r"),
        clean.replace("---", "\u{feff}---"),
    ] {
        assert_eq!(ours(saved.as_bytes()), expected);
    }
}
