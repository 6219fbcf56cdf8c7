//! Chooses the hooks of an event, and decides what each may clear away.

use std::collections::HashSet;

use dunnage_cluster::CONCURRENCY;
use dunnage_manifest::{Object, ObjectId};
use dunnage_render::{DeletePolicy, Hook, HookEvent};
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use crate::cluster::Cluster;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::deletion::{DataPolicy, Deletion, Gate, Purpose};
use crate::object::desired::{DesiredObject, Resolver};
use crate::object::marks::HOOK_OF;
use crate::release::handle::Release;
use crate::release::options::Options;
use crate::release::ownership::{self, Inventory, Ownership};

pub(crate) struct HookPlan {
    pub event: HookEvent,
    /// This has the release's mark.
    pub object: Object,
    /// There is none while the hook's kind is not served. An operator of the same chart may yet
    /// bring it.
    pub desired: Option<DesiredObject>,
    /// This object had the hook's name when the plan was made.
    pub namesake: Option<Object>,
    pub deletions: HookDeletions,
}

/// When the object that has a hook's name is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HookDeletions {
    pub before: bool,
    pub on_success: bool,
    pub on_failure: bool,
}

/// What a hook does about the object that has its name.
pub(super) enum Namesake {
    Delete(Box<Deletion>),
    Overwrite,
    /// It serves as it is, so the hook is not written.
    Leave,
}

pub(crate) struct HookPlanner<'a> {
    pub release: &'a Release,
    pub cluster: &'a Cluster,
    /// These objects are the release's members, or have been.
    pub members: &'a HashSet<ObjectId>,
    pub default_namespace: &'a str,
    pub adopts: bool,
}

impl<'a> HookPlanner<'a> {
    /// Plans the hooks of a release whose record is in the namespace of its objects.
    pub(crate) fn new(
        release: &'a Release,
        cluster: &'a Cluster,
        members: &'a HashSet<ObjectId>,
        options: &Options,
    ) -> HookPlanner<'a> {
        HookPlanner {
            release,
            cluster,
            members,
            default_namespace: release.namespace(),
            adopts: options.adopt,
        }
    }

    /// Gives the event's hooks in Helm's order: by weight, then by name.
    pub(crate) async fn plan<'h>(
        &self,
        hooks: impl Iterator<Item = &'h Hook>,
        event: HookEvent,
        resolver: &Resolver<'_>,
    ) -> Fallible<Vec<HookPlan>> {
        let mut chosen: Vec<&Hook> = hooks.filter(|hook| hook.events.contains(&event)).collect();
        chosen.sort_by_key(|hook| (hook.weight, hook.object.name()));
        let plans = stream::iter(chosen).map(|hook| self.plan_one(hook, event, resolver));
        plans.buffered(CONCURRENCY).try_collect().await
    }

    async fn plan_one(
        &self,
        hook: &Hook,
        event: HookEvent,
        resolver: &Resolver<'_>,
    ) -> Fallible<HookPlan> {
        let mut object = hook.object.clone();
        object.root.set_at(
            &["metadata", "annotations", HOOK_OF],
            self.release.id.apply_set.as_str(),
        );
        let desired = match resolver.resolve(&object) {
            Err(error)
                if error.code == Code::UnknownKind && kinds::is_custom(object.api_version()) =>
            {
                None
            }
            resolved => Some(resolved?),
        };
        let namesake = match &desired {
            Some(desired) => self.namesake(desired).await?,
            None => None,
        };
        let may_go = self.gate().foresee(&object, Purpose::ClearHook).is_ok();
        let has = |policy| may_go && hook.delete_policies.contains(&policy);
        let mut deletions = HookDeletions {
            // A Job or a Pod runs only once, so one that is left over must go whatever its policy.
            before: !object.name().is_empty()
                && (kinds::runs_once(&object) || has(DeletePolicy::BeforeHookCreation)),
            on_success: has(DeletePolicy::HookSucceeded),
            on_failure: has(DeletePolicy::HookFailed),
        };
        if let Some((desired, live)) = desired.as_ref().zip(namesake.as_ref()) {
            let is_for_destroy = matches!(event, HookEvent::PreDelete | HookEvent::PostDelete);
            // A destroy adopts nothing, and its hooks cannot be renamed.
            let advise = |error: Diagnostic| {
                if is_for_destroy {
                    error.remedy(Remedy::SkipHooks)
                } else {
                    error
                }
            };
            match self
                .judge(desired, live)
                .await
                .map_err(|errors| errors.into_iter().map(advise).collect::<Vec<_>>())?
            {
                Namesake::Delete(_) => {}
                Namesake::Overwrite | Namesake::Leave => deletions = HookDeletions::default(),
            }
        }
        Ok(HookPlan {
            event,
            object,
            desired,
            namesake,
            deletions,
        })
    }

    pub(super) async fn namesake(&self, desired: &DesiredObject) -> Fallible<Option<Object>> {
        let Some(resource) = desired
            .served
            .as_ref()
            .filter(|_| !desired.id.name.is_empty())
        else {
            return Ok(None);
        };
        self.cluster
            .client()
            .get(resource, &desired.id)
            .await
            .map_err(|error| match Cause::behind(&error) {
                Some(_) => desired.object.blame(error.into()).into(),
                None => error.into(),
            })
    }

    /// Says the most that the hook may do to the object that has its name. Its delete policies may
    /// ask for less.
    pub(super) async fn judge(&self, desired: &DesiredObject, live: &Object) -> Fallible<Namesake> {
        let inventory = if self.members.contains(&desired.id) {
            Inventory::Lists
        } else {
            Inventory::Lacks
        };
        let mut live = live.clone();
        match ownership::of_hook(&self.release.id, &live, inventory) {
            Ownership::Ours => {}
            Ownership::Shared => return Ok(Namesake::Leave),
            Ownership::Borrowed => return Ok(Namesake::Overwrite),
            // The user has let us take it, so the gate judges it as ours.
            Ownership::Adoptable if self.adopts => {
                _ = live.root.remove_at(&["metadata", "annotations", HOOK_OF])
            }
            ownership => {
                return Err(
                    ownership::not_ours(self.release, &desired.object, &live, ownership)
                        .await
                        .into(),
                );
            }
        }
        let resource = desired.served.as_ref().unwrap_or(&desired.resource);
        match self.gate().ask(resource, &live, Purpose::ClearHook).await? {
            Ok(deletion) => Ok(Namesake::Delete(Box::new(deletion))),
            // Writing over an earlier run would pass its success off as this one's.
            Err(reason) if kinds::runs_once(&live) => {
                let message = format!(
                    "{} cannot run, since one of its name exists, and {reason}",
                    desired.object.subject()
                );
                Err(desired
                    .object
                    .blame(Diagnostic::error(Code::Exists, message))
                    .into())
            }
            Err(_) => Ok(Namesake::Overwrite),
        }
    }

    fn gate(&self) -> Gate<'_> {
        Gate::new(
            self.cluster.client(),
            Some(&self.release.id),
            DataPolicy::Protect,
            self.members,
        )
    }
}

impl HookPlan {
    /// The object that is sent, as far as that is known.
    pub(crate) fn sent(&self) -> &Object {
        self.desired
            .as_ref()
            .map_or(&self.object, |desired| &desired.object)
    }
}
