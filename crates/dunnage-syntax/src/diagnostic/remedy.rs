//! Ways out that each front end spells differently: as a flag, an argument or an option.

use std::fmt;

/// What the user can do about a problem. It displays in the command line's terms.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// Take over an object that exists outside the release.
    Adopt,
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
    SkipHooks,
    RaiseTimeout,
    ChooseAnotherName,
    /// Drop a damaged record, and adopt the objects again.
    ForgetRecord,
    RunAgain,
}

impl fmt::Display for Remedy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Remedy::Adopt => "take it over with --adopt, or give it another name",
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
            Remedy::SkipHooks => "give --no-hooks",
            Remedy::RaiseTimeout => "wait for it to finish, or raise --timeout",
            Remedy::ChooseAnotherName => "choose another --name",
            Remedy::ForgetRecord => "`dunnage forget` drops it; then apply with --adopt",
            Remedy::RunAgain => "run the command again to finish",
        };
        out.write_str(text)
    }
}
