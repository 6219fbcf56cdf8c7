//! A Kubernetes API client that speaks in value trees. Knows nothing of releases.

mod client;
mod config;
mod credentials;
mod discovery;
mod error;
mod overrides;
mod request;
mod retry;
mod watch;

pub use client::{Client, Reply};
pub use config::{Connection, Destination, Kubeconfigs};
pub use discovery::Discovery;
pub use error::{Error, Refusal, StatusCause};
pub use overrides::{Exec, Overrides};
pub use request::{Mode, Propagation, Request, Resource};
pub use watch::{WatchEvent, WatchEventKind};

/// How many requests a caller should keep in flight at once.
pub const CONCURRENCY: usize = 48;
