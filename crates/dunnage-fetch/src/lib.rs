//! Gets what is not on this machine: files by URL, charts from repositories and registries, and git
//! checkouts. Everything here blocks, and no message shows a credential.
//!
//! ```no_run
//! use dunnage_fetch::{ChartQuery, Fetcher, Settings};
//!
//! let fetcher = Fetcher::new(Settings::from_env());
//! let query = ChartQuery { chart: "oci://example.com/charts/web", version: Some("^1.2"), ..Default::default() };
//! let tgz = fetcher.chart(&query).unwrap().bytes;
//! ```

mod address;
mod cache;
mod document;
mod error;
mod fetcher;
mod git;
mod http;
mod index;
mod oci;
mod query;
mod repositories;
mod settings;
mod tls;

pub use self::address::Credentials;
pub use self::cache::{Cache, Digest, Shelf};
pub use self::fetcher::{Fetcher, url};
pub use self::git::GitQuery;
pub use self::query::{Access, Archive, ChartQuery};
pub use self::settings::Settings;
pub use self::tls::Tls;
