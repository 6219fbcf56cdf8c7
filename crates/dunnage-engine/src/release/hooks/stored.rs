//! What the record keeps of a chart's hooks.

use dunnage_manifest::Object;
use dunnage_render::{Generated, Hook, HookEvent};
use dunnage_syntax::{Code, Diagnostic, Remedy, Span, json};

use crate::object::digest::digest;
use crate::release::store::{ChartState, Record, StoredHook};

pub(crate) fn chart_state<'a>(
    hooks: impl Iterator<Item = &'a Hook> + Clone,
    generated: Generated,
) -> ChartState {
    let runnable: Vec<&Object> = hooks
        .clone()
        .filter(|hook| hook.is_runnable())
        .map(|hook| &hook.object)
        .collect();
    let is_for_upgrade = |hook: &&Hook| {
        hook.events
            .iter()
            .any(|event| matches!(event, HookEvent::PreUpgrade | HookEvent::PostUpgrade))
    };
    ChartState {
        generated,
        rendered: None,
        registered: None,
        hooks_digest: if runnable.is_empty() {
            String::new()
        } else {
            digest(runnable)
        },
        upgrade_hooks: hooks
            .clone()
            .filter(is_for_upgrade)
            .map(|hook| digest([&hook.object]))
            .collect(),
        delete_hooks: hooks.filter_map(to_store).collect(),
    }
}

/// Whether an upgrade has a hook that has not run as it is now, or a destroy would run other hooks
/// than before. A hook that is no longer rendered, or that only an install runs, leaves nothing to
/// do.
pub(crate) fn have_changed<'a>(
    hooks: impl Iterator<Item = &'a Hook> + Clone,
    record: &Record,
) -> bool {
    let (new, old) = (
        chart_state(hooks, Generated::default()),
        record.chart.clone().unwrap_or_default(),
    );
    new.hooks_digest != old.hooks_digest
        && (new.delete_hooks != old.delete_hooks
            || new
                .upgrade_hooks
                .iter()
                .any(|hook| !old.upgrade_hooks.contains(hook)))
}

/// Whether an upgrade or a destroy of an installed release would run the hook.
pub(crate) fn has_more_to_do(hook: &Hook) -> bool {
    use HookEvent::{PostDelete, PostUpgrade, PreDelete, PreUpgrade};
    hook.events
        .iter()
        .any(|event| matches!(event, PreUpgrade | PostUpgrade | PreDelete | PostDelete))
}

/// A destroy has no chart, so it takes its hooks from the record.
pub(crate) fn delete_hooks(record: &Record) -> Result<Vec<Hook>, Diagnostic> {
    let damaged = |_| {
        Diagnostic::error(Code::Record, "a hook in the release's record is damaged")
            .remedy(Remedy::SkipHooks)
    };
    let open = |stored: &StoredHook| {
        Ok(Hook {
            object: Object::new(json::parse(&stored.manifest, Span::NONE).map_err(damaged)?),
            events: stored.events.clone(),
            weight: stored.weight,
            delete_policies: stored.delete_policies.clone(),
        })
    };
    record
        .chart
        .iter()
        .flat_map(|chart| &chart.delete_hooks)
        .map(open)
        .collect()
}

fn to_store(hook: &Hook) -> Option<StoredHook> {
    let events: Vec<HookEvent> = hook
        .events
        .iter()
        .copied()
        .filter(|event| matches!(event, HookEvent::PreDelete | HookEvent::PostDelete))
        .collect();
    (!events.is_empty()).then(|| StoredHook {
        manifest: json::to_string(&hook.object.root),
        events,
        weight: hook.weight,
        delete_policies: hook.delete_policies.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::sample;

    #[test]
    fn only_a_hook_that_may_yet_run_is_a_change() {
        let hooks = |listed: &[(&str, u8)]| -> Vec<Hook> {
            let hook = |(event, version): &(&str, u8)| {
                Hook::of(&sample(
                    "Job",
                    &format!("annotations: {{helm.sh/hook: {event}}}"),
                    &format!("spec: {version}"),
                ))
            };
            listed.iter().filter_map(hook).collect()
        };
        let old = hooks(&[("pre-install", 1), ("pre-upgrade", 1), ("pre-delete", 1)]);
        let record = Record {
            chart: Some(chart_state(old.iter(), Generated::default())),
            ..Record::default()
        };
        for (new, expected) in [
            (
                &[("pre-install", 1), ("pre-upgrade", 1), ("pre-delete", 1)][..],
                false,
            ),
            (
                &[
                    ("pre-install", 2),
                    ("pre-upgrade", 1),
                    ("pre-delete", 1),
                    ("test", 1),
                ],
                false,
            ),
            (&[("pre-delete", 1)], false),
            (&[("pre-upgrade", 2), ("pre-delete", 1)], true),
            (&[("pre-upgrade", 1), ("pre-delete", 2)], true),
            (&[("pre-upgrade", 1)], true),
        ] {
            assert_eq!(
                have_changed(hooks(new).iter(), &record),
                expected,
                "{new:?}"
            );
        }
    }
}
