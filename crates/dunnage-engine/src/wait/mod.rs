//! Waits for objects by looking at them again and again. A look is a few LISTs, however many objects there are,
//! and has no watch to expire or connection to keep.

mod stuck;

use std::time::Duration;

use dunnage_cluster::{CONCURRENCY, Client, Error, Resource};
use dunnage_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use crate::readiness::{Readiness, hook_completion, observe};
use crate::redact::Redactor;
use crate::wanted::Wanted;
use crate::{Event, Fallible, Observer, Release, kinds};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// What a wait gets even when slow writes have used up the timeout.
const LEAST_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Waiter<'a> {
    client: &'a Client,
    /// Whose members can be listed by their label.
    release: Option<&'a Release>,
    redactor: &'a Redactor,
    timeout: Duration,
    began: Instant,
    observer: Observer<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Until<'a> {
    Ready,
    /// For a hook.
    Finished,
    Gone,
    Passes(&'a dyn Fn(&Object) -> Readiness),
}

pub(crate) struct Awaited<'a> {
    resource: &'a Resource,
    id: &'a ObjectId,
    /// What to point at.
    source: &'a Object,
    until: Until<'a>,
    /// As last seen.
    live: Object,
    state: Readiness,
}

impl<'a> Awaited<'a> {
    pub(crate) fn new(wanted: &'a Wanted, live: &Object, until: Until<'a>) -> Awaited<'a> {
        let Wanted {
            resource,
            id,
            object: source,
            ..
        } = wanted;
        Awaited {
            resource,
            id,
            source,
            until,
            live: live.clone(),
            state: Readiness::Ready,
        }
    }

    /// For an object that has no manifest.
    pub(crate) fn of_live(
        resource: &'a Resource,
        id: &'a ObjectId,
        live: &'a Object,
        until: Until<'a>,
    ) -> Awaited<'a> {
        Awaited {
            resource,
            id,
            source: live,
            until,
            live: live.clone(),
            state: Readiness::Ready,
        }
    }
}

impl Waiter<'_> {
    /// The timeout runs from now, for all waits together.
    pub(crate) fn new<'a>(
        client: &'a Client,
        release: Option<&'a Release>,
        redactor: &'a Redactor,
        timeout: Duration,
        observer: Observer<'a>,
    ) -> Waiter<'a> {
        Waiter {
            client,
            release,
            redactor,
            timeout,
            began: Instant::now(),
            observer,
        }
    }

    pub(crate) fn deadline(&self) -> Instant {
        let timeout = self.timeout.min(Duration::from_secs(u32::MAX.into()));
        (self.began + timeout).max(Instant::now() + timeout.min(LEAST_WAIT))
    }

    /// Gives the objects as last seen. Fails as soon as one of them has failed, or at the deadline.
    pub(crate) async fn wait(&self, awaited: Vec<Awaited<'_>>) -> Fallible<Vec<Object>> {
        let mut done = Vec::new();
        let left = self.wait_until(awaited, self.deadline(), &mut done).await?;
        if left.is_empty() {
            Ok(done)
        } else {
            Err(self.explain_stuck(left).await)
        }
    }

    /// Goes on afterwards, whatever became of the objects.
    pub(crate) async fn wait_briefly(
        &self,
        awaited: Vec<Awaited<'_>>,
        longest: Duration,
    ) -> Fallible<()> {
        self.wait_until(
            awaited,
            self.deadline().min(Instant::now() + longest),
            &mut Vec::new(),
        )
        .await?;
        Ok(())
    }

    /// Gives the objects that failed, or else those that are still pending.
    async fn wait_until<'a>(
        &self,
        mut awaited: Vec<Awaited<'a>>,
        deadline: Instant,
        done: &mut Vec<Object>,
    ) -> Result<Vec<Awaited<'a>>, Error> {
        for item in &mut awaited {
            item.state = self.state_of(item).await;
        }
        let mut pause = Duration::ZERO;
        loop {
            done.extend(
                awaited
                    .extract_if(.., |item| item.state == Readiness::Ready)
                    .map(|item| item.live),
            );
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
                let reason =
                    |item: &Awaited| (item.id.clone(), self.redactor.text(item.state.reason()));
                (self.observer)(Event::Waiting(
                    &awaited.iter().map(reason).collect::<Vec<_>>(),
                ));
            }
            pause = pause.mul_f32(1.4).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            sleep(pause.min(deadline.saturating_duration_since(Instant::now()))).await;
            self.look(&mut awaited).await?;
        }
    }

    async fn look(&self, awaited: &mut [Awaited<'_>]) -> Result<(), Error> {
        let is_member = |item: &Awaited| {
            self.release
                .is_some_and(|release| release.is_label_on(&item.live))
        };
        let members: Vec<_> = awaited
            .iter()
            .filter(|item| is_member(item))
            .map(|item| (item.resource, item.id))
            .collect();
        let mut found = match self.release {
            Some(release) => release.read(members).await?,
            None => Default::default(),
        };
        let update = async |(item, listed): (&mut Awaited<'_>, Option<Object>)| {
            let should_go = matches!(item.until, Until::Gone);
            let is_known = listed.is_some() || (should_go && is_member(item));
            let live = if is_known {
                listed
            } else {
                self.client.get(item.resource, item.id).await?
            };
            let cleans_up = item
                .live
                .root
                .at(&["spec", "ttlSecondsAfterFinished"])
                .is_some();
            match live.filter(|live| !should_go || kinds::uid(live) == kinds::uid(&item.live)) {
                Some(live) => {
                    item.live = live;
                    item.state = self.state_of(item).await;
                }
                None if should_go || cleans_up => item.state = Readiness::Ready,
                None => item.state = Readiness::Failed("something deleted it".into()),
            }
            Ok(())
        };
        let paired = awaited.iter_mut().map(|item| {
            let listed = found.remove(item.id);
            (item, listed)
        });
        stream::iter(paired)
            .map(update)
            .buffer_unordered(CONCURRENCY)
            .try_collect()
            .await
    }

    async fn state_of(&self, item: &Awaited<'_>) -> Readiness {
        match item.until {
            Until::Ready => observe(self.client, &item.live).await,
            Until::Passes(test) => test(&item.live),
            Until::Finished => hook_completion(&item.live),
            Until::Gone => {
                let finalizers = item
                    .live
                    .root
                    .items_at(&["metadata", "finalizers"])
                    .iter()
                    .filter_map(|it| it.as_str());
                match finalizers.collect::<Vec<_>>().join(", ") {
                    names if names.is_empty() => Readiness::Pending("it is being deleted".into()),
                    names => Readiness::Pending(format!("its finalizers have yet to run: {names}")),
                }
            }
        }
    }
}
