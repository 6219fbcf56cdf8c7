//! Small inputs that would grow without bound.

use crate::case::Build;

const OBJECT: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: xxxxxxxxxxxxxxxx}\n";

fn assert_limit(files: &[(&str, impl AsRef<[u8]>)], words: &str) {
    let said = Build::of(files).said();
    assert!(
        said.contains("error[limit]")
            && said.contains(words)
            && said.contains("kustomization.yaml:"),
        "{said}"
    );
}

/// Folders that each use the next, `uses` times.
fn assert_chain_limit(length: usize, uses: usize, words: &str) {
    let mut files = vec![(
        "kustomization.yaml".to_owned(),
        "resources: [k0]".to_owned(),
    )];
    for index in 0..=length {
        let entries = vec![format!("../k{}", index + 1); if index == length { 0 } else { uses }];
        files.push((
            format!("k{index}/kustomization.yaml"),
            format!("resources: [{}]", entries.join(", ")),
        ));
    }
    assert_limit(
        &files
            .iter()
            .map(|(name, text)| (name.as_str(), text))
            .collect::<Vec<_>>(),
        words,
    );
}

fn assert_operations_limit(operations: impl Iterator<Item = String>, words: &str) {
    let operations: String = operations
        .map(|operation| format!("    - {operation}\n"))
        .collect();
    let kustomization =
        format!("resources: [a.yaml]\npatches:\n- target: {{name: a}}\n  patch: |\n{operations}");
    assert_limit(
        &[
            ("kustomization.yaml", kustomization.as_str()),
            ("a.yaml", OBJECT),
        ],
        words,
    );
}

#[test]
fn deep_bases() {
    assert_chain_limit(101, 1, "depth limit of 100");
}

#[test]
fn bases_that_multiply() {
    assert_chain_limit(30, 2, "limit of 20000 kustomizations");
}

#[test]
fn copies_that_double_an_object() {
    let copy = |index| format!("{{op: copy, from: /data, path: /data/k{index}}}");
    assert_operations_limit((0..60).map(copy), "build size limit");
}

#[test]
fn copies_that_deepen_an_object() {
    let copy = "{op: copy, from: /data, path: /data/a}";
    assert_operations_limit(std::iter::repeat_n(copy.to_owned(), 600), "nesting limit");
}

#[test]
fn replacements_that_double_a_text() {
    let replacement = "- source: {name: a, fieldPath: data.a}\n  \
                       targets: [{select: {name: a}, fieldPaths: [data.a], options: {delimiter: /, index: -1}}]\n";
    let kustomization = format!(
        "resources: [a.yaml]\nreplacements:\n{}",
        replacement.repeat(60)
    );
    assert_limit(
        &[
            ("kustomization.yaml", kustomization.as_str()),
            ("a.yaml", OBJECT),
        ],
        "limit",
    );
}

/// A kustomization that sets one setting to a text of 1 MiB, and an object with a thousand places
/// for it.
fn assert_copies_limit(kustomization: &str, object: &str, place: &str) {
    let kustomization = format!(
        "resources: [a.yaml]\n{}",
        kustomization.replace("TEXT", &"x".repeat(1 << 20))
    );
    let object = object.replace("PLACES", &[place; 1000].join(", "));
    let said = Build::of(&[("kustomization.yaml", kustomization), ("a.yaml", object)]).said();
    assert!(
        said.contains("error[limit]") && said.contains("build size limit"),
        "{said:.500}"
    );
}

#[test]
fn a_value_that_is_copied_all_over_a_text() {
    let replacement = "replacements: [{sourceValue: TEXT, targets: [{select: {name: a}, fieldPaths: ['data.a.*']}]}]";
    assert_copies_limit(
        replacement,
        &OBJECT.replace("xxxxxxxxxxxxxxxx", "'[PLACES]'"),
        "a",
    );
}

#[test]
fn a_name_that_is_copied_into_many_references() {
    let role = "---\n{apiVersion: v1, kind: Role, metadata: {name: a}, rules: [{resourceNames: [PLACES]}]}";
    assert_copies_limit("namePrefix: TEXT", &format!("{OBJECT}{role}"), "a");
}

#[test]
fn a_namespace_that_is_copied_into_many_subjects() {
    let binding = "{apiVersion: v1, kind: RoleBinding, metadata: {name: a}, subjects: [PLACES]}";
    assert_copies_limit("namespace: TEXT", binding, "{name: default}");
}

#[test]
fn definitions_that_unfold_to_many_field_specs() {
    let definition = |level: usize| {
        let field = format!("{{$ref: T{}, x-kubernetes-annotation: ''}}", level + 1);
        let own = if level == 0 {
            "apiVersion: {}, kind: {}, metadata: {},"
        } else {
            ""
        };
        format!("T{level}: {{Schema: {{properties: {{{own} a: {field}, b: {field}}}}}}}\n")
    };
    let definitions: String = (0..18).map(definition).collect();
    let said = Build::of(&[
        ("kustomization.yaml", "crds: [a.yaml]"),
        ("a.yaml", &definitions),
    ])
    .said();
    assert!(
        said.contains("limit of 10000 field specs") && said.contains("a.yaml:"),
        "{said}"
    );
}
