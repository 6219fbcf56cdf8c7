//! Puts this program where Terraform and OpenTofu look for providers.

use std::env;
use std::path::{Path, PathBuf};

use dunnage_syntax::{Code, Diagnostic};

/// What `required_providers` names.
pub const SOURCE: &str = "terraform.local/dunnage/dunnage";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Copies the running program into a filesystem mirror: the given one, or else the one that both
/// programs search unasked. Gives the copy's path.
pub fn install(mirror: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    let no_home = || {
        Diagnostic::error(Code::Setup, "there is no home folder to install into").help("give --dir")
    };
    let mirror = mirror
        .map(Path::to_owned)
        .or_else(default_mirror)
        .ok_or_else(no_home)?;
    let folder = mirror.join(SOURCE).join(VERSION).join(platform());
    dunnage_plugin::install(&folder, &format!("terraform-provider-dunnage_v{VERSION}"))
}

fn default_mirror() -> Option<PathBuf> {
    let folder = if cfg!(windows) {
        dirs::config_dir()?.join("terraform.d")
    } else {
        dirs::home_dir()?.join(".terraform.d")
    };
    Some(folder.join("plugins"))
}

/// Names the platform in Go's words.
fn platform() -> String {
    let system = if env::consts::OS == "macos" {
        "darwin"
    } else {
        env::consts::OS
    };
    let processor = match env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{system}_{processor}")
}
