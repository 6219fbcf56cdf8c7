//! A plan as lines for people, the same in every front end.

use dunnage_syntax::{Node, json};
use similar::{ChangeTag, TextDiff};

use super::model::{Change, Pending, Plan, PlannedHook, Retained};
use crate::event::{Action, event_name};
use crate::object::deletion::RetainReason;
use crate::object::diff::FieldChange;
use crate::release::handle::Release;
use crate::sensitive::MASK;

const LONGEST_VALUE: usize = 400;
const CONTEXT_LINES: usize = 2;
const LONGEST_DIFF: std::time::Duration = std::time::Duration::from_secs(1);

/// What a line is about, for a front end to style as it likes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Added,
    Changed,
    Removed,
    Quiet,
}

/// The text is as users and the server wrote it, so it must be made printable.
pub type Line = (Tone, String);

/// `delete_data` is the front end's name for the setting that allows data to be deleted.
pub fn describe(release: &Release, plan: &Plan, delete_data: &str) -> Vec<Line> {
    let cluster = release.client().destination();
    let (name, namespace, context, server) = (
        release.name(),
        release.namespace(),
        &cluster.context,
        &cluster.server,
    );
    let record = plan.record_stays_for.iter().map(|data| {
        (
            Tone::Plain,
            format!("= The release's record stays: {data} may need its generated values"),
        )
    });
    let paragraphs: [Vec<Line>; 5] = [
        vec![(
            Tone::Heading,
            format!("Release {name} in namespace {namespace}, context {context} ({server})"),
        )],
        plan.changes.iter().flat_map(change).collect(),
        plan.hooks.iter().map(hook).collect(),
        plan.retained
            .iter()
            .map(|object| retained(object, delete_data))
            .chain(record)
            .collect(),
        vec![(Tone::Heading, summary(plan))],
    ];
    let filled: Vec<_> = paragraphs
        .into_iter()
        .filter(|lines| !lines.is_empty())
        .collect();
    filled.join(&(Tone::Plain, String::new()))
}

fn change(change: &Change) -> Vec<Line> {
    let (tone, mark, remark) = match change.action {
        Action::Create => (Tone::Added, "+", ""),
        Action::Update => (Tone::Changed, "~", ""),
        Action::Replace => (Tone::Removed, "!", " (deleted, then created anew)"),
        Action::Delete => (Tone::Removed, "-", ""),
    };
    let adopted = if change.is_adopted { " (adopted)" } else { "" };
    let mut lines = vec![(tone, format!("{mark} {}{remark}{adopted}", change.id))];
    if !change.cascade.is_empty() {
        lines.push((
            Tone::Removed,
            format!("    - along with {}", change.cascade),
        ));
    }
    lines.extend(change.fields.iter().flat_map(field));
    lines
}

fn hook(hook: &PlannedHook) -> Line {
    let before = if hook.deletions.before {
        "; the one that exists is deleted first"
    } else {
        ""
    };
    let after = match (hook.deletions.on_success, hook.deletions.on_failure) {
        (true, true) => "; deleted when it ends",
        (true, false) => "; deleted if it succeeds",
        (false, true) => "; deleted if it fails",
        (false, false) => "",
    };
    (
        Tone::Changed,
        format!(
            "> {} ({} hook){before}{after}",
            hook.id,
            event_name(hook.event)
        ),
    )
}

fn retained(Retained { id, reason, .. }: &Retained, delete_data: &str) -> Line {
    let way = if matches!(reason, RetainReason::Data { .. }) {
        format!(", so only {delete_data} deletes it")
    } else {
        String::new()
    };
    (Tone::Plain, format!("= {id} stays: {reason}{way}"))
}

fn field(field: &FieldChange) -> Vec<Line> {
    let path = &field.path;
    let show = |node: &Node| {
        if field.is_masked {
            MASK.to_owned()
        } else {
            value(node)
        }
    };
    let [before, after] =
        [&field.before, &field.after].map(|side| side.as_ref().map_or(Some(""), Node::as_str));
    if let Some((before, after)) = before
        .zip(after)
        .filter(|(a, b)| a.trim_end().contains('\n') || b.trim_end().contains('\n'))
    {
        return [(Tone::Changed, format!("    ~ {path}:"))]
            .into_iter()
            .chain(line_diff(before, after))
            .collect();
    }
    vec![match (&field.before, &field.after) {
        (Some(_), Some(_)) if field.is_masked => (Tone::Changed, format!("    ~ {path}: {MASK}")),
        (Some(before), Some(after)) => (
            Tone::Changed,
            format!("    ~ {path}: {} -> {}", show(before), show(after)),
        ),
        (Some(before), None) => (Tone::Removed, format!("    - {path}: {}", show(before))),
        (None, after) => (
            Tone::Added,
            format!(
                "    + {path}: {}",
                after.as_ref().map(show).unwrap_or_default()
            ),
        ),
    }]
}

fn value(node: &Node) -> String {
    let text = json::to_string(node);
    match text.floor_char_boundary(LONGEST_VALUE) {
        end if end < text.len() => format!("{}… ({} bytes in all)", &text[..end], text.len()),
        _ => text,
    }
}

fn line_diff(before: &str, after: &str) -> Vec<Line> {
    let diff = TextDiff::configure()
        .timeout(LONGEST_DIFF)
        .diff_lines(before, after);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        lines.extend(group.first().map(|first| {
            (
                Tone::Quiet,
                format!("        @ line {}", first.new_range().start + 1),
            )
        }));
        for change in group
            .iter()
            .flat_map(|operation| diff.iter_changes(operation))
        {
            let (tone, mark) = match change.tag() {
                ChangeTag::Delete => (Tone::Removed, '-'),
                ChangeTag::Insert => (Tone::Added, '+'),
                ChangeTag::Equal => (Tone::Quiet, ' '),
            };
            lines.push((
                tone,
                format!("        {mark} {}", change.value().trim_end_matches('\n')),
            ));
        }
    }
    lines
}

fn summary(plan: &Plan) -> String {
    let actions = [
        (Action::Create, "create"),
        (Action::Update, "update"),
        (Action::Replace, "replace"),
        (Action::Delete, "delete"),
    ];
    let counts = actions
        .into_iter()
        .map(|(action, verb)| (plan.count(action), verb))
        .filter(|(count, _)| *count > 0);
    let mut parts: Vec<String> = counts
        .map(|(count, verb)| format!("{count} to {verb}"))
        .collect();
    parts.extend(
        (plan.unchanged > 0 || parts.is_empty()).then(|| format!("{} unchanged", plan.unchanged)),
    );
    let pending = match plan.pending {
        Some(Pending::UnfinishedApply) => " The last apply did not finish.",
        Some(Pending::ChangedHooks) => " The chart's hooks have changed.",
        Some(Pending::NewRevision) => &match plan.restores {
            Some(number) => format!(" This is a rollback to revision {number}."),
            None => " A new revision was asked for.".into(),
        },
        None => "",
    };
    format!(
        "{}: {}.{pending}",
        if plan.has_changes() {
            "Plan"
        } else {
            "No changes"
        },
        parts.join(", ")
    )
}
