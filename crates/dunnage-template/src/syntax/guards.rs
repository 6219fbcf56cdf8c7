//! Whether what a template does at one place depends on what it has asked the cluster.

use std::sync::Arc;

use dunnage_syntax::{Source, Span};

use super::{Input, Operand, Pipeline, Statement, Term, Variable, parse};
use crate::Budget;

/// Whether `lookup` or `.APIVersions` decides if the action at `place` runs, or what it is given.
/// This follows conditions and variables, but not calls of other templates.
pub fn depends_on_cluster(file: &Arc<Source>, place: Span) -> bool {
    let Ok(parsed) = parse(&Input::File(file.clone()), "", &Budget::default()) else {
        return false;
    };
    let defined = parsed.defined.iter().map(|(_, template)| template);
    defined.chain([&parsed.main]).any(|template| {
        let mut search = Search {
            text: template.input.bytes(),
            place,
            variables: vec![false; template.slots.max(1)],
            is_guarded: false,
            is_found: false,
        };
        search.block(&template.body);
        search.is_found
    })
}

struct Search<'a> {
    text: &'a [u8],
    place: Span,
    /// Whether each variable depends on the cluster.
    variables: Vec<bool>,
    /// Whether the cluster decides if the open block runs.
    is_guarded: bool,
    is_found: bool,
}

impl Search<'_> {
    fn block(&mut self, body: &[Statement]) {
        let outer = self.is_guarded;
        for statement in body {
            match statement {
                Statement::Action(pipeline, _) | Statement::Call(_, Some(pipeline), _) => {
                    self.pipeline(pipeline);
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
        let mut depends = self.is_guarded;
        for command in &pipeline.commands {
            for operand in command.arguments.iter().chain([&command.head]) {
                depends |= self.operand(operand);
            }
        }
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
        by_term || (operand.fields.iter()).any(|name| self.text[name.clone()] == *b"APIVersions")
    }
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::Sources;

    use super::*;

    #[test]
    fn a_refusal_depends_on_the_cluster_through_conditions_and_variables() {
        let cases = r#"yes {{ if not (.Capabilities.APIVersions.Has "a") }}{{ fail "" }}{{ end }}
            yes {{ define "a" }}{{ with LOOKUP }}{{ else if .a }}{{ fail "" }}{{ end }}{{ end }}
            yes {{ $a := LOOKUP }}{{ $b := $a.data }}{{ $b.c | required "" }}
            yes {{ $a := 0 }}{{ range (LOOKUP).items }}{{ $a = 1 }}{{ end }}{{ or $a (fail "") }}
            no {{ if LOOKUP }}a{{ end }}{{ required "" .a }}
            no {{ if .a }}{{ fail "" }}{{ else if LOOKUP }}{{ end }}
            no {{ with $a := LOOKUP }}{{ end }}{{ $b := .b }}{{ required "" $b }}
            no {{/* lookup .APIVersions */}}{{ fail "no lookup here" }}"#;
        for case in cases.lines() {
            let (answer, text) = case.trim().split_once(' ').unwrap();
            let text = text.replace("LOOKUP", r#"lookup "v1" "Secret" "a" "b""#);
            let at = text.find("fail").or(text.find("required")).unwrap();
            let file = Sources::new().add("a.yaml", text).unwrap();
            let depends = depends_on_cluster(&file, file.span().slice(at..at + 4));
            assert_eq!(depends, answer == "yes", "{case}");
        }
    }
}
