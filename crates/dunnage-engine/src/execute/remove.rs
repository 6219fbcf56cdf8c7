//! Deletes objects, later waves first, so that a controller outlives what it must finalise.

use dunnage_cluster::{CONCURRENCY, Error, Mode};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::{RETRY_PAUSE, Run, all};
use crate::plan::{Removal, is_by_removed_webhook};
use crate::wait::{Awaited, Until};
use crate::{Action, Event, Fallible};

impl Run<'_> {
    /// `removals` are sorted by wave.
    pub(super) async fn remove(&self, removals: Vec<&Removal>) -> Fallible<()> {
        let mut waves = removals.chunk_by(|a, b| a.wave == b.wave).peekable();
        let mut blocked = Vec::new();
        let mut settled = None;
        while waves.peek().is_some() || !blocked.is_empty() {
            let wave = [
                &std::mem::take(&mut blocked)[..],
                waves.next().unwrap_or_default(),
            ]
            .concat();
            let is_last = waves.peek().is_none();
            let is_patient =
                !is_last || Instant::now() < *settled.get_or_insert_with(|| self.settling_time());
            let outcomes =
                stream::iter(wave).map(async |removal| (removal, self.remove_one(removal).await));
            let outcomes: Vec<_> = outcomes.buffer_unordered(CONCURRENCY).collect().await;

            let mut deleted = Vec::new();
            for (removal, outcome) in outcomes {
                match outcome {
                    Err(error)
                        if is_patient && is_by_removed_webhook(&error, &self.work.removals) =>
                    {
                        blocked.push(removal)
                    }
                    outcome => deleted.push(
                        outcome
                            .map(|is_gone| (removal, is_gone))
                            .map_err(Into::into),
                    ),
                }
            }
            let lingering = all(deleted)?.into_iter().filter(|(_, is_gone)| !is_gone);
            if self.patience.wait || !is_last {
                let awaited = lingering
                    .map(|(it, _)| Awaited::of_live(&it.resource, &it.id, &it.live, Until::Gone));
                self.wait(awaited.collect()).await?;
            }
            if is_last && !blocked.is_empty() {
                sleep(RETRY_PAUSE).await;
            }
        }
        Ok(())
    }

    /// Says whether the object is gone already.
    async fn remove_one(&self, removal: &Removal) -> Result<bool, Error> {
        let is_gone = self
            .writer
            .delete(&removal.resource, &removal.live, Mode::Write)
            .await?;
        (self.observer)(Event::Done {
            action: Action::Delete,
            id: &removal.id,
        });
        Ok(is_gone)
    }
}
