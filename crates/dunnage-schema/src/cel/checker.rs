//! Whether a rule names real fields and functions, and gives them values of the right types.

use super::types::{Subject, Ty};
use super::value::TYPE_NAMES;
use super::{Expr, Literal, Loop, LoopKind, Program, signatures};
use crate::hints;
use crate::memo::PATTERNS;

pub(crate) struct Problem {
    pub cause: String,
    pub help: Option<String>,
    /// Whether a later release could lift it, by adding a function.
    pub may_be_newer: bool,
}

type Checked<'a> = Result<Ty<'a>, Problem>;

fn problem(cause: String) -> Problem {
    Problem {
        cause,
        help: None,
        may_be_newer: false,
    }
}

/// `wanted` names the type that the program must have.
pub(crate) fn check(
    program: &Program,
    subject: Subject,
    has_optional_old: bool,
    wanted: &'static str,
) -> Result<(), Problem> {
    let own = Ty::from_schema(subject)
        .ok_or_else(|| problem("it is on a schema with no type, which rules cannot read".into()))?;
    let old = if has_optional_old {
        Ty::of("optional", own.clone())
    } else {
        own.clone()
    };
    Checker {
        variables: vec![("self", own), ("oldSelf", old)],
    }
    .expect(&program.root, wanted)
}

struct Checker<'a> {
    variables: Vec<(&'a str, Ty<'a>)>,
}

impl<'a> Checker<'a> {
    fn expect(&mut self, expr: &'a Expr, wanted: &'static str) -> Result<(), Problem> {
        let found = self.infer(expr)?;
        found
            .join(&Ty::plain(wanted))
            .map(drop)
            .ok_or_else(|| problem(format!("it has {found} where {wanted} is needed")))
    }

    fn infer(&mut self, expr: &'a Expr) -> Checked<'a> {
        Ok(match expr {
            Expr::Literal(literal) => super::Val::from(literal).ty(),
            Expr::Name(name) => match self.variables.iter().rfind(|(it, _)| it == name) {
                Some((_, ty)) => ty.clone(),
                None if TYPE_NAMES.contains(&name.as_str()) => Ty::plain("type"),
                // The start of a type's full name, such as `google.protobuf.Duration`.
                None if ["google", "net", "kubernetes"].contains(&name.as_str()) => Ty::Dyn,
                None => {
                    let help = Some("a rule reads its value as `self`".into());
                    return Err(Problem {
                        help,
                        ..problem(format!("there is no variable `{name}`"))
                    });
                }
            },
            Expr::Select {
                of,
                field,
                is_optional,
            } => through_optional(self.infer(of)?, *is_optional, |of| select(of, field))?,
            Expr::Has { of, field } => {
                through_optional(self.infer(of)?, false, |of| select(of, field))
                    .map(|_| Ty::plain("bool"))?
            }
            Expr::Index {
                of,
                index,
                is_optional,
            } => {
                let (of, index) = (self.infer(of)?, self.infer(index)?);
                through_optional(of, *is_optional, |of| match of.parts() {
                    ("dyn", _) => Ok(Ty::Dyn),
                    ("list", [item]) if index.join(&Ty::plain("int")).is_some() => Ok(item.clone()),
                    ("map", [key, value]) if index.join(key).is_some() => Ok(value.clone()),
                    _ => Err(problem(format!("{of} cannot be indexed by {index}"))),
                })?
            }
            Expr::Call { name, arguments } => self.call(name, arguments)?,
            Expr::Logic { terms, .. } => terms
                .iter()
                .try_for_each(|term| self.expect(term, "bool"))
                .map(|()| Ty::plain("bool"))?,
            Expr::Conditional(parts) => {
                self.expect(&parts[0], "bool")?;
                let (then, otherwise) = (self.infer(&parts[1])?, self.infer(&parts[2])?);
                then.join(&otherwise).ok_or_else(|| {
                    problem(format!(
                        "one side of `? :` is {then}, and the other {otherwise}"
                    ))
                })?
            }
            Expr::List(items) => Ty::of(
                "list",
                self.common(items.iter().map(|(is_optional, item)| (*is_optional, item)))?,
            ),
            Expr::Map(entries) => {
                let keys = self.common(entries.iter().map(|(_, key, _)| (false, key)))?;
                // With maps as keys, a type could double in size at each step.
                let keys = if keys.parts().1.is_empty() {
                    keys
                } else {
                    Ty::Dyn
                };
                Ty::Named(
                    "map",
                    vec![
                        keys,
                        self.common(
                            entries
                                .iter()
                                .map(|(is_optional, _, it)| (*is_optional, it)),
                        )?,
                    ],
                )
            }
            Expr::Loop(it) => self.comprehension(it)?,
        })
    }

    fn common(&mut self, items: impl Iterator<Item = (bool, &'a Expr)>) -> Checked<'a> {
        let mut common: Option<Ty> = None;
        for (is_optional, item) in items {
            let ty = self.infer(item)?;
            let ty = if is_optional { parameter(&ty, 0) } else { ty };
            common = Some(
                common
                    .map_or(Some(ty.clone()), |earlier| earlier.join(&ty))
                    .unwrap_or(Ty::Dyn),
            );
        }
        Ok(common.unwrap_or(Ty::Dyn))
    }

    fn call(&mut self, name: &str, arguments: &'a [Expr]) -> Checked<'a> {
        let types = arguments
            .iter()
            .map(|argument| self.infer(argument))
            .collect::<Result<Vec<_>, _>>()?;
        let shown = name.trim_start_matches('.');
        if signatures::named(name).is_empty() {
            let help = hints::did_you_mean(name, signatures::names());
            return Err(Problem {
                cause: format!("there is no function `{shown}`"),
                help,
                may_be_newer: true,
            });
        }
        if let ("matches" | "find" | "findAll", Some(Expr::Literal(Literal::String(pattern)))) =
            (shown, arguments.get(1))
            && let Err(cause) = PATTERNS.get(pattern)
            && !crate::text::is_too_large(&cause)
        {
            return Err(problem(format!("it has a bad regular expression: {cause}")));
        }
        signatures::result(name, &types).ok_or_else(|| {
            let types: Vec<String> = types.iter().map(Ty::to_string).collect();
            Problem {
                may_be_newer: name != shown,
                ..problem(format!("`{shown}` does not take {}", types.join(" and ")))
            }
        })
    }

    fn comprehension(&mut self, it: &'a Loop) -> Checked<'a> {
        let range = self.infer(&it.range)?;
        let is_of_optional = matches!(it.kind, LoopKind::OptMap | LoopKind::OptFlatMap);
        let bound = match (range.parts().0, it.variables.len()) {
            ("list", 2) => [Ty::plain("int"), parameter(&range, 0)],
            ("list" | "map" | "dyn", _) => [parameter(&range, 0), parameter(&range, 1)],
            ("optional", _) if is_of_optional => [parameter(&range, 0), Ty::Dyn],
            _ => return Err(problem(format!("{range} has no items to go through"))),
        };
        let outer = self.variables.len();
        self.variables
            .extend(it.variables.iter().map(String::as_str).zip(bound.clone()));
        it.filter
            .iter()
            .try_for_each(|filter| self.expect(filter, "bool"))?;
        let [first, _] = bound;
        let result = match it.kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => {
                self.expect(&it.body, "bool").map(|()| Ty::plain("bool"))?
            }
            LoopKind::Filter => self
                .expect(&it.body, "bool")
                .map(|()| Ty::of("list", first))?,
            LoopKind::SortBy => self.infer(&it.body).map(|_| range)?,
            LoopKind::Map => Ty::of("list", self.infer(&it.body)?),
            LoopKind::TransformMap => Ty::Named("map", vec![first, self.infer(&it.body)?]),
            LoopKind::OptMap => Ty::of("optional", self.infer(&it.body)?),
            LoopKind::TransformMapEntry | LoopKind::OptFlatMap => self.infer(&it.body)?,
        };
        self.variables.truncate(outer);
        Ok(result)
    }
}

fn parameter<'a>(ty: &Ty<'a>, index: usize) -> Ty<'a> {
    ty.parts().1.get(index).cloned().unwrap_or(Ty::Dyn)
}

/// What is read from an optional value is optional too.
fn through_optional<'a>(
    of: Ty<'a>,
    is_optional: bool,
    read: impl FnOnce(&Ty<'a>) -> Checked<'a>,
) -> Checked<'a> {
    match of.parts() {
        ("optional", [inner]) => Ok(Ty::of("optional", read(inner)?)),
        _ if is_optional => Ok(Ty::of("optional", read(&of)?)),
        _ => read(&of),
    }
}

fn select<'a>(of: &Ty<'a>, field: &str) -> Checked<'a> {
    let Ty::Object(subject) = of else {
        return match of.parts().0 {
            "dyn" | "map" => Ok(parameter(of, 1)),
            _ => Err(problem(format!("{of} has no fields, so no `{field}`"))),
        };
    };
    let Some((_, schema)) = subject.field(field) else {
        let help =
            hints::did_you_mean(field, subject.schema.fields.iter().map(|(name, _)| &**name));
        return Err(Problem {
            help,
            ..problem(format!("the schema has no field `{field}`"))
        });
    };
    Ty::from_schema(Subject::inner(schema))
        .ok_or_else(|| problem(format!("`{field}` has no type, so rules cannot read it")))
}
