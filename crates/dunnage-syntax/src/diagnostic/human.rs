use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::{Located, Notes, Report, Severity};
use crate::printable::{inert, printable};
use crate::source::Concealment;
use crate::url::holds_login;

/// How many bytes of a long line are shown on each side of the place.
const MARGIN: usize = 100;
const FRAME: Style = AnsiColor::Blue.on_default().bold();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    Plain,
    Colour,
}

impl Palette {
    pub fn paint(self, style: Style, text: impl Display) -> String {
        if self == Palette::Colour {
            format!("{style}{text}{style:#}")
        } else {
            text.to_string()
        }
    }

    /// Makes finished output [`printable`], but keeps its tabs and the colours that this palette
    /// paints.
    pub fn guard(self, text: &str) -> Cow<'_, str> {
        if self == Palette::Plain {
            return inert(text);
        }
        let (mut out, mut copied) = (String::new(), 0);
        for (at, start) in text.match_indices("\x1b[") {
            let rest = text[at + start.len()..]
                .trim_start_matches(|code: char| code.is_ascii_digit() || code == ';');
            if let Some(rest) = rest.strip_prefix('m') {
                out += &inert(&text[copied..at]);
                copied = text.len() - rest.len();
                out += &text[at..copied];
            }
        }
        (out + &inert(&text[copied..])).into()
    }
}

impl Report<'_> {
    /// The diagnostic in rustc's layout, with no final newline.
    pub fn human(&self, palette: Palette) -> String {
        let diagnostic = self.diagnostic;
        let (label, style) = match diagnostic.severity {
            Severity::Error => ("error", AnsiColor::Red.on_default().bold()),
            Severity::Warning => ("warning", AnsiColor::Yellow.on_default().bold()),
        };
        let places = self
            .place()
            .into_iter()
            .chain(self.related().map(|(_, place)| place));
        let gutter = places
            .map(|place| place.line.to_string().len())
            .max()
            .unwrap_or(1);
        let title = palette.paint(style, format!("{label}[{}]", diagnostic.code));
        let mut lines = vec![format!(
            "{title}: {}",
            palette.paint(Style::new().bold(), printable(&diagnostic.message))
        )];
        lines.extend(
            self.primary
                .iter()
                .map(|primary| primary.snippet(gutter, palette, style, "^")),
        );
        if let Some(help) = &diagnostic.help {
            let help = printable(help).replace('\n', &format!("\n{:gutter$}         ", ""));
            lines.push(format!(
                "{:gutter$} {} help: {help}",
                "",
                palette.paint(FRAME, "=")
            ));
        }
        for (message, located) in &self.related {
            lines.push(note(message, Some(located), gutter, palette));
        }
        lines.join("\n")
    }
}

impl Notes {
    /// There is no final newline.
    pub fn human(&self, palette: Palette) -> String {
        let places = self.0.iter().filter_map(|(_, located)| located.as_ref());
        let last_line = places.map(|located| located.place.line).max();
        let gutter = last_line.unwrap_or(1).to_string().len();
        let notes = self.0.iter();
        let notes =
            notes.map(|(message, located)| note(message, located.as_ref(), gutter, palette));
        notes.collect::<Vec<_>>().join("\n")
    }
}

fn note(message: &str, located: Option<&Located>, gutter: usize, palette: Palette) -> String {
    let label = palette.paint(AnsiColor::Green.on_default().bold(), "note");
    let mut lines = vec![format!("{label}: {}", printable(message))];
    lines.extend(located.map(|located| located.snippet(gutter, palette, FRAME, "-")));
    lines.join("\n")
}

impl Located {
    fn snippet(&self, gutter: usize, palette: Palette, style: Style, mark: &str) -> String {
        let (line, marked) = self.place.excerpt();
        let (line, marked) = match self.concealment {
            Concealment::Line => ("***".into(), 0..3),
            Concealment::None if !holds_login(line) => window(line, marked),
            Concealment::None | Concealment::Value => {
                let kept = self
                    .key_length
                    .filter(|&length| !holds_login(&line[..length]));
                start_alone(line, kept.unwrap_or_else(|| yaml_key_length(line)), marked)
            }
        };
        let frame = |number: &dyn Display| palette.paint(FRAME, format!("{number:>gutter$} |"));
        let indent = printable(&line[..marked.start]).width();
        let marks = palette.paint(style, mark.repeat(printable(&line[marked]).width().max(1)));
        let (file, arrow) = (printable(self.place.file()), palette.paint(FRAME, "-->"));
        [
            format!(
                "{:gutter$}{arrow} {file}:{}:{}",
                "", self.place.line, self.place.column
            ),
            frame(&""),
            format!("{} {}", frame(&self.place.line), printable(&line)),
            format!("{} {:indent$}{marks}", frame(&""), ""),
        ]
        .join("\n")
    }
}

fn window(line: &str, marked: Range<usize>) -> (Cow<'_, str>, Range<usize>) {
    let start = line.floor_char_boundary(marked.start.saturating_sub(MARGIN));
    let end = line.floor_char_boundary(marked.start + MARGIN);
    (
        line[start..end].into(),
        marked.start - start..marked.end.min(end) - start,
    )
}

/// The length of a line's indentation and leading `key: `.
fn yaml_key_length(line: &str) -> usize {
    let is_key = |key: &&str| {
        key.len() <= 64
            && key
                .chars()
                .all(|c| c.is_alphanumeric() || "\"'._-/".contains(c))
    };
    let mut body = line.trim_start();
    while let Some(item) = body.strip_prefix("- ") {
        body = item.trim_start();
    }
    let key = body
        .split_once(": ")
        .map(|(key, _)| key)
        .or(body.strip_suffix(':'))
        .filter(is_key);
    line.len() - body.len() + key.map_or(0, |key| (key.len() + 2).min(body.len()))
}

/// The line with all but its first `kept` bytes hidden.
fn start_alone(line: &str, kept: usize, marked: Range<usize>) -> (Cow<'_, str>, Range<usize>) {
    if kept == line.len() || kept > MARGIN {
        return window(&line[..kept], marked.start.min(kept)..marked.end.min(kept));
    }
    let shown = format!("{}***", &line[..kept]);
    let end = if marked.end <= kept && marked.start < kept {
        marked.end
    } else {
        shown.len()
    };
    (shown.into(), marked.start.min(kept)..end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Code;
    use crate::{Diagnostic, Sources};

    fn shown(text: &str, marked: &str, concealed: bool) -> String {
        let sources = Sources::new();
        let whole = sources.add("a.yaml", text).unwrap().span();
        if concealed {
            sources.conceal(whole);
        }
        let start = text.find(marked).unwrap();
        let diagnostic = Diagnostic::error(Code::Syntax, "wrong")
            .at(whole.slice(start..start + marked.len()))
            .help("mend it");
        diagnostic.report(&sources).human(Palette::Plain)
    }

    #[test]
    fn reads_like_rustc() {
        let expected = "error[syntax]: wrong\n --> a.yaml:2:6\n  |\n2 | ünï: Opaque\n  |      ^^^^^^\n  = help: mend it";
        assert_eq!(shown("a: 1\r\nünï: Opaque\r\n", "Opaque", false), expected);
    }

    #[test]
    fn concealed_lines_show_their_key_alone() {
        for line in [
            "  password: hunter2",
            "- hunter2",
            "{a: 1, b: hunter2}",
            "a=hunter2",
            "-----hunter2 x: y",
        ] {
            let text = shown(line, "hunter2", true);
            assert!(!text.contains("hunter") && text.contains("***"), "{text}");
        }
        assert!(
            shown("  password: hunter2", "password", true)
                .contains("  password: ***\n  |   ^^^^^^^^\n")
        );
    }

    #[test]
    fn a_line_with_a_login_shows_its_key_alone() {
        let text = shown("repository: htps:/me:hunter2@example.com", "htps", false);
        assert!(text.contains("repository: ***\n"), "{text}");
    }

    #[test]
    fn the_guard_keeps_only_colours() {
        let painted = "\x1b[1;31ma\x1b[0m\x1b[2J\n::b";
        assert_eq!(
            Palette::Colour.guard(painted),
            "\x1b[1;31ma\x1b[0m\\u{1b}[2J\n\\::b"
        );
        assert!(!Palette::Plain.guard(painted).contains('\x1b'));
    }

    #[test]
    fn long_lines_are_cut() {
        let text = shown(
            &format!("{}here{}", "é".repeat(50_000), "y".repeat(50_000)),
            "here",
            false,
        );
        assert!(
            text.contains("a.yaml:1:50001") && text.contains("here") && text.len() < 1000,
            "{text}"
        );
    }
}
