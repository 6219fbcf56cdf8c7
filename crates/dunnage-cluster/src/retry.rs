//! When a request that failed is sent again, and when it is not worth sending.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use dunnage_http::ErrorKind;
use tokio::time::Instant;

use crate::error::{Error, Refusal};
use crate::request::Delivery;

/// How long to keep trying after a first failure, if the server has answered before. It covers a
/// restart.
const PATIENCE: Duration = Duration::from_secs(60);
/// A cluster that has never answered is more likely wrong than busy.
const PATIENCE_AT_FIRST: Duration = Duration::from_secs(10);
/// Longer than any backoff, so that every request under way hears of an outage.
const OUTAGE_REMEMBERED: Duration = Duration::from_secs(5);

/// What all of a client's requests have learnt of the server.
pub(crate) struct Retries {
    server: String,
    has_answered: AtomicBool,
    outage: Mutex<Option<(Instant, Error)>>,
}

/// Why one try failed.
pub(crate) enum Failure {
    Refused {
        refusal: Box<Refusal>,
        retry_after: Option<Duration>,
    },
    Unanswered(dunnage_http::Error),
}

/// One request's failed tries so far.
#[derive(Default)]
pub(crate) struct Tries {
    count: u32,
    /// The time since the first failure, without that spent behind our own requests.
    spent: Duration,
}

impl Tries {
    pub(crate) fn are_any(&self) -> bool {
        self.count > 0
    }

    pub(crate) fn note_failure(&mut self, took: Duration) {
        if self.are_any() {
            self.spent += took;
        }
        self.count += 1;
    }
}

impl Failure {
    /// Whether the server has certainly not acted on the request.
    fn had_no_effect(&self) -> bool {
        match self {
            Failure::Refused { refusal, .. } => refusal.code == 429,
            Failure::Unanswered(error) => error.kind == ErrorKind::Connect,
        }
    }
}

impl Retries {
    pub(crate) fn new(server: &str) -> Retries {
        Retries {
            server: server.into(),
            has_answered: AtomicBool::new(false),
            outage: Mutex::default(),
        }
    }

    pub(crate) fn note_success(&self) {
        self.has_answered.store(true, Ordering::Relaxed);
    }

    /// Fails if another request has just given up on the server. Thousands may be queued, and each
    /// would wait as long.
    pub(crate) fn check_outage(&self) -> Result<(), Error> {
        match &*self.outage.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((at, error)) if at.elapsed() < OUTAGE_REMEMBERED => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// How long to pause before the next try, or else the error.
    pub(crate) fn pause_after(
        &self,
        failure: Failure,
        delivery: Delivery,
        tries: &mut Tries,
    ) -> Result<Duration, Error> {
        let may_repeat = match delivery {
            Delivery::Repeatable => true,
            Delivery::Once => failure.had_no_effect(),
            Delivery::Urgent { .. } => false,
        };
        let has_answered = self.has_answered.load(Ordering::Relaxed);
        let (is_passing, asked, error) = match failure {
            Failure::Refused {
                refusal,
                retry_after,
            } => (
                retry_after.is_some() || may_pass(&refusal, tries.count),
                retry_after,
                Error::Refused(refusal),
            ),
            Failure::Unanswered(error) => (
                has_answered
                    || (!error.kind.is_tls()
                        && tries.count <= 4
                        && tries.spent < PATIENCE_AT_FIRST),
                None,
                Error::Unreachable {
                    server: self.server.clone(),
                    cause: error.to_string(),
                },
            ),
        };
        if !may_repeat {
            return Err(error);
        }
        // The jitter keeps requests that were turned away together from coming back together.
        let pause = match asked {
            Some(asked) => asked.saturating_add(backoff(tries.count.min(3))),
            None => backoff(tries.count),
        };
        tries.spent = tries.spent.saturating_add(pause);
        if is_passing && tries.spent < PATIENCE {
            return Ok(pause);
        }
        let outage = match error {
            Error::Refused(refusal) if is_from_gateway(&refusal) => Error::Unreachable {
                server: self.server.clone(),
                cause: refusal.message,
            },
            Error::Unreachable { .. } if has_answered => error,
            _ => return Err(error),
        };
        // One outage is one error, though each request saw it in its own way.
        self.check_outage()?;
        *self.outage.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((Instant::now(), outage.clone()));
        Err(outage)
    }
}

/// The server also answers 500 to some objects that it can never take, and 503 for an aggregated
/// API that is down, so those get only a few tries.
fn may_pass(refusal: &Refusal, failures: u32) -> bool {
    match refusal.code {
        429 | 502 | 504 => true,
        503 => failures <= 7,
        500 => {
            failures <= 4
                && !refusal.is_webhook_failure()
                && !refusal.message.contains("typed patch object")
        }
        _ => false,
    }
}

/// Whether a load balancer says that it has no server. The server's own timeout gives a reason.
fn is_from_gateway(refusal: &Refusal) -> bool {
    [502, 504].contains(&refusal.code) && refusal.reason.is_empty()
}

fn backoff(failures: u32) -> Duration {
    let jitter = 0.75 + (RandomState::new().hash_one(failures) % 500) as f64 / 1000.0;
    Duration::from_millis(25 << failures.min(7)).mul_f64(jitter)
}
