//! One writer at a time. The lock is an annotation on the record, so that one compare-and-swap both
//! takes the lock and proves that nobody has applied since the plan was made.
//!
//! No two clocks are ever compared. A lock has lapsed only when the one who waits for it has seen
//! it stay the same for [`LAPSES_AFTER`].

use std::cell::{Cell, RefCell};
use std::time::Duration;

use dunnage_cluster::{Error, Mode, Request};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node, Remedy};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use super::record::Record;
use super::secret::{self, LOCK_MARK, Stored};
use crate::event::Event;
use crate::kinds;
use crate::object::fields::MANAGER;
use crate::object::wait::Waiting;
use crate::release::handle::Release;

const LAPSES_AFTER: Duration = Duration::from_secs(30);
/// This covers two slow writes and a lost one, and a holder has still stopped before another can
/// start.
const GIVES_UP_AFTER: Duration = Duration::from_secs(25);
const RENEWS_EVERY: Duration = Duration::from_secs(2);
/// A write with no answer by now is sent again over a new connection, while the first may still
/// come through.
const HEDGES_AFTER: Duration = Duration::from_secs(3);
/// A write that ends a transaction is safe however late it lands, so it outlasts a restart of the
/// server.
const LONGEST_WRITE: Duration = Duration::from_secs(60);
const LOOKS_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Lock<'a> {
    release: &'a Release,
    token: String,
    taken: Instant,
    /// The last write that surely landed was sent at this time.
    renewed: Cell<Instant>,
    /// The record had this version when we last saw it.
    version: RefCell<String>,
    /// Our writes take turns, or each would undo the other's compare-and-swap.
    turn: Mutex<()>,
}

enum WriteError {
    Lost(&'static str),
    Request(Error),
}

/// Gives the record, once its lock is free or has lapsed.
pub(crate) async fn load_unlocked(
    release: &Release,
    waiting: Waiting<'_>,
) -> Result<Option<Stored>, Diagnostic> {
    let began = Instant::now();
    let mut last_renewal: Option<(String, Instant)> = None;
    loop {
        let asked = Instant::now();
        let stored = secret::load(release).await?;
        let Some(mark) = stored.as_ref().and_then(|stored| stored.lock.clone()) else {
            return Ok(stored);
        };
        let holder = mark.splitn(3, ' ').last().unwrap_or_default().to_owned();
        if last_renewal.is_none() {
            (waiting.observer)(Event::WaitingForLock { holder: &holder });
        }
        let since = last_renewal
            .filter(|(seen, _)| *seen == mark)
            .map_or_else(Instant::now, |(_, since)| since);
        // A slow reply shows the lock as it was when it was asked for.
        if asked >= since + LAPSES_AFTER {
            return Ok(stored);
        }
        // A lock that has not been renewed since the timeout is given its time to lapse.
        if since.duration_since(began) > waiting.timeout.max(LAPSES_AFTER) {
            let message = format!("release {:?} is still locked by {holder}", release.name());
            return Err(Diagnostic::error(Code::Locked, message).remedy(Remedy::RaiseTimeout));
        }
        last_renewal = Some((mark, since));
        sleep(LOOKS_EVERY).await;
    }
}

/// Whether the record's lock is being renewed. A process that was killed leaves its lock behind.
pub(crate) async fn is_held(release: &Release, stored: &Stored) -> Result<bool, Diagnostic> {
    let began = Instant::now();
    while stored.lock.is_some() && began.elapsed() < RENEWS_EVERY + HEDGES_AFTER {
        sleep(LOOKS_EVERY).await;
        if secret::load(release)
            .await?
            .is_none_or(|now| now.lock != stored.lock)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

impl<'a> Lock<'a> {
    /// Takes the lock and stores `intent`, unless the record is no longer at the version `seen`.
    pub(super) async fn take(
        release: &'a Release,
        seen: Option<&str>,
        intent: &Record,
    ) -> Result<Option<Lock<'a>>, Diagnostic> {
        let token = getrandom::u64()
            .map_err(|error| Diagnostic::error(Code::Locked, format!("no randomness: {error}")))?;
        let taken = Instant::now();
        let lock = Lock {
            release,
            token: format!("{token:016x}"),
            taken,
            renewed: Cell::new(taken),
            version: RefCell::default(),
            turn: Mutex::default(),
        };
        let mut body = secret::encode(&release.id, intent);
        body.set_at(&["metadata", "annotations", LOCK_MARK], lock.mark());
        let request = match seen {
            Some(version) => {
                body.set_at(&["metadata", "resourceVersion"], version);
                kinds::secrets().merge(&release.id.record_id(), &body, MANAGER)
            }
            None => kinds::secrets().create(release.namespace(), &body, MANAGER, Mode::Write),
        };
        let written = match release.client.send(&request).await {
            Ok(reply) => Some(Object::new(reply.body)),
            // A repeated request collides with its own first try.
            Err(error) if error.has_code(409) => secret::get(release)
                .await?
                .filter(|secret| lock.is_on(secret)),
            Err(error) if error.has_code(404) && seen.is_some() => None,
            Err(error) => return Err(error.into()),
        };
        let Some(written) = written else {
            return Ok(None);
        };
        lock.version
            .replace(kinds::resource_version(&written).into());
        // Retries may have used up much of the lock's life.
        if taken.elapsed() > GIVES_UP_AFTER / 2 {
            lock.renew(None).await?;
        }
        Ok(Some(lock))
    }

    /// Renews the lock for as long as it can. When this returns, all writing must stop at once.
    pub(super) async fn keep(&self) -> Diagnostic {
        let renewing = async {
            loop {
                sleep_until(self.renewed.get() + RENEWS_EVERY).await;
                match self.renew(None).await {
                    Err(lost) if lost.code == Code::Locked => return lost,
                    Err(_) => sleep(LOOKS_EVERY).await,
                    Ok(()) => {}
                }
            }
        };
        let expiring = async {
            while self.renewed.get().elapsed() < GIVES_UP_AFTER {
                sleep_until(self.renewed.get() + GIVES_UP_AFTER).await;
            }
            self.lost(&format!(
                "it could not be renewed for {} s",
                GIVES_UP_AFTER.as_secs()
            ))
        };
        tokio::select! {
            // The deadline goes first, so that a process that was suspended writes nothing when it
            // wakes.
            biased;
            lost = expiring => lost,
            lost = renewing => lost,
        }
    }

    /// Renews the lock, and stores a record with the same write if one is given.
    pub(super) async fn renew(&self, record: Option<&Record>) -> Result<(), Diagnostic> {
        let _turn = self.turn.lock().await;
        let began = Instant::now();
        self.write(record, self.mark().into()).await?;
        self.renewed.set(began);
        Ok(())
    }

    /// Frees the lock, and stores a record with the same write if one is given.
    pub(super) async fn free(self, record: Option<&Record>) -> Result<(), Diagnostic> {
        self.write(record, Node::NULL).await
    }

    /// Deletes the record, and the lock with it.
    pub(super) async fn discard(self) -> Result<(), Diagnostic> {
        while let Some(record) = secret::get(self.release).await? {
            if !self.is_on(&record) {
                return Err(self.lost("another process has taken it"));
            }
            match secret::delete(&self.release.client, &record).await {
                // A renewal that was still on its way has landed.
                Err(error) if error.has_code(409) => {}
                outcome => return Ok(outcome?),
            }
        }
        Ok(())
    }

    /// The client's own retries and backoff would take too long, so this sends the write until one
    /// copy lands.
    async fn write(&self, record: Option<&Record>, mark: Node) -> Result<(), Diagnostic> {
        let mut patch = record.map_or(Node::NULL, |record| {
            secret::encode(&self.release.id, record)
        });
        patch.set_at(&["metadata", "annotations", LOCK_MARK], mark);
        let urgent: fn(Request) -> Request = |request| request.urgent(GIVES_UP_AFTER);
        let (began, mut attempts) = (Instant::now(), FuturesUnordered::new());
        attempts.push(self.attempt(&patch, Request::once));
        loop {
            tokio::select! {
                Some(outcome) = attempts.next() => match outcome {
                    Ok(()) => return Ok(()),
                    Err(WriteError::Lost(cause)) => return Err(self.lost(cause)),
                    Err(WriteError::Request(error)) if is_final(&error) || began.elapsed() > LONGEST_WRITE => {
                        return Err(error.into());
                    }
                    Err(WriteError::Request(_)) => sleep(LOOKS_EVERY).await,
                },
                () = sleep(HEDGES_AFTER) => {}
            }
            attempts.push(self.attempt(&patch, urgent));
        }
    }

    async fn attempt(
        &self,
        patch: &Node,
        delivery: fn(Request) -> Request,
    ) -> Result<(), WriteError> {
        let (client, id, mut patch) = (
            &self.release.client,
            self.release.id.record_id(),
            patch.clone(),
        );
        let send = async |request| {
            client
                .send(&delivery(request))
                .await
                .map(|reply| Object::new(reply.body))
        };
        loop {
            patch.set_at(
                &["metadata", "resourceVersion"],
                self.version.borrow().as_str(),
            );
            let found = match send(kinds::secrets().merge(&id, &patch, MANAGER)).await {
                Err(error) if error.has_code(409) => send(kinds::secrets().get(&id)).await,
                outcome => outcome,
            };
            let found = found.map_err(|error| {
                if error.has_code(404) {
                    WriteError::Lost("its record was deleted")
                } else {
                    WriteError::Request(error)
                }
            })?;
            // Another copy of this write may have landed without our hearing of it.
            let has_landed = match patch.str_at(&["metadata", "annotations", LOCK_MARK]) {
                Some(mark) => found.annotation(LOCK_MARK) == Some(mark),
                None => {
                    !self.is_on(&found)
                        && patch
                            .get("data")
                            .is_none_or(|data| found.root.get("data") == Some(data))
                }
            };
            if !has_landed && !self.is_on(&found) {
                return Err(WriteError::Lost("another process has taken it"));
            }
            self.version.replace(kinds::resource_version(&found).into());
            if has_landed {
                return Ok(());
            }
        }
    }

    /// The mark is `TOKEN AGE HOLDER`. The age makes every renewal differ from the last.
    fn mark(&self) -> String {
        let variable = |names: [&str; 2]| names.iter().find_map(|name| std::env::var(name).ok());
        let user = variable(["USER", "USERNAME"])
            .map(|user| format!(" of {user}"))
            .unwrap_or_default();
        let host = variable(["HOSTNAME", "COMPUTERNAME"])
            .map(|host| format!(" on {host}"))
            .unwrap_or_default();
        format!(
            "{} {} process {}{user}{host}",
            self.token,
            self.taken.elapsed().as_millis(),
            std::process::id()
        )
    }

    fn is_on(&self, secret: &Object) -> bool {
        secret
            .annotation(LOCK_MARK)
            .is_some_and(|mark| mark.starts_with(&self.token))
    }

    fn lost(&self, cause: &str) -> Diagnostic {
        let message = format!(
            "lost the lock on release {:?}, and stopped writing: {cause}",
            self.release.name()
        );
        Diagnostic::error(Code::Locked, message).remedy(Remedy::RunAgain)
    }
}

/// Whether sending the write again would get the same answer.
fn is_final(error: &Error) -> bool {
    error
        .refusal()
        .is_some_and(|refusal| refusal.code < 500 && ![408, 429].contains(&refusal.code))
}
