//! Finds the pinned tools.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::ADVICE;

const CURRENT: &str = "DUNNAGE_TEST_TOOLS";
const OLD: &str = "DUNNAGE_TEST_OLD_TOOLS";

/// A command for a tool on `PATH`, such as `kubectl`, `helm` or `kustomize`.
pub fn tool(name: &str) -> Command {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH").unwrap_or_default();
    let program = env::split_paths(&folders)
        .map(|folder| folder.join(&file))
        .find(|path| path.is_file());
    Command::new(program.unwrap_or_else(|| panic!("{name} is not on PATH: {ADVICE}")))
}

/// A command for Helm 3. The `helm` on `PATH` is Helm 4.
pub fn helm3() -> Command {
    Command::new(prefix(OLD).join("bin/helm"))
}

/// The folder of a pinned Terraform provider, such as `helm` at `2.17.0`. It is named for the
/// platform, as in a filesystem mirror, and holds the program.
pub fn peer_provider(name: &str, version: &str) -> PathBuf {
    let release = format!("plugins/registry.terraform.io/hashicorp/{name}/{version}");
    [CURRENT, OLD]
        .into_iter()
        .find_map(|variable| {
            fs::read_dir(prefix(variable).join(&release))
                .ok()?
                .next()?
                .ok()
        })
        .unwrap_or_else(|| panic!("the {name} provider {version} is not installed: {ADVICE}"))
        .path()
}

fn prefix(variable: &str) -> PathBuf {
    env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set: {ADVICE}"))
        .into()
}
