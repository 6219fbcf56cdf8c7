//! Tips for those whose fingers know kubectl, Helm or kustomize.

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, Error, ErrorKind};

const SOURCES_TAKE_NO_FLAG: &str = "a source takes no flag, as in `dunnage check app.yaml`";

/// Where the mistake is another tool's spelling, says what ours is, in place of clap's guess.
pub fn add_tip(error: &mut Error, words: &[String]) {
    if let Some(tip) = tip(error, words) {
        error.remove(ContextKind::SuggestedSubcommand);
        error.remove(ContextKind::SuggestedArg);
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![StyledStr::from(tip)]),
        );
    }
}

fn tip(error: &Error, words: &[String]) -> Option<String> {
    let culprit = |kind| error.get(kind).map(ToString::to_string);
    match error.kind() {
        ErrorKind::InvalidSubcommand => {
            for_command(&culprit(ContextKind::InvalidSubcommand)?).map(Into::into)
        }
        ErrorKind::UnknownArgument => {
            for_argument(words.first()?, &culprit(ContextKind::InvalidArg)?)
        }
        ErrorKind::MissingRequiredArgument => {
            let is_for_file = culprit(ContextKind::InvalidArg)?.contains("SOURCE")
                && words.contains(&"-f".into());
            is_for_file.then(|| format!("{SOURCES_TAKE_NO_FLAG}; `-f` is for a chart's values"))
        }
        _ => None,
    }
}

fn for_command(command: &str) -> Option<&'static str> {
    Some(match command {
        "template" | "build" | "kustomize" => "`dunnage render SOURCE` prints the objects",
        "lint" | "validate" => "`dunnage check SOURCE` finds mistakes",
        "diff" | "preview" => "`dunnage plan SOURCE --name NAME` shows what would change",
        "install" | "upgrade" | "create" | "deploy" | "up" => {
            "`dunnage apply SOURCE --name NAME` installs and upgrades"
        }
        "uninstall" | "delete" => "`dunnage destroy --name NAME` deletes a release",
        "version" => "`dunnage --version` prints the version",
        _ => return None,
    })
}

fn for_argument(command: &str, argument: &str) -> Option<String> {
    Some(match (command, argument) {
        ("destroy" | "status" | "forget" | "history" | "rollback" | "test" | "get", name)
            if !name.starts_with('-') =>
        {
            format!("a release is named by a flag, as in `dunnage {command} --name {name}`")
        }
        ("destroy", "-f" | "-k") => {
            "a destroy needs no sources: the release knows its objects".into()
        }
        (_, "-k" | "--kustomize" | "--filename") => SOURCES_TAKE_NO_FLAG.into(),
        (_, "--reset-then-reuse-values") => {
            "`--reuse-values` does that: it takes the defaults from the new chart".into()
        }
        ("apply", "--dry-run") => "`dunnage plan` takes the same flags, and writes nothing".into(),
        ("apply" | "rollback" | "destroy", "--auto-approve" | "-a") => {
            "`--yes` goes ahead without asking".into()
        }
        (
            _,
            "-R" | "--recursive" | "--server-side" | "--prune" | "--wait" | "--install"
            | "--include-crds" | "--enable-helm",
        ) => {
            format!("leave it out: dunnage always does what `{argument}` asks for")
        }
        _ => return None,
    })
}
