//! The Terraform and OpenTofu provider. It translates plugin protocol 6 to the engine's calls, and
//! back.

mod arguments;
mod cty;
mod data;
mod deployment;
mod functions;
mod helm;
mod install;
mod kubectl;
mod lifecycle;
mod manifest;
mod plugin;
mod postponement;
mod protocol;
mod provider;
mod registry;
mod release;
mod remedy;
mod report;
mod resource;
mod rpc;
mod server;
mod sources;

pub use install::{Address, Disguise, install};
pub use plugin::{is_plugin_launch, serve};
