//! Regular expressions and versions.

use dunnage_syntax::regex;
use dunnage_syntax::semver::{Constraint, Version};
use dunnage_testkit::random;

use crate::oracle::{assert_agree, helm, helm_refuses, jumble};

#[rustfmt::skip]
const PATTERN_PIECES: &[&str] = &[
    "a", "b", "K", "é", "1", "-", "-", " ", "&&", "~~", "#", ".", "^", "$", "|", "*", "+", "?", "{", "}", "{2}", "{1,}", "{,2}",
    "{0,2}", "{01}", "{600}", "(", "(", ")", ")", "(?:", "(?i)", "(?s-i:", "(?U)", "(?m)", "(?P<n>", "(?<1>", "(?=", "[", "[", "[^",
    "]", "]", "[:alpha:]", "[:^digit:]", "[:x:]", "\\", r"\d", r"\W", r"\w", r"\s", r"\S", r"\b", r"\B", r"\A", r"\z", r"\Z",
    r"\pL", r"\p{^Lu}", r"\P{Greek}", r"\Q", r"\E", r"\<", r"\_", r"\1", r"\141", r"\0", r"\x61", r"\x{e9}", r"\x{D800}", r"\n",
];
const SUBJECT: &str = "aab-Kk é٣1\u{a0}_{2}a{,2}[b]&~#<\n\x0bΩ.a$";

#[test]
fn random_patterns_match_as_in_helm() {
    let mut random = random();
    let mut patterns: Vec<String> = (0..6000)
        .map(|_| jumble(&mut random, PATTERN_PIECES, 5))
        .collect();
    // Go lets an operator after `(?i)` repeat what stands before it. We refuse that.
    let repeats_flags = regex::compile(r"\(\?[imU]\)(\\Q\\E)?[*+?{]").unwrap();
    patterns.retain(|pattern| !repeats_flags.is_match(pattern));
    patterns.extend(
        [
            r"[\w-.]+",
            r"\${x}",
            "a{",
            "[a[]",
            "[]a]",
            r"^[\w.]{1,253}",
            r"[^\x{D000}-\x{D900}]",
        ]
        .map(String::from),
    );
    // `regexMatch` is false for an invalid pattern. The empty alternative makes it true for any
    // other.
    let action = format!(
        r#"{{{{ if regexMatch (print "|" .) "" }}}}{{{{ regexReplaceAll . {} "<$0,$1>" }}}}{{{{ end }}}}"#,
        serde_json::to_string(SUBJECT).unwrap()
    );
    let answers = helm(&action, &patterns);
    assert!(answers.iter().filter(|answer| !answer.is_empty()).count() > 2000);
    assert_agree(patterns.into_iter().zip(answers).map(|(pattern, theirs)| {
        let ours = regex::compile(&pattern)
            .map(|regex| regex.replace_all(SUBJECT, "<$0,$1>").into_owned());
        (pattern, ours.unwrap_or_default(), theirs)
    }));
}

#[test]
fn a_bad_pattern_has_a_reason() {
    for (pattern, reason) in [
        ("(a", "missing closing )"),
        ("a(?!b)", "lookahead"),
        ("(a{100}){100}", "invalid repeat count"),
        (r"\p{Nothing}", "unknown Unicode class"),
        (
            &("(".repeat(100_000) + &")".repeat(100_000)),
            "expression too large",
        ),
    ] {
        assert!(
            regex::compile(pattern).unwrap_err().contains(reason),
            "{reason}"
        );
    }
}

#[test]
fn random_constraints_hold_as_in_helm() {
    let mut random = random();
    let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
    let mut cases = Vec::new();
    for _ in 0..10_000 {
        let mut version = |wildcard: &'static str| {
            let numbers = [
                pick(&["0", "0", "1", "v1", "02"]),
                pick(&["", ".0", ".0", ".1", wildcard]),
                pick(&["", ".0", ".1", wildcard]),
            ];
            numbers.concat()
                + pick(&["", "", "", "-0", "-a", "-a.2", "-a.10", "-1-x"])
                + pick(&["", "", "+b.01"])
        };
        let (subject, first, second) = (version(".2"), version(".x"), version(".*"));
        let operator = pick(&[
            "", "=", "!=", ">", "< ", ">=", "=>", "<=", "=<", "~", "~> ", "^",
        ]);
        let constraint = match pick(&["one", "one", "any", "range", " ", ", ", " || "]) {
            "one" => format!("{operator}{first}"),
            "any" => format!("{operator}{}", pick(&["*", "x.1", "X-0"])),
            "range" => format!("{first} - {second}"),
            joint => format!(
                " {operator}{first}{joint}{}{second} ",
                pick(&["", "<", "^"])
            ),
        };
        cases.push(format!("{constraint};{subject}"));
    }
    let answers = helm(
        r#"{{ $p := split ";" . }}{{ semverCompare $p._0 $p._1 }} {{ semver $p._1 }}"#,
        &cases,
    );
    assert_agree(cases.into_iter().zip(answers).map(|(case, theirs)| {
        let (constraint, version) = case.split_once(';').unwrap();
        let version: Version = version.parse().unwrap();
        let ours = format!(
            "{} {version}",
            constraint.parse::<Constraint>().unwrap().matches(&version)
        );
        (case, ours, theirs)
    }));
}

#[test]
fn what_helm_refuses_is_refused() {
    for text in ["", "V1", "1.2.3.4", "1.2.3-01", "1.2.3-", " 1", "1.x"] {
        assert!(
            text.parse::<Version>().is_err() && helm_refuses("{{ semver . }}", text),
            "{text:?}"
        );
    }
    for text in ["", "1 ||", "1,", ">=1<2", "==1", "1 -", "1 | 2"] {
        assert!(
            text.parse::<Constraint>().is_err()
                && helm_refuses(r#"{{ semverCompare . "1" }}"#, text),
            "{text:?}"
        );
    }
}
