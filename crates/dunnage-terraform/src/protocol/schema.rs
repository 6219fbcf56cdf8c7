//! Schemas as the provider declares them. Each gives both its message and the type of its values.

use dunnage_syntax::Diagnostic;

use super::messages::{self, DynamicValue, IdentityData};
use crate::cty::{Type, Value};

#[derive(Default)]
pub struct Block {
    description: &'static str,
    attributes: Vec<Attribute>,
    blocks: Vec<(&'static str, Count, Block)>,
}

pub struct Attribute {
    kind: Type,
    message: messages::Attribute,
}

/// How often a nested block may be written.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    One,
    AtMostOne,
    Any,
}

pub fn required(name: &str, kind: Type, description: &str) -> Attribute {
    Attribute::new(
        name,
        kind,
        description,
        messages::Attribute {
            required: true,
            ..Default::default()
        },
    )
}

pub fn optional(name: &str, kind: Type, description: &str) -> Attribute {
    Attribute::new(
        name,
        kind,
        description,
        messages::Attribute {
            optional: true,
            ..Default::default()
        },
    )
}

pub fn computed(name: &str, kind: Type, description: &str) -> Attribute {
    Attribute::new(
        name,
        kind,
        description,
        messages::Attribute {
            computed: true,
            ..Default::default()
        },
    )
}

impl Attribute {
    fn new(name: &str, kind: Type, description: &str, flags: messages::Attribute) -> Attribute {
        let (name, description) = (name.into(), description.into());
        Attribute {
            message: messages::Attribute {
                name,
                kind: kind.to_json(),
                description,
                ..flags
            },
            kind,
        }
    }

    pub fn or_computed(mut self) -> Attribute {
        self.message.computed = true;
        self
    }

    pub fn sensitive(mut self) -> Attribute {
        self.message.sensitive = true;
        self
    }

    pub fn deprecated(mut self) -> Attribute {
        self.message.deprecated = true;
        self
    }

    pub fn write_only(mut self) -> Attribute {
        self.message.write_only = true;
        self
    }
}

impl Block {
    pub fn new(
        description: &'static str,
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> Block {
        Block {
            description,
            attributes: attributes.into_iter().collect(),
            blocks: Vec::new(),
        }
    }

    pub fn nest(mut self, name: &'static str, count: Count, block: Block) -> Block {
        self.blocks.push((name, count, block));
        self
    }

    pub fn implied_type(&self) -> Type {
        let attributes = self
            .attributes
            .iter()
            .map(|attribute| (attribute.message.name.as_str(), attribute.kind.clone()));
        let blocks = self
            .blocks
            .iter()
            .map(|(name, _, block)| (*name, Type::list(block.implied_type())));
        Type::object(attributes.chain(blocks))
    }

    /// The value of a block in which nothing is written.
    pub fn blank(&self) -> Value {
        let attributes = self.attributes.iter().map(|attribute| {
            (
                attribute.message.name.as_str(),
                Value::Null(attribute.kind.clone()),
            )
        });
        let blocks = self
            .blocks
            .iter()
            .map(|(name, _, block)| (*name, Value::List(block.implied_type(), Vec::new())));
        Value::object(attributes.chain(blocks))
    }

    pub fn decode(&self, message: Option<&DynamicValue>) -> Result<Value, Diagnostic> {
        match message {
            Some(message) if !message.msgpack.is_empty() => {
                Value::decode(&message.msgpack, &self.implied_type())
            }
            Some(message) if !message.json.is_empty() => {
                Value::from_stored(&message.json, &self.implied_type())
            }
            _ => Ok(Value::NULL),
        }
    }

    /// The names of the write-only attributes.
    pub fn write_only(&self) -> impl Iterator<Item = &str> {
        self.attributes
            .iter()
            .filter(|attribute| attribute.message.write_only)
            .map(|attribute| attribute.message.name.as_str())
    }

    /// Write-only attributes never go back.
    pub fn encode(&self, value: Value) -> DynamicValue {
        let value = self
            .write_only()
            .fold(value, |value, name| value.with(name, Value::NULL));
        DynamicValue {
            msgpack: value.encode(&self.implied_type()),
            json: Vec::new(),
        }
    }

    pub fn encode_identity(&self, value: Value) -> IdentityData {
        IdentityData {
            data: Some(self.encode(value)),
        }
    }

    pub fn to_schema(&self, version: i64) -> messages::Schema {
        messages::Schema {
            version,
            block: Some(self.to_message()),
        }
    }

    pub fn to_identity_schema(&self, version: i64) -> messages::IdentitySchema {
        let attribute = |Attribute { message, .. }: &Attribute| messages::IdentityAttribute {
            name: message.name.clone(),
            kind: message.kind.clone(),
            required_for_import: message.required,
            optional_for_import: message.optional,
        };
        messages::IdentitySchema {
            version,
            attributes: self.attributes.iter().map(attribute).collect(),
        }
    }

    fn to_message(&self) -> messages::Block {
        let nested = |(name, count, block): &(&str, Count, Block)| messages::NestedBlock {
            name: name.to_string(),
            block: Some(block.to_message()),
            nesting: messages::LIST_NESTING,
            min_items: (*count == Count::One).into(),
            max_items: (*count != Count::Any).into(),
        };
        messages::Block {
            attributes: self
                .attributes
                .iter()
                .map(|attribute| attribute.message.clone())
                .collect(),
            blocks: self.blocks.iter().map(nested).collect(),
            description: self.description.into(),
        }
    }
}
