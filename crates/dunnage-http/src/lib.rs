//! An HTTP client with Go's rules for proxies and certificates, so that it connects wherever
//! kubectl and Helm do. It logs each request through `tracing`. It follows no redirect and repeats
//! nothing: those are its callers' choices.

mod blocking;
mod client;
mod connector;
mod error;
mod proxy;
mod spares;
mod tls;
mod url;

pub use blocking::block_on;
pub use client::{Body, Client, Settings};
pub use error::{Error, ErrorKind};
pub use proxy::{Proxies, Proxy};
pub use tls::{Identity, IdentityError, Tls, Trust};
pub use url::{Login, Url};
