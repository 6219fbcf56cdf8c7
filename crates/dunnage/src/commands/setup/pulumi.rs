use dunnage_syntax::Fallible;

use crate::terminal::Terminal;

pub fn run(terminal: &Terminal) -> Fallible<()> {
    terminal.print(&format!(
        "Installed {}\n",
        dunnage_pulumi::install()?.display()
    ))
}
