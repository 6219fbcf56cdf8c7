//! Pulumi's protocol: its messages, the calls that we make, and how an answer fails.

mod channel;
mod log;
pub mod messages;
mod monitor;

pub use log::Log;
use messages::{CheckFailure, CheckResponse, CreateResponse, ReadResponse, Struct, UpdateResponse};
pub use monitor::Monitor;

/// Pulumi's own limit.
pub const MAX_MESSAGE_BYTES: usize = 400 << 20;

/// A resource as it is after a creation, an update or a read. With no ID after a read, it is gone.
#[derive(Default)]
pub struct Found {
    pub id: String,
    pub state: Option<Struct>,
    /// Only a read gives inputs.
    pub inputs: Option<Struct>,
}

/// Why a call failed, in words for the user.
pub struct Failure {
    pub message: String,
    /// The resource, if it exists all the same. Pulumi then remembers it, and updates it next time.
    pub partial: Option<Found>,
}

pub type Answer<T> = Result<T, Failure>;

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure {
            message,
            partial: None,
        }
    }
}

impl From<Found> for CreateResponse {
    fn from(found: Found) -> CreateResponse {
        CreateResponse {
            id: found.id,
            properties: found.state,
            ..CreateResponse::default()
        }
    }
}

impl From<Found> for UpdateResponse {
    fn from(found: Found) -> UpdateResponse {
        UpdateResponse {
            properties: found.state,
            ..UpdateResponse::default()
        }
    }
}

impl From<Found> for ReadResponse {
    fn from(found: Found) -> ReadResponse {
        ReadResponse {
            id: found.id,
            properties: found.state,
            inputs: found.inputs,
            ..ReadResponse::default()
        }
    }
}

impl CheckResponse {
    pub fn passed(inputs: Option<Struct>) -> CheckResponse {
        CheckResponse {
            inputs,
            failures: Vec::new(),
        }
    }

    pub fn failed(reason: String) -> CheckResponse {
        CheckResponse {
            inputs: None,
            failures: vec![CheckFailure {
                reason,
                property: String::new(),
            }],
        }
    }
}
