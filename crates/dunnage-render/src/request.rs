//! What to render, and with which options.

use std::path::PathBuf;

use dunnage_fetch::{Access, Fetcher, Settings};
use dunnage_helm::Assignment;
use dunnage_kustomize::LoadRestrictor;
use dunnage_syntax::Node;

use crate::post_render::PostRenderer;

/// What to render.
#[derive(Clone, Default)]
pub struct Request {
    /// Paths, URLs and chart references.
    pub sources: Vec<PathBuf>,
    pub chart: ChartOptions,
    pub reused: Option<Reused>,
    pub kustomize: KustomizeOptions,
    /// These are applied in order, to all that the sources give, before the post-renderer.
    pub patches: Vec<Patch>,
    pub post_renderer: Option<PostRenderer>,
    /// A post-renderer that prints no object is then a gap, and no error by itself.
    pub allow_empty_post_render: bool,
}

/// What is kept of an earlier render.
#[derive(Clone)]
pub struct Reused {
    /// These are its [`crate::Rendered::values`]. All others are laid over them.
    pub values: Node,
    /// These take the place of the chart's `values.yaml`.
    pub defaults: Option<Node>,
}

/// Strategic merge patches, or entries with a `target` as a kustomization has under `patches`.
#[derive(Clone)]
pub enum Patch {
    /// A file, a URL or `-`.
    File(PathBuf),
    /// For a caller that has no file. Messages call it by `name`.
    Text { name: String, text: String },
}

#[derive(Clone, Default)]
pub struct KustomizeOptions {
    pub load_restrictor: LoadRestrictor,
    /// Whether objects come as they are listed, unless `sortOptions` says otherwise.
    pub keeps_order: bool,
}

/// Helm's flags, under their own names. The values go to every chart among the sources.
#[derive(Clone, Default)]
pub struct ChartOptions {
    /// Files, URLs or `-`.
    pub values: Vec<PathBuf>,
    /// Maps that count as further values files, for a caller that has no file.
    pub value_trees: Vec<Node>,
    pub set: Vec<String>,
    pub set_string: Vec<String>,
    pub set_file: Vec<String>,
    pub set_json: Vec<String>,
    pub set_literal: Vec<String>,
    /// These come last, in their own order.
    pub assignments: Vec<Assignment>,
    /// The texts of the values that the caller holds to be secret. All that a chart makes of them
    /// is secret too.
    pub sensitive: Vec<String>,
    /// All that is written in the values files, assignments and patches of these names is secret.
    pub sensitive_sources: Vec<String>,
    /// The render says what the chart made of each of the user's values. They do not become secret.
    pub trace_values: bool,
    /// The render then matches a provider that embeds this version of Helm 3, and not Helm 4.
    pub helm_3: Option<&'static str>,
    pub skip_schema_validation: bool,
    pub skip_crds: bool,
    /// A dependency that is not in `charts/` is then an error, and is not fetched.
    pub skip_dependencies: bool,
    pub subchart_notes: bool,
    /// Each source is then read as a chart, whatever it looks like.
    pub only_charts: bool,
    pub repo: Option<String>,
    pub version: Option<String>,
    pub devel: bool,
    pub access: Access,
    pub repository_config: Option<PathBuf>,
    pub registry_config: Option<PathBuf>,
}

impl ChartOptions {
    /// Whether `--repo` was given, which makes a bare name a chart even if a folder has that name
    /// too.
    pub(crate) fn has_repository(&self) -> bool {
        self.repo.is_some()
    }

    /// A flag that was given and that only a chart can use.
    pub(crate) fn flag_in_use(&self) -> Option<&'static str> {
        let flags = [
            (
                "--values",
                !self.values.is_empty() || !self.value_trees.is_empty(),
            ),
            ("--set", !self.set.is_empty()),
            ("--set-string", !self.set_string.is_empty()),
            ("--set-file", !self.set_file.is_empty()),
            ("--set-json", !self.set_json.is_empty()),
            ("--set-literal", !self.set_literal.is_empty()),
            ("--repo", self.repo.is_some()),
            ("--version", self.version.is_some()),
            ("--username", self.access.credentials.is_some()),
        ];
        flags
            .into_iter()
            .find(|(_, is_given)| *is_given)
            .map(|(flag, _)| flag)
    }

    /// For a host that the sources chose, and the user did not.
    pub(crate) fn anonymous_access(&self) -> Access {
        let mut access = Access {
            credentials: None,
            ..self.access.clone()
        };
        (access.tls.cert_file, access.tls.key_file) = (None, None);
        access
    }

    pub(crate) fn fetcher(&self) -> Fetcher {
        let defaults = Settings::from_env();
        Fetcher::new(Settings {
            repository_config: self
                .repository_config
                .clone()
                .or(defaults.repository_config),
            registry_config: self.registry_config.clone().or(defaults.registry_config),
            ..defaults
        })
    }
}
