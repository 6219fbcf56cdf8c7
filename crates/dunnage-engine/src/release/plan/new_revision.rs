//! Decides whether an apply adds a revision to the history, and what that holds. It sends no
//! request.

use jiff::Timestamp;

use crate::release::desired::DesiredState;
use crate::release::handle::Release;
use crate::release::options::{HistoryMax, Options};
use crate::release::revision::Predecessor;
use crate::release::store::{
    Contents, Extras, Heading, History, Newest, Phase, Record, State, Store,
};
use crate::sensitive::Pattern;

pub(in crate::release) struct NewRevision {
    pub heading: Heading,
    pub contents: Contents,
    pub extras: Extras,
    pub store: Store,
    /// It has this phase until the apply ends.
    pub pending: Phase,
    /// It gets this description if the apply succeeds.
    pub description: String,
    /// Whether its objects are deployed already.
    pub is_in_place: bool,
    pub history_max: HistoryMax,
    pub predecessor: Predecessor,
    digest: String,
    rendered_from: Option<String>,
}

impl NewRevision {
    pub(super) fn plan(
        release: &Release,
        record: Option<&Record>,
        history: &History,
        options: &Options,
        desired: &DesiredState,
        has_changes: bool,
    ) -> Option<NewRevision> {
        let (revision, contents) = (&desired.revision, &desired.contents);
        let settled = record.filter(|record| !has_changes && record.state == State::Applied);
        let is_alike = |newest: &Newest| {
            // A chart's lookups may render the same sources otherwise, with nothing to change.
            let is_edited = newest.rendered_from != desired.rendered_from
                && (newest.contents.as_ref()).is_some_and(|digest| *digest != desired.digest());
            desired.repeats(newest)
                && !is_edited
                && (history.0.last()).is_some_and(|slot| slot.phase == Phase::Deployed)
        };
        let number = match settled {
            // The deployed revision was never stored, or its Secret has been deleted.
            Some(record) if history.newest_number() < record.revision => record.revision,
            Some(record) if record.newest.as_ref().is_some_and(is_alike) => return None,
            _ => revision.number.max(revision.latest + 1),
        };
        let (pending, description) = match contents {
            Contents::Stored(body) => (
                Phase::PendingRollback,
                format!("Rollback to {}", body.number()),
            ),
            _ if revision.is_install && !revision.is_installed || number == 1 => {
                (Phase::PendingInstall, "Install complete".into())
            }
            _ => (Phase::PendingUpgrade, "Upgrade complete".into()),
        };
        let time = Timestamp::now().as_second();
        let before = record.and_then(|record| record.newest.as_ref());
        Some(NewRevision {
            heading: Heading {
                number,
                first_time: before.map_or(time, |newest| newest.first_time),
                time,
            },
            contents: contents.clone(),
            extras: extras(options, desired),
            store: if desired.is_for_helm(release) {
                Store::Helm
            } else {
                Store::Own
            },
            pending,
            description: options.description.clone().unwrap_or(description),
            is_in_place: settled.is_some(),
            history_max: options.history_max,
            predecessor: match record.filter(|record| record.state != State::Destroyed) {
                None => Predecessor::None,
                Some(record) if record.newest.is_some() && history.has_deployed() => {
                    Predecessor::Stored
                }
                Some(_) => Predecessor::Unknown,
            },
            digest: desired.digest(),
            rendered_from: desired.rendered_from.clone(),
        })
    }

    /// The author is added once the server has named it.
    pub(super) fn newest(&self) -> Newest {
        Newest {
            first_time: self.heading.first_time,
            time: self.heading.time,
            by: None,
            chart: self.contents.chart(),
            values: Newest::digest_of(self.contents.values()),
            contents: Some(self.digest.clone()),
            rendered_from: self.rendered_from.clone(),
        }
    }
}

fn extras(options: &Options, desired: &DesiredState) -> Extras {
    let mut sensitive = Pattern::to_store(&desired.sensitive.iter().cloned().collect());
    sensitive.extend(desired.stored_secrets.clone());
    let generated = desired.generated.as_ref().map(|generated| {
        let used = generated
            .values()
            .iter()
            .filter(|value| value.unused_since.is_none());
        generated.followed_by(used.cloned().collect())
    });
    Extras {
        rendering: Some(desired.revision.rendering()),
        restores_helms: matches!(&desired.contents, Contents::Stored(body) if body.is_helms_render()),
        generated,
        inputs: desired.inputs.clone(),
        sensitive,
        skips_hooks: options.no_hooks,
        secret_values: desired.secret_values.clone(),
        ignore_fields: options
            .ignore_fields
            .iter()
            .map(ToString::to_string)
            .collect(),
        ..Extras::default()
    }
}
