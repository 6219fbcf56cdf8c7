//! Which keys of their data the templates can read.
//!
//! It walks the templates as the engine does, but through every branch, and with a set of shapes
//! for each value. The data is real, so a key that a template puts together from it is followed.

mod access;
mod fold;
mod functions;
mod heap;
mod loops;

use std::cell::OnceCell;
use std::rc::Rc;

use dunnage_syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use self::access::Access;
use self::heap::{Id, Output, Reach, Set, Shape, UNKNOWN};
use crate::syntax::{self, Branch, Input, Operand, Pipeline, Statement, Template, Term, Variable};
use crate::{Dict, Engine, Text, Value};

/// The largest public charts that can be followed take under half of these.
const MAX_STEPS: usize = 1_000_000;
/// How deep blocks, parentheses and calls may nest in all.
const MAX_DEPTH: usize = 1000;

/// Whether templates can read a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    Never,
    /// None names it, but its map goes where it cannot be followed, or would be empty without it.
    Perhaps,
    /// None names it, but one goes through all the keys of its map.
    Listed,
    Surely,
}

pub struct Reads<'a> {
    access: Access<'a>,
    /// What a template prints, by the fingerprint of its dot.
    outputs: FxHashMap<(*const Template, u64), Id>,
    /// For each running template, the leaves of the dots that it called itself with.
    running: FxHashMap<*const Template, FxHashSet<Set>>,
    /// The strings that `tpl` was given, or `None` where one does not parse alone.
    strings: FxHashMap<Id, Option<Rc<Template>>>,
    words: OnceCell<FxHashSet<Vec<u8>>>,
    depth: usize,
}

/// One template that is being walked.
struct Frame<'t> {
    text: &'t [u8],
    variables: Vec<Slot>,
    /// How many branches and loops are open that may not run.
    doubts: usize,
    /// Whether a loop is open whose turns are walked together.
    is_repeating: bool,
    /// Whether the open loop has come to a `break` or a `continue`.
    may_have_left: bool,
    output: Output,
}

impl Frame<'_> {
    fn print(&mut self, value: &Set) {
        let output = &mut self.output;
        output.has_several |= output.printed.len() > 0 || self.is_repeating;
        for id in value.iter() {
            output.printed.add(id);
        }
    }
}

#[derive(Clone, Default)]
struct Slot {
    value: Set,
    /// The frame's doubts where it was declared.
    doubts: usize,
}

impl<'a> Reads<'a> {
    /// The engine has the templates, and runs the calls whose arguments are known.
    pub fn new(engine: Engine<'a>) -> Self {
        Reads {
            access: Access::new(engine),
            outputs: FxHashMap::default(),
            running: FxHashMap::default(),
            strings: FxHashMap::default(),
            words: OnceCell::new(),
            depth: 0,
        }
    }

    /// Adds what a template can read of `dot`, and changes nothing in it. The maps under the
    /// `fixed` keys of `dot` hold facts that no user can change.
    pub fn walk(&mut self, name: &str, dot: &Value, fixed: &[&str]) {
        let heap = &mut self.access.heap;
        for facts in fixed.iter().filter_map(|key| dot.as_dict()?.get(key)) {
            let id = heap.constant(&facts);
            if let Some(map) = heap.collection_mut(id) {
                map.is_fixed = true;
            }
        }
        let dot = Set::of(heap.constant(dot));
        let output = self.call_named(name.as_bytes(), &dot);
        self.access.mark(&Set::of(output), Reach::Printed);
    }

    /// Whether the templates that were walked can read a key of this map.
    pub fn of(&self, map: &Dict, key: &[u8]) -> Reading {
        let heap = &self.access.heap;
        let id = heap.id_of(map).unwrap_or(UNKNOWN);
        let is_only_key = map.len() == 1;
        let (map, reach) = (heap.collection(id), heap.node(id).reach);
        let is_in_part = reach > Reach::None || self.has_given_up();
        if reach == Reach::Serialized
            || map.is_some_and(|map| map.asked.contains(key))
            || is_in_part && self.access.asked_of_parts.contains(key)
            || self.has_given_up() && self.is_mentioned(key)
        {
            Reading::Surely
        } else if map.is_some_and(|map| map.has_keys_listed) {
            Reading::Listed
        } else if is_in_part || is_only_key && map.is_some_and(|map| map.is_tested) {
            Reading::Perhaps
        } else {
            Reading::Never
        }
    }

    /// Where the walk did not get to, any word of a template may name a key.
    fn is_mentioned(&self, key: &[u8]) -> bool {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let words = self.words.get_or_init(|| {
            let inputs = self.access.folder.engine.templates.values();
            let files: FxHashMap<Span, &Input> = inputs
                .map(|template| (template.input.span(), &template.input))
                .collect();
            let words =
                (files.values()).flat_map(|file| file.bytes().split(|byte| !is_in_word(byte)));
            words.map(Vec::from).collect()
        });
        !key.iter().all(is_in_word) || words.contains(key)
    }

    /// The keys that templates ask of this map, whether or not it has them.
    pub fn asked_of(&self, map: &Dict) -> impl Iterator<Item = &Text> {
        let heap = &self.access.heap;
        let collection = heap.id_of(map).and_then(|id| heap.collection(id));
        collection.into_iter().flat_map(|map| &map.asked)
    }

    fn has_given_up(&self) -> bool {
        self.access.heap.steps > MAX_STEPS
    }

    fn deeper<T: Default>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.access.heap.steps += if self.depth < MAX_DEPTH { 1 } else { MAX_STEPS };
        if self.has_given_up() {
            return T::default();
        }
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        result
    }

    fn call_named(&mut self, name: &[u8], dot: &Set) -> Id {
        let template = self.access.folder.engine.templates.get(name).cloned();
        template.map_or(UNKNOWN, |template| self.call(&template, dot))
    }

    /// Gives the shape of what the template prints.
    fn call(&mut self, template: &Rc<Template>, dot: &Set) -> Id {
        let (heap, address) = (&mut self.access.heap, Rc::as_ptr(template));
        let key = (address, heap.fingerprint(dot));
        if let Some(&output) = self.outputs.get(&key) {
            return output;
        }
        let is_outermost = !self.running.contains_key(&address);
        let dots = self.running.entry(address).or_default();
        if !is_outermost && !dots.insert(heap.leaves(dot)) {
            return UNKNOWN;
        }
        let first_own = heap.next_id();
        let changed_before = std::mem::replace(&mut heap.oldest_changed, first_own);
        let mut frame = Frame {
            text: template.input.bytes(),
            variables: vec![Slot::default(); template.slots.max(1)],
            doubts: 0,
            is_repeating: false,
            may_have_left: false,
            output: Output::default(),
        };
        frame.variables[0].value = dot.clone();
        let listed_before = self.access.listed.len();
        self.block(&template.body, &mut frame, dot);
        let calls_itself = self
            .running
            .get(&address)
            .is_some_and(|dots| !dots.is_empty());
        for id in self.access.listed.split_off(listed_before) {
            // Such a template goes through any tree, which says nothing of the keys that matter.
            if calls_itself {
                self.access.part_of(id);
            } else if let Some(map) = self.access.heap.collection_mut(id) {
                map.has_keys_listed = true;
            }
        }
        if is_outermost {
            self.running.remove(&address);
        }
        let heap = &mut self.access.heap;
        let output = heap.add(Shape::Output(frame.output));
        // A call that changes its argument must be walked again for the next one.
        if heap.oldest_changed >= first_own {
            self.outputs.insert(key, output);
        }
        heap.oldest_changed = heap.oldest_changed.min(changed_before);
        output
    }

    fn block(&mut self, body: &[Statement], frame: &mut Frame, dot: &Set) {
        self.deeper(|reads| {
            for statement in body {
                reads.statement(statement, frame, dot);
            }
        });
    }

    fn statement(&mut self, statement: &Statement, frame: &mut Frame, dot: &Set) {
        match statement {
            Statement::Text(range) => {
                let has_text = &mut frame.output.has_text;
                *has_text = *has_text || !frame.text[range.clone()].trim_ascii().is_empty();
            }
            Statement::Action(pipeline, _) => {
                let value = self.assignment(pipeline, frame, dot);
                if pipeline.targets.is_empty() {
                    frame.print(&value);
                }
            }
            Statement::Choice(branches, otherwise) => {
                frame.doubts += 1;
                for branch in branches {
                    let value = self.assignment(&branch.condition, frame, dot);
                    self.access.test(&value);
                    self.branch(branch, frame, if branch.sets_dot { &value } else { dot });
                }
                frame.doubts += 1;
                self.block(otherwise, frame, dot);
                frame.doubts -= 2;
            }
            Statement::Range(repeat) => self.range(repeat, frame, dot),
            Statement::Call(name, argument, _) => {
                let argument = argument.as_ref();
                let argument = argument.map(|argument| self.assignment(argument, frame, dot));
                let output = self.call_named(name, &argument.unwrap_or_default());
                frame.print(&Set::of(output));
            }
            Statement::Break | Statement::Continue => frame.may_have_left = true,
        }
    }

    /// A helper that takes any tree goes through its lists under `if kindIs "slice" $part`, which
    /// must not count as going through the keys of its maps.
    fn branch(&mut self, branch: &Branch, frame: &mut Frame, dot: &Set) {
        let narrowed = variable_tested_as_list(&branch.condition).map(|slot| {
            let value = &mut frame.variables[slot].value;
            let lists = self.access.as_list(value);
            (slot, std::mem::replace(value, lists))
        });
        frame.doubts += 1;
        self.block(&branch.body, frame, dot);
        frame.doubts -= 1;
        if let Some((slot, whole)) = narrowed {
            frame.variables[slot].value.add_all(&whole);
        }
    }

    fn assignment(&mut self, pipeline: &Pipeline, frame: &mut Frame, dot: &Set) -> Set {
        let value = self.pipeline(pipeline, frame, dot);
        for &target in &pipeline.targets {
            self.assign(pipeline, target, &value, frame);
        }
        value
    }

    /// An assignment that may not run leaves the old value possible.
    fn assign(&mut self, pipeline: &Pipeline, target: Variable, value: &Set, frame: &mut Frame) {
        let Variable::Slot(slot) = target else { return };
        let slot = &mut frame.variables[slot];
        if pipeline.declares || slot.doubts == frame.doubts && !frame.may_have_left {
            (slot.value, slot.doubts) = (value.clone(), frame.doubts);
            return;
        }
        self.access.heap.steps += value.len();
        slot.value.add_all(value);
        self.access.widen(&mut slot.value);
    }

    fn pipeline(&mut self, pipeline: &Pipeline, frame: &mut Frame, dot: &Set) -> Set {
        let mut piped = None;
        for command in &pipeline.commands {
            let arguments = command.arguments.iter();
            let mut arguments: Vec<Set> = arguments
                .map(|argument| self.operand(argument, Vec::new(), frame, dot))
                .collect();
            arguments.extend(piped);
            piped = Some(self.operand(&command.head, arguments, frame, dot));
        }
        piped.unwrap_or_default()
    }

    /// The arguments go to the operand's last field, or to its term if it has no fields.
    fn operand(
        &mut self,
        operand: &Operand,
        mut arguments: Vec<Set>,
        frame: &mut Frame,
        dot: &Set,
    ) -> Set {
        self.access.heap.steps += 1;
        if self.has_given_up() {
            return Set::default();
        }
        let mut value = match &operand.term {
            Term::Dot => dot.clone(),
            Term::Nil | Term::Variable(Variable::Undefined) => Set::default(),
            Term::Constant(value) => Set::of(self.access.heap.constant(value)),
            Term::Variable(Variable::Slot(slot)) => frame.variables[*slot].value.clone(),
            Term::Group(inner) => self.deeper(|reads| reads.assignment(inner, frame, dot)),
            Term::Function(function, _) => match (function.name, arguments.as_slice()) {
                ("include", [name, dot]) => self.include(name, dot),
                ("tpl", [text, dot]) => self.expand(text, dot),
                _ => self.access.apply(function, std::mem::take(&mut arguments)),
            },
        };
        for name in &operand.fields {
            value = self
                .access
                .field(&value, &frame.text[name.clone()], &arguments);
        }
        value
    }

    fn include(&mut self, name: &Set, dot: &Set) -> Set {
        let mut outputs = Set::default();
        for id in self.access.resolve(name).iter() {
            match self.access.heap.text(id).cloned() {
                Some(name) => _ = outputs.add(self.call_named(&name, dot)),
                // Any template may run, and read any part of its dot.
                None => {
                    outputs.extend(Vec::from_iter(dot.iter().map(|id| self.access.part_of(id))))
                }
            }
        }
        outputs
    }

    /// What is not an action passes through `tpl` as it is.
    fn expand(&mut self, text: &Set, dot: &Set) -> Set {
        let mut result = text.clone();
        for id in self.access.templates_in(text) {
            if let Some(template) = self.parse(id) {
                result.add(self.call(&template, dot));
            }
        }
        result
    }

    fn parse(&mut self, id: Id) -> Option<Rc<Template>> {
        let (text, engine) = (self.access.heap.text(id)?, &mut self.access.folder.engine);
        let parse = || {
            let input = Input::String(text.clone(), Span::NONE);
            let parsed = syntax::parse(&input, "tpl", &engine.budget).ok()?;
            for (name, template) in parsed.defined {
                engine.templates.entry(name).or_insert(template);
            }
            Some(parsed.main)
        };
        self.strings.entry(id).or_insert_with(parse).clone()
    }
}

/// Gives the slot of `$part`, if the condition is `kindIs "slice" $part`.
fn variable_tested_as_list(condition: &Pipeline) -> Option<usize> {
    let [command] = &condition.commands[..] else {
        return None;
    };
    let [kind, tested] = &command.arguments[..] else {
        return None;
    };
    match (&command.head.term, &kind.term, &tested.term) {
        (
            Term::Function(function, _),
            Term::Constant(kind),
            Term::Variable(Variable::Slot(slot)),
        ) => {
            let is_slice = kind.as_text().is_some_and(|kind| **kind == *b"slice");
            (function.name == "kindIs" && is_slice && tested.fields.is_empty()).then_some(*slot)
        }
        _ => None,
    }
}
