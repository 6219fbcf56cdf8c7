//! A Pod's spec may have a variable or a port twice. The server stores that, and refuses it only in
//! a server-side apply. Leaving one out would restart the Pods, and may lose a port's name.

use std::collections::HashSet;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node, Step, json};

use crate::kinds::is_custom;

/// Each list, and the field that names its items.
const LISTS: [(&str, &str); 4] = [
    ("env", "name"),
    ("ports", "containerPort"),
    ("hostAliases", "ip"),
    ("imagePullSecrets", "name"),
];

/// Whether a check's error is about such an item.
pub(crate) fn is_storable(error: &Diagnostic) -> bool {
    let steps = error.path.as_ref().map_or(&[][..], |path| &path.0);
    let [.., Step::Key(list), Step::Index(_), Step::Key(key)] = steps else {
        return false;
    };
    let is_built_in = (error.object.as_ref()).is_some_and(|object| !is_custom(&object.api_version));
    error.code == Code::DuplicateItem && is_built_in && LISTS.contains(&(list, key))
}

pub(crate) fn are_in(object: &Object) -> bool {
    !is_custom(object.api_version()) && object.root.get("spec").is_some_and(are_in_pod_spec)
}

/// `node` is a Pod's spec, or has one under its maps.
fn are_in_pod_spec(node: &Node) -> bool {
    if node.get("containers").is_none() {
        return (node.entries().iter()).any(|(_, child)| are_in_pod_spec(child));
    }
    let containers = ["containers", "initContainers"].map(|list| node.items_at(&[list]));
    containers
        .into_iter()
        .flatten()
        .chain([node])
        .any(has_repeat)
}

fn has_repeat(parent: &Node) -> bool {
    LISTS.iter().any(|(list, key)| {
        let mut seen = HashSet::new();
        parent.items_at(&[list]).iter().any(|item| {
            let protocol = item.str_at(&["protocol"]).unwrap_or("TCP");
            item.get(key)
                .is_some_and(|name| !seen.insert((json::to_string(name), protocol)))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn an_item_repeats_another_if_the_server_gives_both_one_key() {
        for (container, expected) in [
            ("env: [{name: A, value: a}, {name: A, value: b}]", true),
            ("env: [{name: A}, {name: B}]", false),
            (
                "ports: [{containerPort: 53}, {containerPort: 53, protocol: TCP}]",
                true,
            ),
            (
                "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]",
                false,
            ),
        ] {
            let spec = format!("spec: {{containers: [{{{container}}}]}}");
            let pod = object(&format!("{{apiVersion: v1, kind: Pod, {spec}}}"));
            assert_eq!(are_in(&pod), expected, "{container}");
        }
    }
}
