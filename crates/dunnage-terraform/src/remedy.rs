//! Spells remedies as arguments.

use dunnage_syntax::Remedy;

/// Speaks in the terms of a resource that is one object.
pub fn for_manifest(remedy: &Remedy) -> String {
    let text = match remedy {
        Remedy::ResolveConflict { .. } => {
            "leave it out of `manifest`, or take it with `force_conflicts = true` in a `field_manager` block"
        }
        Remedy::Replace { .. } => {
            "to delete the object, with any data that it holds, and create it anew, set `allow_replace = true`"
        }
        Remedy::UseNamespace { namespace } => &format!(
            "a release of this name is in another namespace: set `namespace = {namespace:?}`"
        ),
        Remedy::DeleteData => "to delete what it holds along with it, set `allow_replace = true`",

        Remedy::DeployNamespace => "create the namespace, and name it in `depends_on`",
        _ => return for_sources(remedy),
    };
    text.into()
}

/// Speaks in the terms of a release, or of anything else that renders `sources`.
pub fn for_sources(remedy: &Remedy) -> String {
    let text = match remedy {
        Remedy::Adopt => "take it over with `adopt = true`, or give it another name",
        Remedy::ResolveConflict { rule } => &format!(
            "leave it to them with `ignore_fields = [{rule:?}]`, or take it with `force_conflicts = true`"
        ),
        Remedy::Replace {
            object,
            deletes_data: false,
        } => &format!("to delete it and create it anew, set `replace = [{object:?}]`"),
        Remedy::Replace {
            object,
            deletes_data: true,
        } => &format!(
            "to delete it, with its data, and create it anew, set `replace = [{object:?}]` and `delete_data = true`"
        ),
        Remedy::UseNamespace { namespace } => &format!(
            "a release of this name is in another namespace: set `namespace = {namespace:?}`"
        ),
        Remedy::DeleteData => "to delete it with its data, set `delete_data = true`",
        Remedy::CreateNamespace => "set `create_namespace = true`, or another `namespace`",
        Remedy::SkipHooks => "set `no_hooks = true`",
        Remedy::SkipWait => "to go on without waiting, set `wait = false`",
        Remedy::RaiseTimeout => "wait for it to finish, or raise `timeout`",
        Remedy::ChooseAnotherName => "choose another `name`",
        Remedy::ForgetRecord => "`dunnage forget` drops it; then apply with `adopt = true`",
        Remedy::DropChartOption { option } => {
            &format!("`{option}` is for Helm charts; a chart's folder holds a Chart.yaml")
        }
        Remedy::LiftLoadRestriction => {
            "move it there, or set `load_restrictor = \"LoadRestrictionsNone\"`"
        }
        Remedy::NameRepository => "add it with `helm repo add`, or give its URL in `repo`",
        Remedy::CheckLogin => "check the login that `helm repo add` was given",
        Remedy::TrustAuthority => "name its authority's certificate with SSL_CERT_FILE",
        Remedy::UsePlainHttp => "the server does not speak TLS: use `http://`",
        Remedy::AssumeKubeVersion => {
            "for `dunnage_render`, `kube_version` says which version to assume"
        }
        // The remaining remedies name no flag.
        _ => return remedy.to_string(),
    };
    text.into()
}
