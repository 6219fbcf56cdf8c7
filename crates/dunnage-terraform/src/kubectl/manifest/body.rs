//! The object in `yaml_body`, and what is shown and sent of it.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::standalone::{Checker, forgive, may_pass_server_side};
use dunnage_manifest::Object;
use dunnage_render::Item;
use dunnage_syntax::{
    Code, Diagnostic, Fallible, FieldPath, FieldPattern, Node, Segment, Source, Sources, walk, yaml,
};

use super::arguments::{Arguments, DEFAULT_NAMESPACE};
use super::flat;
use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::kubectl::document;
use crate::provider::Call;

const SOURCE_NAME: &str = "<yaml_body>";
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
        let source = call.sources.add(
            SOURCE_NAME,
            values.str_at(&["yaml_body"]).unwrap_or_default(),
        )?;
        let parsed = Body::parse(&call.sources, &source, values);
        // What `yaml_body_parsed` shows whole, a message may quote too.
        if !parsed
            .as_ref()
            .is_ok_and(|body| body.sensitive.is_empty() && body.second.is_none())
        {
            call.sources.conceal(source.span());
        }
        let body = parsed?;
        for pattern in body.hidden(&body.object.root) {
            for secret in pattern.find(&body.object.root) {
                call.conceal(secret);
            }
        }
        Ok(body)
    }

    /// For a caller that reports nothing.
    pub fn peek(values: &Node) -> Option<Body> {
        let sources = Sources::new();
        let source = sources
            .add(SOURCE_NAME, values.str_at(&["yaml_body"])?)
            .ok()?;
        Body::parse(&sources, &source, values).ok()
    }

    fn parse(sources: &Sources, source: &Source, values: &Node) -> Fallible<Body> {
        let arguments = Argument::root(values);
        let (objects, warnings) = document::parse(sources, source, 0..source.text().len())?;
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
        let (mut hidden, start) = (self.hidden(root), FieldPath::default());
        for secret in self.hidden(&self.object.root) {
            hidden.extend(shifted_list(&secret, &self.object.root, root));
        }
        Value::String(yaml::to_go_string(&masked(root, root, &start, &hidden)))
    }

    fn hidden(&self, root: &Node) -> Vec<FieldPattern> {
        flat::patterns(&self.sensitive, root)
    }

    /// Gives the object to send, and what the checks find.
    pub async fn checked(
        &self,
        call: &Call<'_>,
        cluster: Option<&Cluster>,
        arguments: &Arguments,
    ) -> Fallible<(Object, Vec<Diagnostic>)> {
        let checker = Checker {
            catalogs: call.catalogs(),
            cluster,
            default_namespace: DEFAULT_NAMESPACE,
            manager: Some(&arguments.manager),
        };
        let object = arguments.as_sent(&self.object);
        let mut found = checker.check(&[Item::Object(object.clone())]).await?;
        let sent = forgive(&object, &mut found, |error| {
            arguments.is_client_side || (arguments.is_lenient && may_pass_server_side(error))
        });
        Ok((sent, found))
    }
}

/// Gives the list on the way to a `secret` whose items may have moved, and the secret with them.
fn shifted_list(secret: &FieldPattern, written: &Node, drifted: &Node) -> Option<FieldPattern> {
    let words = secret
        .segments()
        .iter()
        .filter_map(|segment| match segment {
            Segment::One(word) => Some(&**word),
            _ => None,
        });
    let words: Vec<&str> = words.collect();
    let mut ways = (1..words.len()).map(|end| FieldPattern::of(&words[..end]));
    ways.find(|way| {
        let [old, new] = [written, drifted].map(|root| way.find(root).first()?.as_list());
        old.zip(new).is_some_and(|(old, new)| {
            let changed = old.iter().zip(new).filter(|(old, new)| old != new);
            old.len() != new.len() || changed.count() > 1
        })
    })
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
