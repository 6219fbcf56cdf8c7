use std::sync::Arc;
use std::time::Duration;

use dunnage_engine::object::fields::IgnoreRule;
use dunnage_engine::object::selector::Selector;
use dunnage_engine::release::{
    Goal, HistoryMax, Input, Options, Release, ValuesPolicy, WaitOptions,
};
use dunnage_render::Local;
use dunnage_syntax::{Diagnostic, Sources};

use super::{ClusterArgs, SourceArgs};

#[derive(clap::Args)]
pub struct ReleaseArgs {
    /// The release's name
    #[arg(long, help_heading = None)]
    name: String,
    /// The release's namespace, and that of objects that name none [default: the context's]
    #[arg(short, long, help_heading = None)]
    namespace: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl ReleaseArgs {
    pub async fn connect(&self) -> Result<Release, Diagnostic> {
        Release::new(
            self.cluster.connect().await?,
            &self.name,
            self.namespace.as_deref(),
        )
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Changes")]
pub struct RemovalArgs {
    /// Allow Namespaces, CRDs, volumes and claims to be deleted
    #[arg(long)]
    delete_data: bool,
    /// Run none of a chart's hooks
    #[arg(long)]
    no_hooks: bool,
}

impl RemovalArgs {
    pub fn options(&self) -> Options {
        Options {
            delete_data: self.delete_data,
            no_hooks: self.no_hooks,
            ..Options::default()
        }
    }
}

/// What decides how a revision is deployed, whether it is rendered or stored.
#[derive(clap::Args)]
#[command(next_help_heading = "Changes")]
pub struct RevisionArgs {
    /// Take over objects that exist outside the release, or Helm's release of this name
    #[arg(long)]
    adopt: bool,
    /// Take fields that another manager has set
    #[arg(long)]
    force_conflicts: bool,
    /// Allow this object to be deleted and created anew, if it cannot be updated
    #[arg(long, value_name = "KIND/NAME", value_parser = one_object)]
    replace: Vec<Selector>,
    /// Set this field at creation only, such as Deployment/web:spec.replicas
    #[arg(long, value_name = "[KIND[/NAME]:]PATH")]
    ignore_field: Vec<IgnoreRule>,
    /// Keep this many revisions, or all of them with 0
    #[arg(long, value_name = "COUNT", default_value_t = HistoryMax::USUAL)]
    history_max: usize,
    #[command(flatten)]
    removal: RemovalArgs,
}

impl RevisionArgs {
    pub fn options(&self) -> Options {
        Options {
            adopt: self.adopt,
            force_conflicts: self.force_conflicts,
            replace: self.replace.clone(),
            ignore_fields: self.ignore_field.clone(),
            history_max: HistoryMax::new(self.history_max),
            ..self.removal.options()
        }
    }
}

/// All that decides what an apply does, and so what a plan shows.
#[derive(clap::Args)]
#[command(next_help_heading = "Changes")]
pub struct DeployArgs {
    /// Create the release's namespace if it is missing
    #[arg(long)]
    create_namespace: bool,
    /// Draw a chart's random strings, keys and certificates anew
    #[arg(long)]
    regenerate: bool,
    /// Lay the given values over those of the deployed revision
    #[arg(long, conflicts_with = "reset_values")]
    reuse_values: bool,
    /// Drop the values of the deployed revision, even if none are given
    #[arg(long)]
    reset_values: bool,
    #[command(flatten)]
    revision: RevisionArgs,
    #[command(flatten)]
    sources: SourceArgs,
}

impl DeployArgs {
    pub fn goal(&self, sources: &Arc<Sources>) -> Goal {
        let input = Input {
            files: Box::new(Local::default()),
            sources: sources.clone(),
            request: self.sources.request(),
            leniency: Default::default(),
        };
        let options = Options {
            create_namespace: self.create_namespace,
            regenerate: self.regenerate,
            values: match (self.reuse_values, self.reset_values) {
                (true, _) => ValuesPolicy::Reuse,
                (_, true) => ValuesPolicy::Reset,
                _ => ValuesPolicy::Required,
            },
            ..self.revision.options()
        };
        Goal::Deploy(Arc::new(input), options)
    }
}

fn one_object(text: &str) -> Result<Selector, String> {
    let selector: Selector = text.parse()?;
    if selector.names_one_object() {
        Ok(selector)
    } else {
        Err(format!("name one object, as in {text}/web"))
    }
}

#[derive(clap::Args)]
pub struct TimeoutArgs {
    /// How long to wait for objects, hooks and other applies
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = humantime::parse_duration, help_heading = None)]
    timeout: Duration,
}

impl TimeoutArgs {
    pub fn wait_options(&self, wait: bool) -> WaitOptions {
        WaitOptions {
            wait,
            timeout: self.timeout,
            fail_fast: false,
        }
    }
}
