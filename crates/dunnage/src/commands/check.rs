use std::path::PathBuf;
use std::process::ExitCode;

use dunnage_engine::cluster::{Cluster, check_on_cluster};
use dunnage_render::check::check_offline;
use dunnage_render::{Local, Rendered, Request, UnusedValues};
use dunnage_schema::KubeVersion;
use dunnage_syntax::{Code, Diagnostic, Fallible, counted, sarif, spelling};
use serde_json::json;

use super::online;
use crate::args::{ClusterArgs, OfflineArgs, SourceArgs};
use crate::terminal::Terminal;

/// What `--allow` can hide. The errors about an object are among them, since they are warnings in a
/// hook that never runs.
const WARNING_CODES: &[Code] = &[
    Code::DanglingReference,
    Code::DeprecatedApi,
    Code::DisabledApi,
    Code::DroppedField,
    Code::DuplicateItem,
    Code::DuplicateKey,
    Code::DuplicateObject,
    Code::EmptySource,
    Code::FailedRule,
    Code::ForbiddenField,
    Code::IgnoredStatus,
    Code::IgnoredText,
    Code::IneffectivePatch,
    Code::InvalidRule,
    Code::InvalidValue,
    Code::MissingField,
    Code::RemovedApi,
    Code::SelectorMismatch,
    Code::StaleDigest,
    Code::UncheckedRule,
    Code::UnknownField,
    Code::UnknownHook,
    Code::UnknownKind,
    Code::UnknownKubeVersion,
    Code::UnknownVolume,
    Code::UnmatchedPatch,
    Code::UnmatchedSelector,
    Code::Unreachable,
    Code::UnusedValue,
    Code::ValuesSchema,
    Code::WrappedInteger,
    Code::WrongType,
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(clap::Args)]
pub struct Args {
    /// How to print what is found
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
    /// Take further kinds from the CRDs in this source, which is not checked itself
    #[arg(long, value_name = "SOURCE")]
    crds: Vec<PathBuf>,
    /// Judge by the cluster's own schemas
    #[arg(long)]
    cluster: bool,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Leave out the warnings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<String>,
    #[command(flatten)]
    offline: OfflineArgs,
    #[command(flatten)]
    connection: ClusterArgs,
    #[command(flatten)]
    sources: SourceArgs,
}

pub fn run(args: &Args, terminal: &Terminal) -> Fallible<ExitCode> {
    let (request, mut release) = (args.sources.request(), args.offline.release());
    if (args.allow.iter()).any(|code| code == Code::UnusedValue.name()) {
        release.unused_values = UnusedValues::IGNORED;
    }
    let mut rendered =
        dunnage_render::render(&Local::default(), terminal.sources(), &request, &release);
    let mut diagnostics = std::mem::take(&mut rendered.diagnostics);
    let is_empty =
        |source| Diagnostic::warning(Code::EmptySource, format!("{source} has no objects"));
    diagnostics.extend(rendered.empty_sources.iter().map(is_empty));
    let (Ok(found) | Err(found)) = judge(args, &rendered, terminal);
    diagnostics.extend(found);
    // These are about the command line, so they are neither counted nor part of the output.
    let unused = args.allow.iter().filter(|code| {
        diagnostics
            .iter()
            .all(|found| found.is_error() || found.code.name() != *code)
    });
    terminal.report(
        &unused
            .filter_map(|code| unknown_code(code))
            .collect::<Vec<_>>(),
    );
    diagnostics.retain(|found| {
        found.is_error() || !args.allow.iter().any(|code| code == found.code.name())
    });

    let objects = rendered.items.len();
    let errors = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error())
        .count();
    let warnings = diagnostics.len() - errors;
    let summary = format!(
        "Checked {}: {}, {}.\n",
        counted(objects, "object"),
        counted(errors, "error"),
        counted(warnings, "warning")
    );
    match args.output {
        Format::Json => terminal.print_json(
            &json!({"objects": objects, "diagnostics": terminal.located(&diagnostics)}),
        )?,
        Format::Sarif => terminal.print_json(&sarif(
            "dunnage",
            env!("CARGO_PKG_VERSION"),
            &terminal.located(&diagnostics),
        ))?,
        Format::Github => {
            let annotations: String = terminal
                .located(&diagnostics)
                .iter()
                .map(|report| report.github() + "\n")
                .collect();
            terminal.print_verbatim(&(annotations + &summary))?;
        }
        Format::Human => {
            terminal.report_each(&diagnostics);
            terminal.print(&summary)?;
        }
    }
    // The process is about to end, and freeing a large tree takes a while.
    std::mem::forget(rendered);
    Ok(if errors > 0 || (args.deny_warnings && warnings > 0) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

fn judge(args: &Args, rendered: &Rendered, terminal: &Terminal) -> Fallible<Vec<Diagnostic>> {
    let crds = args.offline.render(
        terminal.sources(),
        &Request {
            sources: args.crds.clone(),
            ..Request::default()
        },
    );
    let mut diagnostics: Vec<Diagnostic> = crds
        .diagnostics
        .into_iter()
        .filter(Diagnostic::is_error)
        .collect();
    diagnostics.extend(if args.cluster {
        online(async {
            let client = args.connection.connect().await?;
            let namespace = args
                .offline
                .namespace
                .as_deref()
                .unwrap_or(&client.destination().namespace);
            Ok(check_on_cluster(
                &Cluster::new(client.clone()),
                &rendered.items,
                &crds.items,
                namespace,
            )
            .await?)
        })?
    } else {
        let version = args
            .offline
            .kube_version
            .as_deref()
            .map(kube_version)
            .transpose()?;
        check_offline(
            version,
            &rendered.items,
            &crds.items,
            args.offline.namespace(),
        )
    });
    Ok(diagnostics)
}

fn unknown_code(code: &str) -> Option<Diagnostic> {
    let known = || WARNING_CODES.iter().map(|code| code.name());
    if code.is_empty() || known().any(|name| name == code) {
        return None;
    }
    let mut warning = Diagnostic::warning(
        Code::Usage,
        format!("--allow {code:?} hides nothing: no warning has that code"),
    );
    warning.help = spelling::nearest(code, known()).map(|meant| format!("did you mean `{meant}`?"));
    Some(warning)
}

fn kube_version(text: &str) -> Result<KubeVersion, Diagnostic> {
    text.parse().map_err(|_| {
        Diagnostic::error(
            Code::Usage,
            format!("--kube-version {text:?} is not a version, like 1.34"),
        )
    })
}
