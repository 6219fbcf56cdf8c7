//! The parts that calls are made of.

use prost::Message;

pub const ERROR: i32 = 1;
pub const WARNING: i32 = 2;
pub const SINGLE_NESTING: i32 = 1;
pub const LIST_NESTING: i32 = 2;
pub const SET_NESTING: i32 = 3;

#[derive(Clone, PartialEq, Message)]
pub struct Empty {}

#[derive(Clone, PartialEq, Message)]
pub struct DynamicValue {
    #[prost(bytes, tag = 1)]
    pub msgpack: Vec<u8>,
    #[prost(bytes, tag = 2)]
    pub json: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RawState {
    #[prost(bytes, tag = 1)]
    pub json: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentityData {
    #[prost(message, optional, tag = 1)]
    pub data: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Diagnostic {
    #[prost(int32, tag = 1)]
    pub severity: i32,
    #[prost(string, tag = 2)]
    pub summary: String,
    #[prost(string, tag = 3)]
    pub detail: String,
    #[prost(message, optional, tag = 4)]
    pub attribute: Option<AttributePath>,
}

#[derive(Clone, PartialEq, Message)]
pub struct AttributePath {
    #[prost(message, repeated, tag = 1)]
    pub steps: Vec<PathStep>,
}

/// Just one of these is set.
#[derive(Clone, PartialEq, Message)]
pub struct PathStep {
    #[prost(string, optional, tag = 1)]
    pub attribute: Option<String>,
    #[prost(string, optional, tag = 2)]
    pub key: Option<String>,
    #[prost(int64, optional, tag = 3)]
    pub index: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Schema {
    #[prost(int64, tag = 1)]
    pub version: i64,
    #[prost(message, optional, tag = 2)]
    pub block: Option<Block>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Block {
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = 3)]
    pub blocks: Vec<NestedBlock>,
    #[prost(string, tag = 4)]
    pub description: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(bytes, tag = 2)]
    pub kind: Vec<u8>,
    #[prost(string, tag = 3)]
    pub description: String,
    #[prost(bool, tag = 4)]
    pub required: bool,
    #[prost(bool, tag = 5)]
    pub optional: bool,
    #[prost(bool, tag = 6)]
    pub computed: bool,
    #[prost(bool, tag = 7)]
    pub sensitive: bool,
    #[prost(bool, tag = 9)]
    pub deprecated: bool,
    /// It takes the place of `kind`.
    #[prost(message, optional, tag = 10)]
    pub nested: Option<NestedAttributes>,
    #[prost(bool, tag = 11)]
    pub write_only: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct NestedAttributes {
    #[prost(message, repeated, tag = 1)]
    pub attributes: Vec<Attribute>,
    #[prost(int32, tag = 3)]
    pub nesting: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct NestedBlock {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, optional, tag = 2)]
    pub block: Option<Block>,
    #[prost(int32, tag = 3)]
    pub nesting: i32,
    #[prost(int64, tag = 4)]
    pub min_items: i64,
    #[prost(int64, tag = 5)]
    pub max_items: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentitySchema {
    #[prost(int64, tag = 1)]
    pub version: i64,
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<IdentityAttribute>,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentityAttribute {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(bytes, tag = 2)]
    pub kind: Vec<u8>,
    #[prost(bool, tag = 3)]
    pub required_for_import: bool,
    #[prost(bool, tag = 4)]
    pub optional_for_import: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Function {
    #[prost(message, repeated, tag = 1)]
    pub parameters: Vec<Parameter>,
    #[prost(message, optional, tag = 3)]
    pub result: Option<FunctionResult>,
    #[prost(string, tag = 4)]
    pub summary: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Parameter {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(bytes, tag = 2)]
    pub kind: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FunctionResult {
    #[prost(bytes, tag = 1)]
    pub kind: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FunctionError {
    #[prost(string, tag = 1)]
    pub text: String,
    #[prost(int64, optional, tag = 2)]
    pub argument: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Capabilities {
    #[prost(bool, tag = 1)]
    pub plan_destroy: bool,
    #[prost(bool, tag = 2)]
    pub get_provider_schema_optional: bool,
    #[prost(bool, tag = 3)]
    pub move_resource_state: bool,
}
