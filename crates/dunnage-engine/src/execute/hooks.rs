//! Runs one event's hooks, one after another, as Helm does.

use dunnage_cluster::Mode;
use dunnage_manifest::Object;
use dunnage_render::DeletePolicy;

use super::Run;
use crate::fields::MANAGER;
use crate::plan::HookStep;
use crate::wait::{Awaited, Until};
use crate::wanted::Wanted;
use crate::write::Writer;
use crate::{Event, Fallible, kinds, refusal};

impl Run<'_> {
    pub(super) async fn run_hooks(&self, hooks: &[HookStep]) -> Fallible<()> {
        let mut succeeded = Vec::new();
        let mut outcome = Ok(());
        for hook in hooks {
            (self.observer)(Event::HookStarted {
                event: hook.event,
                id: &hook.wanted.id,
            });
            let (wanted, live) = self.start(hook).await?;
            outcome = self
                .wait(vec![Awaited::new(&wanted, &live, Until::Finished)])
                .await;
            if outcome.is_ok() {
                succeeded.push((hook, wanted, live));
                continue;
            }
            if hook.delete_policies.contains(&DeletePolicy::HookFailed) {
                self.clear_away(&wanted, &live).await?;
            }
            break;
        }
        // Only now, since a later hook may use an earlier one's account or settings.
        for (hook, wanted, live) in succeeded.iter().rev() {
            if hook.delete_policies.contains(&DeletePolicy::HookSucceeded) {
                self.clear_away(wanted, live).await?;
            }
        }
        outcome
    }

    /// Gives the hook under the name that it got, and the live object.
    async fn start(&self, hook: &HookStep) -> Fallible<(Wanted, Object)> {
        let (wanted, client) = (&hook.wanted, &self.release.client);
        // A Job or a Pod runs only once, so one that is left over must go whatever its policy.
        let runs = wanted.id.is("batch", "Job") || wanted.id.is("", "Pod");
        if !wanted.id.name.is_empty()
            && (runs
                || hook
                    .delete_policies
                    .contains(&DeletePolicy::BeforeHookCreation))
        {
            let found = client.get(&wanted.resource, &wanted.id).await;
            if let Some(old) = found
                .map_err(|error| refusal::explain(error, &wanted.object, &self.work.redactor))?
            {
                self.clear_away(wanted, &old).await?;
            }
        }
        let write = async || match wanted.id.name.as_str() {
            "" => Ok(client
                .send(&wanted.resource.create(
                    &wanted.id.namespace,
                    &wanted.object.root,
                    MANAGER,
                    Mode::Write,
                ))
                .await?),
            _ => {
                Writer {
                    force_conflicts: true,
                    ..self.writer
                }
                .apply(wanted, None, Mode::Write)
                .await
            }
        };
        let live = Object::new(self.insist(wanted, self.settling_time(), write).await?.body);
        Ok((
            Wanted {
                id: live.id(),
                ..wanted.clone()
            },
            live,
        ))
    }

    /// Like Helm, it spares a CRD. It also spares the namespace that holds the record.
    async fn clear_away(&self, wanted: &Wanted, live: &Object) -> Fallible<()> {
        if kinds::is_crd(&wanted.id) || wanted.id == kinds::namespace_id(self.release.namespace()) {
            return Ok(());
        }
        self.delete_now(wanted, live).await
    }
}
