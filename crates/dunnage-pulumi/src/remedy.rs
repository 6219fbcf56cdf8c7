//! Spells remedies as options, annotations and arguments.

use dunnage_syntax::Remedy;

pub fn spell(remedy: &Remedy) -> String {
    let text = match remedy {
        Remedy::Adopt | Remedy::ChooseAnotherName => {
            "if its resource was renamed or moved, give that an alias; if it is being replaced, set \
             `delete_before_replace`; to adopt it, import it or set the provider's `upsert_existing_objects`"
        }
        Remedy::ResolveConflict { .. } => {
            "leave it to them with the option `ignore_changes`, or take it with the annotation \
             `pulumi.com/patchForce: \"true\"`"
        }
        Remedy::Replace {
            deletes_data: false,
            ..
        } => "to delete it and create it anew, name the field in `replace_on_changes`",
        Remedy::Replace {
            deletes_data: true, ..
        } => {
            "to delete it, with its data, and create it anew, name the field in `replace_on_changes`"
        }
        Remedy::DeleteData => {
            "delete what it holds first, or remove its resource and declare a new one"
        }
        Remedy::CreateNamespace | Remedy::DeployNamespace => {
            "create the namespace, and name it in `depends_on`"
        }
        Remedy::UseNamespace { .. } => {
            "a release of this name is in another namespace: give the chart that namespace, or another name"
        }
        Remedy::SkipHooks => "drop the hook with a transformation",
        Remedy::RaiseTimeout => "wait for it to finish, or raise `custom_timeouts`",
        Remedy::ForgetRecord => "`dunnage forget` drops it; then run the update again",
        Remedy::RunAgain => "run the update again",
        Remedy::DropChartOption { .. } => "a chart's folder holds a Chart.yaml",
        Remedy::NameRepository => {
            "add it with `helm repo add`, or give its URL as `repo` in the repository's options"
        }
        Remedy::CheckLogin => {
            "check `username` and `password` in the repository's options, or what `helm repo add` was given"
        }
        Remedy::TrustAuthority => {
            "name its authority's certificate with SSL_CERT_FILE or, for a chart, with `ca_file`"
        }
        Remedy::UsePlainHttp => {
            "the server does not speak TLS: use `http://` or, for a registry, `plain_http`"
        }
        Remedy::AssumeKubeVersion => {
            "without a cluster, `kube_version` says which version to assume"
        }
        // The remaining remedies name no flag, or never arise here.
        _ => return remedy.to_string(),
    };
    text.into()
}
