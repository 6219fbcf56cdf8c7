//! Random values that the record has no field for are read from the cluster.

use dunnage_render::Generated;

use crate::generated::for_each_user;
use crate::support::{Story, config_map, deployment, secret};

/// Applies a chart, and then again with no record, as a take-over does. Gives whether every object
/// stayed as it was.
fn adopt(story: &mut Story) -> bool {
    let before = story.apply().live.0.clone();
    story.generated = Generated::default();
    story.apply().live.0 == before
}

/// Leaves the fields that version 0.1 stored.
fn as_first_version(story: &mut Story) -> &mut Story {
    story.edit_record(|entry| entry.retain(|key, _| ["site", "texts", "renewAt"].contains(&&**key)))
}

#[test]
fn a_value_that_a_field_holds_whole_is_taken() {
    for template in [
        secret("db", "a: {{ randAscii 20 | quote }}"),
        secret("db", "a: {{ randAlpha 20 | b64enc }}").replace("stringData", "data"),
        secret(
            "db",
            "a: {{ randAlpha 20 | b64enc | quote }}\n  b: {{ randAlpha 30 | lower | trunc 20 }}",
        ),
        secret("db", "url: postgres://app:{{ randAlpha 20 }}@db"),
        secret(
            "db",
            "ini: |\n    salt = {{ randAlpha 20 }}\n    token = {{ uuidv4 }}",
        ),
        secret(
            "db",
            "{{ $own := randAlpha 20 }}\n  a: {{ $own }}\n  b: {{ htpasswd \"me\" $own }}\n  c: {{ sha1sum $own | quote }}",
        ),
        config_map("cron", "when: {{ randInt 0 60 }} 3 * * *"),
        deployment("{{ randAlpha 9 }}"),
    ] {
        let mut story = Story::new(&template);
        assert!(adopt(&mut story), "{template}");
        assert_eq!(story.warnings, [""; 0]);
    }
}

#[test]
fn a_value_that_cannot_be_read_back_is_drawn_with_a_warning() {
    let mut story = Story::new(&secret("db", "a: {{ randAlpha 20 | sha256sum | quote }}"));
    assert!(!adopt(&mut story));
    assert!(story.warnings[0].contains("`stringData.a` gets a new random value"));
    // This chart would make a number or a map of what is on the cluster.
    for live in ["123456", "a: b"] {
        let mut story = Story::new(&secret("db", &format!("a: '{live}'")));
        story
            .apply()
            .edit(&secret("db", "a: {{ randAlpha 20 }}"))
            .apply();
        assert_eq!((story.get("db", "a").len(), story.warnings.len()), (20, 1));
    }
}

#[test]
fn an_authority_with_no_key_serves_until_it_must_sign() {
    let data = "{{ $ca := genCA \"ca\" 30 }}{{ $leaf := genSignedCert \"a\" nil (list .Values.host) 30 $ca }}\n  \
        ca: {{ b64enc $ca.Cert }}\n  crt: {{ b64enc $leaf.Cert }}\n  key: {{ b64enc $leaf.Key }}";
    let mut story = Story::new(&secret("tls", data).replace("stringData", "data"));
    assert!(adopt(story.values("host: a")));
    let before = story.apply().get("tls", "ca");
    assert_ne!(story.values("host: b").apply().get("tls", "ca"), before);
    assert!(
        adopt(&mut story),
        "the new authority has signed the new certificate"
    );
}

#[test]
fn regenerating_takes_nothing_from_the_cluster() {
    let mut story = Story::new(&secret("db", "a: {{ randAlpha 20 }}"));
    let before = story.apply().get("db", "a");
    story.generated = Generated::default();
    story.generated.regenerate();
    assert_ne!(story.apply().get("db", "a"), before);
    assert_eq!(story.warnings, [""; 0]);
}

#[test]
fn values_from_the_first_version_carry_over() {
    let users = for_each_user(&secret(
        "{{ . }}",
        "a: {{ randAlpha 20 }}\n  b: {{ randAlpha 21 | sha1sum | quote }}",
    ));
    let start = || {
        let mut story = Story::new(&users);
        as_first_version(story.values("users: [alice, bob]").apply());
        let data = ["alice", "bob"].map(|user| [story.get(user, "a"), story.get(user, "b")]);
        (story, data)
    };
    let data_of = |story: &Story, user| [story.get(user, "a"), story.get(user, "b")];

    let (mut story, [_, bob]) = start();
    story.live.0.clear();
    assert_eq!(data_of(story.apply(), "bob"), bob);

    let (mut story, [_, bob]) = start();
    assert_eq!(
        data_of(story.values("users: [bob, alice]").apply(), "bob"),
        bob
    );

    let (mut story, [alice, bob]) = start();
    story.values("users: [carol, bob]").apply();
    assert!(data_of(&story, "bob") == bob && story.get("carol", "a") != alice[0]);
    assert_eq!(
        story.values("users: [alice]").apply().get("alice", "a"),
        alice[0]
    );

    let (mut story, [_, bob]) = start();
    story
        .edit("")
        .write("templates/b.yaml", &users)
        .values("users: [bob]");
    assert_eq!(story.apply().get("bob", "a"), bob[0]);
}

#[test]
fn users_in_one_field_are_found_by_their_names() {
    let lines = for_each_user("\n    user {{ . }}\n    password {{ randAlpha 20 }}");
    let forgets: [fn(&mut Story); 2] = [
        |story| story.generated = Generated::default(),
        |story| _ = as_first_version(story),
    ];
    for forget in forgets {
        for (users, kept) in [
            ("[bob, alice]", [Some(1), Some(0)].as_slice()),
            ("[carol, bob]", &[None, Some(1)]),
            ("[carol]", &[None]),
        ] {
            let mut story = Story::new(&secret("acl", &format!("acl: |{lines}")));
            let passwords = |story: &Story| {
                Vec::from_iter(
                    story
                        .get("acl", "acl")
                        .lines()
                        .skip(1)
                        .step_by(2)
                        .map(String::from),
                )
            };
            let before = passwords(story.values("users: [alice, bob]").apply());
            forget(&mut story);
            let after = passwords(story.values(&format!("users: {users}")).apply());
            let owners = after
                .iter()
                .map(|password| before.iter().position(|old| old == password));
            assert_eq!(owners.collect::<Vec<_>>(), kept, "{users}");
        }
    }
}
