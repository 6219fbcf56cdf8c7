//! Each diagnostic and its places. In a case, `#! code: words` ends the line that a diagnostic must
//! point at, and `#~` ends one that it must give as related.

use crate::case::{Build, Case, judge};
use crate::oracle;

/// The lines that have a mark, and what follows it.
fn marks<'a>(case: &'a Case, mark: &'a str) -> impl Iterator<Item = (String, &'a str)> {
    case.files.iter().flat_map(move |(path, text)| {
        text.lines().zip(1..).filter_map(move |(line, number)| {
            Some((format!("{path}:{number}"), line.split_once(mark)?.1))
        })
    })
}

fn is_as_marked(case: &Case, build: &Build) -> Result<(), String> {
    let reports: Vec<_> = build
        .output
        .diagnostics
        .iter()
        .map(|it| (it, it.report(&build.sources)))
        .collect();
    let fail = |problem: String| Err(format!("{problem}, in:\n{}", build.said()));
    for (line, mark) in marks(case, "#! ") {
        let (code, words) = mark.split_once(": ").unwrap_or((mark, ""));
        let mut here = reports
            .iter()
            .filter(|(_, report)| report.place().is_some_and(|it| build.line(it) == line));
        if !here.any(|(it, _)| {
            it.code.name() == code && format!("{} {:?}", it.message, it.help).contains(words)
        }) {
            return fail(format!("no `{mark}` at {line}"));
        }
    }
    for (line, _) in marks(case, "#~") {
        if !reports
            .iter()
            .flat_map(|(_, report)| report.related())
            .any(|(_, place)| build.line(place) == line)
        {
            return fail(format!("nothing is related at {line}"));
        }
    }
    if reports.is_empty() || reports.len() != marks(case, "#! ").count() {
        return fail("the marks and the diagnostics differ in number".into());
    }
    Ok(())
}

fn is_refused_by_both(case: &Case, build: &Build) -> Result<(), String> {
    is_as_marked(case, build)?;
    match (build.reference(), build.output.objects.len()) {
        (Err(_), 0) => Ok(()),
        (Ok(_), _) => Err("kustomize accepts it".into()),
        (_, count) => Err(format!("the failed build gives {count} objects")),
    }
}

#[test]
fn errors_in_kustomizations_and_their_files() {
    judge(include_str!("errors/loading.txt"), is_refused_by_both);
}

#[test]
fn errors_in_steps() {
    judge(include_str!("errors/steps.txt"), is_refused_by_both);
}

#[test]
fn what_kustomize_silently_ignores_draws_a_warning() {
    judge(include_str!("errors/warnings.txt"), |case, build| {
        is_as_marked(case, build).and(oracle::compare(build))
    });
}

#[test]
fn no_diagnostic_shows_a_secret() {
    judge(include_str!("errors/secrets.txt"), |_, build| {
        match build.said() {
            said if said.contains("error[") && !said.contains("hunter2") => Ok(()),
            said => Err(said),
        }
    });
}

#[test]
fn an_object_without_an_api_version_is_refused_though_kustomize_prints_it() {
    let build = Build::of(&[
        ("kustomization.yaml", "resources: [a.yaml]"),
        ("a.yaml", "kind: Pod\nmetadata: {name: a}"),
    ]);
    assert!(
        build.said().contains("no `apiVersion`") && build.said().contains("a.yaml:2:"),
        "{}",
        build.said()
    );
    assert!(build.output.objects.is_empty() && build.reference().is_ok());
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_out_of_the_folder() {
    let outside = dunnage_testkit::folder(&[("key", "text")]);
    let folder = dunnage_testkit::folder(&[(
        "kustomization.yaml",
        "configMapGenerator: [{name: a, files: [link]}]",
    )]);
    std::os::unix::fs::symlink(outside.path().join("key"), folder.path().join("link")).unwrap();
    let build = Build::in_folder(folder);
    assert!(
        build.said().contains("error[load-restriction]"),
        "{}",
        build.said()
    );
    assert!(build.reference().is_err());
}
