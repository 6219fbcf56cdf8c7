//! Says which objects must go before which.

use std::collections::HashMap;

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, FieldPath, Severity};

use super::waves::waves;
use crate::kinds;

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

/// Objects are named by their indices. They must have their namespaces.
pub(crate) struct Graph<'a> {
    objects: Vec<&'a Object>,
    positions: HashMap<ObjectId, usize>,
    /// The CRDs are listed by the group and the kind that they define.
    crds: HashMap<(&'a str, &'a str), usize>,
    /// The user says that each object depends on these.
    declared: Vec<Vec<usize>>,
}

pub(crate) struct Order {
    /// The objects of one wave may be written at once.
    pub waves: Vec<u32>,
    /// Each object follows these.
    pub after: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(objects: Vec<&'a Object>, diagnostics: &mut Vec<Diagnostic>) -> Graph<'a> {
        let positions: HashMap<ObjectId, usize> =
            objects.iter().map(|object| object.id()).zip(0..).collect();
        let crds = positions
            .iter()
            .filter(|(id, _)| kinds::is_crd(id))
            .map(|(_, &at)| (kinds::defined_kind(objects[at]), at))
            .collect();
        let declared = objects
            .iter()
            .map(|object| declared(object, &positions, diagnostics))
            .collect();
        Graph {
            objects,
            positions,
            crds,
            declared,
        }
    }

    pub(crate) fn position(&self, id: &ObjectId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub(crate) fn crd_of(&self, object: &Object) -> Option<usize> {
        self.crds.get(&(object.group(), object.kind())).copied()
    }

    /// The objects that must be ready before this one is written.
    pub(crate) fn declared(&self, at: usize) -> &[usize] {
        &self.declared[at]
    }

    /// `hints` gives, for an object, others that had better go first. They are dropped if they make
    /// a cycle.
    pub(crate) fn order(&self, hints: impl Fn(usize) -> Vec<usize>) -> Result<Order, Diagnostic> {
        let stages: Vec<u32> = self
            .objects
            .iter()
            .map(|object| kinds::stage(&object.id()) as u32)
            .collect();
        let required: Vec<Vec<usize>> = (0..stages.len()).map(|at| self.required(at)).collect();
        let hinted = required
            .iter()
            .enumerate()
            .map(|(at, required)| [required.clone(), hints(at)].concat());
        let sort =
            |after: Vec<Vec<usize>>| waves(&stages, &after).map(|waves| Order { waves, after });
        sort(hinted.collect())
            .or_else(|_| sort(required))
            .map_err(|cycle| self.cycle_error(&cycle))
    }

    /// Gives the object's namespace and CRD, a token's account, and what the user declares.
    fn required(&self, at: usize) -> Vec<usize> {
        let object = self.objects[at];
        let holders = [
            Some(kinds::namespace_id(object.namespace())),
            kinds::account_of_token(object),
        ];
        let holders = holders.iter().flatten().filter_map(|id| self.position(id));
        holders
            .chain(self.crd_of(object))
            .chain(self.declared[at].iter().copied())
            .collect()
    }

    fn cycle_error(&self, cycle: &[usize]) -> Diagnostic {
        let names: Vec<String> = cycle
            .iter()
            .chain(cycle.first())
            .map(|&at| self.objects[at].id().to_string())
            .collect();
        let message = format!(
            "these objects depend on each other in a cycle: {}",
            names.join(" -> ")
        );
        match cycle.iter().find(|&&at| !self.declared[at].is_empty()) {
            Some(&culprit) => about_annotation(self.objects[culprit], Severity::Error, message),
            None => Diagnostic::error(Code::DependsOn, message),
        }
    }
}

fn declared(
    object: &Object,
    positions: &HashMap<ObjectId, usize>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<usize> {
    let references = object
        .annotation(DEPENDS_ON)
        .unwrap_or_default()
        .split(',')
        .map(str::trim);
    let subject = || object.subject();
    let mut found = Vec::new();
    for reference in references.filter(|reference| !reference.is_empty()) {
        let id = match reference.split('/').collect::<Vec<_>>()[..] {
            [group, "namespaces", namespace, kind, name] => {
                ObjectId::new(group, kind, namespace, name)
            }
            [group, kind, name] => ObjectId::new(group, kind, "", name),
            _ => {
                let message = format!(
                    "{} depends on {reference:?}, which does not name an object",
                    subject()
                );
                let help = "write GROUP/namespaces/NAMESPACE/KIND/NAME or GROUP/KIND/NAME; the core group is empty";
                diagnostics.push(about_annotation(object, Severity::Error, message).help(help));
                continue;
            }
        };
        match positions.get(&id) {
            Some(&position) => found.push(position),
            None => {
                let message = format!(
                    "{} depends on {id}, which is not in the release and is not waited for",
                    subject()
                );
                diagnostics.push(about_annotation(object, Severity::Warning, message));
            }
        }
    }
    found
}

fn about_annotation(object: &Object, severity: Severity, message: String) -> Diagnostic {
    let path = FieldPath::of(&["metadata", "annotations", DEPENDS_ON]);
    object.blame_field(path, Diagnostic::new(severity, Code::DependsOn, message))
}
