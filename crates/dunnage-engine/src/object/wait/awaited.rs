//! One object that is waited for, and what the wait has learnt of it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use dunnage_cluster::Resource;
use dunnage_manifest::{Object, ObjectId};
use tokio::time::Instant;

use super::diagnosis::Case;
use super::trouble::{Outlook, Symptom, Trouble};
use crate::kinds;
use crate::object::condition::WaitCondition;
use crate::object::desired::DesiredObject;
use crate::object::readiness::{Readiness, is_earlier_failure};

/// A doubtful state is told of once it has lasted this long.
const DOUBT_LASTS: Duration = Duration::from_secs(10);
/// Even a wait that fails fast gives a stuck Pod this long, since a Secret may be a moment late.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(crate) enum Until<'a> {
    Ready,
    /// A hook must run to its end.
    Finished,
    Gone,
    Passes(&'a dyn Fn(&Object) -> Readiness),
}

pub(crate) struct Awaited<'a> {
    pub(super) resource: &'a Resource,
    pub(super) id: ObjectId,
    /// Errors point at this.
    source: Object,
    pub(super) until: Until<'a>,
    /// The manifest's annotations ask for these in place of readiness.
    pub(super) conditions: Option<Vec<WaitCondition>>,
    /// The server's reply to our write, if the wait follows one.
    written: Option<Object>,
    /// The object was like this at the last look.
    pub live: Object,
    pub(super) state: Readiness,
    /// Its Pods had these at the last inspection, the worst first.
    pub(super) troubles: Vec<Trouble>,
    first_seen: HashMap<(Symptom, Option<String>), Instant>,
    /// Each Pod of a rollout gets its own grace, so these times go by its UID too.
    stuck_since: HashMap<(Symptom, String), Instant>,
    told: HashSet<(Symptom, Option<String>)>,
    /// The wait has asked for the deletion of the Pods with these names.
    pub(super) removed_pods: HashSet<String>,
}

impl<'a> Awaited<'a> {
    /// Errors point at the object's manifest.
    pub(crate) fn new(desired: &'a DesiredObject, live: &Object, until: Until<'a>) -> Awaited<'a> {
        Awaited {
            source: desired.object.clone(),
            // The plan has refused annotations that cannot be read.
            conditions: WaitCondition::annotated(&desired.object).unwrap_or_default(),
            ..Awaited::of_live(&desired.resource, live, until)
        }
    }

    pub(crate) fn of_live(resource: &'a Resource, live: &Object, until: Until<'a>) -> Awaited<'a> {
        Awaited {
            resource,
            id: live.id(),
            source: live.clone(),
            until,
            conditions: None,
            written: None,
            live: live.clone(),
            state: Readiness::Ready,
            troubles: Vec::new(),
            first_seen: HashMap::new(),
            stuck_since: HashMap::new(),
            told: HashSet::new(),
            removed_pods: HashSet::new(),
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

    pub(super) fn shows_earlier_failure(&self) -> bool {
        let written = self.written.as_ref();
        written.is_some_and(|written| is_earlier_failure(&self.live, written))
    }

    pub(super) fn note_troubles(&mut self, troubles: Vec<Trouble>) {
        self.troubles = troubles;
        // A Pod that is changed in place keeps its status until its kubelet looks again.
        if self.live.is("", "Pod") && self.shows_earlier_failure() {
            self.troubles.clear();
        }
        for trouble in &self.troubles {
            if trouble.outlook == Outlook::Stuck {
                self.stuck_since
                    .entry(on_pod(trouble))
                    .or_insert_with(Instant::now);
            }
            if trouble.outlook > Outlook::Normal {
                self.first_seen
                    .entry(trouble.key())
                    .or_insert_with(Instant::now);
            }
        }
    }

    /// Gives the troubles that the user should hear of now. Each is given once.
    pub(super) fn take_news(&mut self) -> Vec<Trouble> {
        let is_due = |trouble: &&Trouble| {
            trouble.outlook >= Outlook::Stuck
                || (trouble.outlook == Outlook::Doubtful && self.has_lasted(trouble, DOUBT_LASTS))
        };
        let mut news: Vec<Trouble> = self.troubles.iter().filter(is_due).cloned().collect();
        news.retain(|trouble| self.told.insert(trouble.key()));
        news
    }

    /// Whether waiting is of no more use.
    pub(super) fn has_failed(&self) -> bool {
        let is_hopeless = |trouble: &Trouble| trouble.outlook == Outlook::Hopeless;
        match self.state {
            Readiness::Ready => false,
            Readiness::Pending(_) => self.troubles.iter().any(is_hopeless),
            Readiness::Failed(_) => true,
        }
    }

    /// Whether a wait that fails fast gives up on it.
    pub(super) fn is_stuck(&self) -> bool {
        let is_stuck = |trouble: &Trouble| {
            let since = self.stuck_since.get(&on_pod(trouble));
            trouble.outlook == Outlook::Stuck && since.is_some_and(|since| since.elapsed() >= GRACE)
        };
        self.state != Readiness::Ready && self.troubles.iter().any(is_stuck)
    }

    fn has_lasted(&self, trouble: &Trouble, time: Duration) -> bool {
        let since = self.first_seen.get(&trouble.key());
        since.is_some_and(|since| since.elapsed() >= time)
    }

    pub(super) fn case(&self) -> Case {
        Case {
            manifest: self.source.clone(),
            live: self.live.clone(),
            reason: self.state.reason().into(),
            troubles: self.troubles.clone(),
        }
    }
}

fn on_pod(trouble: &Trouble) -> (Symptom, String) {
    let uid = trouble.pod.as_ref().map(kinds::uid);
    (trouble.symptom, uid.unwrap_or_default().into())
}
