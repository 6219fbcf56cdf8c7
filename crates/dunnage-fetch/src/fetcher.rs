//! The way in: from Helm's ways of naming a chart to its archive, and from a URL to a file or a
//! checkout.

use std::path::PathBuf;

use dunnage_syntax::url::redacted;
use dunnage_syntax::{Code, Diagnostic};

use crate::address::{Address, Credentials};
use crate::cache::{Cache, Digest, Shelf};
use crate::error::{Result, failure};
use crate::git::{Checkouts, GitQuery};
use crate::http::{Client, Request};
use crate::index::Indexes;
use crate::query::{Access, Archive, ChartQuery, SOURCE_SIZE, Wanted, is_oci};
use crate::settings::Settings;
use crate::tls::Tls;
use crate::{oci, repositories};

/// Serves one render. It asks for each index and each branch once, so a later render needs a new
/// one.
pub struct Fetcher {
    settings: Settings,
    cache: Cache,
    indexes: Indexes,
    checkouts: Checkouts,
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

    /// A folder with the files of a commit, and no `.git`. It must not be changed, and it may go
    /// when `self` does.
    pub fn checkout(&self, query: &GitQuery) -> Result<PathBuf> {
        self.checkouts.get(&self.cache, query)
    }

    pub fn chart(&self, query: &ChartQuery) -> Result<Archive> {
        let wanted = Wanted::new(query)?;
        let (location, access) = self.locate(query)?;
        let fetched = match &location {
            Location::Registry(reference) => {
                oci::pull(&self.settings, &self.cache, reference, &wanted, &access)
                    .map(Archive::fresh)
            }
            Location::Repository(url, name) => {
                self.indexes
                    .archive(&self.settings, &self.cache, url, name, &wanted, &access)
            }
            Location::Archive(url) => {
                return download(&Address::parse(url)?, &access).map(Archive::fresh);
            }
        };
        let is_tagged =
            matches!(&location, Location::Registry(reference) if oci::has_version_tag(reference));
        if wanted.exact().is_none() && !is_tagged {
            return fetched;
        }
        let key = Digest::of_parts(&[&format!("{location:?}"), wanted.written.unwrap_or_default()]);
        match fetched {
            Ok(archive) => {
                self.cache.write(
                    Shelf::Versions,
                    &key,
                    &[Digest::of(&archive.bytes).hex().as_bytes()],
                );
                Ok(archive)
            }
            Err(error) if error.code == Code::Unreachable => {
                let known = self.cache.read(Shelf::Versions, &key);
                let digest = known.and_then(|hex| Digest::parse(str::from_utf8(&hex).ok()?));
                let warning = Diagnostic::warning(
                    Code::Unreachable,
                    format!("{}; the cached chart is used", error.message),
                );
                let bytes = digest
                    .and_then(|digest| self.cache.blob(&digest))
                    .ok_or(error)?;
                Ok(Archive {
                    bytes,
                    warning: Some(warning),
                })
            }
            Err(error) => Err(error),
        }
    }

    /// Whether `chart` is `repo/chart` for a repository that the user has added to Helm.
    pub fn knows_repository_of(&self, chart: &str) -> bool {
        let known = repositories::load(&self.settings).unwrap_or_default();
        chart
            .split_once('/')
            .is_some_and(|(name, _)| known.iter().any(|entry| entry.name == name))
    }

    fn locate(&self, query: &ChartQuery) -> Result<(Location, Access)> {
        let (repository, name) = match (query.repository.filter(|url| !url.is_empty()), query.chart)
        {
            (Some(repository), name) => (repository.to_owned(), name),
            (None, reference) if is_oci(reference) => {
                return Ok((Location::Registry(reference.into()), query.access.clone()));
            }
            (None, url) if url.contains("://") => {
                let entry = repositories::load(&self.settings)?
                    .into_iter()
                    .find(|entry| entry.holds(url));
                return Ok((
                    Location::Archive(url.into()),
                    repositories::access(entry, &query.access),
                ));
            }
            (None, chart) => {
                match chart.split_once('/') {
                    Some((repository, name)) => (format!("@{repository}"), name),
                    None => {
                        let error =
                            failure(format!("the chart {:?} has no repository", redacted(chart)));
                        return Err(error.help("name one with `--repo URL`, or write `repo/chart` or `oci://host/chart`"));
                    }
                }
            }
        };
        let entry = match repository
            .strip_prefix('@')
            .or(repository.strip_prefix("alias:"))
        {
            Some(alias) => Some(repositories::named(&self.settings, alias)?),
            None if is_oci(&repository) => None,
            None => repositories::load(&self.settings)?
                .into_iter()
                .find(|entry| entry.is_at(&repository)),
        };
        let url = entry.as_ref().map_or(repository, |entry| entry.url.clone());
        let location = match is_oci(&url) {
            true => Location::Registry(format!("{}/{name}", url.trim_end_matches('/'))),
            false => Location::Repository(url, name.into()),
        };
        Ok((location, repositories::access(entry, &query.access)))
    }
}

#[derive(Debug)]
enum Location {
    Registry(String),
    /// A URL, and a name in its index.
    Repository(String, String),
    Archive(String),
}

/// Downloads a file of at most the source size limit. A user and password in the URL are sent as
/// basic auth.
pub fn url(url: &str) -> Result<Vec<u8>> {
    let address = Address::parse(url)?;
    Client::new(&Tls::default())?
        .get(&Request::to(&address).compressed())?
        .success()?
        .bytes(SOURCE_SIZE)
}

fn download(address: &Address, access: &Access) -> Result<Vec<u8>> {
    let request = Request::to(address).signed(access.credentials.as_ref().map(Credentials::basic));
    Client::new(&access.tls)?
        .get(&request)?
        .success()?
        .bytes(SOURCE_SIZE)
}
