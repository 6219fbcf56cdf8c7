//! Parts of a source that may be missing. Each gives a warning, which matters only if objects would
//! be pruned.

use std::fmt::Display;

use dunnage_syntax::{Code, Diagnostic};

use crate::files::Entry;

/// Warns of a file that says nothing, as one that a failed command has left. A comment shows that
/// it is meant.
pub fn empty_file(name: impl Display, text: &str) -> Option<Diagnostic> {
    let is_blank = text
        .split(|character: char| character.is_whitespace() || character == '\u{feff}')
        .all(|word| matches!(word, "" | "---" | "..." | "null"));
    is_blank.then(|| {
        Diagnostic::warning(Code::EmptySource, format!("{name} is empty"))
            .help("restore it; if it is meant to be empty, remove it or write a comment in it")
    })
}

/// Warns of a folder that holds nothing, as that of a submodule that was not checked out.
pub fn empty_folder(name: impl Display, entries: &[Entry]) -> Option<Diagnostic> {
    let is_empty = entries.iter().all(|entry| entry.path.ends_with(".git"));
    is_empty.then(|| {
        Diagnostic::warning(Code::EmptySource, format!("the folder {name} is empty")).help(
            "if it is a submodule, check it out; if it is meant to be empty, remove it or put a .gitkeep in it",
        )
    })
}

/// Warns of text that YAML passes over, as that after a stray `...`. It may hold objects.
pub fn ignored_text(name: impl Display, diagnostics: &[Diagnostic]) -> Option<Diagnostic> {
    let ignored = diagnostics
        .iter()
        .find(|found| found.code == Code::IgnoredText)?;
    let warning = Diagnostic::warning(Code::Unreadable, format!("a part of {name} is ignored"));
    Some(
        warning
            .at(ignored.span)
            .help("start a document there with `---`, or remove the text"),
    )
}

/// Warns of a link that leads nowhere. Whatever its name, it may have led to a folder.
pub fn broken_link(name: impl Display) -> Diagnostic {
    Diagnostic::warning(Code::Unreadable, format!("{name} is a broken link"))
        .help("restore what it leads to, or remove it")
}
