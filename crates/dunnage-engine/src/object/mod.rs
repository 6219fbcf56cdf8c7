//! One object, for every front end: what is sent, who owns it, and how it is written, deleted and
//! waited for.

pub(crate) mod cause;
pub mod condition;
pub mod deletion;
pub(crate) mod desired;
pub mod diff;
pub(crate) mod digest;
mod emptied;
pub mod fields;
pub mod job;
mod json_path;
pub(crate) mod lenient;
pub(crate) mod marks;
pub(crate) mod read;
pub mod readiness;
pub(crate) mod refusal;
pub(crate) mod repeats;
pub mod replace;
pub(crate) mod retry;
pub(crate) mod scale;
pub mod selector;
mod server_path;
pub mod wait;
pub(crate) mod write;
