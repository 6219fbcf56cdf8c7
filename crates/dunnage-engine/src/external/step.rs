//! One step in a chart's life: a transaction on its record, around the hooks of one event.

use std::collections::HashSet;
use std::time::Duration;

use dunnage_cluster::Client;
use dunnage_manifest::ObjectId;
use dunnage_render::{Hook, HookEvent};
use dunnage_syntax::{Code, Diagnostic, Fallible};
use tokio::time::Instant;

use crate::cluster::Cluster;
use crate::object::desired::Resolver;
use crate::object::wait::{Waiter, Waiting};
use crate::release::Release;
use crate::release::hooks::{HookPlanner, HookRunner};
use crate::release::store::{self, Ending, Record, Transaction};
use crate::sensitive::Redactor;

/// This keeps these records apart from those of the command line's releases.
const PREFIX: &str = "pulumi.";

pub(super) struct RecordStep {
    /// This is stored before the hooks run.
    pub intent: Record,
    /// With no event, no hook runs.
    pub event: Option<HookEvent>,
    pub hooks: Vec<Hook>,
    pub on_success: Ending,
    pub on_failure: Ending,
}

/// Where a chart's hooks run.
pub(super) struct Site<'a> {
    pub keeper: &'a Release,
    pub cluster: &'a Cluster,
    pub members: HashSet<ObjectId>,
    pub default_namespace: &'a str,
    pub adopts: bool,
    /// A hook's CRD may be on its way for this long.
    pub grace: Duration,
    pub waiting: Waiting<'a>,
}

/// Names the release that stands for a chart's record.
pub(super) fn keeper(client: &Client, name: &str, namespace: &str) -> Result<Release, Diagnostic> {
    let mut keeper = Release::new(client.clone(), &format!("{PREFIX}{name}"), Some(namespace))?;
    keeper.id.instance = name.into();
    Ok(keeper)
}

/// A chart with no hooks and no generated values can do without its record, so its user need not
/// read Secrets.
pub(super) async fn load(keeper: &Release) -> Result<Option<Record>, Diagnostic> {
    match store::load(keeper).await {
        Err(error) if error.code == Code::Forbidden => Ok(None),
        stored => Ok(stored?.map(|stored| stored.record)),
    }
}

impl Site<'_> {
    /// Takes the step that `decide` makes of the record, if it makes any.
    pub(super) async fn take(
        &self,
        decide: impl AsyncFn(Option<&Record>) -> Fallible<Option<RecordStep>>,
    ) -> Fallible<()> {
        let Site {
            keeper,
            cluster,
            default_namespace,
            adopts,
            ..
        } = *self;
        loop {
            let stored = store::load_unlocked(keeper, self.waiting).await?;
            let Some(step) = decide(stored.as_ref().map(|stored| &stored.record)).await? else {
                return Ok(());
            };
            step.intent.check_size()?;
            let planner = HookPlanner {
                release: keeper,
                cluster,
                members: &self.members,
                default_namespace,
                adopts,
            };
            let mut hooks = Vec::new();
            if let Some(event) = step.event {
                let due = || {
                    step.hooks
                        .iter()
                        .filter(|hook| hook.events.contains(&event))
                };
                let objects = || due().map(|hook| &hook.object);
                self.await_kinds(due()).await?;
                let discovery = cluster.discovery().await?;
                hooks = planner
                    .plan(
                        due(),
                        event,
                        &Resolver::new(&discovery, objects(), default_namespace, &[]),
                    )
                    .await?;
            }
            let Some(transaction) =
                Transaction::begin(keeper, stored.as_ref(), &step.intent).await?
            else {
                continue;
            };
            let redactor =
                Redactor::default().with_secrets(step.hooks.iter().map(|hook| &hook.object));
            let waiter = Waiter::new(cluster.client(), None, &redactor, self.waiting);
            let runner = HookRunner {
                planner,
                waiter: &waiter,
                redactor: &redactor,
                webhooks: &[],
            };
            let ending = |outcome: &Fallible<()>| {
                if outcome.is_ok() {
                    step.on_success
                } else {
                    step.on_failure
                }
            };
            return transaction
                .run(
                    async |_| runner.run(&hooks).await,
                    ending,
                    std::future::pending(),
                )
                .await;
        }
    }

    /// The chart's CRDs are resources that deploy alongside. A kind that is still missing is
    /// reported in its hook's turn.
    async fn await_kinds(&self, hooks: impl Iterator<Item = &Hook>) -> Fallible<()> {
        let deadline = Instant::now() + self.grace;
        for hook in hooks {
            _ = self
                .cluster
                .resolve(&hook.object, self.default_namespace, &[], deadline)
                .await?;
        }
        Ok(())
    }
}
