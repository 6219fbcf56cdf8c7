//! `apply`, `rollback` and `destroy`, which differ only in their goal.

use std::cell::Cell;

use dunnage_engine::release::{
    self, ApplyOptions, Approval, Goal, Options, Plan, PlanDigest, Release, Target, WaitOptions,
};
use dunnage_syntax::Fallible;
use dunnage_syntax::{Code, Diagnostic, printable};

use crate::args::{DeployArgs, ReleaseArgs, RemovalArgs, RevisionArgs, TimeoutArgs};
use crate::terminal::{Progress, Terminal};

#[derive(clap::Args)]
pub struct ApplyArgs {
    /// Fail as soon as a Pod is stuck, as on an image that cannot be pulled
    #[arg(long)]
    fail_fast: bool,
    /// Do not wait for the objects to be ready
    #[arg(long)]
    no_wait: bool,
    /// Roll back an upgrade that fails, and destroy a first install that fails
    #[arg(long, visible_alias = "atomic", conflicts_with = "no_wait")]
    rollback_on_failure: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    deploy: DeployArgs,
}

#[derive(clap::Args)]
pub struct RollbackArgs {
    /// The revision to return to [default: the newest earlier one that succeeded]
    #[arg(long, value_name = "REVISION")]
    to: Option<u64>,
    /// Do not wait for the objects to be ready
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    revision: RevisionArgs,
}

#[derive(clap::Args)]
pub struct DestroyArgs {
    /// Do not wait for the last objects to be gone
    #[arg(long)]
    no_wait: bool,
    /// Destroy Helm's release of this name, though dunnage has never applied it
    #[arg(long)]
    adopt: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    removal: RemovalArgs,
}

#[derive(clap::Args)]
struct RunArgs {
    /// Do what is planned without asking
    #[arg(short, long)]
    yes: bool,
    /// Go ahead without asking if the plan has this digest, and otherwise write nothing
    #[arg(long, value_name = "DIGEST")]
    approve: Option<PlanDigest>,
    #[command(flatten)]
    timeout: TimeoutArgs,
    #[command(flatten)]
    release: ReleaseArgs,
}

/// How an apply goes about its plan.
struct Manner {
    wait: WaitOptions,
    rollback_on_failure: bool,
}

impl RunArgs {
    fn manner(&self, no_wait: bool) -> Manner {
        Manner {
            wait: self.timeout.wait_options(!no_wait),
            rollback_on_failure: false,
        }
    }
}

pub async fn apply(args: &ApplyArgs, terminal: &Terminal) -> Fallible<()> {
    let goal = args.deploy.goal(terminal.sources());
    let mut manner = args.run.manner(args.no_wait);
    (manner.rollback_on_failure, manner.wait.fail_fast) =
        (args.rollback_on_failure, args.fail_fast);
    let (plan, done) = run_apply(&goal, &args.run, manner, terminal).await?;
    if !plan.has_changes() {
        let stored = plan
            .revision
            .map(|number| format!("Stored as revision {number}.\n"));
        return terminal.print(&stored.unwrap_or_default());
    }
    terminal.print(&format!("Applied: {done}.\n"))?;
    plan.notes
        .iter()
        .try_for_each(|note| terminal.print(&format!("\n{}\n", printable(note.trim_end()))))
}

pub async fn rollback(args: &RollbackArgs, terminal: &Terminal) -> Fallible<()> {
    let goal = Goal::Rollback(Target::new(args.to), args.revision.options());
    let (plan, done) = run_apply(&goal, &args.run, args.run.manner(args.no_wait), terminal).await?;
    let target = plan.restores.unwrap_or_default();
    terminal.print(&format!("Rolled back to revision {target}: {done}.\n"))
}

pub async fn destroy(args: &DestroyArgs, terminal: &Terminal) -> Fallible<()> {
    let goal = Goal::Destroy(Options {
        adopt_helm_release: args.adopt,
        ..args.removal.options()
    });
    let (_, done) = run_apply(&goal, &args.run, args.run.manner(args.no_wait), terminal).await?;
    terminal.print(&format!("Destroyed: {done}.\n"))
}

/// Gives the plan that was carried out, and a tally of what was done.
async fn run_apply(
    goal: &Goal,
    args: &RunArgs,
    manner: Manner,
    terminal: &Terminal,
) -> Fallible<(Plan, String)> {
    let asks = !args.yes && args.approve.is_none();
    if asks && !terminal.can_ask() {
        let message = "there is no terminal to ask for approval on";
        return Err(Diagnostic::error(Code::Usage, message)
            .help("give --yes to go ahead without it")
            .into());
    }
    let release = args.release.connect().await?;
    let approved = if asks {
        Some(approve(&release, goal, terminal).await?)
    } else {
        None
    };
    let progress = Progress::new(terminal);
    let has_started = Cell::new(false);
    let on_start = |plan: &Plan| {
        progress.clear();
        // A second plan undoes the first, and has not been shown.
        if has_started.replace(true) || approved.is_none() {
            // The work is worth finishing even if nobody reads the plan.
            _ = terminal.show_plan(&release, plan);
        }
        progress.start(plan.changes.len());
    };
    let options = ApplyOptions {
        approved: match (&approved, &args.approve) {
            (Some(plan), _) => Approval::Plan(plan),
            (None, Some(digest)) => Approval::Digest(digest),
            (None, None) => Approval::Any,
        },
        wait: manner.wait,
        rollback_on_failure: manner.rollback_on_failure,
        on_start: &on_start,
        observer: &|event| progress.show(event),
    };
    let outcome = progress
        .during(release::apply(&release, goal, options, interruption()))
        .await;
    let done = progress.tally();
    match outcome {
        Ok(plan) => Ok((plan, done.unwrap_or_default())),
        Err(errors) => {
            if let Some(done) = done {
                terminal.note(&format!("Stopped with {done}."));
            }
            Err(errors)
        }
    }
}

async fn approve(release: &Release, goal: &Goal, terminal: &Terminal) -> Fallible<Plan> {
    let plan = Progress::new(terminal)
        .during(release::plan(release, goal))
        .await?;
    terminal.show_plan(release, &plan)?;
    if plan.has_changes() && !terminal.ask("Go ahead?") {
        return Err(Diagnostic::error(
            Code::Declined,
            "the plan was not approved; nothing was written",
        )
        .into());
    }
    Ok(plan)
}

/// Ends at Ctrl-C, or at the signal that a CI system sends to cancel a job.
async fn interruption() {
    #[cfg(unix)]
    let terminated = async {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
            .ok()?
            .recv()
            .await
    };
    #[cfg(not(unix))]
    let terminated = async { None };
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}
