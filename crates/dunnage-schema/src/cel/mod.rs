//! The Common Expression Language, with the libraries that Kubernetes gives to a CRD's rules.
//!
//! Wherever this could differ from the server it gives way: the checker lets a doubtful type pass,
//! the estimate of cost is a lower bound, and the evaluator tells what it cannot do from what
//! fails.

mod checker;
pub(crate) mod cost;
mod eval;
mod lexer;
mod library;
mod parser;
mod signatures;
mod types;
mod value;

pub(crate) use checker::check;
pub(crate) use eval::Evaluator;
pub(crate) use types::Subject;
pub(crate) use value::{Fault, Val};

use crate::memo::{Compiled, Memo};

pub(crate) struct Program {
    root: Expr,
    /// Such a rule compares an update with what it replaces.
    pub reads_old_self: bool,
}

impl Program {
    /// The latest minor release that something in it needs, and what that is.
    pub(crate) fn needs_release(&self) -> (u32, &str) {
        self.root.needs_release()
    }
}

impl Expr {
    fn needs_release(&self) -> (u32, &str) {
        let own = match self {
            Expr::Call { name, .. } => (
                signatures::first_release(name),
                name.trim_start_matches('.'),
            ),
            Expr::Loop(it) if it.variables.len() == 2 => {
                (signatures::FIRST_WITH_TWO_VARIABLES, &*it.name)
            }
            Expr::Loop(it) => (
                signatures::first_release(&format!(".{}", it.name)),
                &*it.name,
            ),
            _ => (0, ""),
        };
        self.children()
            .into_iter()
            .map(Expr::needs_release)
            .fold(own, Ord::max)
    }
}

pub(crate) fn parse(text: &str) -> Compiled<Program> {
    static PROGRAMS: Memo<Program> = Memo::new(parser::parse);
    PROGRAMS.get(text)
}

#[derive(Clone, Debug, PartialEq)]
enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(std::sync::Arc<str>),
    Bytes(Vec<u8>),
}

#[derive(Debug)]
enum Expr {
    Literal(Literal),
    Name(String),
    Select {
        of: Box<Expr>,
        field: String,
        is_optional: bool,
    },
    Has {
        of: Box<Expr>,
        field: String,
    },
    Index {
        of: Box<Expr>,
        index: Box<Expr>,
        is_optional: bool,
    },
    /// An operator, a function, or a method, whose name starts with a dot and whose receiver comes
    /// first.
    Call {
        name: String,
        arguments: Vec<Expr>,
    },
    /// `||` is decided by a true term, and `&&` by a false one.
    Logic {
        decider: bool,
        terms: Vec<Expr>,
    },
    Conditional(Box<[Expr; 3]>),
    /// Each item says whether it is optional.
    List(Vec<(bool, Expr)>),
    Map(Vec<(bool, Expr, Expr)>),
    Loop(Box<Loop>),
}

/// A macro that binds variables, such as `items.all(item, item > 0)`.
#[derive(Debug)]
struct Loop {
    name: String,
    kind: LoopKind,
    range: Expr,
    /// An item or a key; or else an index or a key, and then a value.
    variables: Vec<String>,
    filter: Option<Expr>,
    body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LoopKind {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
}
