use dunnage_syntax::Node;

/// Puts in each gap what `source` has in the same place. Where it has nothing, the gap's field or
/// item is dropped. An item that has a name is found by that.
pub fn fill(node: &mut Node, source: &Node, is_gap: fn(&Node) -> bool) {
    let mend = |child: &mut Node, counterpart: Option<&Node>| {
        if !is_gap(child) {
            fill(child, counterpart.unwrap_or(&Node::NULL), is_gap);
            return true;
        }
        counterpart.map(|value| *child = value.clone()).is_some()
    };
    if let Some(map) = node.as_map_mut() {
        map.retain(|key, value| mend(value, source.get(&key.name)));
    } else if let Some(items) = node.as_list_mut() {
        let mut places = source.items().iter();
        items.retain_mut(|item| {
            let (in_place, name) = (places.next(), item.get("name").filter(|name| !is_gap(name)));
            let counterpart = name.map_or(in_place, |name| {
                source
                    .items()
                    .iter()
                    .find(|other| other.get("name") == Some(name))
            });
            mend(item, counterpart)
        });
    }
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    #[test]
    fn a_gap_is_filled_or_dropped() {
        let tree = |text| {
            yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl)
                .documents
                .remove(0)
        };
        let mut node =
            tree("{a: gap, b: [gap, gap], c: gap, d: null, env: [{name: B, value: gap}]}");
        let source = tree("{a: 1, b: [2], env: [{name: A, value: 3}, {name: B, value: 4}]}");
        fill(&mut node, &source, |node| node.as_str() == Some("gap"));
        assert_eq!(
            node,
            tree("{a: 1, b: [2], d: null, env: [{name: B, value: 4}]}")
        );
    }
}
