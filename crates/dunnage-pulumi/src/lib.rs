//! The Pulumi provider. It translates between Pulumi's protocol and the engine, and keeps the
//! conventions of pulumi-kubernetes: its annotations, its names, and what it waits for. What it
//! stores in a stack is a promise: see docs/pulumi.md.

mod component;
mod config;
mod install;
mod object;
mod package;
mod props;
mod provider;
mod remedy;
mod rendered;
mod reporter;
mod route;
mod schema;
mod sdk;

mod server;

mod wire;

use std::path::Path;

use dunnage_syntax::Diagnostic;
pub use install::install;

use crate::package::PLUGIN_NAME;

/// Whether this process was started under the plugin's name.
pub fn is_plugin_launch() -> bool {
    std::env::args_os().next().is_some_and(|name| {
        Path::new(&name)
            .file_stem()
            .is_some_and(|stem| stem == PLUGIN_NAME)
    })
}

/// Serves Pulumi's engine, or with `--sdk` the Python SDK. Renders run on the runtime's blocking
/// threads, which need large stacks.
pub async fn serve() -> Result<(), Diagnostic> {
    // Flags for tracing and logging go before the engine's address.
    let last = std::env::args_os()
        .skip(1)
        .last()
        .map(|argument| argument.to_string_lossy().into_owned());
    match last.as_deref() {
        Some("--sdk") => dunnage_plugin::serve(sdk::serve()).await,
        address => {
            dunnage_plugin::serve(server::serve(
                address.filter(|address| address.contains(':')),
            ))
            .await
        }
    }
}
