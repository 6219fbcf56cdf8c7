//! Tells whether a chart's objects call for an upgrade, by the same rule as for any release's
//! hooks.

use dunnage_manifest::Object;
use dunnage_render::Hook;

use crate::object::digest::digest;
use crate::release::hooks::has_more_to_do;
use crate::release::store::Fingerprint;

/// Keeps `recorded` if the members are the same and no hook has anything new to do, though some may
/// have gone.
pub(super) fn fingerprint(
    members: &[Object],
    hooks: &[Hook],
    recorded: Option<&Fingerprint>,
) -> Fingerprint {
    let all = digest(members.iter().chain(hooks.iter().map(|hook| &hook.object)));
    let due = hooks.iter().filter(|hook| has_more_to_do(hook));
    let new = Fingerprint {
        all,
        members: digest(members),
        hooks: due.map(|hook| digest([&hook.object])).collect(),
    };
    let covers = |old: &&Fingerprint| {
        old.members == new.members && new.hooks.iter().all(|hook| old.hooks.contains(hook))
    };
    recorded.filter(covers).cloned().unwrap_or(new)
}
