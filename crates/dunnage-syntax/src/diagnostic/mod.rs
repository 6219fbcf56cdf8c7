//! The one diagnostic type, and a file for each format that it is written in.

mod code;
mod github;
mod human;
mod json;
mod remedy;
mod sarif;

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::Serialize;

pub use self::code::Code;
pub use self::human::Palette;
pub use self::remedy::Remedy;
pub use self::sarif::sarif;
use crate::source::Concealment;
use crate::{FieldPath, MAX_SOURCE_BYTES, Place, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Something wrong with the input or the cluster. It is one pointer wide, so it suits a `Result`.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<Details>);

/// Work that fails reports all that it found wrong.
pub type Fallible<T> = Result<T, Vec<Diagnostic>>;

#[derive(Clone, Debug, PartialEq)]
pub struct Details {
    pub severity: Severity,
    pub code: Code,
    /// Stands alone: it names the object and the field where there is one. It never quotes a
    /// secret.
    pub message: String,
    pub help: Option<String>,
    /// The remedy that `help` describes, for a front end that spells it in its own terms.
    pub remedy: Option<Remedy>,
    pub object: Option<Subject>,
    pub path: Option<FieldPath>,
    pub span: Span,
    pub related: Vec<Related>,
}

/// The object that a diagnostic or a change is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub message: String,
    pub span: Span,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        let (message, span, related) = (message.into(), Span::NONE, Vec::new());
        Self(Box::new(Details {
            severity,
            code,
            message,
            help: None,
            remedy: None,
            object: None,
            path: None,
            span,
            related,
        }))
    }

    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn source_too_large(name: &str) -> Self {
        Self::error(
            Code::Limit,
            format!(
                "{name} is past the source size limit of {} MiB",
                MAX_SOURCE_BYTES >> 20
            ),
        )
    }

    pub fn at(mut self, span: Span) -> Self {
        self.span = span;
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self.remedy = None;
        self
    }

    /// Sets the help to the remedy, in the command line's terms.
    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.help = Some(remedy.to_string());
        self.remedy = Some(remedy);
        self
    }

    pub fn about(mut self, object: Subject) -> Self {
        self.object = Some(object);
        self
    }

    pub fn field(mut self, path: FieldPath) -> Self {
        self.path = Some(path);
        self
    }

    pub fn related(mut self, message: impl Into<String>, span: Span) -> Self {
        self.related.push(Related {
            message: message.into(),
            span,
        });
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Resolves spans to places in the user's files.
    pub fn report<'a>(&'a self, sources: &Sources) -> Report<'a> {
        let locate = |span, least| Located::find(sources, span, least);
        let secret = sources.concealment(self.span).min(Concealment::Value);
        let mut related: Vec<(String, Located)> = Vec::new();
        for other in self
            .related
            .iter()
            .cloned()
            .chain(sources.trace(self.span).related)
        {
            let least = if sources.is_public(other.span) {
                Concealment::None
            } else {
                secret
            };
            if let Some(located) = locate(other.span, least) {
                related.push((other.message, located));
            }
        }
        Report {
            diagnostic: self,
            primary: locate(self.span, secret),
            related,
        }
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// A diagnostic with its places found. It serialises as the documented JSON.
pub struct Report<'a> {
    diagnostic: &'a Diagnostic,
    primary: Option<Located>,
    related: Vec<(String, Located)>,
}

struct Located {
    place: Place,
    concealment: Concealment,
    /// The length of the line's key, if that is not written as in YAML.
    key_length: Option<usize>,
}

/// Remarks with their places found, for an answer that is no error. Each is shown as a diagnostic's
/// note is.
pub struct Notes(Vec<(String, Option<Located>)>);

impl Located {
    fn find(sources: &Sources, span: Span, least: Concealment) -> Option<Located> {
        let place = sources.place(span)?;
        let concealment = least
            .max(sources.concealment(span))
            .max(sources.concealment(place.line_span()));
        let key_length = sources.key_length(place.line_span());
        Some(Located {
            place,
            concealment,
            key_length,
        })
    }
}

impl Notes {
    pub fn new(sources: &Sources, notes: &[Related]) -> Notes {
        let locate = |note: &Related| {
            let located = Located::find(sources, note.span, Concealment::None);
            (note.message.clone(), located)
        };
        Notes(notes.iter().map(locate).collect())
    }
}

impl Report<'_> {
    pub fn place(&self) -> Option<&Place> {
        self.primary.as_ref().map(|located| &located.place)
    }

    pub fn related(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.related
            .iter()
            .map(|(message, located)| (message.as_str(), &located.place))
    }
}

impl Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

/// `ConfigMap "settings"`, as messages name an object.
impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.name.is_empty() {
            out.write_str(&self.kind)
        } else {
            write!(out, "{} {:?}", self.kind, self.name)
        }
    }
}
