//! Joins the survey to the rules, and carries out the deletions that they allow.

use std::collections::HashSet;

use dunnage_cluster::{Client, Error, Mode, Propagation, Resource};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Fallible;

use super::claims::may_take_claims;
use super::rules::{Cascade, DataPolicy, Purpose, RetainReason, Rules};
use super::survey::Survey;
use crate::kinds;
use crate::object::marks::ReleaseId;
use crate::object::wait::{Awaited, Until, Waiter};

pub(crate) struct Gate<'a> {
    rules: Rules<'a>,
    survey: Survey<'a>,
}

/// A deletion that the gate has allowed.
#[derive(Clone)]
pub(crate) struct Deletion {
    resource: Resource,
    live: Object,
    propagation: Propagation,
    cascade: Cascade,
    /// These Pods are deleted after their StatefulSet has orphaned them.
    stranded_pods: Vec<Object>,
}

impl<'a> Gate<'a> {
    /// `staying` holds the desired objects, which no deletion may take along.
    pub(crate) fn new(
        client: &'a Client,
        release: Option<&'a ReleaseId>,
        data: DataPolicy,
        staying: &'a HashSet<ObjectId>,
    ) -> Gate<'a> {
        Gate {
            rules: Rules {
                release,
                data,
                staying,
            },
            survey: Survey::new(client),
        }
    }

    /// Says whether an object like this one could be deleted at all. It reads nothing, so it suits
    /// one that is yet to be created.
    pub(crate) fn foresee(&self, object: &Object, purpose: Purpose) -> Result<(), RetainReason> {
        self.rules.judge_object(object, purpose)
    }

    /// The outer error is a cluster that cannot be reached.
    pub(crate) async fn ask(
        &self,
        resource: &Resource,
        live: &Object,
        purpose: Purpose<'_>,
    ) -> Result<Result<Deletion, RetainReason>, Error> {
        if let Err(reason) = self.rules.judge_object(live, purpose) {
            return Ok(Err(reason));
        }
        let (propagation, dependents) = match purpose {
            // The successor adopts the Pods and the claims.
            Purpose::Replace(successor) if live.is("apps", "StatefulSet") => (
                Propagation::Orphan,
                self.survey.stranded_pods(live, successor).await?,
            ),
            // Nothing can stop a deletion that has begun.
            _ if kinds::is_terminating(live) => (Propagation::Background, Ok(Vec::new())),
            _ => (Propagation::Background, self.survey.dependents(live).await?),
        };
        Ok(self
            .rules
            .judge_dependents(live, purpose, &dependents)
            .map(|cascade| Deletion {
                resource: resource.clone(),
                live: live.clone(),
                propagation,
                cascade,
                stranded_pods: dependents
                    .ok()
                    .filter(|_| propagation == Propagation::Orphan)
                    .unwrap_or_default(),
            }))
    }

    /// Judges a change that has the cluster delete claims by itself, as scaling a StatefulSet down
    /// may.
    pub(crate) async fn ask_for_change(
        &self,
        live: &Object,
        after: &Object,
    ) -> Result<Result<Cascade, RetainReason>, Error> {
        let claims = self.survey.claims_dropped(live, after).await?;
        Ok(self
            .rules
            .judge_dependents(live, Purpose::Replace(after), &claims))
    }

    /// Judges the deletion of an object that is a resource of its own. The front end's plan names
    /// the object itself, so only what goes along is judged. With no `successor` the user has
    /// removed the resource, and nothing holds it back.
    pub(crate) async fn ask_for_resource(
        &self,
        resource: &Resource,
        live: &Object,
        successor: Option<&Object>,
        propagation: Propagation,
    ) -> Result<Result<Deletion, RetainReason>, Error> {
        let mut deletion = Deletion {
            resource: resource.clone(),
            live: live.clone(),
            propagation,
            cascade: Cascade::default(),
            stranded_pods: Vec::new(),
        };
        let is_orphaning = propagation == Propagation::Orphan && !kinds::holds_data(&live.id());
        let is_followed = successor.is_some_and(|successor| successor.id() == live.id());
        let pods = match successor {
            Some(successor) if is_followed && live.is("apps", "StatefulSet") => {
                Some(self.survey.stranded_pods(live, successor).await?)
            }
            _ if is_orphaning || kinds::is_terminating(live) => return Ok(Ok(deletion)),
            // A StatefulSet of another name cannot adopt the Pods. The claims stay all the same.
            Some(_) if may_take_claims(live) => Some(self.survey.pods_of(live).await?),
            _ => None,
        };
        if let Some(pods) = pods {
            deletion.propagation = Propagation::Orphan;
            return Ok(pods
                .map_err(RetainReason::Unreadable)
                .map(|stranded_pods| Deletion {
                    stranded_pods,
                    ..deletion
                }));
        }
        let dependents = self.survey.dependents(live).await?;
        let judged = match successor {
            Some(successor) => self
                .rules
                .judge_replaced_resource(live, successor, &dependents),
            None => Ok(Cascade::of(&dependents.unwrap_or_default())),
        };
        Ok(judged.map(|cascade| Deletion {
            cascade,
            ..deletion
        }))
    }
}

impl Deletion {
    pub(crate) fn resource(&self) -> &Resource {
        &self.resource
    }

    pub(crate) fn live(&self) -> &Object {
        &self.live
    }

    pub(crate) fn cascade(&self) -> &Cascade {
        &self.cascade
    }

    /// Whether work remains once the object is gone, so that only [`Deletion::complete`] finishes
    /// it.
    pub(crate) fn has_stranded_pods(&self) -> bool {
        !self.stranded_pods.is_empty()
    }

    /// Deletes this very object, and no later one of its name. Says whether it is gone already.
    pub(crate) async fn send(&self, client: &Client, mode: Mode) -> Result<bool, Error> {
        delete(client, &self.resource, &self.live, self.propagation, mode).await
    }

    /// Deletes the object, and waits until its name is free.
    pub(crate) async fn complete(&self, client: &Client, waiter: &Waiter<'_>) -> Fallible<()> {
        if !self.send(client, Mode::Write).await? {
            waiter
                .wait(&mut [Awaited::of_live(&self.resource, &self.live, Until::Gone)])
                .await?;
        }
        for pod in &self.stranded_pods {
            delete(
                client,
                &kinds::pods(),
                pod,
                Propagation::Background,
                Mode::Write,
            )
            .await?;
        }
        Ok(())
    }
}

async fn delete(
    client: &Client,
    resource: &Resource,
    live: &Object,
    propagation: Propagation,
    mode: Mode,
) -> Result<bool, Error> {
    let (id, uid) = (&live.id(), kinds::uid(live));
    // A deletion that has begun keeps its own propagation: asking anew could turn orphaning into a
    // cascade.
    if kinds::is_terminating(live) {
        return Ok(false);
    }
    match client
        .send(&resource.delete(id, ("uid", uid), propagation, mode))
        .await
    {
        Ok(reply) => Ok(reply.body.str_at(&["kind"]) == Some("Status")),
        Err(error) if error.has_code(404) => Ok(true),
        Err(error) if error.has_code(409) => Ok(client
            .get(resource, id)
            .await?
            .is_none_or(|live| kinds::uid(&live) != uid)),
        Err(error) => Err(error),
    }
}
