//! Brings a release's record up to date with its history, which Helm may have added to or deleted.

use std::collections::HashSet;

use dunnage_cluster::Discovery;
use dunnage_manifest::{Object, ObjectId};
use dunnage_render::Item;
use dunnage_syntax::{Code, Diagnostic};
use futures::future::try_join_all;

use super::handle::Release;
use super::hooks;
use super::revision::Revision;
use super::store::{Body, Entry, HelmLink, History, Newest, Phase, Record, Slot, State};
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::read::read_each;

/// All that is known of a release's past.
#[derive(Clone)]
pub(super) struct Past {
    /// It is marked as shared if Helm's release of the same name is this one.
    pub release: Release,
    /// This is the record as it would be if Helm had kept it up.
    pub record: Option<Record>,
    pub history: History,
    /// Helm has begun this revision, or an uninstall, and has not ended it.
    pub helm_operation: Option<Slot>,
    /// Helm's last revision has dropped these members, and has most likely deleted them.
    pub dropped: HashSet<ObjectId>,
}

/// How a Helm release of the same name relates to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kinship {
    /// Helm has no release of the name, and never shared this one.
    None,
    Shared,
    /// The record was adopted from it before revisions were stored, and Helm has not used it since.
    Former,
    /// It is Helm's alone.
    Namesake,
}

impl Kinship {
    pub(super) fn of(record: Option<&Record>, history: &History) -> Kinship {
        let Some(helms) = history.helms().next_back() else {
            let is_shared = record.is_some_and(|record| record.helm.is_some());
            return if is_shared {
                Kinship::Shared
            } else {
                Kinship::None
            };
        };
        match record {
            Some(record) if record.helm.is_some() => Kinship::Shared,
            Some(record)
                if record.newest.is_none()
                    && record.chart.is_some()
                    && record.state != State::Destroyed
                    && helms.number <= record.revision =>
            {
                Kinship::Former
            }
            // What an uninstall has left is in nobody's way.
            _ if helms.phase == Phase::Uninstalled => Kinship::Former,
            _ => Kinship::Namesake,
        }
    }
}

impl Past {
    /// The release is not Helm's, so the record says all.
    pub(super) fn apart(release: &Release, record: Option<&Record>, history: &History) -> Past {
        Past {
            release: release.clone(),
            record: record.cloned(),
            history: history.of(release),
            helm_operation: None,
            dropped: HashSet::new(),
        }
    }

    /// The release is Helm's too, or is to become so.
    pub(super) async fn shared(
        release: &Release,
        cluster: &Cluster,
        record: Option<&Record>,
        history: &History,
    ) -> Result<Past, Diagnostic> {
        let mut past = Past::apart(&release.shared(), record, history);
        let newest = history.helms().next_back();
        let link = record.and_then(|record| record.helm.as_ref());
        match (
            newest.filter(|slot| slot.phase != Phase::Uninstalled),
            record,
        ) {
            (Some(newest), Some(record))
                if Kinship::of(Some(record), history) == Kinship::Former =>
            {
                past.record = Some(Record {
                    helm: Some(HelmLink::to(newest)),
                    ..record.clone()
                })
            }
            (Some(newest), _) if link != Some(&HelmLink::to(newest)) => {
                past.follow(cluster, newest).await?
            }
            (Some(newest), _) => {
                past.helm_operation =
                    Some(newest.clone()).filter(|slot| slot.phase == Phase::Uninstalling)
            }
            (None, Some(record)) if link.is_some_and(|link| link.revision > 0) => {
                past.record = Some(past.after_helm_left(cluster, record).await?)
            }
            (None, _) => {}
        }
        Ok(past)
    }

    /// Reads for a command that changes nothing, and so needs no leave to look at Helm's release.
    pub(super) async fn observed(
        release: &Release,
        record: Option<&Record>,
    ) -> Result<Past, Diagnostic> {
        let history = History::read(release, record.map_or(0, |record| record.revision)).await?;
        let is_living = record.is_some_and(|record| record.state != State::Destroyed);
        match Kinship::of(record, &history) {
            Kinship::None => Ok(Past::apart(release, record, &history)),
            Kinship::Namesake if is_living => Ok(Past::apart(release, record, &history)),
            _ => {
                let cluster = Cluster::new(release.client.clone());
                Past::shared(release, &cluster, record, &history).await
            }
        }
    }

    pub(super) fn living(&self) -> Option<&Record> {
        (self.record.as_ref()).filter(|record| record.state != State::Destroyed)
    }

    pub(super) fn members(&self, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let entries = self.record.iter().flat_map(|record| &record.inventory);
        entries.filter(|entry| is_wanted(entry)).cloned().collect()
    }

    pub(super) fn numbered(&self, number: u64) -> Result<&Slot, Diagnostic> {
        self.history.numbered(number).ok_or_else(|| {
            let message = format!("release {:?} has no revision {number}", self.release.name());
            let error = Diagnostic::error(Code::NoRevision, message);
            match self.history.0.first().zip(self.history.0.last()) {
                Some((first, last)) => error.help(format!(
                    "its history goes from {} to {}",
                    first.number, last.number
                )),
                None => error,
            }
        })
    }

    /// Gives an error if Helm has an operation under way.
    pub(super) fn helm_is_busy(&self) -> Option<Diagnostic> {
        let Slot { number, phase, .. } = self.helm_operation.as_ref()?;
        let (name, phase) = (self.release.name(), phase.word());
        let message = format!("Helm is at work on release {name:?}: revision {number} is {phase}");
        let help = "if Helm was killed, `dunnage rollback` or `helm rollback` ends its revision";
        Some(Diagnostic::error(Code::Locked, message).help(help))
    }

    /// Gives the revision that the cluster stands at.
    pub(super) fn revision(&self, now: i64) -> Revision {
        let mut revision = Revision::recorded(self.record.as_ref(), now);
        revision.latest = revision.latest.max(self.history.newest_number());
        revision
    }

    /// Takes in a revision that the record does not name.
    async fn follow(&mut self, cluster: &Cluster, newest: &Slot) -> Result<(), Diagnostic> {
        let (release, body) = (&self.release, newest.load(&self.release).await?);
        let old = self.record.clone().unwrap_or_default();
        // An apply that was killed had no time to note its revision's Secret.
        if body.extras().revision == newest.number
            && (old.revision, old.time) == (newest.number, body.rendering().time)
            && newest.phase != Phase::Uninstalling
        {
            self.record = Some(Record {
                helm: Some(HelmLink::to(newest)),
                ..old
            });
            return Ok(());
        }
        let items = body.items().ok_or_else(|| newest.damaged(release))?;
        let discovery = cluster.discovery().await?;
        let mut inventory = entries(release, &discovery, &items);
        let present: HashSet<ObjectId> = inventory.iter().map(Entry::id).collect();
        // After a failure, Helm loses track of objects that are in no later manifest.
        let deployed = self.history.current().map_or(0, |slot| slot.number);
        let known = old.helm.as_ref().map_or(u64::MAX, |link| link.revision);
        let unknown = self.history.helms().filter(|slot| {
            slot.number < newest.number && (slot.number >= deployed || slot.number > known)
        });
        // A revision that failed may never have written the random values that it drew.
        let mut generated = old.generated();
        let read = async |slot: &Slot| slot.load(release).await.map(|body| (slot.phase, body));
        for (phase, body) in try_join_all(unknown.map(read)).await? {
            let items = body.items().unwrap_or_default();
            inventory.extend(entries(release, &discovery, &items));
            if phase == Phase::Deployed && newest.phase != Phase::Deployed {
                generated = body.generated(generated, &items).unwrap_or_default();
            }
        }
        if newest.phase == Phase::Deployed {
            generated = body.generated(generated, &items).unwrap_or_default();
        }
        // Our own entries go first, since they know their waves.
        inventory.splice(0..0, old.inventory.iter().cloned());
        let mut seen = HashSet::new();
        inventory.retain(|entry| seen.insert(entry.id()));
        let members = inventory.iter().filter(|entry| !entry.is_chart_crd);
        self.dropped = members
            .map(Entry::id)
            .filter(|id| !present.contains(id))
            .collect();
        self.helm_operation = Some(newest.clone()).filter(|slot| slot.phase.is_under_way());
        let chart = hooks::chart_state(items.iter().filter_map(Item::as_hook), generated);
        self.record = Some(Record {
            inventory,
            chart: Some(chart),
            ..self.recorded(old, newest, &body)
        });
        Ok(())
    }

    /// Gives the record that an apply of Helm's revision would have left, but for its objects.
    fn recorded(&self, old: Record, slot: &Slot, body: &Body) -> Record {
        let mut sensitive = old.sensitive;
        sensitive.extend(body.extras().sensitive);
        Record {
            state: if slot.phase == Phase::Deployed {
                State::Applied
            } else {
                State::Applying
            },
            installed: self.history.0.iter().any(|slot| slot.phase.has_succeeded()),
            kept: old.kept,
            inputs: body.extras().inputs,
            sensitive,
            newest: Some(Newest::of(body)),
            helm: Some(HelmLink::to(slot)),
            ..Revision::stored(body).record_as(slot.number)
        }
    }

    /// Helm's history is gone. It was an uninstall, unless most of the members are still there.
    async fn after_helm_left(
        &self,
        cluster: &Cluster,
        record: &Record,
    ) -> Result<Record, Diagnostic> {
        let discovery = cluster.discovery().await?;
        let served = record.inventory.iter().filter_map(|entry| {
            Some((
                discovery.nearest(&entry.api_version, &entry.kind)?,
                entry.id(),
            ))
        });
        let served: Vec<_> = served.filter(|(_, id)| !kinds::holds_data(id)).collect();
        let sought = served.iter().map(|(resource, id)| (*resource, id));
        let found = read_each(cluster.client(), &self.release.id, sought).await?;
        let found = served.iter().filter_map(|(_, id)| found.get(id));
        let kept = found.clone().filter(|live| kinds::is_kept(live)).count();
        let running = found.filter(|live| !kinds::is_kept(live) && !kinds::is_terminating(live));
        let is_running = 2 * running.count() > served.len() - kept;
        let record = if is_running || record.state == State::Destroying {
            record.clone()
        } else {
            record.destroyed(record.inventory.clone(), record.kept.clone())
        };
        Ok(Record {
            helm: Some(HelmLink::default()),
            ..record
        })
    }
}

fn entries(release: &Release, discovery: &Discovery, items: &[Item]) -> Vec<Entry> {
    let members = items.iter().filter(|item| item.as_hook().is_none());
    let entry = |object: &Object| {
        let mut entry = Entry::new(object, kinds::stage(&object.id()) as u32);
        match discovery.nearest(object.api_version(), object.kind()) {
            Some(resource) if !resource.namespaced => entry.namespace.clear(),
            _ if entry.namespace.is_empty() => entry.namespace = release.namespace().into(),
            _ => {}
        }
        entry
    };
    let named = members
        .map(Item::object)
        .filter(|object| !object.name().is_empty());
    named.map(entry).collect()
}
