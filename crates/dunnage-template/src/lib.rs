//! Go's `text/template` with Sprig's and Helm's functions, and source maps. Knows nothing of charts
//! or I/O.
//!
//! ```
//! use dunnage_syntax::Sources;
//! use dunnage_template::{Dict, Draws, Engine};
//!
//! let sources = Sources::new();
//! let file = sources.add("greeting.yaml", "to: {{ .name | upper }}").unwrap();
//! let mut draws = Draws::default();
//! let mut engine = Engine::new(jiff::Timestamp::now(), None, &mut draws);
//! engine.add_template("greeting", &file).unwrap();
//! let dot: Dict = [("name", "world".into())].into_iter().collect();
//! let (text, origin) = engine.render("greeting", &dot.into()).unwrap();
//! assert_eq!(text, b"to: WORLD");
//! let writer = engine.source_map().trace(origin.slice(4..9)).unwrap().span;
//! assert_eq!(sources.place(writer).unwrap().column, 5);
//! ```
//!
//! Recursion is bounded by the limits, and at those limits needs a stack of 64 MiB in a debug
//! build.

mod budget;
mod draws;
mod engine;
mod error;
mod format;
mod functions;
mod generated;
mod reads;
mod source_map;
mod syntax;
mod value;

pub use budget::{Budget, MAX_STEPS};
pub use draws::{Call, CallId, Deal, Draws, Supply};
pub use engine::{Engine, Followed, Lookup, visit_scalars};
pub use error::{Error, Result};
pub use format::is_printable;
pub use functions::{Args, Function, Param, clean_path, function_names, lower, to_yaml, upper};
pub use generated::{Drawn, DrawnKind, Generated, Place, digest_of_names};
pub use reads::{Reading, Reads};
pub use source_map::{Mark, Marks, SourceMap, Taint};
pub use syntax::{depends_on_cluster, is_given_answer};
pub use value::{Data, Dict, Entry, Field, List, Numbers, Shows, Struct, Text, Value, types};
