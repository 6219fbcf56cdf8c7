//! Which errors a plan may leave for the apply to refuse, since the run may yet cure them.

use dunnage_engine::kinds::is_custom;
use dunnage_syntax::{Code, Diagnostic, Remedy};

/// Another resource may bring the namespace, the CRD or the webhook.
pub fn lacks_prerequisite(error: &Diagnostic) -> bool {
    match error.code {
        Code::NoNamespace => true,
        Code::UnknownKind => api_version_of(error).is_some_and(is_custom),
        Code::Refused => matches!(
            error.remedy,
            Some(Remedy::DeployNamespace | Remedy::StartWebhook)
        ),
        _ => false,
    }
}

/// A stand-in lets more pass, since its original checks nothing at plan time. Another provider may
/// change a custom kind's CRD or webhook unseen, another resource may give up a field, and
/// Terraform plans `-replace` as an update first.
pub fn may_pass_in_stand_in(error: &Diagnostic, api_version: Option<&str>) -> bool {
    needs_replacement(error)
        || error.code == Code::Conflict
        || api_version.or(api_version_of(error)).is_some_and(is_custom)
}

pub fn needs_replacement(error: &Diagnostic) -> bool {
    matches!(error.remedy, Some(Remedy::Replace { .. }))
}

fn api_version_of(error: &Diagnostic) -> Option<&str> {
    error.object.as_ref().map(|object| &*object.api_version)
}
