//! What the user is told, with places and without secrets.

use std::sync::{Arc, Mutex, PoisonError};

use dunnage_engine::event::{Event, event_name};
use dunnage_engine::sensitive::Redactor;
use dunnage_syntax::{Code, Diagnostic, Palette, Sources};

use crate::remedy;
use crate::wire::Log;

/// Puts diagnostics into words for one resource.
#[derive(Clone)]
pub struct Reporter {
    log: Log,
    sources: Arc<Sources>,
    urn: String,
    /// The program's file and line.
    place: Option<String>,
    redactor: Redactor,
    hides_deprecations: bool,
}

impl Reporter {
    pub fn new(log: Log, sources: Arc<Sources>, urn: &str, secrets: Vec<String>) -> Reporter {
        Reporter {
            log,
            sources,
            urn: urn.into(),
            place: None,
            redactor: Redactor::of(secrets),
            hides_deprecations: false,
        }
    }

    pub fn at(self, place: Option<String>) -> Self {
        Reporter { place, ..self }
    }

    /// Diagnostics point into these sources, and not the provider's.
    pub fn reading(self, sources: Arc<Sources>) -> Self {
        Reporter { sources, ..self }
    }

    pub fn hiding_deprecations(self, hides_deprecations: bool) -> Self {
        Reporter {
            hides_deprecations,
            ..self
        }
    }

    pub fn describe(&self, diagnostics: &[Diagnostic]) -> String {
        let one = |diagnostic: &Diagnostic| {
            let mut diagnostic = diagnostic.clone();
            if let Some(remedy) = &diagnostic.remedy {
                diagnostic.help = Some(remedy::spell(remedy));
            }
            self.redactor.diagnostic(&mut diagnostic);
            let report = diagnostic.report(&self.sources);
            match self.place.as_ref().filter(|_| report.place().is_none()) {
                Some(place) => format!("{}\n  = declared at {place}", report.human(Palette::Plain)),
                None => report.human(Palette::Plain),
            }
        };
        diagnostics.iter().map(one).collect::<Vec<_>>().join("\n\n")
    }

    /// Gives `None` if there is nothing to say.
    pub fn warnings(&self, diagnostics: &[Diagnostic]) -> Option<String> {
        let is_hidden =
            |warning: &Diagnostic| self.hides_deprecations && warning.code == Code::DeprecatedApi;
        let shown: Vec<_> = diagnostics
            .iter()
            .filter(|diagnostic| !diagnostic.is_error() && !is_hidden(diagnostic))
            .cloned()
            .collect();
        (!shown.is_empty()).then(|| self.describe(&shown))
    }

    pub async fn warn(&self, diagnostics: &[Diagnostic]) {
        if let Some(words) = self.warnings(diagnostics) {
            self.say(words).await;
        }
    }

    pub async fn say(&self, warning: String) {
        self.log.warn(&self.urn, warning).await;
    }

    /// Shows the engine's progress beside the resource.
    pub fn observer(&self) -> impl Fn(Event) + Sync + use<> {
        let reporter = self.clone();
        let last = Mutex::new(String::new());
        move |event| {
            let status = match event {
                Event::Waiting([(id, reason), ..]) => format!("waiting for {id}: {reason}"),
                Event::HookStarted { event, id } => {
                    format!("running the {} hook {id}", event_name(event))
                }
                Event::WaitingForLock { holder } => {
                    format!("waiting for {holder}, which has locked the release")
                }
                Event::Stuck(warning) | Event::Warning(warning) => {
                    let reporter = reporter.clone();
                    tokio::spawn(async move { reporter.say(reporter.describe(&[warning])).await });
                    return;
                }
                _ => return,
            };
            if std::mem::replace(
                &mut *last.lock().unwrap_or_else(PoisonError::into_inner),
                status.clone(),
            ) != status
            {
                let status = reporter.redactor.text(&status);
                reporter.log.status(&reporter.urn, status);
            }
        }
    }
}
