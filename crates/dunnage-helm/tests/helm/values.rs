//! How values meet, each compared with real helm.

use crate::support::{CHART, Case, SHOW};

fn showing(defaults: &str) -> Case {
    Case::new(&[("templates/a.yaml", SHOW), ("values.yaml", defaults)])
}

/// Adds a subchart at a path such as `a/b`.
fn add_subchart(case: &Case, path: &str, description: &str, defaults: &str) {
    let (folder, name) = (
        format!("charts/{}", path.replace('/', "/charts/")),
        path.rsplit('/').next().unwrap(),
    );
    case.write(
        &format!("{folder}/Chart.yaml"),
        format!("apiVersion: v2\nname: {name}\nversion: 1.2.0\n{description}"),
    );
    case.write(&format!("{folder}/values.yaml"), defaults);
    case.write(&format!("{folder}/templates/a.yaml"), SHOW);
}

#[test]
fn files_merge_and_nulls_delete() {
    let defaults = "a: 1\nb: {c: 2, d: {e: 3}, f: null}\nlist: [1, {x: null}]\nnothing: null\nmap: {k: v}\ntext: t\n";
    showing(defaults).assert_same();
    showing(defaults)
        .values("a: null\nb: {c: null, d: {z: null}, f: null, g: null}\nnew: null\nnothing: null")
        .assert_same();
    showing(defaults)
        .values("map: 1\ntext: {k: null}\nlist: [2]\nnothing: {a: 1}")
        .assert_same();
    showing(defaults)
        .values("b: {d: null}\n---\n# none\n---\nb: {d: {x: 1}}\n1: y")
        .values("b: {c: 9}")
        .values("")
        .assert_same();
    showing(defaults)
        .values("- a")
        .assert_both_refuse(&["holds a map", "mine0.yaml:1"]);
    showing("a: [").assert_both_refuse(&["values.yaml:1"]);
}

#[test]
fn the_set_family() {
    let case = || showing("a: {b: 1}\nlist: [1, 2]").values("given: [{x: 1}, 2]\ntext: t");
    for argument in [
        "a.b=2,a.c=x,n=-5,p=+5,z=0,o=007,f=1.5,t=TRUE,u=False,big=99999999999999999999,e=",
        "a.b=null,list=NULL,other=null,",
        r"a\.b=x\,y,c\=d=e=f,g=\{h},i=a\\b,é=ü, s = t ",
        "l={a,1,true,null},m={},n={a\\,b},o=x{y}",
        "list[2]=x,given[0].y=2,given[1].z=3,deep[1][1].a[0]=4,given[3]={a,b}",
        "=x",
    ] {
        case().flag("--set", argument).assert_same();
        case().flag("--set-string", argument).assert_same();
    }
    for argument in [
        r#"a.b={"c": [1, null]},d= 2 , e=,f[1]="x,y""#,
        r#" {"a": {"c": 1}, "text": null}"#,
    ] {
        case().flag("--set-json", argument).assert_same();
    }
    case()
        .flag("--set-literal", r"a.b[1].c=x,y={z}\n=1")
        .assert_same();
    case()
        .flag("--set-json", "k=1,j=1")
        .flag("--set", "k=2,l=2")
        .flag("--set-string", "l=3")
        .assert_same();
    let with_file = case();
    with_file.write("../note.txt", "line\r\nnext\n");
    let argument = format!("a.note={}", with_file.path("note.txt").display());
    with_file.flag("--set-file", &argument).assert_same();
}

#[test]
fn a_bad_set_is_refused_and_not_quoted() {
    for (flag, argument, words) in [
        (
            "--set",
            "password=a,hunter2",
            "assignment 2 of --set has a key with no `=`",
        ),
        ("--set", "a={hunter2", "no `}`"),
        ("--set", "a[x]=hunter2", "index"),
        ("--set", "a[-1]=hunter2", "index"),
        ("--set", "a[65537]=hunter2", "65536"),
        ("--set", "a=1,a.b=hunter2", "needs a map"),
        ("--set", "a=1,a[0]=hunter2", "needs a list"),
        ("--set", &format!("{}b=hunter2", "a.".repeat(31)), "nests"),
        ("--set-json", "a=hunter2", "not valid JSON"),
        ("--set-json", "{\"a\": hunter2}", "invalid JSON"),
    ] {
        let case = showing("").flag(flag, argument);
        case.assert_both_refuse(&[words]);
        assert!(!case.assert_refused(&[]).contains("hunter2"));
    }
}

#[test]
fn subcharts_and_globals() {
    for dependencies in [
        "",
        "dependencies: [{name: a, version: '*'}, {name: b, version: 1.x}]",
    ] {
        for given in [
            "",
            "a: {own: null, map: {x: null}, inner: {v: 2}}\nglobal: {g: null, t: {deep: {u: 1}}}",
            "b: {global: {g: b, mine: 1}}",
        ] {
            let case = showing(
                "global: {g: top, t: {p: 1}, clash: 1}\na: {own: top, gone: null, map: {z: null}}",
            )
            .values(given);
            case.write("Chart.yaml", format!("{CHART}{dependencies}"));
            add_subchart(
                &case,
                "a",
                "",
                "own: a\ngone: 1\nnone: null\nmap: {x: 1, y: 2, z: 3}\nglobal: {g: a, t: {q: 2}, clash: {}}",
            );
            add_subchart(&case, "a/inner", "", "v: 1\nglobal: {low: 1}");
            add_subchart(&case, "b", "", "");
            assert_eq!(case.assert_same().len(), 4);
        }
    }
    let case = showing("a: text");
    add_subchart(&case, "a", "", "");
    case.assert_both_refuse(&["the subchart \"a\" are a string", "values.yaml:1:4"]);
}

#[test]
fn conditions_tags_and_aliases() {
    let dependencies = "dependencies:\n\
        - {name: a, version: 1.2.0, condition: 'absent.x,a.enabled', tags: [front]}\n\
        - {name: a, version: ^1, alias: twin, condition: twin.enabled}\n\
        - {name: b, version: ~1.2, tags: [front, back]}\n\
        - {name: c, version: 9.0.0, alias: unmet, condition: never}\n";
    for (set, count) in [
        ("x=1", 7),
        ("a.enabled=false", 5),
        ("twin.enabled=false,a.leaf.on=false", 4),
        ("tags.front=false", 4),
        ("tags.front=false,tags.back=true,a.enabled=true", 7),
        ("a.enabled=text,tags.low=false,never=false", 5),
    ] {
        for file in ["Chart.yaml", "requirements.yaml"] {
            let case = showing("twin: {v: 2}").flag("--set", set);
            case.write("Chart.yaml", "name: app\nversion: 1.0.0\n");
            case.write(file, format!("name: app\nversion: 1.0.0\n{dependencies}"));
            add_subchart(
                &case,
                "a",
                "dependencies: [{name: inner, version: '*', alias: leaf, condition: leaf.on, tags: [low]}]",
                "v: 1",
            );
            add_subchart(&case, "a/inner", "", "w: 1");
            add_subchart(&case, "b", "", "");
            add_subchart(&case, "c", "", "");
            assert_eq!(case.assert_same().len(), count, "{set}");
        }
    }
}

#[test]
fn imported_values() {
    for set in ["x=1", "a.table.k=given,taken.here.j=null,shared=null"] {
        let case = showing("taken: {here: {k: parent}}\na: {table: {extra: 1}}").flag("--set", set);
        let imports = "[data, absent, {child: table, parent: taken.here}, {child: pulled, parent: .}, {child: table.k, parent: z}]";
        case.write(
            "Chart.yaml",
            format!("{CHART}dependencies: [{{name: a, version: '*', import-values: {imports}}}]"),
        );
        let own = "exports: {data: {shared: {s: 1}}}\ntable: {k: child, j: 2}";
        add_subchart(
            &case,
            "a",
            "dependencies: [{name: inner, version: '*', import-values: [{child: t, parent: pulled}]}]",
            own,
        );
        add_subchart(&case, "a/inner", "", "t: {from_below: true}");
        case.assert_same();
    }
}

#[test]
fn schemas() {
    let schema = r##"{"$schema": "https://json-schema.org/draft-07/schema#", "required": ["name"],
        "definitions": {"port": {"type": "integer", "maximum": 65535}},
        "properties": {"name": {"pattern": "^[\\w-.]+$"}, "ports": {"items": {"$ref": "#/definitions/port"}},
        "closed": {"additionalProperties": false}, "password": {"minLength": 10}}}"##;
    let case = |given: &str| {
        let case = showing("name: a\nports: [80]").values(given);
        case.write("values.schema.json", schema);
        add_subchart(&case, "sub", "", "");
        case.write(
            "charts/sub/values.schema.json",
            r#"{"properties": {"size": {"enum": [1, 2]}}}"#,
        );
        case
    };
    case("ports: [1, 2.0]\nsub: {size: 2}").assert_same();
    case("ports:\n- 1\n- 70000").assert_both_refuse(&[
        "`ports[1]`",
        "65535",
        "mine0.yaml:3:3",
        "values.schema.json:",
    ]);
    case("name: null").assert_both_refuse(&["\"name\" is a required"]);
    case("name: é").assert_both_refuse(&["`name`", "mine0.yaml:1:7"]);
    case("closed:\n  typo: 1").assert_both_refuse(&["typo", "mine0.yaml:2:3"]);
    case("sub: {size: 3}").assert_both_refuse(&["`sub.size`", "sub/values.schema.json"]);
    assert!(
        !case("password: hunter2")
            .assert_refused(&["`password`"])
            .contains("hunter2")
    );
    for (broken, words) in [
        ("{", "invalid JSON"),
        (r#"{"type": "text"}"#, "not a valid JSON schema"),
        (r##"{"$ref": "#/none"}"##, "none"),
    ] {
        Case::new(&[("values.schema.json", broken)])
            .assert_both_refuse(&[words, "values.schema.json:1"]);
    }
}

#[test]
fn other_schemas_are_not_fetched() {
    let case = showing("a: 1\nb: 1");
    let schema = r#"{"properties": {"a": {"$ref": "other.json#/x"}, "b": {"type": "integer"}}}"#;
    case.write("values.schema.json", schema);
    let rendered = case.render();
    assert_eq!(
        (
            rendered.objects.len(),
            rendered.diagnostics.len(),
            rendered.diagnostics[0].is_error()
        ),
        (1, 1, false)
    );
    case.flag("--set", "b=x")
        .assert_refused(&["`b`", "--set:1:3"]);
}

#[test]
fn a_key_cannot_be_left_out_after_a_dot() {
    for argument in ["a.=1", "a..b=1"] {
        Case::of("  a: x", "")
            .flag("--set", argument)
            .assert_both_refuse(&["`.` with no key after it"]);
    }
}

#[test]
fn schemas_have_gos_patterns_and_lax_references() {
    let schema = r##"{
        "$defs": {"List[a b]": {"type": "array"}},
        "properties": {
            "enum": {"pattern": "^[[:alpha:]]+$"},
            "list": {"$ref": "#/$defs/List[a b]"},
            "same": {"$ref": "#/properties/map/patternProperties/%5E%5B%5Cw-.%5D+$"},
            "map": {"additionalProperties": false, "patternProperties": {"^[\\w-.]+$": {
                "type": "string"}}}}}"##;
    let case = |values: &str| {
        Case::new(&[("templates/a.yaml", SHOW), ("values.schema.json", schema)]).values(values)
    };
    case("{enum: abc, list: [], same: a, map: {a-b.c: x}}").assert_same();
    case("enum: a1").assert_both_refuse(&["`enum`", "values.schema.json:4"]);
    case("list: 1").assert_both_refuse(&["`list`", "array"]);
    case("same: 1").assert_both_refuse(&["`same`", "string"]);
    case("map: {a: 1}").assert_both_refuse(&["`map.a`", "values.schema.json:8"]);
    case("map: {é: x}").assert_both_refuse(&["`map`", "é"]);
}
