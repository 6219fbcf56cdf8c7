//! Evaluates directives and expressions.

use std::collections::BTreeMap;
use std::ops::Range;

use bigdecimal::BigDecimal;
use dunnage_syntax::{Key, MAX_SOURCE_BYTES, Node};
use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Expression, ForExpr, FuncCall, ObjectKey, TraversalOperator,
    UnaryOperator,
};
use hcl_edit::template::{Directive, Element, Strip, Template};
use hcl_edit::{Decorated, Ident, Span};

use super::arithmetic::{self, decimal, from_decimal};
use super::functions;
use super::operand::{
    Operands, Outcome, count, flag, from_list, from_map, from_number, list, map, number, text,
};

const MOST_STEPS: usize = 10_000_000;

pub struct Failure {
    pub message: String,
    pub place: Option<Range<usize>>,
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure {
            message,
            place: None,
        }
    }
}

type Evaluated<T = Node> = Result<T, Failure>;
type Name = Decorated<Ident>;

pub fn render(source: &str, variables: Vec<(Key, Node)>) -> Evaluated<String> {
    Evaluator {
        variables,
        steps: 0,
        is_included: false,
    }
    .file(source)
}

struct Evaluator {
    /// The innermost scope is last.
    variables: Vec<(Key, Node)>,
    steps: usize,
    is_included: bool,
}

impl Evaluator {
    fn file(&mut self, source: &str) -> Evaluated<String> {
        let template = hcl_edit::parser::parse_template(source).map_err(|error| {
            let at = source.floor_char_boundary(error.location().offset());
            Failure {
                message: format!("the template has a syntax error: {}", error.message()),
                place: Some(at..at),
            }
        })?;
        self.text_of(&template)
    }

    fn text_of(&mut self, template: &Template) -> Evaluated<String> {
        let mut out = String::new();
        self.write(template, [Strip::None; 2], &mut out)?;
        Ok(out)
    }

    /// `around` has the marks of the directives before and after the template.
    fn write(
        &mut self,
        template: &Template,
        around: [Strip; 2],
        out: &mut String,
    ) -> Evaluated<()> {
        for (index, element) in template.iter().enumerate() {
            match element {
                Element::Literal(literal) => {
                    let before = index.checked_sub(1).and_then(|index| template.get(index));
                    let before = before.map_or(around[0], |element| marks(element)[1]);
                    let after = template
                        .get(index + 1)
                        .map_or(around[1], |element| marks(element)[0]);
                    out.push_str(stripped(literal, before, after));
                }
                Element::Interpolation(part) => *out += &self.converted(&part.expr, text)?,
                Element::Directive(directive) => self.directive(directive, out)?,
            }
            if out.len() > MAX_SOURCE_BYTES {
                return Err(String::from("the template's output is too large").into());
            }
        }
        Ok(())
    }

    fn directive(&mut self, directive: &Directive, out: &mut String) -> Evaluated<()> {
        match directive {
            Directive::If(choice) => {
                let (head, other, end) =
                    (&choice.if_expr, &choice.else_expr, choice.endif_expr.strip);
                if self.converted(&head.cond_expr, flag)? {
                    let next = other.as_ref().map_or(end, |other| other.strip);
                    self.write(&head.template, [head.strip, next], out)
                } else if let Some(other) = other {
                    self.write(&other.template, [other.strip, end], out)
                } else {
                    Ok(())
                }
            }
            Directive::For(each) => {
                let (head, end) = (&each.for_expr, each.endfor_expr.strip);
                self.each(
                    &head.collection_expr,
                    &head.key_var,
                    &head.value_var,
                    &mut |inner| inner.write(&head.template, [head.strip, end], out),
                )
            }
        }
    }

    fn each(
        &mut self,
        collection: &Expression,
        key_name: &Option<Name>,
        value_name: &Name,
        visit: &mut dyn FnMut(&mut Evaluator) -> Evaluated<()>,
    ) -> Evaluated<()> {
        let members: Vec<(Node, Node)> =
            self.converted(collection, |collection| match map(collection) {
                Ok(entries) => Ok(entries
                    .into_iter()
                    .map(|(key, value)| (key.into(), value))
                    .collect()),
                Err(_) => Ok((0_i64..)
                    .map(Node::from)
                    .zip(list(collection)?.to_vec())
                    .collect()),
            })?;
        let outer = self.variables.len();
        for (key, value) in members {
            self.steps += 1;
            self.variables
                .extend(key_name.as_ref().map(|name| (name.as_str().into(), key)));
            self.variables.push((value_name.as_str().into(), value));
            let outcome = visit(self);
            self.variables.truncate(outer);
            outcome?;
        }
        Ok(())
    }

    /// A failure is placed at the innermost expression that it comes from.
    fn converted<T>(
        &mut self,
        expression: &Expression,
        convert: impl Fn(&Node) -> Outcome<T>,
    ) -> Evaluated<T> {
        let outcome = self
            .unplaced(expression)
            .and_then(|value| Ok(convert(&value)?));
        outcome.map_err(|failure| Failure {
            place: failure.place.or(expression.span()),
            ..failure
        })
    }

    fn value(&mut self, expression: &Expression) -> Evaluated {
        self.converted(expression, |value| Ok(value.clone()))
    }

    fn unplaced(&mut self, expression: &Expression) -> Evaluated {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(format!("the template takes more than {MOST_STEPS} steps").into());
        }
        Ok(match expression {
            Expression::Null(_) => Node::NULL,
            Expression::Bool(flag) => (**flag).into(),
            Expression::Number(number) => match number.as_i64() {
                Some(whole) => whole.into(),
                None => from_number(number.as_f64().unwrap_or(f64::NAN))?,
            },
            Expression::String(text) => text.as_str().into(),
            Expression::Array(items) => self.values(items.iter())?.into(),
            Expression::Object(object) => {
                let mut entries = BTreeMap::new();
                for (key, value) in object.iter() {
                    let key = match key {
                        ObjectKey::Ident(name) => name.as_str().into(),
                        ObjectKey::Expression(key) => self.converted(key, text)?,
                    };
                    entries.insert(key, self.value(value.expr())?);
                }
                from_map(entries)
            }
            Expression::StringTemplate(template) => match template.as_single_element() {
                Some(Element::Interpolation(only)) => self.value(&only.expr)?,
                _ => self.text_of(template)?.into(),
            },
            Expression::HeredocTemplate(heredoc) => self.text_of(&heredoc.template)?.into(),
            Expression::Parenthesis(group) => self.value(group.inner())?,
            Expression::Variable(name) => {
                let found = self
                    .variables
                    .iter()
                    .rfind(|(key, _)| *key.name == *name.as_str());
                found
                    .ok_or_else(|| format!("there is no variable `{}` in `vars`", name.as_str()))?
                    .1
                    .clone()
            }
            Expression::Conditional(choice) => {
                let holds = self.converted(&choice.cond_expr, flag)?;
                self.value(if holds {
                    &choice.true_expr
                } else {
                    &choice.false_expr
                })?
            }
            Expression::FuncCall(call) => self.call(call)?,
            Expression::Traversal(path) => {
                let start = self.value(&path.expr)?;
                self.traverse(start, &path.operators)?
            }
            Expression::UnaryOp(operation) => match *operation.operator {
                UnaryOperator::Neg => from_number(-self.converted(&operation.expr, number)?)?,
                UnaryOperator::Not => (!self.converted(&operation.expr, flag)?).into(),
            },
            Expression::BinaryOp(operation) => match self.computed(expression)? {
                Some(result) => from_decimal(&result)?,
                None => self.comparison(operation)?,
            },
            Expression::ForExpr(each) => self.comprehension(each)?,
        })
    }

    fn values<'a>(
        &mut self,
        expressions: impl Iterator<Item = &'a Expression>,
    ) -> Evaluated<Vec<Node>> {
        expressions
            .map(|expression| self.value(expression))
            .collect()
    }

    /// Gives `None` unless the expression is arithmetic. Its steps lose no digits between them.
    fn computed(&mut self, expression: &Expression) -> Evaluated<Option<BigDecimal>> {
        let (compute, sides) = match expression {
            Expression::Parenthesis(group) => return self.computed(group.inner()),
            Expression::BinaryOp(sides) => match arithmetic::operation(*sides.operator) {
                Some(compute) => (compute, sides),
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        let mut operand = |side| match self.computed(side)? {
            Some(result) => Ok(result),
            None => self.converted(side, decimal),
        };
        let (left, right) = (operand(&sides.lhs_expr)?, operand(&sides.rhs_expr)?);
        Ok(Some(compute(left, right)?))
    }

    fn comparison(&mut self, operation: &BinaryOp) -> Evaluated {
        let (left, right) = (
            self.value(&operation.lhs_expr)?,
            self.value(&operation.rhs_expr)?,
        );
        let order = || Outcome::Ok(number(&left)?.total_cmp(&number(&right)?));
        Ok(match *operation.operator {
            BinaryOperator::Eq => (left == right).into(),
            BinaryOperator::NotEq => (left != right).into(),
            BinaryOperator::And => (flag(&left)? & flag(&right)?).into(),
            BinaryOperator::Or => (flag(&left)? | flag(&right)?).into(),
            BinaryOperator::Less => order()?.is_lt().into(),
            BinaryOperator::LessEq => order()?.is_le().into(),
            BinaryOperator::Greater => order()?.is_gt().into(),
            _ => order()?.is_ge().into(),
        })
    }

    fn comprehension(&mut self, each: &ForExpr) -> Evaluated {
        let (mut items, mut groups) = (Vec::new(), BTreeMap::<String, Vec<Node>>::new());
        let head = &each.intro;
        self.each(
            &head.collection_expr,
            &head.key_var,
            &head.value_var,
            &mut |inner| {
                if let Some(filter) = &each.cond
                    && !inner.converted(&filter.expr, flag)?
                {
                    return Ok(());
                }
                let group = match &each.key_expr {
                    Some(key) => groups.entry(inner.converted(key, text)?).or_default(),
                    None => &mut items,
                };
                group.push(inner.value(&each.value_expr)?);
                Ok(())
            },
        )?;
        if each.key_expr.is_none() {
            return Ok(items.into());
        }
        let entry = |(key, group): (String, Vec<Node>)| match &group[..] {
            _ if each.grouping => Ok((key, group.into())),
            [only] => Ok((key, only.clone())),
            _ => Err(String::from("two items have the same key")),
        };
        Ok(from_map(
            groups.into_iter().map(entry).collect::<Outcome<_>>()?,
        ))
    }

    fn traverse(&mut self, value: Node, steps: &[Decorated<TraversalOperator>]) -> Evaluated {
        let Some((step, rest)) = steps.split_first() else {
            return Ok(value);
        };
        let key: Node = match &**step {
            TraversalOperator::GetAttr(name) => name.as_str().into(),
            TraversalOperator::Index(key) => self.value(key)?,
            TraversalOperator::LegacyIndex(index) => index.to_string().into(),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => {
                let is_full = matches!(**step, TraversalOperator::FullSplat(_));
                let is_inner = |step: &&Decorated<TraversalOperator>| {
                    is_full || !matches!(***step, TraversalOperator::Index(_))
                };
                let (inner, outer) = rest.split_at(rest.iter().take_while(is_inner).count());
                let single = Vec::from_iter((!value.is_null()).then(|| value.clone()));
                let items = value.as_list().unwrap_or(&single).iter();
                let items = items.map(|item| self.traverse(item.clone(), inner));
                let items = from_list(items.collect::<Evaluated<Vec<_>>>()?);
                return self.traverse(items, outer);
            }
        };
        let child = match value.as_list() {
            Some(items) => items.get(count(&key)?),
            None => value.get(&text(&key)?),
        };
        let child = child.ok_or_else(|| String::from("there is no such key or index"))?;
        self.traverse(child.clone(), rest)
    }

    fn call(&mut self, call: &FuncCall) -> Evaluated {
        let name = call.name.name.as_str();
        // A function that is missing here may work in the original, so `try` must not hide that.
        let is_fatal = |failure: &Failure| functions::is_missing(&failure.message);
        if ["try", "can"].contains(&name) {
            let mut outcomes = call.args.iter().map(|argument| self.value(argument));
            let found = outcomes
                .find(|outcome| outcome.as_ref().err().is_none_or(is_fatal))
                .transpose()?;
            return match name {
                "can" => Ok(found.is_some().into()),
                _ => Ok(found.ok_or_else(|| String::from("every argument of `try` failed"))?),
            };
        }
        let mut arguments = self.values(call.args.iter())?;
        if let Some(last) = arguments.pop_if(|_| call.args.expand_final()) {
            arguments.extend_from_slice(list(&last)?);
        }
        match name {
            "templatefile" if !self.is_included => Ok(self.include(Operands(&arguments))?),
            _ => Ok(functions::call(name, Operands(&arguments))?),
        }
    }

    fn include(&mut self, operands: Operands) -> Outcome {
        let source = text(&functions::call("file", operands)?)?;
        let variables = operands.at(1)?.entries().to_vec();
        let mut inner = Evaluator {
            variables,
            steps: self.steps,
            is_included: true,
        };
        let outcome = inner.file(&source);
        self.steps = inner.steps;
        outcome.map(Into::into).map_err(|failure| {
            let before = source
                .get(..failure.place.unwrap_or_default().start)
                .unwrap_or_default();
            format!(
                "{}, on line {} of the included file",
                failure.message,
                before.split('\n').count()
            )
        })
    }
}

/// Gives the `~` marks of an element's first and last braces.
fn marks(element: &Element) -> [Strip; 2] {
    match element {
        Element::Literal(_) => [Strip::None; 2],
        Element::Interpolation(part) => [part.strip; 2],
        Element::Directive(directive) => match &**directive {
            Directive::If(choice) => [choice.if_expr.strip, choice.endif_expr.strip],
            Directive::For(each) => [each.for_expr.strip, each.endfor_expr.strip],
        },
    }
}

/// A `~` strips white space from just one line of the text beside it.
fn stripped(literal: &str, before: Strip, after: Strip) -> &str {
    let mut lines = literal.split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let last = lines.next_back().unwrap_or(first);
    let start = if before.strip_end() {
        first.len() - first.trim_start().len()
    } else {
        0
    };
    let cut = if after.strip_start() {
        last.len() - last.trim_end().len()
    } else {
        0
    };
    literal.get(start..literal.len() - cut).unwrap_or_default()
}
