//! Turns a component's sources into objects.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use dunnage_engine::piecemeal::ChartRelease;
use dunnage_manifest::{Manifests, Object};
use dunnage_render::{LoadRestrictor, Local, ReleaseContext, Request};
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Sources, has_errors};
use serde_json::{Value, json};

use super::variation::beyond_identity;
use super::{chart, is_set};
use crate::props::{Props, spell_unknowns};
use crate::provider::Provider;
use crate::secrecy::Secrecy;

pub const TYPE_FIELDS: [&[&str]; 2] = [&["apiVersion"], &["kind"]];
pub const IDENTITY: [&[&str]; 4] = [
    &["apiVersion"],
    &["kind"],
    &["metadata", "name"],
    &["metadata", "namespace"],
];

/// What one component rendered. It is kept for the run, so that later errors can point into its files.
#[derive(Default)]
pub struct Render {
    pub objects: Vec<Piece>,
    /// The secrets that went in.
    pub secrets: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub is_chart: bool,
    /// A chart has none while its name or namespace is unknown.
    pub release: Option<Arc<ChartRelease>>,
    /// Why some objects may be missing, in a preview.
    pub gap: Option<String>,
    /// The objects that have passed their check, as they were then, by index.
    pub passed: RefCell<HashMap<usize, Object>>,
}

pub struct Piece {
    pub object: Object,
    pub secrecy: Secrecy,
}

impl Piece {
    pub fn new(object: Object, secret_parts: Vec<FieldPath>) -> Piece {
        let mut secrecy = Secrecy::Public;
        beyond_identity(&object.root, secret_parts, &IDENTITY)
            .iter()
            .for_each(|path| secrecy.mark(&path.0));
        Piece { object, secrecy }
    }
}

impl Render {
    pub fn has_passed(&self, index: usize, object: &Object) -> bool {
        self.passed.borrow().get(&index) == Some(object)
    }

    fn add(&mut self, manifests: Manifests, secrecy: &Secrecy) {
        self.objects.extend(
            manifests
                .objects
                .into_iter()
                .map(|object| Piece::new(object, secrecy.paths())),
        );
        self.diagnostics.extend(manifests.diagnostics);
    }

    fn lack(&mut self, what: &str) {
        self.gap = Some(format!("{what} is not known yet"));
    }
}

/// The request has a `chart`, or any of `files`, `directory`, `texts` and `objects`.
pub async fn render(provider: &Provider, request: &Node) -> Result<Value, String> {
    let place = request.str_at(&["place"]).map(String::from);
    let objects = match provider.is_configured() {
        false => None,
        true if is_set(request, "preview") => provider.cluster_if_reachable().await,
        true => Some(
            provider
                .cluster()
                .await
                .map_err(|it| provider.voice("", Vec::new()).words(&[it]))?,
        ),
    };
    let default_namespace = match (&objects, request.str_at(&["assumedNamespace"])) {
        (None, Some(assumed)) if provider.config().namespace.is_none() => assumed.to_owned(),
        _ => provider.default_namespace(objects.as_deref()),
    };
    let inputs = Props::unwrap(request)?;
    let mut render = match inputs.root.get("chart") {
        Some(_) => chart::render(provider, &inputs, objects.as_deref(), &default_namespace).await,
        None => {
            let (sources, inputs) = (provider.sources.clone(), inputs.clone());
            off_thread(move || manifests(&sources, &inputs)).await?
        }
    };
    render.secrets.extend(inputs.secret_texts());
    let voice = provider.voice("", render.secrets.clone()).at(place);
    let warnings = voice.warnings(&render.diagnostics);
    if has_errors(&render.diagnostics) {
        render.diagnostics.retain(Diagnostic::is_error);
        return Ok(json!({"errors": voice.words(&render.diagnostics), "warnings": warnings}));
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
        "isGuess": objects.is_none() || inputs.root.has_unknown(),
        "gap": render.gap,
        "warnings": warnings,
    });
    seen.renders.push(Rc::new(render));
    Ok(reply)
}

/// Rendering blocks, and this thread must go on answering, a chart's lookups among others.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| format!("rendering failed: {error}"))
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

/// The items of one of the request's lists, each with what is secret in it.
pub fn parts<'a>(inputs: &'a Props, field: &str) -> impl Iterator<Item = (&'a Node, &'a Secrecy)> {
    let secrecy = inputs.secrecy.at(&FieldPath::of(&[field]).0);
    inputs
        .root
        .get(field)
        .unwrap_or(&Node::NULL)
        .children()
        .map(|(step, it)| (it, secrecy.of(&step)))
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
