//! A Kubernetes API client that speaks in value trees. Knows nothing of releases.

mod client;
mod connection;
mod credentials;
mod discovery;
mod endpoint;
mod error;
mod kubeconfig;
mod overrides;
mod pod;
mod recall;
mod request;
mod retry;
mod throttle;
mod transport;
mod watch;

pub use client::{Client, Reply};
pub use connection::{Connection, Destination};
pub use discovery::Discovery;
pub use error::{Error, Refusal, StatusCause};
pub use kubeconfig::Kubeconfigs;
pub use overrides::{Exec, Overrides};
pub use request::{Mode, Propagation, Request, Resource};
pub use throttle::CONCURRENCY;
pub use watch::{WatchEvent, WatchEventKind};
