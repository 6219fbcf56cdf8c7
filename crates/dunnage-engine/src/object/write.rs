//! The requests that change one object, or try to. Planning and applying share them, so that they agree.

use dunnage_cluster::{Client, Error, Mode, Refusal, Reply};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Remedy, Step};

use super::cause::Cause;
use super::desired::DesiredObject;
use super::fields::{self, Owner};
use super::{emptied, refusal, server_path};
use crate::kinds;
use crate::sensitive::Redactor;

/// How often to start again on an object that keeps changing under us.
pub(crate) const TRIES: usize = 6;

#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub client: &'a Client,
    pub force_conflicts: bool,
}

/// An object that is already on the cluster.
#[derive(Clone)]
pub(crate) struct Existing {
    pub object: Object,
    pub is_adopted: bool,
}

impl Existing {
    pub(crate) fn owner<'a>(&self, desired: &'a DesiredObject) -> Owner<'a> {
        Owner {
            manager: &desired.manager,
            adopts: self.is_adopted,
        }
    }

    /// What an apply would leave, as far as that can be known without the server.
    pub(crate) fn predict(&self, desired: &DesiredObject) -> Object {
        let mut live = self.object.clone();
        if let Some(entries) = self.taken_over(desired) {
            live.root.set_at(&["metadata", "managedFields"], entries);
        }
        fields::predict(&live, &body_for(desired, Some(self)), self.owner(desired))
    }

    fn taken_over(&self, desired: &DesiredObject) -> Option<Node> {
        fields::taken_over(&self.object, &desired.object, self.owner(desired))
    }
}

pub(crate) enum Failure {
    /// Each field, and the manager that holds it.
    Conflicts(Vec<(FieldPath, String)>),
    Request(Error),
}

impl Writer<'_> {
    /// Applies, taking back hand edits and giving way where the manifest has only a blank.
    pub(crate) async fn apply(
        self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
        mode: Mode,
    ) -> Result<Reply, Failure> {
        let (mut body, mut force) = (body_for(desired, existing), false);
        let mut may_be_stale = mode == Mode::Write && !desired.ignored.is_empty();
        let mut may_mend = mode == Mode::Write && existing.is_some();
        let before = existing.map_or(&Node::NULL, |existing| &existing.object.root);
        loop {
            let request = desired
                .resource
                .apply(&desired.id, &body.root, &desired.manager, mode);
            let error = match self
                .client
                .send(&if force {
                    request.with("force", "true")
                } else {
                    request
                })
                .await
            {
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
            // An ignored field may have moved since it was read.
            if std::mem::take(&mut may_be_stale)
                && let Some(object) = self.client.get(&desired.resource, &desired.id).await?
            {
                body = body_for(
                    desired,
                    Some(&Existing {
                        object,
                        is_adopted: false,
                    }),
                );
                continue;
            }
            let is_adopted = existing.is_some_and(|existing| existing.is_adopted);
            conflicts.retain(|(path, manager)| {
                let is_ours_to_take = fields::is_hand_edit(manager)
                    || **manager == *desired.manager
                    || (is_adopted && fields::is_deployer(manager));
                !is_ours_to_take && !drop_blank(&mut body.root, &path.0)
            });
            if !conflicts.is_empty() && !self.force_conflicts {
                return Err(Failure::Conflicts(conflicts));
            }
            force = true;
        }
    }

    /// A dry run of [`Writer::apply`], and of the take-over that goes before it.
    pub(crate) async fn dry_run(
        self,
        desired: &DesiredObject,
        existing: Option<&Existing>,
    ) -> Result<Reply, Failure> {
        let applied = self.apply(desired, existing, Mode::DryRun).await;
        let existing = existing.filter(|_| !matches!(applied, Err(Failure::Conflicts(_))));
        let is_emptied = matches!(&applied, Err(Failure::Request(error)) if Cause::behind(error) == Some(Cause::EmptiedToNull));
        let Some(existing) =
            existing.filter(|existing| is_emptied || existing.taken_over(desired).is_some())
        else {
            return applied;
        };
        // The fields to take over are not ours yet, and those to empty are still full, so only a whole update shows what would be left.
        let request = desired.resource.update(
            &desired.id,
            &existing.predict(desired).root,
            &desired.manager,
            Mode::DryRun,
        );
        match self.client.send(&request).await {
            Err(error)
                if matches!(
                    Cause::behind(&error),
                    Some(Cause::Conflict | Cause::NoPermission)
                ) =>
            {
                applied
            }
            updated => Ok(updated?),
        }
    }

    /// Goes before an update, and makes ours the fields that the update must remove. Mostly there are none.
    pub(crate) async fn take_over(
        self,
        desired: &DesiredObject,
        existing: &Existing,
    ) -> Result<(), Error> {
        for remaining in (0..TRIES)
            .rev()
            .filter(|_| existing.taken_over(desired).is_some())
        {
            let Some(live) = self.client.get(&desired.resource, &desired.id).await? else {
                break;
            };
            let Some(entries) = fields::taken_over(&live, &desired.object, existing.owner(desired))
            else {
                break;
            };
            let mut patch = Node::NULL;
            patch.set_at(
                &["metadata", "resourceVersion"],
                kinds::resource_version(&live),
            );
            patch.set_at(&["metadata", "managedFields"], entries);
            match self
                .client
                .send(
                    &desired
                        .resource
                        .merge(&desired.id, &patch, &desired.manager),
                )
                .await
            {
                Err(error) if error.has_code(409) && remaining > 0 => {}
                outcome => return outcome.map(drop),
            }
        }
        Ok(())
    }

    /// Has the server judge an object as new, though one of its name may exist. The server looks for a clash last,
    /// and then there is no reply to give.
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

    /// Empties by an update the maps and lists that an apply would turn into nulls.
    async fn empty_first(self, desired: &DesiredObject) -> Result<(), Error> {
        let Some(object) = self.client.get(&desired.resource, &desired.id).await? else {
            return Ok(());
        };
        let mut body = object.root.clone();
        emptied::empty_like(
            &mut body,
            &Existing {
                object,
                is_adopted: false,
            }
            .predict(desired)
            .root,
        );
        let request = desired
            .resource
            .update(&desired.id, &body, &desired.manager, Mode::Write);
        self.client.send(&request).await.map(drop)
    }
}

/// What is sent for an object, given what is there.
pub(crate) fn body_for(desired: &DesiredObject, existing: Option<&Existing>) -> Object {
    match existing {
        Some(existing) => fields::leave_to_others(
            &desired.object,
            &existing.object,
            &desired.ignored,
            existing.owner(desired),
        ),
        None => desired.object.clone(),
    }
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

/// Removes a field if it is only a blank for a controller to fill, as `caBundle: ""` and `rules: []` are.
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

impl Failure {
    pub(crate) fn explain(self, object: &Object, redactor: &Redactor) -> Vec<Diagnostic> {
        let conflict = |(path, manager): (FieldPath, String)| {
            let message = format!(
                "`{path}` of {} is managed by {manager:?}, which set another value",
                object.subject()
            );
            let rule = format!("{}/{}:{path}", object.kind(), object.name());
            object.blame_field(
                path,
                Diagnostic::error(Code::Conflict, message).remedy(Remedy::ResolveConflict { rule }),
            )
        };
        match self {
            Failure::Conflicts(conflicts) => conflicts.into_iter().map(conflict).collect(),
            Failure::Request(error) => refusal::explain(error, object, redactor),
        }
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        self.refusal().map(Cause::of)
    }

    pub(crate) fn refusal(&self) -> Option<&Refusal> {
        if let Failure::Request(error) = self {
            error.refusal()
        } else {
            None
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Request(error)
    }
}
