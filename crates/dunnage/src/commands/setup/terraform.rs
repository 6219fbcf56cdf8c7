use std::path::PathBuf;

use dunnage_syntax::Fallible;
use dunnage_terraform::{Address, Disguise, install};

use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Lay out a filesystem mirror here [default: ~/.terraform.d/plugins, or with --as,
    /// ./terraform.d/plugins; both programs search both]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Install a stand-in under the original's address, such as hashicorp/helm, for modules that
    /// cannot be edited
    #[arg(long = "as", value_name = "SOURCE[@VERSION]")]
    disguises: Vec<Disguise>,
}

pub fn run(args: &Args, terminal: &Terminal) -> Fallible<()> {
    let (mirror, addresses) = install(args.dir.as_deref(), &args.disguises)?;
    let line = |Address { source, version }: &Address| format!("    {source} {version}\n");
    let next = if args.disguises.is_empty() {
        "Name one as a `source` in `required_providers`, and run `init`."
    } else {
        "Take the original's block out of .terraform.lock.hcl, and run `init`."
    };
    terminal.print(&format!(
        "Installed in {}:\n\n{}\n{next}\n",
        mirror.display(),
        addresses.iter().map(line).collect::<String>()
    ))
}
