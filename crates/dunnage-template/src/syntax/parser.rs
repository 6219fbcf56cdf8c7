//! Text, actions and control structures.

use std::mem::replace;
use std::ops::Range;
use std::rc::Rc;

use dunnage_syntax::{Code, MAX_NESTING, Span};
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::{Branch, Input, Loop, Parsed, Pipeline, Statement, Template};
use crate::budget::{Budget, Held};
use crate::{Error, Result, Text};

/// `name` is that of the whole text.
pub(crate) fn parse(input: &Input, name: &str, budget: &Budget) -> Result<Parsed> {
    let mut parser = Parser {
        input,
        text: input.bytes(),
        whole: input.span(),
        budget,
        opening: memmem::Finder::new("{{"),
        at: 0,
        action_start: 0,
        depth: 0,
        scope: Scope::new(name.into()),
        defined: Vec::new(),
        positions: FxHashMap::default(),
        sites: Vec::new(),
    };
    let (body, ending) = parser.statements()?;
    if ending != Ending::Input {
        let word = if ending == Ending::End { "end" } else { "else" };
        return Err(parser.action_error(format!(
            "this `{word}` belongs to no `if`, `with` or `range`"
        )));
    }
    let main = replace(&mut parser.scope, Scope::new("".into())).into_template(input, body);
    Ok(Parsed {
        main,
        defined: parser.defined,
        sites: parser.sites,
    })
}

pub(super) struct Parser<'a> {
    input: &'a Input,
    pub text: &'a [u8],
    whole: Span,
    pub budget: &'a Budget,
    opening: memmem::Finder<'static>,
    pub at: usize,
    action_start: usize,
    depth: usize,
    pub scope: Scope<'a>,
    defined: Vec<(Text, Rc<Template>)>,
    positions: FxHashMap<Text, usize>,
    pub sites: Vec<Rc<str>>,
}

/// What is known within one template.
pub(super) struct Scope<'a> {
    pub name: Text,
    /// A variable's position is its slot.
    pub variables: Vec<Declared<'a>>,
    pub slots: usize,
    /// How often each random call has been seen so far, by its text.
    pub draws: FxHashMap<Vec<u8>, usize>,
    pub held: Held,
    loops: usize,
}

pub(super) struct Declared<'a> {
    pub name: &'a [u8],
    /// Whether it has a value here. If not, Go's parser still lets its name pass.
    pub is_set: bool,
}

impl Scope<'_> {
    fn new(name: Text) -> Self {
        let variables = vec![Declared {
            name: b"$",
            is_set: true,
        }];
        Scope {
            name,
            variables,
            slots: 1,
            draws: FxHashMap::default(),
            held: Held::default(),
            loops: 0,
        }
    }

    fn into_template(self, input: &Input, body: Vec<Statement>) -> Rc<Template> {
        Rc::new(Template {
            input: input.clone(),
            body,
            slots: self.slots,
            _held: self.held,
        })
    }
}

/// What ended a run of statements. After `Else`, the rest of that action is still to be read.
#[derive(PartialEq, Eq)]
enum Ending {
    Input,
    End,
    Else,
}

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Parser<'a> {
    fn statements(&mut self) -> Result<(Vec<Statement>, Ending)> {
        let mut body = Vec::new();
        while self.text_up_to_action(&mut body) {
            self.charge()?;
            if self.eat("/*") {
                self.comment()?;
                continue;
            }
            self.skip_space();
            let start = self.at;
            match self.word() {
                b"end" => return self.close().map(|_| (body, Ending::End)),
                b"else" => return Ok((body, Ending::Else)),
                b"if" => body.push(self.nested(|parser| parser.choice("if"))?),
                b"with" => body.push(self.nested(|parser| parser.choice("with"))?),
                b"range" => body.push(self.nested(Self::range)?),
                b"define" => self.define()?,
                b"block" => body.push(self.nested(Self::block)?),
                b"template" => body.push(self.template_call()?),
                b"break" => body.push(self.jump("break", Statement::Break)?),
                b"continue" => body.push(self.jump("continue", Statement::Continue)?),
                _ => {
                    self.at = start;
                    body.push(Statement::Action(self.pipeline(1)?, self.close()?));
                }
            }
        }
        Ok((body, Ending::Input))
    }

    /// Takes text and the `{{` after it. Returns false at the end of the input.
    fn text_up_to_action(&mut self, body: &mut Vec<Statement>) -> bool {
        let start = self.at;
        let found = self.opening.find(self.rest()).map(|offset| start + offset);
        let mut end = found.unwrap_or(self.text.len());
        self.at = end;
        if found.is_some() {
            self.action_start = end;
            self.at += 2;
            if matches!(self.rest(), [b'-', next, ..] if is_space(*next)) {
                self.at += 2;
                end -= self.text[start..end]
                    .iter()
                    .rev()
                    .take_while(|&&byte| is_space(byte))
                    .count();
            }
        }
        if start < end {
            body.push(Statement::Text(start..end));
        }
        found.is_some()
    }

    fn comment(&mut self) -> Result<()> {
        let length = memmem::find(self.rest(), b"*/")
            .ok_or_else(|| self.action_error("this comment is not closed"))?;
        self.at += length + 2;
        if !self.at_closing() {
            return Err(self.error_here("`}}` or ` -}}` must come straight after a comment's `*/`"));
        }
        self.close().map(drop)
    }

    fn choice(&mut self, keyword: &str) -> Result<Statement> {
        let (outer, opened) = (self.scope.variables.len(), self.action_start);
        let mut branches = Vec::new();
        let otherwise = loop {
            let condition = self.pipeline(1)?;
            self.close()?;
            let (body, has_else) = self.branch(keyword, opened)?;
            branches.push(Branch {
                condition,
                sets_dot: keyword == "with",
                body,
            });
            if !has_else {
                break Vec::new();
            }
            self.skip_space();
            let start = self.at;
            if self.word() != keyword.as_bytes() {
                self.at = start;
                break self.last_branch(keyword, opened)?;
            }
        };
        self.scope.variables.truncate(outer);
        Ok(Statement::Choice(branches, otherwise))
    }

    fn range(&mut self) -> Result<Statement> {
        let (outer, opened) = (self.scope.variables.len(), self.action_start);
        let over = self.pipeline(2)?;
        self.close()?;
        self.scope.loops += 1;
        let (body, has_else) = self.branch("range", opened)?;
        self.scope.loops -= 1;
        let otherwise = if has_else {
            self.last_branch("range", opened)?
        } else {
            Vec::new()
        };
        self.scope.variables.truncate(outer);
        Ok(Statement::Range(Box::new(Loop {
            over,
            body,
            otherwise,
        })))
    }

    /// A body, and whether an `else` ended it.
    fn branch(&mut self, keyword: &str, opened: usize) -> Result<(Vec<Statement>, bool)> {
        let outer = self.scope.variables.len();
        let (body, ending) = self.statements()?;
        if ending == Ending::Input {
            self.action_start = opened;
            return Err(self.action_error(format!("this `{keyword}` has no `{{{{ end }}}}`")));
        }
        self.scope.variables[outer..]
            .iter_mut()
            .for_each(|variable| variable.is_set = false);
        Ok((body, ending == Ending::Else))
    }

    fn last_branch(&mut self, keyword: &str, opened: usize) -> Result<Vec<Statement>> {
        self.close()?;
        self.body_to_end(keyword, opened)
    }

    fn body_to_end(&mut self, keyword: &str, opened: usize) -> Result<Vec<Statement>> {
        match self.branch(keyword, opened)? {
            (body, false) => Ok(body),
            (_, true) => Err(self.action_error(format!(
                "expected the `end` of a `{keyword}`, and found `else`"
            ))),
        }
    }

    fn jump(&mut self, keyword: &str, statement: Statement) -> Result<Statement> {
        if self.scope.loops == 0 {
            return Err(self.action_error(format!("`{keyword}` is outside any `range`")));
        }
        self.close().map(|_| statement)
    }

    fn define(&mut self) -> Result<()> {
        if self.depth > 0 {
            return Err(self.action_error("`define` must stand at the top level of its file"));
        }
        let name = self.template_name()?;
        self.close()?;
        self.nested(|parser| parser.definition("define", name))
    }

    fn block(&mut self) -> Result<Statement> {
        let name = self.template_name()?;
        let (argument, span) = (self.pipeline(1)?, self.close()?);
        self.definition("block", name.clone())?;
        Ok(Statement::Call(name, Some(argument), span))
    }

    fn definition(&mut self, keyword: &str, name: Text) -> Result<()> {
        let opened = self.action_start;
        let outer = replace(&mut self.scope, Scope::new(name.clone()));
        let body = self.body_to_end(keyword, opened)?;
        let template = replace(&mut self.scope, outer).into_template(self.input, body);
        let position = *self
            .positions
            .entry(name.clone())
            .or_insert(self.defined.len());
        match self.defined.get_mut(position) {
            None => self.defined.push((name, template)),
            Some((_, earlier)) if earlier.is_blank() => *earlier = template,
            Some(_) if template.is_blank() => {}
            Some(_) => {
                self.action_start = opened;
                return Err(self.action_error(format!(
                    "this file defines the template {:.80?} twice",
                    name.lossy()
                )));
            }
        }
        Ok(())
    }

    fn template_call(&mut self) -> Result<Statement> {
        let name = self.template_name()?;
        self.skip_space();
        let argument: Option<Pipeline> = if self.at_closing() {
            None
        } else {
            Some(self.pipeline(1)?)
        };
        Ok(Statement::Call(name, argument, self.close()?))
    }

    fn template_name(&mut self) -> Result<Text> {
        self.skip_space();
        if !matches!(self.peek(), Some(b'"' | b'`')) {
            return Err(self.error_here("expected a template's name, in quotes"));
        }
        self.string()
    }

    /// Takes the end of an action, and gives the span of all of it.
    fn close(&mut self) -> Result<Span> {
        self.skip_space();
        if !self.at_closing() {
            return Err(self.unexpected("`}}`"));
        }
        let trims = self.peek() != Some(b'}');
        self.at += if trims { 4 } else { 2 };
        let span = self.span(self.action_start..self.at);
        if trims {
            self.at += self
                .rest()
                .iter()
                .take_while(|&&byte| is_space(byte))
                .count();
        }
        Ok(span)
    }

    pub fn at_closing(&self) -> bool {
        match self.rest() {
            [b'}', b'}', ..] => true,
            [space, b'-', b'}', b'}', ..] => is_space(*space),
            _ => false,
        }
    }

    /// Leaves the space that belongs to a ` -}}`. Returns whether it took any.
    pub fn skip_space(&mut self) -> bool {
        let start = self.at;
        while self.peek().is_some_and(is_space) && !self.at_closing() {
            self.at += 1;
        }
        self.at > start
    }

    /// Takes letters, digits and underscores.
    pub fn word(&mut self) -> &'a [u8] {
        let start = self.at;
        loop {
            self.at += self
                .rest()
                .iter()
                .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
                .count();
            match self
                .peek()
                .filter(|byte| !byte.is_ascii())
                .map(|_| bstr::decode_utf8(self.rest()))
            {
                Some((Some(letter), size)) if letter.is_alphanumeric() => self.at += size,
                _ => return &self.text[start..self.at],
            }
        }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            let message = format!("the template is past the nesting limit of {MAX_NESTING}");
            return Err(Error::limit(message).at(self.span(self.at..self.at + 1)));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Counts one more part of the tree against the limits.
    pub fn charge(&mut self) -> Result<()> {
        self.scope.held.grow(256);
        self.budget
            .spend(1)
            .map_err(|error| error.at(self.span(self.at..self.at + 1)))
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected.as_bytes());
        self.at += if found { expected.len() } else { 0 };
        found
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        self.whole.slice(range)
    }

    pub fn error(&self, range: Range<usize>, message: impl Into<String>) -> Error {
        Error::coded(Code::TemplateSyntax, message).at(self.span(range))
    }

    pub fn error_here(&self, message: impl Into<String>) -> Error {
        self.error(self.at..self.at + 1, message)
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        match self.rest() {
            [] | [b'{', b'{', ..] => self.action_error("this action has no closing `}}`"),
            [byte, ..] if byte.is_ascii_punctuation() => self.error_here(format!(
                "expected {expected}, and found `{}`",
                *byte as char
            )),
            _ => self.error_here(format!("expected {expected}")),
        }
    }

    fn action_error(&self, message: impl Into<String>) -> Error {
        let length =
            memmem::find(&self.text[self.action_start..], b"}}").map_or(2, |offset| offset + 2);
        self.error(self.action_start..self.action_start + length, message)
    }
}
