//! Decides what to do about one desired object, by asking the server where the answer is not
//! certain.

use std::collections::{HashMap, HashSet};

use dunnage_cluster::{Error, Mode, Reply};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath, Remedy};

use super::stored_manifests::StoredManifests;
use super::work::Operation;
use super::{immutable, prediction, trial};
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::deletion::{Cascade, Gate, Purpose, RetainReason};
use crate::object::desired::DesiredObject;
use crate::object::diff::{FieldChange, diff};
use crate::object::job::JobRun;
use crate::object::replace::{ReplacePolicy, is_replacement_likely};
use crate::object::scale::Companions;
use crate::object::write::{Existing, Failure, TRIES, Writer, body_for};
use crate::object::{fields, marks, refusal};
use crate::release::handle::Release;
use crate::release::options::Options;
use crate::release::ownership::{self, Inventory, Ownership};
use crate::release::store::Entry;
use crate::sensitive::Redactor;

pub(super) struct ObjectPlanner<'a> {
    pub release: &'a Release,
    pub options: &'a Options,
    pub members: &'a [DesiredObject],
    pub inventory: HashMap<ObjectId, &'a Entry>,
    pub stored: StoredManifests<'a>,
    pub gate: &'a Gate<'a>,
    pub redactor: &'a Redactor,
    pub new_namespaces: HashSet<String>,
}

pub(super) struct ObjectPlan {
    pub operation: Operation,
    pub fields: Vec<FieldChange>,
    /// The cluster deletes these along with the change.
    pub cascade: Cascade,
    pub blocker: Option<DryRunBlocker>,
    /// The server gave these warnings.
    pub warnings: Vec<String>,
}

/// Why the server has not approved a change.
pub(super) enum DryRunBlocker {
    /// The object's namespace or CRD is yet to be created.
    Awaits(ObjectId),
    /// This is an error, unless another change may unblock it.
    Refused(Failure),
}

/// Whether the object changed while it was being planned.
#[derive(PartialEq)]
enum Freshness {
    Fresh,
    Stale,
}

impl ObjectPlan {
    fn new(operation: Operation) -> ObjectPlan {
        ObjectPlan {
            operation,
            fields: Vec::new(),
            cascade: Cascade::default(),
            blocker: None,
            warnings: Vec::new(),
        }
    }

    fn creation(after: Option<Object>, blocker: Option<DryRunBlocker>) -> ObjectPlan {
        ObjectPlan {
            blocker,
            ..ObjectPlan::new(Operation::Create { after })
        }
    }
}

impl From<Error> for DryRunBlocker {
    fn from(error: Error) -> DryRunBlocker {
        DryRunBlocker::Refused(error.into())
    }
}

impl ObjectPlanner<'_> {
    /// `listed` is what a search by the release's label found.
    pub(super) async fn plan(
        &self,
        desired: &DesiredObject,
        listed: Option<Object>,
    ) -> Fallible<ObjectPlan> {
        let mut plan = self.compare(desired, listed).await?;
        if let Operation::Create { after } = &plan.operation {
            if let Some(run) = self.finished_run(desired, after.as_ref()).await {
                return Ok(ObjectPlan::new(Operation::Finished(Some(run))));
            }
            if let Some(entry) = self.inventory.get(&desired.id)
                && self.needs_no_upgrade(desired).await
            {
                return Ok(ObjectPlan::new(Operation::Finished(entry.run.clone())));
            }
        }
        plan.cascade = self.cascade(desired, &plan.operation).await?;
        Ok(plan)
    }

    /// Finds what goes with a change. The gate judges the claims that a StatefulSet drops, like any
    /// other deletion.
    async fn cascade(&self, desired: &DesiredObject, operation: &Operation) -> Fallible<Cascade> {
        let (existing, mut cascade) = match operation {
            Operation::Update(existing) => (existing, Cascade::default()),
            Operation::Replace(existing, deletion) => (existing, deletion.cascade().clone()),
            _ => return Ok(Cascade::default()),
        };
        if !desired.id.is("apps", "StatefulSet") {
            return Ok(cascade);
        }
        let error = match self
            .gate
            .ask_for_change(&existing.object, &existing.predict(desired))
            .await?
        {
            Ok(dropped) => {
                cascade.claims.extend(dropped.claims);
                return Ok(cascade);
            }
            Err(reason) => {
                let message = format!(
                    "{} has `whenScaled: Delete`, and would lose a Pod: {reason}",
                    desired.object.subject()
                );
                let error = Diagnostic::error(Code::DataLoss, message);
                if matches!(reason, RetainReason::Data { .. }) {
                    error.remedy(Remedy::DeleteData)
                } else {
                    error
                }
            }
        };
        Err(desired
            .object
            .blame_field(FieldPath::of(&["spec", "replicas"]), error)
            .into())
    }

    async fn compare(
        &self,
        desired: &DesiredObject,
        listed: Option<Object>,
    ) -> Fallible<ObjectPlan> {
        let Some(served) = &desired.served else {
            return Ok(ObjectPlan::creation(
                None,
                Some(DryRunBlocker::Awaits(kinds::crd_id(&desired.resource))),
            ));
        };
        if self.new_namespaces.contains(&desired.id.namespace) {
            let awaited = DryRunBlocker::Awaits(kinds::namespace_id(&desired.id.namespace));
            return Ok(ObjectPlan::creation(
                None,
                Some(self.flaw_in(desired).await?.map_or(awaited, Into::into)),
            ));
        }
        let get = async || {
            self.release
                .client
                .get(served, &desired.id)
                .await
                .map_err(|error| self.explain(error, desired))
        };
        let mut live = listed;
        if live.is_none() {
            // Most objects without the label are new, and then one request settles all.
            let blocker = match self.dry_run(desired, None).await? {
                Ok(reply) if reply.created => {
                    return Ok(ObjectPlan {
                        warnings: reply.warnings,
                        ..ObjectPlan::creation(None, None)
                    });
                }
                outcome => outcome.err(),
            };
            live = get().await?;
            if live.is_none() {
                return Ok(ObjectPlan::creation(None, blocker));
            }
        }
        for remaining in (0..TRIES).rev() {
            let Some(object) = live else { break };
            let (plan, freshness) = self.plan_existing(desired, object).await?;
            if freshness == Freshness::Fresh || remaining == 0 {
                return Ok(plan);
            }
            live = get().await?;
        }
        Ok(ObjectPlan::creation(
            None,
            self.dry_run(desired, None).await?.err(),
        ))
    }

    /// Gives the run of a Job that is gone or `going`, if that very manifest was seen to succeed.
    async fn finished_run(
        &self,
        desired: &DesiredObject,
        going: Option<&Object>,
    ) -> Option<JobRun> {
        let mut run = self
            .inventory
            .get(&desired.id)?
            .run
            .clone()
            .filter(|run| run.is_of(&desired.object))?;
        run.succeeded = going
            .and_then(|live| JobRun::of(&desired.object, live))
            .is_some_and(|seen| seen.succeeded)
            || run
                .has_succeeded(&self.release.client, &desired.id.namespace)
                .await;
        run.succeeded.then_some(run)
    }

    /// Helm brings back a Job that has removed itself only in an upgrade, however the Job ended.
    async fn needs_no_upgrade(&self, desired: &DesiredObject) -> bool {
        let spec = desired.object.root.get("spec");
        self.options.follows_helm_3
            && !self.options.force_revision
            && kinds::removes_itself(&desired.object)
            && (self.stored.last(&desired.id).await).is_some_and(|old| old.root.get("spec") == spec)
    }

    async fn flaw_in(&self, desired: &DesiredObject) -> Fallible<Option<Error>> {
        trial::flaw_in(self.release, &self.new_namespaces, desired).await
    }

    async fn plan_existing(
        &self,
        desired: &DesiredObject,
        live: Object,
    ) -> Fallible<(ObjectPlan, Freshness)> {
        let fresh = |plan| Ok((plan, Freshness::Fresh));
        if kinds::is_terminating(&live) {
            return fresh(ObjectPlan::creation(
                Some(live),
                self.flaw_in(desired).await?.map(Into::into),
            ));
        }
        let inventory = if self.inventory.contains_key(&desired.id) {
            Inventory::Lists
        } else {
            Inventory::Lacks
        };
        let judge = if desired.is_shareable {
            ownership::of_chart_crd
        } else {
            ownership::of_member
        };
        let is_adopted = match judge(&self.release.id, &live, inventory) {
            // A member that leaves Helm's release must lose what was applied as Helm.
            Ownership::Ours => self.release.id.is_shared && &*desired.manager != fields::HELM,
            Ownership::Adoptable if self.options.adopt => true,
            _ if desired.is_shareable => return fresh(ObjectPlan::new(Operation::Share(live))),
            ownership => {
                return Err(
                    ownership::not_ours(self.release, &desired.object, &live, ownership)
                        .await
                        .into(),
                );
            }
        };
        let mut existing = Existing::new(live, is_adopted);
        existing.settles_nulls = self.options.follows_helm_3;
        if self.options.follows_helm_3
            && !fields::extra_selector_keys(&desired.object, &existing.object).is_empty()
        {
            existing.keep_selector_keys(&self.stored.since_deployed(&desired.id).await, desired);
        }
        let live = &existing.object;
        if fields::is_settled(
            &body_for(desired, Some(&existing)),
            live,
            existing.owner(desired),
        ) {
            return fresh(ObjectPlan::new(Operation::Keep(existing.object)));
        }
        let companions = Companions::Release {
            members: self.members,
            was_member: &|id| self.inventory.contains_key(id),
        };
        existing
            .spare_replicas(&self.release.client, desired, companions)
            .await?;
        let live = &existing.object;
        let policy = self.options.replace_policy(&desired.id);
        let reply = match self.dry_run(desired, Some(&existing)).await? {
            Ok(reply) => reply,
            Err(DryRunBlocker::Refused(failure))
                if failure
                    .cause()
                    .is_some_and(|cause| policy.applies_to(cause)) =>
            {
                return fresh(self.plan_replacement(desired, existing, failure).await?);
            }
            Err(DryRunBlocker::Refused(failure))
                if failure.cause() == Some(Cause::NoPermission) =>
            {
                return fresh(self.predict(desired, existing, failure).await?);
            }
            Err(blocker) => {
                let fields = self.predicted_fields(desired, &existing).await;
                return fresh(ObjectPlan {
                    fields,
                    blocker: Some(blocker),
                    ..ObjectPlan::new(Operation::Update(existing))
                });
            }
        };
        let after = Object::new(reply.body);
        let fields = prediction::changed_fields(desired, &existing, &after);
        if (fields.is_empty() && !is_adopted) || self.is_helms_crd(desired, &fields) {
            let is_same = fields::same_ownership(live, &after, existing.owner(desired))
                && diff(live, &after, desired.resource.has_status).is_empty();
            return fresh(ObjectPlan::new(if is_same {
                Operation::Keep(existing.object)
            } else {
                Operation::Claim(existing)
            }));
        }
        let freshness = if kinds::resource_version(live) == kinds::resource_version(&after) {
            Freshness::Fresh
        } else {
            Freshness::Stale
        };
        Ok((
            ObjectPlan {
                fields,
                warnings: reply.warnings,
                ..ObjectPlan::new(Operation::Update(existing))
            },
            freshness,
        ))
    }

    /// Helm leaves the CRDs that it installs unmarked.
    fn is_helms_crd(&self, desired: &DesiredObject, fields: &[FieldChange]) -> bool {
        let is_mark = |field: &FieldChange| marks::is_member_mark(&field.path);
        desired.is_shareable && self.release.id.is_shared && fields.iter().all(is_mark)
    }

    async fn dry_run(
        &self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
    ) -> Fallible<Result<Reply, DryRunBlocker>> {
        if !desired.is_served() {
            return Ok(Err(DryRunBlocker::Awaits(kinds::crd_id(&desired.resource))));
        }
        match self.writer().dry_run(desired, existing).await {
            Err(Failure::Request(error)) if error.refusal().is_none() => Err(error.into()),
            outcome => Ok(outcome.map_err(DryRunBlocker::Refused)),
        }
    }

    /// Plans for a user who may not make a dry run. It assumes the most that an apply may do.
    async fn predict(
        &self,
        desired: &DesiredObject,
        existing: Existing,
        failure: Failure,
    ) -> Fallible<ObjectPlan> {
        let fields = self.predicted_fields(desired, &existing).await;
        if fields.is_empty() && !existing.is_adopted {
            return Ok(ObjectPlan::new(Operation::Keep(existing.object)));
        }
        if self.is_helms_crd(desired, &fields) {
            return Ok(ObjectPlan::new(Operation::Claim(existing)));
        }
        let live = &existing.object;
        let is_deep =
            |field: &FieldChange| !field.path.0.starts_with(&FieldPath::of(&["metadata"]).0);
        let may_be_replaced = fields.iter().any(is_deep)
            && (self.options.replace_policy(&desired.id) == ReplacePolicy::Allowed
                || is_replacement_likely(live, &existing.predict(desired)));
        let purpose = Purpose::Replace(&desired.object);
        let deletion = match may_be_replaced {
            true => self.gate.ask(&desired.resource, live, purpose).await?.ok(),
            false => None,
        };
        Ok(ObjectPlan {
            fields,
            blocker: Some(DryRunBlocker::Refused(failure)),
            ..ObjectPlan::new(match deletion {
                Some(deletion) => Operation::Replace(existing, Box::new(deletion)),
                None => Operation::Update(existing),
            })
        })
    }

    async fn predicted_fields(
        &self,
        desired: &DesiredObject,
        existing: &Existing,
    ) -> Vec<FieldChange> {
        let previous = (self.stored.last(&desired.id).await).filter(|_| !existing.is_adopted);
        prediction::predicted_fields(desired, existing, previous)
    }

    /// `failure` is the refusal of the update.
    async fn plan_replacement(
        &self,
        desired: &DesiredObject,
        existing: Existing,
        failure: Failure,
    ) -> Fallible<ObjectPlan> {
        let (id, live) = (&desired.id, &existing.object);
        let is_permitted = self.options.replace_policy(id).permits(live);
        let deletion = match self
            .gate
            .ask(&desired.resource, live, Purpose::Replace(&desired.object))
            .await?
        {
            Ok(deletion) if is_permitted => deletion,
            verdict => {
                let (object, reason) = (format!("{}/{}", id.kind, id.name), verdict.err());
                let advise = |error: Diagnostic| match &reason {
                    None => error.remedy(Remedy::Replace {
                        object: object.clone(),
                        deletes_data: kinds::holds_data(id),
                    }),
                    Some(RetainReason::Data { .. }) => error.remedy(Remedy::Replace {
                        object: object.clone(),
                        deletes_data: true,
                    }),
                    Some(reason) => {
                        error.help(format!("it cannot be replaced either, since {reason}"))
                    }
                };
                let fields = self.predicted_fields(desired, &existing).await;
                return Err(failure
                    .explain(&desired.object, self.redactor)
                    .into_iter()
                    .map(|error| immutable::pinpoint(error, &desired.object, &fields))
                    .map(advise)
                    .collect());
            }
        };
        deletion
            .send(&self.release.client, Mode::DryRun)
            .await
            .map_err(|error| self.explain(error, desired))?;
        let blocker = self
            .writer()
            .try_as_new(desired, &id.namespace)
            .await
            .err()
            .map(Into::into);
        let fields = self.predicted_fields(desired, &existing).await;
        Ok(ObjectPlan {
            fields,
            blocker,
            ..ObjectPlan::new(Operation::Replace(existing, Box::new(deletion)))
        })
    }

    fn explain(&self, error: Error, desired: &DesiredObject) -> Vec<Diagnostic> {
        refusal::explain(error, &desired.object, self.redactor)
    }

    fn writer(&self) -> Writer<'_> {
        Writer {
            client: &self.release.client,
            force_conflicts: self.options.force_conflicts,
        }
    }
}
