use std::fmt;
use std::sync::Arc;

use crate::{Node, Span};

/// The way from an object's root to one of its fields, written `spec.ports[0].port`.
/// A key that is not a plain word is quoted: `metadata.labels["app.kubernetes.io/name"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(Arc<str>),
    Index(usize),
}

impl FieldPath {
    /// The fields that say which object it is.
    pub const IDENTITY: [&'static [&'static str]; 4] = [
        &["apiVersion"],
        &["kind"],
        &["metadata", "name"],
        &["metadata", "namespace"],
    ];

    pub fn of(keys: &[&str]) -> FieldPath {
        FieldPath(keys.iter().map(|&key| Step::Key(key.into())).collect())
    }

    pub fn with(&self, step: Step) -> FieldPath {
        FieldPath(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn find<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.0
            .iter()
            .try_fold(root, |node, step| step.child(node).map(|(_, child)| child))
    }

    /// The span to blame for this field: a scalar's value, a collection's key, or else the nearest
    /// parent's key.
    pub fn span_in(&self, root: &Node) -> Span {
        let (mut node, mut nearest) = (root, root.span);
        for step in &self.0 {
            let Some((label, child)) = step.child(node) else {
                return nearest;
            };
            (node, nearest) = (child, label.or(nearest));
        }
        if node.is_null() || node.as_map().is_some() || node.as_list().is_some() {
            nearest
        } else {
            node.span.or(nearest)
        }
    }
}

impl Node {
    pub fn child(&self, step: &Step) -> Option<&Node> {
        step.child(self).map(|(_, child)| child)
    }
}

impl Step {
    fn child<'a>(&self, node: &'a Node) -> Option<(Span, &'a Node)> {
        match self {
            Step::Key(name) => node
                .as_map()?
                .entry(name)
                .map(|(key, child)| (key.span.or(child.span), child)),
            Step::Index(index) => node.items().get(*index).map(|child| (child.span, child)),
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_word = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_-$".contains(c))
        };
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(name) if !is_word(name) => write!(out, "[{name:?}]")?,
                Step::Key(name) if position == 0 => out.write_str(name)?,
                Step::Key(name) => write!(out, ".{name}")?,
            }
        }
        Ok(())
    }
}
