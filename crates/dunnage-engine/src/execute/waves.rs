//! Writes the wanted objects, wave by wave.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use dunnage_cluster::{CONCURRENCY, Mode, Refusal};
use dunnage_manifest::Object;
use dunnage_syntax::Node;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::{RETRY_PAUSE, Run, all};
use crate::kinds::{self, Stage};
use crate::plan::{Step, Task};
use crate::wait::{Awaited, Until};
use crate::wanted::Wanted;
use crate::write::Failure;
use crate::{Event, Fallible, refusal};

/// How long the server may take to act on a CRD, a role or a policy that it has just stored.
const SETTLING: Duration = Duration::from_secs(10);
/// Some webhook servers become ready only once their configuration exists, so they are not waited for to the end.
const HEAD_START: Duration = Duration::from_secs(20);

/// The last that was seen of each step's object, by the step's index.
type Seen = BTreeMap<usize, Object>;

impl Run<'_> {
    pub(super) async fn deploy(&self) -> Fallible<()> {
        let steps = &self.work.steps;
        // Hooks need their namespaces, and a chart's `crds/`.
        let precedes_hooks = |step: &Step| {
            step.wave == 0 && (kinds::is_namespace(&step.wanted.id) || step.wanted.is_shareable)
        };
        let mut waves: BTreeMap<Option<u32>, Vec<usize>> = BTreeMap::from([(None, Vec::new())]);
        for (index, step) in steps.iter().enumerate() {
            waves
                .entry((!precedes_hooks(step)).then_some(step.wave))
                .or_default()
                .push(index);
        }
        let mut seen = Seen::new();
        for (number, wave) in waves {
            let changing = || {
                wave.iter()
                    .map(|&index| &steps[index])
                    .filter(|step| step.is_change())
            };
            let dependencies: BTreeSet<usize> = changing()
                .flat_map(|step| step.depends_on.iter().copied())
                .collect();
            self.await_ready(dependencies, &seen).await?;
            if self.patience.wait {
                let servers = self.awaited(self.servers_behind(changing()), &seen);
                self.waiter.wait_briefly(servers, HEAD_START).await?;
            }
            let began = Instant::now();
            let written = stream::iter(&wave)
                .map(async |&index| Ok((index, self.take(&steps[index], began).await?)));
            seen.extend(all(written.buffer_unordered(CONCURRENCY).collect().await)?);
            let crds = wave
                .iter()
                .copied()
                .filter(|&index| kinds::is_crd(&steps[index].wanted.id));
            self.await_ready(crds, &seen).await?;
            if number.is_none() {
                self.run_hooks(&self.work.pre_hooks).await?;
            }
        }
        if self.patience.wait {
            self.await_ready(0..steps.len(), &seen).await
        } else {
            Ok(())
        }
    }

    async fn take(&self, step: &Step, wave_began: Instant) -> Fallible<Object> {
        let Step {
            wanted,
            task,
            existing,
            ..
        } = step;
        let settled = wave_began
            + if step.is_untried {
                SETTLING
            } else {
                Duration::ZERO
            };
        let explain = |error| refusal::explain(error, &wanted.object, &self.work.redactor);
        match (task, existing) {
            (Task::Keep | Task::Share, Some(existing)) => return Ok(existing.object.clone()),
            (Task::Replace, Some(old)) => {
                self.insist(wanted, settled, async || {
                    Ok(self.writer.try_as_new(wanted, &wanted.id.namespace).await?)
                })
                .await?;
                self.delete_now(wanted, &old.object).await?;
            }
            (Task::Create, Some(old)) => {
                self.wait(vec![Awaited::new(wanted, &old.object, Until::Gone)])
                    .await?
            }
            (_, Some(existing)) => self
                .writer
                .take_over(wanted, existing)
                .await
                .map_err(explain)?,
            _ => {}
        }
        let existing = existing
            .as_ref()
            .filter(|_| matches!(task, Task::Update | Task::Claim));
        let reply = self
            .insist(wanted, settled, async || {
                self.writer.apply(wanted, existing, Mode::Write).await
            })
            .await?;
        if step.is_untried {
            let warnings =
                refusal::server_warnings(&reply.warnings, &wanted.object, &self.work.redactor);
            warnings
                .into_iter()
                .for_each(|warning| (self.observer)(Event::Warning(warning)));
        }
        if let Some(action) = task.action() {
            (self.observer)(Event::Done {
                action,
                id: &wanted.id,
            });
        }
        Ok(Object::new(reply.body))
    }

    pub(super) async fn delete_now(&self, wanted: &Wanted, live: &Object) -> Fallible<()> {
        match self
            .writer
            .delete(&wanted.resource, live, Mode::Write)
            .await
        {
            Ok(true) => Ok(()),
            Ok(false) => {
                self.wait(vec![Awaited::new(wanted, live, Until::Gone)])
                    .await
            }
            Err(error) => Err(refusal::explain(error, &wanted.object, &self.work.redactor)),
        }
    }

    /// Repeats a write that the server refuses, until `settled`. If it is the release's own webhook that is not
    /// yet answering, or a quota that is not yet counted, until the timeout.
    pub(super) async fn insist<T>(
        &self,
        wanted: &Wanted,
        settled: Instant,
        write: impl AsyncFn() -> Result<T, Failure>,
    ) -> Fallible<T> {
        let deadline = self.waiter.deadline();
        loop {
            let failure = match write().await {
                Ok(success) => return Ok(success),
                Err(failure) => failure,
            };
            let is_starting = |refusal: &Refusal| {
                let declares =
                    |step: &Step| kinds::declares_webhook_in(&step.wanted.object, &refusal.message);
                refusal.is_webhook_failure()
                    && (Instant::now() < deadline)
                    && self.work.steps.iter().any(declares)
            };
            match failure.refusal() {
                Some(refusal) if is_starting(refusal) => {
                    (self.observer)(Event::Waiting(&[(
                        wanted.id.clone(),
                        "the release's webhook is not answering".into(),
                    )]));
                    sleep(RETRY_PAUSE * 4).await;
                }
                Some(refusal) if Instant::now() < settled && !refusal.lacks_permission() => {
                    sleep(RETRY_PAUSE).await
                }
                Some(refusal) if Instant::now() < deadline && refusal::awaits_quota(refusal) => {
                    sleep(RETRY_PAUSE).await
                }
                _ => return Err(failure.explain(&wanted.object, &self.work.redactor)),
            }
        }
    }

    pub(super) fn settling_time(&self) -> Instant {
        Instant::now() + SETTLING
    }

    async fn await_ready(
        &self,
        steps: impl IntoIterator<Item = usize>,
        seen: &Seen,
    ) -> Fallible<()> {
        self.wait(self.awaited(steps, seen)).await
    }

    fn awaited<'a>(
        &'a self,
        steps: impl IntoIterator<Item = usize>,
        seen: &Seen,
    ) -> Vec<Awaited<'a>> {
        let awaited = |index: usize| {
            Some(Awaited::new(
                &self.work.steps[index].wanted,
                seen.get(&index)?,
                Until::Ready,
            ))
        };
        steps.into_iter().filter_map(awaited).collect()
    }

    /// The workloads that the Services of these webhooks and APIServices select.
    fn servers_behind<'a>(&self, changing: impl Iterator<Item = &'a Step>) -> BTreeSet<usize> {
        let mut servers = BTreeSet::new();
        let steps = || self.work.steps.iter().map(|step| &step.wanted);
        for extension in changing
            .map(|step| &step.wanted)
            .filter(|it| kinds::stage(&it.id) == Stage::Extensions)
        {
            let root = &extension.object.root;
            let webhooks = root
                .items_at(&["webhooks"])
                .iter()
                .filter_map(|it| it.at(&["clientConfig", "service"]));
            for reference in webhooks.chain(root.at(&["spec", "service"])) {
                let [namespace, name] = ["namespace", "name"]
                    .map(|field| reference.str_at(&[field]).unwrap_or_default());
                let service = steps().find(|it| {
                    it.id.is("", "Service") && it.id.namespace == namespace && it.id.name == name
                });
                let Some(selector) =
                    service.and_then(|it| it.object.root.at(&["spec", "selector"]))
                else {
                    continue;
                };
                let is_selected =
                    |it: &Wanted| it.id.namespace == namespace && selects(selector, &it.object);
                servers.extend(
                    steps()
                        .enumerate()
                        .filter(|(_, it)| is_selected(it))
                        .map(|(index, _)| index),
                );
            }
        }
        servers
    }
}

fn selects(selector: &Node, workload: &Object) -> bool {
    let Some(labels) = workload
        .root
        .at(&["spec", "template", "metadata", "labels"])
    else {
        return false;
    };
    selector
        .entries()
        .iter()
        .all(|(key, value)| labels.get(&key.name) == Some(value))
}
