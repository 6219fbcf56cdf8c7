//! The requests that change one object, or try to. Planning and applying share them, so that they agree.

use dunnage_cluster::{Client, Error, Mode, Propagation, Reply, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Step};

use crate::fields::{self, Owner};
use crate::redact::Redactor;
use crate::wanted::Wanted;
use crate::{emptied, kinds, refusal};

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
    pub(crate) fn owner<'a>(&self, wanted: &'a Wanted) -> Owner<'a> {
        Owner {
            manager: &wanted.manager,
            adopts: self.is_adopted,
        }
    }

    /// What an apply would leave, as far as that can be known without the server.
    pub(crate) fn predict(&self, wanted: &Wanted) -> Object {
        let mut live = self.object.clone();
        if let Some(entries) = self.taken_over(wanted) {
            live.root.set_at(&["metadata", "managedFields"], entries);
        }
        fields::predict(&live, &body_for(wanted, Some(self)), self.owner(wanted))
    }

    fn taken_over(&self, wanted: &Wanted) -> Option<Node> {
        fields::taken_over(&self.object, &wanted.object, self.owner(wanted))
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
        wanted: &Wanted,
        existing: Option<&Existing>,
        mode: Mode,
    ) -> Result<Reply, Failure> {
        let (mut body, mut force) = (body_for(wanted, existing), false);
        let mut may_be_stale = mode == Mode::Write && !wanted.ignored.is_empty();
        let mut may_mend = mode == Mode::Write && existing.is_some();
        let before = existing.map_or(&Node::NULL, |existing| &existing.object.root);
        loop {
            let request = wanted
                .resource
                .apply(&wanted.id, &body.root, &wanted.manager, mode);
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
                Err(error) if may_mend && emptied::is_refusal(&error) => {
                    may_mend = false;
                    self.empty_first(wanted).await?;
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
                && let Some(object) = self.client.get(&wanted.resource, &wanted.id).await?
            {
                body = body_for(
                    wanted,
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
                    || **manager == *wanted.manager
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
    pub(crate) async fn rehearse(
        self,
        wanted: &Wanted,
        existing: Option<&Existing>,
    ) -> Result<Reply, Failure> {
        let applied = self.apply(wanted, existing, Mode::DryRun).await;
        let existing = existing.filter(|_| !matches!(applied, Err(Failure::Conflicts(_))));
        let is_emptied =
            matches!(&applied, Err(Failure::Request(error)) if emptied::is_refusal(error));
        let Some(existing) = existing.filter(|it| is_emptied || it.taken_over(wanted).is_some())
        else {
            return applied;
        };
        // The fields to take over are not ours yet, and those to empty are still full, so only a whole update shows what would be left.
        let request = wanted.resource.update(
            &wanted.id,
            &existing.predict(wanted).root,
            &wanted.manager,
            Mode::DryRun,
        );
        match self.client.send(&request).await {
            Err(error)
                if error
                    .refusal()
                    .is_some_and(|it| it.code == 409 || it.lacks_permission()) =>
            {
                applied
            }
            updated => Ok(updated?),
        }
    }

    /// Goes before an update, and makes ours the fields that the update must remove. Mostly there are none.
    pub(crate) async fn take_over(self, wanted: &Wanted, existing: &Existing) -> Result<(), Error> {
        for remaining in (0..TRIES)
            .rev()
            .filter(|_| existing.taken_over(wanted).is_some())
        {
            let Some(live) = self.client.get(&wanted.resource, &wanted.id).await? else {
                break;
            };
            let Some(entries) = fields::taken_over(&live, &wanted.object, existing.owner(wanted))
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
                .send(&wanted.resource.merge(&wanted.id, &patch, &wanted.manager))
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
        wanted: &Wanted,
        namespace: &str,
    ) -> Result<Option<Reply>, Error> {
        let mut body = wanted.object.root.clone();
        body.remove_at(&["metadata", "namespace"]);
        let outcome = self
            .client
            .send(
                &wanted
                    .resource
                    .create(namespace, &body, &wanted.manager, Mode::DryRun),
            )
            .await;
        // What the old object holds will be free by then.
        let is_clash = |error: &Error| {
            error.refusal().is_some_and(|it| {
                it.code == 409
                    || ["already allocated", "exceeded quota"]
                        .iter()
                        .any(|words| it.message.contains(words))
            })
        };
        outcome.map(Some).or_else(|error| {
            if is_clash(&error) {
                Ok(None)
            } else {
                Err(error)
            }
        })
    }

    pub(crate) async fn delete(
        self,
        resource: &Resource,
        live: &Object,
        mode: Mode,
    ) -> Result<bool, Error> {
        self.delete_with(resource, live, Propagation::Background, mode)
            .await
    }

    /// Deletes this very object, and no later one of its name. Says whether it is gone already.
    pub(crate) async fn delete_with(
        self,
        resource: &Resource,
        live: &Object,
        propagation: Propagation,
        mode: Mode,
    ) -> Result<bool, Error> {
        let (id, uid) = (&live.id(), kinds::uid(live));
        match self
            .client
            .send(&resource.delete(id, ("uid", uid), propagation, mode))
            .await
        {
            Ok(reply) => Ok(reply.body.str_at(&["kind"]) == Some("Status")),
            Err(error) if error.has_code(404) => Ok(true),
            Err(error) if error.has_code(409) => Ok(self
                .client
                .get(resource, id)
                .await?
                .is_none_or(|live| kinds::uid(&live) != uid)),
            Err(error) => Err(error),
        }
    }
}

/// What is sent for an object, given what is there.
pub(crate) fn body_for(wanted: &Wanted, existing: Option<&Existing>) -> Object {
    match existing {
        Some(it) => fields::leave_to_others(
            &wanted.object,
            &it.object,
            &wanted.ignored,
            it.owner(wanted),
        ),
        None => wanted.object.clone(),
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
        .map(|cause| (refusal::locate(&cause.field, body), manager(&cause.message)))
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
            let help = format!(
                "leave it to them with --ignore-field '{rule}', or take it with --force-conflicts"
            );
            object.blame_field(path, Diagnostic::error(Code::Conflict, message).help(help))
        };
        match self {
            Failure::Conflicts(conflicts) => conflicts.into_iter().map(conflict).collect(),
            Failure::Request(error) => refusal::explain(error, object, redactor),
        }
    }

    pub(crate) fn refusal(&self) -> Option<&dunnage_cluster::Refusal> {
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
