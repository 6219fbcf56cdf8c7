//! Decides what becomes of the members that are no longer wanted.

use std::collections::{BTreeSet, HashSet};

use dunnage_cluster::{CONCURRENCY, Discovery, Error, Mode, Resource};
use dunnage_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};

use super::Hold;
use crate::record::{self, Entry};
use crate::wanted::Wanted;
use crate::write::Writer;
use crate::{Fallible, Goal, Release, kinds};

pub(crate) struct Removal {
    pub id: ObjectId,
    pub resource: Resource,
    pub live: Object,
    pub wave: u32,
    /// Whether it goes before any write, because it stands in the way of one.
    pub is_obstacle: bool,
}

#[derive(Default)]
pub(super) struct Pruning {
    /// In the order of deletion.
    pub removals: Vec<Removal>,
    pub held: Vec<(Entry, Hold)>,
}

/// Whether the webhook that stands in the way of a deletion is about to go itself.
pub(crate) fn is_by_removed_webhook(error: &Error, removals: &[Removal]) -> bool {
    error.refusal().is_some_and(|refusal| {
        removals
            .iter()
            .any(|it| kinds::declares_webhook_in(&it.live, &refusal.message))
    })
}

impl Release {
    pub(super) async fn prune(
        &self,
        discovery: &mut Discovery,
        inventory: &[Entry],
        wanted: &[Wanted],
        goal: &Goal,
    ) -> Fallible<Pruning> {
        let staying: HashSet<&ObjectId> = wanted.iter().map(|wanted| &wanted.id).collect();
        let leaving: Vec<(ObjectId, &Entry)> = inventory
            .iter()
            .map(|entry| (entry.id(), entry))
            .filter(|(id, _)| !staying.contains(id))
            .collect();
        // Taking a kind for gone would lose track of its objects, so the summary's word is not enough.
        let unserved = leaving
            .iter()
            .filter(|(_, it)| discovery.nearest(&it.api_version, &it.kind).is_none());
        let unserved: BTreeSet<&str> = unserved
            .map(|(_, entry)| entry.api_version.as_str())
            .collect();
        discovery
            .refresh(&self.client, unserved.into_iter())
            .await?;

        let mut pruning = Pruning::default();
        let mut readable = Vec::new();
        for (id, entry) in leaving {
            match discovery.nearest(&entry.api_version, &entry.kind) {
                _ if discovery.is_down(&entry.api_version) => {
                    pruning.held.push((entry.clone(), Hold::ApiDown))
                }
                Some(resource) => readable.push((resource, id, entry)),
                None => {}
            }
        }
        let needs_record = matches!(goal, Goal::Deploy(..)) || !pruning.held.is_empty();
        let mut found = self
            .read(readable.iter().map(|(resource, id, _)| (*resource, id)))
            .await?;
        for (resource, id, entry) in readable {
            let Some(live) = found.remove(&id).filter(|live| self.is_label_on(live)) else {
                continue;
            };
            let hold = match kinds::holds_data(&id) && !kinds::is_terminating(&live) {
                _ if kinds::is_kept(&live) => Some(Hold::KeepPolicy),
                true if needs_record && id == kinds::namespace_id(self.namespace()) => {
                    Some(Hold::Holds("the release's record".into()))
                }
                true if !goal.options().delete_data => Some(Hold::Data),
                true => self
                    .occupant(discovery, &live, wanted)
                    .await?
                    .map(Hold::Holds),
                false => None,
            };
            match hold {
                Some(hold) => pruning.held.push((entry.clone(), hold)),
                None => {
                    let resource = resource.clone();
                    pruning.removals.push(Removal {
                        id,
                        resource,
                        live,
                        wave: entry.wave,
                        is_obstacle: false,
                    });
                }
            }
        }
        pruning
            .removals
            .sort_by_key(|removal| std::cmp::Reverse(removal.wave));
        self.try_removing(&pruning.removals).await?;
        Ok(pruning)
    }

    async fn try_removing(&self, removals: &[Removal]) -> Fallible<()> {
        let writer = Writer {
            client: &self.client,
            force_conflicts: false,
        };
        let attempt =
            async |it: &Removal| writer.delete(&it.resource, &it.live, Mode::DryRun).await;
        let outcomes: Vec<_> = stream::iter(removals)
            .map(attempt)
            .buffered(CONCURRENCY)
            .collect()
            .await;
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

    /// Something that must stay, and that would go with a namespace or a CRD.
    async fn occupant(
        &self,
        discovery: &Discovery,
        holder: &Object,
        wanted: &[Wanted],
    ) -> Result<Option<String>, Error> {
        let id = holder.id();
        let (is_namespace, namespace) = (
            kinds::is_namespace(&id),
            if kinds::is_namespace(&id) {
                id.name.as_str()
            } else {
                ""
            },
        );
        let is_within = |resource: &Resource| {
            if is_namespace {
                resource.namespaced
            } else {
                kinds::crd_id(resource) == id
            }
        };
        if let Some(wanted) = wanted
            .iter()
            .find(|it| is_within(&it.resource) && (!is_namespace || it.id.namespace == namespace))
        {
            return Ok(Some(wanted.id.to_string()));
        }
        let search = async |resource: &Resource| match self
            .client
            .list(resource.list(namespace).metadata_only())
            .await
        {
            Ok(objects) => Ok(objects
                .iter()
                .find_map(|object| self.reason_to_stay(object))),
            // What the user may not list, or the cluster cannot, is beyond our knowing.
            Err(Error::Refused(_)) => Ok(None),
            Err(error) => Err(error),
        };
        let searches =
            stream::iter(discovery.listable().filter(|resource| is_within(resource))).map(search);
        let reasons: Vec<Option<String>> = searches.buffered(CONCURRENCY).try_collect().await?;
        Ok(reasons.into_iter().flatten().next())
    }

    fn reason_to_stay(&self, object: &Object) -> Option<String> {
        let is_other_record = record::is_any_record(object) && object.id() != self.record_id();
        if kinds::is_kept(object) {
            Some(format!(
                "{}, which has `helm.sh/resource-policy: keep`",
                object.id()
            ))
        } else {
            (is_other_record || self.is_anothers(object))
                .then(|| format!("{}, of another release", object.id()))
        }
    }
}
