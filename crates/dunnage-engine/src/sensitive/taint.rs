//! Finds what a chart has made of its secret and unknown values, by rendering it again with others
//! in their place. Whatever differs came from them, however the templates hashed, encoded or joined
//! it.

use dunnage_manifest::Object;
use dunnage_syntax::walk::{is_leaf, map_children};
use dunnage_syntax::{FieldPath, Node, Step, Value};

use super::secrecy::Secrecy;

/// Digits pass for a name, a text, a number and a port alike.
pub const STAND_INS: [&str; 2] = ["10007", "20011"];

pub fn with_stand_in(node: &Node, stand_in: &str) -> Node {
    match node.value {
        Value::Unknown => stand_in.into(),
        _ => map_children(node, |_, child| with_stand_in(child, stand_in)),
    }
}

/// Each secret becomes another of the same form, so that the chart takes it alike.
pub fn with_other_secrets(node: &Node, secrecy: &Secrecy) -> Node {
    match &node.value {
        _ if secrecy.is_public() => node.clone(),
        Value::Str(text) if text.contains(|c: char| c.is_ascii_alphanumeric()) => {
            text.chars().map(neighbour).collect::<String>().into()
        }
        Value::Str(text) if !text.is_empty() => format!("x{text}").into(),
        Value::Int(number) => number.wrapping_add(1).into(),
        Value::Float(number) => (number * 2.0 + 1.0).into(),
        Value::Bool(flag) => (!flag).into(),
        _ => map_children(node, |step, child| {
            with_other_secrets(child, secrecy.of(&step))
        }),
    }
}

fn neighbour(character: char) -> char {
    match character {
        'z' => 'a',
        'Z' => 'A',
        '9' => '1',
        'a'..='y' | 'A'..='Y' | '0'..='8' => char::from(character as u8 + 1),
        other => other,
    }
}

/// The object that the other render has in the place of `objects[index]`.
pub fn counterpart<'a>(
    objects: &[Object],
    index: usize,
    others: &'a [Object],
) -> Option<&'a Object> {
    let object = &objects[index];
    let in_place = others
        .get(index)
        .filter(|other| objects.len() == others.len() && other.kind() == object.kind());
    in_place.or_else(|| others.iter().find(|other| other.id() == object.id()))
}

/// The parts of `node` that `other` lacks or has otherwise.
pub fn differences(node: &Node, other: Option<&Node>) -> Vec<FieldPath> {
    fn walk(node: &Node, other: Option<&Node>, path: &mut Vec<Step>, found: &mut Vec<FieldPath>) {
        match other {
            Some(other) if node == other => {}
            // A key may be what differs.
            Some(other)
                if !is_leaf(node)
                    && node
                        .children()
                        .all(|(step, _)| other.child(&step).is_some()) =>
            {
                for (step, value) in node.children() {
                    let other = other.child(&step);
                    path.push(step);
                    walk(value, other, path, found);
                    path.pop();
                }
            }
            _ => found.push(FieldPath(path.clone())),
        }
    }
    let mut found = Vec::new();
    walk(node, other, &mut Vec::new(), &mut found);
    found
}

/// The same parts, without the fields that say which object it is. A resource's type and name show
/// those anyway.
pub fn beyond_identity(
    object: &Node,
    paths: Vec<FieldPath>,
    identity: &[&[&str]],
) -> Vec<FieldPath> {
    let identity: Vec<FieldPath> = identity.iter().map(|keys| FieldPath::of(keys)).collect();
    let (mut open, mut kept) = (paths, Vec::new());
    while let Some(path) = open.pop() {
        if !identity.iter().any(|field| field.0.starts_with(&path.0)) {
            kept.push(path);
        } else if let Some(node) = path.find(object).filter(|_| !identity.contains(&path)) {
            open.extend(node.children().map(|(step, _)| path.with(step)));
        }
    }
    kept
}

pub fn make_unknown(node: &Node, parts: &Secrecy) -> Node {
    match parts {
        Secrecy::Public => node.clone(),
        Secrecy::Whole => Node::new(Value::Unknown, node.span),
        Secrecy::Parts(_) => map_children(node, |step, child| make_unknown(child, parts.of(&step))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object as sample;

    #[test]
    fn every_secret_changes_and_keeps_its_form() {
        let values = sample("{a: {text: Az9-0, marks: '!?', port: 80, flag: true}, b: public}");
        let mut secrecy = Secrecy::Public;
        secrecy.mark(&FieldPath::of(&["a"]).0);
        let expected = sample("{a: {text: Ba1-1, marks: 'x!?', port: 81, flag: false}, b: public}");
        assert_eq!(with_other_secrets(&values.root, &secrecy), expected.root);
    }

    #[test]
    fn a_differing_key_taints_its_map_but_never_the_objects_identity() {
        let object = sample(
            "{kind: A, metadata: {name: n, labels: {a: b}}, data: {k1: v}, spec: {x: 1, z: 2}}",
        )
        .root;
        let other = sample(
            "{kind: A, metadata: {name: n, labels: {a: b}}, data: {k2: v}, spec: {x: 1, z: 3}}",
        )
        .root;
        let names =
            |paths: Vec<FieldPath>| paths.iter().map(ToString::to_string).collect::<Vec<_>>();
        assert_eq!(
            names(differences(&object, Some(&other))),
            ["data", "spec.z"]
        );
        let all = beyond_identity(
            &object,
            differences(&object, None),
            &[&["kind"], &["metadata", "name"]],
        );
        assert_eq!(names(all), ["spec", "data", "metadata.labels"]);
    }
}
