//! The data sources.

mod live;
mod render;

pub use live::{LiveObject, LiveObjects};
pub use render::Render;
