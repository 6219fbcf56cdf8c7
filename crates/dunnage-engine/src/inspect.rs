//! What a release is now.

use dunnage_cluster::{Client, Discovery};
use dunnage_manifest::ObjectId;
use dunnage_syntax::{Code, Diagnostic, Subject};
use jiff::Timestamp;
use serde::Serialize;

use crate::readiness::{Readiness, observe};
use crate::record::{Stored, stored_in};
use crate::redact::Redactor;
use crate::{Observer, Patience, Release, State};

#[derive(Clone, Serialize)]
pub struct Summary {
    pub name: String,
    pub namespace: String,
    pub revision: u64,
    pub state: State,
    pub objects: usize,
    /// When the revision began, in RFC 3339.
    pub updated: String,
}

pub struct Status {
    pub summary: Summary,
    pub members: Vec<MemberStatus>,
}

pub struct MemberStatus {
    pub id: ObjectId,
    pub object: Subject,
    /// `None` if the object is missing, or has left the release.
    pub readiness: Option<Readiness>,
}

/// The releases in a namespace, or in all of them for "". A record that cannot be opened is an error in its place.
pub async fn list(
    client: &Client,
    namespace: &str,
) -> Result<Vec<Result<Summary, Diagnostic>>, Diagnostic> {
    Ok(stored_in(client, namespace)
        .await?
        .into_iter()
        .map(|stored| stored.map(|stored| summary(&stored)))
        .collect())
}

fn summary(
    Stored {
        name,
        namespace,
        record,
        ..
    }: &Stored,
) -> Summary {
    Summary {
        name: name.clone(),
        namespace: namespace.clone(),
        revision: record.revision,
        state: record.state,
        objects: record.inventory.len(),
        updated: Timestamp::from_second(record.time)
            .unwrap_or_default()
            .to_string(),
    }
}

impl Release {
    pub async fn summary(&self) -> Result<Option<Summary>, Diagnostic> {
        Ok(self.load().await?.as_ref().map(summary))
    }

    pub async fn status(&self) -> Result<Status, Diagnostic> {
        let stored = self.load().await?.ok_or_else(|| self.not_found())?;
        let discovery = Discovery::read(&self.client).await?;
        let entries: Vec<_> = stored
            .record
            .inventory
            .iter()
            .map(|entry| (entry, entry.id()))
            .collect();
        let served = entries
            .iter()
            .filter_map(|(it, id)| Some((discovery.nearest(&it.api_version, &it.kind)?, id)));
        let found = self.read(served.collect::<Vec<_>>()).await?;
        let redactor = Redactor::for_all(found.values());
        let mut members = Vec::new();
        for (entry, id) in entries {
            let mut readiness = match found.get(&id).filter(|live| self.is_label_on(live)) {
                Some(live) => Some(observe(&self.client, live).await),
                None => discovery
                    .is_down(&entry.api_version)
                    .then(|| Readiness::Pending("its API is not answering".into())),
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
            summary: summary(&stored),
            members,
        })
    }

    /// Deletes the record, even a damaged one, and leaves every object as it is.
    pub async fn forget(
        &self,
        patience: Patience,
        observer: Observer<'_>,
    ) -> Result<(), Diagnostic> {
        match self.load_unlocked(patience.timeout, observer).await {
            Err(error) if error.code != Code::Record => return Err(error),
            _ => {}
        }
        self.delete_record(
            &self
                .record_secret()
                .await?
                .ok_or_else(|| self.not_found())?,
        )
        .await
    }
}
