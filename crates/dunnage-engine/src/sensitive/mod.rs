//! What is secret, and masking it.

mod redactor;

pub(crate) use redactor::MASK;
pub use redactor::Redactor;
