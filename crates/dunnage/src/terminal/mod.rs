//! All input and output. Results go to standard output; progress and diagnostics go to standard error.

mod progress;

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::Arc;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use dunnage_engine::{Fallible, Plan, Release, describe_plan};
use dunnage_syntax::{Code, Diagnostic, Palette, Report, Sources, printable};
pub use progress::Progress;

pub struct Terminal {
    sources: Arc<Sources>,
}

impl Terminal {
    pub fn new() -> Terminal {
        Terminal {
            sources: Arc::default(),
        }
    }

    /// The texts that diagnostics point into.
    pub fn sources(&self) -> &Arc<Sources> {
        &self.sources
    }

    pub fn print(&self, text: &str) -> Fallible<()> {
        let mut out = io::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Diagnostic::error(
                Code::Output,
                format!("cannot write to standard output: {error}"),
            )
            .into()),
            _ => Ok(()),
        }
    }

    pub fn print_json(&self, value: &serde_json::Value) -> Fallible<()> {
        self.print(&format!("{value:#}\n"))
    }

    pub fn note(&self, line: &str) {
        _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }

    pub fn report(&self, diagnostics: &[Diagnostic]) {
        let palette = palette(io::stderr());
        self.located(diagnostics)
            .iter()
            .for_each(|report| self.note(&(report.human(palette) + "\n")));
    }

    pub fn located<'a>(&self, diagnostics: &'a [Diagnostic]) -> Vec<Report<'a>> {
        diagnostics
            .iter()
            .map(|diagnostic| diagnostic.report(&self.sources))
            .collect()
    }

    pub fn show_plan(&self, release: &Release, plan: &Plan) -> Fallible<()> {
        self.report(&plan.warnings);
        self.print(&describe_plan(release, plan, palette(io::stdout())))
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn ask(&self, question: &str) -> bool {
        _ = write!(io::stderr(), "\n{question} [y/N] ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).is_ok()
            && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }
}

/// Making the stream also turns on escape codes in a Windows console.
fn palette(stream: impl RawStream) -> Palette {
    match AutoStream::auto(stream).current_choice() {
        ColorChoice::AlwaysAnsi => Palette::Colour,
        _ => Palette::Plain,
    }
}

/// `1 object`, `2 objects`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let cell = |text: String| printable(&text).replace('\n', " ");
    let rows: Vec<[String; N]> = [headings.map(Into::into)]
        .into_iter()
        .chain(rows.map(|row| row.map(cell)))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .map(|(text, width)| format!("{text:width$}"))
            .collect();
        cells.join("   ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
