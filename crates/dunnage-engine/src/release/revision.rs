//! Decides which revision of a release is rendered. It sends no request.
//!
//! The recorded revision is rendered again just as it was, so the result differs from the cluster
//! only if something else has changed. Only then is there a next revision.

use dunnage_render::{ApiVersions, Generated, HookEvent, ReleaseContext, Reused, UnusedValues};
use jiff::Timestamp;

use super::store::{Body, Record, Rendering, State};
use crate::cluster::ClusterView;

/// What a chart sees of its release's history.
#[derive(Clone)]
pub(crate) struct Revision {
    pub number: u64,
    /// The history has used the numbers up to this one.
    pub latest: u64,
    pub is_install: bool,
    /// The revision began at this Unix time.
    pub time: i64,
    pub generated: Generated,
    /// Whether an apply had succeeded before this one began.
    pub is_installed: bool,
    /// Whether it restores a stored revision.
    pub is_rollback: bool,
    pub reused: Option<Reused>,
}

/// What came of rendering the recorded revision again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finding {
    Unchanged,
    Changed,
    /// The objects are taken over from a Helm release that is at this revision.
    AdoptsHelm(u64),
}

/// What was deployed before a revision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Predecessor {
    /// The release did not exist.
    None,
    Stored,
    /// No revision has succeeded, or the one that did was never stored.
    Unknown,
}

impl Revision {
    /// Gives the recorded revision, or the first one if the release has none. Generated values
    /// outlive a destroy.
    pub(crate) fn recorded(record: Option<&Record>, now: i64) -> Revision {
        let generated = record.map(Record::generated).unwrap_or_default();
        let first = Revision {
            number: 1,
            latest: 0,
            is_install: true,
            time: now,
            generated,
            is_installed: false,
            is_rollback: false,
            reused: None,
        };
        let Some(record) = record.filter(|record| record.state != State::Destroyed) else {
            return first;
        };
        let number = record.rendered_as.unwrap_or(record.revision).max(1);
        Revision {
            number,
            latest: record.revision,
            is_install: !record.installed || (number == 1 && !record.adopted),
            time: record.time,
            is_installed: record.installed,
            ..first
        }
    }

    /// Gives what the charts of a stored revision saw.
    pub(crate) fn stored(body: &Body) -> Revision {
        let rendering = body.rendering();
        Revision {
            number: rendering.revision,
            is_install: rendering.is_install,
            is_installed: true,
            ..Revision::recorded(None, rendering.time)
        }
    }

    pub(crate) fn rendering(&self) -> Rendering {
        Rendering {
            revision: self.number,
            is_install: self.is_install,
            time: self.time,
        }
    }

    /// Gives the events of the hooks that go before and after its objects.
    pub(crate) fn hook_events(&self) -> [HookEvent; 2] {
        if self.is_rollback {
            [HookEvent::PreRollback, HookEvent::PostRollback]
        } else {
            hook_events(self.is_installed)
        }
    }

    /// Gives the revision to render next, if this one will not do. `drawn` holds the values that
    /// its render used.
    pub(crate) fn successor(
        &self,
        finding: Finding,
        drawn: &Generated,
        now: i64,
    ) -> Option<Revision> {
        let number = match (finding, self.is_installed) {
            // An install stays the first revision until it succeeds.
            (Finding::Unchanged, _) | (Finding::Changed, false) => return None,
            // Names that hold the revision must come out as Helm left them.
            (Finding::AdoptsHelm(number), false) => number,
            (_, true) => self.latest.max(1) + 1,
        };
        let mut generated = self.generated.clone();
        generated.extend(drawn.clone());
        Some(Revision {
            number,
            is_install: false,
            time: now,
            generated,
            is_installed: true,
            ..self.clone()
        })
    }

    /// The record of the revision once it has succeeded, as far as the revision alone says.
    pub(crate) fn record(&self) -> Record {
        self.record_as(self.number)
    }

    /// Like [`Revision::record`], under this number in the history.
    pub(crate) fn record_as(&self, number: u64) -> Record {
        let adopted = self.number == 1 && !self.is_install;
        Record {
            revision: number,
            rendered_as: Some(self.number).filter(|own| *own != number),
            state: State::Applied,
            installed: true,
            adopted,
            time: self.time,
            ..Record::default()
        }
    }

    /// What a chart is rendered with. With no `cluster`, it sees Helm's defaults.
    pub(crate) fn context<'a>(
        &self,
        name: &str,
        namespace: &str,
        cluster: Option<&'a ClusterView>,
    ) -> ReleaseContext<'a> {
        ReleaseContext {
            name: name.into(),
            namespace: namespace.into(),
            revision: self.number,
            unused_values: UnusedValues::Find,
            is_install: self.is_install,
            now: Timestamp::from_second(self.time).unwrap_or_default(),
            kube_version: cluster.map(ClusterView::kube_version),
            api_versions: match cluster {
                Some(cluster) => ApiVersions::Exactly(cluster.api_versions()),
                None => ApiVersions::DefaultsAnd(Vec::new()),
            },
            cluster: cluster.map(|cluster| cluster as _),
            generated: self.generated.clone(),
        }
    }
}

/// Gives the events of the hooks that go before and after an apply's objects.
pub(crate) fn hook_events(is_installed: bool) -> [HookEvent; 2] {
    if is_installed {
        [HookEvent::PreUpgrade, HookEvent::PostUpgrade]
    } else {
        [HookEvent::PreInstall, HookEvent::PostInstall]
    }
}

#[cfg(test)]
mod tests {
    use super::Finding::{AdoptsHelm, Changed, Unchanged};
    use super::State::{Applied, Applying, Destroyed};
    use super::*;

    const THEN: i64 = 100;
    const NOW: i64 = 200;

    fn record(revision: u64, state: State, installed: bool) -> Option<Record> {
        Some(Record {
            revision,
            state,
            installed,
            time: THEN,
            ..Record::default()
        })
    }

    #[test]
    fn the_revision_follows_from_the_record_and_the_finding() {
        let adopted = record(1, Applied, true).map(|record| Record {
            adopted: true,
            ..record
        });
        let rolled_back = || {
            record(7, Applied, true).map(|record| Record {
                rendered_as: Some(1),
                ..record
            })
        };
        for (story, record, finding, expected) in [
            ("a first apply", None, Changed, (1, true, NOW)),
            (
                "a failed install",
                record(1, Applying, false),
                Changed,
                (1, true, THEN),
            ),
            (
                "a settled install",
                record(1, Applied, true),
                Unchanged,
                (1, true, THEN),
            ),
            (
                "a first upgrade",
                record(1, Applied, true),
                Changed,
                (2, false, NOW),
            ),
            (
                "a settled upgrade",
                record(7, Applied, true),
                Unchanged,
                (7, false, THEN),
            ),
            (
                "a failed upgrade",
                record(7, Applying, true),
                Changed,
                (8, false, NOW),
            ),
            (
                "a settled rollback",
                rolled_back(),
                Unchanged,
                (1, true, THEN),
            ),
            (
                "an upgrade after a rollback",
                rolled_back(),
                Changed,
                (8, false, NOW),
            ),
            (
                "a reinstall",
                record(7, Destroyed, false),
                Changed,
                (1, true, NOW),
            ),
            ("an adoption", None, AdoptsHelm(4), (4, false, NOW)),
            ("a settled adoption", adopted, Unchanged, (1, false, THEN)),
            (
                "a later adoption",
                record(7, Applied, true),
                AdoptsHelm(4),
                (8, false, NOW),
            ),
        ] {
            let recorded = Revision::recorded(record.as_ref(), NOW);
            let chosen = recorded
                .successor(finding, &Generated::default(), NOW)
                .unwrap_or(recorded);
            assert_eq!(
                (chosen.number, chosen.is_install, chosen.time),
                expected,
                "{story}"
            );
            let again = Revision::recorded(Some(&chosen.record()), NOW + 1);
            assert_eq!(
                (again.number, again.is_install, again.time),
                expected,
                "{story}, read back"
            );
        }
    }
}
