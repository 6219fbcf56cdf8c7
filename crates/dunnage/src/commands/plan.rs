use std::process::ExitCode;

use dunnage_engine::object::deletion::RetainReason;
use dunnage_engine::object::diff::FieldChange;
use dunnage_engine::release::{self, Detail, Goal, Options, Plan, PlannedHook, Release};
use dunnage_syntax::{Diagnostic, Fallible};
use serde_json::{Value, json};

use super::online;
use crate::args::{DeployArgs, ReleaseArgs};
use crate::terminal::{Progress, Terminal};

const HAS_CHANGES: u8 = 2;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    Markdown,
}

#[derive(clap::Args)]
#[command(mut_arg("sources", |sources| sources.required(false).required_unless_present("destroy")))]
pub struct Args {
    /// How to print the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
    /// Fold nothing: show CRDs' schemas, unchanged hooks, marks and whole lines
    #[arg(long)]
    full: bool,
    /// Show what a destroy would do, which needs no sources
    #[arg(long)]
    destroy: bool,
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
        let goal = match args.deploy.goal(terminal.sources()) {
            Goal::Deploy(_, options) if args.destroy => Goal::Destroy(Options {
                adopt_helm_release: options.adopt,
                delete_data: options.delete_data,
                no_hooks: options.no_hooks,
                ..Options::default()
            }),
            goal => goal,
        };
        Ok((
            Progress::new(terminal)
                .during(release::plan(&release, &goal))
                .await?,
            release,
        ))
    });
    let detail = if args.full {
        Detail::Full
    } else {
        Detail::Folded
    };
    match (&planned, args.output) {
        (Ok((plan, release)), Format::Human) => terminal.show_plan_in(detail, release, plan)?,
        (Ok((plan, release)), Format::Markdown) => {
            terminal.show_plan_as_markdown(detail, release, plan)?
        }
        (Ok((plan, release)), Format::Json) => {
            terminal.print_json(&to_json(plan, Some(release), &plan.warnings, terminal))?
        }
        (Err(errors), Format::Human) => terminal.report(errors),
        (Err(errors), Format::Markdown) => terminal.report_as_markdown(errors)?,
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
        let (fields, predecessor) = match &change.predecessor {
            Some(old) => (
                &[][..],
                json!({"object": old, "fields": to_fields(&change.fields)}),
            ),
            None => (&change.fields[..], Value::Null),
        };
        let claims = change
            .cascade
            .claims
            .iter()
            .map(|claim| json!({"namespace": claim.namespace, "name": claim.name}));
        json!({
            "action": change.action,
            "object": change.object,
            "adopted": change.is_adopted,
            "fields": to_fields(fields),
            "manifest": change.manifest,
            "predecessor": predecessor,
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
    let shared = plan.shared.iter();
    let shared = shared.map(|crd| json!({"object": crd.object, "fields": to_fields(&crd.fields)}));
    json!({
        "release": release.map(|release| {
            let cluster = release.client().destination();
            json!({"name": release.name(), "namespace": release.namespace(), "context": cluster.context, "server": cluster.server})
        }),
        "changes": Value::from_iter(changes),
        "unchanged": plan.unchanged,
        "retained": Value::from_iter(retained),
        "shared": Value::from_iter(shared),
        "hooks": to_hooks(&plan.hooks),
        "storedHooks": to_hooks(&plan.stored_hooks),
        "pending": plan.pending,
        "digest": plan.digest.as_ref().map(ToString::to_string),
        "diagnostics": terminal.located(diagnostics),
    })
}

fn to_fields(fields: &[FieldChange]) -> Value {
    let field = |field: &FieldChange| {
        json!({
            "path": field.path.to_string(),
            "before": field.before,
            "after": field.after,
            "masked": field.is_masked,
        })
    };
    fields.iter().map(field).collect()
}

fn to_hooks(hooks: &[PlannedHook]) -> Value {
    let hook = |hook: &PlannedHook| {
        json!({
            "event": hook.event,
            "object": hook.object,
            "deletes": hook.deletions,
            "manifest": hook.manifest,
            "fields": hook.fields.as_deref().map(to_fields),
        })
    };
    hooks.iter().map(hook).collect()
}
