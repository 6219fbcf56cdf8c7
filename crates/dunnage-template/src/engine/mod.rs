//! A set of templates, and the running of their statements.

mod deciders;
mod evaluate;
mod track;

use std::rc::Rc;
use std::sync::Arc;

use dunnage_syntax::{Node, Source, Span};
use jiff::Timestamp;
use rustc_hash::FxHashMap;

pub(crate) use self::track::parts_of;
pub use self::track::visit_scalars;
use crate::budget::{Budget, MAX_CALL_DEPTH, MAX_TEXT_BYTES, text_too_large};
use crate::error::fail;
use crate::source_map::Output;
use crate::syntax::{self, Input, Loop, Parsed, Site, Statement, Template};
use crate::value::types::IntType;
use crate::{Data, Draws, Error, Result, Shows, SourceMap, Text, Value, format};

/// How deep blocks, parentheses and calls may nest in all, which bounds the stack.
const MAX_DEPTH: usize = 10_000;
/// What Go prints for a nil. Helm takes it out of each file's output and of `tpl`'s, but not of
/// `include`'s.
const NO_VALUE: &[u8] = b"<no value>";

/// The cluster, as the `lookup` function sees it.
pub trait Lookup: Sync {
    /// An empty `name` lists, and gives a List object. `None` means not found.
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Node>, String>;

    /// Where it does not, `lookup` finds nothing, and the cluster only lends its random values.
    fn answers_templates(&self) -> bool {
        true
    }
}

/// Runs templates that share their definitions and their limits.
pub struct Engine<'a> {
    pub budget: Budget,
    pub(crate) map: SourceMap,
    pub(crate) draws: &'a mut Draws,
    /// The file that is being rendered.
    pub(crate) file: String,
    /// The random function that is running, and its site.
    pub(crate) running_draw: Option<(&'static str, Rc<Site>)>,
    /// The key and item of each loop that is running, if values are being followed.
    pub(crate) turns: Vec<(Value, Value)>,
    pub(crate) refusals: Vec<(Vec<u8>, Span)>,
    looked_up: Vec<Span>,
    pub(crate) now: Timestamp,
    pub(crate) cluster: Option<&'a dyn Lookup>,
    /// Whether a template has drawn a random value, or has asked the cluster.
    pub(crate) has_outside_input: bool,
    pub(crate) regexes: FxHashMap<Text, Rc<regex::Regex>>,
    pub(crate) templates: FxHashMap<Text, Rc<Template>>,
    /// The definitions made by the `tpl` calls that are running, innermost last.
    local_templates: Vec<(Text, Rc<Template>)>,
    parsed_strings: FxHashMap<(Text, Span), Rc<Parsed>>,
    /// The variables of all running templates.
    variables: Vec<Value>,
    calls: usize,
    depth: usize,
    output_bytes: usize,
}

/// What a run has left to follow values by.
pub struct Followed {
    pub map: SourceMap,
    /// The origins of the data of the Secrets that `lookup` found.
    pub looked_up: Vec<Span>,
    /// The messages of `fail` and `required`, each with its origin.
    pub refusals: Vec<(Vec<u8>, Span)>,
}

/// One running template.
#[derive(Clone, Copy)]
struct Frame<'t> {
    text: &'t [u8],
    span: Span,
    first_variable: usize,
}

#[derive(PartialEq, Eq)]
enum Control {
    Next,
    Break,
    Continue,
}

impl<'a> Engine<'a> {
    /// `draws` supplies the random calls, and keeps their results.
    pub fn new(
        now: Timestamp,
        cluster: Option<&'a dyn Lookup>,
        draws: &'a mut Draws,
    ) -> Engine<'a> {
        Engine {
            budget: Budget::default(),
            map: SourceMap::default(),
            draws,
            file: String::new(),
            running_draw: None,
            turns: Vec::new(),
            refusals: Vec::new(),
            looked_up: Vec::new(),
            now,
            cluster: cluster.filter(|cluster| cluster.answers_templates()),
            has_outside_input: false,
            regexes: FxHashMap::default(),
            templates: FxHashMap::default(),
            local_templates: Vec::new(),
            parsed_strings: FxHashMap::default(),
            variables: Vec::new(),
            calls: 0,
            depth: 0,
            output_bytes: 0,
        }
    }

    /// An engine with the same templates and time, but with no cluster, and with limits of its own.
    pub fn fork<'b>(&self, draws: &'b mut Draws) -> Engine<'b> {
        Engine {
            templates: self.templates.clone(),
            ..Engine::new(self.now, None, draws)
        }
    }

    /// Whether a fork would give what this engine has rendered so far.
    pub fn is_repeatable(&self) -> bool {
        !self.has_outside_input
    }

    /// Parses a file as the template `name`. Its definitions replace earlier ones, unless they are
    /// blank.
    pub fn add_template(&mut self, name: &str, source: &Arc<Source>) -> Result<()> {
        self.map.templates.push(source.span());
        let parsed = syntax::parse(&Input::File(source.clone()), name, &self.budget)?;
        self.draws.add_sites(parsed.sites);
        for (name, template) in parsed
            .defined
            .into_iter()
            .chain([(name.into(), parsed.main)])
        {
            if !template.is_blank() || !self.templates.contains_key(&name) {
                self.templates.insert(name, template);
            }
        }
        Ok(())
    }

    /// Lets a trace point at one line of a block of text in this file, and not only at the block.
    pub fn add_values_file(&mut self, source: Arc<Source>) {
        self.map.values_files.push(source);
    }

    /// The output of a template, and the origin by which [`SourceMap::trace`] knows that output.
    pub fn render(&mut self, name: &str, dot: &Value) -> Result<(Vec<u8>, Span)> {
        self.file = name.into();
        let template = self.template(name.as_bytes())?;
        let mut output = Output::default();
        self.run(&template, dot, &mut output)?;
        output.remove_all(NO_VALUE);
        self.output_bytes += output.bytes.len();
        if self.output_bytes > MAX_TEXT_BYTES {
            return Err(text_too_large().at(template.input.span()));
        }
        let origin = self.map.written(&output);
        Ok((output.bytes, origin))
    }

    pub fn source_map(&self) -> &SourceMap {
        &self.map
    }

    pub fn is_tracking(&self) -> bool {
        self.draws.is_tracking()
    }

    pub fn finish(self) -> Followed {
        Followed {
            map: self.map,
            looked_up: self.looked_up,
            refusals: self.refusals,
        }
    }

    pub(crate) fn include(&mut self, name: &[u8], dot: &Value) -> Result<Value> {
        let mut output = Output::default();
        self.call(name, dot, &mut output)?;
        Ok(self.map.string(output))
    }

    /// Runs a string as a template.
    pub(crate) fn expand(&mut self, text: &Text, origin: Span, dot: &Value) -> Result<Value> {
        if [b"{{", NO_VALUE]
            .iter()
            .all(|needle| memchr::memmem::find(text, needle).is_none())
        {
            return Ok(Value::from(text.clone()).with_origin(origin));
        }
        let parsed = self.parse_string(text, origin)?;
        let outer = self.local_templates.len();
        for (name, template) in &parsed.defined {
            if !template.is_blank() || self.template(name).is_err() {
                self.local_templates.push((name.clone(), template.clone()));
            }
        }
        let mut output = Output::default();
        let result = match self.calls < MAX_CALL_DEPTH {
            true => self.run(&parsed.main, dot, &mut output),
            false => Err(too_deep("`tpl`")),
        };
        self.local_templates.truncate(outer);
        result?;
        output.remove_all(NO_VALUE);
        Ok(self.map.string(output))
    }

    fn parse_string(&mut self, text: &Text, origin: Span) -> Result<Rc<Parsed>> {
        let key = (text.clone(), origin);
        if let Some(parsed) = self.parsed_strings.get(&key) {
            return Ok(parsed.clone());
        }
        let input = Input::String(text.clone(), self.map.aligned(text, origin));
        let parsed = Rc::new(syntax::parse(&input, "tpl", &self.budget)?);
        // A derived text has a new origin each time, so it would never be asked for again.
        if SourceMap::is_in_a_file(origin) && self.parsed_strings.len() < 4096 {
            self.parsed_strings.insert(key, parsed.clone());
        }
        Ok(parsed)
    }

    fn template(&self, name: &[u8]) -> Result<Rc<Template>> {
        self.budget.count(self.local_templates.len() / 16);
        let local = self
            .local_templates
            .iter()
            .rev()
            .find(|(local, _)| **local == *name)
            .map(|(_, template)| template);
        match local.or_else(|| self.templates.get(name)) {
            Some(template) => Ok(template.clone()),
            None => fail!(
                "there is no template {:.120?}",
                String::from_utf8_lossy(&name[..name.len().min(120)])
            ),
        }
    }

    fn call(&mut self, name: &[u8], dot: &Value, output: &mut Output) -> Result<()> {
        let template = self.template(name)?;
        if self.calls >= MAX_CALL_DEPTH {
            return Err(too_deep(&format!(
                "the template {:?}",
                String::from_utf8_lossy(&name[..name.len().min(120)])
            )));
        }
        self.run(&template, dot, output)
    }

    fn run(&mut self, template: &Template, dot: &Value, output: &mut Output) -> Result<()> {
        let dot = evaluate::settled(dot.clone());
        let first_variable = self.variables.len();
        self.budget.count(template.slots);
        self.budget
            .room_for_items(first_variable + template.slots)?;
        self.variables.push(dot.clone());
        self.variables
            .resize(first_variable + template.slots, Value::NIL);
        let frame = Frame {
            text: template.input.bytes(),
            span: template.input.span(),
            first_variable,
        };
        self.calls += 1;
        let result = self.block(&template.body, frame, &dot, output);
        self.calls -= 1;
        self.variables.truncate(first_variable);
        result.map(drop)
    }

    /// Runs something one level deeper.
    #[inline]
    fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::limit(format!(
                "blocks and calls nest past the depth limit of {MAX_DEPTH}"
            )));
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    fn block(
        &mut self,
        body: &[Statement],
        frame: Frame,
        dot: &Value,
        output: &mut Output,
    ) -> Result<Control> {
        self.deeper(|engine| {
            for statement in body {
                let control = engine.statement(statement, frame, dot, output)?;
                if control != Control::Next {
                    return Ok(control);
                }
            }
            Ok(Control::Next)
        })
    }

    fn statement(
        &mut self,
        statement: &Statement,
        frame: Frame,
        dot: &Value,
        output: &mut Output,
    ) -> Result<Control> {
        match statement {
            Statement::Text(range) => {
                let span = frame.span.slice(range.clone());
                self.budget.count(1);
                output.mark_literal(span);
                output.bytes.extend_from_slice(&frame.text[range.clone()]);
                output.account().map_err(|error| error.at(span))?;
            }
            Statement::Action(pipeline, span) => {
                let value = self.pipeline(pipeline, frame, dot)?;
                if pipeline.targets.is_empty() {
                    self.print(&value, *span, output)
                        .map_err(|error| error.at(*span))?;
                }
            }
            Statement::Choice(branches, otherwise) => {
                for branch in branches {
                    let value = self.pipeline(&branch.condition, frame, dot)?;
                    if value.is_true() {
                        let control = self.block(
                            &branch.body,
                            frame,
                            if branch.sets_dot { &value } else { dot },
                            output,
                        );
                        return control.map_err(|error| error.at(branch.condition.span));
                    }
                }
                return self.block(otherwise, frame, dot, output);
            }
            Statement::Range(repeat) => {
                return self
                    .range(repeat, frame, dot, output)
                    .map_err(|error| error.at(repeat.over.span));
            }
            Statement::Call(name, argument, span) => {
                let argument = argument
                    .as_ref()
                    .map(|argument| self.pipeline(argument, frame, dot))
                    .transpose()?;
                let called = self
                    .budget
                    .spend(1)
                    .and_then(|()| self.call(name, &argument.unwrap_or_default(), output));
                called.map_err(|error| error.called_from(*span))?;
            }
            Statement::Break => return Ok(Control::Break),
            Statement::Continue => return Ok(Control::Continue),
        }
        Ok(Control::Next)
    }

    fn print(&mut self, value: &Value, action: Span, output: &mut Output) -> Result<()> {
        let origin = match value.as_text() {
            Some(text) => self.map.aligned_lines(text, value.origin),
            None if self.is_tracking() && track::is_collection(value) => self.track_printed(value),
            None => value.origin,
        };
        output.mark_value(action, origin);
        if self.draws.is_explaining && !origin.is_none() {
            output.keep_mark();
        }
        match &value.data {
            Data::Str(text) => output.bytes.extend_from_slice(text),
            Data::Nil | Data::Missing => output.bytes.extend_from_slice(NO_VALUE),
            Data::Struct(object) => match &object.shows {
                Shows::Text(text) | Shows::TextWhenPrinted(text) => {
                    output.bytes.extend_from_slice(text)
                }
                Shows::Refusal(error) => return Err(error()),
                Shows::Fields => {
                    let text = format::to_text(value, &self.budget)?;
                    output
                        .bytes
                        .extend_from_slice(text.strip_prefix(b"&").unwrap_or(&text));
                }
            },
            _ => format::write_plain(value, &mut output.bytes, &self.budget)?,
        }
        output.account()
    }

    fn range(
        &mut self,
        repeat: &Loop,
        frame: Frame,
        dot: &Value,
        output: &mut Output,
    ) -> Result<Control> {
        let over = self.pipeline(&repeat.over, frame, dot)?;
        let targets = repeat.over.targets.as_slice();
        let position = |index: usize| Value::int(index as i64);
        let turns: Box<dyn Iterator<Item = (Value, Value)>> = match &over.data {
            Data::List(list) => Box::new(
                list.iter()
                    .enumerate()
                    .map(|(index, item)| (position(index), item.clone())),
            ),
            Data::Dict(dict) => {
                self.budget.count(dict.len());
                let entries = dict.snapshot().into_iter();
                Box::new(entries.map(|(key, entry)| {
                    (Value::from(key).with_origin(entry.key_origin), entry.value)
                }))
            }
            Data::Bytes(bytes) => {
                let byte = |(index, &byte): (_, &u8)| {
                    (
                        position(index),
                        Data::Int(byte.into(), IntType::Uint8).into(),
                    )
                };
                Box::new(bytes.iter().enumerate().map(byte))
            }
            Data::Int(..) if targets.len() > 1 => {
                fail!("a `range` over an integer sets one variable, not two")
            }
            Data::Int(count, ty) => {
                Box::new((0..*count).map(|index| (Value::NIL, Data::Int(index, *ty).into())))
            }
            Data::Nil | Data::Missing => Box::new(std::iter::empty()),
            _ => {
                return Err(
                    Error::new(format!("`range` cannot go through {}", over.described()))
                        .because_of(over.origin),
                );
            }
        };
        let mut turns = turns.peekable();
        if turns.peek().is_none() {
            // Go lets a `break` in the `else` end this loop, and not the one around it.
            let control = self.block(&repeat.otherwise, frame, dot, output)?;
            return Ok(if control == Control::Break {
                Control::Next
            } else {
                control
            });
        }
        for (key, item) in turns {
            self.budget.spend(1)?;
            if let [key_target, _] = targets {
                self.assign(*key_target, key.clone(), frame)?;
            }
            if let Some(item_target) = targets.last() {
                self.assign(*item_target, item.clone(), frame)?;
            }
            let outer = self.turns.len();
            if self.is_tracking() {
                self.turns.push((key, item.clone()));
            }
            let control = self.block(&repeat.body, frame, &item, output);
            self.turns.truncate(outer);
            if control? == Control::Break {
                break;
            }
        }
        Ok(Control::Next)
    }
}

fn too_deep(what: &str) -> Error {
    Error::limit(format!(
        "calls of {what} nest past the template depth limit of {MAX_CALL_DEPTH}"
    ))
    .help("a template that calls itself needs a condition that ends it")
}
