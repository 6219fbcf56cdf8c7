//! `kubectl_filename_list`: the files that a glob matches.

use dunnage_syntax::{Code, Diagnostic, Fallible};
use dunnage_template::clean_path;
use glob::Pattern;

use super::reader::Reader;
use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::kubectl::document::sha256;
use crate::protocol::schema::{Block, computed, required};
use crate::provider::Call;

pub const FILENAME_LIST: Reader = Reader {
    names: &["kubectl_filename_list"],
    schema,
    read: |call, config| Box::pin(async { read(call, config) }),
};

fn schema() -> Block {
    let attributes = [
        required("pattern", Type::String, "A glob, such as manifests/*.yaml."),
        computed("id", Type::String, "A digest of the paths."),
        computed("matches", Type::list(Type::String), "The paths, sorted."),
        computed(
            "basenames",
            Type::list(Type::String),
            "The last part of each.",
        ),
    ];
    Block::new("The files that a glob matches.", attributes)
}

fn read(call: &Call, config: &Value) -> Fallible<Value> {
    let paths = matches(call, &Argument::root(&config.to_node()).get("pattern"))?;
    let numbered = paths
        .iter()
        .enumerate()
        .map(|(index, path)| format!("{index}{path}"));
    let base = |path: &String| {
        path.rsplit(std::path::is_separator)
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    Ok(config
        .clone()
        .with("id", &*sha256(&numbered.collect::<String>()))
        .with("basenames", Value::texts(paths.iter().map(base)))
        .with("matches", Value::texts(paths)))
}

/// Gives the paths as Go's `filepath.Glob` spells them, sorted.
pub(super) fn matches(call: &Call, pattern: &Argument) -> Result<Vec<String>, Diagnostic> {
    let text = pattern.text().unwrap_or_default();
    let found = glob::glob(&translated(text))
        .map_err(|error| pattern.invalid(format!("is not a glob: {}", error.msg)))?;
    let mut paths = Vec::new();
    for path in found {
        // A folder that cannot be read must not look empty, since its objects would be deleted.
        let path =
            path.map_err(|error| dunnage_manifest::unreadable(error.path(), error.error()))?;
        let is_literal = !text.contains(['*', '?', '[', '\\']);
        paths.push(if is_literal {
            text.into()
        } else {
            clean_path(&path.to_string_lossy())
        });
    }
    if paths.is_empty() {
        let warning = Diagnostic::warning(Code::EmptySource, format!("no file matches {text}"));
        call.report([warning.field(pattern.path().clone())]);
    }
    paths.sort();
    Ok(paths)
}

/// In Go, `**` is no more than `*`, `^` negates a class, and a backslash escapes.
fn translated(pattern: &str) -> String {
    let (mut out, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '*' if out.ends_with('*') => {}
            '^' if out.ends_with('[') => out.push('!'),
            '\\' if cfg!(unix) => out.extend(
                letters
                    .next()
                    .map(|next| Pattern::escape(&next.to_string())),
            ),
            _ => out.push(letter),
        }
    }
    out
}
