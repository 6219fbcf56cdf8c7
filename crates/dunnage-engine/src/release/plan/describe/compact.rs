//! Writes a tree as YAML in few lines: a map or a list that fits on one line stays on it.

use dunnage_syntax::{Node, json, yaml};

const LONGEST_FLOW: usize = 100;

/// The tree itself is always spread over lines, unless it is empty or a scalar.
pub(super) fn yaml_lines(node: &Node) -> Vec<String> {
    if node.children().next().is_none() {
        return vec![flow(node)];
    }
    let entries = node.entries().iter();
    let entries = entries.map(|(key, value)| (format!("{}:", scalar(&(&*key.name).into())), value));
    let items = node.items().iter().map(|item| ("-".to_owned(), item));
    let mut lines = Vec::new();
    for (mut lead, value) in entries.chain(items) {
        let mut nested = match value.as_str() {
            Some(text) if text.trim_end().contains('\n') => {
                lead += if text.ends_with('\n') { " |" } else { " |-" };
                text.split_terminator('\n').map(Into::into).collect()
            }
            _ if value.children().next().is_none() || fits(value) => {
                lines.push(format!("{lead} {}", flow(value)));
                continue;
            }
            _ => yaml_lines(value),
        };
        if lead == "-" {
            lead = format!("- {}", nested.remove(0));
        }
        lines.push(lead);
        lines.extend(nested.into_iter().map(|line| format!("  {line}")));
    }
    lines
}

/// Stops early in a large tree, since each level asks anew.
fn fits(node: &Node) -> bool {
    fn spend(node: &Node, room: usize) -> Option<usize> {
        let text = node.as_str().map_or(0, str::len);
        let mut children = node.children();
        children.try_fold(room.checked_sub(text + 2)?, |room, (_, child)| {
            spend(child, room)
        })
    }
    spend(node, LONGEST_FLOW).is_some() && {
        let text = flow(node);
        text.len() <= LONGEST_FLOW && !text.contains("\\n")
    }
}

fn flow(node: &Node) -> String {
    let inner = |node: &Node| match flow(node) {
        text if node.as_str().is_some() && text.contains([',', '[', ']', '{', '}']) => {
            json::to_string(node)
        }
        text => text,
    };
    if let Some(items) = node.as_list() {
        format!(
            "[{}]",
            items.iter().map(inner).collect::<Vec<_>>().join(", ")
        )
    } else if let Some(map) = node.as_map() {
        let entries = map.entries().iter();
        let entries = entries
            .map(|(key, value)| format!("{}: {}", inner(&(&*key.name).into()), inner(value)));
        format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
    } else {
        scalar(node)
    }
}

fn scalar(node: &Node) -> String {
    match yaml::to_string(node).trim_end() {
        text if text.contains('\n') => json::to_string(node),
        text => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn the_lines_mean_what_the_tree_does() {
        let long = "x".repeat(LONGEST_FLOW);
        let tree = object(&format!(
            r#"{{a: {{b: [1, "1", "c, d", "no"], "e: f": {{}}}}, g: [[{long}], {{h: {long}, i: "j\nk\n"}}, "l\nm"], o: "p\n"}}"#
        ));
        let lines = yaml_lines(&tree.root);
        assert_eq!(object(&(lines.join("\n") + "\n")).root, tree.root);
        assert_eq!(lines.len(), 11, "{lines:#?}");
    }
}
