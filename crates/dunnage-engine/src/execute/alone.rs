//! Runs hooks that belong to no plan.

use super::Run;
use crate::plan::{HookStep, Work};
use crate::redact::Redactor;
use crate::wait::Waiter;
use crate::write::Writer;
use crate::{Fallible, Patience, Release, Waiting};

impl Release {
    pub(crate) async fn run_hooks_alone(
        &self,
        hooks: &[HookStep],
        waiting: Waiting<'_>,
    ) -> Fallible<()> {
        let Waiting { timeout, observer } = waiting;
        let work = Work {
            redactor: Redactor::for_all(hooks.iter().map(|it| &it.wanted.object)),
            ..Work::default()
        };
        let writer = Writer {
            client: &self.client,
            force_conflicts: false,
        };
        let waiter = Waiter::new(&self.client, None, &work.redactor, timeout, observer);
        let patience = Patience {
            wait: true,
            timeout,
        };
        Run {
            release: self,
            work: &work,
            writer,
            patience,
            waiter,
            observer,
        }
        .run_hooks(hooks)
        .await
    }
}
