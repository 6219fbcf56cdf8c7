//! The fields of Pulumi's `provider.proto` and `engine.proto` that are used here.

use std::collections::BTreeMap;

use prost::{Enumeration, Message, Oneof};

#[derive(Clone, PartialEq, Message)]
pub struct Struct {
    #[prost(btree_map = "string, message", tag = "1")]
    pub fields: BTreeMap<String, Value>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Value {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6")]
    pub kind: Option<Kind>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Kind {
    #[prost(int32, tag = "1")]
    Null(i32),
    #[prost(double, tag = "2")]
    Number(f64),
    #[prost(string, tag = "3")]
    Text(String),
    #[prost(bool, tag = "4")]
    Bool(bool),
    #[prost(message, tag = "5")]
    Struct(Struct),
    #[prost(message, tag = "6")]
    List(List),
}

#[derive(Clone, PartialEq, Message)]
pub struct List {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<Value>,
}

/// `PluginInfo` and `GetSchemaResponse`.
#[derive(Message)]
pub struct Text {
    #[prost(string, tag = "1")]
    pub text: String,
}

#[derive(Message)]
pub struct ConfigureRequest {
    #[prost(message, optional, tag = "2")]
    pub args: Option<Struct>,
}

#[derive(Message)]
pub struct ConfigureResponse {
    #[prost(bool, tag = "1")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "2")]
    pub supports_preview: bool,
    #[prost(bool, tag = "5")]
    pub supports_autonaming_configuration: bool,
}

#[derive(Message)]
pub struct InvokeRequest {
    #[prost(string, tag = "1")]
    pub token: String,
    #[prost(message, optional, tag = "2")]
    pub args: Option<Struct>,
}

/// `InvokeResponse` and `UpdateResponse`.
#[derive(Message)]
pub struct Returned {
    #[prost(message, optional, tag = "1")]
    pub properties: Option<Struct>,
}

#[derive(Message)]
pub struct CheckRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(message, optional, tag = "2")]
    pub olds: Option<Struct>,
    #[prost(message, optional, tag = "3")]
    pub news: Option<Struct>,
    #[prost(bytes, tag = "5")]
    pub random_seed: Vec<u8>,
    #[prost(message, optional, tag = "8")]
    pub autonaming: Option<Autonaming>,
}

#[derive(Message)]
pub struct Autonaming {
    #[prost(string, tag = "1")]
    pub proposed_name: String,
    #[prost(enumeration = "AutonamingMode", tag = "2")]
    pub mode: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum AutonamingMode {
    Propose = 0,
    Enforce = 1,
    Disable = 2,
}

#[derive(Message)]
pub struct CheckResponse {
    #[prost(message, optional, tag = "1")]
    pub inputs: Option<Struct>,
    #[prost(message, repeated, tag = "2")]
    pub failures: Vec<CheckFailure>,
}

#[derive(Message)]
pub struct CheckFailure {
    #[prost(string, tag = "2")]
    pub reason: String,
}

#[derive(Message)]
pub struct DiffRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub state: Option<Struct>,
    #[prost(message, optional, tag = "4")]
    pub news: Option<Struct>,
    #[prost(string, repeated, tag = "5")]
    pub ignore_changes: Vec<String>,
    #[prost(message, optional, tag = "6")]
    pub old_inputs: Option<Struct>,
}

#[derive(Message)]
pub struct DiffResponse {
    #[prost(string, repeated, tag = "1")]
    pub replaces: Vec<String>,
    #[prost(bool, tag = "3")]
    pub delete_before_replace: bool,
    #[prost(enumeration = "Changes", tag = "4")]
    pub changes: i32,
    #[prost(string, repeated, tag = "5")]
    pub diffs: Vec<String>,
    #[prost(btree_map = "string, message", tag = "6")]
    pub detailed_diff: BTreeMap<String, PropertyDiff>,
    #[prost(bool, tag = "7")]
    pub has_detailed_diff: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum Changes {
    /// Leaves it to Pulumi to compare the inputs.
    Unknown = 0,
    None = 1,
    Some = 2,
}

#[derive(PartialEq, Message)]
pub struct PropertyDiff {
    /// A [`Change`], plus one if it calls for a replacement.
    #[prost(int32, tag = "1")]
    pub kind: i32,
    #[prost(bool, tag = "2")]
    pub input_diff: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Add = 0,
    Delete = 2,
    Update = 4,
}

#[derive(Message)]
pub struct CreateRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(message, optional, tag = "2")]
    pub inputs: Option<Struct>,
    #[prost(double, tag = "3")]
    pub timeout: f64,
    #[prost(bool, tag = "4")]
    pub preview: bool,
}

/// `CreateResponse`, and with `inputs`, `ReadResponse`.
#[derive(Message)]
pub struct Found {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "2")]
    pub state: Option<Struct>,
    #[prost(message, optional, tag = "3")]
    pub inputs: Option<Struct>,
}

#[derive(Message)]
pub struct ReadRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub state: Option<Struct>,
    #[prost(message, optional, tag = "4")]
    pub inputs: Option<Struct>,
}

#[derive(Message)]
pub struct UpdateRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub state: Option<Struct>,
    #[prost(message, optional, tag = "4")]
    pub news: Option<Struct>,
    #[prost(double, tag = "5")]
    pub timeout: f64,
    #[prost(string, repeated, tag = "6")]
    pub ignore_changes: Vec<String>,
    #[prost(bool, tag = "7")]
    pub preview: bool,
    #[prost(message, optional, tag = "8")]
    pub old_inputs: Option<Struct>,
}

#[derive(Message)]
pub struct DeleteRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub state: Option<Struct>,
    #[prost(double, tag = "4")]
    pub timeout: f64,
    #[prost(message, optional, tag = "5")]
    pub old_inputs: Option<Struct>,
}

/// `ErrorResourceInitFailed`: the resource exists, though the call failed.
#[derive(Message)]
pub struct InitFailed {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "2")]
    pub state: Option<Struct>,
    #[prost(string, repeated, tag = "3")]
    pub reasons: Vec<String>,
}

/// `google.rpc.Status`, with one detail.
#[derive(Message)]
pub struct DetailedStatus {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(message, optional, tag = "3")]
    pub detail: Option<Any>,
}

#[derive(Message)]
pub struct Any {
    #[prost(string, tag = "1")]
    pub type_url: String,
    #[prost(bytes, tag = "2")]
    pub value: Vec<u8>,
}

#[derive(Message)]
pub struct LogRequest {
    #[prost(enumeration = "LogSeverity", tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(string, tag = "3")]
    pub urn: String,
    #[prost(bool, tag = "5")]
    pub ephemeral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum LogSeverity {
    Debug = 0,
    Info = 1,
    Warning = 2,
}
