use std::path::PathBuf;

use dunnage_kustomize::{ChartLocation, ChartRequest, Charts, Host, LoadRestrictor, Remote, Repository, Root};
use dunnage_syntax::{Diagnostic, Node, Sources, has_errors, yaml};

use crate::{Memory, on_large_stack, report};

/// Builds the folder `top`.
pub fn build_kustomization(files: &Memory) {
    on_large_stack(|| {
        let (sources, load_restrictor) = (Sources::new(), LoadRestrictor::RootOnly);
        let host = Host { sources: &sources, files, remote: &Offline, charts: &Offline, load_restrictor };
        let built = dunnage_kustomize::build(&host, Root::Folder("/top".as_ref()));
        report(&sources, &built.diagnostics);
        assert!(built.objects.is_empty() || !has_errors(&built.diagnostics));
        for object in &built.objects {
            yaml::to_string(&object.root);
        }
    });
}

struct Offline;

fn offline() -> Diagnostic {
    Diagnostic::error("offline", "a fuzzer fetches nothing")
}

impl Remote for Offline {
    fn download(&self, _: &str) -> Result<Vec<u8>, Diagnostic> {
        Err(offline())
    }

    fn checkout(&self, _: &Repository) -> Result<PathBuf, Diagnostic> {
        Err(offline())
    }
}

impl Charts for Offline {
    fn default_values(&self, _: &ChartLocation) -> Result<Node, Vec<Diagnostic>> {
        Err(offline().into())
    }

    fn render(&self, _: &ChartRequest) -> Result<Vec<Node>, Vec<Diagnostic>> {
        Err(offline().into())
    }
}
