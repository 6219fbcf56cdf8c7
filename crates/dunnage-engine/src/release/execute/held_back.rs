//! Names what a failed wait has kept from running, since the objects may be waiting for just that.

use dunnage_syntax::{Code, Diagnostic, Remedy};

use crate::event::event_name;
use crate::release::plan::{Task, Work};

/// Adds to the errors of the wait that is the task at this index.
pub(super) fn with_held_back(
    work: &Work,
    wait: usize,
    mut errors: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    let may_mend = |error: &Diagnostic| matches!(error.code, Code::Timeout | Code::Stuck);
    if !errors.iter().any(may_mend) {
        return errors;
    }
    let first = work
        .tasks
        .iter()
        .skip(wait + 1)
        .find_map(|task| match task {
            Task::Write(indices) => {
                let mut members = indices.iter().map(|&index| &work.members[index]);
                let desired = &members.find(|member| member.is_change())?.desired;
                let what = format!("{} is in a later sync wave, and", desired.object.subject());
                Some((what, &desired.object))
            }
            Task::RunHooks(hooks) => {
                let hook = hooks.first()?;
                let what = format!(
                    "the {} hook {}",
                    event_name(hook.event),
                    hook.object.subject()
                );
                Some((what, &hook.object))
            }
            _ => None,
        });
    if let Some((what, object)) = first {
        let message = format!(
            "{what} is held back until the objects are ready, though they may need it first"
        );
        let warning = Diagnostic::warning(Code::HeldBack, message).remedy(Remedy::SkipWait);
        errors.push(object.blame(warning));
    }
    errors
}
