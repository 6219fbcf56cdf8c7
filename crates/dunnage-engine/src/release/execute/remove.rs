//! Deletes objects, later waves first, so that a controller outlives what it must finalise.

use dunnage_cluster::{CONCURRENCY, Error, Mode};
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::outcomes::all;
use crate::event::{Action, Event};
use crate::kinds;
use crate::object::deletion::{Gate, Purpose};
use crate::object::retry::{RETRY_PAUSE, SETTLING};
use crate::object::wait::{Awaited, Until, Waiter};
use crate::release::handle::Release;
use crate::release::options::WaitOptions;
use crate::release::plan::Work;
use crate::release::prune::{Removal, is_by_removed_webhook};

pub(super) struct Remover<'a> {
    pub release: &'a Release,
    pub work: &'a Work,
    pub waiter: &'a Waiter<'a>,
    pub wait: WaitOptions,
}

impl Remover<'_> {
    /// The removals at these indices are sorted by wave.
    pub(super) async fn remove(&self, indices: &[usize]) -> Fallible<()> {
        let removals: Vec<&Removal> = indices
            .iter()
            .map(|&index| &self.work.removals[index])
            .collect();
        let mut waves = removals
            .chunk_by(|one, next| one.wave == next.wave)
            .peekable();
        let mut blocked = Vec::new();
        let mut settled = None;
        while waves.peek().is_some() || !blocked.is_empty() {
            let wave = [
                &std::mem::take(&mut blocked)[..],
                waves.next().unwrap_or_default(),
            ]
            .concat();
            self.confirm(&wave).await?;
            let is_last = waves.peek().is_none();
            let may_retry = !is_last
                || Instant::now() < *settled.get_or_insert_with(|| Instant::now() + SETTLING);
            let outcomes =
                stream::iter(wave).map(async |removal| (removal, self.remove_one(removal).await));
            let mut deleted = Vec::new();
            for (removal, outcome) in outcomes
                .buffer_unordered(CONCURRENCY)
                .collect::<Vec<_>>()
                .await
            {
                match outcome {
                    Err(error)
                        if may_retry && is_by_removed_webhook(&error, &self.work.removals) =>
                    {
                        blocked.push(removal)
                    }
                    outcome => deleted.push(
                        outcome
                            .map(|is_gone| (&removal.deletion, is_gone))
                            .map_err(Into::into),
                    ),
                }
            }
            let lingering = all(deleted)?.into_iter().filter(|(_, is_gone)| !is_gone);
            if self.wait.wait || !is_last {
                let awaited = lingering.map(|(deletion, _)| {
                    Awaited::of_live(deletion.resource(), deletion.live(), Until::Gone)
                });
                self.waiter.wait(&mut awaited.collect::<Vec<_>>()).await?;
            }
            if is_last && !blocked.is_empty() {
                sleep(RETRY_PAUSE).await;
            }
        }
        Ok(())
    }

    /// Minutes may have passed since the plan, so the gate must still allow the deletion of each
    /// Namespace and CRD.
    async fn confirm(&self, wave: &[&Removal]) -> Fallible<()> {
        for Removal { id, deletion, .. } in wave
            .iter()
            .filter(|removal| kinds::is_namespace(&removal.id) || kinds::is_crd(&removal.id))
        {
            let members = self.work.member_ids();
            let gate = Gate::new(
                &self.release.client,
                Some(&self.release.id),
                self.work.options.data_policy(),
                &members,
            );
            if let Err(reason) = gate
                .ask(deletion.resource(), deletion.live(), Purpose::Prune)
                .await?
            {
                let message = format!("{id} was to be deleted, but now {reason}");
                return Err(Diagnostic::error(Code::StalePlan, message)
                    .remedy(Remedy::RunAgain)
                    .into());
            }
        }
        Ok(())
    }

    /// Says whether the object is gone already.
    async fn remove_one(&self, removal: &Removal) -> Result<bool, Error> {
        let is_gone = removal
            .deletion
            .send(&self.release.client, Mode::Write)
            .await?;
        self.waiter.tell(Event::Done {
            action: Action::Delete,
            id: &removal.id,
        });
        Ok(is_gone)
    }
}
