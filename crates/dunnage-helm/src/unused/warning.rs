//! Words the warning, with the key that was probably meant.

use dunnage_syntax::{Code, Diagnostic, FieldPath, Sources, Span};
use dunnage_template::Dict;

use super::keys::{Key, parent};
use crate::Values;
use crate::instance::Instance;

/// A given key that nothing reads, and neither does anything read the keys below it.
pub struct UnusedValue {
    pub path: FieldPath,
    pub warning: Diagnostic,
}

pub(super) fn report(key: &Key, tree: &Instance, given: &Values, sources: &Sources) -> UnusedValue {
    let (path, meant) = (written(&key.path), meant(key, tree));
    // A misspelt password reaches no Secret, so nothing else would hide it.
    sources.conceal(key.span);
    let (value, help) = match (meant, stray_text_help(key, given)) {
        (Some(meant), _) => {
            // A key that is so near to one of the chart's is no part of a password.
            if let Some(tail) = possible_tail(key, given) {
                sources.mark_key(tail);
            }
            (
                format!("the value `{path}`"),
                format!("did you mean `{}`?", written(&meant)),
            )
        }
        (None, Some(help)) => {
            sources.conceal_lines(key.span);
            let value = "this value, whose key is hidden since it may hold a secret";
            (value.into(), help.into())
        }
        (None, None) => (
            format!("the value `{path}`"),
            "remove it, or look in the chart's values.yaml for what took its place".into(),
        ),
    };
    let message = format!("nothing in the chart {:?} reads {value}", tree.name);
    let warning = Diagnostic::warning(Code::UnusedValue, message);
    UnusedValue {
        path,
        warning: warning.at(key.span).help(help),
    }
}

/// Says how to mend it, if the key may really be a part of a value.
fn stray_text_help(key: &Key, given: &Values) -> Option<&'static str> {
    if possible_tail(key, given).is_some() {
        Some("write `\\,` for a comma within a value")
    } else if key.name().contains([':', '=']) {
        Some("write a colon and a space between a key and its value")
    } else {
        None
    }
}

fn possible_tail(key: &Key, given: &Values) -> Option<Span> {
    (given.possible_tails.iter().copied()).find(|tail| tail.overlaps(key.span))
}

fn written(path: &[String]) -> FieldPath {
    FieldPath::of(&Vec::from_iter(path.iter().map(String::as_str)))
}

/// Adds the paths among these defaults whose last key is `name`.
fn add_namesakes(map: &Dict, name: &str, above: &mut Vec<String>, found: &mut Vec<Vec<String>>) {
    for (key, entry) in map.view().iter() {
        above.push(key.lossy().into());
        if **key == *name.as_bytes() {
            found.push(above.clone());
        }
        if let Some(inner) = entry.value.as_dict() {
            add_namesakes(inner, name, above, found);
        }
        above.pop();
    }
}

/// A near key in the same map, or else the same key in the one other map that is nearest.
fn meant(key: &Key, tree: &Instance) -> Option<Vec<String>> {
    let above = parent(&key.path);
    if let Some(sibling) = key.nearest_sibling() {
        return Some([above, &[sibling.into()]].concat());
    }
    let mut found = Vec::new();
    add_namesakes(&tree.defaults, key.name(), &mut Vec::new(), &mut found);
    // A key is usually misplaced by its indentation, or moved into a map of its own.
    found.retain(|path| {
        path.len().abs_diff(key.path.len()) == 1
            && (parent(path).starts_with(above) || above.starts_with(parent(path)))
    });
    found.pop().filter(|_| found.is_empty())
}
