//! The values that nothing reads.

use crate::support::Case;

/// Each unused key, followed by the key that it may stand for.
fn unused(case: &Case) -> String {
    let found = case.render().unused_values;
    let mut keys = Vec::from_iter(found.iter().map(|unused| {
        let help = unused.warning.help.as_deref().unwrap();
        match help.split('`').nth(1) {
            Some(meant) => format!("{}>{meant}", unused.path),
            None => unused.path.to_string(),
        }
    }));
    keys.sort();
    keys.join(" ")
}

/// The actions are in a branch that is turned off, so that only the walk can find their reads.
fn turned_off(actions: &str, given: &str) -> Case {
    let data = format!("{{{{- if .Values.off }}}}{actions}{{{{ end }}}}");
    let helpers = r#"
        {{- define "field" }}{{ .map.size }}{{ end }}
        {{- define "second" }}{{ (index . 1).size }}{{ end }}
        {{- define "dead" }}{{ .Values.dead }}{{ end }}
        {{- define "dump" }}{{ tpl (toYaml .value) .context }}{{ end }}
        {{- define "name" }}{{ printf "%s" .name }}{{ end }}
        {{- define "at" }}
          {{- $at := .root.Values }}{{ range splitList "." .path }}{{ $at = index $at . }}{{ end }}
          {{- $at }}
        {{- end }}
        {{- define "tree" }}{{ range . }}{{ include "tree" . }}{{ end }}{{ end }}"#;
    let case = Case::of(&data, "{off: false, image: {tag: a}, gone: null}").values(given);
    case.write("templates/_helpers.tpl", helpers);
    case.write("files/config", "{{ .Values.a.size }}");
    case
}

#[test]
fn a_read_is_found_by_every_way_to_a_key() {
    for actions in [
        "{{ .Values.a.size }}",
        "{{ with .Values.a }}{{ .size }}{{ end }}",
        "{{ with .Values.image }}{{ else }}{{ $.Values.a.size }}{{ end }}",
        "{{ range .Values.absent }}{{ $.Values.a.size }}{{ end }}",
        "{{ $v := .Values.image }}{{ if .Values.off }}{{ $v = .Values.a }}{{ end }}{{ $v.size }}",
        "{{ $v := .Values.a }}{{ if .Values.off }}{{ $v = dict }}{{ end }}{{ $v.size }}",
        "{{ (.Values.absent | default .Values.a).size }}",
        "{{ (ternary .Values.image .Values.a true).size }}",
        "{{ and .Values.a .Values.a.size }}",
        "{{ $v := 0 }}{{ range list .Values.a 1 }}{{ $v = . }}{{ break }}{{ end }}{{ $v.size }}",
        "{{ $v := 0 }}{{ range .Values.l }}{{ $v.size }}{{ $v = deepCopy $.Values.a }}{{ end }}",
        "{{ $v := .Values }}{{ range .Values.l }}{{ $v.size }}{{ $v = deepCopy $v.a }}{{ end }}",
        "{{ $v := 0 }}{{ $w := 0 }}{{ range .Values.l }}{{ $v.size }}{{ $v = deepCopy $w }}\
            {{ range $.Values.l }}{{ $w = $.Values.a }}{{ end }}{{ end }}",
        r#"{{ $v := .Values.a }}{{ range .Values.l }}{{ $v.in.size }}
            {{ $v = dict "in" $.Values.a }}{{ end }}"#,
        r#"{{ $m := dict }}{{ range .Values.l }}{{ $m.last.size }}
            {{ $_ := set $m "last" $.Values.a }}{{ end }}"#,
        r#"{{ $k := "x" }}{{ range .Values.l }}{{ get $.Values.a $k }}{{ $k = "size" }}{{ end }}"#,
        r#"{{ index .Values (substr 0 1 .Chart.Name) "size" }}"#,
        r#"{{ index .Values "a" (printf "s%s" "ize") }}"#,
        r#"{{ dig "a" "size" 1 .Values.AsMap }}"#,
        r#"{{ hasKey .Values.a "size" }}"#,
        r#"{{ pluck "size" .Values.a | first }}"#,
        r#"{{ pick .Values.a "size" | toYaml }}"#,
        r#"{{ range list "a" "b" }}{{ (get $.Values .).size }}{{ end }}"#,
        r#"{{ include "field" (dict "map" .Values.a) }}"#,
        r#"{{ template "second" (list 1 .Values.a) }}"#,
        r#"{{ include (print "fi" "eld") (dict "map" .Values.a) }}"#,
        r#"{{ include "at" (dict "root" $ "path" "a.size") }}"#,
        r#"{{ index .Values.a (include "name" (dict "name" "size")) }}"#,
        r#"{{ $m := dict }}{{ $_ := set $m "map" .Values.a }}{{ include "field" $m }}"#,
        r#"{{ $_ := set $ "Other" .Values.a }}{{ .Other.size }}"#,
        "{{ (mergeOverwrite (deepCopy .Values.image) .Values.a).size }}{{ toYaml .Values.image }}",
        "{{ (toYaml .Values.a | fromYaml).size }}",
        r#"{{ (include "dump" (dict "value" .Values.a "context" $) | fromYaml).size }}"#,
        r#"{{ tpl "{{ .size }}" .Values.a }}"#,
        r#"{{ tpl (.Files.Get "files/config") . }}"#,
        r#"{{ range $name, $_ := .Files.Glob "files/*" }}{{ tpl ($.Files.Get $name) $ }}{{ end }}"#,
    ] {
        let case = turned_off(actions, "{a: {size: 1, sise: 2, other: 3}, dead: 1}");
        assert_eq!(unused(&case), "a.other a.sise>a.size dead", "{actions}");
    }
}

#[test]
fn a_map_that_is_used_whole_may_hold_any_key() {
    for actions in [
        "{{ toYaml .Values.a }}",
        "{{ .Values.a | toJson | sha256sum }}",
        r#"{{ omit .Values.a "x" | toYaml }}"#,
        "{{ merge dict .Values.image .Values.a | toYaml }}",
        "{{ range $key, $value := .Values.a }}{{ toYaml $value }}{{ end }}",
        r#"{{ include "dump" (dict "value" .Values.a "context" $) }}"#,
        "{{ list .Values.a | toYaml }}",
        r#"{{ $v := .Values.a }}{{ if kindIs "slice" $v }}{{ $v = 1 }}{{ end }}{{ toYaml $v }}"#,
        r#"{{ $v := list .Values.a }}{{ if kindIs "slice" $v }}{{ toYaml $v }}{{ end }}"#,
        "{{ index .Values.a .Values.image.tag | toYaml }}",
    ] {
        let case = turned_off(actions, "{a: {x: {y: 1}, z: 2}, b: {c: 1}}");
        assert_eq!(unused(&case), "b", "{actions}");
    }
}

#[test]
fn keys_below_a_listed_map_are_still_judged() {
    let actions = "{{ range .Values.ports }}{{ .number }}{{ end }}";
    let case = turned_off(actions, "ports: {web: {numbr: 1}, admin: {number: 2}}");
    assert_eq!(unused(&case), "ports.web.numbr>ports.web.number");
}

#[test]
fn a_template_in_a_value_reads_other_values() {
    let given = "{text: {deep: ['{{ .Values.mine }}']}, mine: 1, idle: '{{ .Values.b }}', b: 1}";
    let case = turned_off("{{ tpl (toYaml .Values.text) . }}", given);
    assert_eq!(unused(&case), "b idle");
}

#[test]
fn where_reads_cannot_be_followed_only_a_slip_is_reported() {
    for actions in [
        r#"{{ include "tree" .Values }}"#,
        r#"{{ include "tree" .Values }}{{ $part := deepCopy .Values.image }}
            {{ if kindIs "slice" $part }}{{ range $part }}{{ end }}{{ len $part }}{{ end }}"#,
        "{{ index .Values .Values.image.tag }}",
        r#"{{ include (printf "t.%s" .Values.image.tag) . }}{{ .Values.node0 }}"#,
        r#"{{ (printf "all: %s" (toJson .Values) | fromYaml).all.x }}"#,
    ] {
        let case = turned_off(actions, "{image: {tg: b, other: 1}, free: 1, node1: 1}");
        assert_eq!(unused(&case), "image.tg>image.tag", "{actions}");
    }
}

#[test]
fn defaults_schemas_and_anchors_excuse_a_key() {
    let given = "gone: 1\nnamed: {inner: 1, iner: 2}\nx-a: 1\nfree: {any: 1}\nloose: {any: 1}\n\
        common: &common {tag: b, shared: 1}\nimage: {<<: *common, tag: d}\ntag: c\n\
        anchors: {list: [&one 1], empty: &empty {}}\ngon: *common";
    let case = turned_off("", given);
    let schema = r##"{
        "allOf": [{"properties": {"named": {"$ref": "#/$defs/named"}}}],
        "$defs": {"named": {"properties": {"inner": {}}}},
        "patternProperties": {"^x-": {}},
        "properties": {
            "free": {"additionalProperties": {"type": "number"}},
            "loose": {"additionalProperties": true}
        }
    }"##;
    case.write("values.schema.json", schema);
    assert_eq!(
        unused(&case),
        "gon>gone loose.any named.iner>named.inner tag>image.tag"
    );
}

#[test]
fn a_key_that_only_makes_its_map_true_is_used() {
    let data = "  {{ if .Values.a }}a: b{{ end }}\n  b: {{ randAlpha 9 }}\n\
        {{- with .Values.b }}{{ if .on }}\n  c: d{{ end }}{{ end }}";
    let case = Case::of(data, "{a: {}, b: {}}").values("{a: {x: 1}, b: {onn: true}}");
    assert_eq!(unused(&case), "b.onn>b.on");
    let case = turned_off(
        "{{ if .Values.a }}{{ len .Values.b }}{{ end }}",
        "{a: {x: 1}, b: {x: 1, z: 1}}",
    );
    assert_eq!(unused(&case), "");
}

#[test]
fn what_a_render_has_changed_does_not_spoil_its_trial() {
    let data = r#"  a: "{{ .Release.Seen }}"{{ $_ := set .Release "Seen" 1 }}"#;
    assert_eq!(unused(&Case::of(data, "").values("idle: 1")), "idle");
}

#[test]
fn subcharts_read_under_their_aliases_and_while_they_are_disabled() {
    let dependencies = "dependencies:\n\
        - {name: db, version: 1.0.0, alias: main}\n\
        - {name: db, version: 1.0.0, alias: spare, condition: spare.enabled, tags: [extra]}\n\
        - {name: cache, version: 1.0.0, condition: useCache}";
    let chart = |name: &str| format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    let given = "main: {size: 1, sise: 1, declared: 1, forParent: 1, global: {zone: a}}\n\
        spare: {enabled: false, enabld: true, size: 1, port: 1}\ndb: {size: 1}\n\
        useCache: false\ncache: {port: 1}\ntags: {extra: true, exra: true}\n\
        global: {zone: a, region: a, zoen: a}";
    let case = Case::new(&[
        ("Chart.yaml", &(chart("app") + dependencies)),
        (
            "templates/NOTES.txt",
            "{{ .Subcharts.main.Values.forParent }}",
        ),
        ("charts/db/Chart.yaml", &chart("db")),
        ("charts/db/values.yaml", "declared: 0"),
        (
            "charts/db/templates/NOTES.txt",
            "{{ .Values.size }}{{ .Values.global.zone }}",
        ),
        ("charts/cache/Chart.yaml", &chart("cache")),
        (
            "charts/cache/templates/NOTES.txt",
            "{{ .Values.port }}{{ .Values.global.region }}",
        ),
    ]);
    assert_eq!(
        unused(&case.values(given)),
        "db global.zoen>global.zone main.sise>main.size spare.enabld>spare.enabled spare.port \
         tags.exra>tags.extra"
    );
}

#[test]
fn the_warning_is_at_the_key_hides_its_value_and_comes_with_a_refusal() {
    let data = r#"  a: {{ required "give a login" .Values.login }}"#;
    for (case, place) in [
        (
            Case::of(data, "").values("# mine\nlogn: hunter2"),
            "mine0.yaml:2:1\n  |\n2 | logn: ***",
        ),
        (
            Case::of(data, "a: 0").flag("--set", "a=1,logn.a=hunter2"),
            "1 | logn.a=***\n  | ^^^^\n",
        ),
        (
            Case::of(data, "token: a").flag("--set", "token=b,logn=hunter2"),
            "1 | logn=***\n",
        ),
    ] {
        let rendered = case.render();
        assert!(rendered.diagnostics[0].is_error());
        let shown = case.shown(&rendered.unused_values[0].warning);
        assert!(
            shown.contains(place) && shown.contains("did you mean `login`?"),
            "{shown}"
        );
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_set_is_blamed_at_its_first_unknown_key() {
    let case = turned_off("", "").flag("--set", "imag.a.b=1,gon[0].a=1");
    assert_eq!(unused(&case), "gon>gone imag>image");
}

#[test]
fn a_key_that_may_be_part_of_a_secret_is_not_shown() {
    let chart = || Case::of("", "auth: {password: a}");
    for case in [
        chart().flag("--set", "auth.password=abc,hunter2=="),
        chart().values("auth: {\n  password:hunter2,\n}"),
    ] {
        let shown = case.shown(&case.render().unused_values[0].warning);
        assert!(
            shown.contains("is hidden") && !shown.contains("hunter"),
            "{shown}"
        );
    }
}

#[test]
fn where_the_walk_gives_up_any_word_of_a_template_may_be_a_key() {
    let level = |n: usize| {
        let call = format!(r#"{{{{ include "t{}" (print .) }}}}"#, n + 1);
        format!(r#"{{{{ define "t{n}" }}}}{call}{call}{{{{ end }}}}"#)
    };
    let actions = r#"{{ include "t0" 1 }}{{ .Values.images }}"#;
    let case = turned_off(actions, "{unknown: 1, images: 1, imge: 1}");
    case.write("templates/_deep.tpl", String::from_iter((0..40).map(level)));
    assert_eq!(unused(&case), "imge>image");
}

#[test]
fn an_entry_that_only_turns_itself_off_must_name_a_default() {
    let data = "{{- range $name, $job := .Values.jobs }}{{ if $job.enabled }}\n  {{ $name }}: a\
        {{ end }}{{ end }}";
    let given =
        "jobs: {bakup: {enabled: false}, backup2: {enabled: false, at: 1}, x: {enabled: false}}";
    let case = Case::of(data, "jobs: {backup: {enabled: true}}").values(given);
    assert_eq!(unused(&case), "jobs.backup2.at jobs.bakup>jobs.backup");
}

#[test]
fn a_template_that_calls_itself_on_new_collections_is_followed() {
    let actions =
        r#"{{ include "drain" (dict "left" (keys .Values.a) "done" list) }}{{ .Values.b.c }}"#;
    let case = turned_off(actions, "{a: {x: 1}, b: {c: 1, other: 1}}");
    let drain = r#"{{ define "drain" }}
        {{ $_ := set . "done" (append .done (first .left)) }}{{ $_ := set . "left" (rest .left) }}
        {{ if .left }}{{ include "drain" . }}{{ end }}
    {{ end }}"#;
    case.write("templates/_drain.tpl", drain);
    assert_eq!(unused(&case), "b.other");
}
