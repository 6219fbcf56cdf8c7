//! Applies one object, with the requests that must go before and after.

use dunnage_cluster::{Client, Error, Mode, Reply};
use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Node, Step};

use super::existing::{Existing, body_for};
use super::failure::Failure;
use super::obstacles;
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::desired::DesiredObject;
use crate::object::fields::{self, Owner, SetPath};
use crate::object::{emptied, repeats, server_path};

/// How often to start again on an object that keeps changing under us.
pub(crate) const TRIES: usize = 6;

#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub client: &'a Client,
    pub force_conflicts: bool,
}

impl Writer<'_> {
    /// Applies, taking back hand edits and giving way where the manifest has only a blank.
    pub(crate) async fn apply(
        self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
    ) -> Result<Reply, Failure> {
        let mut outcome = self.send_apply(desired, existing, Mode::Write).await;
        if let (Some(existing), Some(cause)) = (existing, clearable_cause(&outcome))
            && let Some(live) = self.client.get(&desired.resource, &desired.id).await?
            && let Some(cleared) = self.clear(desired, &existing.reread(live), cause).await?
        {
            self.take_over(desired, &cleared.existing).await?;
            outcome = self
                .send_apply(desired, Some(&cleared.existing), Mode::Write)
                .await;
        }
        let reply = outcome?;
        let stored = Object::new(reply.body.clone());
        let filled = fields::filled_nulls(&desired.object, &stored, sole_owner(desired));
        Ok(self.release(desired, reply, &filled).await?)
    }

    /// Creates an object in the place of one that has been deleted, with as many replicas as others
    /// had given that.
    pub(crate) async fn recreate(
        self,
        desired: &DesiredObject,
        old: &Existing,
    ) -> Result<Reply, Failure> {
        let Some((path, count)) = old.inherited_count(desired) else {
            return self.apply(desired, None).await;
        };
        let mut scaled = desired.clone();
        scaled.object.root.set_at(&path.fields(), count);
        let reply = self.apply(&scaled, None).await?;
        Ok(self.release(desired, reply, &[path]).await?)
    }

    /// A dry run of [`Writer::apply`], and of the take-over that goes before it.
    pub(crate) async fn dry_run(
        self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
    ) -> Result<Reply, Failure> {
        let Some(existing) = existing else {
            return self.send_apply(desired, None, Mode::DryRun).await;
        };
        let body = body_for(desired, Some(existing));
        if let Some(path) = fields::ignored_change(&body, &existing.object, existing.owner(desired))
        {
            return Err(Failure::Ignored(path));
        }
        let mut accepted = desired.clone();
        let on_yield = |path: &FieldPath| _ = drop_blank(&mut accepted.object.root, &path.0);
        let mut outcome =
            (self.send_yielding(desired, Some(existing), Mode::DryRun, on_yield)).await;
        // The fields to take over are not ours yet, and those to empty are still full.
        let is_misleading = match &outcome {
            Err(Failure::Conflicts(_)) => false,
            Err(failure) if failure.cause() == Some(Cause::EmptiedToNull) => true,
            _ => existing.taken_over(desired).is_some(),
        };
        if is_misleading {
            outcome = self
                .client
                .send(&existing.trial(&accepted))
                .await
                .map_err(Failure::from);
        }
        if let Some(cause) = clearable_cause(&outcome)
            && let Some(cleared) = self.clear(desired, existing, cause).await?
        {
            return Ok(cleared.reply);
        }
        outcome
    }

    /// Goes before an update. It makes ours the fields that must go, and gives up those that must
    /// stay. Mostly there are none.
    pub(crate) async fn take_over(
        self,
        desired: &DesiredObject,
        existing: &Existing,
    ) -> Result<(), Error> {
        if existing.taken_over(desired).is_some() {
            let entries = |live: &Object| existing.reread(live.clone()).taken_over(desired);
            self.set_managed_fields(desired, entries).await?;
        }
        Ok(())
    }

    /// Has the server judge an object as new, though one of its name may exist. The server looks
    /// for a clash last, and then there is no reply to give.
    pub(crate) async fn try_as_new(
        self,
        desired: &DesiredObject,
        namespace: &str,
    ) -> Result<Option<Reply>, Error> {
        let mut body = desired.object.root.clone();
        body.remove_at(&["metadata", "namespace"]);
        let outcome = self
            .client
            .send(
                &desired
                    .resource
                    .create(namespace, &body, &desired.manager, Mode::DryRun),
            )
            .await;
        match outcome {
            // What the old object holds will be free by then.
            Err(error) if Cause::behind(&error).is_some_and(Cause::is_clash) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn send_apply(
        self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
        mode: Mode,
    ) -> Result<Reply, Failure> {
        self.send_yielding(desired, existing, mode, |_| ()).await
    }

    /// `on_yield` is told of each blank that gives way to another manager's value.
    async fn send_yielding(
        self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
        mode: Mode,
        mut on_yield: impl FnMut(&FieldPath),
    ) -> Result<Reply, Failure> {
        if repeats::are_in(&desired.object) {
            return Ok(self.send_client_side(desired, existing, mode).await?);
        }
        let (mut body, mut force) = (body_for(desired, existing), false);
        let echoes_live = existing.is_some_and(|existing| existing.echoes_live(desired));
        let mut may_be_stale = mode == Mode::Write && echoes_live;
        let mut may_mend = mode == Mode::Write && existing.is_some();
        let before = existing.map_or(&Node::NULL, |existing| &existing.object.root);
        let overrules = |manager: &str| match existing {
            Some(existing) => existing.overrules(desired, manager),
            None => sole_owner(desired).overrules(manager),
        };
        loop {
            let mut request =
                (desired.resource).apply(&desired.id, &body.root, &desired.manager, mode);
            if force {
                request = request.with("force", "true");
            }
            let error = match self.client.send(&request).await {
                Ok(reply) if may_mend && emptied::is_lost(&body.root, before, &reply.body) => {
                    may_mend = false;
                    continue;
                }
                Ok(reply) => return Ok(reply),
                Err(error) if may_mend && Cause::behind(&error) == Some(Cause::EmptiedToNull) => {
                    may_mend = false;
                    self.empty_first(desired).await?;
                    continue;
                }
                Err(error) => error,
            };
            let mut conflicts = conflicts(&error, &body);
            if conflicts.is_empty() || force {
                return Err(Failure::Request(error));
            }
            // A field that is sent as it was read may have moved since.
            if std::mem::take(&mut may_be_stale)
                && let Some(existing) = existing
                && let Some(live) = self.client.get(&desired.resource, &desired.id).await?
            {
                body = body_for(desired, Some(&existing.reread(live)));
                continue;
            }
            conflicts.retain(|(path, manager)| {
                if overrules(manager) {
                    return false;
                }
                let yields = desired.blanks.may_yield(path) && drop_blank(&mut body.root, &path.0);
                if yields {
                    on_yield(path);
                }
                !yields
            });
            if !conflicts.is_empty() && !self.force_conflicts {
                return Err(Failure::Conflicts(conflicts));
            }
            force = true;
        }
    }

    /// Creates or patches an object that the server would refuse to apply. That meets no conflict.
    async fn send_client_side(
        self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
        mode: Mode,
    ) -> Result<Reply, Error> {
        let (resource, id) = (&desired.resource, &desired.id);
        let mut remaining = TRIES;
        loop {
            let current = self
                .client
                .get(resource, id)
                .await?
                .map(|live| match existing {
                    Some(existing) => existing.reread(live),
                    None => Existing::new(live, false),
                });
            let outcome = match current {
                None => {
                    let body = &desired.object.root;
                    let request = resource.create(&id.namespace, body, &desired.manager, mode);
                    self.client.send(&request).await
                }
                Some(current) if mode == Mode::DryRun => {
                    self.client.send(&current.trial(desired)).await
                }
                Some(current) => {
                    let (live, after) = (&current.object, current.predict(desired));
                    let patch = fields::merge_patch(&live.root, &after.root);
                    self.patch_unless_changed(desired, live, patch).await
                }
            };
            remaining -= 1;
            match outcome {
                Err(error) if error.has_code(409) && remaining > 0 => {}
                outcome => return outcome,
            }
        }
    }

    async fn clear(
        self,
        desired: &DesiredObject,
        existing: &Existing,
        cause: Cause,
    ) -> Result<Option<obstacles::Cleared>, Error> {
        // A client-side write has left the server's defaults under its manager's name.
        let forces = self.force_conflicts || !existing.handover.predecessors.is_empty();
        obstacles::clear(self.client, desired, existing, cause, forces).await
    }

    /// Gives up fields that the write of `reply` made ours. That write stands, so a refusal of this
    /// one is no error.
    async fn release(
        self,
        desired: &DesiredObject,
        reply: Reply,
        paths: &[SetPath],
    ) -> Result<Reply, Error> {
        if paths.is_empty() {
            return Ok(reply);
        }
        let entries = |live: &Object| fields::released(live, sole_owner(desired), paths);
        match self.set_managed_fields(desired, entries).await {
            Ok(Some(body)) => Ok(Reply { body, ..reply }),
            Err(error) if error.refusal().is_none() => Err(error),
            _ => Ok(reply),
        }
    }

    /// Replaces `managedFields` by what `entries` makes of the live object. Gives the object if it
    /// was changed.
    async fn set_managed_fields(
        self,
        desired: &DesiredObject,
        entries: impl Fn(&Object) -> Option<Node>,
    ) -> Result<Option<Node>, Error> {
        for remaining in (0..TRIES).rev() {
            let live = self.client.get(&desired.resource, &desired.id).await?;
            let Some((live, entries)) = live.as_ref().and_then(|live| Some((live, entries(live)?)))
            else {
                break;
            };
            let mut patch = Node::NULL;
            patch.set_at(&["metadata", "managedFields"], entries);
            match self.patch_unless_changed(desired, live, patch).await {
                Err(error) if error.has_code(409) && remaining > 0 => {}
                outcome => return outcome.map(|reply| Some(reply.body)),
            }
        }
        Ok(None)
    }

    /// Empties by a patch the maps and lists that an apply would turn into nulls.
    async fn empty_first(self, desired: &DesiredObject) -> Result<(), Error> {
        let Some(live) = self.client.get(&desired.resource, &desired.id).await? else {
            return Ok(());
        };
        let mut emptied = live.root.clone();
        let after = Existing::new(live.clone(), false).predict(desired);
        emptied::empty_like(&mut emptied, &after.root);
        let patch = fields::merge_patch(&live.root, &emptied);
        self.patch_unless_changed(desired, &live, patch)
            .await
            .map(drop)
    }

    async fn patch_unless_changed(
        self,
        desired: &DesiredObject,
        live: &Object,
        mut patch: Node,
    ) -> Result<Reply, Error> {
        patch.set_at(
            &["metadata", "resourceVersion"],
            kinds::resource_version(live),
        );
        let request = desired
            .resource
            .merge(&desired.id, &patch, &desired.manager);
        self.client.send(&request).await
    }
}

fn sole_owner(desired: &DesiredObject) -> Owner<'_> {
    Owner::sole(&desired.manager)
}

fn clearable_cause(outcome: &Result<Reply, Failure>) -> Option<Cause> {
    let cause = outcome.as_ref().err()?.cause()?;
    obstacles::may_be_cleared(cause).then_some(cause)
}

fn conflicts(error: &Error, body: &Object) -> Vec<(FieldPath, String)> {
    let causes = error
        .refusal()
        .into_iter()
        .flat_map(|refusal| &refusal.causes);
    let manager = |message: &str| message.split('"').nth(1).unwrap_or_default().to_owned();
    let conflicts = causes.filter(|cause| cause.reason == "FieldManagerConflict");
    conflicts
        .map(|cause| {
            (
                server_path::locate(&cause.field, body),
                manager(&cause.message),
            )
        })
        .collect()
}

/// Removes a field if it is only a blank for a controller to fill, as `caBundle: ""` and
/// `rules: []` are.
fn drop_blank(node: &mut Node, steps: &[Step]) -> bool {
    match steps {
        [Step::Key(key)] => {
            node.get(key).is_some_and(fields::is_empty) && node.remove_at(&[key]).is_some()
        }
        [Step::Key(key), rest @ ..] => node
            .get_mut(key)
            .is_some_and(|child| drop_blank(child, rest)),
        [Step::Index(index), rest @ ..] => node
            .as_list_mut()
            .and_then(|items| items.get_mut(*index))
            .is_some_and(|item| drop_blank(item, rest)),
        [] => false,
    }
}
