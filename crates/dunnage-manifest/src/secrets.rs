//! What may hold a Secret's values. Snippets are shown for mistakes, so a Secret must be known
//! despite one.

use dunnage_syntax::Node;

pub(crate) fn in_document(document: &Node) -> bool {
    // It may be the rest of a Secret that a stray `---` has cut in two.
    let is_fragment = document.as_list().is_none()
        && document
            .get("apiVersion")
            .or(document.get("kind"))
            .is_none();
    is_fragment || in_node(document)
}

fn in_node(node: &Node) -> bool {
    let text = |field| node.str_at(&[field]).unwrap_or_default();
    let is_kind = |kind: &str| text("kind").eq_ignore_ascii_case(kind);
    // In the core group only a ConfigMap shares `data` with a Secret.
    let is_misspelt =
        node.get("data").is_some() && !text("apiVersion").contains('/') && !is_kind("ConfigMap");
    is_kind("Secret")
        || is_kind("SecretList")
        || is_misspelt
        || node.get("stringData").is_some()
        || node
            .items_at(&["items"])
            .iter()
            .chain(node.items())
            .any(in_node)
}

/// For text that has no tree: it names the kind, or has `data` and is not plainly a ConfigMap.
pub fn in_text(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let (mut previous, mut has_data, mut has_config_map) = ("", false, false);
    for word in text
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if previous == "kind" && matches!(word, "secret" | "secretlist") || word == "stringdata" {
            return true;
        }
        has_config_map |= previous == "kind" && word == "configmap";
        has_data |= word == "data";
        previous = word;
    }
    has_data && !has_config_map
}
