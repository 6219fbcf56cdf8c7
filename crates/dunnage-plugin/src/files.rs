use std::path::{Path, PathBuf};
use std::{env, fs, io};

use dunnage_syntax::{Code, Diagnostic};

/// Copies the running program into `folder`, unless it is there already. Gives the copy's path.
pub fn install(folder: &Path, name: &str) -> Result<PathBuf, Diagnostic> {
    place(folder, name, |file| {
        copy(&env::current_exe()?, folder, file)
    })
}

/// Gives an installed plugin a further name, which takes no space where links can be made.
pub fn install_copy_of(plugin: &Path, folder: &Path, name: &str) -> Result<PathBuf, Diagnostic> {
    place(folder, name, |file| {
        fs::create_dir_all(folder)?;
        let link = tempfile::Builder::new().make_in(folder, |draft| fs::hard_link(plugin, draft));
        let Ok(link) = link else {
            return copy(plugin, folder, file);
        };
        // A rename between two links to one file leaves both, so dropping the draft must remove it.
        fs::rename(link.path(), file)
    })
}

fn place(
    folder: &Path,
    name: &str,
    write: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<PathBuf, Diagnostic> {
    let file = folder.join(format!("{name}{}", env::consts::EXE_SUFFIX));
    match write(&file) {
        Ok(()) => Ok(file),
        Err(error) => Err(Diagnostic::error(
            Code::Setup,
            format!("cannot write {}: {error}", file.display()),
        )),
    }
}

/// A link would not do: writing a new version over the program would change the plugin of the old
/// one.
fn copy(program: &Path, folder: &Path, file: &Path) -> io::Result<()> {
    let stamp =
        |path: &Path| fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?)));
    let (length, modified) = stamp(program)?;
    if stamp(file).is_ok_and(|installed| installed == (length, modified)) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    // A rename replaces even a copy that is running, and leaves no half of one.
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::copy(program, &draft)?;
    draft.as_file().set_modified(modified)?;
    Ok(draft.into_temp_path().persist(file)?)
}

/// No shell has expanded the `~` that starts a path in a setting.
pub fn expand_home(path: PathBuf) -> PathBuf {
    path.strip_prefix("~")
        .ok()
        .and_then(|rest| Some(dirs::home_dir()?.join(rest)))
        .unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_changes_only_when_it_is_installed_again() {
        let folder = tempfile::tempdir().unwrap();
        let [program, plugin] = ["program", "plugin"].map(|name| folder.path().join(name));
        fs::write(&program, "first").unwrap();
        copy(&program, folder.path(), &plugin).unwrap();
        fs::write(&program, "second").unwrap();
        assert_eq!(fs::read_to_string(&plugin).unwrap(), "first");
        copy(&program, folder.path(), &plugin).unwrap();
        assert_eq!(fs::read_to_string(&plugin).unwrap(), "second");
    }
}
