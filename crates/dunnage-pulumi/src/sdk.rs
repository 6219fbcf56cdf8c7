//! Answers the Python SDK directly, a line of JSON for each line of JSON. It has no cluster: the
//! SDK comes here for its classes, and to render while the provider's settings are unknown and
//! Pulumi passes no call on.

use std::io::{self, BufRead, Write};

use serde_json::json;

use crate::install::install;
use crate::package::Package;
use crate::provider::Provider;
use crate::wire::Log;
use crate::{component, schema};

/// A line is a function's name, a space and its request.
pub async fn serve() -> io::Result<()> {
    let provider = Provider::new(Package::Dunnage, Log::default());
    for line in io::stdin().lock().lines() {
        let line = line?;
        let reply = match line.split_once(' ').unwrap_or((&line, "")) {
            ("outline", _) => schema::for_sdk(),
            ("install", _) => json!({"errors": install().err().map(|error| error.message.clone())}),
            (function, request) => component::call(&provider, function, request).await,
        };
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(())
}
