//! Go's `text/template` with Sprig's and Helm's functions, and source maps. Knows nothing of charts or I/O.

mod generated;

pub use generated::Generated;
