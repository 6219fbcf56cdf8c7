//! Errors that a check foresees, but that the server may yet overrule: a webhook or another manager may fill a gap,
//! and an object that exists may keep a value that a new one could not have.

use std::collections::{HashMap, HashSet};

use dunnage_syntax::{Code, Diagnostic, Span};

use super::Step;

pub(super) struct Forecast(Vec<Diagnostic>);

impl Forecast {
    /// Takes out of `diagnostics` what a dry run should decide, unless some other error stops the plan anyway.
    pub(super) fn take(diagnostics: &mut Vec<Diagnostic>) -> Forecast {
        let is_open = diagnostics
            .iter()
            .filter(|it| it.is_error())
            .all(dunnage_schema::is_forecast);
        Forecast(
            diagnostics
                .extract_if(.., |it| is_open && it.is_error())
                .collect(),
        )
    }

    /// What stands, since the server did not accept its object in a dry run.
    pub(super) fn unanswered(mut self, steps: &[Step]) -> Vec<Diagnostic> {
        let names = |is_untried| -> HashSet<(&str, &str)> {
            let chosen = steps
                .iter()
                .filter(|step| step.is_untried == is_untried)
                .map(|step| &step.wanted.id);
            chosen
                .map(|id| (id.kind.as_str(), id.name.as_str()))
                .collect()
        };
        let (tried, untried) = (names(false), names(true));
        self.0.retain(|error| {
            let name = error
                .object
                .as_ref()
                .map(|it| (it.kind.as_str(), it.name.as_str()));
            name.is_none_or(|name| untried.contains(&name) || !tried.contains(&name))
        });
        self.0
    }

    /// Gives each of the server's errors the help that was foreseen for its place.
    pub(super) fn explain(self, errors: &mut [Diagnostic]) {
        let by_place: HashMap<Span, &Diagnostic> = self.0.iter().map(|it| (it.span, it)).collect();
        for error in errors
            .iter_mut()
            .filter(|it| it.code == Code::Refused && it.help.is_none())
        {
            error.help = by_place
                .get(&error.span)
                .and_then(|foreseen| foreseen.help.clone());
        }
    }
}
