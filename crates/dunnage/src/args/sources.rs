use std::path::PathBuf;

use dunnage_render::{ApiVersions, Local, ReleaseContext, Rendered, Request};
use dunnage_syntax::Sources;

use super::chart::ChartArgs;
use super::kustomize::KustomizeArgs;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// A file, a folder, `-`, a URL, a Helm chart or a kustomization
    #[arg(value_name = "SOURCE", required = true, help_heading = None)]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    chart: ChartArgs,
    #[command(flatten)]
    kustomize: KustomizeArgs,
}

impl SourceArgs {
    pub fn request(&self) -> Request {
        Request {
            post_renderer: None,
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
        let release = ReleaseContext {
            kube_version: self.kube_version.clone(),
            api_versions: ApiVersions::DefaultsAnd(self.api_versions.clone()),
            ..ReleaseContext::new(&self.name, self.namespace())
        };
        dunnage_render::render(&Local::default(), sources, request, &release)
    }
}
