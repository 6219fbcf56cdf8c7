//! Values that a front end gives one at a time, in an order of its own.

use dunnage_syntax::{FieldPath, Sources};
use dunnage_template::Dict;

use super::set::{SetKind, key_path};
use super::{Reader, Values, read_into};
use crate::Result;

#[derive(Clone)]
pub struct Assignment {
    /// Messages call it by this name.
    pub label: String,
    /// As in `--set`, such as `hosts[0].name`.
    pub key: String,
    pub value: String,
    pub kind: AssignmentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssignmentKind {
    /// As `--set`.
    Typed,
    /// As `--set-string`.
    Text,
    /// As `--set-json`.
    Json,
    /// The value is YAML, and the key is one top-level key, whatever dots it has.
    Yaml,
}

impl Assignment {
    /// Gives the place among the values that it sets, unless its key is malformed.
    pub fn path(&self) -> Option<FieldPath> {
        match self.kind {
            AssignmentKind::Yaml => Some(FieldPath::of(&[&self.key])),
            _ => key_path(&self.key),
        }
    }
}

impl Values {
    pub fn assign(&mut self, sources: &Sources, assignment: &Assignment) -> Result<()> {
        let Assignment {
            label, key, value, ..
        } = assignment;
        let kind = match assignment.kind {
            AssignmentKind::Typed => SetKind::Typed,
            AssignmentKind::Text => SetKind::Text,
            AssignmentKind::Json => SetKind::Json,
            AssignmentKind::Yaml => {
                let (given, file) = (Dict::new(), sources.add(label, format!("{key}: {value}"))?);
                read_into(&given, sources, &file, Reader::Provider)?;
                for (key, entry) in given.snapshot() {
                    self.root.insert(key, entry);
                }
                return Ok(());
            }
        };
        self.set_as(sources, kind, &format!("{key}={value}"), label)
    }
}
