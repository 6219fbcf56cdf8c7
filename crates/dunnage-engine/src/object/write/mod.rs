//! The requests that change one object, or try to. Planning and applying share them, so that they
//! agree.

mod existing;
mod failure;
mod obstacles;
mod writer;

pub(crate) use existing::{Existing, body_for};
pub(crate) use failure::Failure;
pub(crate) use writer::{TRIES, Writer};
