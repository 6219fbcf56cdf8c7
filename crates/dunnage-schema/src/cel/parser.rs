use super::lexer::{self, Token};
use super::{Expr, Literal, Loop, LoopKind, Program, signatures};

/// The server's own limits.
const MAX_CHARACTERS: usize = 100_000;
const MAX_DEPTH: usize = 250;

/// From the loosest to the tightest.
const BINARY: [&[&str]; 3] = [
    &["==", "!=", "<", "<=", ">", ">=", "in"],
    &["+", "-"],
    &["*", "/", "%"],
];

type Parsed<T = Expr> = Result<T, String>;

pub(super) fn parse(text: &str) -> Parsed<Program> {
    if text.chars().count() > MAX_CHARACTERS {
        return Err(format!(
            "it is past the limit of {MAX_CHARACTERS} characters"
        ));
    }
    let mut parser = Parser {
        text,
        tokens: lexer::tokens(text)?,
        next: 0,
        nesting: 0,
        reads_old_self: false,
    };
    let root = parser.expression()?;
    if *parser.peek() != Token::End {
        return Err(parser.expected("an operator"));
    }
    if is_deeper(&root, 2 * MAX_DEPTH) {
        return Err(too_deep());
    }
    Ok(Program {
        root,
        reads_old_self: parser.reads_old_self,
    })
}

fn too_deep() -> String {
    format!("it is past the nesting limit of {MAX_DEPTH}")
}

/// Chains of operators and of fields deepen a tree without nesting in the text.
fn is_deeper(expr: &Expr, room: usize) -> bool {
    room == 0
        || expr
            .children()
            .into_iter()
            .any(|child| is_deeper(child, room - 1))
}

impl Expr {
    pub(super) fn children(&self) -> Vec<&Expr> {
        match self {
            Expr::Literal(_) | Expr::Name(_) => Vec::new(),
            Expr::Select { of, .. } | Expr::Has { of, .. } => vec![of],
            Expr::Index { of, index, .. } => vec![of, index],
            Expr::Call { arguments: all, .. } | Expr::Logic { terms: all, .. } => {
                all.iter().collect()
            }
            Expr::Conditional(parts) => parts.iter().collect(),
            Expr::List(items) => items.iter().map(|(_, item)| item).collect(),
            Expr::Map(entries) => entries
                .iter()
                .flat_map(|(_, key, value)| [key, value])
                .collect(),
            Expr::Loop(it) => [&it.range, &it.body]
                .into_iter()
                .chain(&it.filter)
                .collect(),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, usize)>,
    next: usize,
    /// Open brackets, and the links of open chains.
    nesting: usize,
    reads_old_self: bool,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        self.tokens
            .get(self.next)
            .map_or(&Token::End, |(token, _)| token)
    }

    fn eat(&mut self, mark: &'static str) -> bool {
        let is_there = *self.peek() == Token::Mark(mark);
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, mark: &'static str) -> Parsed<()> {
        if self.eat(mark) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{mark}`")))
        }
    }

    fn expected(&self, what: &str) -> String {
        let offset = self
            .tokens
            .get(self.next)
            .map_or(self.text.len(), |(_, offset)| *offset);
        lexer::located(&format!("{what} is expected"), self.text, offset)
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.nesting += 1;
        if self.nesting > MAX_DEPTH {
            Err(too_deep())
        } else {
            Ok(())
        }
    }

    fn expression(&mut self) -> Parsed {
        let outer = self.nesting;
        self.deepen()?;
        let mut expr = self.logic(true)?;
        if self.eat("?") {
            let then = self.logic(true)?;
            self.expect(":")?;
            expr = Expr::Conditional(Box::new([expr, then, self.expression()?]));
        }
        self.nesting = outer;
        Ok(expr)
    }

    fn logic(&mut self, decider: bool) -> Parsed {
        let mut terms = Vec::new();
        loop {
            let term = if decider {
                self.logic(false)?
            } else {
                self.binary(0)?
            };
            let is_last = !self.eat(if decider { "||" } else { "&&" });
            if is_last && terms.is_empty() {
                return Ok(term);
            }
            terms.push(term);
            if is_last {
                return Ok(Expr::Logic { decider, terms });
            }
        }
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(operators) = BINARY.get(level) else {
            return self.unary();
        };
        let (outer, mut left) = (self.nesting, self.binary(level + 1)?);
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            self.deepen()?;
            left = Expr::Call {
                name: (*operator).into(),
                arguments: vec![left, self.binary(level + 1)?],
            };
        }
        self.nesting = outer;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let is_number = matches!(self.tokens.get(self.next + 1), Some((Token::Integer(_), _)));
        let operator = if *self.peek() == Token::Mark("-") && !is_number {
            "-"
        } else {
            "!"
        };
        let count = std::iter::from_fn(|| self.eat(operator).then_some(())).count();
        let operand = self.member()?;
        Ok(if count % 2 == 1 {
            Expr::Call {
                name: operator.into(),
                arguments: vec![operand],
            }
        } else {
            operand
        })
    }

    fn member(&mut self) -> Parsed {
        let (outer, mut expr) = (self.nesting, self.primary()?);
        loop {
            if self.eat(".") {
                let (is_optional, field) = (self.eat("?"), self.word()?);
                expr = if !is_optional && self.eat("(") {
                    method(expr, field, self.sequence(")", Self::expression)?)?
                } else {
                    Expr::Select {
                        of: expr.into(),
                        field: field.into(),
                        is_optional,
                    }
                };
            } else if self.eat("[") {
                expr = Expr::Index {
                    of: expr.into(),
                    is_optional: self.eat("?"),
                    index: self.expression()?.into(),
                };
                self.expect("]")?;
            } else if matches!(expr, Expr::Name(_) | Expr::Select { .. }) && self.eat("{") {
                // A message, as a mutating policy builds them. It is read as a map.
                let field = |it: &mut Self| Ok(Expr::Literal(Literal::String(it.word()?.into())));
                expr = Expr::Map(self.sequence("}", |it| it.entry(field))?);
            } else {
                self.nesting = outer;
                return Ok(expr);
            }
            self.deepen()?;
        }
    }

    fn word(&mut self) -> Parsed<&'a str> {
        let Token::Word(word) = *self.peek() else {
            return Err(self.expected("a name"));
        };
        self.next += 1;
        Ok(word)
    }

    fn primary(&mut self) -> Parsed {
        let sign = if self.eat("-") { -1 } else { 1 };
        let token = self.peek().clone();
        self.next += 1;
        Ok(match token {
            Token::Integer(size) => Expr::Literal(Literal::Int(
                (sign * i128::from(size))
                    .try_into()
                    .map_err(|_| "a number is too large")?,
            )),
            Token::Literal(Literal::Double(size)) => {
                Expr::Literal(Literal::Double(size * sign as f64))
            }
            Token::Literal(literal) if sign == 1 => Expr::Literal(literal),
            Token::Mark("(") if sign == 1 => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner
            }
            Token::Mark("[") if sign == 1 => {
                Expr::List(self.sequence("]", |it| Ok((it.eat("?"), it.expression()?)))?)
            }
            Token::Mark("{") if sign == 1 => {
                Expr::Map(self.sequence("}", |it| it.entry(Self::expression))?)
            }
            Token::Mark(".") if sign == 1 => self.word().and_then(|word| self.named(word))?,
            Token::Word(word) if sign == 1 => self.named(word)?,
            _ => {
                self.next -= 1;
                return Err(self.expected("a value"));
            }
        })
    }

    fn named(&mut self, name: &str) -> Parsed {
        if !self.eat("(") {
            self.reads_old_self |= name == "oldSelf";
            return Ok(Expr::Name(name.into()));
        }
        let mut arguments = self.sequence(")", Self::expression)?;
        if name != "has" || arguments.len() != 1 {
            return Ok(Expr::Call {
                name: name.into(),
                arguments,
            });
        }
        match arguments.pop() {
            Some(Expr::Select {
                of,
                field,
                is_optional: false,
            }) => Ok(Expr::Has { of, field }),
            _ => Err("`has` takes a field, as in `has(self.name)`".into()),
        }
    }

    fn entry(&mut self, key: impl Fn(&mut Self) -> Parsed) -> Parsed<(bool, Expr, Expr)> {
        let (is_optional, key) = (self.eat("?"), key(self)?);
        self.expect(":")?;
        Ok((is_optional, key, self.expression()?))
    }

    fn sequence<T>(
        &mut self,
        close: &'static str,
        item: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }
}

/// `receiver.name(arguments)` may also be a macro, or a function in a namespace.
fn method(receiver: Expr, name: &str, mut arguments: Vec<Expr>) -> Parsed {
    if let Expr::Name(space) = &receiver
        && let name = format!("{space}.{name}")
        && !signatures::named(&name).is_empty()
    {
        return Ok(Expr::Call { name, arguments });
    }
    let (kind, variables) = match (name, arguments.len()) {
        ("all", count @ 2..=3) => (LoopKind::All, count - 1),
        ("exists", count @ 2..=3) => (LoopKind::Exists, count - 1),
        ("exists_one", count @ 2..=3) | ("existsOne", count @ 3) => {
            (LoopKind::ExistsOne, count - 1)
        }
        ("filter", 2) => (LoopKind::Filter, 1),
        ("map", 2..=3) => (LoopKind::Map, 1),
        ("transformList", 3..=4) => (LoopKind::Map, 2),
        ("transformMap", 3..=4) => (LoopKind::TransformMap, 2),
        ("transformMapEntry", 3..=4) => (LoopKind::TransformMapEntry, 2),
        ("sortBy", 2) => (LoopKind::SortBy, 1),
        ("optMap", 2) => (LoopKind::OptMap, 1),
        ("optFlatMap", 2) => (LoopKind::OptFlatMap, 1),
        _ => {
            arguments.insert(0, receiver);
            return Ok(Expr::Call {
                name: format!(".{name}"),
                arguments,
            });
        }
    };
    let variable = |expr| {
        if let Expr::Name(name) = expr {
            Some(name)
        } else {
            None
        }
    };
    let variables: Option<Vec<String>> = arguments.drain(..variables).map(variable).collect();
    let (variables, body) = variables
        .zip(arguments.pop())
        .ok_or_else(|| format!("`{name}` takes the name of a variable first"))?;
    let (name, filter) = (name.into(), arguments.pop());
    Ok(Expr::Loop(Box::new(Loop {
        name,
        kind,
        range: receiver,
        variables,
        filter,
        body,
    })))
}
