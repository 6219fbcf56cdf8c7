//! Decides whether an object that cannot be updated may be deleted and created anew. The deletion
//! must also pass [the gate](super::deletion).

use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::cause::Cause;
use crate::kinds::{self, RBAC, STORAGE};

/// Which objects the user lets us replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplacePolicy {
    /// Only those kinds are replaced whose objects are wholly in their manifests.
    Disposable,
    /// Any built-in kind that holds no data is replaced. A custom object may stand for a database.
    Stateless,
    /// The user has allowed it for this very object.
    Allowed,
}

impl ReplacePolicy {
    pub fn permits(self, live: &Object) -> bool {
        match self {
            ReplacePolicy::Disposable => is_disposable(live),
            ReplacePolicy::Stateless => {
                !kinds::holds_data(&live.id()) && !kinds::is_custom(live.api_version())
            }
            ReplacePolicy::Allowed => true,
        }
    }

    /// Decides for an object that is a resource of its own, whose deletion the gate does not judge
    /// by its marks. One that asks to be kept is replaced only at the user's word.
    pub(crate) fn permits_resource(self, live: &Object) -> bool {
        self.permits(live) && (self == ReplacePolicy::Allowed || !kinds::is_kept(live))
    }

    /// Whether a refused update is a case for replacement. A webhook or a CEL rule may word
    /// immutability in any way, so the user's word is enough.
    pub(crate) fn applies_to(self, cause: Cause) -> bool {
        cause == Cause::Immutable
            || (self == ReplacePolicy::Allowed && cause.is_verdict() && !cause.is_clash())
    }
}

fn is_disposable(live: &Object) -> bool {
    match (live.group(), live.kind()) {
        (RBAC, "RoleBinding" | "ClusterRoleBinding")
        | ("batch", "Job")
        | (STORAGE, "StorageClass") => true,
        ("", "ConfigMap" | "Secret") => {
            live.root.get("immutable").and_then(Node::as_bool) == Some(true)
        }
        _ => false,
    }
}

/// Foresees, where the server cannot be asked, whether an object would be replaced unasked in going
/// from one manifest to the other. An unknown value counts as a change.
pub fn is_replacement_likely(old: &Object, new: &Object) -> bool {
    if !is_disposable(old) {
        return false;
    }
    let immutable: &[&[&str]] = match old.kind() {
        "Job" => &[
            &["spec", "template"],
            &["spec", "selector"],
            &["spec", "completions"],
            &["spec", "completionMode"],
        ],
        "StorageClass" => &[
            &["provisioner"],
            &["parameters"],
            &["reclaimPolicy"],
            &["volumeBindingMode"],
        ],
        "ConfigMap" | "Secret" => &[
            &["data"],
            &["binaryData"],
            &["stringData"],
            &["immutable"],
            &["type"],
        ],
        _ => &[&["roleRef"]],
    };
    immutable
        .iter()
        .any(|keys| new.root.is_unknown_at(keys) || old.root.at(keys) != new.root.at(keys))
}

#[cfg(test)]
mod tests {
    use super::ReplacePolicy::{Allowed, Disposable, Stateless};
    use super::*;
    use crate::testing::sample;

    #[test]
    fn each_policy_permits_more_than_the_last() {
        for (kind, rest, expected) in [
            ("Job", "", [true, true, true]),
            ("RoleBinding", "", [true, true, true]),
            ("Secret", "immutable: true", [true, true, true]),
            ("Secret", "", [false, true, true]),
            ("Deployment", "", [false, true, true]),
            ("PersistentVolumeClaim", "", [false, false, true]),
            ("CustomResourceDefinition", "", [false, false, true]),
            ("Hat", "", [false, false, true]),
        ] {
            let live = sample(kind, "", rest);
            assert_eq!(
                [Disposable, Stateless, Allowed].map(|policy| policy.permits(&live)),
                expected,
                "{kind} {rest}"
            );
        }
    }

    #[test]
    fn only_a_verdict_calls_for_a_replacement() {
        for (cause, unasked, asked) in [
            (Cause::Immutable, true, true),
            (Cause::Denied, false, true),
            (Cause::Allocated, false, false),
            (Cause::NoPermission, false, false),
            (Cause::WebhookUnreachable, false, false),
            (Cause::ServerError, false, false),
        ] {
            assert_eq!(
                [Disposable, Allowed].map(|policy| policy.applies_to(cause)),
                [unasked, asked],
                "{cause:?}"
            );
        }
    }
}
