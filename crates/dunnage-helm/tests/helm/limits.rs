//! Runaway templates end with a short message that names a limit and a place.

use crate::support::Case;

#[test]
fn runaway_templates_are_stopped() {
    let doubling = |start: &str, step: &str| {
        format!("{{{{ $v := {start} }}}}{{{{ range 99 }}}}{{{{ $v = {step} }}}}{{{{ end }}}}")
    };
    let cycle = |action: &str| {
        format!("{{{{ $d := dict }}}}{{{{ $_ := set $d \"me\" $d }}}}{{{{ {action} }}}}")
    };
    for (template, words) in [
        (
            "{{ define \"loop\" }}{{ include \"loop\" . }}{{ end }}{{ include \"loop\" . }}".into(),
            "\"loop\" nest past",
        ),
        (
            "{{ define \"loop\" }}{{ template \"loop\" }}{{ end }}{{ template \"loop\" }}".into(),
            "\"loop\" nest past",
        ),
        ("{{ tpl .Values.again . }}".into(), "`tpl` nest past"),
        (
            format!(
                "{{{{ define \"d\" }}}}{{{{ {}include \"d\" .{} }}}}{{{{ end }}}}{{{{ template \"d\" }}}}",
                "(print ".repeat(400) + "(",
                ")".repeat(401)
            ),
            "depth limit",
        ),
        (
            format!("{{{{ {}1{} }}}}", "(".repeat(100_000), ")".repeat(100_000)),
            "nesting limit",
        ),
        ("{{ if 1 }}".repeat(100_000), "nesting limit"),
        (
            "{{ range 9999999999 }}{{ $_ := repeat 9999999 \"a\" }}{{ end }}".into(),
            "million steps",
        ),
        ("{{ repeat 4000000000 \"abc\" }}".into(), "output limit"),
        ("{{ indent 4000000000 \"a\" }}".into(), "output limit"),
        (
            "{{ range 999 }}{{ repeat 9999999 \"a\" }}{{ end }}".into(),
            "output limit",
        ),
        (
            "{{ replace \"a\" (repeat 99999 \"b\") (repeat 99999 \"a\") }}".into(),
            "output limit",
        ),
        (
            "{{ regexReplaceAll \".+\" (repeat 99999 \"b\") (repeat 99999 \"$0\") }}".into(),
            "output limit",
        ),
        (
            "{{ join (repeat 99999 \"b\") (until 99999) }}".into(),
            "output limit",
        ),
        (
            "{{ printf (repeat 999 \"%999999[1]d\") 1 }}".into(),
            "output limit",
        ),
        (
            "{{ range 20 }}{{ derivePassword 1 \"pin\" \"a\" \"b\" \"c\" }}{{ end }}".into(),
            "million steps",
        ),
        ("{{ until 4000000000 }}".into(), "memory limit"),
        ("{{ seq 9223372036854775807 }}".into(), "memory limit"),
        ("{{ randAlpha 4000000000 }}".into(), "million steps"),
        (doubling("\"a\"", "print $v $v"), "output limit"),
        (doubling("list 1", "concat $v $v"), "memory limit"),
        (
            doubling("repeat 9999 \"a\"", "list $v $v") + "{{ toYaml $v }}",
            "output limit",
        ),
        (cycle("toYaml $d"), "holds itself"),
        (cycle("toJson $d"), "holds itself"),
        (cycle("deepCopy $d"), "holds itself"),
        (cycle("$d"), "holds itself"),
        ("{{ fromYaml (repeat 9999 \"[\") }}".into(), "nesting limit"),
    ] {
        let said = Case::of(&template, "again: '{{ tpl .Values.again . }}'")
            .assert_refused(&["[limit]", words, "a.yaml:5"]);
        assert!(said.len() < 2000, "{said}");
    }
}

#[test]
fn a_deep_value_is_freed_without_recursion() {
    let case = Case::of(
        "  a: x{{ $v := list }}{{ range 300000 }}{{ $v = list $v }}{{ end }}",
        "",
    );
    assert_eq!(case.ours().unwrap().len(), 1);
}

#[test]
fn a_list_that_grows_in_a_loop_stays_within_the_limits() {
    for step in [
        "append $d.l .",
        "prepend $d.l .",
        "concat $d.l (list .)",
        "append $d.l (last $d.l)",
    ] {
        let data = format!(
            "  a: n{{{{ $d := dict \"l\" (list 0) }}}}{{{{ range 50000 }}}}{{{{ $_ := set $d \"l\" ({step}) }}}}{{{{ end }}}}{{{{ len (compact $d.l) | min 1 }}}}-{{{{ len $d.l }}}}"
        );
        let objects = Case::of(&data, "").ours().unwrap();
        assert!(
            objects[0]
                .str_at(&["data", "a"])
                .unwrap()
                .ends_with("-50001")
        );
    }
}

#[test]
fn a_schema_that_refers_to_itself_ends() {
    let case = Case::of("  a: x", "");
    case.write(
        "values.schema.json",
        r##"{"allOf": [{"$ref": "#"}], "required": ["a"]}"##,
    );
    case.assert_refused(&["circle"]);
}

#[test]
fn aliases_cannot_multiply_without_end() {
    let case = Case::of("", "");
    let aliases: String = (0..10)
        .map(|index| format!("- {{name: app, version: 1.0.0, alias: a{index}}}\n"))
        .collect();
    for depth in 0..12 {
        let listed = if depth < 11 { aliases.as_str() } else { "" };
        case.write(
            &format!("{}Chart.yaml", "charts/app/".repeat(depth)),
            format!("name: app\nversion: 1.0.0\ndependencies:\n{listed}"),
        );
    }
    case.assert_refused(&["[limit]"]);
}
