//! What a strategic merge patch asks for.

use dunnage_syntax::{Code, Diagnostic, Node};

use crate::error::Result;
use crate::fields::Quoted;
use crate::scalar;

pub(super) const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

/// What a patch has to say about one value.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    None,
    Given(&'a Node),
    /// The value came from the patch, and has yet to be rid of its nulls and directives.
    Adopted,
}

/// The `$patch` field of a map.
pub fn directive(map: &Node) -> Result<Directive> {
    let Some(node) = map.get(DIRECTIVE) else {
        return Ok(Directive::Merge);
    };
    match &*scalar::text(node) {
        "merge" => Ok(Directive::Merge),
        "replace" => Ok(Directive::Replace),
        "delete" => Ok(Directive::Delete),
        other => {
            let message = format!(
                "`$patch` must be `merge`, `replace` or `delete`, not {}",
                Quoted(other)
            );
            Err(Diagnostic::error(Code::InvalidPatch, message).at(node.span))
        }
    }
}

impl<'a> Change<'a> {
    /// The patch's side of a value.
    pub fn patch(self, node: &'a Node) -> Option<&'a Node> {
        match self {
            Change::None => None,
            Change::Given(patch) => Some(patch),
            Change::Adopted => Some(node),
        }
    }
}
