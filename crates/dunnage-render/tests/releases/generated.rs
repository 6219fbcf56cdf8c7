//! A random value belongs to the object and field that it ends up in.

use crate::support::{CHART, Story, config_map, deployment, secret};

const PASSWORD: &str = "password: p{{ randAlphaNum 16 }}";

pub fn for_each_user(body: &str) -> String {
    format!("{{{{ range .Values.users }}}}{body}{{{{ end }}}}")
}

#[test]
fn every_random_function_settles() {
    let calls = [
        "randAlphaNum 20",
        "randAlpha 20",
        "randNumeric 30",
        "randAscii 20",
        "randBytes 20",
        "randInt 0 999999999999",
        "uuidv4",
        "shuffle \"abcdefghijklmnopqrstuvwxyz\"",
        "bcrypt \"a\"",
        "htpasswd \"a\" \"b\"",
        "encryptAES \"a\" \"b\"",
        "genPrivateKey \"ecdsa\"",
        "genSelfSignedCert \"a\" nil nil 9",
        "genSignedCert \"a\" nil nil 9 (genCA \"a\" 9)",
    ];
    let lines = calls
        .iter()
        .enumerate()
        .map(|(at, call)| format!("k{at}: {{{{ {call} | quote }}}}\n  "));
    let template = config_map("all", &lines.collect::<String>());
    let mut story = Story::new(&template);
    let first = story.apply().object("all").clone();
    story.edit("").write("templates/renamed.yaml", &template);
    assert_eq!(*story.apply().object("all"), first);
    story.generated.regenerate();
    let fresh = story.apply().object("all").root.get("data").unwrap();
    for (key, value) in first.root.get("data").unwrap().entries() {
        assert_ne!(fresh.get(&key.name), Some(value), "{}", key.name);
    }
    assert_eq!(story.generated.values().len(), calls.len() + 1);
    assert_eq!(story.warnings, [""; 0]);
}

#[test]
fn an_edit_of_the_chart_moves_no_value() {
    let mut story = Story::new(&secret(
        "db",
        "a: {{ randAlpha 20 }}\n  b: {{ randAlpha 20 }}",
    ));
    let before = ["a", "b"].map(|key| story.apply().get("db", key));
    for edited in [
        secret("new", "a: {{ randAlpha 20 }}")
            + &secret("db", "b: {{ randAlpha 20 }}\n  a: {{ randAlpha 20 }}"),
        secret(
            "db",
            "{{ $x := randAlpha 20 }}{{ $y := randAlpha 20 }}\n  a: {{ $y }}\n  b: {{ $x }}",
        ),
        secret("db", "a: {{ randAlphaNum 32 }}\n  b: {{ uuidv4 | quote }}"),
        secret(
            "db",
            "b: {{ randAlpha 20 | b64enc }}\n  a: {{ b64enc (randAlpha 20) }}",
        )
        .replace("stringData", "data"),
        secret(
            "db",
            "{{- toYaml (dict \"b\" (randAlpha 9) \"a\" (randAlpha 9)) | nindent 2 }}",
        ),
        "{{ define \"draw\" }}{{ randAlpha 20 }}{{ end }}".to_owned()
            + &secret(
                "db",
                "b: {{ include \"draw\" . }}\n  a: {{ tpl \"{{ randAlpha 20 }}\" . }}",
            ),
    ] {
        story.live.0.clear();
        story.edit(&edited).apply();
        assert_eq!(
            ["a", "b"].map(|key| story.get("db", key)),
            before,
            "{edited}"
        );
    }
}

#[test]
fn a_loops_values_stay_with_their_items() {
    for value in [
        "p{{ randAlphaNum 16 }}",
        "{{ randAscii 16 | quote }}",
        "{{ printf \"%s:%s\" . (randAlpha 9) | b64enc | quote }}",
        "{{ randAlpha 9 | sha256sum | trunc 20 | upper | quote }}",
        "n{{ add 1 (randInt 0 1000000000) }}",
        "{{ regexFindAll \"[a-z]\" (randAlpha 99) -1 | join \"\" }}",
        "{{ (dict \"a\" (randAscii 20) | toYaml | fromYaml).a | toJson }}",
        "{{ list (randAlpha 20) | toString | quote }}",
    ] {
        let users = for_each_user(&secret("{{ . }}", &format!("password: {value}")));
        let mut story = Story::new(&deployment(
            "{{ include \"app/templates/users.yaml\" . | sha256sum | quote }}",
        ));
        story
            .write("templates/users.yaml", &users)
            .values("users: [alice, bob]")
            .apply();
        let [alice, bob] = ["alice", "bob"].map(|user| story.get(user, "password"));
        for users in [
            "[bob, alice]",
            "[carol, bob]",
            "[dave]",
            "[erin, alice, bob]",
        ] {
            story.live.0.clear();
            story.values(&format!("users: {users}")).apply();
            for object in story.live.0.iter().filter(|object| object.is_secret()) {
                let (user, password) = (object.name(), story.get(object.name(), "password"));
                assert_eq!(
                    (password == alice, password == bob),
                    (user == "alice", user == "bob"),
                    "{value} {users}"
                );
            }
        }
    }
}

#[test]
fn users_in_one_field_keep_their_own_passwords() {
    let line = "\n    user {{ .name }} {{ .role }}\n    password {{ randAlpha 20 }}";
    let mut story = Story::new(&secret("acl", &format!("acl: |{}", for_each_user(line))));
    let mut passwords = |users: &str| -> Vec<String> {
        let acl = story
            .values(&format!("users: {users}"))
            .apply()
            .get("acl", "acl");
        acl.lines()
            .filter(|line| line.starts_with("password"))
            .map(Into::into)
            .collect()
    };
    let first = passwords("[{name: alice, role: r}, {name: bob, role: r}]");
    assert_eq!(passwords("[{name: bob, role: rw}]"), first[1..]);
    assert!(!first.contains(&passwords("[{name: carol, role: r}]")[0]));
    assert_eq!(
        passwords("[{name: alice, role: r}, {name: bob, role: r}]"),
        first
    );
}

#[test]
fn values_in_one_field_are_told_apart_by_their_lines() {
    let data = |lines: &[&str]| {
        let lines = lines
            .iter()
            .map(|key| format!("\n    {key} = {{{{ randAlpha 20 }}}}"));
        secret("app", &format!("ini: |{}", lines.collect::<String>()))
    };
    let mut story = Story::new(&data(&["salt", "token"]));
    let before = story.apply().get("app", "ini");
    let after = story
        .edit("")
        .write("templates/b.yaml", &data(&["new", "token", "salt"]))
        .apply()
        .get("app", "ini");
    assert!(
        before.lines().all(|line| after.contains(line)),
        "{before}{after}"
    );
}

#[test]
fn a_value_that_is_no_longer_rendered_comes_back() {
    let parent = |alias: &str| {
        format!(
            "{{apiVersion: v2, name: {alias}-app, version: 1.0.0, dependencies: [{{name: app, version: 1.0.0, alias: {alias}, condition: enabled}}]}}"
        )
    };
    let mut story = Story::new(&config_map("a", "a: b"));
    story
        .write("charts/app/Chart.yaml", CHART)
        .write("charts/app/templates/a.yaml", &secret("db", PASSWORD));
    let before = story
        .write("Chart.yaml", &parent("one"))
        .values("enabled: true")
        .apply()
        .get("db", "password");
    story.values("enabled: false").apply();
    story.generated.regenerate();
    story
        .apply()
        .write("Chart.yaml", &parent("two"))
        .values("enabled: true");
    assert_eq!(story.apply().get("db", "password"), before);
}

#[test]
fn a_value_outlives_its_secret_in_a_chart_that_looks_it_up() {
    let found = "{{ $old := (lookup \"v1\" \"Secret\" \"ns\" \"db\").data | default dict }}";
    let data = "password: {{ $old.password | default (randAlpha 20 | b64enc) | b64dec }}";
    let mut story = Story::new(&(found.to_owned() + &secret("db", data)));
    let before = story.apply().apply().get("db", "password");
    story.live.0.clear();
    assert_eq!(story.apply().get("db", "password"), before);
}

#[test]
fn a_shared_value_stays_in_each_of_its_fields() {
    let shared = |names: &[&str]| {
        let secrets = names
            .iter()
            .map(|name| secret(name, "password: {{ $shared }}"));
        "{{ $shared := randAlpha 20 }}".to_owned() + &secrets.collect::<String>()
    };
    let mut story = Story::new(&shared(&["a", "b"]));
    let before = story.apply().get("a", "password");
    assert_eq!(
        story.edit(&shared(&["b"])).apply().get("b", "password"),
        before
    );
    assert_eq!(
        story.edit(&shared(&["a"])).apply().get("a", "password"),
        before
    );
    story
        .edit(
            &["a", "b"]
                .map(|name| secret(name, "password: {{ randAlpha 20 }}"))
                .concat(),
        )
        .apply();
    assert_eq!(
        ["a", "b"].map(|name| story.get(name, "password")),
        [&*before; 2]
    );
}

#[test]
fn a_hash_and_a_certificate_follow_what_they_are_made_from() {
    let data = "{{ $password := randAlpha 20 }}{{ $ca := genCAWithKey \"ca\" 30 (genPrivateKey \"ecdsa\") }}\n  \
        sealed: {{ encryptAES $password \"text\" | quote }}\n  password: {{ $password }}\n  ca: {{ quote $ca.Cert }}\n  \
        leaf: {{ (genSignedCertWithKey \"a\" nil (list $.Values.host) 300 $ca (genPrivateKey \"ecdsa\")).Cert | quote }}";
    let mut story = Story::new(&for_each_user(&secret("{{ . }}", data)));
    let fields =
        |story: &Story| ["sealed", "password", "ca", "leaf"].map(|key| story.get("bob", key));
    let mut before = fields(story.values("{users: [alice, bob], host: a}").apply());
    let mut kept = |story: &mut Story| {
        let earlier = std::mem::replace(&mut before, fields(story.apply()));
        [0, 1, 2, 3].map(|at| earlier[at] == before[at])
    };
    assert_eq!(kept(story.values("{users: [bob], host: a}")), [true; 4]);
    assert_eq!(
        kept(story.values("{users: [bob], host: b}")),
        [true, true, true, false]
    );
    let age = |story: &mut Story, days: i64| {
        story.edit_record(|entry| {
            if let Some(due) = entry.get_mut("renewAt") {
                *due = (due.as_i64().unwrap() - days * 86_400).into();
            }
        });
    };
    age(&mut story, 19);
    assert_eq!(kept(&mut story), [true; 4]);
    age(&mut story, 2);
    assert_eq!(kept(&mut story), [true, true, false, false]);
    assert_eq!(story.warnings, [""; 0]);
}

#[test]
fn a_value_that_only_forces_a_rollout_is_new_in_each_revision() {
    let job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: run-{{ randAlpha 9 | lower }} }, spec: {key: {{ randAlpha 9 }} } }";
    let mut story = Story::new(&(deployment("{{ randAlpha 9 }}") + job));
    let seen = |story: &Story| {
        let job = story
            .live
            .0
            .iter()
            .find(|object| object.kind() == "Job")
            .unwrap();
        [
            story.note(),
            job.name().into(),
            job.text(&["spec", "key"]).into(),
        ]
    };
    let (first, second) = (seen(story.apply()), seen(story.apply()));
    assert_eq!(
        [0, 1, 2].map(|at| first[at] == second[at]),
        [false, false, true]
    );
    // An approved plan renders the recorded revision again, with the values of the next.
    story.revision -= 2;
    assert_eq!(seen(story.apply()), first);
    assert_eq!(seen(story.apply()), second);
    assert_eq!(story.apply().apply().generated.values().len(), 5);
}

#[test]
fn a_checksum_of_a_secret_starts_no_rollout() {
    for (template, note) in [
        (
            secret("db", PASSWORD),
            "{{ include \"app/templates/a.yaml\" . | sha256sum | quote }}",
        ),
        (
            String::new(),
            "{{ $own := randAlpha 20 }}{{ sha256sum $own | quote }}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: {{ $own }} } }",
        ),
    ] {
        let mut story = Story::new(&template);
        let first = story
            .write("templates/web.yaml", &deployment(note))
            .apply()
            .note();
        assert_eq!(story.apply().note(), first);
    }
}

#[test]
fn a_random_name_and_a_random_choice_stay() {
    let named = secret("db-{{ randAlpha 9 | lower }}", PASSWORD);
    let chosen = config_map("zone", "zone: z{{ index (until 9999) (randInt 0 9999) }}");
    let mut story = Story::new(&named);
    let first = story
        .write("templates/zone.yaml", &chosen)
        .apply()
        .live
        .0
        .clone();
    assert_eq!(
        story
            .edit("")
            .write("templates/b.yaml", &named)
            .apply()
            .live
            .0,
        first
    );
}

#[test]
fn hooks_and_charts_in_kustomizations_keep_their_values() {
    let hook = secret("key\n  annotations: {helm.sh/hook: pre-install}", PASSWORD);
    let mut story = Story::of(&[
        ("kustomization.yaml", "resources: [a, b]"),
        (
            "a/kustomization.yaml",
            "{resources: [../base], namePrefix: a-}",
        ),
        (
            "b/kustomization.yaml",
            "{resources: [../base], namePrefix: b-}",
        ),
        ("base/kustomization.yaml", "helmCharts: [{name: app}]"),
        ("base/charts/app/Chart.yaml", CHART),
        ("base/charts/app/values.yaml", ""),
        ("base/charts/app/templates/a.yaml", &hook),
    ]);
    let before = story.apply().get("b-key", "password");
    story
        .write("kustomization.yaml", "resources: [b]")
        .live
        .0
        .clear();
    assert_eq!(story.apply().get("b-key", "password"), before);
}

#[test]
fn unused_values_do_not_pile_up() {
    let mut story = Story::new(&secret(
        "db-{{ .Release.Revision }}",
        "key: {{ randAlpha 30000 }}",
    ));
    for _ in 0..12 {
        story.apply();
    }
    assert_eq!(story.generated.values().len(), 9);
}

#[test]
fn values_that_share_a_field_stay_on_their_own_lines() {
    let helper = r#"{{ define "pw" }}{{ randAlpha 20 }}{{ end }}"#;
    let included = |user: &str| format!("    {user}={{{{ include \"pw\" . }}}}\n");
    let listed =
        |user: &str| format!("    - user: {user}\n      password: {{{{ randAlpha 20 }}}}\n");
    for entry in [&included as &dyn Fn(&str) -> String, &listed] {
        let chart = |users: &[&str]| {
            let entries: String = users.iter().map(|user| entry(user)).collect();
            format!("{helper}{}", secret("db", &format!("users: |\n{entries}")))
        };
        let last_line = |story: &mut Story| {
            story
                .apply()
                .get("db", "users")
                .lines()
                .last()
                .unwrap()
                .to_owned()
        };
        let mut story = Story::new(&chart(&["admin", "reader"]));
        let readers = last_line(&mut story);
        for users in [
            &["reader"][..],
            &["admin", "reader"],
            &["guest", "admin", "reader"],
        ] {
            assert_eq!(last_line(story.edit(&chart(users))), readers, "{users:?}");
        }
    }
}

#[test]
fn a_shared_field_may_switch_between_two_values() {
    let chart = |shown: &str| {
        let values = r#"{{ define "pw" }}{{ randAlpha 20 }}{{ end }}{{ $a := include "pw" . }}{{ $b := include "pw" . }}"#;
        format!(
            "{values}{}",
            secret(
                "db",
                &format!("dsn: x{{{{ {shown} }}}}\n  a: {{{{ $a }}}}\n  b: {{{{ $b }}}}")
            )
        )
    };
    let mut story = Story::new(&chart("$a"));
    let before = ["a", "b"].map(|key| story.apply().get("db", key));
    story.edit(&chart("$b")).apply();
    assert_eq!(["a", "b"].map(|key| story.get("db", key)), before);
}

#[test]
fn a_new_user_whose_name_is_respelt_inherits_nothing() {
    let lines = for_each_user("\n    {{ upper . | replace \"-\" \"_\" }}={{ randAlpha 20 }}");
    let mut story = Story::new(&secret("db", &format!("env: |{lines}")));
    let mut password = |users| {
        story
            .values(users)
            .apply()
            .get("db", "env")
            .split_once('=')
            .unwrap()
            .1
            .to_owned()
    };
    assert_ne!(password("users: [ann-b]"), password("users: [bob-c]"));
}
