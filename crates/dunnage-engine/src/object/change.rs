//! Writes one object, and waits for it.

use std::time::Duration;

use dunnage_cluster::{Mode, Propagation, Refusal, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic};
use tokio::time::{Instant, sleep};

use super::{Manifest, Objects};
use crate::redact::Redactor;
use crate::wait::{Awaited, Until, Waiter};
use crate::wanted::Wanted;
use crate::write::{Existing, Writer};
use crate::{Fallible, Observer, Readiness, kinds, refusal};

const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub struct Written {
    pub object: Object,
    pub warnings: Vec<Diagnostic>,
}

/// How long to wait, and whom to tell of it.
#[derive(Clone, Copy)]
pub struct Waiting<'a> {
    pub timeout: Duration,
    pub observer: Observer<'a>,
}

impl Objects {
    /// Refuses, with the code `exists`, an object that exists. For as long as `grace`, it waits for a namespace, CRD,
    /// role, account or webhook that may be on its way, and for a namesake that is being deleted.
    pub async fn create(&self, manifest: &Manifest, grace: Duration) -> Fallible<Written> {
        let deadline = Instant::now() + grace;
        let wanted = self.resolve_by(manifest, deadline).await?;
        while let Some(live) = self.client.get(&wanted.resource, &wanted.id).await? {
            if !kinds::is_terminating(&live) || Instant::now() >= deadline {
                let state = if kinds::is_terminating(&live) {
                    "is still being deleted"
                } else {
                    "already exists"
                };
                return Err(manifest
                    .object
                    .blame(Diagnostic::error(
                        Code::Exists,
                        format!("{} {state}", wanted.id),
                    ))
                    .into());
            }
            sleep(RETRY_PAUSE).await;
        }
        self.write(manifest, &wanted, None, deadline).await
    }

    /// `grace` is as for [`Objects::create`].
    pub async fn update(
        &self,
        manifest: &Manifest,
        live: &Object,
        grace: Duration,
    ) -> Fallible<Written> {
        let deadline = Instant::now() + grace;
        let wanted = self.resolve_by(manifest, deadline).await?;
        let existing = manifest.existing(live);
        let outcome = self.writer(manifest).take_over(&wanted, &existing).await;
        outcome.map_err(|error| refusal::explain(error, &wanted.object, &manifest.redactor()))?;
        self.write(manifest, &wanted, Some(&existing), deadline)
            .await
    }

    /// Deletes this very object, and no later one of its name. With `waiting`, it returns once the object is gone.
    pub async fn delete(
        &self,
        live: &Object,
        propagation: Propagation,
        waiting: Option<Waiting<'_>>,
    ) -> Fallible<()> {
        let Some(resource) = self.resource(live.api_version(), live.kind()).await? else {
            return Ok(());
        };
        let writer = Writer {
            client: &self.client,
            force_conflicts: false,
        };
        let is_gone = writer
            .delete_with(&resource, live, propagation, Mode::Write)
            .await?;
        match waiting.filter(|_| !is_gone) {
            Some(waiting) => self
                .wait_for(&resource, live, Until::Gone, waiting)
                .await
                .map(drop),
            None => Ok(()),
        }
    }

    /// Waits until `test` says that the object is ready, or with no test, until it is ready as a release's members
    /// must be. Gives the object as it was then. The errors say what is stuck, and why.
    pub async fn wait(
        &self,
        live: &Object,
        test: Option<&dyn Fn(&Object) -> Readiness>,
        waiting: Waiting<'_>,
    ) -> Fallible<Object> {
        let gone = || {
            Diagnostic::error(
                Code::Failed,
                format!("the kind of {} is no longer served", live.id()),
            )
        };
        let resource = self
            .resource(live.api_version(), live.kind())
            .await?
            .ok_or_else(gone)?;
        self.wait_for(
            &resource,
            live,
            test.map_or(Until::Ready, Until::Passes),
            waiting,
        )
        .await
    }

    async fn wait_for(
        &self,
        resource: &Resource,
        live: &Object,
        until: Until<'_>,
        waiting: Waiting<'_>,
    ) -> Fallible<Object> {
        let (id, redactor) = (live.id(), Redactor::default().about(live));
        let waiter = Waiter::new(
            &self.client,
            None,
            &redactor,
            waiting.timeout,
            waiting.observer,
        );
        let seen = waiter
            .wait(vec![Awaited::of_live(resource, &id, live, until)])
            .await?;
        Ok(seen.into_iter().next().unwrap_or_else(|| live.clone()))
    }

    async fn resolve_by(&self, manifest: &Manifest, deadline: Instant) -> Fallible<Wanted> {
        loop {
            match self.resolve(manifest).await? {
                Err(error) if error.code == Code::UnknownKind && Instant::now() < deadline => {
                    sleep(RETRY_PAUSE).await
                }
                resolved => return Ok(resolved?),
            }
        }
    }

    async fn write(
        &self,
        manifest: &Manifest,
        wanted: &Wanted,
        existing: Option<&Existing>,
        deadline: Instant,
    ) -> Fallible<Written> {
        loop {
            match self
                .writer(manifest)
                .apply(wanted, existing, Mode::Write)
                .await
            {
                Ok(reply) => {
                    let warnings = refusal::server_warnings(
                        &reply.warnings,
                        &wanted.object,
                        &manifest.redactor(),
                    );
                    return Ok(Written {
                        object: Object::new(reply.body),
                        warnings,
                    });
                }
                Err(failure)
                    if Instant::now() < deadline
                        && failure.refusal().is_some_and(may_be_too_early) =>
                {
                    sleep(RETRY_PAUSE).await;
                }
                Err(failure) => return Err(failure.explain(&wanted.object, &manifest.redactor())),
            }
        }
    }
}

fn may_be_too_early(refusal: &Refusal) -> bool {
    let signs = [
        "not found",
        "no PriorityClass",
        "not declared in schema",
        "attempting to grant",
        "being terminated",
    ];
    refusal.code == 404
        || refusal::awaits_quota(refusal)
        || refusal.is_webhook_failure()
        || signs.iter().any(|words| refusal.message.contains(words))
}
