//! What a value cannot be: too deep, or of another type than its schema says.

use dunnage_syntax::{self as syntax, Code, Diagnostic, Node};

/// A state spells a value's type with two levels of JSON for each of the value's, and must stay
/// readable.
pub const MAX_NESTING: usize = syntax::MAX_NESTING / 2 - 6;

pub fn too_deep() -> Diagnostic {
    Diagnostic::error(
        Code::Limit,
        format!("lists and maps are nested past the provider's nesting limit of {MAX_NESTING}"),
    )
}

pub fn nests_within(node: &Node, levels: usize) -> bool {
    let mut children = node
        .items()
        .iter()
        .chain(node.entries().iter().map(|(_, value)| value));
    (node.as_list().is_none() && node.as_map().is_none())
        || (levels > 0 && children.all(|child| nests_within(child, levels - 1)))
}

pub(super) fn malformed(what: &str) -> Diagnostic {
    Diagnostic::error(
        Code::Protocol,
        format!("Terraform sent {what} that does not fit the provider's schema"),
    )
}
