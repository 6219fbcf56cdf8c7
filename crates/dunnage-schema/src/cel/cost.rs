//! A lower bound on the server's estimate of a rule's worst cost. What a schema leaves unbounded is
//! as large as the largest request allows.

use dunnage_syntax::Node;

use super::types::Subject;
use super::{Expr, Literal, LoopKind, Program};
use crate::schema::{Schema, Shape};

/// For one rule, over all the values that it may meet in an object.
pub(crate) const LIMIT: f64 = 10_000_000.0;
const REQUEST_BYTES: f64 = (3 << 20) as f64;

/// `times` is how many values the rule may meet, if the schemas around it bound that.
pub(crate) fn estimate(program: &Program, subject: Subject, times: Option<f64>) -> f64 {
    let own = Estimate {
        schema: Some(subject.schema),
        size: size(subject.schema),
        cost: 1.0,
    };
    let once = Estimator {
        variables: vec![("self", own), ("oldSelf", own)],
    }
    .estimate(&program.root)
    .cost;
    once * times.unwrap_or((REQUEST_BYTES / (least_bytes(subject.schema) + 1.0)).floor())
}

/// A list's or a map's stated limit.
pub(crate) fn bound(schema: &Schema) -> Option<f64> {
    let keyword = match schema.shape {
        Shape::List => "maxItems",
        Shape::Map => "maxProperties",
        _ => "maxLength",
    };
    schema
        .keyword(keyword)
        .and_then(Node::as_int)
        .map(|bound| bound.max(0) as f64)
}

fn size(schema: &Schema) -> f64 {
    let fitting = |each: f64| ((REQUEST_BYTES - 2.0) / each).floor();
    let longest = schema
        .names("enum")
        .map(str::len)
        .max()
        .map(|length| length as f64);
    match (schema.shape, schema.items.as_deref(), schema.values()) {
        (Shape::String, ..) if ["duration", "date", "date-time"].contains(&schema.format()) => 0.0,
        (Shape::String, ..) if schema.format() == "byte" => bound(schema).unwrap_or(fitting(1.0)),
        // A character may take four bytes.
        (Shape::String, ..) => bound(schema)
            .map(|length| length * 4.0)
            .or(longest)
            .unwrap_or(fitting(1.0)),
        (Shape::IntOrString, ..) => bound(schema).unwrap_or(fitting(1.0)),
        (Shape::List, Some(items), _) => {
            bound(schema).unwrap_or_else(|| fitting(least_bytes(items) + 1.0))
        }
        (Shape::Map, _, Some(values)) => {
            bound(schema).unwrap_or_else(|| fitting(least_bytes(values) + 6.0))
        }
        _ => 0.0,
    }
}

/// The length of the shortest JSON that fits.
fn least_bytes(schema: &Schema) -> f64 {
    match (schema.shape, schema.format()) {
        (Shape::Boolean, _) | (Shape::String, "duration") => 4.0,
        (Shape::String, "date") => 12.0,
        (Shape::String, "date-time") => 21.0,
        (Shape::Integer | Shape::Number | Shape::IntOrString, _) => 1.0,
        _ => {
            let required = schema.fields.iter().filter(|(name, it)| {
                it.keyword("default").is_none() && schema.names("required").any(|it| it == &**name)
            });
            2.0 + required
                .map(|(name, field)| name.len() as f64 + 4.0 + least_bytes(field))
                .sum::<f64>()
        }
    }
}

/// What an expression costs, and the schema and the size of its value where they are known.
#[derive(Clone, Copy, Default)]
struct Estimate<'a> {
    cost: f64,
    size: f64,
    schema: Option<&'a Schema>,
}

struct Estimator<'a> {
    variables: Vec<(&'a str, Estimate<'a>)>,
}

fn reading(cost: f64, schema: Option<&Schema>) -> Estimate<'_> {
    Estimate {
        cost,
        size: schema.map_or(0.0, size),
        schema,
    }
}

impl<'a> Estimator<'a> {
    fn estimate(&mut self, expr: &'a Expr) -> Estimate<'a> {
        let sized = |size: usize| Estimate {
            size: size as f64,
            ..Estimate::default()
        };
        match expr {
            Expr::Literal(Literal::String(text)) => sized(text.chars().count()),
            Expr::List(items) => sized(items.len()),
            Expr::Name(name) => self
                .variables
                .iter()
                .rfind(|(it, _)| it == name)
                .map(|(_, it)| *it)
                .unwrap_or_default(),
            Expr::Select {
                of,
                field,
                is_optional: false,
            } => {
                let of = self.estimate(of);
                let declared = of
                    .schema
                    .and_then(|schema| Subject::inner(schema).field(field))
                    .map(|(_, schema)| schema);
                reading(of.cost + f64::from(u8::from(declared.is_some())), declared)
            }
            Expr::Conditional(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.estimate(part).cost);
                reading(test + then.max(otherwise), None)
            }
            Expr::Call { name, arguments } => {
                let arguments: Vec<Estimate> = arguments
                    .iter()
                    .map(|argument| self.estimate(argument))
                    .collect();
                let size = match (name.as_str(), &arguments[..]) {
                    // The server knows no bound on the length of a number's text.
                    ("string", [value])
                        if value.schema.is_some_and(|it| {
                            matches!(it.shape, Shape::Integer | Shape::Number)
                        }) =>
                    {
                        u64::MAX as f64
                    }
                    _ => 0.0,
                };
                Estimate {
                    cost: arguments.iter().map(|it| it.cost).sum::<f64>() + call(name, &arguments),
                    size,
                    schema: None,
                }
            }
            Expr::Loop(it) if !matches!(it.kind, LoopKind::OptMap | LoopKind::OptFlatMap) => {
                let (range, outer) = (self.estimate(&it.range), self.variables.len());
                let item = range
                    .schema
                    .and_then(|schema| schema.items.as_deref())
                    .filter(|_| it.variables.len() == 1);
                self.variables.extend(
                    it.variables
                        .iter()
                        .map(|name| (name.as_str(), reading(1.0, item))),
                );
                let overhead = if matches!(it.kind, LoopKind::All | LoopKind::Exists) {
                    3.0
                } else {
                    1.0
                };
                let step = self.estimate(&it.body).cost + overhead;
                self.variables.truncate(outer);
                reading(range.cost + range.size * step, None)
            }
            _ => reading(
                expr.children()
                    .into_iter()
                    .map(|child| self.estimate(child).cost)
                    .sum(),
                None,
            ),
        }
    }
}

fn call(name: &str, arguments: &[Estimate]) -> f64 {
    let scan = |size: f64| (size / 10.0).ceil();
    let is_list = |it: &Estimate| it.schema.is_some_and(|schema| schema.shape == Shape::List);
    match (name, arguments) {
        (".matches" | ".find" | ".findAll", [text, pattern, ..]) => {
            scan(text.size + 1.0) * (pattern.size / 4.0).ceil()
        }
        (".contains", [text, part]) => scan(text.size) * scan(part.size),
        (".startsWith" | ".endsWith", [_, part]) => scan(part.size),
        ("==" | "!=", [left, right]) => scan(left.size.min(right.size)),
        ("+", [left, right])
            if left.schema.is_none()
                && right.schema.is_none()
                && left.size.max(right.size) > REQUEST_BYTES =>
        {
            scan(left.size + right.size)
        }
        ("in", [_, list]) if is_list(list) => list.size,
        (".isSorted" | ".sum" | ".min" | ".max", [list]) => list.size,
        (
            ".lowerAscii" | ".upperAscii" | ".trim" | ".substring" | ".split" | ".replace",
            [text, ..],
        ) => scan(text.size),
        ("url" | "quantity" | "isQuantity" | "ip" | "isIP" | "cidr" | "isCIDR", [text]) => {
            scan(text.size)
        }
        ("<" | "<=" | ">" | ">=", [left, right]) if left.size + right.size > 0.0 => 0.0,
        ("<" | "<=" | ">" | ">=" | "!" | "size" | ".size", _) => 1.0,
        _ => 0.0,
    }
}
