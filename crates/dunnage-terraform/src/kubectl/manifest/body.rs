//! The object in `yaml_body`, and what is shown and sent of it.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::standalone::{Checker, forgive};
use dunnage_manifest::Object;
use dunnage_render::Item;
use dunnage_syntax::{
    Code, Diagnostic, Fallible, FieldPath, FieldPattern, Node, Sources, walk, yaml,
};

use super::flat;
use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::kubectl::document;
use crate::provider::Call;

/// The context's namespace counts for nothing.
pub const DEFAULT_NAMESPACE: &str = "default";
const MASK: &str = "(sensitive value)";

pub struct Body {
    /// It has `override_namespace` in place.
    pub object: Object,
    /// The original applies the first document, and passes over this one in silence.
    pub second: Option<Object>,
    pub warnings: Vec<Diagnostic>,
    sensitive: Vec<String>,
}

impl Body {
    /// Also keeps its secrets out of the call's messages.
    pub fn read(call: &Call, values: &Node) -> Fallible<Body> {
        let body = Body::parse(&call.sources, values)?;
        for pattern in body.hidden(&body.object.root) {
            pattern
                .find(&body.object.root)
                .into_iter()
                .for_each(|secret| call.conceal(secret));
        }
        Ok(body)
    }

    pub fn parse(sources: &Sources, values: &Node) -> Fallible<Body> {
        let arguments = Argument::root(values);
        let text = arguments.get("yaml_body").text().unwrap_or_default();
        let source = sources.add("<yaml_body>", text)?;
        sources.conceal(source.span());
        let (objects, warnings) = document::parse(sources, &source, 0..text.len())?;
        let mut objects = objects.into_iter();
        let empty = || Diagnostic::error(Code::EmptySource, "`yaml_body` holds no object");
        let mut object = objects.next().ok_or_else(empty)?;
        for keys in [&["apiVersion"][..], &["metadata", "name"]] {
            if object.text(keys).is_empty() {
                let message = format!(
                    "the {} in `yaml_body` needs a string at `{}`",
                    object.kind(),
                    FieldPath::of(keys)
                );
                return Err(Diagnostic::error(Code::MissingField, message)
                    .at(object.span())
                    .into());
            }
        }
        if let Some(namespace) = arguments.get("override_namespace").text() {
            object.root.set_at(&["metadata", "namespace"], namespace);
        }
        let mut sensitive = arguments.get("sensitive_fields").texts();
        if object.is_secret() {
            sensitive.extend(["data", "stringData"].map(String::from));
        }
        Ok(Body {
            object,
            second: objects.next(),
            warnings,
            sensitive,
        })
    }

    /// The object, in the namespace that it goes to if its kind has any.
    pub fn placed(&self) -> Object {
        let mut object = self.object.clone();
        if object.namespace().is_empty() {
            object
                .root
                .set_at(&["metadata", "namespace"], DEFAULT_NAMESPACE);
        }
        object
    }

    /// Sets the attributes that follow from the body alone.
    pub fn describe(&self, values: Value) -> Value {
        let namespace = match self.object.namespace() {
            "" => Value::Null(Type::String),
            namespace => namespace.into(),
        };
        values
            .with("api_version", self.object.api_version())
            .with("kind", self.object.kind())
            .with("name", self.object.name())
            .with("namespace", namespace)
            .with("yaml_body_parsed", self.shown(&self.object.root))
    }

    /// Gives `yaml_body_parsed` for the body, or for a drifted form of it.
    pub fn shown(&self, root: &Node) -> Value {
        let (hidden, start) = (self.hidden(root), FieldPath::default());
        Value::String(yaml::to_go_string(&masked(root, root, &start, &hidden)))
    }

    fn hidden(&self, root: &Node) -> Vec<FieldPattern> {
        flat::patterns(&self.sensitive, root)
    }

    /// Gives what a client-side apply would store of the object.
    pub async fn forgiven(&self, checker: Checker<'_>) -> Fallible<Object> {
        let mut found = checker.check(&[Item::Object(self.object.clone())]).await?;
        Ok(forgive(&self.object, &mut found))
    }
}

pub fn checker<'a>(call: &'a Call, cluster: Option<&'a Cluster>, manager: &'a str) -> Checker<'a> {
    Checker {
        catalogs: call.catalogs(),
        cluster,
        default_namespace: DEFAULT_NAMESPACE,
        manager: Some(manager),
    }
}

fn masked(node: &Node, root: &Node, path: &FieldPath, hidden: &[FieldPattern]) -> Node {
    if hidden.is_empty() {
        node.clone()
    } else if hidden.iter().any(|pattern| pattern.covers(path, root)) {
        MASK.into()
    } else {
        walk::map_children(node, |step, child| {
            masked(child, root, &path.with(step), hidden)
        })
    }
}
