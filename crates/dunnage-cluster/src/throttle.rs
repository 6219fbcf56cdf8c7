//! Keeps fewer requests in flight while the server answers 429, so that they back off together and
//! leave room for urgent ones. The limit halves when the server is crowded and then grows by one a
//! round, as TCP's window does.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{Semaphore, SemaphorePermit};

/// How many requests a caller should keep in flight at once.
pub const CONCURRENCY: usize = 48;

pub(crate) struct Throttle {
    permits: Semaphore,
    window: Mutex<Window>,
}

struct Window {
    limit: usize,
    /// Permits that are in use, and are to be taken away when they come back.
    owed: usize,
    successes: usize,
    /// How often the limit has been cut. Requests that were admitted before a cut cause no other.
    cuts: u64,
}

/// One request's place among those in flight.
pub(crate) struct Admission<'a> {
    throttle: &'a Throttle,
    permit: Option<SemaphorePermit<'a>>,
    cuts: u64,
}

impl Throttle {
    pub(crate) fn new() -> Throttle {
        Throttle {
            permits: Semaphore::new(CONCURRENCY),
            window: Mutex::new(Window {
                limit: CONCURRENCY,
                owed: 0,
                successes: 0,
                cuts: 0,
            }),
        }
    }

    pub(crate) async fn admit(&self) -> Admission<'_> {
        self.admission(self.permits.acquire().await.ok())
    }

    /// Admits a request at once. The others still back off if it is throttled.
    pub(crate) fn bypass(&self) -> Admission<'_> {
        self.admission(None)
    }

    fn admission<'a>(&'a self, permit: Option<SemaphorePermit<'a>>) -> Admission<'a> {
        Admission {
            throttle: self,
            permit,
            cuts: self.window().cuts,
        }
    }

    fn window(&self) -> MutexGuard<'_, Window> {
        self.window.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Admission<'_> {
    pub(crate) fn succeeded(&self) {
        let mut window = self.throttle.window();
        window.successes += 1;
        if window.successes >= window.limit && window.limit < CONCURRENCY && window.owed == 0 {
            (window.limit, window.successes) = (window.limit + 1, 0);
            self.throttle.permits.add_permits(1);
        }
    }

    pub(crate) fn throttled(&self) {
        let mut window = self.throttle.window();
        if window.cuts == self.cuts {
            let cut = window.limit / 2;
            window.owed += cut - self.throttle.permits.forget_permits(cut);
            window.limit -= cut;
            (window.successes, window.cuts) = (0, window.cuts + 1);
        }
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        let mut window = self.throttle.window();
        if let Some(permit) = self.permit.take_if(|_| window.owed > 0) {
            window.owed -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn admit_all(throttle: &Throttle) -> Vec<Admission<'_>> {
        std::iter::from_fn(|| throttle.admit().now_or_never()).collect()
    }

    #[test]
    fn each_throttled_round_halves_the_limit_and_each_good_one_adds_one() {
        let throttle = Throttle::new();
        for expected in [48, 24, 12, 6, 3, 2, 1, 1] {
            let round = admit_all(&throttle);
            assert_eq!(round.len(), expected);
            round.iter().for_each(Admission::throttled);
        }
        for expected in (1..=48).chain([48]) {
            let round = admit_all(&throttle);
            assert_eq!(round.len(), expected);
            round.iter().for_each(Admission::succeeded);
        }
        throttle.bypass().throttled();
        assert_eq!(admit_all(&throttle).len(), 24);
    }
}
