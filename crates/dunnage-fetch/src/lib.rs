//! Gets what is not on this machine. Everything here blocks, and no message shows a credential.

mod address;
mod cache;
mod http;
mod proxy;
mod tls;

use dunnage_syntax::{Diagnostic, MAX_SOURCE_BYTES};

pub use self::address::{Credentials, redacted};
pub use self::cache::cache_dir;
pub use self::tls::Tls;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Downloads a file of at most the source size limit. A user and password in the URL are sent as basic auth.
pub fn url(url: &str) -> Result<Vec<u8>> {
    let address = address::Address::parse(url)?;
    http::Client::new(&Tls::default())?.get(&http::Request::to(&address).compressed())?.success()?.bytes(SOURCE_SIZE)
}

const SOURCE_SIZE: http::Limit = http::Limit { name: "source size", bytes: MAX_SOURCE_BYTES };

fn failure(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("fetch", message)
}
