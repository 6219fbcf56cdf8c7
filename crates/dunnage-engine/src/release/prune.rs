//! Finds the members that are no longer desired, and asks the gate about each.

use std::collections::{BTreeSet, HashSet};

use dunnage_cluster::{CONCURRENCY, Error, Mode};
use dunnage_manifest::ObjectId;
use dunnage_syntax::Fallible;
use futures::{StreamExt, TryStreamExt, stream};

use super::store::Entry;
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::deletion::{Deletion, Gate, Purpose, RetainReason};
use crate::object::marks::ReleaseId;
use crate::object::read::read_each;

#[derive(Clone)]
pub(super) struct Removal {
    pub id: ObjectId,
    pub deletion: Deletion,
    pub wave: u32,
}

#[derive(Default)]
pub(super) struct Pruning {
    /// These are in the order of deletion.
    pub removals: Vec<Removal>,
    pub retained: Vec<(Entry, RetainReason)>,
}

/// Whether the release goes on after its members are pruned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Afterwards {
    Deployed,
    Destroyed,
}

impl Afterwards {
    /// Whether a retained object stays in the inventory, so that a later run may delete it.
    pub(super) fn remembers(self, reason: &RetainReason) -> bool {
        match reason {
            RetainReason::KeepPolicy | RetainReason::NotOurs => false,
            RetainReason::ProtectedDependent(_) => self == Afterwards::Deployed,
            RetainReason::Data { .. }
            | RetainReason::HoldsRecord
            | RetainReason::Unreadable(_)
            | RetainReason::ApiDown => true,
        }
    }
}

pub(super) async fn prune(
    cluster: &Cluster,
    release: &ReleaseId,
    gate: &Gate<'_>,
    inventory: &[Entry],
    staying: &HashSet<ObjectId>,
    afterwards: Afterwards,
) -> Fallible<Pruning> {
    let leaving: Vec<(ObjectId, &Entry)> = inventory
        .iter()
        .map(|entry| (entry.id(), entry))
        .filter(|(id, _)| !staying.contains(id))
        .collect();
    // Taking a kind for gone would lose track of its objects, so the summary's word is not enough.
    let discovery = cluster.discovery().await?;
    let unserved = leaving
        .iter()
        .filter(|(_, entry)| discovery.nearest(&entry.api_version, &entry.kind).is_none());
    let discovery = cluster
        .refresh(
            unserved
                .map(|(_, entry)| entry.api_version.as_str())
                .collect::<BTreeSet<_>>(),
        )
        .await?;

    let mut pruning = Pruning::default();
    let mut readable = Vec::new();
    for (id, entry) in leaving {
        if discovery.is_down(&entry.api_version) {
            pruning
                .retained
                .push((entry.clone(), RetainReason::ApiDown));
        } else if let Some(resource) = discovery.nearest(&entry.api_version, &entry.kind) {
            readable.push((resource, id, entry));
        }
    }
    let mut found = read_each(
        cluster.client(),
        release,
        readable.iter().map(|(resource, id, _)| (*resource, id)),
    )
    .await?;
    let members = readable.into_iter().filter_map(|(resource, id, entry)| {
        Some((
            resource,
            found.remove(&id).filter(|live| release.has_marked(live))?,
            entry,
        ))
    });
    let asked = stream::iter(members).map(async |(resource, live, entry)| {
        let holds_record =
            afterwards == Afterwards::Deployed && live.id() == release.namespace_id();
        if holds_record && !kinds::is_kept(&live) {
            return Ok((entry, Err(RetainReason::HoldsRecord)));
        }
        gate.ask(resource, &live, Purpose::Prune)
            .await
            .map(|verdict| (entry, verdict))
    });
    for (entry, verdict) in asked.buffered(CONCURRENCY).try_collect::<Vec<_>>().await? {
        match verdict {
            Ok(deletion) => pruning.removals.push(Removal {
                id: entry.id(),
                deletion,
                wave: entry.wave,
            }),
            Err(reason) => pruning.retained.push((entry.clone(), reason)),
        }
    }
    pruning
        .removals
        .sort_by_key(|removal| std::cmp::Reverse(removal.wave));
    // A destroy that must leave something for later still needs the record.
    if pruning
        .retained
        .iter()
        .any(|(_, reason)| afterwards.remembers(reason))
    {
        pruning.spare_records_namespace(release);
    }
    dry_run(cluster, &pruning.removals).await?;
    Ok(pruning)
}

impl Pruning {
    pub(super) fn spare_records_namespace(&mut self, release: &ReleaseId) {
        let spared = self
            .removals
            .extract_if(.., |removal| removal.id == release.namespace_id());
        self.retained.extend(spared.map(|removal| {
            (
                Entry::new(removal.deletion.live(), removal.wave),
                RetainReason::HoldsRecord,
            )
        }));
    }
}

/// Whether the webhook that stands in the way of a deletion is about to go itself.
pub(super) fn is_by_removed_webhook(error: &Error, removals: &[Removal]) -> bool {
    let Some(refusal) = error.refusal() else {
        return false;
    };
    removals
        .iter()
        .any(|removal| kinds::declares_webhook_in(removal.deletion.live(), &refusal.message))
}

async fn dry_run(cluster: &Cluster, removals: &[Removal]) -> Fallible<()> {
    let attempts =
        stream::iter(removals).map(|removal| removal.deletion.send(cluster.client(), Mode::DryRun));
    let outcomes: Vec<_> = attempts.buffered(CONCURRENCY).collect().await;
    let errors = outcomes
        .into_iter()
        .filter_map(Result::err)
        .filter(|error| !is_by_removed_webhook(error, removals));
    let errors: Vec<_> = errors.map(Into::into).collect();
    if errors.is_empty() {
        Ok(())
    } else {
        Err(errors)
    }
}
