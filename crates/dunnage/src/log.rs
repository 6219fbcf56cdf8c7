//! Writes a line to standard error for each request.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

/// Whether `DUNNAGE_LOG` asks for the log. It is a provider's only way to be asked.
pub fn is_asked_for() -> bool {
    let value = std::env::var("DUNNAGE_LOG").unwrap_or_default();
    !["", "0", "false", "off"].contains(&value.to_lowercase().as_str())
}

/// Only our own events are shown, because those of libraries may hold headers and bodies.
pub fn start() {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(uptime())
        .with_level(false)
        .with_target(false);
    let ours = Targets::new().with_target("dunnage", Level::DEBUG);
    _ = tracing_subscriber::registry()
        .with(lines)
        .with(ours)
        .try_init();
}
