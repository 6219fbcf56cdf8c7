//! Whatever a chart makes of a secret value is known to be secret, and nothing else is.

use dunnage_syntax::{Span, yaml};

use crate::support::{CHART, Story, config_map, deployment, secret};

const VALUES: &str = "{password: 'hunter@two&\"2', host: db.example.com, name: settings}";

/// The text of the key `shown`, with `*` for what is secret in it.
fn shown(story: &Story) -> String {
    let rendered = story.render();
    let mut texts = Vec::from_iter(&rendered.sensitive.in_objects);
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let object = rendered
        .items
        .iter()
        .map(|item| item.object())
        .find(|object| object.kind() == "ConfigMap");
    let text = object.unwrap().text(&["data", "shown"]).to_owned();
    texts
        .iter()
        .fold(text, |text, secret| text.replace(*secret, "*"))
}

#[test]
fn every_encoding_of_a_secrets_value_is_found() {
    for stored in [
        "a: {{ quote .Values.password }}",
        "a: {{ printf \"%s:%s\" .Values.name .Values.password | b64enc }}",
        "a: {{ dict \"password\" .Values.password | toYaml | sha256sum | quote }}",
    ] {
        for (written, expected) in [
            (
                "app:{{ urlquery .Values.password }}@{{ .Values.host }}",
                "app:*@db.example.com",
            ),
            (
                "{{ printf \"app:%s@%s\" .Values.password .Values.host | quote }}",
                "app:*@db.example.com",
            ),
            (
                "{{ printf \"user:%s\" .Values.password | b64enc | b64enc }}",
                "*",
            ),
            (
                "x {{ .Values.password | sha256sum | trunc 12 | upper }} {{ .Values.name }}",
                "x * settings",
            ),
            ("{{ .Values.password | replace \"@\" \"-\" | squote }}", "*"),
            ("x{{ splitList \"@\" .Values.password | first }}", "x*"),
            (
                "x{{ regexFindAll \"[a-z]+\" .Values.password 1 | first }}",
                "x*",
            ),
            (
                "{{ tpl \"{{ b32enc .Values.password }} {{ .Values.host }}\" . }}",
                "* db.example.com",
            ),
            ("{{ list .Values.password | toString | quote }}", "*"),
            (
                "|\n    {{ pick .Values \"host\" \"password\" | toJson }}",
                "{\"host\":\"db.example.com\",\"password\":*}\n",
            ),
            (
                "|{{ pick .Values \"host\" \"password\" | toYaml | nindent 4 }}",
                "host: db.example.com\npassword: *\n",
            ),
            ("{{ .Values.host | b64enc }}", "ZGIuZXhhbXBsZS5jb20="),
        ] {
            let template = secret("{{ .Values.name }}", stored)
                + &config_map("app", &format!("shown: {written}"));
            assert_eq!(
                shown(Story::new(&template).values(VALUES)),
                expected,
                "{stored} {written}"
            );
        }
    }
}

#[test]
fn looked_up_marked_and_random_values_are_secret() {
    let found = "(lookup \"v1\" \"Secret\" \"ns\" \"other\")";
    let mut story = Story::new(&secret("other", "a: hunter-two"));
    story.apply().edit(&config_map("app", &format!("shown: {{{{ {found}.metadata.name | b64enc }}}} {{{{ {found}.data.a | b64dec | upper }}}}")));
    story.write(
        "templates/NOTES.txt",
        &format!("Use {{{{ {found}.data.a | b64dec | title }}}}."),
    );
    assert_eq!(shown(&story), "b3RoZXI= *");
    assert!(story.render().sensitive.elsewhere.contains("Hunter-Two"));

    // Values from a front end come from no file.
    let mut story = Story::new(&config_map(
        "app",
        "shown: {{ .Values.host }} {{ sha1sum .Values.token }}",
    ));
    let values = yaml::parse(
        "{host: db.example.com, token: abc}",
        Span::NONE,
        yaml::Dialect::Kubectl,
    );
    story.request.chart.value_trees = values.documents;
    story.request.chart.sensitive = vec!["abc".into()];
    assert_eq!(shown(&story), "db.example.com *");

    let mut story = Story::new(
        &(config_map("app", "shown: key={{ randAlpha 20 | b64enc }}")
            + &deployment("{{ uuidv4 }}")),
    );
    assert_eq!(shown(story.apply()), "key=*");
    assert!(
        !story
            .render()
            .sensitive
            .iter()
            .any(|text| *text == story.note())
    );
}

#[test]
fn a_refusal_that_quotes_a_secret_is_followed_too() {
    let mut story = Story::new("{{ fail (printf \"%s is weak\" (upper .Values.password)) }}");
    story.values("password: hunter-two").request.chart.sensitive = vec!["hunter-two".into()];
    assert!(
        story
            .render_with(None)
            .sensitive
            .elsewhere
            .contains("HUNTER-TWO")
    );
}

#[test]
fn a_short_password_and_another_sources_secret_are_followed() {
    let shown_as = config_map(
        "app",
        "shown: {{ printf \"user:%s\" .Values.password | b64enc }}",
    );
    let mut story = Story::new(&(secret("db", "a: {{ .Values.password }}") + &shown_as));
    assert_eq!(shown(story.values("password: s3cr")), "*");

    let mut story = Story::of(&[
        ("app/Chart.yaml", CHART),
        ("app/values.yaml", "password: hunter-two"),
        ("app/templates/a.yaml", &shown_as),
        ("secret.yaml", &secret("db", "a: hunter-two")),
    ]);
    assert_eq!(shown(story.apply()), "*");
}

#[test]
fn a_secret_that_a_value_spells_out_hides_no_ordinary_word() {
    let extra = secret("db\n  labels: {tier: storage}", "a: hunter-two");
    let mut story = Story::new("{{ tpl .Values.extra . }}");
    story.values(&format!("extra: {extra:?}"));
    assert_eq!(story.render().sensitive.iter().count(), 0);
}
