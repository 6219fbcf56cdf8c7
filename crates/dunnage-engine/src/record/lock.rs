//! One writer at a time. The lock is an annotation on the record, so that one compare-and-swap both takes the lock
//! and proves that nobody has applied since the plan was made.

use std::time::Duration;

use dunnage_cluster::Mode;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::store::LOCK_MARK;
use super::{Record, Stored};
use crate::fields::MANAGER;
use crate::{Event, Observer, Release, kinds};

const LAPSES_AFTER: Duration = Duration::from_secs(15);
/// Well short of the lapse, so that a holder has stopped before another can start.
const GIVES_UP_AFTER: Duration = Duration::from_secs(10);
const RENEWS_EVERY: Duration = Duration::from_secs(2);
const LOOKS_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct Lock<'a> {
    release: &'a Release,
    token: String,
    taken: Instant,
    /// The record's version, as we last wrote it.
    version: Mutex<String>,
}

impl Release {
    /// The record, once its lock is free or has lapsed.
    pub(crate) async fn load_unlocked(
        &self,
        patience: Duration,
        observer: Observer<'_>,
    ) -> Result<Option<Stored>, Diagnostic> {
        let began = Instant::now();
        let mut last_renewal: Option<(String, Instant)> = None;
        loop {
            let stored = self.load().await?;
            let Some((mark, age)) = stored
                .as_ref()
                .and_then(|it| Some((it.lock.clone()?, it.age)))
            else {
                return Ok(stored);
            };
            let holder = mark.splitn(3, ' ').last().unwrap_or_default().to_owned();
            if last_renewal.is_none() {
                observer(Event::WaitingForLock { holder: &holder });
            }
            let since = last_renewal
                .filter(|(seen, _)| *seen == mark)
                .map_or_else(Instant::now, |(_, since)| since);
            // The server's times are whole seconds, so its age may be one too high.
            if since.elapsed() >= LAPSES_AFTER || age.is_some_and(|age| age > LAPSES_AFTER) {
                return Ok(stored);
            }
            if began.elapsed() > patience.max(LAPSES_AFTER * 2) {
                let message = format!("release {:?} is still locked by {holder}", self.name());
                return Err(Diagnostic::error(Code::Locked, message)
                    .help("wait for it to finish, or raise --timeout"));
            }
            last_renewal = Some((mark, since));
            sleep(LOOKS_EVERY).await;
        }
    }

    /// Takes the lock and stores `intent`, unless the record is no longer at the version `seen`.
    pub(crate) async fn lock(
        &self,
        seen: Option<&str>,
        intent: &Record,
    ) -> Result<Option<Lock<'_>>, Diagnostic> {
        let token = getrandom::u64()
            .map_err(|error| Diagnostic::error(Code::Locked, format!("no randomness: {error}")))?;
        let mut lock = Lock {
            release: self,
            token: format!("{token:016x}"),
            taken: Instant::now(),
            version: Mutex::default(),
        };
        let mut secret = self.secret_for(intent);
        secret.set_at(&["metadata", "annotations", LOCK_MARK], lock.mark());
        let request = match seen {
            Some(version) => {
                secret.set_at(&["metadata", "resourceVersion"], version);
                kinds::secrets().merge(&self.record_id(), &secret, MANAGER)
            }
            None => kinds::secrets().create(self.namespace(), &secret, MANAGER, Mode::Write),
        };
        let written = match self.client.send(&request).await {
            Ok(reply) => Some(Object::new(reply.body)),
            // A repeated request collides with its own first try.
            Err(error) if error.has_code(409) => self
                .record_secret()
                .await?
                .filter(|secret| lock.is_on(secret)),
            Err(error) if error.has_code(404) && seen.is_some() => None,
            Err(error) => return Err(error.into()),
        };
        let Some(written) = written else {
            return Ok(None);
        };
        *lock.version.get_mut() = kinds::resource_version(&written).into();
        Ok(Some(lock))
    }
}

impl Lock<'_> {
    /// Renews the lock for as long as it can. When this returns, all writing must stop at once.
    pub(crate) async fn keep(&self) -> Diagnostic {
        let mut renewed = self.taken;
        loop {
            let renew = async {
                sleep_until(renewed + RENEWS_EVERY).await;
                loop {
                    let began = Instant::now();
                    match self.write(Node::NULL, self.mark().into()).await {
                        Ok(()) => return Ok(began),
                        Err(lost) if lost.code == Code::Locked => return Err(lost),
                        Err(_) => sleep(LOOKS_EVERY).await,
                    }
                }
            };
            tokio::select! {
                // The deadline goes first, so that a process that was suspended writes nothing when it wakes.
                biased;
                () = sleep_until(renewed + GIVES_UP_AFTER) => {
                    return self.lost(&format!("it could not be renewed for {} s", GIVES_UP_AFTER.as_secs()));
                }
                outcome = renew => match outcome {
                    Ok(at) => renewed = at,
                    Err(lost) => return lost,
                },
            }
        }
    }

    /// Frees the lock, and stores a record with the same write if one is given.
    pub(crate) async fn release(self, record: Option<&Record>) -> Result<(), Diagnostic> {
        self.write(
            record.map_or(Node::NULL, |record| self.release.secret_for(record)),
            Node::NULL,
        )
        .await
    }

    /// Frees the lock after a failure, if that can be done soon. Otherwise it lapses.
    pub(crate) async fn abandon(self) {
        _ = timeout(RENEWS_EVERY * 2, self.release(None)).await;
    }

    pub(crate) async fn save(&self, record: &Record) -> Result<(), Diagnostic> {
        self.write(self.release.secret_for(record), self.mark().into())
            .await
    }

    /// Deletes the record, and the lock with it.
    pub(crate) async fn discard(self) -> Result<(), Diagnostic> {
        let Some(secret) = self.release.record_secret().await? else {
            return Ok(());
        };
        if !self.is_on(&secret) {
            return Err(self.lost("another process has taken it"));
        }
        self.release.delete_record(&secret).await
    }

    async fn write(&self, mut patch: Node, mark: Node) -> Result<(), Diagnostic> {
        let (release, mut version) = (self.release, self.version.lock().await);
        let is_unlocking = mark.is_null();
        patch.set_at(&["metadata", "annotations", LOCK_MARK], mark);
        loop {
            patch.set_at(&["metadata", "resourceVersion"], version.as_str());
            match release
                .client
                .send(&kinds::secrets().merge(&release.record_id(), &patch, MANAGER))
                .await
            {
                Ok(reply) => {
                    *version = kinds::resource_version(&Object::new(reply.body)).into();
                    return Ok(());
                }
                Err(error) if error.has_code(409) || error.has_code(404) => {}
                Err(error) => return Err(error.into()),
            }
            // An earlier write of ours may have landed without our hearing of it.
            match release.record_secret().await? {
                Some(secret) if self.is_on(&secret) => {
                    *version = kinds::resource_version(&secret).into()
                }
                Some(secret)
                    if is_unlocking
                        && patch
                            .get("data")
                            .is_none_or(|data| secret.root.get("data") == Some(data)) =>
                {
                    return Ok(());
                }
                Some(_) => return Err(self.lost("another process has taken it")),
                None => return Err(self.lost("its record was deleted")),
            }
        }
    }

    /// `TOKEN AGE HOLDER`. The age makes every renewal differ from the last.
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
        Diagnostic::error(Code::Locked, message).help("run the command again to finish")
    }
}
