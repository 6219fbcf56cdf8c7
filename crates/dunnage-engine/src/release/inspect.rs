//! Says what a release is now, and forgets one.

use dunnage_cluster::{Client, Discovery};
use dunnage_manifest::ObjectId;
use dunnage_syntax::{Code, Diagnostic, Subject};
use jiff::Timestamp;
use serde::Serialize;

use super::handle::Release;
use super::store::{self, State, Stored, secret};
use crate::object::read::read_members;
use crate::object::readiness::{Readiness, observe};
use crate::object::wait::Waiting;

#[derive(Clone, Serialize)]
pub struct Summary {
    pub name: String,
    pub namespace: String,
    pub revision: u64,
    pub state: State,
    pub objects: usize,
    /// The revision began at this time, in RFC 3339.
    pub updated: String,
    /// The UID of the record.
    #[serde(skip)]
    pub uid: String,
}

pub struct Status {
    pub summary: Summary,
    pub members: Vec<MemberStatus>,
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
}

/// Gives the releases in a namespace, or in all of them. A record that cannot be opened is an error
/// in its place.
pub async fn list(
    client: &Client,
    namespace: Option<&str>,
) -> Result<Vec<Result<Summary, Diagnostic>>, Diagnostic> {
    Ok(secret::list(client, namespace)
        .await?
        .into_iter()
        .map(|stored| stored.map(|stored| summarise(&stored)))
        .collect())
}

pub async fn summary(release: &Release) -> Result<Option<Summary>, Diagnostic> {
    Ok(store::load(release).await?.as_ref().map(summarise))
}

pub async fn status(release: &Release) -> Result<Status, Diagnostic> {
    let (client, stored) = (
        &release.client,
        store::load(release)
            .await?
            .ok_or_else(|| release.not_found())?,
    );
    let discovery = Discovery::read(client).await?;
    let entries = stored.record.inventory.iter();
    let entries: Vec<_> = entries
        .map(|entry| {
            (
                entry,
                entry.id(),
                discovery.nearest(&entry.api_version, &entry.kind),
            )
        })
        .collect();
    let found = read_members(
        client,
        &release.id,
        entries
            .iter()
            .filter_map(|(_, id, resource)| Some(((*resource)?, id))),
    )
    .await?;
    let redactor = stored.record.redactor().with_secrets(found.values());
    let mut members = Vec::new();
    for (entry, id, resource) in entries {
        let live = found.get(&id).filter(|live| release.id.has_labelled(live));
        let mut readiness = if let Some((resource, live)) = resource.zip(live) {
            Some(observe(client, resource, live).await)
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
    Ok(Status {
        summary: summarise(&stored),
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
            delete_hooks: record.chart.map_or(0, |chart| chart.delete_hooks.len()),
        }),
    )
}

/// Deletes the record, even a damaged one, and leaves every object as it is.
pub async fn forget(release: &Release, waiting: Waiting<'_>) -> Result<(), Diagnostic> {
    forgettable(release, store::load_unlocked(release, waiting).await)?;
    let record = secret::get(release)
        .await?
        .ok_or_else(|| release.not_found())?;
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

fn summarise(
    Stored {
        name,
        namespace,
        record,
        uid,
        ..
    }: &Stored,
) -> Summary {
    Summary {
        name: name.clone(),
        namespace: namespace.clone(),
        uid: uid.clone(),
        revision: record.revision,
        state: record.state,
        objects: record.inventory.len(),
        updated: Timestamp::from_second(record.time)
            .unwrap_or_default()
            .to_string(),
    }
}
