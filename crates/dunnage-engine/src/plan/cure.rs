//! Which other changes may turn the server's refusal into consent. It errs towards few: a refusal with no cure
//! stops the apply before anything is written.

use dunnage_cluster::Refusal;
use dunnage_manifest::{Object, ObjectId};

use crate::kinds::{self, ADMISSION, RBAC};
use crate::wanted::Wanted;

/// Whether creating, changing or deleting `other` may cure the refusal of `refused`.
pub(super) fn may_cure(other: &Object, id: &ObjectId, refused: &Wanted, refusal: &Refusal) -> bool {
    if refusal.lacks_permission() || *id == refused.id {
        return false;
    }
    let message = refusal.message.as_str();
    let is_alongside = id.namespace == refused.id.namespace;
    let is_named = ['"', '\'']
        .iter()
        .any(|quote| message.contains(&format!("{quote}{}{quote}", id.name)));
    match (id.group.as_str(), id.kind.as_str()) {
        _ if refusal.is_webhook_failure() && serves_webhook(id, message) => true,
        _ if kinds::is_webhook_configuration(id) => kinds::declares_webhook_in(other, message),
        _ if kinds::is_crd(id) => *id == kinds::crd_id(&refused.resource) && refusal.code != 403,
        (ADMISSION, _) => is_named,
        ("", "Namespace") => id.name == refused.id.namespace && message.contains("PodSecurity"),
        ("", "ServiceAccount") => is_alongside && is_named && message.contains("serviceaccount"),
        ("", "ResourceQuota") => is_alongside && message.contains(&format!("quota: {}", id.name)),
        ("", "LimitRange") => is_alongside && refusal.code == 403 && is_about_amounts(message),
        (_, "PriorityClass" | "RuntimeClass") => {
            message.contains(&id.kind) && message.contains(&id.name)
        }
        (_, "StorageClass") => {
            refused.object.text(&["spec", "storageClassName"]) == id.name && refusal.code == 403
        }
        (RBAC, "Role" | "ClusterRole") => {
            let role = |field| refused.object.text(&["roleRef", field]);
            [403, 404].contains(&refusal.code) && role("kind") == id.kind && role("name") == id.name
        }
        _ => false,
    }
}

fn is_about_amounts(message: &str) -> bool {
    ["usage per", "request ratio", "must specify"]
        .iter()
        .any(|words| message.contains(words))
}

/// The message gives the webhook's URL, and so the namespace that its server runs in.
fn serves_webhook(id: &ObjectId, message: &str) -> bool {
    let is_server = id.group == "apps"
        || ["Service", "Secret", "Endpoints", "EndpointSlice"].contains(&id.kind.as_str());
    is_server && message.contains(&format!(".{}.svc", id.namespace))
}
