//! The provider's settings, its cluster, and the context of each call.

mod call;
pub mod settings;

pub use call::{Call, Provider, unless};
