//! Helm does not record what `now` gave, so a revision of Helm's cannot be rendered again exactly.
//! What a chart has made of the time is taken from the stored manifest, or it would be a change.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_render::{Hook, Item, UnusedValues};
use dunnage_syntax::walk::{is_leaf, map_children};
use dunnage_syntax::{Fallible, FieldPath, Node};

use super::desired::{DesiredState, Input, render};
use super::reconcile::Past;
use super::store::Newest;
use crate::cluster::Cluster;

/// This many seconds later, each part of a date is another.
const LATER: i64 = 400 * 24 * 3600 + 3661;

/// `desired` repeats the recorded revision. A second render shows which of its parts hold the time.
pub(super) async fn restore(
    past: &Past,
    cluster: &Cluster,
    input: &Arc<Input>,
    desired: &mut DesiredState,
) -> Fallible<()> {
    let is_alike = |newest: &Newest| {
        newest.chart == desired.contents.chart()
            && newest.values == Newest::digest_of(desired.contents.values())
    };
    let newest = past.living().and_then(|record| record.newest.as_ref());
    if !desired.is_unsteady || !newest.is_some_and(is_alike) {
        return Ok(());
    }
    let body = past.history.last_deployed(&past.release).await;
    let Some(stored) = body.filter(|body| body.is_helms_render()) else {
        return Ok(());
    };
    let mut revision = desired.revision.clone();
    revision.time += LATER;
    (revision.generated).extend(desired.generated.clone().unwrap_or_default());
    let later = render(
        &past.release,
        cluster,
        input,
        &revision,
        UnusedValues::IGNORED,
    )
    .await?;
    if later.items.len() == desired.items.len() {
        restore_items(
            &mut desired.items,
            &later.items,
            stored.items().unwrap_or_default(),
        );
    }
    Ok(())
}

fn restore_items(items: &mut [Item], later: &[Item], mut stored: Vec<Item>) {
    let names: Vec<_> = items.iter().map(|item| item.object().id()).collect();
    for (item, later) in items.iter_mut().zip(later.iter().map(Item::object)) {
        let (Item::Object(object) | Item::ChartCrd(object) | Item::Hook(Hook { object, .. })) =
            item;
        let is_counterpart = |old: &Object| match object.name() == later.name() {
            true => old.id() == object.id(),
            false => old.kind() == object.kind() && !names.contains(&old.id()),
        };
        let position = stored.iter().position(|old| is_counterpart(old.object()));
        if let Some(old) = position.map(|position| stored.remove(position)) {
            object.root = restored(&object.root, &later.root, &old.object().root);
        }
    }
}

/// A text is taken line by line, so that an edit to its other lines still shows.
fn restored(ours: &Node, later: &Node, stored: &Node) -> Node {
    if ours == later {
        return ours.clone();
    }
    if !is_leaf(ours) {
        return map_children(ours, |step, child| {
            let way = FieldPath(vec![step]);
            match way.find(later).zip(way.find(stored)) {
                Some((later, stored)) => restored(child, later, stored),
                None => child.clone(),
            }
        });
    }
    let lines = [ours, later, stored].map(|node| Some(Vec::from_iter(node.as_str()?.split('\n'))));
    let [Some(own), Some(later), Some(old)] = lines else {
        return Node::new(stored.value.clone(), ours.span);
    };
    if own.len() != later.len() || own.len() != old.len() {
        return ours.clone();
    }
    let pick = |at: usize| {
        if own[at] == later[at] {
            own[at]
        } else {
            old[at]
        }
    };
    Node::new(
        Vec::from_iter((0..own.len()).map(pick)).join("\n"),
        ours.span,
    )
}
