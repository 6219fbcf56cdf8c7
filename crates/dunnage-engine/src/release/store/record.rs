//! What is remembered about a release. Stored records must open in every later version: see
//! docs/record.md.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use dunnage_manifest::{Object, ObjectId, split_api_version};
use dunnage_render::{DeletePolicy, Generated, HookEvent};
use dunnage_syntax::{Code, Diagnostic, Node, Subject};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::body::{Body, ChartInfo};
use super::history::Slot;
use crate::object::digest::digest;
use crate::object::job::JobRun;
use crate::sensitive::{Pattern, Redactor};

pub(super) const FORMAT: u64 = 2;
/// This is a Secret's own limit.
const MAX_PACKED_BYTES: usize = 1 << 20;
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub revision: u64,
    /// The charts saw this number as the revision, where it is another, as after a rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendered_as: Option<u64>,
    /// A release that has stored no revision has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest: Option<Newest>,
    /// Only a release that is shared with Helm has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub helm: Option<HelmLink>,
    /// The cluster deletes the record once all these are gone. They are in the Secret's metadata.
    #[serde(skip)]
    pub owner_references: Vec<Node>,
    pub state: State,
    /// Whether an apply has succeeded since the release was created or destroyed.
    pub installed: bool,
    /// Whether the first revision took over from Helm, and so was rendered as an upgrade.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
    /// If the revision is a chart's install, this is a digest of the files and the values that it
    /// was rendered from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// When the revision began, in Unix seconds. A chart's `now` gives this.
    pub time: i64,
    /// All that the release may have put on the cluster.
    pub inventory: Vec<Entry>,
    /// These objects were left behind on purpose, and may need the generated values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Entry>,
    /// The sources had these gaps at the last apply that succeeded, so no member came from them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// This text in the members' fields was made from secret values. A later diff masks it on its
    /// old side.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub sensitive: BTreeSet<Pattern>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<ChartState>,
    /// Stands for the front end's resource that keeps this record, where the members are resources
    /// of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

/// What a plan and a list need of the newest revision, so that they do not read it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Newest {
    pub first_time: i64,
    pub time: i64,
    pub by: Option<String>,
    pub chart: Option<ChartInfo>,
    /// This is a digest of the user's values, if there are any.
    pub values: Option<String>,
    /// These are digests of its objects and notes, and of what they were rendered from. They are
    /// known only of our own revisions.
    pub contents: Option<String>,
    pub rendered_from: Option<String>,
}

/// The newest of Helm's Secrets that the record has taken in. Any other is Helm's own work.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HelmLink {
    /// It is 0 while there is no such Secret.
    pub revision: u64,
    pub uid: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// An apply is under way, or it failed or was stopped.
    #[default]
    Applying,
    Applied,
    /// An apply has not succeeded, and none is under way. A record has `Applying` for this.
    #[serde(skip_deserializing)]
    Failed,
    /// A destroy is under way, or it failed or was stopped.
    Destroying,
    /// Only protected data is left, or the generated values that it may need.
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
    /// Whether it is from a chart's `crds/`, and so is in no stored revision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_chart_crd: bool,
    /// The last run, if the object is a Job that removes itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<JobRun>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChartState {
    pub generated: Generated,
    /// This covers all the hooks of the last apply that succeeded.
    pub hooks_digest: String,
    /// The digest of each upgrade hook among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upgrade_hooks: Vec<String>,
    pub delete_hooks: Vec<StoredHook>,
    /// A Pulumi chart has no inventory to compare, so this stands for what it rendered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendered: Option<Fingerprint>,
    /// This stands for the same objects after the program's transformations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registered: Option<Fingerprint>,
}

/// Digests of a chart's objects.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub all: String,
    pub members: String,
    /// There is one for each hook that an upgrade or a destroy runs.
    pub hooks: Vec<String>,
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
    pub(super) fn pack(&self) -> Vec<u8> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        let json = serde_json::to_vec(self).expect("a record has only string keys");
        packer
            .write_all(&json)
            .and_then(|()| packer.finish())
            .expect("writing to memory cannot fail")
    }

    pub(crate) fn check_size(&self) -> Result<(), Diagnostic> {
        if self.pack().len() <= MAX_PACKED_BYTES {
            return Ok(());
        }
        let message = format!(
            "the release's record is past the limit of {} MiB",
            MAX_PACKED_BYTES >> 20
        );
        Err(Diagnostic::error(Code::Limit, message).help("split the release in two"))
    }

    /// Refuses a record that stands for a Pulumi chart. Changing it would lose what the stack still
    /// needs.
    pub(crate) fn check_is_ours(&self, name: &str) -> Result<(), Diagnostic> {
        if self.owner.is_none() {
            return Ok(());
        }
        let message = format!("release {name:?} belongs to a Pulumi stack");
        Err(Diagnostic::error(Code::NotOurs, message).help("change it or destroy it with Pulumi"))
    }

    pub(crate) fn redactor(&self) -> Redactor {
        Redactor::of_patterns(self.sensitive.clone())
    }

    pub(crate) fn generated(&self) -> Generated {
        self.chart
            .as_ref()
            .map(|chart| chart.generated.clone())
            .unwrap_or_default()
    }

    /// Adds the values of `older` that this record lacks. Until the old members are gone, they may
    /// need those.
    pub(crate) fn keep_generated_of(&mut self, older: Option<&Record>) {
        let mut generated = older.map(Record::generated).unwrap_or_default();
        generated.extend(self.generated());
        if !generated.is_empty() {
            self.chart.get_or_insert_default().generated = generated;
        }
    }

    /// What is left of this record after a destroy that leaves these objects behind.
    pub(crate) fn destroyed(&self, inventory: Vec<Entry>, kept: Vec<Entry>) -> Record {
        let chart = self.chart.as_ref().map(|_| ChartState {
            generated: self.generated(),
            ..ChartState::default()
        });
        Record {
            state: State::Destroyed,
            installed: false,
            rendered_as: None,
            newest: None,
            helm: self.helm.as_ref().map(|_| HelmLink::default()),
            inventory,
            kept,
            gaps: Vec::new(),
            sensitive: BTreeSet::new(),
            chart,
            ..self.clone()
        }
    }

    pub(crate) fn without_hooks(&self, event: HookEvent) -> Record {
        let mut record = self.clone();
        for hook in record
            .chart
            .iter_mut()
            .flat_map(|chart| &mut chart.delete_hooks)
        {
            hook.events.retain(|other| *other != event);
        }
        record
    }

    pub(super) fn unpack(packed: &[u8]) -> Option<Record> {
        let mut json = Vec::new();
        GzDecoder::new(packed)
            .take(MAX_UNPACKED_BYTES)
            .read_to_end(&mut json)
            .ok()?;
        serde_json::from_slice(&json).ok()
    }
}

impl Newest {
    pub(crate) fn of(body: &Body) -> Newest {
        let time = body.time().unwrap_or_default();
        Newest {
            first_time: body.first_time().unwrap_or(time).as_second(),
            time: time.as_second(),
            by: body.by(),
            chart: body.chart(),
            values: Newest::digest_of(body.values()),
            contents: None,
            rendered_from: None,
        }
    }

    pub(crate) fn digest_of(values: Node) -> Option<String> {
        (!values.entries().is_empty()).then(|| digest([&Object::new(values)]))
    }
}

impl HelmLink {
    pub(crate) fn to(slot: &Slot) -> HelmLink {
        HelmLink {
            revision: slot.number,
            uid: slot.uid.clone(),
        }
    }
}

impl Entry {
    pub(crate) fn new(object: &Object, wave: u32) -> Entry {
        let ObjectId {
            kind,
            namespace,
            name,
            ..
        } = object.id();
        Entry {
            api_version: object.api_version().into(),
            kind,
            namespace,
            name,
            wave,
            is_chart_crd: false,
            run: None,
        }
    }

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
