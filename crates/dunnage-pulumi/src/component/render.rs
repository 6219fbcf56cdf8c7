//! Turns a component's sources into objects.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use dunnage_engine::sensitive::Secrecy;
use dunnage_manifest::Manifests;
use dunnage_render::{Hook, LoadRestrictor, Local, ReleaseContext, Request};
use dunnage_syntax::{Code, Diagnostic, Node, Severity, Sources, has_errors};

use super::chart::{self, Lookups};
use super::memory::Memory;
use super::options::Options;
use crate::package::Package;
use crate::props::Props;
use crate::provider::{Provider, off_thread};
use crate::rendered::{Render, TYPE_FIELDS};

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Component(&'a Options, &'a Memory),
    /// An SDK has asked for the objects alone. We do not learn whether this is a preview.
    Function,
}

/// The inputs are named as the second generation's arguments are: a `chart` with its options, or
/// any of `file`, `files`, `directory`, `yaml` and `objs`.
pub async fn render(
    provider: &Provider,
    mut inputs: Props,
    purpose: Purpose<'_>,
    warnings: &mut Vec<String>,
) -> Result<Rc<Render>, String> {
    let component = match purpose {
        Purpose::Component(options, former) => Some((options, former)),
        Purpose::Function => None,
    };
    let options = component.map(|(options, _)| options);
    let is_chart = inputs.root.get("chart").is_some();
    let is_update = options.is_some_and(|options| !options.is_preview);
    let needs_cluster = is_update && (is_chart || !provider.config().skips_unreachable);
    let cluster = if needs_cluster && provider.has_cluster() {
        let describe = |error| provider.reporter("", Vec::new()).describe(&[error]);
        Some(provider.cluster().await.map_err(describe)?)
    } else {
        provider.cluster_if_reachable().await
    };
    let lacks_cluster = cluster.is_none() && provider.config().render_directory.is_none();
    let assumed = component.and_then(|(options, former)| {
        let assumed = options.assumed_namespace.as_ref();
        assumed.or(former.default_namespace.as_ref())
    });
    let default_namespace = match assumed {
        Some(assumed) if lacks_cluster && provider.config().namespace.is_none() => assumed.clone(),
        _ => provider.default_namespace(cluster.as_deref()),
    };
    let mut render = if is_chart {
        let is_named = inputs.root.is_unknown_at(&["name"]) || inputs.given(&["name"]).is_some();
        if let Some(options) = options.filter(|_| !is_named) {
            inputs.root.set_at(&["name"], options.name.as_str());
        }
        let lookups = match purpose {
            Purpose::Function => Lookups::FindNothing,
            Purpose::Component(..) if lacks_cluster => Lookups::Postponed,
            Purpose::Component(..) => Lookups::Answered,
        };
        let cluster = cluster.as_deref();
        chart::render(provider, &inputs, cluster, lookups, &default_namespace).await
    } else {
        let (sources, inputs) = (provider.sources.clone(), inputs.clone());
        let mut render = off_thread(move || manifests(&sources, &inputs)).await?;
        forgive_or_skip(&mut render, provider.package, purpose);
        render
    };
    render.secrets.extend(inputs.secret_texts());
    let place = options.and_then(|options| options.place.clone());
    let reporter = provider.reporter("", render.secrets.clone()).at(place);
    warnings.extend(reporter.warnings(&render.diagnostics));
    if has_errors(&render.diagnostics) {
        render.diagnostics.retain(Diagnostic::is_error);
        return Err(reporter.describe(&render.diagnostics));
    }
    let is_given = |field: &&str| {
        let value = inputs.root.get(field);
        value.is_some_and(|value| value.as_str().is_some_and(|text| !text.is_empty()))
            || !inputs.root.items_at(&[field]).is_empty()
    };
    let mut seen = provider.seen.borrow_mut();
    let render = Rc::new(Render {
        id: seen.renders.len(),
        default_namespace,
        is_guess: lacks_cluster || inputs.root.has_unknown(),
        has_sources: ["chart", "file", "files", "directory", "yaml"]
            .iter()
            .any(is_given),
        ..render
    });
    seen.renders.push(render.clone());
    Ok(render)
}

/// A stack on pulumi-kubernetes must keep all that it has: that plugin applies a hook among plain
/// manifests, and its functions pass over a document that is no object.
fn forgive_or_skip(render: &mut Render, package: Package, purpose: Purpose) {
    if package == Package::Dunnage {
        let dormant = render
            .objects
            .extract_if(.., |piece| Hook::is_dormant(&piece.object));
        render
            .diagnostics
            .extend(dormant.map(|piece| Hook::skipped(&piece.object)));
    } else if matches!(purpose, Purpose::Function) {
        let diagnostics = render.diagnostics.iter_mut();
        for diagnostic in diagnostics.filter(|found| found.code == Code::NotAnObject) {
            diagnostic.severity = Severity::Warning;
        }
    }
}

fn manifests(sources: &Sources, inputs: &Props) -> Render {
    let mut render = Render::default();
    read_paths(sources, inputs, &mut render);
    let given = inputs.part(&["yaml"]);
    let texts = match given.root.as_list() {
        Some(_) => inputs.items(&["yaml"]),
        None => Vec::from_iter(Some(given).filter(|text| !text.root.is_null())),
    };
    for Props { root, secrecy } in texts {
        match root
            .as_str()
            .map(|text| sources.add_bytes("<yaml>", text.into()))
        {
            None => render.lack("the YAML"),
            Some(Err(error)) => render.diagnostics.push(error),
            Some(Ok(source)) => {
                if secrecy.is_whole() {
                    sources.conceal(source.span());
                }
                render.add(dunnage_manifest::read(sources, &source), &secrecy);
            }
        }
    }
    for Props { root, secrecy } in inputs.items(&["objs"]) {
        if TYPE_FIELDS.iter().any(|keys| root.is_unknown_at(keys)) || root.is_unknown_at(&["items"])
        {
            render.lack("an object's kind");
        } else {
            // Flattening a List moves its parts.
            let is_list = root.get("items").is_some() && !secrecy.is_public();
            let read = dunnage_manifest::objects_of(sources, vec![root]);
            render.add(read, if is_list { &Secrecy::Whole } else { &secrecy });
        }
    }
    if ["files", "objs"]
        .iter()
        .any(|field| inputs.root.is_unknown_at(&[field]))
    {
        render.lack("the list of sources");
    }
    render
}

fn read_paths(sources: &Sources, inputs: &Props, render: &mut Render) {
    let mut request = Request::default();
    // As in pulumi-kubernetes, a kustomization may read files above its own folder.
    request.kustomize.load_restrictor = LoadRestrictor::None;
    let given = |field: &str| inputs.root.get(field).filter(|value| !value.is_null());
    let patterns = inputs.root.items_at(&["files"]);
    let single = given("file").into_iter().chain(given("directory"));
    if single.clone().chain(patterns).any(Node::is_unknown) {
        render.lack("a source's path");
    }
    let mut paths: Vec<PathBuf> = single.filter_map(Node::as_str).map(Into::into).collect();
    let patterns: Vec<&str> = patterns.iter().filter_map(Node::as_str).collect();
    paths.extend(patterns.iter().flat_map(|pattern| expand(pattern)));
    let has_others = given("yaml").or(given("objs")).is_some() || render.gap.is_some();
    if !patterns.is_empty() && paths.is_empty() && !has_others {
        let message = format!("no file matches {}", patterns.join(", "));
        render
            .diagnostics
            .push(Diagnostic::error(Code::EmptySource, message));
    }
    for path in paths {
        // Standard input is the plugin's, not the user's.
        let path = if path == Path::new("-") {
            PathBuf::from("./-")
        } else {
            path
        };
        if !request.sources.contains(&path) {
            request.sources.push(path);
        }
    }
    let directory = given("directory").and_then(Node::as_str);
    render
        .diagnostics
        .extend(directory.and_then(|path| check_is_kustomization(path.as_ref())));
    if !render.diagnostics.is_empty() {
        return;
    }
    let context = ReleaseContext::new("release", "default");
    let rendered = dunnage_render::render(&Local::default(), sources, &request, &context);
    if rendered.has_chart && directory.is_none() {
        let error = Diagnostic::error(Code::Usage, "a source is a Helm chart");
        render.diagnostics.push(error.help("use `helm.v4.Chart`"));
    }
    let empty = |source| Diagnostic::warning(Code::EmptySource, format!("{source} has no objects"));
    render.missing_parts = rendered.gaps;
    render
        .missing_parts
        .extend(rendered.empty_sources.iter().map(empty));
    let objects = rendered.items.iter().map(|item| item.object().clone());
    let manifests = Manifests {
        objects: objects.collect(),
        diagnostics: rendered.diagnostics,
    };
    render.add(manifests, &Secrecy::Public);
}

/// A path that is no pattern is kept even if nothing is there, so that its absence is an error.
fn expand(pattern: &str) -> Vec<PathBuf> {
    let is_pattern = pattern.contains(['*', '?', '['])
        && !pattern.contains("://")
        && !Path::new(pattern).exists();
    // As in pulumi-kubernetes, `**` is one folder.
    match glob::glob(&pattern.replace("**", "*")) {
        Ok(found) if is_pattern => {
            let unreadable = |error: glob::GlobError| error.path().to_owned();
            found.map(|path| path.unwrap_or_else(unreadable)).collect()
        }
        _ => vec![pattern.into()],
    }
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
