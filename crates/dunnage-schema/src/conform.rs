//! Fits trees to their schemas for Terraform, whose users write `replicas = "3"` and read fields
//! that are not set.

use dunnage_manifest::Object;
use dunnage_syntax::{Node, Value, json};

use crate::definitions::Type;
use crate::schema::Shape;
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
    /// type. Nulls are dropped, but for those in a list that may hold anything.
    pub fn coerced(&self, object: &Object) -> Object {
        self.fitted(object, coerce)
    }

    /// The object with a null for each field that a map's schema names and the map lacks.
    pub fn padded(&self, object: &Object) -> Object {
        self.fitted(object, pad)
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
    if let Some(map) = node.as_map_mut() {
        map.retain(|key, value| {
            coerce(value, expected.and_then(|it| it.child(&key.name)));
            !value.is_null()
        });
    } else if let Some(items) = node.as_list_mut() {
        let item_type = expected
            .and_then(Type::item)
            .filter(|it| it.shape != Shape::Any);
        items.retain(|item| !item.is_null() || item_type.is_none_or(|it| it.is_nullable()));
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

fn pad(node: &mut Node, expected: Option<Type>) {
    let Some(expected) = expected else { return };
    node.as_list_mut()
        .into_iter()
        .flatten()
        .for_each(|item| pad(item, expected.item()));
    let Some(map) = node.as_map_mut() else { return };
    // Each of a CRD's thousands of schemas could have some forty fields.
    for (key, value) in map
        .iter_mut()
        .filter(|(key, _)| &*key.name != "openAPIV3Schema")
    {
        pad(value, expected.child(&key.name));
    }
    expected
        .children()
        .for_each(|(name, _)| _ = map.get_or_insert(name));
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
    fn maps_that_are_there_gain_their_missing_fields() {
        let padded = Catalog::embedded(None).0.padded(&object(
            "{apiVersion: v1, kind: Service, spec: {ports: [{}]}}",
        ));
        assert_eq!(
            padded.root.items_at(&["spec", "ports"])[0].get("nodePort"),
            Some(&Node::NULL)
        );
        assert_eq!(padded.root.get("status"), Some(&Node::NULL));
    }
}
