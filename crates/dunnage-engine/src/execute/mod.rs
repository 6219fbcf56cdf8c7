//! Carries out a plan, under the release's lock.

mod alone;
mod apply;
mod hooks;
mod remove;
mod waves;

use std::time::Duration;

use dunnage_cluster::Mode;
use dunnage_render::HookEvent;
use dunnage_syntax::Diagnostic;

use crate::fields::MANAGER;
use crate::plan::{Home, Removal, Work};
use crate::record::Lock;
use crate::wait::{Awaited, Waiter};
use crate::write::Writer;
use crate::{Action, Event, Fallible, Goal, Observer, Patience, Release, kinds};

const RETRY_PAUSE: Duration = Duration::from_millis(250);

struct Run<'a> {
    release: &'a Release,
    work: &'a Work,
    writer: Writer<'a>,
    patience: Patience,
    waiter: Waiter<'a>,
    observer: Observer<'a>,
}

impl Run<'_> {
    async fn create_home(&self) -> Fallible<()> {
        match self.work.home {
            Home::Exists => Ok(()),
            Home::Member(index) => {
                let wanted = &self.work.steps[index].wanted;
                let outcome = self.writer.apply(wanted, None, Mode::Write).await;
                outcome
                    .map(drop)
                    .map_err(|failure| failure.explain(&wanted.object, &self.work.redactor))
            }
            Home::Plain => {
                let namespace = kinds::namespace_named(self.release.namespace());
                let request = kinds::namespaces().create("", &namespace.root, MANAGER, Mode::Write);
                match self.release.client.send(&request).await {
                    Err(error) if !error.has_code(409) => Err(error.into()),
                    _ => Ok(()),
                }
            }
        }
    }

    async fn carry_out(&self, goal: &Goal, lock: Option<&Lock<'_>>) -> Fallible<()> {
        let removals = |chosen: fn(&Removal) -> bool| {
            self.work
                .removals
                .iter()
                .filter(|it| chosen(it) && !self.is_home(it))
                .collect::<Vec<_>>()
        };
        if let Goal::Deploy(..) = goal {
            if self.work.home == Home::Plain {
                (self.observer)(Event::Done {
                    action: Action::Create,
                    id: &kinds::namespace_id(self.release.namespace()),
                });
            }
            self.remove(removals(|removal| removal.is_obstacle)).await?;
            self.deploy().await?;
            self.run_hooks(&self.work.post_hooks).await?;
            return self.remove(removals(|removal| !removal.is_obstacle)).await;
        }
        self.run_hooks(&self.work.pre_hooks).await?;
        if let Some(lock) = lock.filter(|_| !self.work.pre_hooks.is_empty()) {
            // They could not run again, once the objects that they use begin to go.
            lock.save(&self.work.intent.without_hooks(HookEvent::PreDelete))
                .await?;
        }
        self.remove(removals(|removal| !kinds::is_namespace(&removal.id)))
            .await?;
        self.run_hooks(&self.work.post_hooks).await?;
        self.remove(removals(|removal| kinds::is_namespace(&removal.id)))
            .await
    }

    async fn conclude(&self, lock: Lock<'_>) -> Fallible<()> {
        match (
            self.work
                .removals
                .iter()
                .find(|removal| self.is_home(removal)),
            &self.work.outcome,
        ) {
            // The record goes with its namespace, and until then it remembers that namespace.
            (Some(home), _) => {
                lock.release(Some(
                    &self
                        .work
                        .intent
                        .without_hooks(HookEvent::PreDelete)
                        .without_hooks(HookEvent::PostDelete),
                ))
                .await?;
                self.remove(vec![home]).await
            }
            (None, Some(record)) => Ok(lock.release(Some(record)).await?),
            (None, None) => Ok(lock.discard().await?),
        }
    }

    async fn wait(&self, awaited: Vec<Awaited<'_>>) -> Fallible<()> {
        self.waiter.wait(awaited).await.map(drop)
    }

    fn is_home(&self, removal: &Removal) -> bool {
        kinds::is_namespace(&removal.id) && removal.id.name == self.release.namespace()
    }
}

/// Every success, or else every error.
fn all<T>(outcomes: Vec<Fallible<T>>) -> Fallible<Vec<T>> {
    let (mut successes, mut errors) = (Vec::new(), Vec::<Diagnostic>::new());
    for outcome in outcomes {
        match outcome {
            Ok(success) => successes.push(success),
            Err(more) => errors.extend(more),
        }
    }
    errors.dedup();
    if errors.is_empty() {
        Ok(successes)
    } else {
        Err(errors)
    }
}
