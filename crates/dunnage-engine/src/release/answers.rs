//! A chart that asks the cluster gets other answers once it is installed, often because of its own
//! objects. hashicorp/helm asks again only for an upgrade, so new answers alone are no change.
//! Otherwise a Secret that is created "unless it exists" would be deleted by every second apply.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_render::{Item, depends_on_cluster};
use dunnage_syntax::{FieldPath, Map, Node, Sources, has_errors};

use super::desired::{DesiredState, Input, render_blind};
use super::plan::{Baseline, Comparison, planner};
use super::store::Newest;

/// `desired` repeats the recorded revision, and differs from the cluster. If new answers are the
/// only cause, it gets what the revision made of the old ones, and its comparison is given.
pub(super) async fn restore(
    baseline: Baseline<'_>,
    input: &Arc<Input>,
    desired: &mut DesiredState,
) -> Option<Comparison> {
    let restored = as_answered(baseline, input, desired).await?;
    let ours = std::mem::replace(&mut desired.items, restored);
    if desired.items != ours
        && planner::pending(baseline, desired).is_none()
        && let Ok(comparison) = baseline.compare(desired).await
        && !comparison.has_changes()
    {
        return Some(comparison);
    }
    desired.items = ours;
    None
}

async fn as_answered(
    baseline: Baseline<'_>,
    input: &Arc<Input>,
    desired: &DesiredState,
) -> Option<Vec<Item>> {
    let (release, options) = (baseline.release, baseline.options);
    // Helm's revisions say nothing of their sources, which may have been edited since.
    let may_differ = |newest: &Newest| {
        let is_unedited = newest.rendered_from == desired.rendered_from;
        desired.repeats(newest)
            && (newest.rendered_from.is_none()
                || (is_unedited && newest.contents != Some(desired.digest())))
    };
    let may_rest = options.follows_helm_3 && !options.force_revision;
    if !may_rest
        || has_errors(&desired.diagnostics)
        || !may_differ(baseline.record?.newest.as_ref()?)
    {
        return None;
    }
    let stored = baseline.history.last_deployed(release).await?.items()?;
    let mut revision = desired.revision.clone();
    (revision.generated).extend(desired.generated.clone().unwrap_or_default());
    let blind = render_blind(release, baseline.cluster, input, &revision).await;
    let blind = blind.ok().filter(|blind| !has_errors(&blind.diagnostics))?;
    Some(items(
        &input.sources,
        desired.items.clone(),
        blind.items,
        stored,
    ))
}

/// Whatever our render has otherwise than the `blind` one comes from an answer, and is as `stored`.
fn items(
    sources: &Sources,
    ours: Vec<Item>,
    mut blind: Vec<Item>,
    mut stored: Vec<Item>,
) -> Vec<Item> {
    let take = |items: &mut Vec<Item>, wanted: &Item| {
        let id = wanted.object().id();
        let position = items.iter().position(|item| item.object().id() == id)?;
        Some(items.remove(position))
    };
    let mut restored = Vec::new();
    for mut item in ours {
        match (take(&mut blind, &item), take(&mut stored, &item)) {
            (blind, None) if blind.is_none() || is_guarded(sources, item.object()) => continue,
            (Some(blind), Some(stored)) => {
                let sides = [&item, &blind, &stored].map(|item| Some(&item.object().root));
                item.object_mut().root = node(sides).unwrap_or_default();
            }
            _ => {}
        }
        restored.push(item);
    }
    restored.extend(blind.iter().filter_map(|item| take(&mut stored, item)));
    restored
}

/// Whether an answer decides if the object is rendered. A revision may have had it left out.
fn is_guarded(sources: &Sources, object: &Object) -> bool {
    let kind = FieldPath::of(&["kind"]).span_in(&object.root);
    depends_on_cluster(sources, sources.trace(kind).span)
}

/// It goes down to the lines of a text, so that an edit to any other part still shows.
fn node(sides: [Option<&Node>; 3]) -> Option<Node> {
    let [ours, blind, stored] = sides;
    if ours == blind || ours == stored {
        return ours.cloned();
    }
    let (Some(own), Some(blind), Some(old)) = (ours, blind, stored) else {
        return stored.cloned();
    };
    let all = [own, blind, old];
    let value = if all.iter().all(|side| side.as_map().is_some()) {
        let missing = (old.entries().iter()).filter(|(key, _)| own.get(&key.name).is_none());
        let entries =
            own.entries().iter().chain(missing).filter_map(|(key, _)| {
                Some((key.clone(), node(all.map(|side| side.get(&key.name)))?))
            });
        Node::from(entries.collect::<Map>())
    } else if let Some(items) = in_step(all.map(|side| Some(side.as_list()?.to_vec()))) {
        items.into()
    } else if let Some(lines) = in_step(all.map(lines)) {
        let lines: Vec<&str> = lines.iter().filter_map(Node::as_str).collect();
        lines.join("\n").into()
    } else {
        old.clone()
    };
    Some(Node::new(value.value, own.span))
}

fn lines(text: &Node) -> Option<Vec<Node>> {
    let text = text.as_str().filter(|text| text.contains('\n'))?;
    Some(text.split('\n').map(Node::from).collect())
}

/// Restores sequences member by member, if they are of one length.
fn in_step(sides: [Option<Vec<Node>>; 3]) -> Option<Vec<Node>> {
    let [ours, blind, stored] = sides;
    let all = [ours?, blind?, stored?];
    let member = |index| node(all.each_ref().map(|side| side.get(index)));
    let length = all[0].len();
    (all.iter().all(|side| side.len() == length)).then(|| (0..length).filter_map(member).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn only_what_the_answers_decide_is_as_stored() {
        let [ours, blind, stored, expected] = [
            r#"{new: 1, edit: 2, added: 1, list: [1, 2], text: "ip=2\nedit=2"}"#,
            r#"{gone: 1, edit: 2, added: 1, list: [1], text: "ip=\nedit=2"}"#,
            r#"{gone: 1, edit: 1, dropped: 1, list: [1], text: "ip=1\nedit=1"}"#,
            r#"{gone: 1, edit: 2, added: 1, list: [1], text: "ip=1\nedit=2"}"#,
        ]
        .map(|text| object(text).root);
        assert_eq!(node([&ours, &blind, &stored].map(Some)), Some(expected));
    }
}
