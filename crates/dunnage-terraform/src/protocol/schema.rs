//! Schemas as the provider declares them. Each gives both its message and the type of its values.

use dunnage_syntax::Diagnostic;

use super::messages::{self, DynamicValue, IdentityData};
use crate::cty::{Type, Value};

pub struct Block {
    description: &'static str,
    attributes: Vec<Attribute>,
    blocks: Vec<(&'static str, Count, Block)>,
    /// The type of its values, which every call needs.
    kind: Type,
}

pub struct Attribute {
    kind: Type,
    message: messages::Attribute,
}

/// How often a nested block may be written, or how many objects a nested attribute holds. The
/// value is a list unless the variant says otherwise.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    One,
    AtMostOne,
    Any,
    /// The value is one object, or null.
    Single,
    /// The value is a set.
    Set,
}

impl Count {
    fn of(self, member: Type) -> Type {
        match self {
            Count::One | Count::AtMostOne | Count::Any => Type::list(member),
            Count::Single => member,
            Count::Set => Type::Set(Box::new(member)),
        }
    }

    fn none_of(self, member: Type) -> Value {
        match self {
            Count::One | Count::AtMostOne | Count::Any => Value::List(member, Vec::new()),
            Count::Single => Value::Null(member),
            Count::Set => Value::Set(member, Vec::new()),
        }
    }

    fn nesting(self) -> i32 {
        match self {
            Count::One | Count::AtMostOne | Count::Any => messages::LIST_NESTING,
            Count::Single => messages::SINGLE_NESTING,
            Count::Set => messages::SET_NESTING,
        }
    }
}

/// An optional attribute that holds objects, whose own attributes may be optional or sensitive.
pub fn nested(name: &str, count: Count, members: Block) -> Attribute {
    let mut attribute = optional(name, count.of(members.implied_type()), members.description);
    attribute.message.kind.clear();
    attribute.message.nested = Some(messages::NestedAttributes {
        attributes: members.to_message().attributes,
        nesting: count.nesting(),
    });
    attribute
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

    pub fn only_computed(mut self) -> Attribute {
        self.message.optional = false;
        self.or_computed()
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
        for member in self
            .message
            .nested
            .iter_mut()
            .flat_map(|nested| &mut nested.attributes)
        {
            member.write_only = true;
        }
        self
    }
}

impl Default for Block {
    fn default() -> Block {
        Block::new("", [])
    }
}

impl Block {
    pub fn new(
        description: &'static str,
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> Block {
        let empty = Block {
            description,
            attributes: Vec::new(),
            blocks: Vec::new(),
            kind: Type::object([]),
        };
        empty.and(attributes)
    }

    pub fn and(mut self, attributes: impl IntoIterator<Item = Attribute>) -> Block {
        for attribute in attributes {
            self.declare(&attribute.message.name, attribute.kind.clone());
            self.attributes.push(attribute);
        }
        self
    }

    pub fn nest(mut self, name: &'static str, count: Count, block: Block) -> Block {
        self.declare(name, count.of(block.implied_type()));
        self.blocks.push((name, count, block));
        self
    }

    fn declare(&mut self, name: &str, kind: Type) {
        if let Type::Object(members) = &mut self.kind {
            members.insert(name.into(), kind);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty() && self.blocks.is_empty()
    }

    pub fn implied_type(&self) -> Type {
        self.kind.clone()
    }

    /// Reads a value as a state file holds it.
    pub fn open(&self, stored: &[u8]) -> Result<Value, Diagnostic> {
        Value::from_stored(stored, &self.kind)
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
            .map(|(name, count, block)| (*name, count.none_of(block.implied_type())));
        Value::object(attributes.chain(blocks))
    }

    pub fn decode(&self, message: Option<&DynamicValue>) -> Result<Value, Diagnostic> {
        match message {
            Some(message) if !message.msgpack.is_empty() => {
                Value::decode(&message.msgpack, &self.kind)
            }
            Some(message) if !message.json.is_empty() => self.open(&message.json),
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
            msgpack: value.encode(&self.kind),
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
            nesting: count.nesting(),
            min_items: (*count == Count::One).into(),
            max_items: matches!(count, Count::One | Count::AtMostOne).into(),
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
