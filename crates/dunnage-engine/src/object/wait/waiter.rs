use std::collections::HashMap;
use std::time::Duration;

use dunnage_cluster::{CONCURRENCY, Client, Error, Resource};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Fallible, Node};
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::stuck::clues;
use crate::event::{Event, Observer};
use crate::kinds;
use crate::object::desired::DesiredObject;
use crate::object::job::last_state;
use crate::object::marks::ReleaseId;
use crate::object::read::read_members;
use crate::object::readiness::{Readiness, hook_completion, is_earlier_failure, observe};
use crate::sensitive::Redactor;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A wait gets this long even when slow writes have used up the timeout.
const LEAST_WAIT: Duration = Duration::from_secs(10);
const MOST_EXPLAINED: usize = 10;

/// How long to wait, and whom to tell of it.
#[derive(Clone, Copy)]
pub struct Waiting<'a> {
    pub timeout: Duration,
    pub observer: Observer<'a>,
}

pub(crate) struct Waiter<'a> {
    client: &'a Client,
    /// This release's members can be listed by their label.
    release: Option<&'a ReleaseId>,
    redactor: &'a Redactor,
    waiting: Waiting<'a>,
    began: Instant,
}

#[derive(Clone, Copy)]
pub(crate) enum Until<'a> {
    Ready,
    /// A hook must run to its end.
    Finished,
    Gone,
    Passes(&'a dyn Fn(&Object) -> Readiness),
}

pub(crate) struct Awaited<'a> {
    resource: &'a Resource,
    id: ObjectId,
    /// Errors point at this.
    source: Object,
    until: Until<'a>,
    /// The server's reply to our write, if the wait follows one.
    written: Option<Object>,
    /// The object was like this at the last look.
    pub live: Object,
    state: Readiness,
}

impl<'a> Awaited<'a> {
    /// Errors point at the object's manifest.
    pub(crate) fn new(desired: &'a DesiredObject, live: &Object, until: Until<'a>) -> Awaited<'a> {
        Awaited {
            source: desired.object.clone(),
            ..Awaited::of_live(&desired.resource, live, until)
        }
    }

    pub(crate) fn of_live(resource: &'a Resource, live: &Object, until: Until<'a>) -> Awaited<'a> {
        let (id, source, live) = (live.id(), live.clone(), live.clone());
        Awaited {
            resource,
            id,
            source,
            until,
            written: None,
            live,
            state: Readiness::Ready,
        }
    }

    /// Says that the live object is the reply to our write, so that a failure in it is from before
    /// that.
    pub(crate) fn after_write(self) -> Awaited<'a> {
        Awaited {
            written: Some(self.live.clone()),
            ..self
        }
    }

    fn has_failed(&self) -> bool {
        matches!(self.state, Readiness::Failed(_))
    }
}

impl Waiter<'_> {
    /// The timeout runs from now, for all waits together.
    pub(crate) fn new<'a>(
        client: &'a Client,
        release: Option<&'a ReleaseId>,
        redactor: &'a Redactor,
        waiting: Waiting<'a>,
    ) -> Waiter<'a> {
        Waiter {
            client,
            release,
            redactor,
            waiting,
            began: Instant::now(),
        }
    }

    pub(crate) fn deadline(&self) -> Instant {
        let timeout = self
            .waiting
            .timeout
            .min(Duration::from_secs(u32::MAX.into()));
        (self.began + timeout).max(Instant::now() + timeout.min(LEAST_WAIT))
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.waiting.observer)(event);
    }

    /// Fails as soon as one of the objects has failed, or at the deadline. Either way, each is left
    /// as it was last seen.
    pub(crate) async fn wait(&self, awaited: &mut [Awaited<'_>]) -> Fallible<()> {
        self.wait_until(awaited, self.deadline()).await?;
        let has_failure = awaited.iter().any(Awaited::has_failed);
        let is_stuck = |item: &&Awaited| {
            if has_failure {
                item.has_failed()
            } else {
                item.state != Readiness::Ready
            }
        };
        let stuck: Vec<&Awaited> = awaited.iter().filter(is_stuck).collect();
        if stuck.is_empty() {
            Ok(())
        } else {
            Err(self.explain(&stuck).await)
        }
    }

    /// Goes on afterwards, whatever became of the objects.
    pub(crate) async fn wait_briefly(
        &self,
        awaited: &mut [Awaited<'_>],
        longest: Duration,
    ) -> Fallible<()> {
        Ok(self
            .wait_until(awaited, self.deadline().min(Instant::now() + longest))
            .await?)
    }

    async fn wait_until(
        &self,
        awaited: &mut [Awaited<'_>],
        deadline: Instant,
    ) -> Result<(), Error> {
        for item in awaited.iter_mut() {
            item.state = self.state_of(item).await;
        }
        let mut open: Vec<&mut Awaited> = awaited.iter_mut().collect();
        let mut pause = Duration::ZERO;
        loop {
            open.retain(|item| item.state != Readiness::Ready);
            // What was read while planning may be out of date, so a failure counts only after a
            // look.
            let has_looked = !pause.is_zero();
            let is_over = open.iter().any(|item| item.has_failed()) || Instant::now() >= deadline;
            if open.is_empty() || (has_looked && is_over) {
                return Ok(());
            }
            if has_looked {
                let reasons = open
                    .iter()
                    .map(|item| (item.id.clone(), self.redactor.text(item.state.reason())));
                self.tell(Event::Waiting(&reasons.collect::<Vec<_>>()));
            }
            pause = pause.mul_f32(1.4).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            sleep(pause.min(deadline.saturating_duration_since(Instant::now()))).await;
            self.look(&mut open).await?;
        }
    }

    async fn look(&self, open: &mut [&mut Awaited<'_>]) -> Result<(), Error> {
        let is_member = |item: &Awaited| {
            self.release
                .is_some_and(|release| release.has_labelled(&item.live))
        };
        let members: Vec<_> = open
            .iter()
            .filter(|item| is_member(item))
            .map(|item| (item.resource, &item.id))
            .collect();
        let mut found = match self.release {
            Some(release) => read_members(self.client, release, members).await?,
            None => HashMap::new(),
        };
        let update = async |(item, listed): (&mut &mut Awaited<'_>, Option<Object>)| {
            let is_known =
                listed.is_some() || (matches!(item.until, Until::Gone) && is_member(item));
            let live = if is_known {
                listed
            } else {
                self.client.get(item.resource, &item.id).await?
            };
            self.update(item, live).await;
            Ok(())
        };
        let paired = open.iter_mut().map(|item| {
            let listed = found.remove(&item.id);
            (item, listed)
        });
        stream::iter(paired)
            .map(update)
            .buffer_unordered(CONCURRENCY)
            .try_collect()
            .await
    }

    async fn update(&self, item: &mut Awaited<'_>, live: Option<Object>) {
        let (should_go, runs_once) = (
            matches!(item.until, Until::Gone),
            kinds::runs_once(&item.live),
        );
        // A later object of the same name says nothing about a deletion or a run.
        let is_the_one =
            |live: &Object| !(should_go || runs_once) || kinds::uid(live) == kinds::uid(&item.live);
        let seen = match live.filter(is_the_one) {
            Some(live) => Ok(live),
            None if should_go => return item.state = Readiness::Ready,
            None if runs_once => last_state(self.client, item.resource, &item.live).await,
            None => Err("something deleted it".into()),
        };
        item.state = match seen {
            Ok(live) => {
                item.live = live;
                self.state_of(item).await
            }
            Err(reason) => Readiness::Failed(reason),
        };
    }

    async fn state_of(&self, item: &Awaited<'_>) -> Readiness {
        let state = match item.until {
            Until::Ready => observe(self.client, item.resource, &item.live).await,
            Until::Passes(test) => test(&item.live),
            Until::Finished => hook_completion(&item.live),
            Until::Gone => Readiness::Pending(why_it_lingers(&item.live)),
        };
        match (state, &item.written) {
            (Readiness::Failed(reason), Some(written))
                if is_earlier_failure(&item.live, written) =>
            {
                Readiness::Pending(reason)
            }
            (state, _) => state,
        }
    }

    async fn explain(&self, stuck: &[&Awaited<'_>]) -> Vec<Diagnostic> {
        let found = join_all(
            stuck
                .iter()
                .take(MOST_EXPLAINED)
                .map(|item| clues(self.client, &item.live)),
        )
        .await;
        let timeout = humantime::format_duration(self.waiting.timeout);
        let explain = |(item, clues): (&&Awaited, Vec<String>)| {
            let (code, what) = match (&item.state, item.until) {
                (Readiness::Failed(_), Until::Finished) => {
                    (Code::Failed, "is a hook, and failed".into())
                }
                (Readiness::Failed(_), _) => (Code::Failed, "failed".into()),
                (_, Until::Ready | Until::Passes(_)) => {
                    (Code::Timeout, format!("is not ready after {timeout}"))
                }
                (_, Until::Finished) => (
                    Code::Timeout,
                    format!("is a hook, and has not finished after {timeout}"),
                ),
                (_, Until::Gone) => (Code::Timeout, format!("is not gone after {timeout}")),
            };
            let reason = item.state.reason();
            let clues: String = clues
                .iter()
                .filter(|clue| !clue.contains(reason))
                .map(|clue| format!("\n  {clue}"))
                .collect();
            let message = self
                .redactor
                .text(&format!("{} {what}: {reason}{clues}", item.id));
            item.source.blame(Diagnostic::error(code, message))
        };
        stuck
            .iter()
            .zip(found.into_iter().chain(std::iter::repeat(Vec::new())))
            .map(explain)
            .collect()
    }
}

fn why_it_lingers(live: &Object) -> String {
    let finalizers: Vec<&str> = live
        .root
        .items_at(&["metadata", "finalizers"])
        .iter()
        .filter_map(Node::as_str)
        .collect();
    if finalizers.is_empty() {
        "it is being deleted".into()
    } else {
        format!("its finalizers have yet to run: {}", finalizers.join(", "))
    }
}
