//! From Helm's ways of naming a chart to its archive.

use dunnage_syntax::semver::{Constraint, Version};
use dunnage_syntax::url::redacted;
use dunnage_syntax::{Code, Diagnostic};

use crate::address::Address;
use crate::cache::{Digest, Shelf};
use crate::http::{Client, Request};
use crate::{Credentials, Fetcher, Result, SOURCE_SIZE, Tls, failure, oci, repositories};

#[derive(Clone, Debug, Default)]
pub struct ChartQuery<'a> {
    /// With a `repository`, the chart's name. Without one: `oci://host/path[:tag][@digest]`, the URL of an archive,
    /// or `repo/chart` for a repository in the user's Helm repositories file.
    pub chart: &'a str,
    /// An `http`, `https` or `oci` URL, or `@repo` or `alias:repo` as in a chart's dependencies.
    pub repository: Option<&'a str>,
    /// A version or a constraint. Without one, the newest.
    pub version: Option<&'a str>,
    /// Helm's `--devel`: without a `version`, the newest may be a prerelease.
    pub prereleases: bool,
    pub access: Access,
}

/// What the user gave for one chart. Its credentials go to whatever host the query names, so a chart's
/// dependencies must not inherit them. What is left out comes from the user's Helm and Docker files.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub credentials: Option<Credentials>,
    /// Whether the credentials also go to another host that a repository's index names.
    pub pass_credentials: bool,
    pub tls: Tls,
    /// Whether a registry is spoken to without TLS.
    pub plain_http: bool,
}

pub struct Archive {
    /// A `.tgz`, not yet looked into.
    pub bytes: Vec<u8>,
    /// Says when the cache stood in for a server that could not be reached.
    pub warning: Option<Diagnostic>,
}

impl Fetcher {
    pub fn chart(&self, query: &ChartQuery) -> Result<Archive> {
        let wanted = Wanted::new(query)?;
        let (location, access) = self.locate(query)?;
        let fetched = match &location {
            Location::Registry(reference) => oci::pull(self, reference, &wanted, &access),
            Location::Repository(url, name) => self.through_index(url, name, &wanted, &access),
            Location::Archive(url) => {
                return download(&Address::parse(url)?, &access).map(Archive::fresh);
            }
        };
        let is_tagged =
            matches!(&location, Location::Registry(reference) if oci::has_version_tag(reference));
        if wanted.exact().is_none() && !is_tagged {
            return fetched.map(Archive::fresh);
        }
        let key = Digest::of_parts(&[&format!("{location:?}"), wanted.written.unwrap_or_default()]);
        match fetched {
            Ok(bytes) => {
                self.cache.write(
                    Shelf::Versions,
                    &key,
                    &[Digest::of(&bytes).hex().as_bytes()],
                );
                Ok(Archive::fresh(bytes))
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
        let (repository, name) = match (query.repository.filter(|it| !it.is_empty()), query.chart) {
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

impl Archive {
    fn fresh(bytes: Vec<u8>) -> Archive {
        Archive {
            bytes,
            warning: None,
        }
    }
}

pub(crate) fn is_oci(url: &str) -> bool {
    url.starts_with("oci://")
}

pub(crate) fn is_full_version(text: &str) -> bool {
    Version::parse_strict(text.strip_prefix('v').unwrap_or(text)).is_some()
}

fn download(address: &Address, access: &Access) -> Result<Vec<u8>> {
    let request = Request::to(address).signed(access.credentials.as_ref().map(Credentials::basic));
    Client::new(&access.tls)?
        .get(&request)?
        .success()?
        .bytes(SOURCE_SIZE)
}

/// Which version of a chart is asked for.
pub(crate) struct Wanted<'a> {
    pub written: Option<&'a str>,
    constraint: Constraint,
}

impl<'a> Wanted<'a> {
    fn new(query: &ChartQuery<'a>) -> Result<Wanted<'a>> {
        let written = query
            .version
            .map(str::trim)
            .filter(|version| !version.is_empty());
        let constraint = written
            .unwrap_or(if query.prereleases { ">0.0.0-0" } else { "*" })
            .parse();
        let refuse = |reason| {
            failure(format!(
                "cannot choose a version of {}: {reason}",
                redacted(query.chart)
            ))
        };
        Ok(Wanted {
            written,
            constraint: constraint.map_err(refuse)?,
        })
    }

    /// The version, if one is named in full.
    pub fn exact(&self) -> Option<&'a str> {
        self.written.filter(|written| is_full_version(written))
    }

    /// The one that is spelt as it was asked for, or else the highest that fits. `chart` names it in an error.
    pub fn choose<T>(
        &self,
        offers: impl IntoIterator<Item = (String, T)>,
        chart: &str,
    ) -> Result<T> {
        let mut offers: Vec<(Version, String, T)> = offers
            .into_iter()
            .filter_map(|(text, offer)| Some((text.parse().ok()?, text, offer)))
            .collect();
        offers.sort_by(|a, b| b.0.cmp(&a.0));
        let spelt = offers
            .iter()
            .position(|(_, text, _)| Some(text.as_str()) == self.written);
        if let Some(index) = spelt.or_else(|| {
            offers
                .iter()
                .position(|offer| self.constraint.matches(&offer.0))
        }) {
            return Ok(offers.swap_remove(index).2);
        }
        let error = failure(match self.written {
            Some(written) => format!("{chart} has no version that matches {written:?}"),
            None => format!("{chart} has no released version"),
        });
        let newest: Vec<&str> = offers
            .iter()
            .take(5)
            .map(|(_, text, _)| text.as_str())
            .collect();
        Err(if newest.is_empty() {
            error
        } else {
            error.help(format!("its newest are {}", newest.join(", ")))
        })
    }
}
