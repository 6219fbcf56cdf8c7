//! A plan in colour.

use anstyle::{AnsiColor, Style};
use dunnage_engine::release::{Plan, Release, Tone, describe};
use dunnage_syntax::{Palette, printable};

pub(super) fn painted(release: &Release, plan: &Plan, palette: Palette) -> String {
    let lines = describe(release, plan, "--delete-data");
    lines
        .iter()
        .map(|(tone, line)| palette.paint(style(*tone), printable(line)) + "\n")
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
