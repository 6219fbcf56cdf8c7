//! When a request that failed is sent again, and when it is not worth sending.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::{Error, Refusal};

/// How long to keep trying a server that has answered before. It covers a restart.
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

/// One request's tries so far.
pub(crate) struct Tries {
    began: Instant,
    failed: u32,
}

impl Tries {
    pub(crate) fn new() -> Tries {
        Tries {
            began: Instant::now(),
            failed: 0,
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

    /// Fails if another request has just given up on the server. Thousands may be queued, and each would wait as long.
    pub(crate) fn check_outage(&self) -> Result<(), Error> {
        match &*self.outage.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((at, error)) if at.elapsed() < OUTAGE_REMEMBERED => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// How long to pause before the next try, or else the error. `asked` is the reply's `Retry-After`.
    pub(crate) fn pause_after(
        &self,
        error: Error,
        asked: Option<Duration>,
        tries: &mut Tries,
    ) -> Result<Duration, Error> {
        let (attempt, spent) = (tries.failed, tries.began.elapsed());
        tries.failed += 1;
        let has_answered = self.has_answered.load(Ordering::Relaxed);
        let is_passing = match error.refusal() {
            Some(refusal) => asked.is_some() || may_pass(refusal, attempt),
            None => has_answered || (attempt < 4 && spent < PATIENCE_AT_FIRST),
        };
        let pause = asked.unwrap_or_else(|| backoff(attempt));
        if is_passing && spent.saturating_add(pause) < PATIENCE {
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

/// The server also answers 500 to some objects that it can never take, and 503 for an aggregated API that is down,
/// so those get only a few tries.
fn may_pass(refusal: &Refusal, attempt: u32) -> bool {
    match refusal.code {
        429 | 502 | 504 => true,
        503 => attempt < 7,
        500 => {
            attempt < 4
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

fn backoff(attempt: u32) -> Duration {
    let jitter = 0.75 + (RandomState::new().hash_one(attempt) % 500) as f64 / 1000.0;
    Duration::from_millis(50 << attempt.min(6)).mul_f64(jitter)
}
