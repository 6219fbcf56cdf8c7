//! What is secret, and masking it.
//!
//! A render says which text its charts made from secret values. The record keeps that text for the
//! old side of the next diff. The values of the release's Secrets, rendered and live, are added to
//! both.

mod pattern;
mod redactor;
mod secrecy;
pub mod taint;

pub use dunnage_render::SHORTEST_SECRET;
pub(crate) use pattern::Pattern;
pub(crate) use redactor::is_secret_field;
pub use redactor::{MASK, Redactor};
pub use secrecy::{Secrecy, holding};
