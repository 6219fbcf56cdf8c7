//! Which parts of a tree are secret, for a front end that stores the tree and encrypts just those.

use std::collections::HashMap;

use dunnage_render::SHORTEST_SECRET;
use dunnage_syntax::walk::each_leaf;
use dunnage_syntax::{FieldPath, Node, Step, Value, json};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Secrecy {
    #[default]
    Public,
    Whole,
    /// It is never empty, and no part is public.
    Parts(HashMap<Step, Secrecy>),
}

/// The paths to the strings in a tree that hold one of `secrets`. Short ones would be found by
/// chance, and are not sought.
pub fn holding(node: &Node, secrets: &[String]) -> Vec<FieldPath> {
    let sought: Vec<&String> = secrets
        .iter()
        .filter(|secret| secret.len() >= SHORTEST_SECRET)
        .collect();
    let mut paths = Vec::new();
    if !sought.is_empty() {
        each_leaf(node, &mut |path, leaf| {
            if leaf
                .as_str()
                .is_some_and(|text| sought.iter().any(|secret| text.contains(*secret)))
            {
                paths.push(FieldPath(path.into()));
            }
        });
    }
    paths
}

impl Secrecy {
    pub fn is_whole(&self) -> bool {
        matches!(self, Secrecy::Whole)
    }

    pub fn is_public(&self) -> bool {
        matches!(self, Secrecy::Public)
    }

    pub fn of(&self, step: &Step) -> &Secrecy {
        match self {
            Secrecy::Parts(parts) => parts.get(step).unwrap_or(&Secrecy::Public),
            uniform => uniform,
        }
    }

    pub fn at(&self, path: &[Step]) -> &Secrecy {
        path.iter().fold(self, Secrecy::of)
    }

    pub fn mark(&mut self, path: &[Step]) {
        match (path.split_first(), &mut *self) {
            (None, _) | (_, Secrecy::Whole) => *self = Secrecy::Whole,
            (Some((step, rest)), Secrecy::Parts(parts)) => {
                parts.entry(step.clone()).or_default().mark(rest)
            }
            (Some(_), Secrecy::Public) => {
                *self = Secrecy::Parts(HashMap::new());
                self.mark(path);
            }
        }
    }

    /// The path to each part that is wholly secret.
    pub fn paths(&self) -> Vec<FieldPath> {
        let under = |(step, part): (&Step, &Secrecy)| {
            let step = step.clone();
            part.paths()
                .into_iter()
                .map(move |rest| FieldPath([step.clone()].into_iter().chain(rest.0).collect()))
        };
        match self {
            Secrecy::Public => Vec::new(),
            Secrecy::Whole => vec![FieldPath::default()],
            Secrecy::Parts(parts) => parts.iter().flat_map(under).collect(),
        }
    }

    /// Fits what the server has made of the tree. The server may have moved a list's items, so a
    /// list is secret as a whole.
    pub fn by_whole_lists(&self) -> Secrecy {
        match self {
            Secrecy::Parts(parts) if parts.keys().any(|step| matches!(step, Step::Index(_))) => {
                Secrecy::Whole
            }
            Secrecy::Parts(parts) => Secrecy::Parts(
                parts
                    .iter()
                    .map(|(step, part)| (step.clone(), part.by_whole_lists()))
                    .collect(),
            ),
            uniform => uniform.clone(),
        }
    }

    /// Marks the values of a Secret, and of any that the object has in it for a controller to
    /// create. The keys stay public, so that a preview can name them.
    pub fn mark_secret_data(&mut self, object: &Node) {
        self.mark_secrets_in(object, &mut Vec::new());
    }

    fn mark_secrets_in(&mut self, node: &Node, path: &mut Vec<Step>) {
        let is_secret = node.str_at(&["kind"]) == Some("Secret");
        for (step, child) in node.children() {
            let is_data = is_secret
                && matches!(&step, Step::Key(name) if ["data", "stringData"].contains(&&**name));
            path.push(step);
            match &child.value {
                Value::Map(_) if is_data => {
                    for (key, _) in child.children() {
                        self.mark(&[&path[..], &[key]].concat());
                    }
                }
                _ if is_data && !child.is_null() => self.mark(path),
                _ => self.mark_secrets_in(child, path),
            }
            path.pop();
        }
    }

    /// The secret strings and numbers in a tree, as text.
    pub fn texts(&self, root: &Node) -> Vec<String> {
        let mut texts = Vec::new();
        for part in self.paths().iter().filter_map(|path| path.find(root)) {
            each_leaf(part, &mut |_, leaf| match &leaf.value {
                Value::Str(text) if !text.is_empty() => texts.push(text.to_string()),
                Value::Int(_) | Value::Float(_) => texts.push(json::to_string(leaf)),
                _ => {}
            });
        }
        texts
    }
}
