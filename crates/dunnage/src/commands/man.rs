use std::path::PathBuf;

use clap::CommandFactory;
use dunnage_syntax::Fallible;
use dunnage_syntax::{Code, Diagnostic, printable};

use crate::args::Cli;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to, such as ~/.local/share/man/man1
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
}

pub fn run(args: &Args, terminal: &Terminal) -> Fallible<()> {
    let folder = args.dir.display().to_string();
    std::fs::create_dir_all(&args.dir)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &args.dir))
        .map_err(|error| {
            Diagnostic::error(
                Code::Usage,
                format!("cannot write man pages in {folder}: {error}"),
            )
        })?;
    terminal.print(&format!("Wrote man pages in {}\n", printable(&folder)))
}
