//! What stops a small input from growing without bound.

use std::cell::Cell;

use dunnage_syntax::{Code, Diagnostic, MAX_NESTING, Node, Span, Value};

use crate::error::Result;

/// How deep kustomizations may include each other.
pub const MAX_DEPTH: usize = 100;
/// How many kustomizations a build may enter. A base counts each time that it is used.
pub const MAX_KUSTOMIZATIONS: usize = 20_000;
/// How much a build may load, generate and copy in all.
pub const MAX_BYTES: usize = 512 << 20;
/// What one value counts for, besides its text.
pub const VALUE_BYTES: usize = 64;

#[derive(Default)]
pub struct Budget {
    bytes: Cell<usize>,
    kustomizations: Cell<usize>,
}

impl Budget {
    pub fn enter(&self, depth: usize, cause: Span) -> Result<()> {
        self.kustomizations.set(self.kustomizations.get() + 1);
        if depth > MAX_DEPTH {
            return Err(limit(
                format!("kustomizations include each other past the depth limit of {MAX_DEPTH}"),
                cause,
            ));
        }
        if self.kustomizations.get() > MAX_KUSTOMIZATIONS {
            let error = limit(
                format!("the build is past the limit of {MAX_KUSTOMIZATIONS} kustomizations"),
                cause,
            );
            return Err(error.help("a base counts each time that it is used"));
        }
        Ok(())
    }

    pub fn spend(&self, bytes: usize, cause: Span) -> Result<()> {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
        if self.bytes.get() > MAX_BYTES {
            return Err(limit(
                format!(
                    "the build is past the build size limit of {} MiB",
                    MAX_BYTES >> 20
                ),
                cause,
            ));
        }
        Ok(())
    }

    /// Pays for a copy of a tree that is to lie under `depth` lists and maps.
    pub fn admit(&self, node: &Node, depth: usize, cause: Span) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(limit(
                format!("this takes an object past the nesting limit of {MAX_NESTING}"),
                cause,
            ));
        }
        match &node.value {
            Value::Str(text) => return self.spend(VALUE_BYTES + text.len(), cause),
            Value::List(items) => items
                .iter()
                .try_for_each(|item| self.admit(item, depth + 1, cause))?,
            Value::Map(map) => map.entries().iter().try_for_each(|(key, child)| {
                self.spend(key.name.len(), cause)?;
                self.admit(child, depth + 1, cause)
            })?,
            _ => {}
        }
        self.spend(VALUE_BYTES, cause)
    }
}

pub fn limit(message: String, cause: Span) -> Diagnostic {
    Diagnostic::error(Code::Limit, message).at(cause)
}
