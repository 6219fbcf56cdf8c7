//! What is asked of a repository or a registry, and what comes back.

use dunnage_syntax::semver::{Constraint, Version};
use dunnage_syntax::url::redacted;
use dunnage_syntax::{Diagnostic, MAX_SOURCE_BYTES};

use crate::address::Credentials;
use crate::error::{Result, failure};
use crate::http::Limit;
use crate::tls::Tls;

pub(crate) const SOURCE_SIZE: Limit = Limit {
    name: "source size",
    bytes: MAX_SOURCE_BYTES,
};

#[derive(Clone, Debug, Default)]
pub struct ChartQuery<'a> {
    /// With a `repository`, the chart's name. Without one: `oci://host/path[:tag][@digest]`, the
    /// URL of an archive, or `repo/chart` for a repository in the user's Helm repositories file.
    pub chart: &'a str,
    /// An `http`, `https` or `oci` URL, or `@repo` or `alias:repo` as in a chart's dependencies.
    pub repository: Option<&'a str>,
    /// A version or a constraint. Without one, the newest.
    pub version: Option<&'a str>,
    /// Helm's `--devel`: without a `version`, the newest may be a prerelease.
    pub prereleases: bool,
    pub access: Access,
}

/// What the user gave for one chart. Its credentials go to whatever host the query names, so a
/// chart's dependencies must not inherit them. What is left out comes from the user's Helm and
/// Docker files.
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
    /// Says when the cache stood in for a server that could not be reached, or when an index has
    /// another digest.
    pub warning: Option<Diagnostic>,
}

impl Archive {
    pub(crate) fn fresh(bytes: Vec<u8>) -> Archive {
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

/// Which version of a chart is asked for.
pub(crate) struct Wanted<'a> {
    pub written: Option<&'a str>,
    constraint: Constraint,
}

impl<'a> Wanted<'a> {
    pub fn new(query: &ChartQuery<'a>) -> Result<Wanted<'a>> {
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

    /// The one that is spelt as it was asked for, or else the highest that fits. `chart` names it
    /// in an error.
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
