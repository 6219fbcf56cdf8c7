//! Turns a component's sources into objects.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use dunnage_engine::sensitive::Secrecy;
use dunnage_manifest::Manifests;
use dunnage_render::{LoadRestrictor, Local, ReleaseContext, Request};
use dunnage_syntax::{Code, Diagnostic, Node, Sources, has_errors};
use serde_json::{Value, json};

use super::chart;
use super::request::{is_set, parts};
use crate::props::{Props, spell_unknowns};
use crate::provider::{Provider, off_thread};
use crate::rendered::{Render, TYPE_FIELDS};

/// The request has a `chart`, or any of `files`, `directory`, `texts` and `objects`.
pub async fn render(provider: &Provider, request: &Node) -> Result<Value, String> {
    let place = request.str_at(&["place"]).map(String::from);
    let cluster = if !provider.is_configured() {
        None
    } else if is_set(request, "preview") {
        provider.cluster_if_reachable().await
    } else {
        let describe = |error| provider.reporter("", Vec::new()).describe(&[error]);
        Some(provider.cluster().await.map_err(describe)?)
    };
    let default_namespace = match (&cluster, request.str_at(&["assumedNamespace"])) {
        (None, Some(assumed)) if provider.config().namespace.is_none() => assumed.to_owned(),
        _ => provider.default_namespace(cluster.as_deref()),
    };
    let inputs = Props::unwrap(request)?;
    let mut render = match inputs.root.get("chart") {
        Some(_) => chart::render(provider, &inputs, cluster.as_deref(), &default_namespace).await,
        None => {
            let (sources, inputs) = (provider.sources.clone(), inputs.clone());
            off_thread(move || manifests(&sources, &inputs)).await?
        }
    };
    render.secrets.extend(inputs.secret_texts());
    let reporter = provider.reporter("", render.secrets.clone()).at(place);
    let warnings = reporter.warnings(&render.diagnostics);
    if has_errors(&render.diagnostics) {
        render.diagnostics.retain(Diagnostic::is_error);
        return Ok(json!({"errors": reporter.describe(&render.diagnostics), "warnings": warnings}));
    }
    let manifests: Vec<Node> = render
        .objects
        .iter()
        .map(|piece| spell_unknowns(&piece.object.root))
        .collect();
    let mut seen = provider.seen.borrow_mut();
    let reply = json!({
        "render": seen.renders.len(),
        "objects": manifests,
        "defaultNamespace": default_namespace,
        "isGuess": cluster.is_none() || inputs.root.has_unknown(),
        "gap": render.gap,
        "missingParts": reporter.warnings(&render.missing_parts),
        "warnings": warnings,
    });
    seen.renders.push(Rc::new(render));
    Ok(reply)
}

fn manifests(sources: &Sources, inputs: &Props) -> Render {
    let (mut render, mut request) = (Render::default(), Request::default());
    // As in pulumi-kubernetes, a kustomization may read files above its own folder.
    request.kustomize.load_restrictor = LoadRestrictor::None;
    let directory = inputs.root.get("directory");
    for source in inputs.root.items_at(&["files"]).iter().chain(directory) {
        match source.as_str() {
            // Standard input is the plugin's, not the user's.
            Some("-") => request.sources.push(PathBuf::from("./-")),
            Some(path) => request.sources.push(path.into()),
            None => render.lack("a source's path"),
        }
    }
    render.diagnostics.extend(
        directory
            .and_then(Node::as_str)
            .and_then(|path| check_is_kustomization(path.as_ref())),
    );
    if render.diagnostics.is_empty() {
        let rendered = dunnage_render::render(
            &Local::default(),
            sources,
            &request,
            &ReleaseContext::new("release", "default"),
        );
        if rendered.has_chart {
            let error = Diagnostic::error(Code::Usage, "a source is a Helm chart")
                .help("use `helm.v4.Chart`");
            render.diagnostics.push(error);
        }
        let objects = rendered
            .items
            .iter()
            .map(|item| item.object().clone())
            .collect();
        render.missing_parts = rendered.gaps;
        render
            .missing_parts
            .extend(rendered.empty_sources.iter().map(|source| {
                Diagnostic::warning(Code::EmptySource, format!("{source} has no objects"))
            }));
        render.add(
            Manifests {
                objects,
                diagnostics: rendered.diagnostics,
            },
            &Secrecy::Public,
        );
    }
    for (text, secrecy) in parts(inputs, "texts") {
        match text
            .as_str()
            .map(|text| sources.add_bytes("<yaml>", text.into()))
        {
            None => render.lack("the YAML"),
            Some(Err(error)) => render.diagnostics.push(error),
            Some(Ok(source)) => {
                if secrecy.is_whole() {
                    sources.conceal(source.span());
                }
                render.add(dunnage_manifest::read(sources, &source), secrecy);
            }
        }
    }
    for (object, secrecy) in parts(inputs, "objects") {
        if TYPE_FIELDS.iter().any(|keys| object.is_unknown_at(keys))
            || object.is_unknown_at(&["items"])
        {
            render.lack("an object's kind");
        } else {
            // Flattening a List moves its parts.
            let is_list = object.get("items").is_some() && !secrecy.is_public();
            let read = dunnage_manifest::objects_of(sources, vec![object.clone()]);
            render.add(read, if is_list { &Secrecy::Whole } else { secrecy });
        }
    }
    if ["files", "texts", "objects"]
        .iter()
        .any(|field| inputs.root.is_unknown_at(&[field]))
    {
        render.lack("the list of sources");
    }
    render
}

/// Any other folder would be searched for manifests, patches and all.
fn check_is_kustomization(path: &Path) -> Option<Diagnostic> {
    let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
    let is_plain = path.is_dir() && !names.iter().any(|name| path.join(name).exists());
    is_plain.then(|| {
        Diagnostic::error(
            Code::Usage,
            format!("{} has no kustomization.yaml", path.display()),
        )
    })
}
