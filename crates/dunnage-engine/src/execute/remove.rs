//! Deletes objects, later waves first, so that a controller outlives what it must finalise.

use dunnage_cluster::{CONCURRENCY, Mode};
use futures::{StreamExt, stream};
use tokio::time::{Duration, Instant, sleep};

use super::{Run, all};
use crate::plan::Removal;
use crate::wait::{Awaited, Until};
use crate::{Action, Event, Fallible, kinds};

const RETRY_PAUSE: Duration = Duration::from_millis(250);

impl Run<'_> {
    /// `removals` are sorted by wave.
    pub(super) async fn remove(&self, removals: Vec<&Removal>) -> Fallible<()> {
        let mut waves = removals.chunk_by(|a, b| a.wave == b.wave).peekable();
        let mut blocked = Vec::new();
        let mut settled = None;
        while waves.peek().is_some() || !blocked.is_empty() {
            let wave = [&std::mem::take(&mut blocked)[..], waves.next().unwrap_or_default()].concat();
            let is_last = waves.peek().is_none();
            let is_patient = !is_last || Instant::now() < *settled.get_or_insert_with(|| self.settling_time());
            let delete = async |it: &&Removal| self.writer.delete(&it.resource, &it.live, Mode::Write).await;
            let outcomes: Vec<_> = stream::iter(&wave).map(delete).buffered(CONCURRENCY).collect().await;

            let mut deleted = Vec::new();
            for (removal, outcome) in wave.into_iter().zip(outcomes) {
                // The webhook that stands in the way may be about to go itself.
                let is_going =
                    |message: &str| self.work.removals.iter().any(|it| kinds::declares_webhook_in(&it.live, message));
                match outcome {
                    Err(error) if is_patient && error.refusal().is_some_and(|it| is_going(&it.message)) => {
                        blocked.push(removal)
                    }
                    outcome => deleted.push(outcome.map(|is_gone| (removal, is_gone)).map_err(Into::into)),
                }
            }
            for (removal, _) in deleted.iter().flatten() {
                (self.observer)(Event::Done { action: Action::Delete, id: &removal.id });
            }
            let lingering = all(deleted)?.into_iter().filter(|(_, is_gone)| !is_gone);
            if self.patience.wait || !is_last {
                self.wait(
                    lingering
                        .map(|(removal, _)| {
                            Awaited::of_live(&removal.resource, &removal.id, &removal.live, Until::Gone)
                        })
                        .collect(),
                )
                .await?;
            }
            if is_last && !blocked.is_empty() {
                sleep(RETRY_PAUSE).await;
            }
        }
        Ok(())
    }
}
