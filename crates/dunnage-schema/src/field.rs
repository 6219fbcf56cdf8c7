//! A place in an object, present or not, that can be blamed.

use std::cell::RefCell;
use std::fmt::Display;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Severity, Span, Step, Value};

use crate::catalog::Target;

static ABSENT: Node = Node::NULL;
const ROOT: usize = usize::MAX;

/// What was found in one object, and the way to each place visited.
pub(crate) struct Findings<'a> {
    object: &'a Object,
    target: Target,
    trail: RefCell<Vec<(usize, Hop<'a>)>>,
    diagnostics: RefCell<Vec<Diagnostic>>,
}

#[derive(Clone, Copy)]
enum Hop<'a> {
    Key(&'a str),
    Index(usize),
}

/// An absent field is null, as it is to the server. Everything under an unknown value is unknown.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub node: &'a Node,
    /// Its key, or else that of the nearest parent that is present.
    label: Span,
    place: usize,
    findings: &'a Findings<'a>,
}

/// The diagnostic just reported, to add to.
pub(crate) struct Finding<'a>(&'a RefCell<Vec<Diagnostic>>);

/// Runs `judge` on the object's root, and gives what it reports.
pub(crate) fn inspect<'a>(
    findings: &'a Findings<'a>,
    judge: impl FnOnce(Field<'a>),
) -> Vec<Diagnostic> {
    let object = findings.object;
    judge(Field {
        node: &object.root,
        label: object.span(),
        place: ROOT,
        findings,
    });
    findings.diagnostics.take()
}

impl<'a> Findings<'a> {
    pub(crate) fn new(object: &'a Object, target: Target) -> Findings<'a> {
        Findings {
            object,
            target,
            trail: RefCell::new(Vec::with_capacity(256)),
            diagnostics: RefCell::default(),
        }
    }
}

impl<'a> Field<'a> {
    pub(crate) fn get(self, name: &'a str) -> Field<'a> {
        match self.node.as_map().and_then(|map| map.entry(name)) {
            Some((key, node)) => self.step(Hop::Key(name), node, key.span.or(node.span)),
            None => self.step(
                Hop::Key(name),
                if self.is_unknown() {
                    self.node
                } else {
                    &ABSENT
                },
                Span::NONE,
            ),
        }
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a str, Field<'a>)> + Clone {
        let entries = self.node.entries().iter();
        entries.map(move |(key, node)| {
            (
                &*key.name,
                self.step(Hop::Key(&key.name), node, key.span.or(node.span)),
            )
        })
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Field<'a>> + Clone {
        self.node
            .items()
            .iter()
            .enumerate()
            .map(move |(index, node)| self.step(Hop::Index(index), node, node.span))
    }

    fn step(self, hop: Hop<'a>, node: &'a Node, label: Span) -> Field<'a> {
        let mut trail = self.findings.trail.borrow_mut();
        trail.push((self.place, hop));
        Field {
            node,
            label: label.or(self.label),
            place: trail.len() - 1,
            findings: self.findings,
        }
    }

    pub(crate) fn object(self) -> &'a Object {
        self.findings.object
    }

    pub(crate) fn target(self) -> Target {
        self.findings.target
    }

    pub(crate) fn is_root(self) -> bool {
        self.place == ROOT
    }

    pub(crate) fn is_unknown(self) -> bool {
        self.node.is_unknown()
    }

    pub(crate) fn is_absent(self) -> bool {
        self.node.is_null()
    }

    /// Whether it is surely there.
    pub(crate) fn is_set(self) -> bool {
        !self.is_absent() && !self.is_unknown()
    }

    /// Whether it is absent, or an empty string or list.
    pub(crate) fn is_blank(self) -> bool {
        self.is_absent()
            || self.node.as_str() == Some("")
            || self.node.as_list().is_some_and(<[Node]>::is_empty)
    }

    pub(crate) fn path(self) -> FieldPath {
        let (trail, mut place, mut steps) = (self.findings.trail.borrow(), self.place, Vec::new());
        while let Some(&(parent, hop)) = trail.get(place) {
            steps.push(match hop {
                Hop::Key(name) => Step::Key(name.into()),
                Hop::Index(index) => Step::Index(index),
            });
            place = parent;
        }
        steps.reverse();
        FieldPath(steps)
    }

    /// A scalar's value, a collection's key, or the nearest parent's key.
    pub(crate) fn span(self) -> Span {
        match self.node.value {
            Value::Null | Value::List(_) | Value::Map(_) => self.label,
            _ => self.node.span.or(self.label),
        }
    }

    /// The same place, blamed at its key.
    pub(crate) fn key(self) -> Field<'a> {
        Field {
            node: &ABSENT,
            ..self
        }
    }

    pub(crate) fn error(self, code: Code, complaint: impl Display) -> Finding<'a> {
        self.complain(Severity::Error, code, complaint)
    }

    pub(crate) fn warning(self, code: Code, complaint: impl Display) -> Finding<'a> {
        self.complain(Severity::Warning, code, complaint)
    }

    pub(crate) fn invalid(self, complaint: impl Display) -> Finding<'a> {
        self.error(Code::InvalidValue, complaint)
    }

    pub(crate) fn missing(self) -> Finding<'a> {
        self.error(
            Code::MissingField,
            if self.is_absent() {
                "is required"
            } else {
                "must not be empty"
            },
        )
    }

    pub(crate) fn repeats(self, first: Field) -> Finding<'a> {
        self.error(
            Code::DuplicateItem,
            format_args!("repeats `{}`", first.path()),
        )
        .related("first here", first.span())
    }

    /// `complaint` completes a sentence whose subject is the field.
    fn complain(self, severity: Severity, code: Code, complaint: impl Display) -> Finding<'a> {
        let place = if self.is_root() {
            String::new()
        } else {
            format!(": `{}`", self.path())
        };
        self.report(Diagnostic::new(
            severity,
            code,
            format!("{}{place} {complaint}", self.object().subject()),
        ))
    }

    pub(crate) fn report(self, diagnostic: Diagnostic) -> Finding<'a> {
        let mut diagnostic = diagnostic.about(self.object().subject()).at(self.span());
        diagnostic.path = (!self.is_root()).then(|| self.path());
        self.findings.diagnostics.borrow_mut().push(diagnostic);
        Finding(&self.findings.diagnostics)
    }

    pub(crate) fn has_errors(self) -> bool {
        dunnage_syntax::has_errors(&self.findings.diagnostics.borrow())
    }

    /// What `judge` would report.
    pub(crate) fn trial(self, judge: impl FnOnce()) -> Vec<Diagnostic> {
        let before = self.findings.diagnostics.borrow().len();
        judge();
        self.findings.diagnostics.borrow_mut().split_off(before)
    }
}

impl Finding<'_> {
    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    pub(crate) fn maybe_help(self, help: Option<String>) -> Self {
        if let Some(last) = self.0.borrow_mut().last_mut().filter(|_| help.is_some()) {
            last.help = help;
        }
        self
    }

    pub(crate) fn related(self, message: impl Into<String>, span: Span) -> Self {
        if let Some(last) = self.0.borrow_mut().last_mut().filter(|_| !span.is_none()) {
            last.related.push(dunnage_syntax::Related {
                message: message.into(),
                span,
            });
        }
        self
    }
}
