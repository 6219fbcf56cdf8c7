use std::pin::pin;

use dunnage_cluster::Mode;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::anchors::owner_references;
use super::cleanup::delete_created;
use super::held_back::with_held_back;
use super::journal::Journal;
use super::remove::Remover;
use super::stale_pods::StalePods;
use super::write::MemberWriter;
use crate::cluster::Cluster;
use crate::event::{Action, Event, Observer};
use crate::kinds;
use crate::object::fields::MANAGER;
use crate::object::wait::{Waiter, Waiting};
use crate::release::handle::Release;
use crate::release::hooks::{HookPlanner, HookRunner};
use crate::release::options::WaitOptions;
use crate::release::plan::{ReleaseNamespace, Task, Work};
use crate::release::store::{Ending, History, Record, Transaction};

pub(in crate::release) struct Executor<'a> {
    release: &'a Release,
    cluster: &'a Cluster,
    work: &'a Work,
    wait: WaitOptions,
    waiter: Waiter<'a>,
    journal: Journal<'a>,
    /// These are the release's own webhook configurations.
    webhooks: Vec<Object>,
}

/// After such an error, the release is no longer ours to write.
pub(in crate::release) fn forbids_writing(error: &Diagnostic) -> bool {
    matches!(
        error.code,
        Code::Interrupted | Code::Locked | Code::StalePlan
    )
}

impl<'a> Executor<'a> {
    /// The timeout runs from now.
    pub(in crate::release) fn new(
        release: &'a Release,
        cluster: &'a Cluster,
        work: &'a Work,
        wait: WaitOptions,
        observer: Observer<'a>,
    ) -> Executor<'a> {
        let mut waiter = Waiter::new(
            &release.client,
            Some(&release.id),
            &work.redactor,
            Waiting {
                timeout: wait.timeout,
                observer,
            },
        );
        if wait.fail_fast {
            waiter.fail_fast();
        }
        if work.options.follows_helm_3 {
            waiter.time_each_step();
        }
        if !work.stuck_sets.is_empty() {
            waiter.remove_stale_pods(StalePods { release, work });
        }
        let members = work.members.iter().map(|member| &member.desired);
        let webhooks = members
            .filter(|member| kinds::is_webhook_configuration(&member.id))
            .map(|member| member.object.clone());
        Executor {
            release,
            cluster,
            work,
            wait,
            waiter,
            journal: Journal::new(release, work.revision.as_ref(), observer),
            webhooks: webhooks.collect(),
        }
    }

    /// The record needs its namespace, so this goes before the transaction.
    pub(in crate::release) async fn create_namespace(&self) -> Fallible<()> {
        match self.work.namespace {
            ReleaseNamespace::Exists => Ok(()),
            ReleaseNamespace::Member(index) => self.writer().create(index).await,
            ReleaseNamespace::Created => {
                let name = self.release.namespace();
                let mut namespace = kinds::namespace_named(name);
                // Helm sets this label, and network policies select by it.
                if self.release.id.is_shared {
                    namespace.root.set_at(&["metadata", "labels", "name"], name);
                }
                match self
                    .release
                    .client
                    .send(&kinds::namespaces().create("", &namespace.root, MANAGER, Mode::Write))
                    .await
                {
                    Err(error) if !error.has_code(409) => Err(error.into()),
                    _ => Ok(()),
                }
            }
        }
    }

    /// A plan that writes nothing has no transaction, and only waits.
    pub(in crate::release) async fn execute(
        &self,
        transaction: Option<Transaction<'_>>,
        stop: impl Future<Output = ()>,
    ) -> Fallible<()> {
        match self.execute_until(transaction, stop).await {
            Err(errors) if errors.iter().any(|error| error.code == Code::Interrupted) => {
                Err([self.waiter.explain_interruption().await, errors].concat())
            }
            outcome => outcome,
        }
    }

    async fn execute_until(
        &self,
        transaction: Option<Transaction<'_>>,
        stop: impl Future<Output = ()>,
    ) -> Fallible<()> {
        let (mut stop, writer) = (pin!(stop), self.writer());
        let is_transacted = transaction.is_some();
        if let Some(transaction) = transaction {
            let ending = |outcome: &Fallible<()>| match (outcome, &self.work.outcome) {
                (Ok(()), Some(record)) => {
                    let mut record = self.journal.stamp(writer.with_job_runs(record));
                    record.owner_references =
                        owner_references(self.release, self.work, &record, &writer.live());
                    Ending::store(record)
                }
                (Ok(()), None) => Ending::Delete,
                // A Job that was seen to succeed stays done, whatever else has failed.
                (Err(_), _) => match self.journal.stamp(writer.with_job_runs(&self.work.intent)) {
                    intent if intent == self.work.intent => Ending::Leave,
                    intent => Ending::store(intent),
                },
            };
            let work = async |transaction: &Transaction<'_>| {
                self.journal.begin().await?;
                if let Err(mut errors) = self.run_tasks(&writer, Some(transaction)).await {
                    // Once the lock is free, another apply may count on those objects.
                    if self.work.options.cleanup_on_failure && !errors.iter().any(forbids_writing) {
                        errors.extend(delete_created(self.release, self.work).await);
                    }
                    return Err(errors);
                }
                self.journal.succeed().await
            };
            if let Err(errors) = transaction.run(work, ending, &mut stop).await {
                if !errors.iter().any(|error| error.code == Code::Locked) {
                    self.journal.fail(&errors).await;
                }
                return Err(errors);
            }
        }
        let rest = async {
            if is_transacted {
                self.remover()
                    .remove(self.work.last_removal.as_slice())
                    .await
            } else {
                self.run_tasks(&writer, None).await
            }
        };
        tokio::select! {
            biased;
            outcome = rest => outcome,
            () = stop => Err(Transaction::interrupted()),
        }
    }

    /// Whether Helm began a revision between the plan and the first write, so that there was none.
    pub(in crate::release) fn is_overtaken(&self) -> bool {
        self.journal.is_overtaken()
    }

    async fn run_tasks(
        &self,
        writer: &MemberWriter<'_>,
        transaction: Option<&Transaction<'_>>,
    ) -> Fallible<()> {
        if self.work.namespace == ReleaseNamespace::Created {
            self.waiter.tell(Event::Done {
                action: Action::Create,
                id: &self.release.id.namespace_id(),
            });
        }
        let save = async |record: &Record| match transaction {
            Some(transaction) => transaction.save(record).await,
            None => Ok(()),
        };
        for (index, task) in self.work.tasks.iter().enumerate() {
            match task {
                Task::Write(members) => writer.write(members).await?,
                Task::Require(members) => writer.await_ready(members.iter().copied()).await?,
                Task::HeadStart(members) if self.wait.wait => {
                    writer.give_head_start(members).await?
                }
                Task::AwaitAll | Task::AwaitPhase if self.wait.wait => {
                    let outcome = writer.await_ready(0..self.work.members.len()).await;
                    outcome.map_err(|errors| with_held_back(self.work, index, errors))?
                }
                // A stuck Pod can be told only once its controller has seen the write.
                Task::AwaitAll => writer.give_head_start(&self.work.stuck_sets).await?,
                Task::HeadStart(_) | Task::AwaitPhase => {}
                Task::RunHooks(hooks) if hooks.is_empty() => {}
                Task::RunHooks(hooks) => {
                    let (release, members) = (self.release, &self.work.member_ids());
                    let planner =
                        HookPlanner::new(release, self.cluster, members, &self.work.options);
                    HookRunner {
                        planner,
                        waiter: &self.waiter,
                        redactor: &self.work.redactor,
                        webhooks: &self.webhooks,
                    }
                    .run(hooks)
                    .await?;
                }
                Task::Save(record) => save(record).await?,
                Task::SaveJobRuns => save(&writer.with_job_runs(&self.work.intent)).await?,
                Task::Delete(removals) => self.remover().remove(removals).await?,
                Task::DeleteHistory => {
                    History::erase(self.release, self.work.intent.revision).await?
                }
            }
        }
        Ok(())
    }

    fn writer(&self) -> MemberWriter<'_> {
        MemberWriter::new(
            &self.release.client,
            self.work,
            &self.waiter,
            &self.webhooks,
        )
    }

    fn remover(&self) -> Remover<'_> {
        Remover {
            release: self.release,
            work: self.work,
            waiter: &self.waiter,
            wait: self.wait,
        }
    }
}
