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
    pub force_conflicts: bool,
    pub delete_data: bool,
    pub create_namespace: bool,
    pub no_hooks: bool,
    /// The charts' random values are drawn anew.
    pub regenerate: bool,
    pub replace: Vec<Selector>,
    pub ignore_fields: Vec<IgnoreRule>,
}

#[derive(Clone, Copy, Debug)]
pub struct WaitOptions {
    /// Whether to wait for objects to be ready. Hooks, CRDs and declared dependencies are always
    /// waited for.
    pub wait: bool,
    pub timeout: Duration,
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
