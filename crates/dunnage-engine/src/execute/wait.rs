//! Waits for objects by looking at them again and again. A look is a few LISTs, however many objects there are,
//! and has no watch to expire or connection to keep.

use std::time::Duration;

use dunnage_cluster::{CONCURRENCY, Error, Resource};
use dunnage_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::Run;
use crate::plan::Removal;
use crate::readiness::{Readiness, hook_completion, observe};
use crate::wanted::Wanted;
use crate::{Event, Fallible, kinds};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// What a wait gets even when slow writes have used up the timeout.
const LEAST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    Ready,
    /// For a hook.
    Finished,
    Gone,
}

pub(super) struct Awaited<'a> {
    resource: &'a Resource,
    pub id: &'a ObjectId,
    /// What to point at.
    pub source: &'a Object,
    pub until: Until,
    /// As last seen.
    pub live: Object,
    pub state: Readiness,
}

impl<'a> Awaited<'a> {
    pub(super) fn new(wanted: &'a Wanted, live: &Object, until: Until) -> Awaited<'a> {
        let Wanted { resource, id, object: source, .. } = wanted;
        Awaited { resource, id, source, until, live: live.clone(), state: Readiness::Ready }
    }

    pub(super) fn of_removal(removal: &'a Removal) -> Awaited<'a> {
        let Removal { resource, id, live, .. } = removal;
        Awaited { resource, id, source: live, until: Until::Gone, live: live.clone(), state: Readiness::Ready }
    }
}

impl Run<'_> {
    pub(super) fn deadline(&self) -> Instant {
        let timeout = self.patience.timeout.min(Duration::from_secs(u32::MAX.into()));
        (self.began + timeout).max(Instant::now() + timeout.min(LEAST_WAIT))
    }

    /// Fails as soon as one object has failed, or at the deadline.
    pub(super) async fn wait(&self, awaited: Vec<Awaited<'_>>) -> Fallible<()> {
        let left = self.wait_until(awaited, self.deadline()).await?;
        if left.is_empty() { Ok(()) } else { Err(self.explain_stuck(left).await) }
    }

    /// Goes on afterwards, whatever became of the objects.
    pub(super) async fn wait_briefly(&self, awaited: Vec<Awaited<'_>>, longest: Duration) -> Fallible<()> {
        self.wait_until(awaited, self.deadline().min(Instant::now() + longest)).await.map(drop).map_err(Into::into)
    }

    /// Gives the objects that failed, or else those that are still pending.
    async fn wait_until<'a>(
        &self,
        mut awaited: Vec<Awaited<'a>>,
        deadline: Instant,
    ) -> Result<Vec<Awaited<'a>>, Error> {
        for item in &mut awaited {
            item.state = self.state_of(item).await;
        }
        let mut pause = Duration::ZERO;
        loop {
            awaited.retain(|item| item.state != Readiness::Ready);
            let has_failed = |item: &Awaited| matches!(item.state, Readiness::Failed(_));
            // What was read while planning may be out of date, so a failure counts only after a look.
            let has_looked = !pause.is_zero();
            if has_looked && awaited.iter().any(has_failed) {
                awaited.retain(has_failed);
                return Ok(awaited);
            }
            if awaited.is_empty() || (has_looked && Instant::now() >= deadline) {
                return Ok(awaited);
            }
            if has_looked {
                let reason = |item: &Awaited| (item.id.clone(), self.work.redactor.text(item.state.reason()));
                (self.observer)(Event::Waiting(&awaited.iter().map(reason).collect::<Vec<_>>()));
            }
            pause = pause.mul_f32(1.4).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            sleep(pause.min(deadline.saturating_duration_since(Instant::now()))).await;
            self.look(&mut awaited).await?;
        }
    }

    async fn look(&self, awaited: &mut [Awaited<'_>]) -> Result<(), Error> {
        let labelled = awaited.iter().filter(|item| self.release.is_label_on(&item.live));
        let mut found = self.release.read(labelled.map(|item| (item.resource, item.id)).collect::<Vec<_>>()).await?;
        let update = async |(item, listed): (&mut Awaited<'_>, Option<Object>)| {
            let was_sought = item.until == Until::Gone && self.release.is_label_on(&item.live);
            let live = if listed.is_some() || was_sought {
                listed
            } else {
                self.release.client.get(item.resource, item.id).await?
            };
            let cleans_up = item.live.root.at(&["spec", "ttlSecondsAfterFinished"]).is_some();
            match live.filter(|live| item.until != Until::Gone || kinds::uid(live) == kinds::uid(&item.live)) {
                Some(live) => {
                    item.live = live;
                    item.state = self.state_of(item).await;
                }
                None if item.until == Until::Gone || cleans_up => item.state = Readiness::Ready,
                None => item.state = Readiness::Failed("something deleted it".into()),
            }
            Ok(())
        };
        let paired = awaited.iter_mut().map(|item| {
            let listed = found.remove(item.id);
            (item, listed)
        });
        stream::iter(paired).map(update).buffer_unordered(CONCURRENCY).try_collect().await
    }

    async fn state_of(&self, item: &Awaited<'_>) -> Readiness {
        match item.until {
            Until::Ready => observe(&self.release.client, &item.live).await,
            Until::Finished => hook_completion(&item.live),
            Until::Gone => {
                let finalizers =
                    item.live.root.items_at(&["metadata", "finalizers"]).iter().filter_map(|it| it.as_str());
                match finalizers.collect::<Vec<_>>().join(", ") {
                    names if names.is_empty() => Readiness::Pending("it is being deleted".into()),
                    names => Readiness::Pending(format!("its finalizers have yet to run: {names}")),
                }
            }
        }
    }
}
