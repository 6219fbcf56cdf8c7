//! The steps that go before a chart's first member and after its last.

use std::sync::Arc;
use std::time::Duration;

use dunnage_cluster::CONCURRENCY;
use dunnage_manifest::Object;
use dunnage_render::Hook;
use dunnage_syntax::{Code, Diagnostic, Fallible};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::chart::ChartRelease;
use super::fingerprint::fingerprint;
use super::step::{RecordStep, Site, keeper, load};
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::retry::RETRY_PAUSE;
use crate::object::wait::Waiting;
use crate::release::revision::hook_events;
use crate::release::store::{ChartState, Ending, Fingerprint, Record};
use crate::release::{Release, State, hooks, remains};

/// An install or an upgrade.
pub struct Rollout {
    pub release: Arc<ChartRelease>,
    pub members: Vec<Object>,
    pub hooks: Vec<Hook>,
    /// This is for an object that names no namespace.
    pub default_namespace: String,
    /// A namespace or a CRD that may be on its way is waited for this long.
    pub grace: Duration,
    /// Whether it may take what is another's: a release that another resource has installed, or a
    /// hook's namesake.
    pub takes_over: bool,
    /// Whether the front end has deployed the chart before, though perhaps with no record.
    pub was_ours: bool,
}

impl Rollout {
    /// The digest changes whenever a member does, or a hook has something new to do.
    pub fn digest(&self) -> String {
        self.fingerprint().all
    }

    fn fingerprint(&self) -> Fingerprint {
        // Whether a custom kind has a namespace may come to light only after the first install.
        let comparable = |object: &Object| {
            let mut object = object.clone();
            if kinds::is_custom(object.api_version()) {
                object.root.remove_at(&["metadata", "namespace"]);
            }
            object
        };
        let members: Vec<Object> = self.members.iter().map(comparable).collect();
        let recorded = self
            .release
            .recorded_chart()
            .and_then(|chart| chart.registered.as_ref());
        fingerprint(&members, &self.hooks_with(comparable), recorded)
    }

    fn hooks_with(&self, change: impl Fn(&Object) -> Object) -> Vec<Hook> {
        self.hooks
            .iter()
            .map(|hook| Hook {
                object: change(&hook.object),
                ..hook.clone()
            })
            .collect()
    }

    /// Whether anything would be lost without the record.
    pub fn needs_record(&self) -> bool {
        self.hooks.iter().any(Hook::is_runnable) || !self.release.revision.generated.is_empty()
    }

    /// Stores the generated values, and runs the hooks that go first. Where another tool has put
    /// the members there, no hook runs.
    pub async fn begin(
        &self,
        cluster: &Cluster,
        owner: &str,
        waiting: Waiting<'_>,
    ) -> Fallible<()> {
        let keeper = keeper(
            cluster.client(),
            &self.release.name,
            &self.release.namespace,
        )?;
        if !self.await_namespace(cluster).await? {
            return Ok(());
        }
        let is_unrecorded = load(&keeper)
            .await?
            .is_none_or(|record| record.revision == 0)
            && self.is_deployed(cluster).await?;
        let is_adoption = is_unrecorded && !self.was_ours;
        self.take(&keeper, cluster, waiting, |old| {
            let installed = old.map_or(is_unrecorded && self.was_ours, |old| old.installed);
            if installed
                && !self.takes_over
                && old.is_some_and(|old| old.owner.as_deref() != Some(owner))
            {
                let (name, namespace) = (&self.release.name, &self.release.namespace);
                let message =
                    format!("a chart is already installed as {name:?} in namespace {namespace:?}");
                return Err(Diagnostic::error(Code::Exists, message).into());
            }
            let mut intent = Record {
                state: State::Applying,
                installed,
                ..self.record(owner, old)
            };
            intent.keep_generated_of(old);
            if is_adoption {
                intent.revision = 0;
            }
            // The front end remembers nothing of a first step that failed, so no record may outlive
            // it.
            let on_failure = if old.is_some() {
                Ending::Leave
            } else {
                Ending::Delete
            };
            let event = (!is_adoption).then_some(hook_events(installed)[0]);
            Ok(RecordStep {
                intent,
                event,
                hooks: self.hooks.clone(),
                on_success: Ending::Leave,
                on_failure,
            })
        })
        .await
    }

    /// Runs the hooks that go last.
    pub async fn finish(
        &self,
        cluster: &Cluster,
        owner: &str,
        waiting: Waiting<'_>,
    ) -> Fallible<()> {
        let keeper = keeper(
            cluster.client(),
            &self.release.name,
            &self.release.namespace,
        )?;
        if !self.await_namespace(cluster).await? {
            return Ok(());
        }
        self.take(&keeper, cluster, waiting, |old| {
            let begun = old.filter(|old| old.state == State::Applying && old.revision > 0);
            let outcome = self.record(owner, old);
            Ok(RecordStep {
                intent: old.unwrap_or(&outcome).clone(),
                event: begun.map(|begun| hook_events(begun.installed)[1]),
                hooks: self.hooks.clone(),
                on_success: Ending::store(outcome),
                on_failure: Ending::Leave,
            })
        })
        .await
    }

    async fn take(
        &self,
        keeper: &Release,
        cluster: &Cluster,
        waiting: Waiting<'_>,
        decide: impl Fn(Option<&Record>) -> Fallible<RecordStep>,
    ) -> Fallible<()> {
        let members = self
            .members
            .iter()
            .flat_map(|member| [member.id(), self.placed(member).id()])
            .collect();
        let site = Site {
            keeper,
            cluster,
            members,
            default_namespace: &self.default_namespace,
            adopts: self.takes_over,
            grace: self.grace,
            waiting,
        };
        match site.take(async |old| decide(old).map(Some)).await {
            Err(errors)
                if !self.needs_record()
                    && errors.iter().all(|error| error.code == Code::Forbidden) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// The record as it is once the rollout has succeeded.
    fn record(&self, owner: &str, old: Option<&Record>) -> Record {
        let ChartRelease {
            revision, digest, ..
        } = &*self.release;
        let placed = self.hooks_with(|object| self.placed(object));
        let chart = ChartState {
            hooks_digest: digest.clone(),
            rendered: Some(self.release.fingerprint.clone()),
            registered: Some(self.fingerprint()),
            ..hooks::chart_state(placed.iter(), revision.generated.clone())
        };
        let objects = self
            .members
            .iter()
            .chain(self.hooks.iter().map(|hook| &hook.object));
        let mut kept = old.map(|old| old.kept.clone()).unwrap_or_default();
        remains::add_kept(&mut kept, objects, &self.default_namespace);
        Record {
            chart: Some(chart),
            kept,
            owner: Some(owner.into()),
            ..revision.record()
        }
    }

    /// What is stored must say where it is. An object of a cluster-scoped kind loses the namespace
    /// again.
    fn placed(&self, object: &Object) -> Object {
        let mut object = object.clone();
        if object.namespace().is_empty() {
            object
                .root
                .set_at(&["metadata", "namespace"], self.default_namespace.as_str());
        }
        object
    }

    /// Whether there is a namespace for the record. It is waited for only if the record is needed.
    async fn await_namespace(&self, cluster: &Cluster) -> Fallible<bool> {
        let (deadline, name) = (Instant::now() + self.grace, &self.release.namespace);
        loop {
            match cluster.get("v1", "Namespace", "", name).await {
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
    async fn is_deployed(&self, cluster: &Cluster) -> Fallible<bool> {
        if !self.hooks.iter().any(Hook::is_runnable) {
            return Ok(false);
        }
        let telling = self
            .members
            .iter()
            .filter(|member| kinds::stage(&member.id()) != kinds::Stage::Definitions);
        let exists = async |member: &Object| {
            let member = self.placed(member);
            cluster
                .get(
                    member.api_version(),
                    member.kind(),
                    member.namespace(),
                    member.name(),
                )
                .await
                .map(|found| found.is_some())
        };
        let found: Vec<bool> = stream::iter(telling)
            .map(exists)
            .buffer_unordered(CONCURRENCY)
            .try_collect()
            .await?;
        Ok(found.iter().filter(|&&exists| exists).count() * 2 > found.len())
    }
}
