//! Where diagnostics point.

use dunnage_syntax::{Code, Diagnostic, FieldPath};

use crate::support::Case;

/// The diagnostic's own place, and then the related ones.
fn places(case: &Case, diagnostic: &Diagnostic) -> Vec<String> {
    let report = diagnostic.report(&case.sources);
    let all = report
        .place()
        .into_iter()
        .chain(report.related().map(|(_, place)| place));
    all.map(|place| {
        format!(
            "{}:{}",
            place.file().rsplit('/').next().unwrap(),
            place.line
        )
    })
    .collect()
}

fn blame(case: &Case, keys: &[&str]) -> Diagnostic {
    let rendered = case.render();
    assert_eq!(rendered.diagnostics, []);
    let path = FieldPath::of(keys);
    assert!(
        path.find(&rendered.objects[0].root).is_some(),
        "{:?}",
        rendered.objects[0]
    );
    rendered.objects[0].blame_field(path, Diagnostic::error(Code::Syntax, "wrong"))
}

fn failure(case: &Case) -> Vec<String> {
    places(case, &case.render().diagnostics[0])
}

const VALUES: &str = "first: 1\nname: web\nmap:\n  a: 1\n  x: 2\nblock: |\n  a: 1\n  x: {{ .Values.name }}\nlist:\n- a\n- x\n";

#[test]
fn a_field_leads_to_its_template_line_and_its_value() {
    let helpers = "{{ define \"lines\" }}\na: 1\nx: {{ .Values.name }}\n{{ end }}\n{{ define \"word\" }}{{ .Values.name }}{{ end }}\n\
        {{ define \"any\" }}{{ tpl (toYaml .value) .top }}{{ end }}";
    for (data, expected) in [
        ("  x: literal", "a.yaml:5"),
        (
            "{{/* a\nb */}}\n{{- range 3 }}\n  k{{ . }}: 1\n{{- end }}\n  x: {{ .Values.absent }}literal",
            "a.yaml:10",
        ),
        ("  x: {{ .Values.name }}", "a.yaml:5 values.yaml:2"),
        (
            "  x: {{ .Values.name | upper | trunc 2 | b64enc | quote }}",
            "a.yaml:5 values.yaml:2",
        ),
        (
            "  x: {{ .Values.absent | default .Values.first }}",
            "a.yaml:5 values.yaml:1",
        ),
        (
            "  x: {{ printf \"%s-%v\" .Values.name .Values.first }}",
            "a.yaml:5 values.yaml:2 values.yaml:1",
        ),
        (
            "  x: \"{{ .Values.first }}:{{ .Values.name }}\"",
            "a.yaml:5 values.yaml:1 values.yaml:2",
        ),
        ("  x: {{ .Chart.Version }}", "a.yaml:5 Chart.yaml:3"),
        (
            "{{- range $k, $v := .Values.map }}\n  {{ $k }}: {{ $v }}\n{{- end }}",
            "a.yaml:6 values.yaml:5",
        ),
        (
            "{{- range .Values.list }}\n  {{ . }}: {{ . }}\n{{- end }}",
            "a.yaml:6 values.yaml:11",
        ),
        (
            "  {{- toYaml .Values.map | nindent 2 }}",
            "a.yaml:5 values.yaml:5",
        ),
        (
            "  {{ toYaml .Values.map | indent 2 | trim }}",
            "a.yaml:5 values.yaml:5",
        ),
        (
            "  {{- toYaml .Values.map | replace \"a\" \"long\" | nindent 2 }}",
            "a.yaml:5 values.yaml:5",
        ),
        (
            "  {{- merge (dict \"b\" 1) (deepCopy .Values.map) | toYamlPretty | nindent 2 }}",
            "a.yaml:5 values.yaml:5",
        ),
        (
            "  {{- toYaml .Values.map | fromYaml | toYaml | nindent 2 }}",
            "a.yaml:5 values.yaml:5",
        ),
        (
            "  {{- toJson .Values.map | fromJson | toYaml | nindent 2 }}",
            "a.yaml:5 values.yaml:5",
        ),
        ("  {{ toJson .Values.map }}", "a.yaml:5 values.yaml:5"),
        (
            "  {{- tpl .Values.block . | nindent 2 }}",
            "a.yaml:5 values.yaml:8 values.yaml:2",
        ),
        (
            "  {{- include \"lines\" . | nindent 2 }}",
            "_h.tpl:3 values.yaml:2 a.yaml:5",
        ),
        (
            "  {{- include \"lines\" . | fromYaml | toYaml | nindent 2 }}",
            "_h.tpl:3 values.yaml:2 a.yaml:5",
        ),
        (
            "  x: {{ include \"word\" . }}",
            "a.yaml:5 values.yaml:2 _h.tpl:5",
        ),
        (
            "  {{- include \"any\" (dict \"value\" .Values.map \"top\" .) | nindent 2 }}",
            "_h.tpl:6 values.yaml:5 a.yaml:5",
        ),
        (
            "  {{- .Files.Get \"extra.yaml\" | nindent 2 }}",
            "a.yaml:5 extra.yaml:2",
        ),
        (
            "  {{- tpl (.Files.Get \"extra.yaml\") . | nindent 2 }}",
            "a.yaml:5 extra.yaml:2",
        ),
    ] {
        let case = Case::of(data, VALUES);
        case.write("templates/_h.tpl", helpers);
        case.write("extra.yaml", "a: 1\nx: 2\n");
        assert_eq!(
            places(&case, &blame(&case, &["data", "x"])).join(" "),
            expected,
            "{data}"
        );
    }
}

#[test]
fn the_winning_value_is_the_one_named() {
    let case =
        || Case::of("  {{- toYaml .Values.map | nindent 2 }}", VALUES).values("\nmap: {x: 3}");
    for (case, expected) in [
        (case(), "mine0.yaml:2"),
        (case().flag("--set", "a=1,map.x=4"), "--set:1"),
        (case().flag("--set-json", "map={\"x\": 5}"), "--set-json:1"),
    ] {
        assert_eq!(
            places(&case, &blame(&case, &["data", "x"])),
            ["a.yaml:5", expected]
        );
    }
}

#[test]
fn failures_lead_to_their_cause() {
    for (data, expected) in [
        ("  a: 1\n  b: {{ .Values.absent.x }}", "a.yaml:6"),
        ("  a: {{ b64enc .Values.first }}", "a.yaml:5 values.yaml:1"),
        ("  a: {{ .Values.name.x }}", "a.yaml:5 values.yaml:2"),
        (
            "{{ define \"d\" }}\n{{ fail \"no\" }}{{ end }}\n{{ include \"d\" . }}",
            "a.yaml:6 a.yaml:7",
        ),
        ("\n{{ tpl .Values.block 1 }}", "a.yaml:6 values.yaml:8"),
        ("\n{{ if true }}\n{{ range . }}\n{{ end }}", "a.yaml:6"),
        ("  a: {{ b64dec \"/w==\" }}", "a.yaml:5"),
        ("  a: {{ toYaml .Values.map }}", "a.yaml:5 values.yaml:4"),
    ] {
        assert_eq!(
            failure(&Case::of(data, VALUES)).join(" "),
            expected,
            "{data}"
        );
    }
    assert_eq!(
        failure(&Case::of("  a: {{ .Values.v }}", "\nv: 'x: y'")),
        ["a.yaml:5", "values.yaml:2"]
    );
    Case::of("{{ toyaml . }}", "").assert_refused(&["did you mean `toYaml`?"]);
    Case::of("{{ required \"set v\" .Values.v }}", "v: ''").assert_refused(&[
        "set v",
        "a.yaml:5",
        "values.yaml:1",
    ]);
}

#[test]
fn one_failure_does_not_hide_the_next() {
    let case = Case::of("  a: 1", "");
    for (name, text) in [
        ("b", "{{ fail \"b\" }}"),
        ("c", "a: b: c"),
        ("d", "{{ include \"app/templates/b\" . }}"),
    ] {
        case.write(&format!("templates/{name}"), text);
    }
    let rendered = case.render();
    let found: Vec<_> = rendered
        .diagnostics
        .iter()
        .map(|it| places(&case, it).remove(0))
        .collect();
    assert_eq!(
        (found, rendered.objects.len()),
        (vec!["b:1".into(), "c:1".into()], 1)
    );
}

#[test]
fn secrets_stay_out_of_snippets() {
    let secret = |body: &str| {
        let text = format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData:\n  x: {body}"
        );
        Case::new(&[("templates/a.yaml", &text)])
    };
    for case in [
        secret("{{ .Values.v }}").values("v: hunter2"),
        secret("{{ .Values.v }}").flag("--set", "v=hunter2"),
        secret("{{ .Values.v }}").values("v: |\n  hunter2\n  hunter2"),
        secret("{{ .Values.v }}").values("v: 'hunter2: ['"),
        secret("{{ .Values.v }}").values("v: \"a\\n---\\nhunter2: [\""),
        secret("{{ first .Values.v }}").values("v: hunter2"),
        secret("{{ b64enc .Values.v }}").values("v: [hunter2]"),
        secret("{{ b64enc .Values.v }}").values("v: 'hunter2"),
        secret("{{ tpl .Values.v . }}").values("v: 'hunter2{{'"),
        secret("{{ tpl .Values.v . }}").values("v: 'a{{hunter2}}'"),
        Case::of("  x: {{ .Values.port }}", "").values("{port: 1, password: hunter2}"),
        Case::of("  x: {{ .Values.port }}", "").flag("--set", "port=1,v=hunter2"),
    ] {
        let said = case.ours().err().unwrap_or_else(|| {
            let objects = case.render().objects;
            let holder = if objects[0].is_secret() {
                "stringData"
            } else {
                "data"
            };
            case.shown(&objects[0].blame_field(
                FieldPath::of(&[holder, "x"]),
                Diagnostic::error(Code::Syntax, "wrong"),
            ))
        });
        assert!(
            !said.contains("hunter2") && (said.contains("mine0.yaml:") || said.contains("--set:")),
            "{said}"
        );
    }
}
