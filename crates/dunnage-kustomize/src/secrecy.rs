//! Keeps what feeds a Secret, and the logins in URLs, out of snippets.

use dunnage_syntax::{Node, Sources, Span};

use crate::repository;

/// Conceals a span, and the file's text behind it: an inline patch may have all its values on one
/// line.
pub fn conceal(sources: &Sources, span: Span) {
    sources.conceal(span);
    let written = sources.trace(span).span;
    if written != span {
        sources.conceal(written);
    }
}

pub fn conceal_values(sources: &Sources, node: &Node) {
    match (node.as_map(), node.as_list()) {
        (None, None) => conceal(sources, node.span),
        _ => {
            let children = node
                .entries()
                .iter()
                .map(|(_, child)| child)
                .chain(node.items());
            children.for_each(|child| conceal_values(sources, child));
        }
    }
}

pub fn conceal_logins(sources: &Sources, node: &Node) {
    if node.as_str().is_some_and(repository::may_hold_login) {
        conceal(sources, node.span);
    }
    let children = node
        .entries()
        .iter()
        .map(|(_, child)| child)
        .chain(node.items());
    children.for_each(|child| conceal_logins(sources, child));
}

/// Whether a text that has not been read yet, or cannot be, may hold a Secret's values.
pub fn may_hold_secret(text: &str, is_for_secret: bool) -> bool {
    let has = |wanted: &str| {
        let is_apart = |neighbour: Option<char>| !neighbour.is_some_and(char::is_alphanumeric);
        text.match_indices(wanted).any(|(at, _)| {
            is_apart(text[..at].chars().next_back())
                && is_apart(text[at + wanted.len()..].chars().next())
        })
    };
    ["stringData", "secretGenerator", "SecretGenerator"]
        .into_iter()
        .any(has)
        || (has("data") && (is_for_secret || has("Secret")))
}

/// Whether a text that cannot be read may hold a URL with a login.
pub fn may_hold_login(text: &str) -> bool {
    text.split(|letter: char| letter.is_whitespace() || "\"',]}".contains(letter))
        .any(repository::may_hold_login)
}

/// Conceals all of a Secret generator's settings but those known to be harmless, so a misspelt
/// `literals` too.
pub fn conceal_generator(sources: &Sources, generator: &Node) {
    const HARMLESS: [&str; 11] = [
        "apiVersion",
        "kind",
        "metadata",
        "name",
        "namespace",
        "behavior",
        "type",
        "options",
        "files",
        "envs",
        "env",
    ];
    if generator.as_map().is_none() {
        conceal_values(sources, generator);
    }
    let settings = generator
        .entries()
        .iter()
        .filter(|(key, _)| !HARMLESS.contains(&&*key.name));
    settings.for_each(|(_, value)| {
        conceal(sources, value.span);
        conceal_values(sources, value);
    });
}
