use std::cmp::Ordering;
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;

use dunnage_syntax::{Key, Node, Value, semver};
use jiff::SignedDuration;

use super::Literal;
use super::types::{Subject, Ty};
use crate::Quantity;
use crate::schema::Shape;
use crate::text::names::Form;
use crate::text::net::Cidr;
use crate::text::{decode_base64, time};

pub(super) const TYPE_NAMES: [&str; 11] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];

/// Sets and maps are compared in quadratic time, which an object's own weight does not pay for.
const MAX_COMPARED_WEIGHT: usize = 1000;

#[derive(Clone)]
pub(crate) enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Arc<str>),
    Bytes(Rc<[u8]>),
    Duration(SignedDuration),
    /// The time since 1970.
    Timestamp(SignedDuration),
    /// With its `x-kubernetes-list-type`.
    List(Rc<[Val<'a>]>, &'a str),
    Map(Rc<[(Val<'a>, Val<'a>)]>),
    /// Its fields are read only when they are asked for.
    Object(&'a Node, Subject<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    Url(Arc<str>),
    Quantity(Quantity),
    Ip(IpAddr),
    Cidr(Cidr),
    Semver(Rc<semver::Version>),
    Format(Form),
}

/// Why an expression has no value. Where several terms fail, the greatest counts. None repeats a
/// value.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    /// It fails on the server too.
    Error(String),
    /// The server may do what cannot be done here.
    Unsupported(String),
    /// It depends on a value that is not known yet.
    Unknown,
}

pub(super) type Outcome<'a> = Result<Val<'a>, Fault>;

pub(super) fn error(cause: impl Into<String>) -> Fault {
    Fault::Error(cause.into())
}

impl<'a> Val<'a> {
    pub(super) fn read(node: &'a Node, subject: Subject<'a>) -> Outcome<'a> {
        let schema = subject.schema;
        let unreadable = || {
            Fault::Unsupported(format!(
                "it reads a {} that could not be parsed",
                schema.format()
            ))
        };
        Ok(
            match (&node.value, schema.items.as_deref(), schema.values()) {
                (Value::Null, ..) => Val::Null,
                (Value::Unknown, ..) => return Err(Fault::Unknown),
                (Value::Bool(flag), ..) => Val::Bool(*flag),
                (Value::Int(number), ..) if schema.shape == Shape::Number => {
                    Val::Double(*number as f64)
                }
                (Value::Int(number), ..) => Val::Int(*number),
                (Value::Float(number), ..) if schema.shape == Shape::Number => Val::Double(*number),
                (Value::Float(number), ..) => Val::Int(*number as i64),
                (Value::Str(text), ..) => match schema.format() {
                    _ if schema.shape != Shape::String => Val::String(text.clone()),
                    "byte" => Val::Bytes(decode_base64(text).ok_or_else(unreadable)?.into()),
                    "duration" => Val::Duration(time::parse_duration(text).ok_or_else(unreadable)?),
                    "date" => Val::Timestamp(
                        time::parse_timestamp(&format!("{text}T00:00:00Z"))
                            .ok_or_else(unreadable)?,
                    ),
                    "date-time" => {
                        Val::Timestamp(time::parse_timestamp(text).ok_or_else(unreadable)?)
                    }
                    _ => Val::String(text.clone()),
                },
                (Value::List(items), Some(item_schema), _) => {
                    let items = items
                        .iter()
                        .map(|item| Val::read(item, Subject::inner(item_schema)));
                    Val::List(items.collect::<Result<_, _>>()?, schema.list_type())
                }
                (Value::List(_), ..) => {
                    return Err(Fault::Unsupported(
                        "it reads a list that has no schema".into(),
                    ));
                }
                (Value::Map(map), _, Some(values)) => {
                    let entries = map.entries().iter().map(|(key, it)| {
                        Ok((
                            Val::String(key.name.clone()),
                            Val::read(it, Subject::inner(values))?,
                        ))
                    });
                    Val::Map(entries.collect::<Result<_, _>>()?)
                }
                (Value::Map(_), ..) => Val::Object(node, subject),
            },
        )
    }

    pub(super) fn string(text: impl Into<Arc<str>>) -> Val<'a> {
        Val::String(text.into())
    }

    pub(super) fn list(items: impl IntoIterator<Item = Val<'a>>) -> Val<'a> {
        Val::List(items.into_iter().collect(), "atomic")
    }

    pub(super) fn optional(value: Option<Val<'a>>) -> Val<'a> {
        Val::Optional(value.map(Rc::new))
    }

    pub(super) fn ty(&self) -> Ty<'a> {
        Ty::plain(match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::String(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::Duration(_) => "duration",
            Val::Timestamp(_) => "timestamp",
            Val::List(..) => return Ty::of("list", Ty::Dyn),
            Val::Map(_) => return Ty::Named("map", vec![Ty::Dyn, Ty::Dyn]),
            Val::Object(_, subject) => return Ty::Object(*subject),
            Val::Optional(_) => return Ty::of("optional", Ty::Dyn),
            Val::Type(_) => "type",
            Val::Url(_) => "url",
            Val::Quantity(_) => "quantity",
            Val::Ip(_) => "ip",
            Val::Cidr(_) => "cidr",
            Val::Semver(_) => "semver",
            Val::Format(_) => "format",
        })
    }

    /// About how many steps it takes to go through it.
    pub(super) fn weight(&self) -> usize {
        1 + match self {
            Val::String(text) | Val::Url(text) => text.len() / 8,
            Val::Bytes(bytes) => bytes.len() / 8,
            Val::List(items, _) => items.iter().map(Val::weight).sum(),
            Val::Map(entries) => entries
                .iter()
                .map(|(key, value)| key.weight() + value.weight())
                .sum(),
            Val::Object(node, _) => node.entries().len(),
            Val::Optional(Some(inner)) => inner.weight(),
            _ => 0,
        }
    }

    pub(super) fn compare(&self, other: &Val) -> Option<Ordering> {
        let whole = |it: &Val| match it {
            Val::Int(number) => Some(i128::from(*number)),
            Val::Uint(number) => Some(i128::from(*number)),
            _ => None,
        };
        let real = |it: &Val| {
            if let Val::Double(number) = it {
                Some(*number)
            } else {
                whole(it).map(|it| it as f64)
            }
        };
        match (self, other) {
            (Val::Bool(left), Val::Bool(right)) => Some(left.cmp(right)),
            (Val::String(left), Val::String(right)) => Some(left.cmp(right)),
            (Val::Bytes(left), Val::Bytes(right)) => Some(left.cmp(right)),
            (Val::Duration(left), Val::Duration(right))
            | (Val::Timestamp(left), Val::Timestamp(right)) => Some(left.cmp(right)),
            (Val::Quantity(left), Val::Quantity(right)) => Some(left.cmp(right)),
            (Val::Semver(left), Val::Semver(right)) => Some(left.cmp(right)),
            (Val::Double(_), _) | (_, Val::Double(_)) => real(self)?.partial_cmp(&real(other)?),
            _ => Some(whole(self)?.cmp(&whole(other)?)),
        }
    }

    pub(super) fn equals(&self, other: &Val<'a>) -> Result<bool, Fault> {
        Ok(match (self, other) {
            (Val::Null, Val::Null) => true,
            (Val::List(left, "atomic"), Val::List(right, _)) => {
                left.len() == right.len()
                    && all(left.iter().zip(right.iter()), |(a, b)| a.equals(b))?
            }
            (Val::List(left, _), Val::List(right, _)) => {
                left.len() == right.len() && all(right.iter(), |it| it.is_in(left))?
            }
            (Val::Map(left), Val::Map(right)) => {
                left.len() == right.len()
                    && all(left.iter(), |(key, it)| {
                        key.look_up(right)
                            .map_or(Ok(false), |other| it.equals(other))
                    })?
            }
            (Val::Object(left, _), Val::Object(right, _))
                if left.has_unknown() || right.has_unknown() =>
            {
                return Err(Fault::Unknown);
            }
            (Val::Object(left, subject), Val::Object(right, _)) => {
                left == right || are_alike(left, right, *subject)?
            }
            (Val::Optional(Some(left)), Val::Optional(Some(right))) => left.equals(right)?,
            (Val::Optional(None), Val::Optional(None)) => true,
            (Val::Type(left), Val::Type(right)) => left == right,
            (Val::Url(left), Val::Url(right)) => left == right,
            (Val::Ip(left), Val::Ip(right)) => left == right,
            (Val::Cidr(left), Val::Cidr(right)) => left == right,
            (Val::Format(_), Val::Format(_)) => {
                return Err(Fault::Unsupported("it compares two formats".into()));
            }
            _ => self.compare(other) == Some(Ordering::Equal),
        })
    }

    pub(super) fn is_in(&self, items: &[Val<'a>]) -> Result<bool, Fault> {
        Ok(!all(items, |item| Ok(!self.equals(item)?))?)
    }

    pub(super) fn look_up<'m>(&self, entries: &'m [(Val<'a>, Val<'a>)]) -> Option<&'m Val<'a>> {
        entries
            .iter()
            .find(|(key, _)| key.compare(self) == Some(Ordering::Equal))
            .map(|(_, value)| value)
    }
}

/// Objects that are written differently may still be equal: a set has no order, and `60s` is `1m`.
fn are_alike<'a>(left: &'a Node, right: &'a Node, subject: Subject<'a>) -> Result<bool, Fault> {
    let is_alike = |(key, ours): &'a (Key, Node)| match (
        right.get(&key.name),
        subject.schema.field(&key.name),
    ) {
        (Some(theirs), Some(schema)) if theirs != ours && schema.shape != Shape::Any => {
            let read = |node| Val::read(node, Subject::inner(schema));
            let (ours, theirs) = (read(ours)?, read(theirs)?);
            if ours.weight().min(theirs.weight()) > MAX_COMPARED_WEIGHT {
                return Err(Fault::Unsupported("it compares two large objects".into()));
            }
            ours.equals(&theirs)
        }
        (theirs, _) => Ok(theirs == Some(ours)),
    };
    Ok(left.entries().len() == right.entries().len() && all(left.entries(), is_alike)?)
}

pub(super) fn all<T>(
    items: impl IntoIterator<Item = T>,
    holds: impl FnMut(T) -> Result<bool, Fault>,
) -> Result<bool, Fault> {
    items
        .into_iter()
        .map(holds)
        .find(|outcome| *outcome != Ok(true))
        .unwrap_or(Ok(true))
}

impl From<&Literal> for Val<'_> {
    fn from(literal: &Literal) -> Self {
        match literal {
            Literal::Null => Val::Null,
            Literal::Bool(flag) => Val::Bool(*flag),
            Literal::Int(number) => Val::Int(*number),
            Literal::Uint(number) => Val::Uint(*number),
            Literal::Double(number) => Val::Double(*number),
            Literal::String(text) => Val::String(text.clone()),
            Literal::Bytes(bytes) => Val::Bytes(bytes.as_slice().into()),
        }
    }
}
