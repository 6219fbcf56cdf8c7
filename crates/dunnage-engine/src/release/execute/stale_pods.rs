//! Gets a StatefulSet past a Pod that is stuck on the revision that a rollback undoes.

use dunnage_cluster::Mode;
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Fallible;
use futures::future::LocalBoxFuture;

use crate::kinds;
use crate::object::deletion::{Gate, Purpose};
use crate::object::wait::PodRemover;
use crate::release::handle::Release;
use crate::release::plan::Work;

pub(super) struct StalePods<'a> {
    pub release: &'a Release,
    pub work: &'a Work,
}

impl PodRemover for StalePods<'_> {
    fn remove<'a>(
        &'a self,
        set: &'a ObjectId,
        pod: &'a Object,
    ) -> LocalBoxFuture<'a, Fallible<bool>> {
        Box::pin(async move {
            let mut planned = self.work.stuck_sets.iter();
            if !planned.any(|&index| self.work.members[index].desired.id == *set) {
                return Ok(false);
            }
            let (Release { client, id, .. }, members) = (self.release, self.work.member_ids());
            let gate = Gate::new(client, Some(id), self.work.options.data_policy(), &members);
            let Ok(deletion) = gate.ask(&kinds::pods(), pod, Purpose::Prune).await? else {
                return Ok(false);
            };
            match deletion.send(client, Mode::Write).await {
                // The wait then names the Pod, for somebody who may delete it.
                Err(error) if error.has_code(403) => Ok(false),
                outcome => Ok(outcome.map(|_| true)?),
            }
        })
    }
}
