//! Plugin protocol 6, with only the fields that the provider reads or writes.

pub mod calls;
pub mod messages;
pub mod schema;
