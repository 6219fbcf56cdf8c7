//! Fits trees to their schemas for Terraform, whose users write `replicas = "3"` and read fields
//! that are not set.

use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node, Value, json};

use crate::definitions::Type;
use crate::schema::{Others, Schema, Shape};
use crate::{Catalog, embedded};

impl Catalog {
    /// Whether objects of a kind are in a namespace. `None` for a kind that is not here.
    pub fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        self.kind(api_version, kind).map(|kind| kind.namespaced)
    }

    /// The names of a kind's top-level fields.
    pub fn fields_of(&self, api_version: &str, kind: &str) -> Vec<&str> {
        self.kind(api_version, kind)
            .iter()
            .flat_map(|kind| kind.root.children())
            .map(|(name, _)| name)
            .collect()
    }

    /// The object with each scalar in the type that its schema wants, where it can be read as that
    /// type. Nulls are dropped, but for those in free-form data, where they may mean something.
    pub fn coerced(&self, object: &Object) -> Object {
        self.fitted(object, coerce)
    }

    /// The object with each field that its schema names. One that it lacks is null, or a map of
    /// such fields.
    pub fn padded(&self, object: &Object) -> Object {
        self.fitted(object, |node, expected| pad(node, expected, &[]))
    }

    fn fitted(&self, object: &Object, fit: fn(&mut Node, Option<Type>)) -> Object {
        let mut root = object.root.clone();
        fit(
            &mut root,
            self.kind(object.api_version(), object.kind())
                .map(|kind| kind.root),
        );
        // No CRD describes its objects' metadata.
        root.get_mut("metadata")
            .into_iter()
            .for_each(|metadata| fit(metadata, embedded::object_meta()));
        Object::new(root)
    }
}

fn coerce(node: &mut Node, expected: Option<Type>) {
    let is_open = expected
        .is_some_and(|parent| parent.keeps_unknown || matches!(parent.others, Others::Allowed));
    if let Some(map) = node.as_map_mut() {
        map.retain(|key, value| {
            let child = expected.and_then(|parent| parent.child(&key.name));
            if is_open && child.is_none() {
                return true;
            }
            coerce(value, child);
            !value.is_null()
        });
    } else if let Some(items) = node.as_list_mut() {
        let item_type = expected.and_then(Type::item);
        if is_open && item_type.is_none() {
            return;
        }
        let takes_null =
            item_type.is_none_or(|item| item.shape == Shape::Any || item.is_nullable());
        items.retain(|item| takes_null || !item.is_null());
        items.iter_mut().for_each(|item| coerce(item, item_type));
    } else if let Some(value) = expected.and_then(|it| converted(node, it.shape)) {
        node.value = value;
    }
}

fn converted(scalar: &Node, wanted: Shape) -> Option<Value> {
    match (&scalar.value, wanted) {
        (Value::Str(text), Shape::Boolean | Shape::SchemaOrBoolean) => match &**text {
            "true" | "True" | "TRUE" | "t" | "T" | "1" => Some(true.into()),
            "false" | "False" | "FALSE" | "f" | "F" | "0" => Some(false.into()),
            _ => None,
        },
        (Value::Str(text), Shape::IntOrString) => text.parse().ok().map(Value::Int),
        (Value::Str(text), Shape::Integer | Shape::Number) => {
            let float = || {
                text.parse()
                    .ok()
                    .filter(|number: &f64| number.is_finite())
                    .map(Value::Float)
            };
            text.parse().ok().map(Value::Int).or_else(float)
        }
        (Value::Int(_) | Value::Bool(_), Shape::String) => Some(json::to_string(scalar).into()),
        (Value::Float(number), Shape::String | Shape::IntOrString) => {
            Some(number.to_string().into())
        }
        _ => None,
    }
}

/// `absent` has the schemas of the absent maps around the node, since a schema may hold itself.
fn pad(node: &mut Node, expected: Option<Type>, absent: &[&Schema]) {
    let Some(expected) = expected else { return };
    let mut absent = absent.to_vec();
    if node.is_null() && expected.shape == Shape::Map && !expected.fields.is_empty() {
        if absent
            .iter()
            .any(|outer| std::ptr::eq(*outer, expected.schema()))
        {
            return;
        }
        absent.push(expected.schema());
        *node = Map::new().into();
    }
    for item in node.as_list_mut().into_iter().flatten() {
        pad(item, expected.item(), &[]);
    }
    let Some(map) = node.as_map_mut() else { return };
    expected
        .children()
        .for_each(|(name, _)| _ = map.get_or_insert(name));
    // Each of a CRD's thousands of schemas could have some forty fields.
    for (key, value) in map
        .iter_mut()
        .filter(|(key, _)| &*key.name != "openAPIV3Schema")
    {
        pad(value, expected.child(&key.name), &absent);
    }
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    fn object(text: &str) -> Object {
        Object::new(
            yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl)
                .documents
                .remove(0),
        )
    }

    #[test]
    fn scalars_take_their_schemas_type_and_nulls_go() {
        let written = "{apiVersion: v1, kind: Service, metadata: {name: a, labels: {v: 1.5, b: true}, uid: null}, spec: \
            {publishNotReadyAddresses: 'True', ports: [null, {port: '80', targetPort: '81'}, {port: x, targetPort: y1}]}}";
        let sent = "{apiVersion: v1, kind: Service, metadata: {name: a, labels: {v: '1.5', b: 'true'}}, spec: \
            {publishNotReadyAddresses: true, ports: [{port: 80, targetPort: 81}, {port: x, targetPort: y1}]}}";
        assert_eq!(
            Catalog::embedded(None).0.coerced(&object(written)),
            object(sent)
        );
    }

    #[test]
    fn data_with_no_schema_keeps_its_shape() {
        let written = object(
            "{apiVersion: a.b/v1, kind: C, metadata: {name: 7}, spec: ['1', 1, null, {a: null}]}",
        );
        let sent = object(
            "{apiVersion: a.b/v1, kind: C, metadata: {name: '7'}, spec: ['1', 1, null, {}]}",
        );
        assert_eq!(Catalog::embedded(None).0.coerced(&written), sent);
    }

    #[test]
    fn maps_gain_their_missing_fields() {
        let padded = Catalog::embedded(None).0.padded(&object(
            "{apiVersion: v1, kind: Service, spec: {ports: [{}]}}",
        ));
        assert_eq!(
            padded.root.items_at(&["spec", "ports"])[0].get("nodePort"),
            Some(&Node::NULL)
        );
        for absent in [
            &[
                "spec",
                "sessionAffinityConfig",
                "clientIP",
                "timeoutSeconds",
            ][..],
            &["spec", "selector"],
        ] {
            assert_eq!(padded.root.at(absent), Some(&Node::NULL));
        }
    }
}
