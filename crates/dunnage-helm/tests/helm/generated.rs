//! Random values stay put from one render of a release to the next.

use dunnage_helm::{Generated, ReleaseContext};
use dunnage_syntax::Node;

use crate::support::Case;

/// The data that the template gives, and the store as it is after a trip through the record.
fn render(data: &str, earlier: &Generated) -> (Node, Generated) {
    let rendered = Case::of(data, "").render_as(ReleaseContext {
        generated: earlier.clone(),
        ..ReleaseContext::new("rel", "ns")
    });
    assert_eq!(rendered.diagnostics, []);
    let stored = serde_json::to_string(&rendered.generated).unwrap();
    (
        rendered.objects[0].root.get("data").unwrap().clone(),
        serde_json::from_str(&stored).unwrap(),
    )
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
    let data: String = calls
        .iter()
        .enumerate()
        .map(|(at, call)| format!("  k{at}: {{{{ {call} | quote }}}}\n"))
        .collect();
    let (first, store) = render(&data, &Generated::default());
    assert_eq!(render(&data, &store), (first.clone(), store));
    let (fresh, _) = render(&data, &Generated::default());
    assert!(
        first
            .entries()
            .iter()
            .all(|(key, value)| fresh.get(&key.name) != Some(value))
    );
}

#[test]
fn an_edit_of_the_chart_shifts_no_value() {
    let (before, store) = render(
        "  a: {{ randAlpha 20 }}\n  b: {{ randAlpha 20 }}\n",
        &Generated::default(),
    );
    assert_ne!(before.get("a"), before.get("b"));
    for edited in [
        "# moved\n  new: {{ randAlpha 20 }}\n  b: {{ randAlpha 20 | quote }}\n  a: {{ randAlpha 20 }}\n",
        "{{ $first := randAlpha 20 }}\n  a: {{ $first }}\n  b: {{ randAlpha (int \"20\") }}\n",
    ] {
        let (after, _) = render(edited, &store);
        assert_eq!(
            (after.get("a"), after.get("b")),
            (before.get("a"), before.get("b"))
        );
    }
}

#[test]
fn a_call_that_is_passed_over_keeps_its_value_until_it_is_removed() {
    let data = |runs: bool| {
        format!(
            "{{{{ if {runs} }}}}\n  a: {{{{ randAlpha 20 }}}}{{{{ end }}}}\n  b: {{{{ randAlpha 20 }}}}"
        )
    };
    let (before, store) = render(&data(true), &Generated::default());
    let (passed_over, kept) = render(&data(false), &store);
    assert_eq!((passed_over.get("b"), &kept), (before.get("b"), &store));
    assert_eq!(render(&data(true), &kept).0, before);
    assert_eq!(
        format!("{:?}", render("  b: {{ randAlpha 20 }}", &kept).1),
        "Generated(1 values)"
    );
}

#[test]
fn a_loop_keeps_its_values_as_it_grows() {
    let looped = |count: usize| {
        format!("{{{{ range {count} }}}}\n  k{{{{ . }}}}: {{{{ randAlpha 20 }}}}{{{{ end }}}}")
    };
    let (two, store) = render(&looped(2), &Generated::default());
    let (three, _) = render(&looped(3), &store);
    assert_eq!(
        (three.get("k0"), three.get("k1")),
        (two.get("k0"), two.get("k1"))
    );
    assert!(three.get("k2") != two.get("k0") && three.get("k2") != two.get("k1"));
}

#[test]
fn a_certificate_is_reissued_in_the_last_third_of_its_life() {
    let data = "{{ $ca := genCA \"ca\" 30 }}\n  ca: {{ quote $ca.Cert }}\n  \
        leaf: {{ (genSignedCert \"a\" nil nil 300 $ca).Cert | quote }}\n  password: {{ randAlpha 20 }}";
    let (first, store) = render(data, &Generated::default());
    let days_later = |days: i64| {
        let mut stored = serde_json::to_value(&store).unwrap();
        let all = stored
            .as_object_mut()
            .unwrap()
            .values_mut()
            .flat_map(|drawn| drawn.as_array_mut().unwrap());
        for due in all.filter_map(|drawn| drawn.get_mut("renewAt")) {
            *due = (due.as_i64().unwrap() - days * 86_400).into();
        }
        let (later, _) = render(data, &serde_json::from_value(stored).unwrap());
        ["ca", "leaf", "password"].map(|key| later.get(key) == first.get(key))
    };
    assert_eq!(days_later(19), [true, true, true]);
    assert_eq!(days_later(21), [false, false, true]);
}
