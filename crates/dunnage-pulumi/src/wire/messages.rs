//! Pulumi's messages, which are under the Apache License 2.0. `python3 -m dev generate` generates
//! this file.

#![allow(dead_code, clippy::enum_variant_names)]

use std::collections::BTreeMap;

use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub struct Alias {
    #[prost(oneof = "alias::Alias", tags = "1, 2")]
    pub alias: Option<alias::Alias>,
}

pub mod alias {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, PartialEq, Message)]
    pub struct Spec {
        #[prost(string, tag = "1")]
        pub name: String,
        #[prost(string, tag = "2")]
        pub r#type: String,
        #[prost(string, tag = "3")]
        pub stack: String,
        #[prost(string, tag = "4")]
        pub project: String,
        #[prost(oneof = "alias::spec::Parent", tags = "5, 6")]
        pub parent: Option<alias::spec::Parent>,
    }

    pub mod spec {
        #[allow(unused_imports)]
        use super::*;

        #[derive(Clone, PartialEq, prost::Oneof)]
        pub enum Parent {
            #[prost(string, tag = "5")]
            ParentUrn(String),
            #[prost(bool, tag = "6")]
            NoParent(bool),
        }
    }

    #[derive(Clone, PartialEq, prost::Oneof)]
    pub enum Alias {
        #[prost(string, tag = "1")]
        Urn(String),
        #[prost(message, tag = "2")]
        Spec(alias::Spec),
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Any {
    #[prost(string, tag = "1")]
    pub type_url: String,
    #[prost(bytes, tag = "2")]
    pub value: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Callback {
    #[prost(string, tag = "1")]
    pub target: String,
    #[prost(string, tag = "2")]
    pub token: String,
    #[prost(bool, tag = "3")]
    pub accepts_byte_string: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct CheckFailure {
    #[prost(string, tag = "1")]
    pub property: String,
    #[prost(string, tag = "2")]
    pub reason: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct CheckRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(message, optional, tag = "2")]
    pub olds: Option<Struct>,
    #[prost(message, optional, tag = "3")]
    pub news: Option<Struct>,
    #[prost(bytes, tag = "5")]
    pub random_seed: Vec<u8>,
    #[prost(string, tag = "6")]
    pub name: String,
    #[prost(string, tag = "7")]
    pub r#type: String,
    #[prost(message, optional, tag = "8")]
    pub autonaming: Option<check_request::AutonamingOptions>,
    #[prost(message, optional, tag = "9")]
    pub old_outputs: Option<Struct>,
}

pub mod check_request {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, PartialEq, Message)]
    pub struct AutonamingOptions {
        #[prost(string, tag = "1")]
        pub proposed_name: String,
        #[prost(enumeration = "check_request::autonaming_options::Mode", tag = "2")]
        pub mode: i32,
    }

    pub mod autonaming_options {
        #[allow(unused_imports)]
        use super::*;

        #[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
        pub enum Mode {
            Propose = 0,
            Enforce = 1,
            Disable = 2,
        }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct CheckResponse {
    #[prost(message, optional, tag = "1")]
    pub inputs: Option<Struct>,
    #[prost(message, repeated, tag = "2")]
    pub failures: Vec<CheckFailure>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ConfigureRequest {
    #[prost(btree_map = "string, string", tag = "1")]
    pub variables: BTreeMap<String, String>,
    #[prost(message, optional, tag = "2")]
    pub args: Option<Struct>,
    #[prost(bool, tag = "3")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "4")]
    pub accept_resources: bool,
    #[prost(bool, tag = "5")]
    pub sends_old_inputs: bool,
    #[prost(bool, tag = "6")]
    pub sends_old_inputs_to_delete: bool,
    #[prost(string, optional, tag = "7")]
    pub id: Option<String>,
    #[prost(string, optional, tag = "8")]
    pub urn: Option<String>,
    #[prost(string, optional, tag = "9")]
    pub name: Option<String>,
    #[prost(string, optional, tag = "10")]
    pub r#type: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ConfigureResponse {
    #[prost(bool, tag = "1")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "2")]
    pub supports_preview: bool,
    #[prost(bool, tag = "3")]
    pub accept_resources: bool,
    #[prost(bool, tag = "4")]
    pub accept_outputs: bool,
    #[prost(bool, tag = "5")]
    pub supports_autonaming_configuration: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct ConstructRequest {
    #[prost(string, tag = "1")]
    pub project: String,
    #[prost(string, tag = "2")]
    pub stack: String,
    #[prost(btree_map = "string, string", tag = "3")]
    pub config: BTreeMap<String, String>,
    #[prost(bool, tag = "4")]
    pub dry_run: bool,
    #[prost(int32, tag = "5")]
    pub parallel: i32,
    #[prost(string, tag = "6")]
    pub monitor_endpoint: String,
    #[prost(string, tag = "7")]
    pub r#type: String,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(string, tag = "9")]
    pub parent: String,
    #[prost(message, optional, tag = "10")]
    pub inputs: Option<Struct>,
    #[prost(btree_map = "string, message", tag = "11")]
    pub input_dependencies: BTreeMap<String, construct_request::PropertyDependencies>,
    #[prost(btree_map = "string, string", tag = "13")]
    pub providers: BTreeMap<String, String>,
    #[prost(string, repeated, tag = "15")]
    pub dependencies: Vec<String>,
    #[prost(string, repeated, tag = "16")]
    pub config_secret_keys: Vec<String>,
    #[prost(string, tag = "17")]
    pub organization: String,
    #[prost(bool, optional, tag = "12")]
    pub protect: Option<bool>,
    #[prost(string, repeated, tag = "18")]
    pub additional_secret_outputs: Vec<String>,
    #[prost(message, optional, tag = "19")]
    pub custom_timeouts: Option<construct_request::CustomTimeouts>,
    #[prost(string, tag = "20")]
    pub deleted_with: String,
    #[prost(bool, optional, tag = "21")]
    pub delete_before_replace: Option<bool>,
    #[prost(string, repeated, tag = "22")]
    pub ignore_changes: Vec<String>,
    #[prost(string, repeated, tag = "23")]
    pub replace_on_changes: Vec<String>,
    #[prost(bool, optional, tag = "24")]
    pub retain_on_delete: Option<bool>,
    #[prost(bool, tag = "25")]
    pub accepts_output_values: bool,
    #[prost(message, optional, tag = "26")]
    pub resource_hooks: Option<construct_request::ResourceHooksBinding>,
    #[prost(string, tag = "27")]
    pub stack_trace_handle: String,
    #[prost(string, repeated, tag = "28")]
    pub replace_with: Vec<String>,
    #[prost(message, repeated, tag = "29")]
    pub aliases: Vec<Alias>,
    #[prost(message, optional, tag = "30")]
    pub replacement_trigger: Option<Value>,
}

pub mod construct_request {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, PartialEq, Message)]
    pub struct PropertyDependencies {
        #[prost(string, repeated, tag = "1")]
        pub urns: Vec<String>,
    }

    #[derive(Clone, PartialEq, Message)]
    pub struct CustomTimeouts {
        #[prost(string, tag = "1")]
        pub create: String,
        #[prost(string, tag = "2")]
        pub update: String,
        #[prost(string, tag = "3")]
        pub delete: String,
        #[prost(string, tag = "4")]
        pub read: String,
    }

    #[derive(Clone, PartialEq, Message)]
    pub struct ResourceHooksBinding {
        #[prost(string, repeated, tag = "1")]
        pub before_create: Vec<String>,
        #[prost(string, repeated, tag = "2")]
        pub after_create: Vec<String>,
        #[prost(string, repeated, tag = "3")]
        pub before_update: Vec<String>,
        #[prost(string, repeated, tag = "4")]
        pub after_update: Vec<String>,
        #[prost(string, repeated, tag = "5")]
        pub before_delete: Vec<String>,
        #[prost(string, repeated, tag = "6")]
        pub after_delete: Vec<String>,
        #[prost(string, repeated, tag = "7")]
        pub on_error: Vec<String>,
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct ConstructResponse {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(message, optional, tag = "2")]
    pub state: Option<Struct>,
    #[prost(btree_map = "string, message", tag = "3")]
    pub state_dependencies: BTreeMap<String, construct_response::PropertyDependencies>,
}

pub mod construct_response {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, PartialEq, Message)]
    pub struct PropertyDependencies {
        #[prost(string, repeated, tag = "1")]
        pub urns: Vec<String>,
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct CreateRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(message, optional, tag = "2")]
    pub properties: Option<Struct>,
    #[prost(double, tag = "3")]
    pub timeout: f64,
    #[prost(bool, tag = "4")]
    pub preview: bool,
    #[prost(string, tag = "5")]
    pub name: String,
    #[prost(string, tag = "6")]
    pub r#type: String,
    #[prost(string, tag = "7")]
    pub resource_status_address: String,
    #[prost(string, tag = "8")]
    pub resource_status_token: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct CreateResponse {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "2")]
    pub properties: Option<Struct>,
    #[prost(bool, tag = "3")]
    pub refresh_before_update: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct DeleteRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub properties: Option<Struct>,
    #[prost(double, tag = "4")]
    pub timeout: f64,
    #[prost(message, optional, tag = "5")]
    pub old_inputs: Option<Struct>,
    #[prost(string, tag = "6")]
    pub name: String,
    #[prost(string, tag = "7")]
    pub r#type: String,
    #[prost(string, tag = "8")]
    pub resource_status_address: String,
    #[prost(string, tag = "9")]
    pub resource_status_token: String,
    #[prost(message, repeated, tag = "10")]
    pub old_views: Vec<View>,
}

#[derive(Clone, PartialEq, Message)]
pub struct DiffRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub olds: Option<Struct>,
    #[prost(message, optional, tag = "4")]
    pub news: Option<Struct>,
    #[prost(string, repeated, tag = "5")]
    pub ignore_changes: Vec<String>,
    #[prost(message, optional, tag = "6")]
    pub old_inputs: Option<Struct>,
    #[prost(string, tag = "7")]
    pub name: String,
    #[prost(string, tag = "8")]
    pub r#type: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct DiffResponse {
    #[prost(string, repeated, tag = "1")]
    pub replaces: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub stables: Vec<String>,
    #[prost(bool, tag = "3")]
    pub delete_before_replace: bool,
    #[prost(enumeration = "diff_response::DiffChanges", tag = "4")]
    pub changes: i32,
    #[prost(string, repeated, tag = "5")]
    pub diffs: Vec<String>,
    #[prost(btree_map = "string, message", tag = "6")]
    pub detailed_diff: BTreeMap<String, PropertyDiff>,
    #[prost(bool, tag = "7")]
    pub has_detailed_diff: bool,
}

pub mod diff_response {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
    pub enum DiffChanges {
        DiffUnknown = 0,
        DiffNone = 1,
        DiffSome = 2,
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct ErrorResourceInitFailed {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "2")]
    pub properties: Option<Struct>,
    #[prost(string, repeated, tag = "3")]
    pub reasons: Vec<String>,
    #[prost(message, optional, tag = "4")]
    pub inputs: Option<Struct>,
    #[prost(bool, tag = "5")]
    pub refresh_before_update: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetMappingRequest {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub provider: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetMappingResponse {
    #[prost(string, tag = "1")]
    pub provider: String,
    #[prost(bytes, tag = "2")]
    pub data: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetSchemaRequest {
    #[prost(int32, tag = "1")]
    pub version: i32,
    #[prost(string, tag = "2")]
    pub subpackage_name: String,
    #[prost(string, tag = "3")]
    pub subpackage_version: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetSchemaResponse {
    #[prost(string, tag = "1")]
    pub schema: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct InvokeRequest {
    #[prost(string, tag = "1")]
    pub tok: String,
    #[prost(message, optional, tag = "2")]
    pub args: Option<Struct>,
    #[prost(bool, tag = "7")]
    pub preview: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct InvokeResponse {
    #[prost(message, optional, tag = "1")]
    pub r#return: Option<Struct>,
    #[prost(message, repeated, tag = "2")]
    pub failures: Vec<CheckFailure>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ListValue {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<Value>,
}

#[derive(Clone, PartialEq, Message)]
pub struct LogRequest {
    #[prost(enumeration = "LogSeverity", tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(string, tag = "3")]
    pub urn: String,
    #[prost(int32, tag = "4")]
    pub stream_id: i32,
    #[prost(bool, tag = "5")]
    pub ephemeral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum LogSeverity {
    Debug = 0,
    Info = 1,
    Warning = 2,
    Error = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum NullValue {
    NullValue = 0,
}

#[derive(Clone, PartialEq, Message)]
pub struct PluginInfo {
    #[prost(string, tag = "1")]
    pub version: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct PropertyDiff {
    #[prost(enumeration = "property_diff::Kind", tag = "1")]
    pub kind: i32,
    #[prost(bool, tag = "2")]
    pub input_diff: bool,
}

pub mod property_diff {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
    pub enum Kind {
        Add = 0,
        AddReplace = 1,
        Delete = 2,
        DeleteReplace = 3,
        Update = 4,
        UpdateReplace = 5,
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub properties: Option<Struct>,
    #[prost(message, optional, tag = "4")]
    pub inputs: Option<Struct>,
    #[prost(string, tag = "5")]
    pub name: String,
    #[prost(string, tag = "6")]
    pub r#type: String,
    #[prost(string, tag = "7")]
    pub resource_status_address: String,
    #[prost(string, tag = "8")]
    pub resource_status_token: String,
    #[prost(message, repeated, tag = "9")]
    pub old_views: Vec<View>,
    #[prost(double, tag = "10")]
    pub timeout: f64,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadResponse {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "2")]
    pub properties: Option<Struct>,
    #[prost(message, optional, tag = "3")]
    pub inputs: Option<Struct>,
    #[prost(bool, tag = "4")]
    pub refresh_before_update: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct RegisterResourceOutputsRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(message, optional, tag = "2")]
    pub outputs: Option<Struct>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RegisterResourceRequest {
    #[prost(string, tag = "1")]
    pub r#type: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub parent: String,
    #[prost(bool, tag = "4")]
    pub custom: bool,
    #[prost(message, optional, tag = "5")]
    pub object: Option<Struct>,
    #[prost(bool, optional, tag = "6")]
    pub protect: Option<bool>,
    #[prost(string, repeated, tag = "7")]
    pub dependencies: Vec<String>,
    #[prost(string, tag = "8")]
    pub provider: String,
    #[prost(btree_map = "string, message", tag = "9")]
    pub property_dependencies: BTreeMap<String, register_resource_request::PropertyDependencies>,
    #[prost(bool, tag = "10")]
    pub delete_before_replace: bool,
    #[prost(string, tag = "11")]
    pub version: String,
    #[prost(string, repeated, tag = "12")]
    pub ignore_changes: Vec<String>,
    #[prost(bool, tag = "13")]
    pub accept_secrets: bool,
    #[prost(string, repeated, tag = "14")]
    pub additional_secret_outputs: Vec<String>,
    #[prost(string, repeated, tag = "15")]
    pub alias_urns: Vec<String>,
    #[prost(string, tag = "16")]
    pub import_id: String,
    #[prost(message, optional, tag = "17")]
    pub custom_timeouts: Option<register_resource_request::CustomTimeouts>,
    #[prost(bool, tag = "18")]
    pub delete_before_replace_defined: bool,
    #[prost(bool, tag = "19")]
    pub supports_partial_values: bool,
    #[prost(bool, tag = "20")]
    pub remote: bool,
    #[prost(bool, tag = "21")]
    pub accept_resources: bool,
    #[prost(btree_map = "string, string", tag = "22")]
    pub providers: BTreeMap<String, String>,
    #[prost(string, repeated, tag = "23")]
    pub replace_on_changes: Vec<String>,
    #[prost(string, tag = "24")]
    pub plugin_download_url: String,
    #[prost(btree_map = "string, bytes", tag = "30")]
    pub plugin_checksums: BTreeMap<String, Vec<u8>>,
    #[prost(bool, optional, tag = "25")]
    pub retain_on_delete: Option<bool>,
    #[prost(message, repeated, tag = "26")]
    pub aliases: Vec<Alias>,
    #[prost(string, tag = "27")]
    pub deleted_with: String,
    #[prost(string, repeated, tag = "38")]
    pub replace_with: Vec<String>,
    #[prost(message, optional, tag = "39")]
    pub replacement_trigger: Option<Value>,
    #[prost(bool, tag = "28")]
    pub alias_specs: bool,
    #[prost(message, optional, tag = "29")]
    pub source_position: Option<SourcePosition>,
    #[prost(message, optional, tag = "35")]
    pub stack_trace: Option<StackTrace>,
    #[prost(string, tag = "36")]
    pub parent_stack_trace_handle: String,
    #[prost(message, repeated, tag = "31")]
    pub transforms: Vec<Callback>,
    #[prost(bool, tag = "32")]
    pub supports_result_reporting: bool,
    #[prost(string, tag = "33")]
    pub package_ref: String,
    #[prost(message, optional, tag = "34")]
    pub hooks: Option<register_resource_request::ResourceHooksBinding>,
    #[prost(string, repeated, tag = "37")]
    pub hide_diffs: Vec<String>,
    #[prost(btree_map = "string, string", tag = "41")]
    pub env_var_mappings: BTreeMap<String, String>,
    #[prost(string, tag = "40")]
    pub snippet_id: String,
    #[prost(bool, tag = "42")]
    pub accepts_byte_string: bool,
    #[prost(message, repeated, tag = "43")]
    pub state_migrations: Vec<Callback>,
}

pub mod register_resource_request {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, PartialEq, Message)]
    pub struct PropertyDependencies {
        #[prost(string, repeated, tag = "1")]
        pub urns: Vec<String>,
    }

    #[derive(Clone, PartialEq, Message)]
    pub struct CustomTimeouts {
        #[prost(string, tag = "1")]
        pub create: String,
        #[prost(string, tag = "2")]
        pub update: String,
        #[prost(string, tag = "3")]
        pub delete: String,
        #[prost(string, tag = "4")]
        pub read: String,
    }

    #[derive(Clone, PartialEq, Message)]
    pub struct ResourceHooksBinding {
        #[prost(string, repeated, tag = "1")]
        pub before_create: Vec<String>,
        #[prost(string, repeated, tag = "2")]
        pub after_create: Vec<String>,
        #[prost(string, repeated, tag = "3")]
        pub before_update: Vec<String>,
        #[prost(string, repeated, tag = "4")]
        pub after_update: Vec<String>,
        #[prost(string, repeated, tag = "5")]
        pub before_delete: Vec<String>,
        #[prost(string, repeated, tag = "6")]
        pub after_delete: Vec<String>,
        #[prost(string, repeated, tag = "7")]
        pub on_error: Vec<String>,
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct RegisterResourceResponse {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(string, tag = "2")]
    pub id: String,
    #[prost(message, optional, tag = "3")]
    pub object: Option<Struct>,
    #[prost(bool, tag = "4")]
    pub stable: bool,
    #[prost(string, repeated, tag = "5")]
    pub stables: Vec<String>,
    #[prost(btree_map = "string, message", tag = "6")]
    pub property_dependencies: BTreeMap<String, register_resource_response::PropertyDependencies>,
    #[prost(enumeration = "Result", tag = "7")]
    pub result: i32,
    #[prost(bool, tag = "8")]
    pub unknown: bool,
}

pub mod register_resource_response {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, PartialEq, Message)]
    pub struct PropertyDependencies {
        #[prost(string, repeated, tag = "1")]
        pub urns: Vec<String>,
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct ResourceInvokeRequest {
    #[prost(string, tag = "1")]
    pub tok: String,
    #[prost(message, optional, tag = "2")]
    pub args: Option<Struct>,
    #[prost(string, tag = "3")]
    pub provider: String,
    #[prost(string, tag = "4")]
    pub version: String,
    #[prost(bool, tag = "5")]
    pub accept_resources: bool,
    #[prost(string, tag = "6")]
    pub plugin_download_url: String,
    #[prost(btree_map = "string, bytes", tag = "8")]
    pub plugin_checksums: BTreeMap<String, Vec<u8>>,
    #[prost(message, optional, tag = "7")]
    pub source_position: Option<SourcePosition>,
    #[prost(message, optional, tag = "10")]
    pub stack_trace: Option<StackTrace>,
    #[prost(string, tag = "11")]
    pub parent_stack_trace_handle: String,
    #[prost(string, tag = "9")]
    pub package_ref: String,
    #[prost(bool, tag = "12")]
    pub accepts_byte_string: bool,
    #[prost(string, repeated, tag = "13")]
    pub depends_on: Vec<String>,
    #[prost(string, tag = "15")]
    pub parent: String,
    #[prost(bool, tag = "16")]
    pub accept_output_values: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Result {
    Success = 0,
    Fail = 1,
}

#[derive(Clone, PartialEq, Message)]
pub struct SourcePosition {
    #[prost(string, tag = "1")]
    pub uri: String,
    #[prost(int32, tag = "2")]
    pub line: i32,
    #[prost(int32, tag = "3")]
    pub column: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct StackFrame {
    #[prost(message, optional, tag = "1")]
    pub pc: Option<SourcePosition>,
}

#[derive(Clone, PartialEq, Message)]
pub struct StackTrace {
    #[prost(message, repeated, tag = "1")]
    pub frames: Vec<StackFrame>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Status {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(message, repeated, tag = "3")]
    pub details: Vec<Any>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Struct {
    #[prost(btree_map = "string, message", tag = "1")]
    pub fields: BTreeMap<String, Value>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UpdateRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, optional, tag = "3")]
    pub olds: Option<Struct>,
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
    #[prost(string, tag = "9")]
    pub name: String,
    #[prost(string, tag = "10")]
    pub r#type: String,
    #[prost(string, tag = "11")]
    pub resource_status_address: String,
    #[prost(string, tag = "12")]
    pub resource_status_token: String,
    #[prost(message, repeated, tag = "13")]
    pub old_views: Vec<View>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UpdateResponse {
    #[prost(message, optional, tag = "1")]
    pub properties: Option<Struct>,
    #[prost(bool, tag = "2")]
    pub refresh_before_update: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Value {
    #[prost(oneof = "value::Kind", tags = "1, 2, 3, 4, 5, 6")]
    pub kind: Option<value::Kind>,
}

pub mod value {
    #[allow(unused_imports)]
    use super::*;

    #[derive(Clone, PartialEq, prost::Oneof)]
    pub enum Kind {
        #[prost(enumeration = "NullValue", tag = "1")]
        NullValue(i32),
        #[prost(double, tag = "2")]
        NumberValue(f64),
        #[prost(string, tag = "3")]
        StringValue(String),
        #[prost(bool, tag = "4")]
        BoolValue(bool),
        #[prost(message, tag = "5")]
        StructValue(Struct),
        #[prost(message, tag = "6")]
        ListValue(ListValue),
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct View {
    #[prost(string, tag = "1")]
    pub r#type: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub parent_type: String,
    #[prost(string, tag = "4")]
    pub parent_name: String,
    #[prost(message, optional, tag = "5")]
    pub inputs: Option<Struct>,
    #[prost(message, optional, tag = "6")]
    pub outputs: Option<Struct>,
}
