//! Renders a chart, and finds which parts of its objects are secret or unknown.

use std::sync::Arc;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::external::{Capabilities, ChartRelease};
use dunnage_engine::sensitive::taint::{
    STAND_INS, beyond_identity, counterpart, differences, make_unknown, with_other_secrets,
    with_stand_in,
};
use dunnage_engine::sensitive::{Secrecy, holding};
use dunnage_manifest::Object;
use dunnage_render::{Local, ReleaseContext, Rendered};
use dunnage_syntax::{Code, Diagnostic, Node, Sources, has_errors};

use crate::chart_options::{self, ChartRequest, texts};
use crate::config::HelmSettings;
use crate::props::Props;
use crate::provider::{Provider, off_thread};
use crate::rendered::{Piece, Render, TYPE_FIELDS};

/// What a template's `lookup` gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookups {
    Answered,
    /// The cluster is not known yet, so a chart that fails may do well in the update.
    Postponed,
    /// This is so in pulumi-kubernetes' `helm.v3.Chart`. A chart that leaves out what it finds would
    /// otherwise have it deleted.
    FindNothing,
}

pub async fn render(
    provider: &Provider,
    inputs: &Props,
    cluster: Option<&Cluster>,
    lookups: Lookups,
    default_namespace: &str,
) -> Render {
    let given = |field: &str| {
        let value = inputs.root.get(field).cloned();
        value.filter(|value| !value.is_null() && value.as_str() != Some(""))
    };
    let names = [
        given("name").unwrap_or_default(),
        given("namespace").unwrap_or(default_namespace.into()),
    ];
    let outcome = async {
        let release = match (names.each_ref().map(Node::as_str), cluster) {
            ([Some(name), Some(namespace)], Some(cluster)) if lookups == Lookups::FindNothing => {
                ChartRelease::unrecorded(cluster.client(), name, namespace).await?
            }
            ([Some(name), Some(namespace)], Some(cluster)) => {
                ChartRelease::read(cluster.client(), name, namespace).await?
            }
            (names, _) => {
                let [name, namespace] = names.map(|name| name.unwrap_or(STAND_INS[0]));
                ChartRelease::assumed(name, namespace)
            }
        };
        let (sources, settings) = (provider.sources.clone(), provider.config().helm.clone());
        let inputs = inputs.clone();
        let work = move || Ok(Job::new(sources, &inputs, &settings, names, lookups)?.run(release));
        off_thread(work)
            .await
            .map_err(|message| Diagnostic::error(Code::Internal, message))?
    };
    let render = if chart_options::is_known(inputs) {
        outcome.await.unwrap_or_else(|error| Render {
            diagnostics: vec![error],
            ..Render::default()
        })
    } else {
        Render {
            gap: Some("the chart or its values are not known yet".into()),
            ..Render::default()
        }
    };
    Render {
        is_chart: true,
        ..render
    }
}

struct Job {
    sources: Arc<Sources>,
    chart: ChartRequest,
    capabilities: Capabilities,
    /// The release's name and namespace.
    names: [Node; 2],
    values: Vec<Props>,
    lookups: Lookups,
}

impl Job {
    fn new(
        sources: Arc<Sources>,
        inputs: &Props,
        settings: &HelmSettings,
        names: [Node; 2],
        lookups: Lookups,
    ) -> Result<Job, Diagnostic> {
        let mut chart = ChartRequest::read(inputs, settings)?;
        let values = chart_options::values(&sources, inputs)?;
        chart.request.chart.sensitive = values.iter().flat_map(Props::secret_texts).collect();
        let capabilities = Capabilities {
            kube_version: inputs.given(&["kubeVersion"]).map(Into::into),
            more_api_versions: texts(inputs.root.items_at(&["apiVersions"])),
        };
        Ok(Job {
            sources,
            chart,
            capabilities,
            names,
            values,
            lookups,
        })
    }

    fn run(self, mut release: ChartRelease) -> Render {
        let is_named = !self.names.iter().any(Node::has_unknown);
        let is_known = is_named && !self.values.iter().any(|values| values.root.has_unknown());
        let plain = |values: &Props| with_stand_in(&values.root, STAND_INS[0]);
        let rendered = release.settle(&self.capabilities, |context| self.render(context, plain));
        let given = self.chart.request.chart.sensitive.iter();
        let secrets = given.chain(rendered.sensitive.iter()).cloned().collect();
        let mut render = Render {
            secrets,
            ..Render::default()
        };
        if let Some(error) = rendered
            .diagnostics
            .iter()
            .find(|diagnostic| diagnostic.is_error())
        {
            // Neither a stand-in nor an assumed cluster need be what the chart asks for.
            if !is_known
                || (self.lookups == Lookups::Postponed
                    && [Code::Template, Code::KubeVersion].contains(&error.code))
            {
                let missing = if is_known {
                    "its cluster"
                } else {
                    "the values that are not known yet"
                };
                render.gap = Some(format!("the chart cannot be rendered without {missing}"));
                render.diagnostics = rendered.diagnostics;
                render
                    .diagnostics
                    .iter_mut()
                    .for_each(|diagnostic| diagnostic.severity = dunnage_syntax::Severity::Warning);
                return render;
            }
            return Render {
                diagnostics: rendered.diagnostics,
                ..render
            };
        }
        let objects = objects_of(&rendered).unwrap_or_default();
        let mut context = release.context(&self.capabilities);
        let without_secrets = self
            .values
            .iter()
            .any(|values| !values.secrecy.is_public())
            .then(|| {
                let other = |values: &Props| {
                    with_stand_in(
                        &with_other_secrets(&values.root, &values.secrecy),
                        STAND_INS[0],
                    )
                };
                objects_of(&self.render(&context, other)).unwrap_or_default()
            });
        let with_other_stand_ins = (!is_known).then(|| {
            [context.name, context.namespace] = self
                .names
                .each_ref()
                .map(|name| name.as_str().unwrap_or(STAND_INS[1]).to_owned());
            objects_of(&self.render(&context, |values| with_stand_in(&values.root, STAND_INS[1])))
                .unwrap_or_default()
        });
        for (index, object) in objects.iter().enumerate() {
            let varying = |others: &Option<Vec<Object>>| match others {
                Some(others) => differences(
                    &object.root,
                    counterpart(&objects, index, others).map(|other| &other.root),
                ),
                None => Vec::new(),
            };
            let mut unknown = Secrecy::Public;
            let paths = beyond_identity(&object.root, varying(&with_other_stand_ins), &TYPE_FIELDS);
            paths.iter().for_each(|path| unknown.mark(&path.0));
            // What the chart has looked up is the same in both renders, and may be a secret value
            // that it stored.
            let secret = [
                varying(&without_secrets),
                holding(&object.root, &render.secrets),
            ]
            .concat();
            let piece = Piece::new(Object::new(make_unknown(&object.root, &unknown)), secret);
            render.objects.push(piece);
        }
        Render {
            diagnostics: rendered.diagnostics,
            missing_parts: rendered.gaps,
            release: is_named.then(|| Arc::new(release)),
            ..render
        }
    }

    fn render(&self, context: &ReleaseContext, values: impl Fn(&Props) -> Node) -> Rendered {
        let mut request = self.chart.request.clone();
        request.chart.value_trees = self.values.iter().map(values).collect();
        let mut rendered =
            dunnage_render::render(&Local::default(), &self.sources, &request, context);
        if !rendered.has_chart
            && !rendered
                .diagnostics
                .iter()
                .any(|error| [Code::Io, Code::Fetch].contains(&error.code))
        {
            let source = request
                .sources
                .first()
                .map(|path| path.display().to_string())
                .unwrap_or_default();
            let error = Diagnostic::error(Code::Chart, format!("{source:?} is not a Helm chart"));
            rendered.diagnostics = vec![error.help("a chart's folder holds a Chart.yaml")];
        }
        rendered
    }
}

fn objects_of(rendered: &Rendered) -> Option<Vec<Object>> {
    (!has_errors(&rendered.diagnostics)).then(|| {
        rendered
            .items
            .iter()
            .map(|item| item.object().clone())
            .collect()
    })
}
