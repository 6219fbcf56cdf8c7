//! Says what a release is now, and forgets one.

use dunnage_cluster::{CONCURRENCY, Client, Discovery};
use dunnage_manifest::ObjectId;
use dunnage_syntax::{Code, Diagnostic, Subject};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::handle::Release;
use super::reconcile::Past;
use super::store::{self, ChartInfo, Entry, History, State, Stored, secret};
use crate::object::condition::{WaitCondition, observe_until};
use crate::object::read::read_each;
use crate::object::readiness::Readiness;
use crate::object::wait::{Waiting, diagnose_live};

#[derive(Clone, Serialize)]
pub struct Summary {
    pub name: String,
    pub namespace: String,
    pub revision: u64,
    pub state: State,
    pub objects: usize,
    /// The revision began at this time, in RFC 3339.
    pub updated: String,
    /// The server gave the revision's author this name.
    pub by: Option<String>,
    /// It is written as `chart` and `version`.
    #[serde(flatten, serialize_with = "name_and_version")]
    pub chart: Option<ChartInfo>,
    /// Whether an apply has succeeded since the release was created or destroyed.
    #[serde(skip)]
    pub is_installed: bool,
    #[serde(skip)]
    pub members: Vec<ObjectId>,
    /// The UID of the record.
    #[serde(skip)]
    pub uid: String,
}

pub struct Status {
    pub summary: Summary,
    pub members: Vec<MemberStatus>,
    /// These say why members are not ready.
    pub warnings: Vec<Diagnostic>,
}

pub struct MemberStatus {
    pub id: ObjectId,
    pub object: Subject,
    /// There is none if the object is missing, or has left the release.
    pub readiness: Option<Readiness>,
}

/// What is lost with a record.
pub struct Loss {
    /// Nothing will prune or destroy this many objects any more.
    pub objects: usize,
    pub has_generated_values: bool,
    pub delete_hooks: usize,
    /// Whether Helm keeps the release, with its history.
    pub is_shared: bool,
}

/// Gives the releases in a namespace, or in all of them. A record that cannot be opened is an error
/// in its place.
pub async fn list(
    client: &Client,
    namespace: Option<&str>,
) -> Result<Vec<Result<Summary, Diagnostic>>, Diagnostic> {
    let found = stream::iter(secret::list(client, namespace).await?).map(async |stored| {
        let stored = stored?;
        let release = Release::new(client.clone(), &stored.name, Some(&stored.namespace))?;
        summarise(&stored, &past(&release, &stored).await?).await
    });
    Ok(found.buffered(CONCURRENCY).collect().await)
}

pub async fn summary(release: &Release) -> Result<Option<Summary>, Diagnostic> {
    match store::load(release).await? {
        Some(stored) => summarise(&stored, &past(release, &stored).await?)
            .await
            .map(Some),
        None => Ok(None),
    }
}

pub async fn status(release: &Release) -> Result<Status, Diagnostic> {
    let (client, stored) = (
        &release.client,
        store::load(release)
            .await?
            .ok_or_else(|| release.not_found())?,
    );
    let discovery = Discovery::read(client).await?;
    let past = past(release, &stored).await?;
    let (release, record) = (
        &past.release,
        past.record.as_ref().unwrap_or(&stored.record),
    );
    let entries = record.inventory.iter();
    let entries: Vec<_> = entries
        .map(|entry| {
            (
                entry,
                entry.id(),
                discovery.nearest(&entry.api_version, &entry.kind),
            )
        })
        .collect();
    let found = read_each(
        client,
        &release.id,
        entries
            .iter()
            .filter_map(|(_, id, resource)| Some(((*resource)?, id))),
    )
    .await?;
    let redactor = record.redactor().with_secrets(found.values());
    let (mut members, mut unready) = (Vec::new(), Vec::new());
    for (entry, id, resource) in entries {
        let live = found.get(&id).filter(|live| release.id.has_marked(live));
        if live.is_none() && past.dropped.contains(&id) {
            continue;
        }
        let mut readiness = if let Some((resource, live)) = resource.zip(live) {
            let conditions = WaitCondition::annotated(live).unwrap_or_default();
            let state = observe_until(client, resource, live, conditions.as_deref()).await;
            if state != Readiness::Ready {
                unready.push((members.len(), (live, state.reason().to_owned())));
            }
            Some(state)
        } else if let Some(run) = &entry.run {
            run.has_succeeded(client, &id.namespace)
                .await
                .then_some(Readiness::Ready)
        } else {
            discovery
                .is_down(&entry.api_version)
                .then(|| Readiness::Pending("its API is not answering".into()))
        };
        if let Some(Readiness::Pending(reason) | Readiness::Failed(reason)) = &mut readiness {
            *reason = redactor.text(reason);
        }
        members.push(MemberStatus {
            id,
            object: entry.subject(),
            readiness,
        });
    }
    let (indices, unready): (Vec<usize>, Vec<_>) = unready.into_iter().unzip();
    let (summaries, warnings) = diagnose_live(client, &redactor, unready).await;
    for (index, summary) in indices.into_iter().zip(summaries) {
        if let Some(Readiness::Pending(reason) | Readiness::Failed(reason)) =
            &mut members[index].readiness
        {
            *reason = summary;
        }
    }
    Ok(Status {
        summary: summarise(&stored, &past).await?,
        warnings,
        members,
    })
}

/// Says what [`forget`] would lose. Nothing is known of a damaged record.
pub async fn loss(release: &Release) -> Result<Option<Loss>, Diagnostic> {
    secret::get(release)
        .await?
        .ok_or_else(|| release.not_found())?;
    Ok(
        forgettable(release, store::load(release).await)?.map(|Stored { record, .. }| Loss {
            objects: record.inventory.len(),
            has_generated_values: !record.generated().is_empty(),
            is_shared: record.helm.as_ref().is_some_and(|link| link.revision > 0),
            delete_hooks: record.chart.map_or(0, |chart| chart.delete_hooks.len()),
        }),
    )
}

/// Deletes the record, even a damaged one, and the revisions that are not Helm's. It leaves every
/// object as it is.
pub async fn forget(release: &Release, waiting: Waiting<'_>) -> Result<(), Diagnostic> {
    let stored = forgettable(release, store::load_unlocked(release, waiting).await)?;
    let record = secret::get(release)
        .await?
        .ok_or_else(|| release.not_found())?;
    History::erase(release, stored.map_or(0, |stored| stored.record.revision)).await?;
    Ok(secret::delete(&release.client, &record).await?)
}

/// Pulumi no longer needs a record once it has destroyed the chart.
fn forgettable(
    release: &Release,
    loaded: Result<Option<Stored>, Diagnostic>,
) -> Result<Option<Stored>, Diagnostic> {
    match loaded {
        Ok(Some(stored)) if stored.record.state != State::Destroyed => stored
            .record
            .check_is_ours(release.name())
            .map(|()| Some(stored)),
        Err(error) if error.code == Code::Record => Ok(None),
        loaded => loaded,
    }
}

fn name_and_version<S: Serializer>(chart: &Option<ChartInfo>, out: S) -> Result<S::Ok, S::Error> {
    let chart = chart.as_ref();
    out.collect_map([
        ("chart", chart.map(|chart| &chart.name)),
        ("version", chart.map(|chart| &chart.version)),
    ])
}

/// Only Helm changes a release behind its record, so no other needs its history read.
async fn past(release: &Release, stored: &Stored) -> Result<Past, Diagnostic> {
    let record = Some(&stored.record);
    match stored.record.helm {
        Some(_) => Past::observed(release, record).await,
        None => Ok(Past::apart(release, record, &History::default())),
    }
}

async fn summarise(stored: &Stored, past: &Past) -> Result<Summary, Diagnostic> {
    let record = past.record.as_ref().unwrap_or(&stored.record);
    // A Pulumi chart holds no lock between its steps.
    let has_failed = record.state == State::Applying
        && record.owner.is_none()
        && past.helm_operation.is_none()
        && !store::is_held(&past.release, stored).await?;
    let newest = record.newest.as_ref();
    let members = record.inventory.iter().map(Entry::id);
    let members: Vec<_> = members.filter(|id| !past.dropped.contains(id)).collect();
    let updated = Timestamp::from_second(newest.map_or(record.time, |newest| newest.time));
    Ok(Summary {
        name: stored.name.clone(),
        namespace: stored.namespace.clone(),
        uid: stored.uid.clone(),
        revision: record.revision,
        state: if has_failed {
            State::Failed
        } else {
            record.state
        },
        objects: members.len(),
        updated: updated.unwrap_or_default().to_string(),
        by: newest.and_then(|newest| newest.by.clone()),
        chart: newest.and_then(|newest| newest.chart.clone()),
        is_installed: record.installed,
        members,
    })
}
