//! What the user is told, with places and without secrets.

use std::sync::{Mutex, PoisonError};

use dunnage_engine::{Event, Redactor, event_name};
use dunnage_syntax::{Code, Diagnostic, Palette};

use crate::provider::Provider;

/// Shorter secrets are mostly ordinary words.
const SHORTEST_HIDDEN: usize = 4;

/// Puts diagnostics into words for one resource.
pub struct Voice<'a> {
    provider: &'a Provider,
    urn: &'a str,
    place: Option<String>,
    redactor: Redactor,
}

impl Provider {
    /// No message shows one of `secrets`.
    pub fn voice<'a>(&'a self, urn: &'a str, mut secrets: Vec<String>) -> Voice<'a> {
        let place = self
            .seen
            .borrow()
            .origins
            .get(urn)
            .and_then(|origin| origin.place.clone());
        secrets.retain(|text| text.len() >= SHORTEST_HIDDEN);
        let quoted: Vec<String> = secrets
            .iter()
            .map(|text| text.escape_debug().to_string())
            .collect();
        Voice {
            provider: self,
            urn,
            place,
            redactor: Redactor::of([secrets, quoted].concat()),
        }
    }
}

impl Voice<'_> {
    pub fn at(self, place: Option<String>) -> Self {
        Voice { place, ..self }
    }

    pub fn words(&self, diagnostics: &[Diagnostic]) -> String {
        let one = |diagnostic: &Diagnostic| {
            let mut diagnostic = diagnostic.clone();
            if let Some(help) = advice(diagnostic.code) {
                diagnostic.help = Some(help.into());
            }
            diagnostic.message = self.redactor.text(&diagnostic.message);
            diagnostic.help = diagnostic
                .help
                .as_deref()
                .map(|help| self.redactor.text(help));
            let report = diagnostic.report(&self.provider.sources);
            match self.place.as_ref().filter(|_| report.place().is_none()) {
                Some(place) => format!("{}\n  = declared at {place}", report.human(Palette::Plain)),
                None => report.human(Palette::Plain),
            }
        };
        diagnostics.iter().map(one).collect::<Vec<_>>().join("\n\n")
    }

    /// `None` if there is nothing to say.
    pub fn warnings(&self, diagnostics: &[Diagnostic]) -> Option<String> {
        let is_hidden = |it: &Diagnostic| {
            self.provider.config().hides_deprecations && it.message.contains("deprecated")
        };
        let shown: Vec<_> = diagnostics
            .iter()
            .filter(|it| !it.is_error() && !is_hidden(it))
            .cloned()
            .collect();
        (!shown.is_empty()).then(|| self.words(&shown))
    }

    pub async fn warn(&self, diagnostics: &[Diagnostic]) {
        if let Some(words) = self.warnings(diagnostics) {
            self.say(words).await;
        }
    }

    pub async fn say(&self, warning: String) {
        self.provider.log.warn(self.urn, warning).await;
    }

    /// Shows the engine's progress beside the resource.
    pub fn observer(&self) -> impl Fn(Event) + Sync + use<> {
        let (log, urn, redactor) = (
            self.provider.log.clone(),
            self.urn.to_owned(),
            self.redactor.clone(),
        );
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
                _ => return,
            };
            if std::mem::replace(
                &mut *last.lock().unwrap_or_else(PoisonError::into_inner),
                status.clone(),
            ) != status
            {
                log.status(&urn, redactor.text(&status));
            }
        }
    }
}

/// In place of the engine's help, where that names the command line's flags.
fn advice(code: Code) -> Option<&'static str> {
    Some(match code {
        Code::Conflict => {
            "leave it to them with the option `ignore_changes`, or take it with the annotation \
             `pulumi.com/patchForce: \"true\"`"
        }
        Code::Exists => {
            "if its resource was renamed or moved, give that an alias; if it is being replaced, set \
             `delete_before_replace`; to adopt it, import it or set the provider's `upsert_existing_objects`"
        }
        Code::Locked => "run the update again",
        _ => return None,
    })
}
