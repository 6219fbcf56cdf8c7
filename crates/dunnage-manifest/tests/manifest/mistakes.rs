use dunnage_syntax::{Code, Diagnostic, MAX_SOURCE_BYTES, Palette, Sources};

/// All that is shown for a file, and for an error at each value of each object in it.
fn shown(bytes: impl AsRef<[u8]>) -> String {
    let sources = Sources::new();
    let mut manifests = crate::read(&sources, bytes.as_ref());
    let mut nodes: Vec<_> = manifests
        .objects
        .iter()
        .map(|object| &object.root)
        .collect();
    while let Some(node) = nodes.pop() {
        nodes.extend(
            node.items()
                .iter()
                .chain(node.entries().iter().map(|(_, child)| child)),
        );
        manifests
            .diagnostics
            .push(Diagnostic::error(Code::Syntax, "here").at(node.span));
    }
    manifests
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.report(&sources).human(Palette::Plain) + "\n")
        .collect()
}

#[test]
fn what_is_no_object_is_explained() {
    for (text, expected) in [
        (
            "apiVersion: v1\nmetadata: {name: a}",
            "this document has no `kind`\n --> a.yaml:1:1",
        ),
        (
            "apiVersion: v1\nKind: Pod",
            "letter case matters: write `kind`",
        ),
        (
            "apiVersion: 1\nkind: Pod",
            "`apiVersion` is an integer, not a string\n --> a.yaml:1:13",
        ),
        ("- apiVersion: v1\n  kind: Pod", "put `---` between objects"),
        (
            "apiVersion: v1\nkind: List\nitems:\n- 1",
            "this item is an integer, not a Kubernetes object\n --> a.yaml:4:3",
        ),
        (
            "{\n  \"kind\": \"Pod\"\n  \"apiVersion\": \"v1\"\n}",
            "invalid JSON: expected `,` or `}`\n --> a.yaml:3:3",
        ),
        (
            "apiVersion: v1\nkind: Pod\napiVersion: v1\nkind: Service",
            "warning[duplicate-key]",
        ),
    ] {
        assert!(shown(text).contains(expected), "{}", shown(text));
    }
}

#[test]
fn other_encodings_and_huge_files_are_refused() {
    assert!(shown(b"a: 1\nb: caf\xe9\n").contains("a.yaml is not valid UTF-8\n --> a.yaml:2:7"));
    assert!(shown(b"\xff\xfea\0\x00\xd8b\0").contains("a.yaml is not valid UTF-16LE"));
    assert!(shown(b"a\0:\0 \0b\0").contains("UTF-16 without a byte order mark"));
    assert!(shown(vec![b'\n'; MAX_SOURCE_BYTES + 1]).contains("source size limit of 64 MiB"));
}

#[test]
fn no_slip_of_one_character_shows_a_secret() {
    let secrets = [
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  a: hunter2\n  b: |\n    x\n    hunter2\n",
        "data:\n  a: \"hunter2\"\n  b: &b hunter2\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\n",
        "apiVersion: v1\nkind: List\nitems:\n- kind: ConfigMap\n  apiVersion: v1\n- kind: Secret\n  apiVersion: v1\n  data: {a: hunter2}\n",
        r#"{"apiVersion": "v1", "kind": "Secret", "data": {"a": "hunter2"}}"#,
    ];
    let mut leaks = Vec::new();
    for secret in secrets {
        assert!(shown(secret).contains("***"));
        for at in 0..secret.len() {
            let insertions = [
                " ", "\t", "\n", "\n---\n", "\"", "'", ":", "[", "{", "*", "#", "\0", "x",
            ];
            let slips = insertions.map(|text| [&secret[..at], text, &secret[at..]].concat());
            for slip in slips
                .into_iter()
                .chain([[&secret[..at], &secret[at + 1..]].concat()])
            {
                if shown(&slip).contains("hunter2") {
                    leaks.push(slip);
                }
            }
        }
    }
    assert!(leaks.is_empty(), "{} leaks: {leaks:#?}", leaks.len());
    assert!(!shown(b"kind: Secret\nstringData: {a: hunter2\xe9}").contains("hunter2"));
}

#[test]
fn only_secrets_are_concealed() {
    let text = "apiVersion: v1\nkind: Secret\ndata: {a: hunter2}\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n  a: plain: text\n";
    assert!(shown(text).contains("a: plain: text") && !shown(text).contains("hunter2"));
}

#[test]
fn a_flood_of_mistakes_is_cut_short() {
    let read = |text: String| crate::read(&Sources::new(), text.as_bytes());
    let list = format!(
        "{{apiVersion: v1, kind: List, items: [{}]}}",
        "1,".repeat(5000)
    );
    for text in ["{}".repeat(5000), "[\n---\n".repeat(5000), list] {
        assert!((1000..=1001).contains(&read(text).diagnostics.len()));
    }
    let warned = read("{apiVersion: v1, kind: A, kind: A}\n---\n".repeat(5000) + "[");
    assert_eq!(
        (warned.objects.len(), warned.diagnostics.len()),
        (5000, 1001)
    );
    assert!(warned.diagnostics[1000].is_error());
}
