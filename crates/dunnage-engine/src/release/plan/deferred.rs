//! Errors that a check foresees, but that the server may yet overrule: a webhook or another manager
//! may fill a gap, and an object that exists may keep a value that a new one could not have.

use std::collections::{HashMap, HashSet};

use dunnage_syntax::{Code, Diagnostic, Span};

use super::work::Member;

pub(super) struct DeferredErrors(Vec<Diagnostic>);

impl DeferredErrors {
    /// Takes out of `diagnostics` what a dry run should decide, unless some other error stops the
    /// plan anyway.
    pub(super) fn take(diagnostics: &mut Vec<Diagnostic>) -> DeferredErrors {
        let is_open = diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error())
            .all(dunnage_schema::is_forecast);
        DeferredErrors(
            diagnostics
                .extract_if(.., |diagnostic| is_open && diagnostic.is_error())
                .collect(),
        )
    }

    /// Gives what stands, since the server did not accept its object in a dry run.
    pub(super) fn unanswered(mut self, members: &[Member]) -> Vec<Diagnostic> {
        let names = |is_untried| -> HashSet<(&str, &str)> {
            let chosen = members
                .iter()
                .filter(|member| member.is_untried == is_untried)
                .map(|member| &member.desired.id);
            chosen
                .map(|id| (id.kind.as_str(), id.name.as_str()))
                .collect()
        };
        let (tried, untried) = (names(false), names(true));
        self.0.retain(|error| {
            let name = error
                .object
                .as_ref()
                .map(|subject| (subject.kind.as_str(), subject.name.as_str()));
            name.is_none_or(|name| untried.contains(&name) || !tried.contains(&name))
        });
        self.0
    }

    /// Gives each of the server's errors the help that was foreseen for its place.
    pub(super) fn explain(self, errors: &mut [Diagnostic]) {
        let by_place: HashMap<Span, &Diagnostic> =
            self.0.iter().map(|error| (error.span, error)).collect();
        for error in errors
            .iter_mut()
            .filter(|error| error.code == Code::Refused && error.help.is_none())
        {
            error.help = by_place
                .get(&error.span)
                .and_then(|foreseen| foreseen.help.clone());
        }
    }
}
