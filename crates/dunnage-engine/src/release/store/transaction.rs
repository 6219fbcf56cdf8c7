//! Lock, write, unlock: the one way in which a release changes.

use std::pin::pin;
use std::time::Duration;

use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};
use tokio::time::timeout;

use super::lock::Lock;
use super::record::Record;
use super::secret::Stored;
use crate::release::handle::Release;

/// After a failure, the lock is freed only if that can be done this soon. Otherwise it lapses.
const LONGEST_ABORT: Duration = Duration::from_secs(12);

pub(crate) struct Transaction<'a> {
    lock: Lock<'a>,
}

/// What becomes of the record when a transaction ends.
pub(crate) enum Ending {
    Store(Box<Record>),
    /// The record stays as it was last stored.
    Leave,
    Delete,
}

impl Ending {
    pub(crate) fn store(record: Record) -> Ending {
        Ending::Store(Box::new(record))
    }
}

impl<'a> Transaction<'a> {
    /// Takes the lock and stores `intent` in one write. There is no transaction if the record is no
    /// longer the one `seen`.
    pub(crate) async fn begin(
        release: &'a Release,
        seen: Option<&Stored>,
        intent: &Record,
    ) -> Result<Option<Transaction<'a>>, Diagnostic> {
        let lock = Lock::take(release, seen.map(|stored| stored.version.as_str()), intent).await?;
        Ok(lock.map(|lock| Transaction { lock }))
    }

    /// Stores a record and goes on.
    pub(crate) async fn save(&self, record: &Record) -> Result<(), Diagnostic> {
        self.lock.renew(Some(record)).await
    }

    /// Does the work while the lock is ours and until `stop` ends. Then it ends as `ending` says
    /// for the outcome.
    pub(crate) async fn run(
        self,
        work: impl AsyncFnOnce(&Transaction<'a>) -> Fallible<()>,
        ending: impl FnOnce(&Fallible<()>) -> Ending,
        stop: impl Future<Output = ()>,
    ) -> Fallible<()> {
        let mut stop = pin!(stop);
        let outcome = tokio::select! {
            biased;
            lost = self.lock.keep() => return Err(lost.into()),
            () = &mut stop => Err(Transaction::interrupted()),
            outcome = work(&self) => outcome,
        };
        let end = self.end(ending(&outcome));
        if outcome.is_err() {
            _ = timeout(LONGEST_ABORT, end).await;
            return outcome;
        }
        tokio::select! {
            ended = end => Ok(ended?),
            () = stop => Err(Transaction::interrupted()),
        }
    }

    pub(crate) fn interrupted() -> Vec<Diagnostic> {
        Diagnostic::error(Code::Interrupted, "stopped on request")
            .remedy(Remedy::RunAgain)
            .into()
    }

    async fn end(self, ending: Ending) -> Result<(), Diagnostic> {
        match ending {
            Ending::Store(record) => self.lock.free(Some(&record)).await,
            Ending::Leave => self.lock.free(None).await,
            Ending::Delete => self.lock.discard().await,
        }
    }
}
