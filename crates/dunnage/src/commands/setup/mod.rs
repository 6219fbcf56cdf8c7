//! Installs this program as a provider.

mod pulumi;
mod terraform;

use dunnage_syntax::Fallible;

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Target {
    /// Install the providers for Terraform and OpenTofu
    Terraform(terraform::Args),
    /// Install the plugin for Pulumi under $PULUMI_HOME, or the stand-in for pulumi-kubernetes'
    Pulumi(pulumi::Args),
}

pub fn run(target: &Target, terminal: &Terminal) -> Fallible<()> {
    match target {
        Target::Terraform(args) => terraform::run(args, terminal),
        Target::Pulumi(args) => pulumi::run(args, terminal),
    }
}
