//! Gets what is not on this machine: files by URL, charts from repositories and registries, and git checkouts.
//! Everything here blocks, and no message shows a credential.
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
mod chart;
mod document;
mod git;
mod http;
mod index;
mod oci;
mod repositories;
mod settings;
mod tls;

use dunnage_syntax::{Code, Diagnostic, MAX_SOURCE_BYTES};

pub use self::address::Credentials;
pub use self::cache::{Cache, Digest, Shelf};
pub use self::chart::{Access, Archive, ChartQuery};
pub use self::git::GitQuery;
pub use self::settings::Settings;
pub use self::tls::Tls;

type Result<T> = std::result::Result<T, Diagnostic>;

const SOURCE_SIZE: http::Limit = http::Limit {
    name: "source size",
    bytes: MAX_SOURCE_BYTES,
};

/// Serves one render. It asks for each index and each branch once, so a later render needs a new one.
pub struct Fetcher {
    settings: Settings,
    cache: Cache,
    indexes: index::Indexes,
    checkouts: git::Checkouts,
}

impl Fetcher {
    /// Reads and contacts nothing yet.
    pub fn new(settings: Settings) -> Fetcher {
        let cache = Cache::at(settings.cache.clone());
        Fetcher {
            settings,
            cache,
            indexes: Default::default(),
            checkouts: Default::default(),
        }
    }
}

/// Downloads a file of at most the source size limit. A user and password in the URL are sent as basic auth.
pub fn url(url: &str) -> Result<Vec<u8>> {
    let address = address::Address::parse(url)?;
    http::Client::new(&Tls::default())?
        .get(&http::Request::to(&address).compressed())?
        .success()?
        .bytes(SOURCE_SIZE)
}

fn failure(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Fetch, message)
}
