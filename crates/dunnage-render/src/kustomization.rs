//! Kustomizations as sources: lends a build the network, git and the Helm renderer.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use dunnage_fetch::{Fetcher, GitQuery, Settings};
use dunnage_kustomize::{ChartLocation, ChartRequest, Charts, Host, LoadRestrictor, Remote, Repository, Root};
use dunnage_syntax::{Diagnostic, Node};

use crate::{Context, Item, Rendered};

#[derive(Clone, Default)]
pub struct KustomizeOptions {
    pub load_restrictor: LoadRestrictor,
}

/// Whether this file makes its folder a kustomization.
pub(crate) fn is_marker(path: &Path) -> bool {
    dunnage_kustomize::FILE_NAMES.iter().any(|name| path.ends_with(name))
}

/// Asked only of sources that are not on disk. An HTTP URL that is not a git URL is read as a manifest.
pub(crate) fn is_git_url(source: &str) -> bool {
    Repository::is_certain(source)
}

/// `source` is a folder or a git URL.
pub(crate) fn render(context: &Context, source: &Path, out: &mut Rendered) {
    let repository = source.to_str().and_then(Repository::parse).filter(|_| context.files.kind(source).is_err());
    let means = Means { fetcher: LazyCell::new(|| Fetcher::new(Settings::from_env())) };
    let host = Host {
        sources: context.sources,
        files: context.files,
        remote: &means,
        charts: &means,
        load_restrictor: context.request.kustomize.load_restrictor,
    };
    let built = dunnage_kustomize::build(&host, repository.as_ref().map_or(Root::Folder(source), Root::Repository));
    out.items.extend(built.objects.into_iter().map(Item::Object));
    out.diagnostics.extend(built.diagnostics);
}

struct Means {
    fetcher: LazyCell<Fetcher>,
}

impl Remote for Means {
    fn download(&self, url: &str) -> Result<Vec<u8>, Diagnostic> {
        dunnage_fetch::url(url)
    }

    fn checkout(&self, repository: &Repository) -> Result<PathBuf, Diagnostic> {
        let Repository { url, reference, submodules, .. } = repository;
        self.fetcher.checkout(&GitQuery { url, reference: reference.as_deref(), submodules: *submodules })
    }
}

impl Charts for Means {
    fn default_values(&self, _: &ChartLocation) -> Result<Node, Vec<Diagnostic>> {
        Err(Diagnostic::error("unsupported", "`helmCharts` is not supported").into())
    }

    fn render(&self, _: &ChartRequest) -> Result<Vec<Node>, Vec<Diagnostic>> {
        Err(Diagnostic::error("unsupported", "`helmCharts` is not supported").into())
    }
}
