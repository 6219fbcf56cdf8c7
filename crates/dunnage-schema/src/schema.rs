//! An OpenAPI schema, reduced to what a walk needs at every step.

use std::sync::Arc;

use dunnage_syntax::{Node, Value};

#[derive(Default)]
pub(crate) struct Schema {
    /// The schema as written. Constraints are read from it when a value meets them.
    pub keywords: Node,
    /// The definition that this stands for. Only a [`Type`](crate::definitions::Type) follows it.
    pub reference: Option<usize>,
    pub shape: Shape,
    /// Sorted by name.
    pub fields: Vec<(Arc<str>, Schema)>,
    pub others: Others,
    pub items: Option<Box<Schema>>,
    /// The members of `allOf`, `anyOf`, `oneOf` and `not`, each with its keyword.
    pub branches: Vec<(&'static str, Vec<Schema>)>,
    pub keeps_unknown: bool,
    /// Whether it has an `apiVersion`, a `kind` and `metadata` without saying so.
    pub is_resource: bool,
    /// Whether there are CEL rules here or below.
    pub has_rules: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    #[default]
    Any,
    Boolean,
    Integer,
    Number,
    String,
    IntOrString,
    Quantity,
    List,
    Map,
    /// The unions in a CRD's own schema.
    SchemaOrBoolean,
    SchemaOrSchemas,
    SchemaOrNames,
}

/// What `additionalProperties` says.
#[derive(Default)]
pub(crate) enum Others {
    #[default]
    Unsaid,
    Refused,
    Allowed,
    Like(Box<Schema>),
}

impl Schema {
    /// `find` gives the index of the definition that a `$ref` names. What is malformed constrains
    /// nothing.
    pub(crate) fn decode(node: &Node, find: &dyn Fn(&str) -> Option<usize>) -> Schema {
        let mut schema = Schema {
            keywords: node.clone(),
            ..Schema::default()
        };
        let is_true = |value: &Node| value.as_bool() == Some(true);
        let mut is_int_or_string = false;
        for (keyword, value) in node.entries() {
            match &*keyword.name {
                "$ref" => schema.reference = value.as_str().and_then(find),
                "type" => schema.shape = value.as_str().and_then(Shape::named).unwrap_or_default(),
                "properties" => {
                    let fields = value.entries().iter();
                    schema.fields = fields
                        .map(|(key, field)| (key.name.clone(), Schema::decode(field, find)))
                        .collect();
                    schema
                        .fields
                        .sort_unstable_by(|left, right| left.0.cmp(&right.0));
                }
                "additionalProperties" => {
                    schema.others = match value.value {
                        Value::Null => Others::Unsaid,
                        Value::Bool(false) => Others::Refused,
                        Value::Map(_) => Others::Like(Box::new(Schema::decode(value, find))),
                        _ => Others::Allowed,
                    }
                }
                "items" if value.as_map().is_some() => {
                    schema.items = Some(Box::new(Schema::decode(value, find)))
                }
                "not" if value.as_map().is_some() => schema
                    .branches
                    .push(("not", vec![Schema::decode(value, find)])),
                "x-kubernetes-preserve-unknown-fields" => schema.keeps_unknown = is_true(value),
                "x-kubernetes-embedded-resource" => schema.is_resource = is_true(value),
                "x-kubernetes-int-or-string" => is_int_or_string = is_true(value),
                other => {
                    let junctor = ["allOf", "anyOf", "oneOf"]
                        .into_iter()
                        .find(|junctor| *junctor == other);
                    if let Some(junctor) = junctor.filter(|_| !value.items().is_empty()) {
                        schema.branches.push((
                            junctor,
                            value
                                .items()
                                .iter()
                                .map(|it| Schema::decode(it, find))
                                .collect(),
                        ));
                    }
                }
            }
        }
        let mut children = schema
            .fields
            .iter()
            .map(|(_, it)| it)
            .chain(schema.values())
            .chain(schema.items.as_deref());
        schema.has_rules =
            children.any(|child| child.has_rules) || node.get("x-kubernetes-validations").is_some();
        if is_int_or_string {
            schema.shape = Shape::IntOrString;
        }
        schema
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Schema> {
        let index = self
            .fields
            .binary_search_by(|(field, _)| (**field).cmp(name))
            .ok()?;
        Some(&self.fields[index].1)
    }

    pub(crate) fn values(&self) -> Option<&Schema> {
        if let Others::Like(values) = &self.others {
            Some(values)
        } else {
            None
        }
    }

    /// The schema of the entry with this key, whether it is a declared field or not.
    pub(crate) fn entry(&self, name: &str) -> Option<&Schema> {
        self.field(name).or(self.values())
    }

    /// Whether each CEL rule here and below is in the same place in `other`.
    pub(crate) fn has_rules_of(&self, other: &Schema) -> bool {
        let fields = self
            .fields
            .iter()
            .map(|(name, field)| (Some(field), other.field(name)));
        let mut pairs = fields.chain([
            (self.values(), other.values()),
            (self.items.as_deref(), other.items.as_deref()),
        ]);
        self.keyword("x-kubernetes-validations") == other.keyword("x-kubernetes-validations")
            && pairs.all(|(ours, theirs)| {
                ours.is_none_or(|ours| {
                    !ours.has_rules || theirs.is_some_and(|it| ours.has_rules_of(it))
                })
            })
    }

    pub(crate) fn keyword(&self, name: &str) -> Option<&Node> {
        self.keywords.get(name).filter(|value| !value.is_null())
    }

    pub(crate) fn format(&self) -> &str {
        self.keywords.str_at(&["format"]).unwrap_or_default()
    }

    pub(crate) fn list_type(&self) -> &str {
        self.keywords
            .str_at(&["x-kubernetes-list-type"])
            .unwrap_or("atomic")
    }

    pub(crate) fn is_nullable(&self) -> bool {
        self.keyword("nullable").and_then(Node::as_bool) == Some(true)
    }

    /// The strings in a keyword's list.
    pub(crate) fn names(&self, keyword: &str) -> impl Iterator<Item = &str> + Clone + use<'_> {
        self.keywords
            .items_at(&[keyword])
            .iter()
            .filter_map(Node::as_str)
    }
}

impl Shape {
    pub(crate) fn named(name: &str) -> Option<Shape> {
        Some(match name {
            "boolean" => Shape::Boolean,
            "integer" => Shape::Integer,
            "number" => Shape::Number,
            "string" => Shape::String,
            "array" => Shape::List,
            "object" => Shape::Map,
            _ => return None,
        })
    }

    /// The shape of a built-in definition that OpenAPI cannot describe.
    pub(crate) fn of_definition(name: &str) -> Option<Shape> {
        Some(match name {
            "api.resource.Quantity" => Shape::Quantity,
            "util.intstr.IntOrString" => Shape::IntOrString,
            "pkg.runtime.RawExtension" | "meta.v1.FieldsV1" => Shape::Any,
            "apiextensions.v1.JSONSchemaPropsOrBool" => Shape::SchemaOrBoolean,
            "apiextensions.v1.JSONSchemaPropsOrArray" => Shape::SchemaOrSchemas,
            "apiextensions.v1.JSONSchemaPropsOrStringArray" => Shape::SchemaOrNames,
            _ => return None,
        })
    }

    /// Null and unknown values fit every shape.
    pub(crate) fn fits(self, value: &Value) -> bool {
        use Shape::*;
        match value {
            _ if self == Any => true,
            Value::Null | Value::Unknown => true,
            Value::Bool(_) => matches!(self, Boolean | SchemaOrBoolean),
            Value::Int(_) => matches!(self, Integer | Number | IntOrString | Quantity),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 2_f64.powi(63) => {
                self.fits(&Value::Int(0))
            }
            Value::Float(_) => matches!(self, Number | Quantity),
            Value::Str(_) => matches!(self, String | IntOrString | Quantity),
            Value::List(_) => matches!(self, List | SchemaOrSchemas | SchemaOrNames),
            Value::Map(_) => matches!(
                self,
                Map | SchemaOrBoolean | SchemaOrSchemas | SchemaOrNames
            ),
        }
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Shape::Any => "any value",
            Shape::Boolean => "a boolean",
            Shape::Integer => "an integer",
            Shape::Number => "a number",
            Shape::String => "a string",
            Shape::IntOrString => "an integer or a string",
            Shape::Quantity => "a quantity",
            Shape::List => "a list",
            Shape::Map => "a map",
            Shape::SchemaOrBoolean => "a schema or a boolean",
            Shape::SchemaOrSchemas => "a schema",
            Shape::SchemaOrNames => "a schema or a list of names",
        }
    }
}
