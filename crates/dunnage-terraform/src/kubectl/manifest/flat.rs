//! The original's paths, which join keys and indexes with dots, though a key may hold dots too.

use dunnage_syntax::{FieldPattern, Node, Step};

pub fn word(step: &Step) -> String {
    match step {
        Step::Key(key) => key.to_string(),
        Step::Index(index) => index.to_string(),
    }
}

/// Finds the fields of `root` that the paths name. A path to a list's length, `#`, names the list.
pub fn patterns(paths: &[String], root: &Node) -> Vec<FieldPattern> {
    let mut found = Vec::new();
    for path in paths {
        search(path.trim_end_matches(".#"), root, &[], &mut found);
    }
    found
}

fn search(path: &str, node: &Node, way: &[&str], found: &mut Vec<FieldPattern>) {
    for (step, child) in node.children() {
        let word = word(&step);
        let Some(rest) = path.strip_prefix(&word) else {
            continue;
        };
        let way = [way, &[&*word]].concat();
        if rest.is_empty() {
            found.push(FieldPattern::of(&way));
        } else if let Some(rest) = rest.strip_prefix('.') {
            search(rest, child, &way, found);
        }
    }
}
