//! Runs a program on one value, within a budget of steps.

use dunnage_syntax::Node;

use super::types::Subject;
use super::value::{Fault, Outcome, TYPE_NAMES, Val, error};
use super::{Expr, Loop, LoopKind, Program, library};

pub(crate) struct Evaluator<'a, 'p> {
    variables: Vec<(&'p str, Val<'a>)>,
    budget: &'p mut usize,
    /// The sum of no items is an integer here, where the server knows the type that the items would
    /// have had.
    has_empty_sum: bool,
}

impl<'a, 'p> Evaluator<'a, 'p> {
    /// There is no old value: an object is judged as a new one.
    pub(crate) fn run(
        program: &'p Program,
        node: &'a Node,
        subject: Subject<'a>,
        budget: &'p mut usize,
    ) -> Outcome<'a> {
        let mut evaluator = Evaluator {
            variables: vec![("oldSelf", Val::Optional(None))],
            budget,
            has_empty_sum: false,
        };
        let own = evaluator.read(node, subject)?;
        evaluator.variables.push(("self", own));
        match evaluator.eval(&program.root) {
            Err(Fault::Error(_)) if evaluator.has_empty_sum => {
                Err(Fault::Unsupported("it sums an empty list".into()))
            }
            outcome => outcome,
        }
    }

    fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        *self.budget = self.budget.saturating_sub(steps);
        if *self.budget == 0 {
            Err(Fault::Unsupported(
                "it is past the limit on the cost of an object's rules".into(),
            ))
        } else {
            Ok(())
        }
    }

    fn paid(&mut self, value: Val<'a>) -> Outcome<'a> {
        self.spend(value.weight()).map(|()| value)
    }

    fn read(&mut self, node: &'a Node, subject: Subject<'a>) -> Outcome<'a> {
        self.spend(1)?;
        self.paid(Val::read(node, subject)?)
    }

    fn eval(&mut self, expr: &'p Expr) -> Outcome<'a> {
        self.spend(1)?;
        match expr {
            Expr::Literal(literal) => Ok(literal.into()),
            Expr::Name(name) => {
                let variable = self
                    .variables
                    .iter()
                    .rfind(|(it, _)| it == name)
                    .map(|(_, value)| value.clone());
                let type_name = || {
                    TYPE_NAMES.into_iter().find(|it| it == name).map(|it| {
                        Val::Type(if it == "optional_type" {
                            "optional"
                        } else {
                            it
                        })
                    })
                };
                variable
                    .or_else(type_name)
                    .ok_or_else(|| Fault::Unsupported(format!("it reads `{name}`")))
            }
            Expr::Select {
                of,
                field,
                is_optional,
            } => {
                let of = self.eval(of)?;
                reach(
                    of,
                    *is_optional,
                    |of| self.field(of, field),
                    || format!("it reads `{field}`, which is absent"),
                )
            }
            Expr::Has { of, field } => {
                let of = self.eval(of)?;
                Ok(Val::Bool(!matches!(
                    reach(of, true, |of| self.field(of, field), String::new)?,
                    Val::Optional(None)
                )))
            }
            Expr::Index {
                of,
                index,
                is_optional,
            } => {
                let (of, index) = (self.eval(of)?, self.eval(index)?);
                reach(
                    of,
                    *is_optional,
                    |of| self.element(of, &index),
                    || "it reads an item or a key that is absent".into(),
                )
            }
            Expr::Call { name, arguments } => self.call(name, arguments),
            Expr::Logic { decider, terms } => {
                decide(*decider, terms.iter().map(|term| self.test(term)))
            }
            Expr::Conditional(parts) => {
                let chosen = if self.test(&parts[0])? {
                    &parts[1]
                } else {
                    &parts[2]
                };
                self.eval(chosen)
            }
            Expr::List(items) => {
                let items = items
                    .iter()
                    .filter_map(|(is_optional, item)| self.member(*is_optional, item).transpose());
                let list = Val::list(items.collect::<Result<Vec<_>, _>>()?);
                self.paid(list)
            }
            Expr::Map(entries) => {
                let mut map = Vec::new();
                for (is_optional, key, value) in entries {
                    map.extend(Some(self.eval(key)?).zip(self.member(*is_optional, value)?));
                }
                self.paid(Val::Map(map.into()))
            }
            Expr::Loop(it) => self.comprehension(it),
        }
    }

    fn test(&mut self, expr: &'p Expr) -> Result<bool, Fault> {
        if let Val::Bool(flag) = self.eval(expr)? {
            Ok(flag)
        } else {
            Err(error("a condition is not a boolean"))
        }
    }

    fn member(&mut self, is_optional: bool, expr: &'p Expr) -> Result<Option<Val<'a>>, Fault> {
        Ok(match self.eval(expr)? {
            Val::Optional(inner) if is_optional => inner.as_deref().cloned(),
            value => Some(value),
        })
    }

    fn field(&mut self, of: &Val<'a>, name: &str) -> Result<Option<Val<'a>>, Fault> {
        let Val::Object(node, subject) = of else {
            return self.element(of, &Val::string(name));
        };
        let (key, schema) = subject
            .field(name)
            .ok_or_else(|| Fault::Unsupported(format!("the schema has no field `{name}`")))?;
        self.spend(node.entries().len() / 8)?;
        node.get(&key)
            .filter(|it| !it.is_null())
            .map(|it| self.read(it, Subject::inner(schema)))
            .transpose()
    }

    fn element(&mut self, of: &Val<'a>, index: &Val<'a>) -> Result<Option<Val<'a>>, Fault> {
        match (of, index) {
            (Val::List(items, _), Val::Int(index)) => Ok(usize::try_from(*index)
                .ok()
                .and_then(|it| items.get(it))
                .cloned()),
            (Val::Map(entries), _) => self
                .spend(entries.len())
                .map(|()| index.look_up(entries).cloned()),
            _ => Err(Fault::Unsupported(format!(
                "it reads a part of {}",
                of.ty()
            ))),
        }
    }

    fn call(&mut self, name: &str, arguments: &'p [Expr]) -> Outcome<'a> {
        if let (".or" | ".orValue", [first, second]) = (name, arguments) {
            return match self.eval(first)? {
                Val::Optional(None) => self.eval(second),
                Val::Optional(Some(inner)) if name == ".orValue" => Ok((*inner).clone()),
                other => Ok(other),
            };
        }
        let values = arguments
            .iter()
            .map(|argument| self.eval(argument))
            .collect::<Result<Vec<_>, _>>()?;
        self.has_empty_sum |=
            matches!((name, &values[..]), (".sum", [Val::List(items, _)]) if items.is_empty());
        self.spend(library::cost(name, &values))?;
        self.paid(library::call(name, &values)?)
    }

    fn comprehension(&mut self, it: &'p Loop) -> Outcome<'a> {
        let is_pair = it.variables.len() == 2;
        let rounds: Vec<[Val; 2]> = match self.eval(&it.range)? {
            Val::List(items, _) if is_pair => (0..)
                .zip(items.iter())
                .map(|(index, item)| [Val::Int(index), item.clone()])
                .collect(),
            Val::List(items, _) => items.iter().map(|item| [item.clone(), Val::Null]).collect(),
            Val::Map(entries) => entries
                .iter()
                .map(|(key, value)| [key.clone(), value.clone()])
                .collect(),
            Val::Optional(inner) => inner
                .iter()
                .map(|value| [(**value).clone(), Val::Null])
                .collect(),
            other => {
                return Err(Fault::Unsupported(format!(
                    "it goes through {}",
                    other.ty()
                )));
            }
        };
        self.spend(rounds.len())?;
        let outcomes = rounds.into_iter().filter_map(|bound| {
            let (outer, first) = (self.variables.len(), bound[0].clone());
            self.variables
                .extend(it.variables.iter().map(String::as_str).zip(bound));
            let is_kept = it
                .filter
                .as_ref()
                .map_or(Ok(true), |filter| self.test(filter));
            let result = is_kept.and_then(|is_kept| {
                is_kept
                    .then(|| self.eval(&it.body).and_then(|value| self.paid(value)))
                    .transpose()
            });
            self.variables.truncate(outer);
            result
                .transpose()
                .map(|result| result.map(|value| (first, value)))
        });
        let is_true = |value: &Val| matches!(value, Val::Bool(true));
        if matches!(it.kind, LoopKind::All | LoopKind::Exists) {
            return decide(
                it.kind == LoopKind::Exists,
                outcomes.map(|outcome| outcome.map(|(_, value)| is_true(&value))),
            );
        }
        let mut results = outcomes.collect::<Result<Vec<_>, _>>()?;
        Ok(match it.kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => {
                Val::Bool(results.iter().filter(|(_, it)| is_true(it)).count() == 1)
            }
            LoopKind::Filter => Val::list(
                results
                    .into_iter()
                    .filter(|(_, it)| is_true(it))
                    .map(|(item, _)| item),
            ),
            LoopKind::Map => Val::list(results.into_iter().map(|(_, value)| value)),
            LoopKind::TransformMap => Val::Map(results.into()),
            LoopKind::TransformMapEntry => {
                let maps = results.iter().filter_map(|(_, it)| {
                    if let Val::Map(entries) = it {
                        Some(entries)
                    } else {
                        None
                    }
                });
                Val::Map(maps.flat_map(|entries| entries.iter().cloned()).collect())
            }
            LoopKind::SortBy => {
                library::sort_by(&mut results, |(_, key)| key)?;
                Val::list(results.into_iter().map(|(item, _)| item))
            }
            LoopKind::OptMap => Val::optional(results.pop().map(|(_, value)| value)),
            LoopKind::OptFlatMap => results
                .pop()
                .map_or(Val::Optional(None), |(_, value)| value),
        })
    }
}

/// Reads a part of a value. What is read from an optional value is optional too.
fn reach<'a>(
    of: Val<'a>,
    is_optional: bool,
    read: impl FnOnce(&Val<'a>) -> Result<Option<Val<'a>>, Fault>,
    absence: impl FnOnce() -> String,
) -> Outcome<'a> {
    match of {
        Val::Optional(None) => Ok(of),
        Val::Optional(Some(inner)) => read(&inner).map(Val::optional),
        _ if is_optional => read(&of).map(Val::optional),
        _ => read(&of)?.ok_or_else(|| error(absence())),
    }
}

/// One deciding term outweighs any that fail.
fn decide<'a>(decider: bool, terms: impl Iterator<Item = Result<bool, Fault>>) -> Outcome<'a> {
    let mut worst = None;
    for term in terms {
        match term {
            Ok(flag) if flag == decider => return Ok(Val::Bool(decider)),
            other => worst = worst.max(other.err()),
        }
    }
    worst.map_or(Ok(Val::Bool(!decider)), Err)
}
