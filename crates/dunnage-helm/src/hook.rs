use dunnage_manifest::Object;
use serde::{Deserialize, Serialize};

/// An object with a `helm.sh/hook` annotation.
#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    pub object: Object,
    pub events: Vec<HookEvent>,
    pub weight: i64,
    /// Never empty: Helm's default is `before-hook-creation`.
    pub delete_policies: Vec<DeletePolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookEvent {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
    PreRollback,
    PostRollback,
    #[serde(alias = "test-success")]
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeletePolicy {
    BeforeHookCreation,
    HookSucceeded,
    HookFailed,
}
