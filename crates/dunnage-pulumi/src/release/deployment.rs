//! Translates a release's inputs for the engine.

use std::sync::Arc;
use std::time::Duration;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::release::{
    self, ApplyOptions, Approval, Goal, HistoryMax, Input, Leniency, Options, Plan, Release,
    ValuesPolicy, WaitKinds, WaitOptions,
};
use dunnage_render::Local;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Severity, Sources};

use super::check::{DEFAULT_SECONDS, keeps_values};
use crate::chart_options::ChartRequest;
use crate::props::Props;
use crate::provider::{Provider, timeout};
use crate::reporter::Reporter;

/// No other resource of the update can cure these.
const FLAWS: [Code; 12] = [
    Code::BadName,
    Code::Chart,
    Code::Fetch,
    Code::Io,
    Code::Syntax,
    Code::TemplateSyntax,
    Code::UnknownField,
    Code::Unsupported,
    Code::Usage,
    Code::Values,
    Code::ValuesSchema,
    Code::WrongType,
];

pub struct Deployment<'a> {
    pub provider: &'a Provider,
    pub inputs: Props,
    pub reporter: Reporter,
    pub leniency: Leniency,
    /// The values that lie under the given ones, if the deployed revision's are kept.
    kept: Option<Props>,
    /// The engine takes all that these hold to be this release's.
    sources: Arc<Sources>,
}

impl<'a> Deployment<'a> {
    /// `state` is empty for an install.
    pub fn new(provider: &'a Provider, urn: &str, inputs: Props, state: &Props) -> Deployment<'a> {
        let kept = (!state.is_empty() && keeps_values(&inputs)).then(|| state.part(&["values"]));
        let sources = Arc::<Sources>::default();
        let mut secrets = inputs.secret_texts();
        secrets.extend(kept.iter().flat_map(Props::secret_texts));
        let names = ["name", "namespace"].map(|field| inputs.text(&[field]));
        secrets.retain(|text| !names.contains(&text.as_str()));
        (provider.seen.borrow_mut().secrets_of_releases).extend(secrets.iter().cloned());
        Deployment {
            provider,
            reporter: provider.reporter(urn, secrets).reading(sources.clone()),
            leniency: if inputs.is_set("disableOpenapiValidation") {
                Leniency::UnknownFields
            } else {
                Leniency::Harmless
            },
            inputs,
            kept,
            sources,
        }
    }

    /// Pulumi has put the old `version` back. Where there was none, the deployed one must stay.
    pub fn ignoring(mut self, ignored: &[String], state: &Props) -> Deployment<'a> {
        let is_ignored = ignored.iter().any(|path| path == "version" || path == "*");
        if let Some(version) = state.given(&["version"]).filter(|_| is_ignored) {
            self.inputs.root.set_at(&["version"], version);
        }
        self
    }

    /// The outputs list the kept values too, so that the next upgrade knows which are secret.
    pub fn with_kept_values(&self) -> Props {
        let (mut inputs, given) = (self.inputs.clone(), self.inputs.part(&["values"]));
        match self.kept.clone().filter(|kept| !kept.is_empty()) {
            Some(kept) if given.root.is_null() => inputs.set("values", kept),
            Some(kept) => inputs.set("values", kept.overlaid(&given)),
            None => {}
        }
        inputs
    }

    pub fn release(&self, cluster: &Cluster) -> Result<Release, Diagnostic> {
        let (name, namespace) = (
            self.inputs.text(&["name"]),
            self.inputs.given(&["namespace"]),
        );
        Release::new(cluster.client().clone(), name, namespace)
    }

    fn count(&self, field: &str) -> Option<u64> {
        u64::try_from(self.inputs.root.get(field).and_then(Node::as_int)?).ok()
    }

    /// Helm overwrites and deletes without asking.
    pub fn options(&self) -> Options {
        let has = |flag| self.inputs.is_set(flag);
        let most = self.count("maxHistory").unwrap_or_default();
        Options {
            adopt_helm_release: true,
            adopt: has("takeOwnership"),
            force_conflicts: true,
            delete_data: true,
            keep_chart_crds: true,
            allow_empty: true,
            create_namespace: has("createNamespace"),
            no_hooks: has("disableWebhooks"),
            history_max: HistoryMax::new(usize::try_from(most).unwrap_or_default()),
            description: self.inputs.given(&["description"]).map(Into::into),
            values: if self.kept.is_some() {
                ValuesPolicy::Reuse
            } else {
                ValuesPolicy::Reset
            },
            wait_kinds: if has("waitForJobs") {
                WaitKinds::HelmsAndJobs
            } else {
                WaitKinds::Helms
            },
            follows_helm_3: true,
            ..Options::default()
        }
    }

    pub fn goal(&self, options: Options) -> Result<Goal, Diagnostic> {
        // A release's certificates are paths, so no temporary file has to outlive this.
        let mut request = ChartRequest::read(&self.inputs, &self.provider.config().helm)?.request;
        let values = self.inputs.part(&["values"]);
        let layers = self.kept.iter().chain([&values]);
        request.chart.sensitive = layers.flat_map(Props::secret_texts).collect();
        request.chart.value_trees =
            Vec::from_iter(Some(values.root).filter(|root| !root.is_null()));
        let input = Input {
            files: Box::new(Local::default()),
            sources: self.sources.clone(),
            request,
            leniency: self.leniency,
        };
        Ok(Goal::Deploy(Arc::new(input), options))
    }

    /// It covers the chart's files, once a plan or an apply has read them.
    pub fn digest(&self) -> String {
        Input::digest_of_files(&self.sources)
    }

    /// Plans as far as a preview can. What another resource may cure is only a warning.
    pub async fn look_ahead(&self) -> (Option<Plan>, Vec<Diagnostic>) {
        let cluster = self.provider.cluster_if_reachable().await;
        let Some(cluster) = cluster.filter(|_| !self.inputs.root.has_unknown()) else {
            return (None, Vec::new());
        };
        let options = Options {
            create_namespace: true,
            ..self.options()
        };
        let plan = async { release::plan(&self.release(&cluster)?, &self.goal(options)?).await };
        match plan.await {
            Ok(mut plan) => {
                let warnings = std::mem::take(&mut plan.warnings);
                (Some(plan), warnings)
            }
            Err(mut errors) => {
                for error in errors
                    .iter_mut()
                    .filter(|error| !FLAWS.contains(&error.code))
                {
                    error.severity = Severity::Warning;
                }
                (None, errors)
            }
        }
    }

    /// `custom_timeout` is the resource's option, in seconds.
    pub async fn apply(
        &self,
        release: &Release,
        goal: &Goal,
        custom_timeout: f64,
    ) -> Fallible<Plan> {
        let seconds = self.count("timeout").unwrap_or(DEFAULT_SECONDS as u64);
        let is_atomic = self.inputs.is_set("atomic");
        let observer = self.reporter.observer();
        let options = ApplyOptions {
            approved: Approval::Any,
            wait: WaitOptions {
                wait: is_atomic || !self.inputs.is_set("skipAwait"),
                timeout: timeout(custom_timeout, Some(Duration::from_secs(seconds))),
                fail_fast: false,
            },
            rollback_on_failure: is_atomic,
            on_start: &|_| (),
            observer: &observer,
        };
        let plan = release::apply(release, goal, options, self.provider.cancelled()).await?;
        self.reporter.warn(&plan.warnings).await;
        Ok(plan)
    }
}
