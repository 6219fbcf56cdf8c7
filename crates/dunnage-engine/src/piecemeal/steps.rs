//! The steps that go before a chart's first member and after its last. Each holds the record's lock.

use std::time::Duration;

use dunnage_cluster::{CONCURRENCY, Client, Discovery};
use dunnage_manifest::{Object, ObjectId};
use dunnage_render::{Hook, HookEvent};
use dunnage_syntax::{Code, Diagnostic};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::ChartRelease;
use super::chart::{digest, keeper, load};
use crate::plan::{HookStep, hooks, is_runnable};
use crate::record::{ChartState, MAX_PACKED_BYTES, Record};
use crate::wanted::Resolver;
use crate::{Fallible, Objects, Release, State, Waiting, kinds};

const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// An install or an upgrade.
pub struct Rollout {
    pub release: std::sync::Arc<ChartRelease>,
    pub members: Vec<Object>,
    pub hooks: Vec<Hook>,
    /// For an object that names none.
    pub default_namespace: String,
    /// How long to wait for a namespace or a CRD that may be on its way.
    pub grace: Duration,
}

/// A release that is being removed. One that is no longer `owner`'s is left alone.
pub struct Uninstall<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    pub owner: &'a str,
}

impl Rollout {
    /// Changes whenever a member or a hook does.
    pub fn digest(&self) -> String {
        let mut objects: Vec<Object> = self
            .members
            .iter()
            .chain(self.hooks.iter().map(|it| &it.object))
            .cloned()
            .collect();
        // Whether a custom kind has a namespace may come to light only after the first install.
        for object in objects
            .iter_mut()
            .filter(|object| super::is_custom(object.api_version()))
        {
            object.root.remove_at(&["metadata", "namespace"]);
        }
        digest(objects.iter())
    }

    /// Whether anything would be lost without the record.
    pub fn needs_record(&self) -> bool {
        self.hooks.iter().any(is_runnable) || !self.release.revision.generated.is_empty()
    }

    /// Stores the generated values, and runs the hooks that go first. Unless it `takes_over`, it refuses a release
    /// that another owner has installed. Where another tool has put the members there, no hook runs.
    pub async fn begin(
        &self,
        objects: &Objects,
        owner: &str,
        takes_over: bool,
        waiting: Waiting<'_>,
    ) -> Fallible<()> {
        let keeper = keeper(
            objects.client(),
            &self.release.name,
            &self.release.namespace,
        )?;
        if !self.await_home(objects).await? {
            return Ok(());
        }
        let is_adoption = load(&keeper)
            .await?
            .is_none_or(|it| it.record.revision == 0)
            && self.is_deployed(objects).await?;
        let outcome = step(&keeper, waiting, async |old: Option<Record>| {
            let installed = old.as_ref().is_some_and(|old| old.installed);
            if installed
                && !takes_over
                && old
                    .as_ref()
                    .is_some_and(|old| old.owner.as_deref() != Some(owner))
            {
                let (name, namespace) = (&self.release.name, &self.release.namespace);
                let message =
                    format!("a chart is already installed as {name:?} in namespace {namespace:?}");
                return Err(Diagnostic::error(Code::Exists, message).into());
            }
            let mut intent = Record {
                installed,
                ..self.record(owner, State::Applying)
            };
            // Until the old members are gone, they may need what was generated for them.
            if let Some((chart, old)) = intent
                .chart
                .as_mut()
                .zip(old.as_ref().and_then(|old| old.chart.as_ref()))
            {
                let new = std::mem::replace(&mut chart.generated, old.generated.clone());
                chart.generated.extend(new);
            }
            if is_adoption {
                intent.revision = 0;
            }
            let event = if installed {
                HookEvent::PreUpgrade
            } else {
                HookEvent::PreInstall
            };
            let hooks = self
                .hooks_for((!is_adoption).then_some(event), objects.client())
                .await?;
            // The front end remembers nothing of a first step that failed, so no record may outlive it.
            Ok(Some(Step {
                is_kept_on_failure: old.is_some(),
                outcome: Some(intent.clone()),
                intent,
                hooks,
            }))
        });
        self.excuse(outcome.await)
    }

    /// Runs the hooks that go last.
    pub async fn finish(
        &self,
        objects: &Objects,
        owner: &str,
        waiting: Waiting<'_>,
    ) -> Fallible<()> {
        let keeper = keeper(
            objects.client(),
            &self.release.name,
            &self.release.namespace,
        )?;
        if !self.await_home(objects).await? {
            return Ok(());
        }
        let outcome = step(&keeper, waiting, async |old: Option<Record>| {
            let begun = old
                .as_ref()
                .filter(|old| old.state == State::Applying && old.revision > 0);
            let event = begun.map(|it| {
                if it.installed {
                    HookEvent::PostUpgrade
                } else {
                    HookEvent::PostInstall
                }
            });
            let hooks = self.hooks_for(event, objects.client()).await?;
            let outcome = self.record(owner, State::Applied);
            let intent = old.unwrap_or_else(|| outcome.clone());
            Ok(Some(Step {
                intent,
                hooks,
                outcome: Some(outcome),
                is_kept_on_failure: true,
            }))
        });
        self.excuse(outcome.await)
    }

    fn record(&self, owner: &str, state: State) -> Record {
        let ChartRelease {
            revision, digest, ..
        } = &*self.release;
        let placed: Vec<Hook> = self.hooks.iter().map(|hook| self.placed(hook)).collect();
        let delete_hooks = hooks::to_store(&placed.iter().collect::<Vec<_>>());
        let chart = ChartState {
            generated: revision.generated.clone(),
            hooks_digest: digest.clone(),
            delete_hooks,
        };
        Record {
            revision: revision.number,
            state,
            installed: true,
            time: revision.time,
            inventory: Vec::new(),
            chart: Some(chart),
            owner: Some(owner.into()),
        }
    }

    /// A stored hook must say where it runs. One of a cluster-scoped kind loses the namespace again.
    fn placed(&self, hook: &Hook) -> Hook {
        let mut hook = hook.clone();
        if hook.object.namespace().is_empty() {
            hook.object
                .root
                .set_at(&["metadata", "namespace"], self.default_namespace.as_str());
        }
        hook
    }

    fn excuse(&self, outcome: Fallible<()>) -> Fallible<()> {
        match outcome {
            Err(errors)
                if !self.needs_record()
                    && errors.iter().all(|error| error.code == Code::Forbidden) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Whether there is a namespace for the record. It is waited for only if the record is needed.
    async fn await_home(&self, objects: &Objects) -> Fallible<bool> {
        let (deadline, name) = (Instant::now() + self.grace, &self.release.namespace);
        loop {
            match objects.get("v1", "Namespace", "", name).await {
                Ok(Some(namespace)) if !kinds::is_terminating(&namespace) => return Ok(true),
                Ok(_) if !self.needs_record() => return Ok(false),
                Ok(_) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
                Ok(_) => {
                    let message = format!("the chart's namespace {name:?} does not exist");
                    return Err(Diagnostic::error(Code::NoNamespace, message)
                        .help("declare it as a resource")
                        .into());
                }
                Err(error) if error.code == Code::Forbidden => return Ok(true),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Whether most members exist. Namespaces and CRDs say nothing, since they go first.
    async fn is_deployed(&self, objects: &Objects) -> Fallible<bool> {
        let telling = self
            .members
            .iter()
            .filter(|it| kinds::stage(&it.id()) != kinds::Stage::Definitions);
        let exists = async |member: &Object| {
            let ObjectId {
                kind,
                namespace,
                name,
                ..
            } = member.id();
            let namespace = if namespace.is_empty() {
                &self.default_namespace
            } else {
                &namespace
            };
            objects
                .get(member.api_version(), &kind, namespace, &name)
                .await
                .map(|found| found.is_some())
        };
        if !self.hooks.iter().any(is_runnable) {
            return Ok(false);
        }
        let found: Vec<bool> = stream::iter(telling)
            .map(exists)
            .buffer_unordered(CONCURRENCY)
            .try_collect()
            .await?;
        Ok(found.iter().filter(|&&exists| exists).count() * 2 > found.len())
    }

    async fn hooks_for(
        &self,
        event: Option<HookEvent>,
        client: &Client,
    ) -> Fallible<Vec<HookStep>> {
        let Some(event) = event else {
            return Ok(Vec::new());
        };
        resolve(
            client,
            &self.hooks,
            event,
            &self.default_namespace,
            self.grace,
        )
        .await
    }
}

impl Uninstall<'_> {
    /// Runs the hooks that go before the members are deleted.
    pub async fn begin(&self, client: &Client, waiting: Waiting<'_>) -> Fallible<()> {
        let rest = |record: &Record| Some(record.without_hooks(HookEvent::PreDelete));
        self.take(client, HookEvent::PreDelete, rest, waiting).await
    }

    /// Runs the hooks that go after them, and deletes the record.
    pub async fn finish(&self, client: &Client, waiting: Waiting<'_>) -> Fallible<()> {
        self.take(client, HookEvent::PostDelete, |_| None, waiting)
            .await
    }

    async fn take(
        &self,
        client: &Client,
        event: HookEvent,
        outcome: impl Fn(&Record) -> Option<Record>,
        waiting: Waiting<'_>,
    ) -> Fallible<()> {
        let keeper = keeper(client, self.name, self.namespace)?;
        if load(&keeper).await?.is_none() {
            return Ok(());
        }
        step(&keeper, waiting, async |old: Option<Record>| {
            let Some(old) = old.filter(|old| old.owner.as_deref() == Some(self.owner)) else {
                return Ok(None);
            };
            // What was never taken over from another tool is not ours to uninstall.
            let stored = old
                .chart
                .iter()
                .flat_map(|chart| &chart.delete_hooks)
                .filter(|_| old.revision > 0);
            let stored = stored
                .map(hooks::from_stored)
                .collect::<Result<Vec<_>, _>>()?;
            let hooks = resolve(client, &stored, event, self.namespace, Duration::ZERO).await?;
            let intent = Record {
                state: State::Destroying,
                ..old
            };
            Ok(Some(Step {
                outcome: outcome(&intent),
                intent,
                hooks,
                is_kept_on_failure: true,
            }))
        })
        .await
    }
}

struct Step {
    /// Stored before the hooks run.
    intent: Record,
    hooks: Vec<HookStep>,
    /// Stored after them. With none, the record is deleted.
    outcome: Option<Record>,
    is_kept_on_failure: bool,
}

/// Takes the step that `decide` makes of the record, if it makes any.
async fn step(
    keeper: &Release,
    waiting: Waiting<'_>,
    decide: impl AsyncFn(Option<Record>) -> Fallible<Option<Step>>,
) -> Fallible<()> {
    loop {
        let stored = keeper
            .load_unlocked(waiting.timeout, waiting.observer)
            .await?;
        let (version, record) = stored.map(|stored| (stored.version, stored.record)).unzip();
        let Some(step) = decide(record).await? else {
            return Ok(());
        };
        if step.intent.pack().len() > MAX_PACKED_BYTES {
            let message = format!(
                "the chart's record is past the limit of {} MiB",
                MAX_PACKED_BYTES >> 20
            );
            return Err(Diagnostic::error(Code::Limit, message).into());
        }
        let Some(lock) = keeper.lock(version.as_deref(), &step.intent).await? else {
            continue;
        };
        let ran = tokio::select! {
            biased;
            lost = lock.keep() => return Err(lost.into()),
            ran = keeper.run_hooks_alone(&step.hooks, waiting) => ran,
        };
        match (&ran, &step.outcome) {
            (Ok(()), Some(record)) => lock.release(Some(record)).await?,
            (Ok(()), None) => lock.discard().await?,
            (Err(_), _) if step.is_kept_on_failure => lock.abandon().await,
            (Err(_), _) => _ = lock.discard().await,
        }
        return ran;
    }
}

async fn resolve(
    client: &Client,
    all: &[Hook],
    event: HookEvent,
    default_namespace: &str,
    grace: Duration,
) -> Fallible<Vec<HookStep>> {
    let chosen: Vec<&Hook> = all
        .iter()
        .filter(|hook| hook.events.contains(&event))
        .collect();
    let api_versions: std::collections::BTreeSet<&str> = chosen
        .iter()
        .map(|hook| hook.object.api_version())
        .collect();
    let (deadline, mut discovery) = (Instant::now() + grace, Discovery::default());
    loop {
        discovery
            .refresh(client, api_versions.iter().copied())
            .await?;
        let resolver = Resolver::new(
            &discovery,
            chosen.iter().map(|hook| &hook.object),
            default_namespace,
            &[],
        );
        match hooks::for_event(&chosen, event, &resolver) {
            Err(error) if error.code == Code::UnknownKind && Instant::now() < deadline => {
                sleep(RETRY_PAUSE).await
            }
            steps => return Ok(steps?),
        }
    }
}
