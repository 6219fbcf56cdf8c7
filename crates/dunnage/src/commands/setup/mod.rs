//! Installs this program as a provider.

mod terraform;

use dunnage_engine::Fallible;

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Target {
    /// Install the provider for Terraform and OpenTofu
    Terraform(terraform::Args),
}

pub fn run(target: &Target, terminal: &Terminal) -> Fallible<()> {
    match target {
        Target::Terraform(args) => terraform::run(args, terminal),
    }
}
