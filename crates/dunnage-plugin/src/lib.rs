//! What the providers share as plugins of another program: being installed, and serving it over
//! gRPC.

mod files;
mod grpc;

pub use files::{expand_home, install, install_copy_of};
pub use grpc::{Request, Response, converse, serve, unary};
