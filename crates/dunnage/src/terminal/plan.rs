//! A plan in colour.

use anstyle::{AnsiColor, Style};
use dunnage_engine::release::{Detail, Outline, Plan, PlanDigest, Release, Tone};
use dunnage_syntax::{Palette, printable};

pub(super) fn outline(release: &Release, plan: &Plan, detail: Detail) -> Outline {
    Outline::new(release, plan, "--delete-data", detail)
}

pub(super) fn painted(outline: Outline, digest: Option<&PlanDigest>, palette: Palette) -> String {
    let folds = "Some parts are folded; `dunnage plan --full` shows them.";
    let folds = outline.has_folds.then(|| (Tone::Quiet, folds.into()));
    let digest = digest.map(|digest| (Tone::Plain, format!("Digest: {digest}")));
    let lines = outline.lines().into_iter().chain(folds).chain(digest);
    lines
        .map(|(tone, line)| palette.paint(style(tone), printable(&line)) + "\n")
        .collect()
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Heading => Style::new().bold(),
        Tone::Added => AnsiColor::Green.on_default(),
        Tone::Changed => AnsiColor::Yellow.on_default(),
        Tone::Removed => AnsiColor::Red.on_default(),
        Tone::Quiet => Style::new().dimmed(),
    }
}
