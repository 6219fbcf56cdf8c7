//! Indexes, registries' replies and configuration files. They may hold passwords, so no error shows
//! their text.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Diagnostic, Node, Sources, Span, Value, json};

use crate::error::{Result, failure};

/// Reads JSON or YAML. An empty text is null.
pub(crate) fn parse(bytes: &[u8], name: &dyn Display) -> Result<Node> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let span = Span {
        lo: 1,
        hi: u32::MAX,
    };
    if let Ok(node) = json::parse(text, span) {
        return Ok(node);
    }
    let parsed = yaml::parse(text, span, Dialect::Kubectl);
    match parsed.diagnostics.into_iter().find(Diagnostic::is_error) {
        Some(error) => {
            let before = text
                .bytes()
                .take(error.span.lo.saturating_sub(span.lo) as usize);
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            Err(failure(format!(
                "cannot read {name}, line {line}: {}",
                error.message
            )))
        }
        None => Ok(parsed.documents.into_iter().next().unwrap_or_default()),
    }
}

/// A file that does not exist is null.
pub(crate) fn load(path: &Path) -> Result<Node> {
    let name = path.display().to_string();
    match std::fs::read(path) {
        Ok(bytes) => {
            let source = Sources::new()
                .add_bytes(&name, bytes)
                .map_err(|error| error.at(Span::NONE))?;
            parse(source.text().as_bytes(), &name)
        }
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Node::NULL)
        }
        Err(error) => Err(failure(format!("cannot read {name}: {error}"))),
    }
}

/// A field that should be a string, though it may be written as a number. An empty one counts as
/// absent.
pub(crate) fn text(node: &Node, field: &str) -> Option<String> {
    let value = node.get(field)?;
    match &value.value {
        Value::Str(text) if !text.is_empty() => Some(text.to_string()),
        Value::Int(_) | Value::Float(_) | Value::Bool(_) => Some(json::to_string(value)),
        _ => None,
    }
}
