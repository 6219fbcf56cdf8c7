//! The template language, parsed. Functions and variables are resolved on the way.

mod expression;
mod guards;
mod literal;
mod parser;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use dunnage_syntax::{Source, Span};

pub use self::guards::{depends_on_cluster, is_given_answer};
pub(crate) use self::literal::{parse_float, parse_int};
pub(crate) use self::parser::parse;
use crate::budget::Held;
use crate::{Function, Text, Value};

/// The text of a template, and where it lies.
#[derive(Clone)]
pub(crate) enum Input {
    File(Arc<Source>),
    /// The argument of `tpl`.
    String(Text, Span),
}

impl Input {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Input::File(source) => source.text().as_bytes(),
            Input::String(text, _) => text,
        }
    }

    pub fn span(&self) -> Span {
        match self {
            Input::File(source) => source.span(),
            Input::String(_, span) => *span,
        }
    }
}

pub(crate) struct Parsed {
    pub main: Rc<Template>,
    pub defined: Vec<(Text, Rc<Template>)>,
    /// Those of all calls that draw random values.
    pub sites: Vec<Rc<str>>,
}

/// Digests that name a random call. Its line number is a part of neither.
#[derive(Default)]
pub(crate) struct Site {
    /// It covers the template's name and the line.
    pub id: Rc<str>,
    /// It covers the words of the line up to the call's end, and how many like it came before.
    pub line: String,
}

pub(crate) struct Template {
    pub input: Input,
    pub body: Vec<Statement>,
    /// How many variables can be alive at once. Slot 0 is `$`.
    pub slots: usize,
    pub _held: Held,
}

impl Template {
    /// A blank template does not replace an earlier one of its name.
    pub fn is_blank(&self) -> bool {
        let is_space =
            |range: &Range<usize>| self.input.bytes()[range.clone()].trim_ascii().is_empty();
        self.body
            .iter()
            .all(|statement| matches!(statement, Statement::Text(range) if is_space(range)))
    }
}

pub(crate) enum Statement {
    Text(Range<usize>),
    /// Prints its pipeline's value, unless that sets a variable. The span takes in the braces.
    Action(Pipeline, Span),
    /// `if` or `with`, with each `else if` or `else with`, and the final `else`.
    Choice(Vec<Branch>, Vec<Statement>),
    Range(Box<Loop>),
    /// `template` or `block`.
    Call(Text, Option<Pipeline>, Span),
    Break,
    Continue,
}

pub(crate) struct Branch {
    pub condition: Pipeline,
    pub sets_dot: bool,
    pub body: Vec<Statement>,
}

pub(crate) struct Loop {
    pub over: Pipeline,
    pub body: Vec<Statement>,
    pub otherwise: Vec<Statement>,
}

pub(crate) struct Pipeline {
    /// The variables that it declares or assigns.
    pub targets: Vec<Variable>,
    pub declares: bool,
    /// Never empty.
    pub commands: Vec<Command>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(crate) enum Variable {
    Slot(usize),
    /// Go finds some undefined variables only if it comes to run them.
    Undefined,
}

pub(crate) struct Command {
    pub head: Operand,
    pub arguments: Vec<Operand>,
    pub span: Span,
}

pub(crate) struct Operand {
    pub term: Term,
    pub fields: Vec<Name>,
    pub span: Span,
}

/// A field's name, as bytes of the input.
pub(crate) type Name = Range<usize>;

pub(crate) enum Term {
    Dot,
    Nil,
    Constant(Value),
    Variable(Variable),
    Function(&'static Function, Option<Rc<Site>>),
    Group(Box<Pipeline>),
}
