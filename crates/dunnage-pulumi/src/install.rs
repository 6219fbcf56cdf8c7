//! Puts this program where Pulumi looks for plugins.

use std::env;
use std::path::{Path, PathBuf};

use dunnage_syntax::{Code, Diagnostic};

use crate::package::{Package, VERSION};

/// Installs the running program under `$PULUMI_HOME`, unless it is there already. Gives the copy's
/// path.
pub fn install() -> Result<PathBuf, Diagnostic> {
    let given = env::var_os("PULUMI_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from);
    let no_home = || {
        Diagnostic::error(Code::Setup, "there is no home folder to install into")
            .help("set PULUMI_HOME")
    };
    let home = given
        .or_else(|| Some(dirs::home_dir()?.join(".pulumi")))
        .ok_or_else(no_home)?;
    dunnage_plugin::install(
        &home
            .join("plugins")
            .join(format!("resource-dunnage-v{VERSION}")),
        &Package::Dunnage.plugin_name(),
    )
}

/// Installs the running program in `folder`, as the plugin of pulumi-kubernetes. It never goes
/// under `$PULUMI_HOME`, where a new version of the SDK would silently pass it over.
pub fn install_stand_in(folder: &Path) -> Result<PathBuf, Diagnostic> {
    dunnage_plugin::install(folder, &Package::Kubernetes.plugin_name())
}
