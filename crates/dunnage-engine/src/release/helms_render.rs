//! Helm records neither what `now` gave nor the random values that went only into a checksum, so a
//! revision of Helm's cannot be rendered again exactly. What the chart made of those is taken from
//! the stored manifest. Otherwise an unchanged release would restart its Pods.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_render::{Item, UnusedValues};
use dunnage_syntax::walk::{is_leaf, map_children};
use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath, Node, Source, Step};

use super::desired::{DesiredState, Input, render};
use super::options::Options;
use super::reconcile::Past;
use super::store::Newest;
use crate::cluster::Cluster;

/// This many seconds later, each part of a date is another.
const LATER: i64 = 400 * 24 * 3600 + 3661;
/// Some charts cut a checksum short.
const SHORTEST_CHECKSUM: usize = 8;

/// `desired` repeats the recorded revision. If anything else has changed, the next revision is
/// rendered afresh, and so gets true checksums. Gives the warnings that hold only in that case.
pub(super) async fn restore(
    past: &Past,
    cluster: &Cluster,
    input: &Arc<Input>,
    options: &Options,
    desired: &mut DesiredState,
) -> Fallible<Vec<Diagnostic>> {
    let may_be_repeated =
        |newest: &Newest| newest.rendered_from.is_none() && desired.repeats(newest);
    let newest = past.living().and_then(|record| record.newest.as_ref());
    let may_differ = desired.is_unsteady || options.follows_helm_3;
    if !may_differ || options.regenerate || !newest.is_some_and(may_be_repeated) {
        return Ok(Vec::new());
    }
    let body = past.history.last_deployed(&past.release).await;
    let Some(stored) = body.filter(|body| body.is_helms_render()) else {
        return Ok(Vec::new());
    };
    let (mut other, mut warnings) = (desired.items.clone(), Vec::new());
    if desired.is_unsteady {
        let mut revision = desired.revision.clone();
        revision.time += LATER;
        if options.follows_helm_3 {
            // A provider writes nothing for an unchanged release, so new random values are not kept.
            let is_new = |found: &mut Diagnostic| found.code == Code::NewRandomValue;
            warnings.extend(desired.diagnostics.extract_if(.., is_new));
        } else {
            (revision.generated).extend(desired.generated.clone().unwrap_or_default());
        }
        let unused = UnusedValues::IGNORED;
        other = render(&past.release, cluster, input, &revision, unused)
            .await?
            .items;
    }
    if other.len() == desired.items.len() {
        let mut files = input.sources.all();
        files.retain(|file| !file.is_derived());
        let stored = stored.items().unwrap_or_default();
        let restorer = Restorer {
            files,
            keeps_checksums: options.follows_helm_3,
        };
        restorer.items(&mut desired.items, &other, stored);
    }
    Ok(warnings)
}

/// It compares our render with an `other` one, which shows the parts that hold the time.
struct Restorer {
    files: Vec<Arc<Source>>,
    /// Whether a checksum in an annotation is Helm's too. Nothing shows what it was made of.
    keeps_checksums: bool,
}

impl Restorer {
    fn items(&self, items: &mut [Item], other: &[Item], mut stored: Vec<Item>) {
        let names: Vec<_> = items.iter().map(|item| item.object().id()).collect();
        for (item, other) in items.iter_mut().zip(other.iter().map(Item::object)) {
            let object = item.object_mut();
            let is_counterpart = |old: &Object| match object.name() == other.name() {
                true => old.id() == object.id(),
                false => old.kind() == object.kind() && !names.contains(&old.id()),
            };
            let position = stored.iter().position(|old| is_counterpart(old.object()));
            if let Some(old) = position.map(|position| stored.remove(position)) {
                let sides = [&object.root, &other.root, &old.object().root];
                object.root = self.node(&FieldPath::default(), sides);
            }
        }
    }

    /// A text is taken line by line, so that an edit to its other lines still shows.
    fn node(&self, path: &FieldPath, sides: [&Node; 3]) -> Node {
        let [ours, other, stored] = sides;
        if ours == stored {
            return ours.clone();
        }
        if !is_leaf(ours) {
            return map_children(ours, |step, child| {
                let way = FieldPath(vec![step.clone()]);
                match way.find(other).zip(way.find(stored)) {
                    Some((other, stored)) => self.node(&path.with(step), [child, other, stored]),
                    None => child.clone(),
                }
            });
        }
        let is_annotation =
            matches!(&path.0[..], [.., Step::Key(map), _] if &**map == "annotations");
        let texts = ours.as_str().zip(stored.as_str());
        let is_checksum = (self.keeps_checksums && is_annotation)
            && texts.is_some_and(|(ours, old)| self.differ_in_checksums(ours, old));
        let lines = sides.map(|node| Some(Vec::from_iter(node.as_str()?.split('\n'))));
        let value = match lines {
            _ if is_checksum => stored.value.clone(),
            _ if ours == other => ours.value.clone(),
            [Some(own), Some(other), Some(old)] if own.len() == other.len() => {
                if own.len() != old.len() {
                    return ours.clone();
                }
                let pick = |at: usize| {
                    if own[at] == other[at] {
                        own[at]
                    } else {
                        old[at]
                    }
                };
                Vec::from_iter((0..own.len()).map(pick)).join("\n").into()
            }
            _ => stored.value.clone(),
        };
        Node::new(value, ours.span)
    }

    /// A digest that somebody has written in a file, as a commit's may be, is no checksum.
    fn differ_in_checksums(&self, ours: &str, old: &str) -> bool {
        let is_checksum = |word: &str| {
            word.len() >= SHORTEST_CHECKSUM
                && word.bytes().all(|byte| byte.is_ascii_hexdigit())
                && word.bytes().any(|byte| byte.is_ascii_lowercase())
        };
        let is_written = |word: &str| self.files.iter().any(|file| file.text().contains(word));
        let is_gap = |letter: char| !letter.is_ascii_alphanumeric();
        let mut pairs = ours.split(is_gap).zip(old.split(is_gap));
        ours.len() == old.len()
            && ours.matches(is_gap).eq(old.matches(is_gap))
            && pairs.all(|(ours, old)| {
                ours == old || (is_checksum(ours) && is_checksum(old) && !is_written(ours))
            })
    }
}
