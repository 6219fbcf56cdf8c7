//! What is remembered about a release. Stored records must open in every later version: see docs/record.md.

mod lock;
mod store;

use std::io::{Read, Write};

use dunnage_manifest::{ObjectId, split_api_version};
use dunnage_render::{DeletePolicy, Generated, HookEvent};
use dunnage_syntax::Subject;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
pub(crate) use lock::Lock;
use serde::{Deserialize, Serialize};
pub(crate) use store::{Stored, find_release, is_any_record, stored_in};

pub(crate) const FORMAT: u64 = 1;
/// A Secret's own limit.
pub(crate) const MAX_PACKED_BYTES: usize = 1 << 20;
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub revision: u64,
    pub state: State,
    /// Whether an apply has succeeded since the release was created or destroyed.
    pub installed: bool,
    /// When the revision began, in Unix seconds. A chart's `now` gives this.
    pub time: i64,
    /// All that the release may have put on the cluster.
    pub inventory: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<ChartState>,
    /// Stands for the front end's resource that keeps this record, where the members are resources of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// An apply is under way, or it failed or was stopped.
    #[default]
    Applying,
    Applied,
    /// A destroy is under way, or it failed or was stopped.
    Destroying,
    /// Only protected data is left.
    Destroyed,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    /// Later waves are deleted first.
    pub wave: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChartState {
    pub generated: Generated,
    /// Of the hooks at the last apply that succeeded.
    pub hooks_digest: String,
    pub delete_hooks: Vec<StoredHook>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredHook {
    /// The object, as JSON.
    pub manifest: String,
    pub events: Vec<HookEvent>,
    pub weight: i64,
    pub delete_policies: Vec<DeletePolicy>,
}

impl Record {
    pub(crate) fn pack(&self) -> Vec<u8> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        let json = serde_json::to_vec(self).expect("a record has only string keys");
        packer
            .write_all(&json)
            .and_then(|()| packer.finish())
            .expect("writing to memory cannot fail")
    }

    pub(crate) fn without_hooks(&self, event: HookEvent) -> Record {
        let mut record = self.clone();
        let hooks = record
            .chart
            .iter_mut()
            .flat_map(|chart| &mut chart.delete_hooks);
        hooks.for_each(|hook| hook.events.retain(|other| *other != event));
        record
    }

    fn unpack(packed: &[u8]) -> Option<Record> {
        let mut json = Vec::new();
        GzDecoder::new(packed)
            .take(MAX_UNPACKED_BYTES)
            .read_to_end(&mut json)
            .ok()?;
        serde_json::from_slice(&json).ok()
    }
}

impl Entry {
    pub(crate) fn id(&self) -> ObjectId {
        ObjectId::new(
            split_api_version(&self.api_version).0,
            &self.kind,
            &self.namespace,
            &self.name,
        )
    }

    pub(crate) fn subject(&self) -> Subject {
        let namespace = Some(self.namespace.clone()).filter(|namespace| !namespace.is_empty());
        Subject {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            namespace,
            name: self.name.clone(),
        }
    }
}
