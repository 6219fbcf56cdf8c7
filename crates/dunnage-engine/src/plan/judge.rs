//! Decides what to do about one wanted object, by asking the server where the answer is not certain.

use std::collections::HashSet;

use dunnage_cluster::{Error, Mode, Refusal, Reply};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Diagnostic;

use super::diff::diff;
use super::{FieldChange, Task};
use crate::redact::Redactor;
use crate::wanted::Wanted;
use crate::write::{Existing, Failure, TRIES, Writer, body_for};
use crate::{Fallible, Options, Release, fields, kinds, refusal};

pub(super) struct Judge<'a> {
    pub release: &'a Release,
    pub options: &'a Options,
    pub inventory: HashSet<ObjectId>,
    pub redactor: &'a Redactor,
    pub new_namespaces: HashSet<String>,
}

pub(super) struct Verdict {
    pub task: Task,
    pub existing: Option<Existing>,
    pub fields: Vec<FieldChange>,
    pub doubt: Option<Doubt>,
    pub warnings: Vec<String>,
}

/// Why the server has not approved a change.
pub(super) enum Doubt {
    Awaits(ObjectId),
    /// An error, unless another change may cure it.
    Refused(Failure),
}

impl Verdict {
    fn new(task: Task, existing: Option<Existing>) -> Verdict {
        Verdict {
            task,
            existing,
            fields: Vec::new(),
            doubt: None,
            warnings: Vec::new(),
        }
    }

    fn creation(doubt: Option<Doubt>) -> Verdict {
        Verdict {
            doubt,
            ..Verdict::new(Task::Create, None)
        }
    }

    /// For a change whose result the server cannot give.
    fn predicted(task: Task, wanted: &Wanted, existing: Existing, doubt: Option<Doubt>) -> Verdict {
        let after = existing.predict(wanted);
        let fields = diff(&existing.object, &after, wanted.resource.has_status);
        Verdict {
            fields,
            doubt,
            ..Verdict::new(task, Some(existing))
        }
    }
}

impl Judge<'_> {
    /// `listed` is what a search by the release's label found.
    pub(super) async fn judge(&self, wanted: &Wanted, listed: Option<Object>) -> Fallible<Verdict> {
        let Some(served) = &wanted.served else {
            return Ok(Verdict::creation(Some(Doubt::Awaits(kinds::crd_id(
                &wanted.resource,
            )))));
        };
        if self.new_namespaces.contains(&wanted.id.namespace) {
            let awaited = Doubt::Awaits(kinds::namespace_id(&wanted.id.namespace));
            return Ok(Verdict::creation(Some(
                self.flaw_in(wanted)
                    .await?
                    .map_or(awaited, |it| Doubt::Refused(it.into())),
            )));
        }
        let get = async || {
            self.release
                .client
                .get(served, &wanted.id)
                .await
                .map_err(|error| self.explain(error, wanted))
        };
        let mut live = listed;
        if live.is_none() {
            // Most objects without the label are new, and then one request settles all.
            let doubt = match self.try_applying(wanted, None).await? {
                Ok(reply) if reply.created => {
                    return Ok(Verdict {
                        warnings: reply.warnings,
                        ..Verdict::creation(None)
                    });
                }
                outcome => outcome.err(),
            };
            live = get().await?;
            if live.is_none() {
                return Ok(Verdict::creation(doubt));
            }
        }
        for remaining in (0..TRIES).rev() {
            let Some(object) = live else { break };
            let (verdict, is_stale) = self.judge_existing(wanted, object).await?;
            if !is_stale || remaining == 0 {
                return Ok(verdict);
            }
            live = get().await?;
        }
        Ok(Verdict::creation(
            self.try_applying(wanted, None).await?.err(),
        ))
    }

    /// What is wrong with an object in itself. It may be tried in another namespace than its own, so nothing
    /// that admission says of it counts.
    pub(super) async fn flaw_in(&self, wanted: &Wanted) -> Fallible<Option<Error>> {
        if !wanted.is_served() {
            return Ok(None);
        }
        let candidates = [wanted.id.namespace.as_str(), self.release.namespace()];
        let namespace = candidates
            .into_iter()
            .find(|name| !self.new_namespaces.contains(*name))
            .unwrap_or("default");
        let is_flaw = |it: &Refusal| {
            refusal::is_flaw(it) || (it.lacks_permission() && namespace == wanted.id.namespace)
        };
        match self.writer().try_as_new(wanted, namespace).await {
            Err(error) if error.refusal().is_none() => Err(error.into()),
            outcome => Ok(outcome
                .err()
                .filter(|error| error.refusal().is_some_and(is_flaw))),
        }
    }

    /// Also says whether the object changed while it was being judged.
    async fn judge_existing(&self, wanted: &Wanted, live: Object) -> Fallible<(Verdict, bool)> {
        let is_adopted = !self
            .release
            .owns(&live, self.inventory.contains(&wanted.id));
        let existing = Existing {
            object: live,
            is_adopted,
        };
        let live = &existing.object;
        if kinds::is_terminating(live) {
            let doubt = self
                .flaw_in(wanted)
                .await?
                .map(|error| Doubt::Refused(error.into()));
            return Ok((
                Verdict {
                    existing: Some(existing),
                    ..Verdict::creation(doubt)
                },
                false,
            ));
        }
        if is_adopted
            && wanted.is_shareable
            && (!self.options.adopt || self.release.is_anothers(live))
        {
            return Ok((Verdict::new(Task::Share, Some(existing)), false));
        }
        if is_adopted && !self.options.adopt {
            return Err(self
                .release
                .needs_adoption(&wanted.object, live)
                .await
                .into());
        }
        if fields::is_settled(
            &body_for(wanted, Some(&existing)),
            live,
            existing.owner(wanted),
        ) {
            return Ok((Verdict::new(Task::Keep, Some(existing)), false));
        }
        let reply = match self.try_applying(wanted, Some(&existing)).await? {
            Ok(reply) => reply,
            Err(Doubt::Refused(failure))
                if failure
                    .refusal()
                    .is_some_and(|it| self.calls_for_replacement(wanted, it)) =>
            {
                return Ok((
                    self.judge_replacement(wanted, existing, failure).await?,
                    false,
                ));
            }
            Err(doubt) => {
                return Ok((
                    Verdict::predicted(Task::Update, wanted, existing, Some(doubt)),
                    false,
                ));
            }
        };
        let after = Object::new(reply.body);
        let fields = diff(live, &after, wanted.resource.has_status);
        let task = match fields.is_empty() && !is_adopted {
            true if fields::same_ownership(live, &after) => {
                return Ok((Verdict::new(Task::Keep, Some(existing)), false));
            }
            true => Task::Claim,
            false => Task::Update,
        };
        let is_stale = task == Task::Update
            && kinds::resource_version(live) != kinds::resource_version(&after);
        Ok((
            Verdict {
                fields,
                warnings: reply.warnings,
                ..Verdict::new(task, Some(existing))
            },
            is_stale,
        ))
    }

    async fn try_applying(
        &self,
        wanted: &Wanted,
        existing: Option<&Existing>,
    ) -> Fallible<Result<Reply, Doubt>> {
        if !wanted.is_served() {
            return Ok(Err(Doubt::Awaits(kinds::crd_id(&wanted.resource))));
        }
        match self.writer().rehearse(wanted, existing).await {
            Err(Failure::Request(error)) if error.refusal().is_none() => Err(error.into()),
            outcome => Ok(outcome.map_err(Doubt::Refused)),
        }
    }

    /// A webhook or a CEL rule may word immutability in any way, so the user's say-so is enough.
    fn calls_for_replacement(&self, wanted: &Wanted, refusal: &Refusal) -> bool {
        let is_verdict = refusal.code < 500 && !refusal.lacks_permission();
        refusal::is_immutable_change(refusal) || (is_verdict && self.may_replace(&wanted.id))
    }

    fn may_replace(&self, id: &ObjectId) -> bool {
        self.options
            .replace
            .iter()
            .any(|selector| selector.matches(id))
    }

    async fn judge_replacement(
        &self,
        wanted: &Wanted,
        existing: Existing,
        failure: Failure,
    ) -> Fallible<Verdict> {
        let (id, live) = (&wanted.id, &existing.object);
        let flags = format!("--replace {}/{}", id.kind, id.name);
        let obstacle = if kinds::is_kept(live) {
            Some(
                "it cannot be replaced either, since it has `helm.sh/resource-policy: keep`"
                    .to_owned(),
            )
        } else if kinds::holds_data(id) && !(self.may_replace(id) && self.options.delete_data) {
            Some(format!(
                "to delete it, with its data, and create it anew, give {flags} --delete-data"
            ))
        } else if !self.may_replace(id) && !kinds::is_disposable(live) {
            Some(format!("to delete it and create it anew, give {flags}"))
        } else {
            None
        };
        if let Some(help) = obstacle {
            let diagnostics = failure.explain(&wanted.object, self.redactor);
            return Err(diagnostics
                .into_iter()
                .map(|diagnostic| diagnostic.help(&help))
                .collect());
        }
        let deletion = self
            .writer()
            .delete(&wanted.resource, live, Mode::DryRun)
            .await;
        deletion.map_err(|error| self.explain(error, wanted))?;
        let doubt = self
            .writer()
            .try_as_new(wanted, &id.namespace)
            .await
            .err()
            .map(|it| Doubt::Refused(it.into()));
        Ok(Verdict::predicted(Task::Replace, wanted, existing, doubt))
    }

    pub(super) fn explain(&self, error: Error, wanted: &Wanted) -> Vec<Diagnostic> {
        refusal::explain(error, &wanted.object, self.redactor)
    }

    fn writer(&self) -> Writer<'_> {
        Writer {
            client: &self.release.client,
            force_conflicts: self.options.force_conflicts,
        }
    }
}
