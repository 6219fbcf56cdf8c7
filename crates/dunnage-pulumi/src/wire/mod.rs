//! Pulumi's protocol: its messages, its log, and how a call fails.

mod log;
pub mod messages;

pub use log::Log;

/// Why a call failed, in words for the user.
pub struct Failure {
    pub message: String,
    /// The resource, if it exists all the same. Pulumi then remembers it, and updates it next time.
    pub partial: Option<messages::Found>,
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
