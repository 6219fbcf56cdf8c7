//! Each mistake is named, at its place.

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Diagnostic, MAX_NESTING, MAX_VALUES, Sources, Span, json};

fn placed(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let report = diagnostic.report(sources);
    let place = report.place().unwrap();
    format!(
        "{}:{} {}: {}",
        place.line, place.column, diagnostic.code, diagnostic.message
    )
}

fn diagnostics(text: &str, dialect: Dialect) -> Vec<String> {
    let sources = Sources::new();
    let parsed = yaml::parse(text, sources.add("a.yaml", text).unwrap().span(), dialect);
    parsed
        .diagnostics
        .iter()
        .map(|diagnostic| placed(diagnostic, &sources))
        .collect()
}

#[track_caller]
fn assert_says(text: &str, place: &str, words: &str) {
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let found = diagnostics(&text, Dialect::Kubectl);
        let is_right =
            matches!(&found[..], [only] if only.starts_with(place) && only.contains(words));
        assert!(
            is_right,
            "{:?}: {found:?}",
            &text[..text.floor_char_boundary(200)]
        );
    }
}

#[test]
fn common_slips_are_explained() {
    for (text, place, words) in [
        ("a:\n\tb: 1\n", "2:1 ", "a tab is used as indentation"),
        (
            "a:\n  b: 1\n   c: 2\n",
            "3:4 ",
            "indented as if it went on with the value above",
        ),
        ("a:\n    b: 1\n  c: 2\n", "3:3 ", "fits neither"),
        (
            "a:\n  b: 1\n  c 2\n  d: 3\n",
            "3:3 ",
            "expected `key: value`",
        ),
        ("a:\n  b: 1\n  c:2\n", "3:3 ", "expected `key: value`"),
        ("a:\n  - b\n  c: 1\n", "3:3 ", "expected `- `"),
        ("a:\n  b: 1\n  - c\n", "3:3 ", "not an item of a list"),
        ("a: echo b: c\n", "1:10 ", "cannot hold `: `"),
        (
            "a: \"one\nb: 2\nc: \"three\"\n",
            "1:4 ",
            "not closed on its line",
        ),
        ("a: 'one\nb: 2\n", "1:4 ", "never closed"),
        ("a: 'it's'\n", "1:8 ", "expected the end of the line"),
        ("a: [1, 2\nb: 3\n", "2:2 ", "a `[` above is still open"),
        ("a: {b: 1\n", "1:4 ", "this `{` is never closed"),
        ("a: \"C:\\dir\"\n", "1:7 ", "no valid escape"),
        ("a: *.example.com\n", "1:4 ", "anchor or alias"),
        ("a: @me\n", "1:4 ", "cannot start with this character"),
        ("a: | text\n", "1:6 ", "must start on the next line"),
        (
            "a: {{ .Values.a }}\n",
            "1:4 ",
            "template that has not been rendered",
        ),
        (
            "a: 1\n{{- if .b }}\n",
            "2:1 ",
            "template that has not been rendered",
        ),
        (
            "a: 1\n<<<<<<< HEAD\nb: 2\n=======\n",
            "2:1 ",
            "merge conflict",
        ),
        ("```yaml\na: 1\n```\n", "1:1 ", "Markdown fence"),
        ("// note\n{\"a\": 1}\n", "1:1 ", "a comment starts with `#`"),
        ("a:\u{a0}1\nb: 2\n", "1:3 ", "no-break space"),
        ("a: 1\nb:\u{a0}2\nc: 3\n", "2:3 ", "no-break space"),
        ("a: \x1b[0m\n", "1:4 ", "U+001B"),
        ("a: .inf\n", "1:4 ", "no infinity"),
        ("a: *b\n", "1:4 ", "has no anchor"),
        (
            "a: &b {c: *b}\n",
            "1:11 ",
            "inside the value that it stands for",
        ),
        ("a: {<<: 1}\n", "1:9 ", "`<<` takes a map"),
        ("  a: 1\nb: 2\n", "2:1 ignored-text", "is ignored"),
    ] {
        assert_says(text, place, words);
    }
}

#[test]
fn a_mistake_ends_only_its_document() {
    let text = "a: 'open\n---\nb: 1\n---\nc: [\n";
    assert_eq!(
        diagnostics(text, Dialect::Kubectl)
            .iter()
            .map(|it| &it[..3])
            .collect::<Vec<_>>(),
        ["1:4", "5:4"]
    );
    assert_eq!(
        yaml::parse(text, Span::NONE, Dialect::Kubectl)
            .documents
            .len(),
        1
    );
}

#[test]
fn a_repeated_key_is_a_warning_for_kubectl_and_an_error_for_kustomize() {
    let text = "a: 1\nb: 2\n'a': 3\n";
    assert_says(text, "3:1 duplicate-key", "only its last value counts");
    assert_eq!(
        yaml::to_string(&yaml::parse(text, Span::NONE, Dialect::Kubectl).documents[0]),
        "a: 3\nb: 2\n"
    );
    let parsed = yaml::parse(text, Span::NONE, Dialect::Kustomize);
    assert!(parsed.documents.is_empty() && parsed.diagnostics[0].is_error());
    assert!(diagnostics("a: &a {x: 1}\nb: {<<: *a, x: 2}\n", Dialect::Kubectl).is_empty());
}

#[test]
fn nesting_is_limited() {
    let flow = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let nests: [&dyn Fn(usize) -> String; 3] = [&flow, &|depth| "- ".repeat(depth), &|depth| {
        "{a: ".repeat(depth) + &"}".repeat(depth)
    }];
    for nest in nests {
        let deepest = yaml::parse(&nest(MAX_NESTING), Span::NONE, Dialect::Kubectl).documents;
        assert_eq!(
            yaml::parse(&yaml::to_string(&deepest[0]), Span::NONE, Dialect::Kubectl).documents,
            deepest
        );
        assert_says(&nest(MAX_NESTING + 1), "1:", "nesting limit of 512");
        assert_says(&nest(100_000), "1:", "nesting limit of 512");
    }
    assert_says(
        &format!("a: &a {}\nb: [*a]\n", flow(MAX_NESTING - 1)),
        "2:5 limit",
        "nesting limit",
    );
    assert!(json::parse(&flow(MAX_NESTING), Span::NONE).is_ok());
    assert_eq!(
        json::parse(&flow(100_000), Span::NONE)
            .unwrap_err()
            .code
            .name(),
        "limit"
    );
}

#[test]
fn aliases_are_limited() {
    let doubling = |seed: &str| {
        let levels =
            (0..40).map(|level| format!("a{0}: &a{0} [*a{level}, *a{level}]\n", level + 1));
        format!("a0: &a0 {seed}\n{}", levels.collect::<String>())
    };
    assert_says(
        &doubling("x"),
        "20:",
        "alias expansion limit of 2000000 values",
    );
    assert_says(
        &doubling(&"x".repeat(1 << 20)),
        "7:",
        "alias expansion limit of 64 MiB",
    );
}

#[test]
fn values_are_limited() {
    let list = format!("[{}0]", "0,".repeat(MAX_VALUES));
    assert!(diagnostics(&list, Dialect::Kubectl)[0].contains("limit of 10000000 values"));
    assert!(
        json::parse(&list, Span::NONE)
            .unwrap_err()
            .message
            .contains("limit of 10000000 values")
    );
}

#[test]
fn json_mistakes_are_explained() {
    for (text, expected) in [
        (
            "{\"a\": 1,\n}",
            "2:1 syntax: invalid JSON: expected a key in double quotes",
        ),
        (
            "{\"a\": 1 \"b\": 2}",
            "1:9 syntax: invalid JSON: expected `,` or `}`",
        ),
        (
            "{\"a\": \"b\n}",
            "1:7 syntax: invalid JSON: this string is not closed on its line",
        ),
        (
            "[1, 2\n",
            "1:6 syntax: invalid JSON: expected `,` or `]`, but the text ends",
        ),
    ] {
        let sources = Sources::new();
        let error = json::parse(text, sources.add("a.json", text).unwrap().span()).unwrap_err();
        assert_eq!(placed(&error, &sources), expected);
    }
}
