//! CEL's types, and how a schema maps to them.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use dunnage_syntax::{Span, json};

use crate::schema::{Schema, Shape};

#[derive(Clone)]
pub(super) enum Ty<'a> {
    Dyn,
    /// Such as `int`, or `list` with the type of its items.
    Named(&'static str, Vec<Ty<'a>>),
    Object(Subject<'a>),
}

/// A schema, as a rule sees it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub schema: &'a Schema,
    pub is_root: bool,
}

/// What a rule may read of any whole object.
static RESOURCE: LazyLock<Schema> = LazyLock::new(|| {
    let text = r#"{"properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata":
        {"type": "object", "properties": {"name": {"type": "string"}, "generateName": {"type": "string"}}}}}"#;
    Schema::decode(&json::parse(text, Span::NONE).unwrap_or_default(), &|_| {
        None
    })
});

impl<'a> Subject<'a> {
    pub(crate) fn inner(schema: &'a Schema) -> Subject<'a> {
        Subject {
            schema,
            is_root: false,
        }
    }

    /// The key and the schema of the field that a rule spells so.
    pub(super) fn field<'n>(self, spelt: &'n str) -> Option<(Cow<'n, str>, &'a Schema)> {
        let name = unescape(spelt);
        let declared = self.schema.field(&name);
        let implied = RESOURCE
            .field(&name)
            .filter(|_| self.is_root || self.schema.is_resource);
        let is_richer = |it: &&Schema| {
            !self.is_root
                && it
                    .fields
                    .iter()
                    .any(|(name, _)| !["name", "generateName"].contains(&&**name))
        };
        Some((name, declared.filter(is_richer).or(implied).or(declared)?))
    }
}

fn unescape(spelt: &str) -> Cow<'_, str> {
    let mut parts = spelt.split("__");
    if !spelt.contains("__") {
        return spelt.into();
    }
    let mut name = parts.next().unwrap_or_default().to_owned();
    while let Some(code) = parts.next() {
        name += match code {
            "underscores" => "__",
            "dot" => ".",
            "dash" => "-",
            "slash" => "/",
            keyword => keyword,
        };
        name += parts.next().unwrap_or_default();
    }
    name.into()
}

impl<'a> Ty<'a> {
    pub(super) fn plain(name: &'static str) -> Ty<'a> {
        Ty::Named(name, Vec::new())
    }

    pub(super) fn of(name: &'static str, inner: Ty<'a>) -> Ty<'a> {
        Ty::Named(name, vec![inner])
    }

    /// Nothing for a free-form value, which rules cannot read.
    pub(super) fn from_schema(subject: Subject<'a>) -> Option<Ty<'a>> {
        let schema = subject.schema;
        let inner = |schema| Ty::from_schema(Subject::inner(schema));
        Some(match (schema.shape, schema.format()) {
            (Shape::IntOrString, _) => Ty::Dyn,
            (Shape::Boolean, _) => Ty::plain("bool"),
            (Shape::Integer, _) => Ty::plain("int"),
            (Shape::Number, _) => Ty::plain("double"),
            (Shape::String, "byte") => Ty::plain("bytes"),
            (Shape::String, "duration") => Ty::plain("duration"),
            (Shape::String, "date" | "date-time") => Ty::plain("timestamp"),
            (Shape::String, _) => Ty::plain("string"),
            (Shape::List, _) => Ty::of("list", inner(schema.items.as_ref()?)?),
            (Shape::Map, _) => match schema.values() {
                Some(values) => Ty::Named("map", vec![Ty::plain("string"), inner(values)?]),
                None => Ty::Object(subject),
            },
            _ => return None,
        })
    }

    pub(super) fn parts(&self) -> (&'static str, &[Ty<'a>]) {
        match self {
            Ty::Dyn => ("dyn", &[]),
            Ty::Named(name, parameters) => (name, parameters),
            Ty::Object(_) => ("object", &[]),
        }
    }

    /// The type that takes values of both, if they may be mixed.
    pub(super) fn join(&self, other: &Ty<'a>) -> Option<Ty<'a>> {
        match (self.parts(), other.parts()) {
            (("dyn", _), _) | (_, ("dyn", _)) => Some(Ty::Dyn),
            (("object", _), ("object", _)) => {
                let is_same = matches!((self, other), (Ty::Object(a), Ty::Object(b)) if std::ptr::eq(a.schema, b.schema));
                Some(if is_same { self.clone() } else { Ty::Dyn })
            }
            ((left, ours), (right, theirs)) if left == right => Some(Ty::Named(
                left,
                ours.iter()
                    .zip(theirs)
                    .map(|(a, b)| a.join(b))
                    .collect::<Option<_>>()?,
            )),
            (("null_type", _), (name, _)) | ((name, _), ("null_type", _)) => (![
                "bool", "int", "uint", "double", "string", "bytes", "list", "map",
            ]
            .contains(&name))
            .then_some(Ty::Dyn),
            _ => None,
        }
    }
}

impl fmt::Display for Ty<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.parts() {
            (name, []) => out.write_str(name),
            (name, parameters) => {
                write!(
                    out,
                    "{name}({})",
                    parameters
                        .iter()
                        .map(Ty::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
        }
    }
}
