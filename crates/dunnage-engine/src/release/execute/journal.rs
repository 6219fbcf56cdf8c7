//! Keeps a release's history along with an apply: the revision is pending before the first write,
//! and deployed or failed after the last.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use dunnage_cluster::{Client, Mode};
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Remedy};
use futures::future::{join_all, try_join_all};
use futures::join;
use tokio::time::timeout;

use crate::event::{Event, Observer};
use crate::kinds;
use crate::object::fields::MANAGER;
use crate::release::handle::Release;
use crate::release::plan::NewRevision;
use crate::release::store::{
    Body, Extras, HelmLink, History, NEVER_FINISHED, Phase, Record, Slot, Store,
};

/// After a failure, the revision is marked only if that can be done this soon. Otherwise the next
/// apply does it.
const LONGEST_ABORT: Duration = Duration::from_secs(8);
const LONGEST_DESCRIPTION: usize = 300;

pub(super) struct Journal<'a> {
    release: &'a Release,
    revision: Option<&'a NewRevision>,
    observer: Observer<'a>,
    /// This is the revision, from when it is stored.
    stored: RefCell<Option<(Slot, Body)>>,
    is_deployed: Cell<bool>,
    is_overtaken: Cell<bool>,
}

impl<'a> Journal<'a> {
    pub(super) fn new(
        release: &'a Release,
        revision: Option<&'a NewRevision>,
        observer: Observer<'a>,
    ) -> Journal<'a> {
        Journal {
            release,
            revision,
            observer,
            stored: RefCell::default(),
            is_deployed: Cell::new(false),
            is_overtaken: Cell::new(false),
        }
    }

    /// Whether Helm took the revision's number first, so that nothing was written.
    pub(super) fn is_overtaken(&self) -> bool {
        self.is_overtaken.get()
    }

    /// Stores the revision as pending, which keeps `helm upgrade` out.
    pub(super) async fn begin(&self) -> Fallible<()> {
        let Some(revision) = self.revision else {
            return Ok(());
        };
        let extras = Extras {
            by: author(&self.release.client).await,
            ..revision.extras.clone()
        };
        let (heading, contents) = (&revision.heading, &revision.contents);
        let mut body = Body::new(&self.release.id, heading, contents, &extras);
        body.set_phase(revision.pending, Some("Under way"));
        let created = revision.store.create(self.release, &body, revision.pending);
        let Some(slot) = created.await? else {
            self.is_overtaken.set(true);
            return Err(self.overtaken());
        };
        if slot.store != revision.store {
            let message =
                "the revision is too large for Helm's Secret, so Helm will not list the release";
            let warning = Diagnostic::warning(Code::HelmRelease, message).help(
                "dunnage keeps its history, and Helm sees it again with a revision that fits",
            );
            (self.observer)(Event::Warning(warning));
        }
        self.stored.replace(Some((slot, body)));
        // The objects are as they were, so a wait that fails is no failure of this revision.
        if revision.is_in_place {
            self.succeed().await?;
        }
        Ok(())
    }

    pub(super) async fn succeed(&self) -> Fallible<()> {
        let Some((revision, (slot, body))) = self.open() else {
            return Ok(());
        };
        let release = self.release;
        let history = History::read(release, slot.number).await?.of(release);
        // Helm's rollback and uninstall pay no heed to a pending revision.
        let mut rivals = history.0.iter().filter(|other| other.store == slot.store);
        if rivals.next_back().is_none_or(|last| last.uid != slot.uid) {
            return Err(self.overtaken());
        }
        let description = Some(revision.description.as_str());
        slot.set_phase(release, Phase::Deployed, description, Some(body))
            .await?;
        self.is_deployed.set(true);
        let mut older: Vec<Slot> = (history.0.into_iter())
            .filter(|other| other.uid != slot.uid)
            .collect();
        // The revision that was deployed goes last, since a rollback needs it.
        older.sort_by_key(|other| other.phase == Phase::Deployed);
        let (surplus, staying) = older.split_at(revision.history_max.surplus(older.len() + 1));
        let retired = try_join_all(staying.iter().map(|other| self.retire(other, slot.store)));
        let (retired, ()) = join!(retired, self.trim(surplus.iter()));
        retired?;
        Ok(())
    }

    /// This needs no lock, since it writes only to a revision that nobody else will finish.
    pub(super) async fn fail(&self, errors: &[Diagnostic]) {
        let Some((revision, (slot, body))) = self.open() else {
            return;
        };
        let cause = errors.iter().find(|error| error.is_error());
        let cause = cause.and_then(|error| error.message.lines().next());
        let description: String = format!("Failed: {}", cause.unwrap_or_default())
            .chars()
            .take(LONGEST_DESCRIPTION)
            .collect();
        let marking = async {
            slot.set_phase(self.release, Phase::Failed, Some(&description), Some(body))
                .await?;
            let history = History::read(self.release, slot.number)
                .await?
                .of(self.release);
            // The deployed revision is what a rollback needs.
            let may_go =
                |other: &&Slot| other.phase != Phase::Deployed && other.number < slot.number;
            let surplus = revision.history_max.surplus(history.0.len());
            self.trim(history.0.iter().filter(may_go).take(surplus))
                .await;
            Ok::<_, Diagnostic>(())
        };
        _ = timeout(LONGEST_ABORT, marking).await;
    }

    /// Adds to a record what only storing the revision has told.
    pub(super) fn stamp(&self, mut record: Record) -> Record {
        let Some((slot, body)) = &*self.stored.borrow() else {
            return record;
        };
        if let Some(newest) = &mut record.newest {
            newest.by = body.by();
        }
        match (&mut record.helm, slot.store) {
            (Some(link), Store::Helm) => *link = HelmLink::to(slot),
            (Some(link), Store::Own) if self.is_deployed.get() => *link = HelmLink::default(),
            _ => {}
        }
        record
    }

    fn open(&self) -> Option<(&'a NewRevision, (Slot, Body))> {
        let stored = self.stored.borrow().clone();
        self.revision
            .zip(stored)
            .filter(|_| !self.is_deployed.get())
    }

    /// Ends an older revision. Helm must not go on from one if it cannot see the newest, so then it
    /// moves to our store.
    async fn retire(&self, old: &Slot, store: Store) -> Result<(), Diagnostic> {
        let (phase, description) = match old.phase {
            Phase::Deployed => (Phase::Superseded, None),
            phase if phase.is_under_way() => (Phase::Failed, Some(NEVER_FINISHED)),
            phase => (phase, None),
        };
        if (old.store, store) == (Store::Helm, Store::Own) {
            let mut body = old.load(self.release).await?;
            body.set_phase(phase, description);
            Store::Own.create(self.release, &body, phase).await?;
            old.delete(self.release).await?;
        } else if phase != old.phase {
            let outcome = old.set_phase(self.release, phase, description, None).await;
            outcome.unwrap_or_else(|error| self.warn_of(&error));
        }
        Ok(())
    }

    async fn trim(&self, surplus: impl Iterator<Item = &Slot>) {
        let outcomes = join_all(surplus.map(|slot| slot.delete(self.release))).await;
        if let Some(error) = outcomes.into_iter().find_map(Result::err) {
            self.warn_of(&error.into());
        }
    }

    /// Both tools go on from the newest revision, so an old one that cannot be written does no
    /// harm.
    fn warn_of(&self, error: &Diagnostic) {
        let message = format!("an old revision stays as it is: {}", error.message);
        (self.observer)(Event::Warning(Diagnostic::warning(Code::Record, message)));
    }

    fn overtaken(&self) -> Vec<Diagnostic> {
        let message = format!(
            "another program changed release {:?} during this apply",
            self.release.name()
        );
        let error = Diagnostic::error(Code::StalePlan, message);
        error.remedy(Remedy::RunAgain).into()
    }
}

/// Asks the server who we are. Those before Kubernetes 1.28 do not say.
async fn author(client: &Client) -> Option<String> {
    let reviews = kinds::self_subject_reviews();
    let mut review = Node::NULL;
    review.set_at(&["apiVersion"], reviews.api_version.as_str());
    review.set_at(&["kind"], reviews.kind.as_str());
    let request = reviews.create("", &review, MANAGER, Mode::Write);
    let reply = client.send(&request).await.ok()?;
    let name = reply.body.str_at(&["status", "userInfo", "username"]);
    name.map(String::from)
}
