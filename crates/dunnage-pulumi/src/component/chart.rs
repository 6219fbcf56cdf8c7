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
use dunnage_render::{
    Access, ChartOptions, Credentials, Local, PostRenderer, ReleaseContext, Rendered, Request, Tls,
};
use dunnage_syntax::{Code, Diagnostic, Node, Sources, has_errors, yaml};

use super::request::{is_set, parts};
use crate::props::Props;
use crate::provider::{Provider, off_thread};
use crate::rendered::{Piece, Render, TYPE_FIELDS};

/// Besides `chart`, the request has the release's `name` and `namespace`, `valueFiles`, and
/// `values`: a list of maps and YAML texts.
pub async fn render(
    provider: &Provider,
    inputs: &Props,
    cluster: Option<&Cluster>,
    default_namespace: &str,
) -> Render {
    let outcome = async {
        let mut job = Job::new(provider.sources.clone(), inputs, default_namespace)?;
        let release = match (job.names.each_ref().map(Node::as_str), cluster) {
            ([Some(name), Some(namespace)], Some(cluster)) => {
                ChartRelease::read(cluster.client(), name, namespace).await?
            }
            (names, _) => {
                let [name, namespace] = names.map(|name| name.unwrap_or(STAND_INS[0]));
                ChartRelease::assumed(name, namespace)
            }
        };
        job.is_offline = cluster.is_none();
        off_thread(move || job.run(release))
            .await
            .map_err(|message| Diagnostic::error(Code::Internal, message))
    };
    let lacks_chart = ["chart", "valueFiles"]
        .iter()
        .any(|field| inputs.root.get(field).is_some_and(Node::has_unknown))
        || inputs.root.is_unknown_at(&["values"])
        || inputs
            .root
            .items_at(&["values"])
            .iter()
            .any(Node::is_unknown);
    let render = if lacks_chart {
        Render {
            gap: Some("the chart or its values are not known yet".into()),
            ..Render::default()
        }
    } else {
        outcome.await.unwrap_or_else(|error| Render {
            diagnostics: vec![error],
            ..Render::default()
        })
    };
    Render {
        is_chart: true,
        ..render
    }
}

struct Job {
    sources: Arc<Sources>,
    request: Request,
    capabilities: Capabilities,

    /// The release's name and namespace.
    names: [Node; 2],
    values: Vec<Props>,
    is_offline: bool,
}

impl Job {
    fn new(
        sources: Arc<Sources>,
        inputs: &Props,
        default_namespace: &str,
    ) -> Result<Job, Diagnostic> {
        let chart = inputs.root.get("chart").unwrap_or(&Node::NULL);
        let text = |field: &str| {
            chart
                .str_at(&[field])
                .filter(|text| !text.is_empty())
                .map(String::from)
        };
        let texts = |list: &[Node]| {
            list.iter()
                .filter_map(Node::as_str)
                .map(String::from)
                .collect::<Vec<_>>()
        };
        let [ca_file, cert_file, key_file] =
            ["caFile", "certFile", "keyFile"].map(|field| text(field).map(Into::into));
        let password = text("password").unwrap_or_default();
        let options = ChartOptions {
            values: texts(inputs.root.items_at(&["valueFiles"]))
                .into_iter()
                .map(Into::into)
                .collect(),
            skip_crds: is_set(chart, "skipCrds"),
            repo: text("repository"),
            version: text("version"),
            devel: is_set(chart, "devel"),
            access: Access {
                credentials: text("username").map(|username| Credentials { username, password }),
                tls: Tls {
                    ca_file,
                    cert_file,
                    key_file,
                    insecure_skip_verify: false,
                },
                plain_http: is_set(chart, "plainHttp"),
                pass_credentials: false,
            },
            ..ChartOptions::default()
        };
        let mut values = Vec::new();
        for (given, secrecy) in parts(inputs, "values") {
            let trees = given.as_str().map_or(Ok(vec![given.clone()]), |text| {
                parse_values(&sources, text, secrecy)
            })?;
            values.extend(trees.into_iter().map(|root| Props {
                root,
                secrecy: secrecy.clone(),
            }));
        }
        let given = |field: &str| {
            inputs
                .root
                .get(field)
                .filter(|value| !value.is_null() && value.as_str() != Some(""))
                .cloned()
        };
        Ok(Job {
            sources,
            request: Request {
                sources: Vec::from_iter(text("source").map(Into::into)),
                chart: ChartOptions {
                    sensitive: values.iter().flat_map(Props::secret_texts).collect(),
                    ..options
                },
                post_renderer: PostRenderer::of(&texts(chart.items_at(&["postRenderer"]))),
                ..Request::default()
            },
            capabilities: Capabilities {
                kube_version: text("kubeVersion"),
                more_api_versions: texts(chart.items_at(&["apiVersions"])),
            },

            names: [
                given("name").unwrap_or_default(),
                given("namespace").unwrap_or(default_namespace.into()),
            ],
            values,
            is_offline: false,
        })
    }

    fn run(self, mut release: ChartRelease) -> Render {
        let is_named = !self.names.iter().any(Node::has_unknown);
        let is_known = is_named && !self.values.iter().any(|values| values.root.has_unknown());
        let plain = |values: &Props| with_stand_in(&values.root, STAND_INS[0]);
        let rendered = release.settle(&self.capabilities, |context| self.render(context, plain));
        let given = self.request.chart.sensitive.iter();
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
                || (self.is_offline && [Code::Template, Code::KubeVersion].contains(&error.code))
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
        let mut request = self.request.clone();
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

fn parse_values(sources: &Sources, text: &str, secrecy: &Secrecy) -> Result<Vec<Node>, Diagnostic> {
    let source = sources.add_bytes("<values>", format!("{text}\n").into())?;
    if secrecy.is_whole() {
        sources.conceal(source.span());
    }
    let mut parsed = yaml::parse(source.text(), source.span(), yaml::Dialect::Kubectl);
    parsed.documents.retain(|document| !document.is_null());
    let misfit = parsed
        .documents
        .iter()
        .find(|document| document.as_map().is_none())
        .map(|document| {
            Diagnostic::error(
                Code::Values,
                format!("these values are {}, not a map", document.value.type_name()),
            )
            .at(document.span)
        });
    parsed
        .diagnostics
        .into_iter()
        .find(Diagnostic::is_error)
        .or(misfit)
        .map_or(Ok(parsed.documents), Err)
}
