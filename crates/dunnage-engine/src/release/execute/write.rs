//! Writes the members, and waits for them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use dunnage_cluster::{CONCURRENCY, Client};
use dunnage_manifest::Object;
use dunnage_syntax::Fallible;
use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::outcomes::all;
use crate::event::Event;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::desired::DesiredObject;
use crate::object::job::JobRun;
use crate::object::refusal;
use crate::object::retry::{Retry, SETTLING, retry_write};
use crate::object::wait::{Awaited, Until, Waiter};
use crate::object::write::{Failure, Writer};
use crate::release::plan::{Member, Operation, Work};
use crate::release::store::Record;

/// Some webhook servers become ready only once their configuration exists, so they are not waited
/// for to the end.
const HEAD_START: Duration = Duration::from_secs(20);

pub(super) struct MemberWriter<'a> {
    writer: Writer<'a>,
    work: &'a Work,
    waiter: &'a Waiter<'a>,
    webhooks: &'a [Object],
    /// Each member that has had its turn is here under its index, as it was last seen.
    seen: RefCell<BTreeMap<usize, Awaited<'a>>>,
}

/// Members that are being waited for. They go back among the seen even if the wait is interrupted.
struct Watched<'w, 'a> {
    seen: &'w RefCell<BTreeMap<usize, Awaited<'a>>>,
    indices: Vec<usize>,
    awaited: Vec<Awaited<'a>>,
}

impl Drop for Watched<'_, '_> {
    fn drop(&mut self) {
        self.seen
            .borrow_mut()
            .extend(self.indices.drain(..).zip(self.awaited.drain(..)));
    }
}

impl<'a> MemberWriter<'a> {
    pub(super) fn new(
        client: &'a Client,
        work: &'a Work,
        waiter: &'a Waiter<'a>,
        webhooks: &'a [Object],
    ) -> MemberWriter<'a> {
        let writer = Writer {
            client,
            force_conflicts: work.options.force_conflicts,
        };
        MemberWriter {
            writer,
            work,
            waiter,
            webhooks,
            seen: RefCell::default(),
        }
    }

    /// Writes one new member ahead of its turn.
    pub(super) async fn create(&self, index: usize) -> Fallible<()> {
        let desired = &self.work.members[index].desired;
        self.retry(desired, Instant::now(), async || {
            self.writer.apply(desired, None).await.map(drop)
        })
        .await
    }

    pub(super) async fn write(&self, indices: &[usize]) -> Fallible<()> {
        let began = Instant::now();
        let written = stream::iter(indices).map(async |&index| {
            let awaited = self.write_one(&self.work.members[index], began).await?;
            self.seen
                .borrow_mut()
                .extend(awaited.map(|awaited| (index, awaited)));
            Ok(())
        });
        all(written.buffer_unordered(CONCURRENCY).collect().await).map(drop)
    }

    /// Gives what is to be waited for.
    async fn write_one(
        &self,
        member: &'a Member,
        wave_began: Instant,
    ) -> Fallible<Option<Awaited<'a>>> {
        let Member {
            desired, operation, ..
        } = member;
        let settled = wave_began
            + if member.is_untried {
                SETTLING
            } else {
                Duration::ZERO
            };
        let existing = match operation {
            Operation::Finished(_) => return Ok(None),
            Operation::Keep(live) | Operation::Share(live) => {
                return Ok(Some(Awaited::new(desired, live, Until::Ready)));
            }
            Operation::Create { after } => {
                let mut going: Vec<_> = after
                    .iter()
                    .map(|old| Awaited::new(desired, old, Until::Gone))
                    .collect();
                self.waiter.wait(&mut going).await?;
                None
            }
            Operation::Replace(_, deletion) => {
                // The old object goes only once the server has approved the new one.
                self.retry(desired, settled, async || {
                    Ok(self
                        .writer
                        .try_as_new(desired, &desired.id.namespace)
                        .await?)
                })
                .await?;
                deletion.complete(self.writer.client, self.waiter).await?;
                None
            }
            Operation::Claim(existing) | Operation::Update(existing) => {
                let outcome = self.writer.take_over(desired, existing).await;
                outcome.map_err(|error| {
                    refusal::explain(error, &desired.object, &self.work.redactor)
                })?;
                Some(existing)
            }
        };
        let reply = self
            .retry(desired, settled, async || match operation {
                Operation::Replace(old, _) => self.writer.recreate(desired, old).await,
                _ => self.writer.apply(desired, existing).await,
            })
            .await?;
        if member.is_untried {
            for warning in
                refusal::server_warnings(&reply.warnings, &desired.object, &self.work.redactor)
            {
                self.waiter.tell(Event::Warning(warning));
            }
        }
        if let Some(action) = operation.action() {
            self.waiter.tell(Event::Done {
                action,
                id: &desired.id,
            });
        }
        let live = Object::new(reply.body);
        let has_new_spec =
            existing.is_some_and(|old| kinds::generation(&old.object) != kinds::generation(&live));
        let awaited = Awaited::new(desired, &live, Until::Ready);
        Ok(Some(if has_new_spec {
            awaited.after_write()
        } else {
            awaited
        }))
    }

    async fn retry<T>(
        &self,
        desired: &DesiredObject,
        settled: Instant,
        write: impl AsyncFn() -> Result<T, Failure>,
    ) -> Fallible<T> {
        let retry = Retry::InRelease {
            settled,
            deadline: self.waiter.deadline(),
            webhooks: self.webhooks,
        };
        let tell = |cause| {
            if cause == Cause::WebhookUnreachable {
                self.waiter.tell(Event::Waiting(&[(
                    desired.id.clone(),
                    "the release's webhook is not answering".into(),
                )]));
            }
        };
        retry_write(retry, write, tell)
            .await
            .map_err(|failure| failure.explain(&desired.object, &self.work.redactor))
    }

    pub(super) async fn await_ready(&self, indices: impl Iterator<Item = usize>) -> Fallible<()> {
        self.waiter.wait(&mut self.watch(indices).awaited).await
    }

    pub(super) async fn give_head_start(&self, indices: &[usize]) -> Fallible<()> {
        self.waiter
            .wait_briefly(&mut self.watch(indices.iter().copied()).awaited, HEAD_START)
            .await
    }

    fn watch(&self, indices: impl Iterator<Item = usize>) -> Watched<'_, 'a> {
        let mut seen = self.seen.borrow_mut();
        let (kinds, members) = (self.work.options.wait_kinds, &self.work.members);
        let (indices, awaited) = indices
            .filter(|&index| kinds.covers(&members[index].desired.id))
            .filter_map(|index| seen.remove_entry(&index))
            .unzip();
        Watched {
            seen: &self.seen,
            indices,
            awaited,
        }
    }

    /// Gives the members that have had their turn, as they were last seen.
    pub(super) fn live(&self) -> Vec<Object> {
        let seen = self.seen.borrow();
        seen.values().map(|awaited| awaited.live.clone()).collect()
    }

    /// Adds to a record what has been seen of the Jobs that remove themselves.
    pub(super) fn with_job_runs(&self, record: &Record) -> Record {
        let run = |(&index, awaited): (&usize, &Awaited)| {
            let desired = &self.work.members[index].desired;
            JobRun::of(&desired.object, &awaited.live).map(|run| (desired.id.clone(), run))
        };
        let mut runs: HashMap<_, _> = self.seen.borrow().iter().filter_map(run).collect();
        let mut record = record.clone();
        for entry in record
            .inventory
            .iter_mut()
            .filter(|entry| entry.kind == "Job")
        {
            entry.run = runs.remove(&entry.id()).or(entry.run.take());
        }
        record
    }
}
