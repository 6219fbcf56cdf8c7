//! Runs one event's hooks, one after another, as Helm does.

use dunnage_cluster::Mode;
use dunnage_manifest::Object;
use dunnage_render::HookEvent;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};
use tokio::time::Instant;

use super::plan::{HookPlan, HookPlanner, Namesake};
use crate::event::{Event, event_name};
use crate::object::cause::Cause;
use crate::object::desired::DesiredObject;
use crate::object::retry::{Retry, SETTLING, retry_write};
use crate::object::wait::{Awaited, Until, Waiter};
use crate::object::write::{Failure, Writer};
use crate::sensitive::Redactor;

/// The server cuts a `generateName` to this length, and adds five of these letters.
const LONGEST_PREFIX: usize = 58;
const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

pub(crate) struct HookRunner<'a> {
    /// Earlier hooks and members change what has a hook's name, so each namesake is judged again in
    /// its turn.
    pub planner: HookPlanner<'a>,
    pub waiter: &'a Waiter<'a>,
    pub redactor: &'a Redactor,
    /// These are the release's own webhook configurations.
    pub webhooks: &'a [Object],
}

impl HookRunner<'_> {
    pub(crate) async fn run(&self, hooks: &[HookPlan]) -> Fallible<()> {
        let Err(mut errors) = self.run_each(hooks).await else {
            return Ok(());
        };
        // A destroy has no sources in which to mend a hook, so it would fail the same way each time.
        if let Some(event @ (HookEvent::PreDelete | HookEvent::PostDelete)) =
            hooks.first().map(|hook| hook.event)
            && errors.iter().all(|error| error.code != Code::Unreachable)
        {
            let message = format!(
                "the release cannot be destroyed while its {} hook does not succeed",
                event_name(event)
            );
            errors.push(Diagnostic::error(Code::Failed, message).remedy(Remedy::SkipHooks));
        }
        Err(errors)
    }

    async fn run_each(&self, hooks: &[HookPlan]) -> Fallible<()> {
        let mut to_clear = Vec::new();
        let mut outcome = Ok(());
        for hook in hooks {
            self.waiter.begin_step();
            let Some((desired, live)) = self.start(hook).await? else {
                continue;
            };
            outcome = self
                .waiter
                .wait(&mut [Awaited::new(&desired, &live, Until::Finished)])
                .await;
            let is_cleared = if outcome.is_ok() {
                hook.deletions.on_success
            } else {
                hook.deletions.on_failure
            };
            if is_cleared {
                to_clear.push((desired, live));
            }
            if outcome.is_err() {
                break;
            }
        }
        self.waiter.begin_step();
        // They go only now, since a later hook may use an earlier one's account or settings.
        for (desired, live) in to_clear.iter().rev() {
            if let Namesake::Delete(deletion) = self.planner.judge(desired, live).await? {
                deletion
                    .complete(self.planner.cluster.client(), self.waiter)
                    .await?;
            }
        }
        outcome
    }

    /// Gives the hook under the name that it got, and the live object. There is none if the hook is
    /// not written.
    async fn start(&self, hook: &HookPlan) -> Fallible<Option<(DesiredObject, Object)>> {
        let HookPlanner {
            cluster,
            default_namespace,
            ..
        } = self.planner;
        let client = cluster.client();
        let mut desired = cluster
            .resolve(
                &hook.object,
                default_namespace,
                &[],
                Instant::now() + SETTLING,
            )
            .await??;
        // A member may have the hook's name, and must then be able to write over all of it.
        desired.manager = self.planner.release.id.manager().into();
        self.waiter.tell(Event::HookStarted {
            event: hook.event,
            id: &desired.id,
        });
        if let Some(old) = self.planner.namesake(&desired).await? {
            match self.planner.judge(&desired, &old).await? {
                Namesake::Delete(deletion) if hook.deletions.before => {
                    deletion.complete(client, self.waiter).await?
                }
                Namesake::Delete(_) | Namesake::Overwrite => {}
                Namesake::Leave => return Ok(None),
            }
        }
        let is_nameless = desired.id.name.is_empty();
        if is_nameless {
            // With a name of our choosing, a request that is sent twice still makes one object.
            desired.id.name = generate_name(desired.object.text(&["metadata", "generateName"]))?;
            let root = &mut desired.object.root;
            root.set_at(&["metadata", "name"], desired.id.name.as_str());
            // With the prefix still there, the server would answer a collision by asking for a
            // retry.
            root.remove_at(&["metadata", "generateName"]);
        }
        let write = async || {
            if is_nameless {
                return self.create(&desired).await;
            }
            let reply = Writer {
                client,
                force_conflicts: true,
            }
            .apply(&desired, None)
            .await?;
            Ok(Object::new(reply.body))
        };
        let retry = Retry::InRelease {
            settled: Instant::now() + SETTLING,
            deadline: self.waiter.deadline(),
            webhooks: self.webhooks,
        };
        let live = retry_write(retry, write, |_| ())
            .await
            .map_err(|failure| failure.explain(&desired.object, self.redactor))?;
        Ok(Some((desired, live)))
    }

    async fn create(&self, desired: &DesiredObject) -> Result<Object, Failure> {
        let (
            client,
            DesiredObject {
                id,
                object,
                resource,
                manager,
                ..
            },
        ) = (self.planner.cluster.client(), desired);
        match client
            .send(&resource.create(&id.namespace, &object.root, manager, Mode::Write))
            .await
        {
            // A repeated request collides with its own first try.
            Err(error) if Cause::behind(&error) == Some(Cause::Conflict) => {
                client.get(resource, id).await?.ok_or(error.into())
            }
            outcome => Ok(Object::new(outcome?.body)),
        }
    }
}

fn generate_name(prefix: &str) -> Result<String, Diagnostic> {
    let mut bytes = [0; 5];
    getrandom::fill(&mut bytes)
        .map_err(|error| Diagnostic::error(Code::Internal, format!("no randomness: {error}")))?;
    let suffix =
        bytes.map(|byte| char::from(SUFFIX_LETTERS[usize::from(byte) % SUFFIX_LETTERS.len()]));
    Ok(prefix.chars().take(LONGEST_PREFIX).chain(suffix).collect())
}
