//! `history` and `get`, which read a release's stored revisions.

use dunnage_engine::release::{self, RevisionInfo, StoredRevision};
use dunnage_syntax::{Code, Diagnostic, Fallible, printable, yaml};
use serde_json::{Value, json};

use crate::args::{Format, ReleaseArgs};
use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct ListArgs {
    /// How to print the history
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
    #[command(flatten)]
    release: ReleaseArgs,
}

#[derive(clap::Subcommand)]
pub enum Part {
    /// Print the values that the user gave
    Values {
        /// How to print the values
        #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
        output: ValuesFormat,
        #[command(flatten)]
        get: GetArgs,
    },
    /// Print the objects, without hooks and a chart's crds/
    Manifest(GetArgs),
    /// Print the chart's notes
    Notes(GetArgs),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ValuesFormat {
    Yaml,
    Json,
}

#[derive(clap::Args)]
pub struct GetArgs {
    /// The revision's number [default: the newest]
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,
    /// Print Secrets' data, and all that is made from it, unmasked
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    release: ReleaseArgs,
}

pub async fn list(args: &ListArgs, terminal: &Terminal) -> Fallible<()> {
    let revisions = release::history(&args.release.connect().await?).await?;
    match args.output {
        Format::Json => {
            let revisions = Value::from_iter(revisions.iter().map(to_json));
            terminal.print_json(&json!({"revisions": revisions}))
        }
        Format::Human if revisions.is_empty() => {
            terminal.note("The release has no stored revision. Its next apply stores one.");
            Ok(())
        }
        Format::Human => {
            let headings = [
                "REVISION",
                "STATE",
                "UPDATED",
                "BY",
                "CHART",
                "VERSION",
                "DESCRIPTION",
            ];
            terminal.print(&table(headings, revisions.iter().map(row)))
        }
    }
}

pub async fn get(part: &Part, terminal: &Terminal) -> Fallible<()> {
    let (Part::Values { get: args, .. } | Part::Manifest(args) | Part::Notes(args)) = part;
    let revision = stored(args).await?;
    let is_masked = match part {
        Part::Values { output, .. } => {
            let plain = revision.values();
            let shown = if args.show_secrets {
                plain.clone()
            } else {
                revision.masked_values()
            };
            match output {
                ValuesFormat::Yaml => terminal.print_verbatim(&yaml::to_string(&shown))?,
                ValuesFormat::Json => terminal.print_json(&json!(shown))?,
            }
            shown != plain
        }
        Part::Manifest(_) => {
            let (plain, shown) = (revision.plain_manifest(), revision.masked_manifest());
            terminal.print_verbatim(if args.show_secrets { &plain } else { &shown })?;
            !args.show_secrets && shown != plain
        }
        Part::Notes(_) => {
            let plain = revision.notes();
            let shown = if args.show_secrets {
                plain.into()
            } else {
                revision.redactor().text(plain)
            };
            if !shown.trim().is_empty() {
                terminal.print(&format!("{}\n", printable(shown.trim_end())))?;
            }
            shown != plain
        }
    };
    if is_masked {
        terminal.note("Secret text is masked. --show-secrets prints it.");
    }
    Ok(())
}

async fn stored(args: &GetArgs) -> Result<StoredRevision, Diagnostic> {
    let release = args.release.connect().await?;
    release::revision(&release, args.revision)
        .await?
        .ok_or_else(|| {
            let (name, namespace) = (release.name(), release.namespace());
            let message =
                format!("no release {name:?} in namespace {namespace:?} has a stored revision");
            Diagnostic::error(Code::NoRevision, message)
        })
}

fn to_json(revision: &RevisionInfo) -> Value {
    let chart = revision.chart.as_ref();
    json!({
        "revision": revision.number,
        "state": revision.state,
        "updated": updated(revision),
        "by": revision.by,
        "chart": chart.map(|chart| &chart.name),
        "version": chart.map(|chart| &chart.version),
        "description": revision.description,
    })
}

fn row(revision: &RevisionInfo) -> [String; 7] {
    let chart = revision.chart.clone().unwrap_or_default();
    [
        revision.number.to_string(),
        format!("{:?}", revision.state).to_lowercase(),
        updated(revision).unwrap_or_default(),
        revision.by.clone().unwrap_or_default(),
        chart.name,
        chart.version,
        revision
            .description
            .lines()
            .next()
            .unwrap_or_default()
            .into(),
    ]
}

/// Helm's times have nanoseconds, which nobody reads.
fn updated(revision: &RevisionInfo) -> Option<String> {
    revision.updated.map(|time| format!("{time:.0}"))
}
