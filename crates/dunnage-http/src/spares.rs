//! Connections that are opened before any request needs them, to spare it the handshake.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::Uri;
use tokio::task::JoinHandle;
use tokio::time::Instant;

/// Servers and proxies soon close a connection on which nothing was ever asked.
const MAX_AGE: Duration = Duration::from_secs(5);

/// Clones share their connections.
pub(crate) struct Spares<T>(Arc<Mutex<Vec<Spare<T>>>>);

struct Spare<T> {
    server: Uri,
    began: Instant,
    opening: JoinHandle<Option<T>>,
}

impl<T: Send + 'static> Spares<T> {
    pub(crate) fn new() -> Spares<T> {
        Spares(Arc::default())
    }

    pub(crate) fn add(&self, server: Uri, open: impl Future<Output = Option<T>> + Send + 'static) {
        let mut spares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        spares.push(Spare {
            server,
            began: Instant::now(),
            opening: tokio::spawn(open),
        });
    }

    /// Waits for one that is still being opened. One that failed leaves the caller to try again.
    pub(crate) async fn take(&self, server: &Uri) -> Option<T> {
        let spare = {
            let mut spares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            spares.retain(|spare| spare.began.elapsed() < MAX_AGE);
            let leads_there = |spare: &mut Spare<T>| {
                spare.server.scheme() == server.scheme()
                    && spare.server.authority() == server.authority()
            };
            spares.extract_if(.., leads_there).next()?
        };
        spare.opening.await.ok()?
    }
}

impl<T> Clone for Spares<T> {
    fn clone(&self) -> Spares<T> {
        Spares(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_spare_is_used_once_for_its_own_server_and_only_while_it_is_new() {
        let [ours, other_port, other_scheme] =
            ["https://a:1/prefix", "https://a:2/", "http://a:1/"].map(Uri::from_static);
        let spares = Spares::new();
        for number in 1..=3 {
            spares.add(ours.clone(), async move { Some(number) });
        }
        assert_eq!(spares.take(&other_port).await, None);
        assert_eq!(spares.take(&other_scheme).await, None);
        assert_eq!(
            spares.take(&Uri::from_static("https://a:1/")).await,
            Some(1)
        );
        assert_eq!(spares.take(&ours).await, Some(2));
        spares.0.lock().unwrap()[0].began -= MAX_AGE;
        assert_eq!(spares.take(&ours).await, None);
    }
}
