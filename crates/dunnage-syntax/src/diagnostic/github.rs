//! The workflow commands that make GitHub Actions annotate a line.

use super::Report;
use crate::{Place, printable};

impl Report<'_> {
    /// One line, with no line break at its end.
    pub fn github(&self) -> String {
        let diagnostic = self.diagnostic;
        let mut text = diagnostic.message.clone();
        text.extend(diagnostic.help.iter().map(|help| format!("\nhelp: {help}")));
        text.extend(
            self.related()
                .map(|(message, place)| format!("\n{}:{}: {message}", file(place), place.line)),
        );
        let position = self.place().map(|place| {
            let file = escape(file(place)).replace(':', "%3A").replace(',', "%2C");
            format!("file={file},line={},col={},", place.line, place.column)
        });
        let level = if diagnostic.is_error() {
            "error"
        } else {
            "warning"
        };
        format!(
            "::{level} {}title={}::{}",
            position.unwrap_or_default(),
            diagnostic.code,
            escape(&text)
        )
    }
}

/// A line break would let a file's text start a command of its own.
fn escape(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn file(place: &Place) -> &str {
    place.file().trim_start_matches("./")
}
