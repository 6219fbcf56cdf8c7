//! Whether what a template does at one place depends on what it has asked the cluster.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use dunnage_syntax::{Source, Sources, Span};

use super::{Command, Input, Operand, Pipeline, Statement, Template, Term, Variable, parse};
use crate::{Budget, Text};

/// The functions that write to the map that is their first argument.
const WRITERS: [&str; 5] = [
    "set",
    "merge",
    "mergeOverwrite",
    "mustMerge",
    "mustMergeOverwrite",
];

/// Whether `lookup` or `.APIVersions` decides if what is at `place` runs, or what it is given.
/// This follows conditions, variables, and the results of helpers that are included by name.
pub fn depends_on_cluster(sources: &Sources, place: Span) -> bool {
    search(sources, place, Reach::GuardsToo)
}

/// Like [`depends_on_cluster`], for what the action is given alone.
pub fn is_given_answer(sources: &Sources, place: Span) -> bool {
    search(sources, place, Reach::Operands)
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Operands,
    GuardsToo,
}

fn search(sources: &Sources, place: Span, reach: Reach) -> bool {
    let read = |file: Arc<Source>| parse(&Input::File(file), "", &Budget::default()).ok();
    let Some(parsed) = sources.source_of(place).and_then(read) else {
        return false;
    };
    let may_define = |file: &Arc<Source>| !file.is_derived() && file.text().contains("define");
    let files = sources
        .all()
        .into_iter()
        .filter(may_define)
        .filter_map(read);
    let askers = askers(&Vec::from_iter(files.flat_map(|file| file.defined)));
    let defined = parsed.defined.iter().map(|(_, template)| template);
    let mut templates = defined.chain([&parsed.main]);
    templates.any(|template| Search::of(template, place, &askers, reach).is_found)
}

/// Gives the helpers that ask the cluster, by themselves or through others.
fn askers(helpers: &[(Text, Rc<Template>)]) -> HashSet<Text> {
    let mut askers = HashSet::new();
    while let Some((name, _)) = helpers.iter().find(|(name, template)| {
        !askers.contains(name)
            && Search::of(template, Span::NONE, &askers, Reach::GuardsToo).has_asked
    }) {
        askers.insert(name.clone());
    }
    askers
}

struct Search<'a> {
    input: &'a Input,
    place: Span,
    askers: &'a HashSet<Text>,
    reach: Reach,
    /// Whether each variable depends on the cluster.
    variables: Vec<bool>,
    /// Whether the cluster decides if the open block runs.
    is_guarded: bool,
    has_asked: bool,
    is_found: bool,
}

impl<'a> Search<'a> {
    fn of(
        template: &'a Template,
        place: Span,
        askers: &'a HashSet<Text>,
        reach: Reach,
    ) -> Search<'a> {
        let mut search = Search {
            input: &template.input,
            place,
            askers,
            reach,
            variables: vec![false; template.slots.max(1)],
            is_guarded: false,
            has_asked: false,
            is_found: false,
        };
        search.block(&template.body);
        search
    }

    fn block(&mut self, body: &[Statement]) {
        let outer = self.is_guarded;
        for statement in body {
            match statement {
                Statement::Text(text) if self.is_guarded => {
                    self.is_found |= self.input.span().slice(text.clone()).overlaps(self.place);
                }
                Statement::Action(pipeline, _) => _ = self.pipeline(pipeline),
                Statement::Call(name, argument, _) => {
                    self.has_asked |= self.askers.contains(name);
                    if let Some(argument) = argument {
                        self.pipeline(argument);
                    }
                }
                Statement::Choice(branches, otherwise) => {
                    for branch in branches {
                        self.is_guarded = self.pipeline(&branch.condition);
                        self.block(&branch.body);
                    }
                    self.block(otherwise);
                }
                Statement::Range(repeat) => {
                    self.is_guarded = self.pipeline(&repeat.over);
                    self.block(&repeat.body);
                    self.block(&repeat.otherwise);
                }
                _ => {}
            }
            self.is_guarded = outer;
        }
    }

    /// Returns whether the cluster decides its value, or whether it runs.
    fn pipeline(&mut self, pipeline: &Pipeline) -> bool {
        let mut depends = self.is_guarded && self.reach == Reach::GuardsToo;
        for command in &pipeline.commands {
            for operand in command.arguments.iter().chain([&command.head]) {
                depends |= self.operand(operand);
            }
            match call_of(command) {
                Some(("include", Term::Constant(name))) => {
                    depends |= name
                        .as_text()
                        .is_some_and(|name| self.askers.contains(name));
                }
                Some((function, Term::Variable(Variable::Slot(slot))))
                    if WRITERS.contains(&function) =>
                {
                    self.variables[*slot] |= depends;
                }
                _ => {}
            }
        }
        self.has_asked |= depends;
        self.is_found |= depends && pipeline.span.overlaps(self.place);
        for target in &pipeline.targets {
            if let Variable::Slot(slot) = *target {
                self.variables[slot] = depends || self.variables[slot] && !pipeline.declares;
            }
        }
        depends
    }

    fn operand(&mut self, operand: &Operand) -> bool {
        let by_term = match &operand.term {
            Term::Function(function, _) => function.name == "lookup",
            Term::Variable(Variable::Slot(slot)) => self.variables[*slot],
            Term::Group(inner) => self.pipeline(inner),
            _ => false,
        };
        by_term
            || (operand.fields.iter())
                .any(|name| self.input.bytes()[name.clone()] == *b"APIVersions")
    }
}

/// Gives the function that a command calls, and its first argument.
fn call_of(command: &Command) -> Option<(&str, &Term)> {
    let Term::Function(function, _) = &command.head.term else {
        return None;
    };
    Some((function.name, &command.arguments.first()?.term))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_depends_on_the_cluster_through_conditions_variables_and_helpers() {
        let cases = r#"yes {{ if not (.Capabilities.APIVersions.Has "a") }}{{ fail "" }}{{ end }}
            yes {{ define "a" }}{{ if LOOKUP }}{{ else if .a }}{{ fail "" }}{{ end }}{{ end }}
            yes {{ $a := LOOKUP }}{{ $b := $a.data }}{{ $b.c | required "" }}
            yes {{ $a := 0 }}{{ range (LOOKUP).items }}{{ $a = 1 }}{{ end }}{{ or $a (fail "") }}
            yes {{ $a := dict }}{{ $_ := set $a "b" (LOOKUP) }}{{ if not $a.b }}{{ fail "" }}{{ end }}
            yes {{ if not (include "outer" .) }}{{ fail "" }}{{ end }}
            no {{ if not (include "plain" .) }}{{ fail "" }}{{ end }}
            no {{ include "outer" . }}{{ fail "" }}
            no {{ if LOOKUP }}a{{ end }}{{ required "" .a }}
            no {{ if .a }}{{ fail "" }}{{ else if LOOKUP }}{{ end }}
            no {{ with $a := LOOKUP }}{{ end }}{{ $b := .b }}{{ required "" $b }}
            no {{/* lookup .APIVersions */}}{{ fail "no lookup here" }}"#;
        for case in cases.lines() {
            let (answer, text) = case.trim().split_once(' ').unwrap();
            let text = text.replace("LOOKUP", r#"lookup "v1" "Secret" "a" "b""#);
            let at = text.find("fail").or(text.find("required")).unwrap();
            let helpers = r#"{{ define "outer" }}{{ template "inner" . }}{{ end }}
                {{ define "inner" }}{{ if .Capabilities.APIVersions.Has "a" }}a{{ end }}{{ end }}
                {{ define "plain" }}{{ include "plain" . }}{{ end }}"#;
            let sources = Sources::new();
            sources.add("_helpers.tpl", helpers).unwrap();
            let file = sources.add("a.yaml", text).unwrap();
            let depends = depends_on_cluster(&sources, file.span().slice(at..at + 4));
            assert_eq!(depends, answer == "yes", "{case}");
        }
    }
}
