use std::path::PathBuf;

use dunnage_syntax::Fallible;
use dunnage_terraform::{SOURCE, install};

use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Lay out a filesystem mirror here [default: ~/.terraform.d/plugins, which both programs
    /// search]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

pub fn run(args: &Args, terminal: &Terminal) -> Fallible<()> {
    let file = install(args.dir.as_deref())?;
    let usage = format!("dunnage = {{ source = \"{SOURCE}\" }}");
    terminal.print(&format!(
        "Installed {}\n\nName it in `required_providers`, and run `init`:\n\n    {usage}\n",
        file.display()
    ))
}
