//! A chart that asks the cluster gets other answers once it is installed, often because of its own
//! objects. hashicorp/helm asks again only for an upgrade, so new answers alone are no change.
//! Otherwise a Secret that is created "unless it exists" would be deleted by every second apply.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_render::{Item, depends_on_cluster};
use dunnage_syntax::walk::is_leaf;
use dunnage_syntax::{FieldPath, Map, Node, Sources, has_errors};

use super::desired::{DesiredState, Input, render_blind};
use super::plan::{Baseline, Comparison, planner};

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
    let newest = baseline.record?.newest.as_ref()?;
    let is_unedited = newest.rendered_from == desired.rendered_from;
    let may_differ = match is_unedited {
        true => newest.contents != Some(desired.digest()),
        false => newest.rendered_from.is_none(),
    };
    let may_rest = options.follows_helm_3 && !options.force_revision;
    if !(may_rest && may_differ && desired.repeats(newest)) || has_errors(&desired.diagnostics) {
        return None;
    }
    // Only Helm's revisions leave it open whether the sources were edited.
    let body = baseline.history.last_deployed(release).await;
    let stored = body
        .filter(|body| is_unedited || body.is_helms_render())?
        .items()?;
    let mut revision = desired.revision.clone();
    (revision.generated).extend(desired.generated.clone().unwrap_or_default());
    let blind = render_blind(release, baseline.cluster, input, &revision).await;
    let blind = blind.ok().filter(|blind| !has_errors(&blind.diagnostics));
    let sides = Sides {
        sources: &input.sources,
        is_unedited,
        // All of a chart that fails without answers depends on them.
        blind: blind
            .map(|blind| blind.items)
            .or(is_unedited.then(Vec::new))?,
        stored,
    };
    Some(sides.restore(&desired.items))
}

/// What differs from the `blind` render comes from an answer, and is taken from the `stored` one.
struct Sides<'a> {
    sources: &'a Sources,
    /// Whether each text of the sources is as it was. Their names and binary files may not be.
    is_unedited: bool,
    blind: Vec<Item>,
    stored: Vec<Item>,
}

impl Sides<'_> {
    fn restore(mut self, ours: &[Item]) -> Vec<Item> {
        let mut restored = Vec::from_iter(ours.iter().filter_map(|item| self.item(item)));
        if self.is_unedited {
            restored.extend(self.stored);
        } else {
            restored.extend((self.blind.iter()).filter_map(|item| take(&mut self.stored, item)));
        }
        restored
    }

    fn item(&mut self, ours: &Item) -> Option<Item> {
        let mut item = ours.clone();
        match (take(&mut self.blind, ours), take(&mut self.stored, ours)) {
            _ if matches!(ours, Item::ChartCrd(_)) => {}
            (blind, None) if blind.is_none() || is_guarded(self.sources, ours.object()) => {
                return None;
            }
            (blind, Some(stored)) if self.is_unedited && blind.as_ref() != Some(ours) => {
                item = stored
            }
            (Some(blind), Some(stored)) => {
                let sides = [ours, &blind, &stored].map(|item| Some(&item.object().root));
                item.object_mut().root = node(sides)?;
            }
            _ => {}
        }
        Some(item)
    }
}

fn take(items: &mut Vec<Item>, wanted: &Item) -> Option<Item> {
    let id = wanted.object().id();
    let position = items.iter().position(|item| item.object().id() == id)?;
    Some(items.remove(position))
}

/// Whether an answer decides if the object is rendered. A revision may have had it left out.
fn is_guarded(sources: &Sources, object: &Object) -> bool {
    let kind = FieldPath::of(&["kind"]).span_in(&object.root);
    depends_on_cluster(sources, sources.trace(kind).span)
}

/// It goes down to the lines of a text. Where it cannot tell an answer from an edit, it keeps ours.
fn node(sides: [Option<&Node>; 3]) -> Option<Node> {
    let [ours, blind, stored] = sides;
    if ours == blind || ours == stored {
        return ours.cloned();
    }
    let is_one_value = |own: &Node| is_leaf(own) && lines(own).is_none();
    if blind == stored || ours.is_none_or(is_one_value) {
        return stored.cloned();
    }
    let (Some(own), Some(blind), Some(old)) = (ours, blind, stored) else {
        return ours.cloned();
    };
    let all = [own, blind, old];
    let restored = if all.iter().all(|side| side.as_map().is_some()) {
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
        own.clone()
    };
    Some(Node::new(restored.value, own.span))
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

    #[test]
    fn an_edit_in_a_list_that_an_answer_has_grown_still_shows() {
        let [ours, blind, stored] =
            ["{a: [new, side]}", "{a: [new]}", "{a: [old, side]}"].map(|text| object(text).root);
        assert_eq!(node([&ours, &blind, &stored].map(Some)), Some(ours));
    }
}
