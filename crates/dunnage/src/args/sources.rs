use std::path::PathBuf;

use dunnage_render::{
    ApiVersions, Journal, Local, Patch, PostRenderer, ReleaseContext, Rendered, Request,
};
use dunnage_syntax::Sources;

use super::chart::ChartArgs;
use super::kustomize::KustomizeArgs;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// A file, a folder, `-`, a URL, a Helm chart or a kustomization
    #[arg(value_name = "SOURCE", required = true, help_heading = None)]
    sources: Vec<PathBuf>,
    /// Apply a file of kustomize-style patches to the objects; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Patches")]
    patch: Vec<PathBuf>,
    /// Pass the objects, but not the hooks, through this program
    #[arg(long, value_name = "PROGRAM", help_heading = "Patches")]
    post_renderer: Option<String>,
    /// An argument for the post-renderer; may be repeated
    #[arg(
        long,
        value_name = "ARGUMENT",
        requires = "post_renderer",
        allow_hyphen_values = true,
        help_heading = "Patches"
    )]
    post_renderer_args: Vec<String>,
    #[command(flatten)]
    chart: ChartArgs,
    #[command(flatten)]
    kustomize: KustomizeArgs,
}

impl SourceArgs {
    pub fn request(&self) -> Request {
        Request {
            reused: None,
            patches: self.patch.iter().cloned().map(Patch::File).collect(),
            allow_empty_post_render: false,
            post_renderer: self.post_renderer.clone().map(|program| PostRenderer {
                program,
                arguments: self.post_renderer_args.clone(),
            }),
            sources: self.sources.clone(),
            chart: self.chart.options(),
            kustomize: self.kustomize.options(),
        }
    }
}

/// What a render must be told, with no cluster to ask.
#[derive(clap::Args)]
pub struct OfflineArgs {
    /// The release's name, as charts see it
    #[arg(long, default_value = "release-name")]
    name: String,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The Kubernetes version to assume, such as 1.34
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<String>,
    /// API versions for a chart's .Capabilities, besides the built-in ones
    #[arg(short, long, value_name = "GROUP/VERSION", value_delimiter = ',')]
    api_versions: Vec<String>,
}

impl OfflineArgs {
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    pub fn render(&self, sources: &Sources, request: &Request) -> Rendered {
        dunnage_render::render(&Local::default(), sources, request, &self.release())
    }

    pub fn render_with_journal(&self, sources: &Sources, request: &Request) -> (Rendered, Journal) {
        dunnage_render::render_with_journal(&Local::default(), sources, request, &self.release())
    }

    pub fn release(&self) -> ReleaseContext<'static> {
        ReleaseContext {
            kube_version: self.kube_version.clone(),
            api_versions: ApiVersions::DefaultsAnd(self.api_versions.clone()),
            ..ReleaseContext::new(&self.name, self.namespace())
        }
    }
}
