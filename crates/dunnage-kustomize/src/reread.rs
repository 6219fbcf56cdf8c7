//! Kustomize prints objects as YAML and reads them back, and reads what Helm prints. Not every
//! value survives.

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Map, Node, Sources, Span, Value};

use crate::metadata::ANNOTATIONS;
use crate::scalar::{self, Spelling};

/// In a map or list that was written in brackets, a value left unwritten (`{key: }`) comes back as
/// "". After one passage through JSON, only those that were empty are still in brackets.
pub fn fill_blanks(sources: &Sources, root: &mut Node, is_respelled: bool) {
    fn fill(spelling: Spelling, node: &mut Node, brackets: &[&str], in_brackets: bool) {
        if node.is_null() && in_brackets && spelling.text(node).is_empty() {
            node.value = "".into();
        } else if has_null(node) {
            let opens = |raw: &str| {
                brackets
                    .iter()
                    .any(|bracket| raw.starts_with(bracket))
                    .then_some(())
            };
            let in_brackets = in_brackets || spelling.inspect(node, opens).is_some();
            for_children(node, |child| fill(spelling, child, brackets, in_brackets));
        }
    }
    fill(
        Spelling::AsWritten(sources),
        root,
        if is_respelled {
            &["{}", "[]"]
        } else {
            &["{", "["]
        },
        false,
    );
}

fn has_null(node: &Node) -> bool {
    node.is_null()
        || node.items().iter().any(has_null)
        || node.entries().iter().any(|(_, child)| has_null(child))
}

/// Reads a tree that Helm has read again, as kustomize would: `on` is a string, and so on.
pub fn in_own_dialect(sources: &Sources, node: &mut Node) {
    let again = |node: &Node| read_again(sources, node, Dialect::Kubectl, Dialect::Kustomize);
    let may_differ = match &node.value {
        Value::Str(text) => {
            scalar::may_be_time(text) || Spelling::AsWritten(sources).starts_with(node, &['>'])
        }
        value => matches!(value, Value::Bool(_)),
    };
    if may_differ && let Some(read) = again(node) {
        node.value = read.value;
    }
    if node
        .entries()
        .iter()
        .any(|(key, _)| key.name.parse::<bool>().is_ok())
    {
        let entries = node.entries().iter().cloned().map(|(mut key, child)| {
            let read = key
                .name
                .parse::<bool>()
                .ok()
                .and_then(|flag| again(&Node::new(flag, key.span)));
            key.name = read.map_or(key.name, |read| scalar::text(&read));
            (key, child)
        });
        node.value = entries.collect::<Map>().into();
    }
    for_children(node, |child| in_own_dialect(sources, child));
}

/// Kustomize writes an object's annotations anew before it prints them, so a `>` block there gains
/// no empty lines.
pub fn spare_annotations(sources: &Sources, root: &mut Node) {
    let annotations = root.at_mut(ANNOTATIONS).and_then(Node::as_map_mut);
    for (_, value) in annotations.into_iter().flat_map(Map::iter_mut) {
        if value.as_str().is_some_and(|text| text.contains('\n'))
            && Spelling::AsWritten(sources).starts_with(value, &['>'])
            && let Some(read) = read_again(sources, value, Dialect::Kustomize, Dialect::Kubectl)
        {
            value.value = read.value;
        }
    }
}

/// What a scalar's text means in another dialect, if that text alone gives the scalar in the first
/// one.
fn read_again(sources: &Sources, node: &Node, first: Dialect, other: Dialect) -> Option<Node> {
    Spelling::AsWritten(sources).inspect(node, |raw| {
        let text = format!("- {raw}\n");
        let read = |dialect| {
            yaml::parse(&text, Span::NONE, dialect)
                .documents
                .pop()?
                .items()
                .first()
                .cloned()
        };
        (read(first)? == *node).then(|| read(other))?
    })
}

pub fn for_children(node: &mut Node, mut change: impl FnMut(&mut Node)) {
    node.as_list_mut()
        .into_iter()
        .flatten()
        .for_each(&mut change);
    node.as_map_mut()
        .into_iter()
        .flat_map(|map| map.iter_mut())
        .for_each(|(_, child)| change(child));
}
