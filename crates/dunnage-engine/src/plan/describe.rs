//! A plan as text for people, the same in every front end.

use anstyle::{AnsiColor, Style};
use dunnage_render::HookEvent;
use dunnage_syntax::{Node, Palette, json, printable};
use similar::{ChangeTag, TextDiff};

use super::{Action, Change, FieldChange, Hold, Pending, Plan};
use crate::Release;
use crate::redact::MASK;

const ADDED: Style = AnsiColor::Green.on_default();
const CHANGED: Style = AnsiColor::Yellow.on_default();
const REMOVED: Style = AnsiColor::Red.on_default();
const QUIET: Style = Style::new().dimmed();
const LONGEST_VALUE: usize = 400;
const CONTEXT_LINES: usize = 2;
const DIFF_PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

pub fn describe_plan(release: &Release, plan: &Plan, palette: Palette) -> String {
    let cluster = release.client().destination();
    let (name, namespace, context, server) = (
        release.name(),
        release.namespace(),
        &cluster.context,
        &cluster.server,
    );
    let mut lines = vec![(
        Style::new().bold(),
        format!("Release {name} in namespace {namespace}, context {context} ({server})"),
    )];
    let mut paragraph = |more: Vec<(Style, String)>| {
        if !more.is_empty() {
            lines.extend([(Style::new(), String::new())].into_iter().chain(more));
        }
    };
    paragraph(plan.changes.iter().flat_map(change).collect());
    paragraph(
        plan.hooks
            .iter()
            .map(|hook| {
                (
                    CHANGED,
                    format!("> {} ({} hook)", hook.id, event_name(hook.event)),
                )
            })
            .collect(),
    );
    paragraph(
        plan.retained
            .iter()
            .map(|it| {
                (
                    Style::new(),
                    format!("= {} stays: {}", it.id, reason(&it.hold)),
                )
            })
            .collect(),
    );
    paragraph(vec![(Style::new().bold(), summary(plan))]);
    let paint = |(style, line): &(Style, String)| palette.paint(*style, printable(line)) + "\n";
    lines.iter().map(paint).collect()
}

/// Such as `pre-install`.
pub fn event_name(event: HookEvent) -> String {
    serde_json::to_value(event)
        .ok()
        .and_then(|name| name.as_str().map(Into::into))
        .unwrap_or_default()
}

fn change(change: &Change) -> Vec<(Style, String)> {
    let (style, mark, remark) = match change.action {
        Action::Create => (ADDED, "+", ""),
        Action::Update => (CHANGED, "~", ""),
        Action::Replace => (REMOVED, "!", " (deleted, then created anew)"),
        Action::Delete => (REMOVED, "-", ""),
    };
    let adopted = if change.is_adopted { " (adopted)" } else { "" };
    let heading = (style, format!("{mark} {}{remark}{adopted}", change.id));
    [heading]
        .into_iter()
        .chain(change.fields.iter().flat_map(field))
        .collect()
}

fn field(field: &FieldChange) -> Vec<(Style, String)> {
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
        return [(CHANGED, format!("    ~ {path}:"))]
            .into_iter()
            .chain(line_diff(before, after))
            .collect();
    }
    vec![match (&field.before, &field.after) {
        (Some(_), Some(_)) if field.is_masked => (CHANGED, format!("    ~ {path}: {MASK}")),
        (Some(before), Some(after)) => (
            CHANGED,
            format!("    ~ {path}: {} -> {}", show(before), show(after)),
        ),
        (Some(before), None) => (REMOVED, format!("    - {path}: {}", show(before))),
        (None, after) => (
            ADDED,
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

fn line_diff(before: &str, after: &str) -> Vec<(Style, String)> {
    let diff = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(before, after);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        lines.extend(group.first().map(|first| {
            (
                QUIET,
                format!("        @ line {}", first.new_range().start + 1),
            )
        }));
        for change in group
            .iter()
            .flat_map(|operation| diff.iter_changes(operation))
        {
            let (style, mark) = match change.tag() {
                ChangeTag::Delete => (REMOVED, '-'),
                ChangeTag::Insert => (ADDED, '+'),
                ChangeTag::Equal => (QUIET, ' '),
            };
            lines.push((
                style,
                format!("        {mark} {}", change.value().trim_end_matches('\n')),
            ));
        }
    }
    lines
}

fn reason(hold: &Hold) -> String {
    match hold {
        Hold::Data => "it may hold data, so only --delete-data deletes it".into(),
        Hold::KeepPolicy => "it has `helm.sh/resource-policy: keep`".into(),
        Hold::Holds(occupant) => format!("deleting it would delete {occupant}"),
        Hold::ApiDown => "its API is not answering".into(),
    }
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
