//! Field-level differences between two versions of an object.

use std::collections::BTreeSet;

use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Map, Node, Step, Value, json};
use similar::{Algorithm, capture_diff_slices};

use super::fields::is_empty;
use crate::sensitive::{MASK, Redactor, is_secret_field};

/// Bookkeeping that moves along with real changes.
const NOISE: [&[&str]; 5] = [
    &[
        "metadata",
        "annotations",
        "kubectl.kubernetes.io/last-applied-configuration",
    ],
    &["metadata", "managedFields"],
    &["metadata", "resourceVersion"],
    &["metadata", "generation"],
    &[
        "metadata",
        "annotations",
        "deprecated.daemonset.template.generation",
    ],
];

/// A side is `None` where the field is absent.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub path: FieldPath,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// Whether both sides hold a mask in place of the value.
    pub is_masked: bool,
}

pub(crate) fn comparable(object: &Object, has_status: bool) -> Node {
    let mut root = object.root.clone();
    for keys in NOISE
        .into_iter()
        .chain(has_status.then_some(&["status"][..]))
    {
        root.remove_at(keys);
    }
    if root.at(&["metadata", "annotations"]).is_some_and(is_empty) {
        root.remove_at(&["metadata", "annotations"]);
    }
    root
}

/// A Secret's values come out masked. With `has_status`, `status` is a subresource and is left out.
pub fn diff(before: &Object, after: &Object, has_status: bool) -> Vec<FieldChange> {
    let mut changes = unmasked_diff(before, after, has_status);
    let secret = changes
        .iter_mut()
        .filter(|change| after.is_secret() && is_secret_field(&change.path.0));
    secret.for_each(FieldChange::mask);
    changes
}

/// As [`diff`], for what is never shown.
pub(crate) fn unmasked_diff(before: &Object, after: &Object, has_status: bool) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    compare(
        Some(&comparable(before, has_status)),
        Some(&comparable(after, has_status)),
        &mut FieldPath::default(),
        &mut changes,
    );
    changes
}

impl FieldChange {
    /// Leaves only the path, and which sides there are.
    pub fn mask(&mut self) {
        self.is_masked = true;
        self.before
            .iter_mut()
            .chain(&mut self.after)
            .for_each(|value| *value = MASK.into());
    }

    pub(crate) fn redact(&mut self, redactor: &Redactor) {
        if self.is_masked {
            return;
        }
        redactor.change(self.before.as_mut(), self.after.as_mut());
        // Where only a secret has changed, a diff of the lines would be empty.
        let text = self.after.as_ref().and_then(Node::as_str);
        if self.before == self.after
            && text.is_some_and(|text| text == MASK || text.trim_end().contains('\n'))
        {
            self.mask();
        }
    }
}

fn compare(
    before: Option<&Node>,
    after: Option<&Node>,
    path: &mut FieldPath,
    changes: &mut Vec<FieldChange>,
) {
    if before == after {
        return;
    }
    let empty = Map::new();
    let is_filled = |node: &Node| !node.entries().is_empty();
    let mut children = Vec::new();
    match (
        before.map(|node| &node.value),
        after.map(|node| &node.value),
    ) {
        // A field's map that comes or goes is listed key by key, so that a Secret's keys are named.
        (Some(Value::Map(_)) | None, Some(Value::Map(_)) | None)
            if before.into_iter().chain(after).any(is_filled)
                && (before.is_some() && after.is_some()
                    || matches!(path.0.last(), Some(Step::Key(_)))) =>
        {
            let [before, after] =
                [before, after].map(|side| side.and_then(Node::as_map).unwrap_or(&empty));
            let (in_before, in_after) = (before.lookup(), after.lookup());
            let names: BTreeSet<_> = before
                .entries()
                .iter()
                .chain(after.entries())
                .map(|(key, _)| &key.name)
                .collect();
            children.extend(
                names
                    .into_iter()
                    .map(|name| (Step::Key(name.clone()), in_before(name), in_after(name))),
            );
        }
        (Some(Value::List(before)), Some(Value::List(after))) => children = align(before, after),
        _ => changes.push(FieldChange {
            path: path.clone(),
            before: before.cloned(),
            after: after.cloned(),
            is_masked: false,
        }),
    }
    for (step, before, after) in children {
        path.0.push(step);
        compare(before, after, path, changes);
        path.0.pop();
    }
}

/// Pairs the items of two lists, so that one insertion does not shift all the rest. Items with a
/// name are the same item if the name is. A removed item has its old index, and any other its new
/// one.
fn align<'a>(
    before: &'a [Node],
    after: &'a [Node],
) -> Vec<(Step, Option<&'a Node>, Option<&'a Node>)> {
    let identities = |items: &[Node]| {
        items
            .iter()
            .map(|item| json::to_string(item.get("name").unwrap_or(item)))
            .collect()
    };
    let (old, new): (Vec<String>, Vec<String>) = (identities(before), identities(after));
    let mut pairs = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (mut old, mut new) = (operation.old_range(), operation.new_range());
        loop {
            let (old, new) = (old.next(), new.next());
            let Some(index) = new.or(old) else { break };
            pairs.push((
                Step::Index(index),
                old.and_then(|at| before.get(at)),
                new.and_then(|at| after.get(at)),
            ));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    fn changes(before: &str, after: &str) -> Vec<String> {
        let [before, after] = [before, after].map(|text| {
            Object::new(
                yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl)
                    .documents
                    .remove(0),
            )
        });
        let side = |value: &Option<Node>| value.as_ref().map_or("-".into(), json::to_string);
        diff(&before, &after, true)
            .iter()
            .map(|field| {
                format!(
                    "{} {} {}",
                    field.path,
                    side(&field.before),
                    side(&field.after)
                )
            })
            .collect()
    }

    #[test]
    fn an_inserted_item_is_one_change() {
        let before = "{env: [{name: a, value: 1}, {name: b, value: 2}], args: [p, q], status: 1}";
        let after =
            "{env: [{name: z}, {name: a, value: 1}, {name: b, value: 3}], args: [q], status: 2}";
        assert_eq!(
            changes(before, after),
            [
                r#"args[0] "p" -"#,
                r#"env[0] - {"name":"z"}"#,
                "env[2].value 2 3"
            ]
        );
    }

    #[test]
    fn a_secret_shows_its_keys_alone() {
        let after = "{kind: Secret, data: {key: YQ==}, metadata: {annotations: {copy: a}, labels: {tier: web}}}";
        let expected = [
            r#"data.key - "(sensitive)""#,
            r#"metadata.annotations.copy - "(sensitive)""#,
            r#"metadata.labels.tier - "web""#,
        ];
        assert_eq!(changes("kind: Secret", after), expected);
    }
}
