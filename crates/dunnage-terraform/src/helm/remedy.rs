//! Spells remedies as hashicorp/helm's arguments, and starts errors with its words.

use dunnage_syntax::{Code, Diagnostic, FieldPath, Remedy};

use crate::remedy::for_sources;
use crate::resource::Wording;

pub const WORDING: Wording = Wording {
    object_argument: None,
    spell,
    preface,
};

fn preface(error: &Diagnostic) -> Option<&'static str> {
    let is_about_name =
        error.object.is_some() && error.path == Some(FieldPath::of(&["metadata", "name"]));
    Some(match error.code {
        Code::Locked => "another operation (install/upgrade/rollback) is in progress",
        Code::Exists if error.object.is_none() => "cannot re-use a name that is still in use",
        Code::NotOurs if error.object.is_some() => "invalid ownership metadata",
        Code::Timeout => "context deadline exceeded",
        _ if is_about_name => "invalid resource name",
        _ => return None,
    })
}

/// This is for work that fetches no chart, since a repository can be unreachable too.
pub fn from_cluster(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    for error in &mut errors {
        if error.code == Code::Unreachable {
            error.message = format!("Kubernetes cluster unreachable: {}", error.message);
        }
    }
    errors
}

fn spell(remedy: &Remedy) -> String {
    let text = match remedy {
        Remedy::Adopt => {
            "take it over with `take_ownership = true` (from version 3), or give it another name"
        }
        Remedy::Replace { object, .. } => &format!(
            "if it may be created anew, delete {object} with kubectl and apply again; `-replace` reinstalls the whole release"
        ),
        Remedy::SkipHooks => "set `disable_webhooks = true`",
        Remedy::ForgetRecord => "`dunnage forget` drops it; then apply again",
        Remedy::NameRepository => "add it with `helm repo add`, or give its URL in `repository`",
        Remedy::CheckLogin => {
            "check `repository_username` and `repository_password`, or the provider's registries"
        }
        Remedy::TrustAuthority => "name its authority's certificate in `repository_ca_file`",
        Remedy::AssumeKubeVersion => {
            "for `helm_template`, `kube_version` says which version to assume"
        }
        _ => return for_sources(remedy),
    };
    text.into()
}
