//! Finds the fields that the server names in its messages.

use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Node, Step, json};

/// The field that a refusal with no causes names in its text, if the object has it.
pub(super) fn mentioned_field(message: &str, object: &Object) -> Option<FieldPath> {
    let words = message
        .split_whitespace()
        .map(|word| word.trim_matches([':', ',', '"', '\'', '(', ')']));
    let mut paths = words
        .filter(|word| word.contains('.'))
        .map(|word| locate(word, object));
    paths.find(|path| path.0.len() > 1 && path.find(&object.root).is_some())
}

/// Reads the server's ways of writing a path: `spec.ports[0]`, `data[a.b]`,
/// `.spec.containers[name="web"]` and `.metadata.labels.a.b/c`. Keys may hold dots, so the object
/// itself says where one ends.
pub(crate) fn locate(field: &str, object: &Object) -> FieldPath {
    // A CRD's schema is reported where an older API kept it.
    let field = field.replacen("spec.validation.", "spec.versions[0].schema.", 1);
    let (mut rest, mut node, mut steps) = (field.as_str(), &object.root, Vec::new());
    while !rest.is_empty() {
        let step;
        (step, rest) = match rest
            .strip_prefix('[')
            .and_then(|inside| inside.split_once(']'))
        {
            Some((inside, rest)) => (
                element(inside, node).map_or_else(|| Step::Key(inside.into()), Step::Index),
                rest,
            ),
            None => {
                let text = rest.strip_prefix('.').unwrap_or(rest);
                let ends_there = |name: &&str| {
                    text.strip_prefix(*name)
                        .is_some_and(|after| after.is_empty() || after.starts_with(['.', '[']))
                };
                let known = node
                    .entries()
                    .iter()
                    .map(|(key, _)| &*key.name)
                    .filter(ends_there)
                    .map(str::len)
                    .max();
                let next = text
                    .char_indices()
                    .skip(1)
                    .find(|(_, c)| ['.', '['].contains(c));
                let (key, rest) = text.split_at(
                    known
                        .filter(|&length| length > 0)
                        .unwrap_or(next.map_or(text.len(), |(at, _)| at)),
                );
                (Step::Key(key.into()), rest)
            }
        };
        node = FieldPath(vec![step.clone()])
            .find(node)
            .unwrap_or(&Node::NULL);
        steps.push(step);
    }
    FieldPath(steps)
}

/// The index that `2`, `name="web"` or `="value"` means in a list.
fn element(selector: &str, list: &Node) -> Option<usize> {
    if list.as_map().is_some() {
        return None;
    }
    let holds = |item: &Node| {
        selector
            .split(',')
            .filter_map(|pair| pair.split_once('='))
            .all(|(key, value)| {
                let found = if key.is_empty() {
                    Some(item)
                } else {
                    item.get(key)
                };
                found.is_none_or(|found| json::to_string(found) == value)
            })
    };
    selector.parse().ok().or_else(|| {
        list.items()
            .iter()
            .position(holds)
            .filter(|_| selector.contains('='))
    })
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::Span;

    use super::*;

    #[test]
    fn finds_fields_in_each_of_the_servers_spellings() {
        let text = r#"{"labels": {"a": 1, "a.b/c": 2}, "data": {"0": 1}, "ports": [{"port": 1}, {"port": 2, "x": 3}]}"#;
        let object = Object::new(json::parse(text, Span::NONE).unwrap());
        for (field, path) in [
            (".labels.a.b/c", r#"labels["a.b/c"]"#),
            ("labels[a.b/c]", r#"labels["a.b/c"]"#),
            ("data[0]", "data.0"),
            ("ports[1].absent.deeper", "ports[1].absent.deeper"),
            (r#".ports[port=2,protocol="TCP"].x"#, "ports[1].x"),
            ("é[", r#"é["["]"#),
        ] {
            assert_eq!(locate(field, &object).to_string(), path);
        }
    }
}
