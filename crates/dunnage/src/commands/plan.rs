use std::process::ExitCode;

use dunnage_engine::object::deletion::RetainReason;
use dunnage_engine::release::{self, Plan, Release};
use dunnage_syntax::Diagnostic;
use dunnage_syntax::Fallible;
use serde_json::{Value, json};

use super::online;
use crate::args::{DeployArgs, Format, ReleaseArgs};
use crate::terminal::{Progress, Terminal};

const HAS_CHANGES: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// How to print the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
    /// Exit with status 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    release: ReleaseArgs,
    #[command(flatten)]
    deploy: DeployArgs,
}

pub fn run(args: &Args, terminal: &Terminal) -> Fallible<ExitCode> {
    let planned = online(async {
        let release = args.release.connect().await?;
        let goal = args.deploy.goal(terminal.sources());
        Ok((
            Progress::new(terminal)
                .during(release::plan(&release, &goal))
                .await?,
            release,
        ))
    });
    match (&planned, args.output) {
        (Ok((plan, release)), Format::Human) => terminal.show_plan(release, plan)?,
        (Ok((plan, release)), Format::Json) => {
            terminal.print_json(&to_json(plan, Some(release), &plan.warnings, terminal))?
        }
        (Err(errors), Format::Human) => terminal.report(errors),
        (Err(errors), Format::Json) => {
            terminal.print_json(&to_json(&Plan::default(), None, errors, terminal))?
        }
    }
    Ok(match planned {
        Ok((plan, _)) if args.detailed_exitcode && plan.has_changes() => {
            ExitCode::from(HAS_CHANGES)
        }
        Ok(_) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    })
}

fn to_json(
    plan: &Plan,
    release: Option<&Release>,
    diagnostics: &[Diagnostic],
    terminal: &Terminal,
) -> Value {
    let changes = plan.changes.iter().map(|change| {
        let fields = change.fields.iter().map(|field| {
            json!({"path": field.path.to_string(), "before": field.before, "after": field.after, "masked": field.is_masked})
        });
        let claims = change.cascade.claims.iter().map(|claim| json!({"namespace": claim.namespace, "name": claim.name}));
        json!({
            "action": change.action,
            "object": change.object,
            "adopted": change.is_adopted,
            "fields": Value::from_iter(fields),
            "cascade": {"claims": Value::from_iter(claims), "counts": change.cascade.counts},
        })
    });
    let retained = plan.retained.iter().map(|retained| {
        let reason = match retained.reason {
            RetainReason::Data { .. } => "data",
            RetainReason::KeepPolicy => "keep-policy",
            RetainReason::NotOurs
            | RetainReason::ProtectedDependent(_)
            | RetainReason::HoldsRecord => "in-use",
            RetainReason::Unreadable(_) => "unreadable",
            RetainReason::ApiDown => "api-down",
        };
        json!({"object": retained.object, "reason": reason})
    });
    let hooks = plan
        .hooks
        .iter()
        .map(|hook| json!({"event": hook.event, "object": hook.object, "deletes": hook.deletions}));
    json!({
        "release": release.map(|release| {
            let cluster = release.client().destination();
            json!({"name": release.name(), "namespace": release.namespace(), "context": cluster.context, "server": cluster.server})
        }),
        "changes": Value::from_iter(changes),
        "unchanged": plan.unchanged,
        "retained": Value::from_iter(retained),
        "hooks": Value::from_iter(hooks),
        "pending": plan.pending,
        "digest": plan.digest.as_ref().map(ToString::to_string),
        "diagnostics": terminal.located(diagnostics),
    })
}
