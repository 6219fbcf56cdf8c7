//! Files that SOPS has encrypted. Nothing here decrypts them, so they are refused.

use std::fmt::Display;

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Sources, Span, has_errors, json};

const CIPHERTEXT: &str = "ENC[";

/// Refuses a YAML or JSON document that is encrypted.
pub fn check_document(sources: &Sources, document: &Node) -> Result<(), Diagnostic> {
    if !is_encrypted_document(document) {
        return Ok(());
    }
    let span = FieldPath::of(&["sops"]).span_in(document);
    // SOPS may have left some values in the clear, and JSON may have them on the same line.
    sources.conceal(document.span);
    Err(match sources.place(span) {
        Some(place) => refusal(place.file()).at(span),
        None => refusal("this document"),
    })
}

/// Refuses a file that is encrypted in any of SOPS's formats.
pub fn check_file(name: impl Display, content: &[u8]) -> Result<(), Diagnostic> {
    if is_encrypted(content) {
        Err(refusal(name))
    } else {
        Ok(())
    }
}

/// Knows YAML, dotenv, INI and JSON, which is also what SOPS makes of a binary file.
pub fn is_encrypted(content: &[u8]) -> bool {
    if memchr::memmem::find(content, CIPHERTEXT.as_bytes()).is_none() {
        return false;
    }
    let text = String::from_utf8_lossy(content);
    let text = text.trim_start_matches('\u{feff}');
    if let Ok(document) = json::parse(text, Span::NONE) {
        return is_encrypted_document(&document);
    }
    let parsed = yaml::parse(text, Span::NONE, Dialect::Kubectl);
    let is_damaged = has_errors(&parsed.diagnostics);
    let starts_metadata = |line: &str| {
        line.starts_with("sops_mac=") || line == "[sops]" || is_damaged && line == "sops:"
    };
    parsed.documents.iter().any(is_encrypted_document)
        || text
            .split(['\n', '\r'])
            .map(str::trim_end)
            .any(starts_metadata)
}

fn is_encrypted_document(document: &Node) -> bool {
    let has_metadata = ["mac", "lastmodified"]
        .iter()
        .any(|key| document.at(&["sops", key]).is_some());
    has_metadata && has_ciphertext(document) && !is_for_an_operator(document)
}

fn has_ciphertext(node: &Node) -> bool {
    node.as_str()
        .is_some_and(|text| text.starts_with(CIPHERTEXT))
        || node.items().iter().any(has_ciphertext)
        || node
            .entries()
            .iter()
            .any(|(_, value)| has_ciphertext(value))
}

/// A custom object such as a SopsSecret is meant to reach the cluster encrypted.
fn is_for_an_operator(document: &Node) -> bool {
    let text = |field| document.str_at(&[field]).unwrap_or_default();
    let (api_version, kind) = (text("apiVersion"), text("kind"));
    !kind.starts_with(CIPHERTEXT)
        && api_version.contains('/')
        && [kind, api_version]
            .iter()
            .any(|name| name.to_ascii_lowercase().contains("sops"))
}

fn refusal(name: impl Display) -> Diagnostic {
    Diagnostic::error(Code::Encrypted, format!("{name} is encrypted with SOPS"))
        .help("decrypt it first, with `sops decrypt`")
}
