//! Requests and responses. Calls whose fields are numbered alike share a message.

use std::collections::BTreeMap;

use prost::Message;

use super::messages::{
    AttributePath, Capabilities, Diagnostic, DynamicValue, Function, FunctionError, IdentityData,
    IdentitySchema, RawState, Schema,
};

#[derive(Clone, PartialEq, Message)]
pub struct SchemaResponse {
    #[prost(message, optional, tag = 1)]
    pub provider: Option<Schema>,
    #[prost(btree_map = "string, message", tag = 2)]
    pub resources: BTreeMap<String, Schema>,
    #[prost(btree_map = "string, message", tag = 3)]
    pub data_sources: BTreeMap<String, Schema>,
    #[prost(message, optional, tag = 6)]
    pub capabilities: Option<Capabilities>,
    #[prost(btree_map = "string, message", tag = 7)]
    pub functions: BTreeMap<String, Function>,
    #[prost(btree_map = "string, message", tag = 8)]
    pub ephemeral_resources: BTreeMap<String, Schema>,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentitySchemasResponse {
    #[prost(btree_map = "string, message", tag = 1)]
    pub schemas: BTreeMap<String, IdentitySchema>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FunctionsResponse {
    #[prost(btree_map = "string, message", tag = 1)]
    pub functions: BTreeMap<String, Function>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ConfigureRequest {
    #[prost(message, optional, tag = 2)]
    pub config: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValidateRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, optional, tag = 2)]
    pub config: Option<DynamicValue>,
    #[prost(message, optional, tag = 3)]
    pub capabilities: Option<ClientCapabilities>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ClientCapabilities {
    #[prost(bool, tag = 2)]
    pub write_only_attributes_allowed: bool,
}

/// Validates or reads a data source.
#[derive(Clone, PartialEq, Message)]
pub struct ConfigRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, optional, tag = 2)]
    pub config: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct DiagnosticsResponse {
    #[prost(message, repeated, tag = 1)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OpenResponse {
    #[prost(message, repeated, tag = 1)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(message, optional, tag = 3)]
    pub result: Option<DynamicValue>,
}

/// Upgrades a state or an identity.
#[derive(Clone, PartialEq, Message)]
pub struct UpgradeRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(int64, tag = 2)]
    pub version: i64,
    #[prost(message, optional, tag = 3)]
    pub stored: Option<RawState>,
}

/// Answers an upgrade of a state, or a read of a data source.
#[derive(Clone, PartialEq, Message)]
pub struct StateResponse {
    #[prost(message, optional, tag = 1)]
    pub state: Option<DynamicValue>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UpgradeIdentityResponse {
    #[prost(message, optional, tag = 1)]
    pub identity: Option<IdentityData>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, optional, tag = 2)]
    pub state: Option<DynamicValue>,
    #[prost(bytes, tag = 3)]
    pub private: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadResponse {
    #[prost(message, optional, tag = 1)]
    pub state: Option<DynamicValue>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bytes, tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = 5)]
    pub identity: Option<IdentityData>,
}

/// Plans or applies. For a plan, `next` is Terraform's proposal; for an apply, it is the plan.
#[derive(Clone, PartialEq, Message)]
pub struct ChangeRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, optional, tag = 2)]
    pub prior: Option<DynamicValue>,
    #[prost(message, optional, tag = 3)]
    pub next: Option<DynamicValue>,
    #[prost(message, optional, tag = 4)]
    pub config: Option<DynamicValue>,
    #[prost(bytes, tag = 5)]
    pub private: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PlanResponse {
    #[prost(message, optional, tag = 1)]
    pub state: Option<DynamicValue>,
    #[prost(message, repeated, tag = 2)]
    pub requires_replace: Vec<AttributePath>,
    #[prost(bytes, tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = 4)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bool, tag = 5)]
    pub legacy_type_system: bool,
    #[prost(message, optional, tag = 7)]
    pub identity: Option<IdentityData>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ApplyResponse {
    #[prost(message, optional, tag = 1)]
    pub state: Option<DynamicValue>,
    #[prost(bytes, tag = 2)]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = 3)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bool, tag = 4)]
    pub legacy_type_system: bool,
    #[prost(message, optional, tag = 5)]
    pub identity: Option<IdentityData>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(string, tag = 2)]
    pub id: String,
    #[prost(message, optional, tag = 4)]
    pub identity: Option<IdentityData>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportResponse {
    #[prost(message, repeated, tag = 1)]
    pub resources: Vec<ImportedResource>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportedResource {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, optional, tag = 2)]
    pub state: Option<DynamicValue>,
    #[prost(bytes, tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = 4)]
    pub identity: Option<IdentityData>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MoveRequest {
    #[prost(string, tag = 2)]
    pub source_type_name: String,
    #[prost(int64, tag = 3)]
    pub source_version: i64,
    #[prost(message, optional, tag = 4)]
    pub source_state: Option<RawState>,
    #[prost(string, tag = 5)]
    pub target_type_name: String,
    #[prost(bytes, tag = 6)]
    pub source_private: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MoveResponse {
    #[prost(message, optional, tag = 1)]
    pub state: Option<DynamicValue>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bytes, tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = 4)]
    pub identity: Option<IdentityData>,
}

#[derive(Clone, PartialEq, Message)]
pub struct CallRequest {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, repeated, tag = 2)]
    pub arguments: Vec<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct CallResponse {
    #[prost(message, optional, tag = 1)]
    pub result: Option<DynamicValue>,
    #[prost(message, optional, tag = 2)]
    pub error: Option<FunctionError>,
}
