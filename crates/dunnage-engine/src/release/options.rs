use std::num::NonZeroUsize;
use std::time::Duration;

use dunnage_manifest::ObjectId;

use crate::object::deletion::DataPolicy;
use crate::object::fields::IgnoreRule;
use crate::object::replace::ReplacePolicy;
use crate::object::selector::Selector;

/// What the user allows a plan to do.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub adopt: bool,
    /// Helm's release of the same name may be taken over, and no other object.
    pub adopt_helm_release: bool,
    pub force_conflicts: bool,
    pub delete_data: bool,
    /// What came from a chart's `crds/` is never deleted, as under Helm.
    pub keep_chart_crds: bool,
    /// A source may give no objects.
    pub allow_empty: bool,
    pub create_namespace: bool,
    pub no_hooks: bool,
    /// The objects that a failed upgrade has created are deleted.
    pub cleanup_on_failure: bool,
    /// The charts' random values are drawn anew.
    pub regenerate: bool,
    pub replace: Vec<Selector>,
    pub ignore_fields: Vec<IgnoreRule>,
    pub values: ValuesPolicy,
    pub history_max: HistoryMax,
    /// The history shows this for the revision.
    pub description: Option<String>,
    /// A revision is made, and its hooks run, though nothing else changes.
    pub force_revision: bool,
    pub wait_kinds: WaitKinds,
    /// As in Helm 3, each hook and each wait has the whole timeout, a selector keeps the keys that
    /// others have added, an upgrade adds no key for a null, and a Job that has removed itself
    /// needs no upgrade.
    pub follows_helm_3: bool,
}

/// Which of the members are waited for. Hooks always are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WaitKinds {
    #[default]
    All,
    /// Those that Helm 3 waits for under `--wait`.
    Helms,
    HelmsAndJobs,
}

impl WaitKinds {
    pub(super) fn covers(self, id: &ObjectId) -> bool {
        match (&*id.group, &*id.kind) {
            ("", "Pod" | "ReplicationController" | "PersistentVolumeClaim" | "Service")
            | ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
            | ("apiextensions.k8s.io", "CustomResourceDefinition") => true,
            ("batch", "Job") => self != WaitKinds::Helms,
            _ => self == WaitKinds::All,
        }
    }
}

/// What becomes of the values of the deployed revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ValuesPolicy {
    /// Only the given values count.
    #[default]
    Reset,
    /// They lie under the given ones.
    Reuse,
    /// As under Helm's `--reuse-values`, that revision's defaults also replace the chart's.
    ReuseWithDefaults,
    /// Only the given values count, and giving none where there were some is an error.
    Required,
}

impl ValuesPolicy {
    pub fn reuses(self) -> bool {
        matches!(self, ValuesPolicy::Reuse | ValuesPolicy::ReuseWithDefaults)
    }
}

/// How many revisions are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HistoryMax(Option<NonZeroUsize>);

impl HistoryMax {
    pub const USUAL: usize = 10;

    /// As in Helm, 0 is no limit.
    pub fn new(count: usize) -> HistoryMax {
        HistoryMax(NonZeroUsize::new(count))
    }

    pub(super) fn surplus(self, revisions: usize) -> usize {
        self.0
            .map_or(0, |most| revisions.saturating_sub(most.get()))
    }
}

impl Default for HistoryMax {
    fn default() -> HistoryMax {
        HistoryMax::new(HistoryMax::USUAL)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct WaitOptions {
    /// Whether to wait for objects to be ready. Hooks, CRDs and declared dependencies are always
    /// waited for.
    pub wait: bool,
    pub timeout: Duration,
    /// Whether a wait fails on a Pod that is stuck, though something else might yet mend it.
    pub fail_fast: bool,
}

impl Options {
    pub(super) fn data_policy(&self) -> DataPolicy {
        if self.delete_data {
            DataPolicy::Delete
        } else {
            DataPolicy::Protect
        }
    }

    pub(super) fn replace_policy(&self, id: &ObjectId) -> ReplacePolicy {
        if self.replace.iter().any(|selector| selector.matches(id)) {
            ReplacePolicy::Allowed
        } else {
            ReplacePolicy::Disposable
        }
    }
}
