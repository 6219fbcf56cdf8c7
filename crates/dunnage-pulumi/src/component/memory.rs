//! What a component had after the stack's last update.
//!
//! A preview cannot always render a component, and Pulumi shows whatever goes unregistered as
//! deleted. So a component lists its objects in its outputs. Pulumi still has the old ones between
//! the component's registration and its new outputs.

use dunnage_syntax::{Map, Node};

#[derive(Default)]
pub struct Memory {
    /// The type and the name of each object's resource.
    pub objects: Vec<(String, String)>,
    /// It is `None` until dunnage has deployed the component.
    pub default_namespace: Option<String>,
    /// Whether it has a chart's steps, where those are optional.
    pub has_steps: bool,
}

impl Memory {
    pub fn read(outputs: &Node) -> Memory {
        let listed = outputs.items_at(&["objects"]).iter();
        let object = |entry: &Node| {
            let (token, name) = entry.as_str()?.split_once("::")?;
            Some((token.into(), name.into()))
        };
        Memory {
            objects: listed.filter_map(object).collect(),
            default_namespace: outputs.str_at(&["defaultNamespace"]).map(Into::into),
            has_steps: outputs.get("hasSteps").and_then(Node::as_bool) == Some(true),
        }
    }

    pub fn outputs(&self) -> Node {
        let entry = |(token, name): &(String, String)| format!("{token}::{name}");
        let mut objects: Vec<String> = self.objects.iter().map(entry).collect();
        objects.sort();
        let objects: Vec<Node> = objects.into_iter().map(Into::into).collect();
        let mut outputs = Map::from_iter([("objects", objects)]);
        if let Some(namespace) = &self.default_namespace {
            outputs.insert("defaultNamespace", namespace.as_str());
        }
        if self.has_steps {
            outputs.insert("hasSteps", true);
        }
        outputs.into()
    }
}
