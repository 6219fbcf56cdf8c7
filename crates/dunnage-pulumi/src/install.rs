//! Puts this program where Pulumi looks for plugins.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use dunnage_syntax::Diagnostic;

use crate::{PLUGIN_NAME, VERSION};

/// Installs the running program under `$PULUMI_HOME`, unless it is there already. Gives the copy's path.
pub fn install() -> Result<PathBuf, Diagnostic> {
    let given = env::var_os("PULUMI_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let no_home = || Diagnostic::error("setup", "there is no home folder to install into").help("set PULUMI_HOME");
    let home = given.or_else(|| Some(dirs::home_dir()?.join(".pulumi"))).ok_or_else(no_home)?;
    let folder = home.join("plugins").join(format!("resource-dunnage-v{VERSION}"));
    let file = folder.join(format!("{PLUGIN_NAME}{}", env::consts::EXE_SUFFIX));
    match place(&folder, &file) {
        Ok(()) => Ok(file),
        Err(error) => Err(Diagnostic::error("setup", format!("cannot write {}: {error}", file.display()))),
    }
}

fn place(folder: &Path, file: &Path) -> io::Result<()> {
    let program = env::current_exe()?;
    let stamp = |path: &Path| fs::metadata(path).and_then(|it| Ok((it.len(), it.modified()?)));
    let own = stamp(&program)?;
    if stamp(file).is_ok_and(|installed| installed == own) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    // A rename replaces even a copy that is running, and leaves no half of one.
    let scratch = tempfile::tempdir_in(folder)?;
    let draft = scratch.path().join(PLUGIN_NAME);
    if fs::hard_link(&program, &draft).is_err() {
        fs::copy(&program, &draft)?;
        fs::File::options().write(true).open(&draft)?.set_modified(own.1)?;
    }
    fs::rename(draft, file)
}
