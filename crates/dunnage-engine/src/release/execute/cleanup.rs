//! Deletes the objects that a failed upgrade has created, as Helm's `--cleanup-on-fail` does.

use std::collections::HashSet;

use dunnage_cluster::{Error, Mode};
use dunnage_syntax::Diagnostic;

use crate::object::deletion::{DataPolicy, Gate, Purpose};
use crate::release::handle::Release;
use crate::release::plan::{Member, Operation, Work};
use crate::release::revision::Predecessor;

/// The record goes on listing them, so the next apply creates those that it still wants.
pub(super) async fn delete_created(release: &Release, work: &Work) -> Vec<Diagnostic> {
    let revision = work.revision.as_ref();
    if revision.is_none_or(|revision| revision.predecessor == Predecessor::None) {
        return Vec::new();
    }
    let (mut created, others): (Vec<&Member>, Vec<_>) = work.members.iter().partition(|member| {
        matches!(member.operation, Operation::Create { .. }) && !member.desired.is_shareable
    });
    created.sort_by_key(|member| member.wave);
    let staying: HashSet<_> = (others.iter())
        .map(|member| member.desired.id.clone())
        .collect();
    // A new claim may have been bound to an old volume, so whatever holds data stays.
    let gate = Gate::new(
        &release.client,
        Some(&release.id),
        DataPolicy::Protect,
        &staying,
    );
    let mut errors = Vec::new();
    for member in created.into_iter().rev() {
        errors.extend(
            delete(release, &gate, member)
                .await
                .err()
                .map(Diagnostic::from),
        );
    }
    errors
}

async fn delete(release: &Release, gate: &Gate<'_>, member: &Member) -> Result<(), Error> {
    let (resource, client) = (&member.desired.resource, &release.client);
    // The upgrade may have failed because somebody else had just taken the name.
    if let Some(live) = client.get(resource, &member.desired.id).await?
        && release.id.has_marked(&live)
        && let Ok(deletion) = gate.ask(resource, &live, Purpose::Prune).await?
    {
        deletion.send(client, Mode::Write).await?;
    }
    Ok(())
}
