use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_testkit::{Rng, folder, run, tool};

/// What a template action prints for each text, which it has as `.`.
pub fn helm(action: &str, texts: &[String]) -> Vec<String> {
    let lines: Vec<String> = texts
        .iter()
        .map(|text| format!("={}", BASE64_STANDARD.encode(text)))
        .collect();
    let template = [
        &format!(r#"{{{{ define "case" }}}}{action}{{{{ end }}}}"#),
        r#"kind: Answers{{ range .Files.Lines "cases" }}"#,
        r#"#={{ include "case" (trimPrefix "=" . | b64dec) | b64enc }}{{ end }}"#,
    ];
    let chart = folder(&[
        (
            "Chart.yaml",
            "{apiVersion: v2, name: oracle, version: 1.0.0}".into(),
        ),
        ("cases", lines.join("\n")),
        ("templates/answers.yaml", template.join("\n")),
    ]);
    let output = run(tool("helm").arg("template").arg(chart.path()), "")
        .unwrap_or_else(|error| panic!("{error}"));
    let answers = output
        .lines()
        .filter_map(|line| BASE64_STANDARD.decode(line.strip_prefix("#=")?).ok());
    let answers: Vec<String> = answers
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .collect();
    assert_eq!(answers.len(), texts.len());
    answers
}

/// Whether a template action fails on a text. Each call runs Helm, since a failure ends its run.
pub fn helm_refuses(action: &str, text: &str) -> bool {
    let template = format!(
        r#"{{{{ with list (b64dec "{}") }}}}{{{{ range . }}}}# {action}{{{{ end }}}}{{{{ end }}}}"#,
        BASE64_STANDARD.encode(text)
    );
    let chart = folder(&[
        (
            "Chart.yaml",
            "{apiVersion: v2, name: oracle, version: 1.0.0}",
        ),
        ("templates/a.yaml", &template),
    ]);
    run(tool("helm").arg("template").arg(chart.path()), "")
        .is_err_and(|error| error.contains("error calling"))
}

/// Up to `most` of the pieces, joined.
pub fn jumble(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most))
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect()
}

/// Fails with the shortest of the cases on which the two disagree.
#[track_caller]
pub fn assert_agree<T: PartialEq + std::fmt::Debug>(
    cases: impl IntoIterator<Item = (String, T, T)>,
) {
    let mut wrong: Vec<_> = cases
        .into_iter()
        .filter(|(_, ours, theirs)| ours != theirs)
        .collect();
    wrong.sort_by_key(|(text, ..)| text.len());
    wrong.dedup_by(|a, b| a.0 == b.0);
    let shown = wrong
        .iter()
        .take(20)
        .map(|(text, ours, theirs)| format!("{text:?}\n    ours {ours:?}\n  theirs {theirs:?}\n"));
    assert!(
        wrong.is_empty(),
        "{} cases differ:\n{}",
        wrong.len(),
        shown.collect::<String>()
    );
}
