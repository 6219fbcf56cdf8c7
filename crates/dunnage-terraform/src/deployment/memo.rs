//! What the provider remembers of a release, and whether the cluster at hand is the release's.

use dunnage_engine::cluster::{Client, Cluster, Remembered};
use dunnage_engine::release::{self, Release, State, Summary};
use dunnage_syntax::{Diagnostic, Fallible};
use serde::{Deserialize, Serialize};

use super::disclosure::Undisclosed;
use crate::cty::Value;
use crate::provider::Call;

/// The private state. Stored memos must open in every later version.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memo {
    /// The identity of the release's cluster.
    pub cluster: Option<String>,
    /// The UID of the release's record, for a user who cannot read that identity.
    pub record: Option<String>,
    /// What the configuration has put on the cluster, which the next plan meets as old values.
    pub undisclosed: Undisclosed,
}

pub fn release_of(client: Client, value: &Value) -> Result<Release, Diagnostic> {
    let name = value.get("name").as_str().unwrap_or_default();
    Release::new(client, name, value.get("namespace").as_str())
}

/// A record that a destroy has left, for the sake of data that stays, is no release.
pub async fn living(release: &Release) -> Result<Option<Summary>, Diagnostic> {
    Ok(release::summary(release)
        .await?
        .filter(|summary| summary.state != State::Destroyed))
}

/// Whether the state is of another cluster, where the release then counts as absent.
pub async fn is_elsewhere(
    call: &Call<'_>,
    cluster: &Cluster,
    release: &Release,
    memo: &Memo,
) -> Fallible<bool> {
    let remembered = Remembered {
        cluster: memo.cluster.as_deref(),
        uid: memo.record.as_deref(),
    };
    let needs_record =
        memo.record.is_some() && (memo.cluster.is_none() || cluster.identity().await?.is_none());
    let found = if needs_record {
        living(release).await?
    } else {
        None
    };
    let (uid, what) = (
        found.as_ref().map(|summary| summary.uid.as_str()),
        format!("Release {}", release.name()),
    );
    let warning = cluster.check_identity(remembered, uid, what).await?;
    call.report(warning.clone());
    Ok(warning.is_some())
}
