//! Kustomize prints objects as YAML and reads them back, and reads what Helm prints. Not every value survives.

use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Map, Node, Sources, Span, Value};

use crate::scalar::{self, Spelling};

/// In a map or list that was written in brackets, a value left unwritten (`{key: }`) comes back as "".
pub fn fill_blanks(sources: &Sources, root: &mut Node) {
    fn fill(spelling: Spelling, node: &mut Node, in_brackets: bool) {
        if node.is_null() && in_brackets && spelling.text(node).is_empty() {
            node.value = "".into();
        } else if has_null(node) {
            let in_brackets = in_brackets || spelling.starts_with(node, &['{', '[']);
            for_children(node, |child| fill(spelling, child, in_brackets));
        }
    }
    fill(Spelling::AsWritten(sources), root, false);
}

fn has_null(node: &Node) -> bool {
    node.is_null() || node.items().iter().any(has_null) || node.entries().iter().any(|(_, child)| has_null(child))
}

/// Reads a tree that Helm has read again, as kustomize would: `on` is a string, and so on.
pub fn in_own_dialect(sources: &Sources, node: &mut Node) {
    let again = |node: &Node| {
        Spelling::AsWritten(sources).inspect(node, |raw| {
            let read = |dialect| {
                yaml::parse(&format!("- {raw}\n"), Span::NONE, dialect).documents.pop()?.items().first().cloned()
            };
            (read(Dialect::Kubectl)? == *node).then(|| read(Dialect::Kustomize))?
        })
    };
    let may_differ = match &node.value {
        Value::Str(text) => scalar::may_be_time(text) || Spelling::AsWritten(sources).starts_with(node, &['>']),
        value => matches!(value, Value::Bool(_)),
    };
    if may_differ && let Some(read) = again(node) {
        node.value = read.value;
    }
    if node.entries().iter().any(|(key, _)| key.name.parse::<bool>().is_ok()) {
        let entries = node.entries().iter().cloned().map(|(mut key, child)| {
            let read = key.name.parse::<bool>().ok().and_then(|flag| again(&Node::new(flag, key.span)));
            key.name = read.map_or(key.name, |read| scalar::text(&read));
            (key, child)
        });
        node.value = entries.collect::<Map>().into();
    }
    for_children(node, |child| in_own_dialect(sources, child));
}

pub fn for_children(node: &mut Node, mut change: impl FnMut(&mut Node)) {
    node.as_list_mut().into_iter().flatten().for_each(&mut change);
    node.as_map_mut().into_iter().flat_map(|map| map.iter_mut()).for_each(|(_, child)| change(child));
}
