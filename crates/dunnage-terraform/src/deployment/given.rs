//! Hides in a plan what a chart has made of the user's values, any of which Terraform may hold to be
//! sensitive. Terraform shows those values itself, with the right marks. What the chart alone
//! gives, and what others have written on the cluster, stays readable.

use std::collections::{BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_engine::release::Plan;
use dunnage_engine::sensitive::{MASK, Redactor, SHORTEST_SECRET};
use dunnage_render::SensitiveField;
use dunnage_syntax::json::unquoted;
use dunnage_syntax::walk::{each_leaf, is_leaf, map_children};
use dunnage_syntax::{FieldPath, Node};

use super::disclosure::shape;

pub fn mask(plan: &mut Plan) {
    if plan.changes.iter().all(|change| change.fields.is_empty()) {
        return;
    }
    let stretches = Stretches::of(&plan.given_fields);
    let kept = (plan.old_values.as_ref()).and_then(|old| kept_values(old, plan.values.as_ref()));
    for change in &mut plan.changes {
        for field in change.fields.iter_mut().filter(|field| !field.is_masked) {
            let hide = |side: &Node| stretches.hide(&change.id.kind, &field.path, side);
            let (before, after) = (
                field.before.as_ref().map(hide),
                field.after.as_ref().map(hide),
            );
            field.before = before.map(|before| match &kept {
                Some(kept) => kept.tree(&before),
                None => only_shared_lines(&before, after.as_ref()),
            });
            field.after = after;
            if field.before == field.after {
                field.mask();
            }
        }
    }
}

/// Hides the deployed values themselves, which another version of the chart may have put elsewhere.
/// It is `None` if one of them may be changed or gone, since nothing says what was made of that one.
fn kept_values(old: &Node, new: Option<&Node>) -> Option<Redactor> {
    let (mut texts, mut are_kept) = (Vec::new(), true);
    each_leaf(old, &mut |path, old| {
        if old.as_bool().is_none() && !old.is_null() {
            let new = new.and_then(|new| FieldPath(path.into()).find(new));
            are_kept &= new.map(unquoted) == Some(unquoted(old));
            texts.extend([BASE64_STANDARD.encode(unquoted(old)), unquoted(old)]);
        }
    });
    are_kept.then(|| Redactor::of_words(&texts))
}

/// Hides all of an old value, but for the lines of a text that the new one has too.
fn only_shared_lines(old: &Node, new: Option<&Node>) -> Node {
    match (old.as_str(), new.and_then(Node::as_str)) {
        (Some(old), Some(new)) => {
            let shown: BTreeSet<&str> = new.split('\n').collect();
            let lines = old.split('\n');
            let lines = lines.map(|line| if shown.contains(line) { line } else { MASK });
            lines.collect::<Vec<_>>().join("\n").into()
        }
        _ if is_leaf(old) => MASK.into(),
        _ => map_children(old, |_, child| only_shared_lines(child, None)),
    }
}

/// The text that the new render has made from the user's values.
struct Stretches {
    /// They are keyed by kind and by the field's shape.
    by_field: HashMap<(String, String), BTreeSet<String>>,
    /// The server or a post-renderer may copy a value, so long ones are sought in every field.
    long: BTreeSet<String>,
}

impl Stretches {
    fn of(fields: &[SensitiveField]) -> Stretches {
        let mut by_field = HashMap::<_, BTreeSet<String>>::new();
        for field in fields {
            let key = (field.kind.clone(), shape(&field.path));
            by_field
                .entry(key)
                .or_default()
                .insert(unquoted(&field.value));
        }
        let all = by_field.values().flatten();
        let long = all
            .filter(|text| text.len() >= SHORTEST_SECRET)
            .cloned()
            .collect();
        Stretches { by_field, long }
    }

    fn hide(&self, kind: &str, path: &FieldPath, node: &Node) -> Node {
        if !is_leaf(node) {
            return map_children(node, |step, child| self.hide(kind, &path.with(step), child));
        }
        let (whole, key) = (unquoted(node), (kind.to_owned(), shape(path)));
        let own = self.by_field.get(&key).into_iter().flatten();
        // The mask of a secret may have cut a stretch in two.
        if whole.contains(MASK) && own.clone().any(|stretch| !whole.contains(stretch)) {
            return MASK.into();
        }
        let mut is_hidden = vec![false; whole.len()];
        for stretch in own.chain(&self.long).map(String::as_str).chain([MASK]) {
            for (start, found) in whole.match_indices(stretch) {
                is_hidden[start..start + found.len()].fill(true);
            }
        }
        if !is_hidden.contains(&true) {
            return node.clone();
        }
        let mut shown = String::new();
        for (at, letter) in whole.char_indices() {
            if !is_hidden[at] {
                shown.push(letter);
            } else if !shown.ends_with(MASK) {
                shown += MASK;
            }
        }
        // A part of a number says nothing.
        if node.as_str().is_some() {
            shown
        } else {
            MASK.into()
        }
        .into()
    }
}
