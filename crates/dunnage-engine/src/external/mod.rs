//! Sources whose objects a front end applies one by one, each as a resource of its own. The front
//! end keeps the inventory. What is left for the engine is their order, and a chart's revision,
//! generated values and hooks.

mod chart;
mod fingerprint;
mod hook;
mod order;
mod rollout;
mod step;
mod uninstall;

pub use chart::{Capabilities, ChartRelease};
pub use hook::clear_hook;
pub use order::{Place, arrange};
pub use rollout::Rollout;
pub use uninstall::Uninstall;
