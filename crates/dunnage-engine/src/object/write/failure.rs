//! Why a write, or its dry run, did not go through.

use dunnage_cluster::{Error, Refusal};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Remedy};

use crate::object::cause::Cause;
use crate::object::refusal;
use crate::sensitive::Redactor;

pub(crate) enum Failure {
    /// Each field, and the manager that holds it.
    Conflicts(Vec<(FieldPath, String)>),
    /// The server would accept the change to this field, and not make it.
    Ignored(FieldPath),
    Request(Error),
}

impl Failure {
    pub(crate) fn explain(self, object: &Object, redactor: &Redactor) -> Vec<Diagnostic> {
        let conflict = |(path, manager): (FieldPath, String)| {
            let message = format!(
                "`{path}` of {} is managed by {manager:?}, which set another value",
                object.subject()
            );
            let rule = format!("{}/{}:{path}", object.kind(), object.name());
            object.blame_field(
                path,
                Diagnostic::error(Code::Conflict, message).remedy(Remedy::ResolveConflict { rule }),
            )
        };
        match self {
            Failure::Conflicts(conflicts) => conflicts.into_iter().map(conflict).collect(),
            Failure::Ignored(path) => {
                let message = format!(
                    "`{path}` of {} cannot change: the server would keep the old value",
                    object.subject()
                );
                vec![object.blame_field(path, Diagnostic::error(Code::Refused, message))]
            }
            Failure::Request(error) => refusal::explain(error, object, redactor),
        }
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        match self {
            Failure::Ignored(_) => Some(Cause::Immutable),
            _ => self.refusal().map(Cause::of),
        }
    }

    pub(crate) fn refusal(&self) -> Option<&Refusal> {
        if let Failure::Request(error) = self {
            error.refusal()
        } else {
            None
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Request(error)
    }
}
