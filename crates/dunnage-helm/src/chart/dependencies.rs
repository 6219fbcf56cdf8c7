//! The dependencies that a chart lists, and that its `charts/` folder lacks.

use dunnage_manifest::Files;
use dunnage_syntax::{Code, Diagnostic, Sources};

use super::{Chart, Dependency, Loader, MAX_CHART_DEPTH, too_deep};
use crate::Result;

/// A chart to get from a repository or a registry.
pub struct Download<'a> {
    pub name: &'a str,
    /// The one in Chart.lock, or without that file the constraint in Chart.yaml.
    pub version: &'a str,
    pub repository: &'a str,
}

type Fetch<'a> = dyn FnMut(&Download) -> Result<Vec<u8>> + 'a;

impl Chart {
    /// Adds what `helm dependency build` would, and writes nothing. `fetch` gives a `.tgz`.
    pub fn add_missing(
        &mut self,
        files: &dyn Files,
        sources: &Sources,
        fetch: &mut Fetch,
    ) -> Result<()> {
        self.complete(files, &mut Loader::new(sources), fetch, 0)
    }

    /// Helm goes by the name alone here.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &Dependency> {
        let is_present = |name: &str| {
            self.subcharts
                .iter()
                .any(|chart| chart.metadata.text("Name") == name)
        };
        self.metadata
            .dependencies
            .iter()
            .flatten()
            .filter(move |dependency| !is_present(&dependency.name))
    }

    fn complete(
        &mut self,
        files: &dyn Files,
        loader: &mut Loader,
        fetch: &mut Fetch,
        depth: usize,
    ) -> Result<()> {
        let missing: Vec<_> = self
            .missing()
            .filter(|dependency| !dependency.repository.is_empty())
            .cloned()
            .collect();
        for dependency in missing {
            // An alias of a chart that was just added.
            if self
                .subcharts
                .iter()
                .any(|chart| dependency.is_met_by(&chart.metadata))
            {
                continue;
            }
            let chart = self
                .obtain(&dependency, files, loader, fetch, depth)
                .map_err(|error| match error.span.is_none() {
                    true => error.at(dependency.span),
                    false => error,
                })?;
            if !dependency.is_met_by(&chart.metadata) {
                let (name, version) = (chart.metadata.text("Name"), chart.metadata.text("Version"));
                let wanted = format!("{} {}", dependency.name, dependency.version);
                let message = format!(
                    "the dependency asks for {wanted}, and its repository gave {name} {version}"
                );
                return Err(Diagnostic::error(Code::Dependency, message).at(dependency.span));
            }
            self.subcharts.push(chart);
        }
        Ok(())
    }

    fn obtain(
        &self,
        dependency: &Dependency,
        files: &dyn Files,
        loader: &mut Loader,
        fetch: &mut Fetch,
        depth: usize,
    ) -> Result<Chart> {
        let Dependency {
            name, repository, ..
        } = dependency;
        let Some(path) = repository.strip_prefix("file://") else {
            let version = self.locked_version(dependency)?;
            let archive = fetch(&Download {
                name,
                version: &version,
                repository,
            })?;
            return loader.archive(&format!("{name}-{version}.tgz"), &archive, depth + 1);
        };
        let Some(folder) = &self.folder else {
            return Err(Diagnostic::error(
                Code::Dependency,
                "a packed chart cannot take a dependency from the disk",
            ));
        };
        if depth == MAX_CHART_DEPTH {
            return Err(too_deep().help("do these charts depend on one another?"));
        }
        let mut chart = loader.path(files, &folder.join(path), depth + 1)?;
        chart.complete(files, loader, fetch, depth + 1)?;
        Ok(chart)
    }

    fn locked_version(&self, dependency: &Dependency) -> Result<String> {
        let Some(lock) = &self.lock else {
            return Ok(dependency.version.clone());
        };
        // Helm writes the URL into the lock where Chart.yaml has a repository's name.
        let is_named = !dependency.repository.contains("://");
        let fits = |locked: &Dependency| {
            locked.name == dependency.name
                && dependency.allows(&locked.version)
                && (is_named
                    || locked.repository.trim_end_matches('/')
                        == dependency.repository.trim_end_matches('/'))
        };
        Dependency::all_in(lock)?
            .into_iter()
            .flatten()
            .find(fits)
            .map(|locked| locked.version)
            .ok_or_else(|| {
                Diagnostic::error(
                    Code::Dependency,
                    format!("{} has no entry that fits this dependency", lock.name()),
                )
                .help("bring it up to date with `helm dependency update`")
            })
    }
}
