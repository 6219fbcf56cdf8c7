//! The steps that go before a chart's first deletion and after its last.

use std::collections::HashSet;
use std::time::Duration;

use dunnage_render::HookEvent;
use dunnage_syntax::Fallible;

use super::step::{RecordStep, Site, keeper, load};
use crate::cluster::Cluster;
use crate::object::wait::Waiting;
use crate::release::remains::needing_generated_values;
use crate::release::store::{Ending, Record};
use crate::release::{State, hooks};

/// A release that is being removed. One that is no longer `owner`'s is left alone.
pub struct Uninstall<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    pub owner: &'a str,
}

impl Uninstall<'_> {
    /// Runs the hooks that go before the members are deleted.
    pub async fn begin(&self, cluster: &Cluster, waiting: Waiting<'_>) -> Fallible<()> {
        let rest =
            async |record: &Record| Ok(Ending::store(record.without_hooks(HookEvent::PreDelete)));
        self.take(cluster, HookEvent::PreDelete, rest, waiting)
            .await
    }

    /// Runs the hooks that go after them, and deletes the record unless data that stays may need
    /// its generated values.
    pub async fn finish(&self, cluster: &Cluster, waiting: Waiting<'_>) -> Fallible<()> {
        let keeper = keeper(cluster.client(), self.name, self.namespace)?;
        let rest = async |record: &Record| {
            let remains =
                needing_generated_values(cluster, &keeper.id, record, &HashSet::new()).await?;
            Ok(if remains.is_empty() {
                Ending::Delete
            } else {
                Ending::store(record.destroyed(Vec::new(), remains))
            })
        };
        self.take(cluster, HookEvent::PostDelete, rest, waiting)
            .await
    }

    async fn take(
        &self,
        cluster: &Cluster,
        event: HookEvent,
        on_success: impl AsyncFn(&Record) -> Fallible<Ending>,
        waiting: Waiting<'_>,
    ) -> Fallible<()> {
        let keeper = &keeper(cluster.client(), self.name, self.namespace)?;
        if load(keeper).await?.is_none() {
            return Ok(());
        }
        let site = Site {
            keeper,
            cluster,
            members: HashSet::new(),
            default_namespace: self.namespace,
            adopts: false,
            grace: Duration::ZERO,
            waiting,
        };
        site.take(async |old| {
            let Some(old) = old.filter(|old| old.owner.as_deref() == Some(self.owner)) else {
                return Ok(None);
            };
            let intent = Record {
                state: State::Destroying,
                ..old.clone()
            };
            // What was never taken over from another tool is not ours to uninstall.
            let event = (old.revision > 0).then_some(event);
            let (hooks, on_success) = (hooks::delete_hooks(old)?, on_success(&intent).await?);
            Ok(Some(RecordStep {
                intent,
                event,
                hooks,
                on_success,
                on_failure: Ending::Leave,
            }))
        })
        .await
    }
}
