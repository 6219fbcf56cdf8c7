use std::path::PathBuf;

use dunnage_pulumi::{IN_PROJECT, add_to_project, install, install_stand_in};
use dunnage_syntax::Fallible;

use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Put the stand-in for pulumi-kubernetes' plugin here [default with --project: its .dunnage]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Have the Pulumi project in this folder use the stand-in
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

pub fn run(args: &Args, terminal: &Terminal) -> Fallible<()> {
    let in_project = || Some(args.project.as_ref()?.join(IN_PROJECT));
    let Some(folder) = args.dir.clone().or_else(in_project) else {
        return terminal.print(&format!("Installed {}\n", install()?.display()));
    };
    let Some(project) = &args.project else {
        return terminal.print(&format!(
            "Installed {}\n\nTo have a project use it in place of pulumi-kubernetes' plugin, add `--project DIR`.\n",
            install_stand_in(&folder)?.display()
        ));
    };
    let [file, plugin] = add_to_project(project, &folder)?;
    let (file, plugin) = (file.display(), plugin.display());
    terminal.print(&format!(
        "Installed {plugin}\n{file} names it for `kubernetes`, under `plugins.providers`.\n\n\
         Commit that file, and run this command on each machine. `pulumi preview` should show no object\n\
         as created, replaced or deleted. To go back to pulumi-kubernetes' plugin, delete that entry.\n"
    ))
}
