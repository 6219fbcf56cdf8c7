//! Ways out that each front end spells differently: as a flag, an argument or an option.

use std::fmt;

/// What the user can do about a problem. It displays in the command line's terms.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// Take over an object that exists outside the release.
    Adopt,
    /// Address the release of the same name that is in this namespace.
    UseNamespace {
        namespace: String,
    },
    /// Leave a field to its other manager, or take it. `rule` names the object and the field.
    ResolveConflict {
        rule: String,
    },
    /// Allow `object`, written `KIND/NAME`, to be deleted and created anew.
    Replace {
        object: String,
        deletes_data: bool,
    },
    /// Allow a deletion that may destroy data.
    DeleteData,
    /// Have the release's own namespace created.
    CreateNamespace,
    /// Deploy an object's namespace before the object.
    DeployNamespace,
    /// Bring up the webhook that the server could not call.
    StartWebhook,
    SkipHooks,
    /// Go on without waiting for readiness.
    SkipWait,
    RaiseTimeout,
    ChooseAnotherName,
    /// Drop a damaged record, and adopt the objects again.
    ForgetRecord,
    RunAgain,
    /// Leave out an option that only charts take. `option` is its flag without the dashes.
    DropChartOption {
        option: &'static str,
    },
    /// Let a kustomization read a file outside its folder.
    LiftLoadRestriction,
    /// Say where a chart repository is.
    NameRepository,
    /// Correct the login for a chart repository.
    CheckLogin,
    /// Trust the authority that signed a server's certificate.
    TrustAuthority,
    /// Fetch from a server that has no TLS.
    UsePlainHttp,
    /// Say which Kubernetes version a chart sees when there is no cluster.
    AssumeKubeVersion,
}

impl fmt::Display for Remedy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Remedy::Adopt => "take it over with --adopt, or give it another name",
            Remedy::UseNamespace { namespace } => &format!(
                "a release of this name is in another namespace: give --namespace {namespace}"
            ),
            Remedy::ResolveConflict { rule } => &format!(
                "leave it to them with --ignore-field '{rule}', or take it with --force-conflicts"
            ),
            Remedy::Replace {
                object,
                deletes_data: false,
            } => &format!("to delete it and create it anew, give --replace {object}"),
            Remedy::Replace {
                object,
                deletes_data: true,
            } => &format!(
                "to delete it, with its data, and create it anew, give --replace {object} --delete-data"
            ),
            Remedy::DeleteData => "to delete it with its data, give --delete-data",
            Remedy::CreateNamespace => "give --create-namespace, or another --namespace",
            Remedy::DeployNamespace => "create the namespace, or add it to the sources",
            Remedy::StartWebhook => "start the webhook's server, or deploy it first",
            Remedy::SkipHooks => "give --no-hooks",
            Remedy::SkipWait => "to go on without waiting, give --no-wait",
            Remedy::RaiseTimeout => "wait for it to finish, or raise --timeout",
            Remedy::ChooseAnotherName => "choose another --name",
            Remedy::ForgetRecord => "`dunnage forget` drops it; then apply with --adopt",
            Remedy::RunAgain => "run the command again to finish",
            Remedy::DropChartOption { option } => {
                &format!("--{option} is for Helm charts; a chart's folder holds a Chart.yaml")
            }
            Remedy::LiftLoadRestriction => {
                "move it there, or pass `--load-restrictor LoadRestrictionsNone`"
            }
            Remedy::NameRepository => "add it with `helm repo add`, or give its URL with `--repo`",
            Remedy::CheckLogin => {
                "check `--username` and `--password`, or what `helm repo add` was given"
            }
            Remedy::TrustAuthority => {
                "name its authority's certificate with SSL_CERT_FILE or, for a chart, with `--ca-file`"
            }
            Remedy::UsePlainHttp => {
                "the server does not speak TLS: use `http://` or, for a registry, `--plain-http`"
            }
            Remedy::AssumeKubeVersion => {
                "without a cluster, `--kube-version` says which version to assume"
            }
        };
        out.write_str(text)
    }
}
