//! Lets many plans that are made side by side share the replies to their reads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::request::Request;

/// What the cluster serves is asked once.
const LASTING: [&str; 4] = ["/api", "/apis", "/version", "/openapi/v3"];
/// Releases' records and revisions are read for a refresh, and again just after it for the plan.
/// They are large, and a lock in one is polled, so they are soon forgotten.
const BRIEF: [&str; 2] = ["/secrets", "/openapi/v3/"];
const BRIEF_LIFE: Duration = Duration::from_secs(1);

struct Entry<T> {
    expiry: Option<Instant>,
    reply: Arc<OnceCell<T>>,
}

/// It is keyed by each request's URL and the form of reply that it accepts.
pub(crate) struct Recall<T>(Mutex<HashMap<(String, &'static str), Entry<T>>>);

impl<T> Recall<T> {
    pub(crate) fn new() -> Recall<T> {
        Recall(Mutex::default())
    }

    /// Gives the place for a request's reply, unless that must be fresh.
    pub(crate) fn place_of(&self, request: &Request) -> Option<Arc<OnceCell<T>>> {
        let (url, now) = (request.url.as_str(), Instant::now());
        let is_lasting = LASTING.contains(&url);
        if !request.is_read() || !(is_lasting || BRIEF.iter().any(|part| url.contains(part))) {
            return None;
        }
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|_, entry| entry.expiry.is_none_or(|expiry| now < expiry));
        let entry = entries
            .entry((url.into(), request.accept))
            .or_insert(Entry {
                expiry: (!is_lasting).then(|| now + BRIEF_LIFE),
                reply: Arc::default(),
            });
        Some(entry.reply.clone())
    }
}
