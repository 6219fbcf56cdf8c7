use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use dunnage_cluster::{CONCURRENCY, Client, Error};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Fallible, Node};
use futures::future::{LocalBoxFuture, join_all};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::awaited::{Awaited, Until};
use super::diagnosis::{Case, Diagnoser, MOST_EXPLAINED, summary};
use super::pods;
use super::trouble::troubles;
use crate::event::{Action, Event, Observer};
use crate::kinds;
use crate::object::condition::observe_until;
use crate::object::job::last_state;
use crate::object::marks::ReleaseId;
use crate::object::read::read_members;
use crate::object::readiness::{Readiness, hook_completion};
use crate::sensitive::Redactor;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A wait gets this long even when slow writes have used up the timeout.
const LEAST_WAIT: Duration = Duration::from_secs(10);
/// Pods are first read after this long, so a wait that ends at once costs nothing more.
const INSPECTION_PAUSE: Duration = Duration::from_millis(1500);
/// Somebody who has pressed Ctrl-C waits no longer than this for the reasons.
pub(crate) const LONGEST_FAREWELL: Duration = Duration::from_secs(4);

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
    began: Cell<Instant>,
    times_each_step: bool,
    fails_fast: bool,
    pod_remover: Option<Box<dyn PodRemover + 'a>>,
    /// The waits that are under way, or were interrupted, have yet to see these objects ready.
    open: RefCell<BTreeMap<ObjectId, Case>>,
}

/// Deletes a Pod of an earlier revision that keeps its StatefulSet from going on.
pub(crate) trait PodRemover {
    /// Says whether the deletion was allowed.
    fn remove<'a>(
        &'a self,
        set: &'a ObjectId,
        pod: &'a Object,
    ) -> LocalBoxFuture<'a, Fallible<bool>>;
}

impl<'w> Waiter<'w> {
    /// The timeout runs from now, for all waits together.
    pub(crate) fn new(
        client: &'w Client,
        release: Option<&'w ReleaseId>,
        redactor: &'w Redactor,
        waiting: Waiting<'w>,
    ) -> Waiter<'w> {
        Waiter {
            client,
            release,
            redactor,
            waiting,
            began: Instant::now().into(),
            times_each_step: false,
            fails_fast: false,
            pod_remover: None,
            open: RefCell::default(),
        }
    }

    /// Has a wait also fail on a Pod that is stuck until something else changes.
    pub(crate) fn fail_fast(&mut self) {
        self.fails_fast = true;
    }

    /// Has a wait get each StatefulSet past a Pod that is stuck on an earlier revision.
    pub(crate) fn remove_stale_pods(&mut self, remover: impl PodRemover + 'w) {
        self.pod_remover = Some(Box::new(remover));
    }

    /// Has the timeout run anew for each hook, and for what comes after the hooks.
    pub(crate) fn time_each_step(&mut self) {
        self.times_each_step = true;
    }

    pub(crate) fn begin_step(&self) {
        if self.times_each_step {
            self.began.set(Instant::now());
        }
    }

    pub(crate) fn deadline(&self) -> Instant {
        let timeout = self
            .waiting
            .timeout
            .min(Duration::from_secs(u32::MAX.into()));
        (self.began.get() + timeout).max(Instant::now() + timeout.min(LEAST_WAIT))
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.waiting.observer)(event);
    }

    /// Fails as soon as one of the objects has failed, or at the deadline. Either way, each is left
    /// as it was last seen.
    pub(crate) async fn wait(&self, awaited: &mut [Awaited<'_>]) -> Fallible<()> {
        self.wait_until(awaited, self.deadline()).await?;
        let has_failure = awaited.iter().any(|item| self.gives_up_on(item));
        let is_stuck = |item: &&Awaited| {
            if has_failure {
                self.gives_up_on(item)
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
        self.wait_until(awaited, self.deadline().min(Instant::now() + longest))
            .await
    }

    async fn wait_until(&self, awaited: &mut [Awaited<'_>], deadline: Instant) -> Fallible<()> {
        for item in awaited.iter_mut() {
            item.state = self.state_of(item).await;
            item.troubles.clear();
        }
        let mut open: Vec<&mut Awaited> = awaited.iter_mut().collect();
        let mut pause = Duration::ZERO;
        let mut next_inspection = Instant::now() + INSPECTION_PAUSE;
        loop {
            self.forget(&open);
            open.retain(|item| item.state != Readiness::Ready);
            // What was read while planning may be out of date, so a failure counts only after a
            // look.
            let has_looked = !pause.is_zero();
            let is_over =
                open.iter().any(|item| self.gives_up_on(item)) || Instant::now() >= deadline;
            if open.is_empty() || (has_looked && is_over) {
                return Ok(());
            }
            let cases = open.iter().map(|item| (item.id.clone(), item.case()));
            self.open.borrow_mut().extend(cases);
            if has_looked {
                self.report(&mut open).await;
            }
            pause = pause.mul_f32(1.4).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            sleep(pause.min(deadline.saturating_duration_since(Instant::now()))).await;
            self.look(&mut open).await?;
            if Instant::now() >= next_inspection {
                let began = Instant::now();
                self.inspect(&mut open).await?;
                // In a large namespace, the inspections take no more than a fifth of the time.
                next_inspection = Instant::now() + INSPECTION_PAUSE.max(began.elapsed() * 4);
            }
        }
    }

    fn gives_up_on(&self, item: &Awaited) -> bool {
        item.has_failed() || (self.fails_fast && item.is_stuck())
    }

    fn forget(&self, items: &[&mut Awaited]) {
        let mut open = self.open.borrow_mut();
        for item in items {
            open.remove(&item.id);
        }
    }

    fn diagnoser(&self) -> Diagnoser<'_> {
        Diagnoser {
            client: self.client,
            redactor: self.redactor,
        }
    }

    /// Reads the Pods of the objects that are not ready.
    async fn inspect(&self, open: &mut [&mut Awaited<'_>]) -> Fallible<()> {
        let is_pending = |item: &Awaited| {
            matches!(item.state, Readiness::Pending(_)) && !matches!(item.until, Until::Gone)
        };
        let pending: Vec<_> = open.iter_mut().filter(|item| is_pending(item)).collect();
        let live: Vec<&Object> = pending.iter().map(|item| &item.live).collect();
        let found = pods::read(self.client, &live).await;
        for (item, around) in pending.into_iter().zip(found) {
            if let Some(remover) = &self.pod_remover
                && let Some(pod) = around.blocking_pod(&item.live)
                // A Pod that comes back as it was would be deleted without end.
                && item.removed_pods.insert(pod.name().into())
                && remover.remove(&item.id, pod).await?
            {
                self.tell(Event::Done {
                    action: Action::Delete,
                    id: &pod.id(),
                });
                item.note_troubles(Vec::new());
            } else {
                item.note_troubles(troubles(&item.live, &around));
            }
        }
        Ok(())
    }

    /// Tells what is waited for, and of each trouble that is new.
    async fn report(&self, open: &mut [&mut Awaited<'_>]) {
        let mut news = Vec::new();
        // The rest are told of at the next look.
        for item in open.iter_mut() {
            if news.len() < MOST_EXPLAINED {
                let troubles = item.take_news();
                news.extend(troubles.into_iter().map(|trouble| (item.case(), trouble)));
            }
        }
        let warnings = news
            .iter()
            .map(|(case, trouble)| self.diagnoser().warn(case, trouble));
        for warning in join_all(warnings).await {
            self.tell(Event::Stuck(warning));
        }
        // Front ends show the first few, so those with a trouble go first.
        open.sort_by_key(|item| {
            std::cmp::Reverse(item.troubles.first().map(|worst| worst.outlook))
        });
        let reasons = open.iter().map(|item| {
            let summary = summary(item.state.reason(), &item.troubles);
            (item.id.clone(), self.redactor.text(&summary))
        });
        self.tell(Event::Waiting(&reasons.collect::<Vec<_>>()));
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
            Until::Ready => {
                let conditions = item.conditions.as_deref();
                observe_until(self.client, item.resource, &item.live, conditions).await
            }
            Until::Passes(test) => test(&item.live),
            Until::Finished => hook_completion(&item.live),
            Until::Gone => Readiness::Pending(why_it_lingers(&item.live)),
        };
        match state {
            Readiness::Failed(reason) if item.shows_earlier_failure() => Readiness::Pending(reason),
            state => state,
        }
    }

    async fn explain(&self, stuck: &[&Awaited<'_>]) -> Vec<Diagnostic> {
        let timeout = humantime::format_duration(self.waiting.timeout);
        let headline = |item: &Awaited| {
            let (code, what) = match item.until {
                Until::Finished if item.has_failed() => {
                    (Code::Failed, "is a hook, and failed".into())
                }
                _ if item.has_failed() => (Code::Failed, "failed".into()),
                Until::Finished if self.gives_up_on(item) => {
                    (Code::Stuck, "is a hook, and is stuck".into())
                }
                _ if self.gives_up_on(item) => (Code::Stuck, "is stuck".into()),
                Until::Ready | Until::Passes(_) => {
                    (Code::Timeout, format!("is not ready after {timeout}"))
                }
                Until::Finished => (
                    Code::Timeout,
                    format!("is a hook, and has not finished after {timeout}"),
                ),
                Until::Gone => (Code::Timeout, format!("is not gone after {timeout}")),
            };
            Diagnostic::error(code, what)
        };
        let cases = stuck.iter().map(|item| (item.case(), headline(item)));
        self.diagnoser().explain_all(cases.collect()).await
    }

    /// Says why the objects that an interrupted wait has left are not ready.
    pub(crate) async fn explain_interruption(&self) -> Vec<Diagnostic> {
        let headline = Diagnostic::warning(Code::Stuck, "was still waited for");
        let cases = self
            .open
            .take()
            .into_values()
            .map(|case| (case, headline.clone()));
        let explained = self.diagnoser().explain_all(cases.collect());
        timeout(LONGEST_FAREWELL, explained)
            .await
            .unwrap_or_default()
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
