use dunnage_syntax::Fallible;
use dunnage_syntax::{Map, Node, has_errors, json, yaml};

use crate::args::{OfflineArgs, SourceArgs};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    /// How to print the objects
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    offline: OfflineArgs,
    #[command(flatten)]
    sources: SourceArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub fn run(args: &Args, terminal: &Terminal) -> Fallible<()> {
    let rendered = args
        .offline
        .render(terminal.sources(), &args.sources.request());
    if has_errors(&rendered.diagnostics) {
        return Err(rendered.diagnostics);
    }
    terminal.report(&rendered.diagnostics);
    let roots = rendered.items.iter().map(|item| &item.object().root);
    let text = match args.output {
        Format::Yaml => roots
            .flat_map(|root| ["---\n".to_owned(), yaml::to_string(root)])
            .collect(),
        Format::Json => {
            let items = Node::from(roots.cloned().collect::<Vec<_>>());
            let list: Map = [
                ("apiVersion", "v1".into()),
                ("kind", "List".into()),
                ("items", items),
            ]
            .into_iter()
            .collect();
            json::escaped(&json::to_string_pretty(&list.into())).into_owned() + "\n"
        }
    };
    // The process is about to end, and freeing a large tree takes a while.
    std::mem::forget(rendered);
    terminal.print_verbatim(&text)
}
