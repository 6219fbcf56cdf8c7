//! The functions that the first generation of pulumi-kubernetes' components call. The SDK
//! transforms, names and registers what they give.

use std::rc::Rc;

use dunnage_engine::kinds;
use dunnage_engine::standalone::Checker;
use dunnage_manifest::Object;
use dunnage_render::{Hook, HookEvent, Item};
use dunnage_syntax::{Code, Diagnostic, Map, Node, Severity, Span, json};

use super::render::{Purpose, render};
use crate::checkpoint::{Spelling, respell};
use crate::props::Props;
use crate::provider::Provider;
use crate::rendered::Render;
use crate::wire::messages::{InvokeRequest, Struct};

pub async fn invoke(provider: &Provider, request: InvokeRequest) -> Result<Option<Struct>, String> {
    let given = Props::decode(request.args.as_ref())?;
    let renamed = |from: &str, to: &str| {
        let mut inputs = Props::default();
        inputs.set(to, given.part(&[from]));
        inputs
    };
    let (inputs, namespace) = match request.tok.as_str() {
        "kubernetes:yaml:decode" => (
            renamed("text", "yaml"),
            given.given(&["defaultNamespace"]).map(String::from),
        ),
        "kubernetes:kustomize:directory" => (renamed("directory", "directory"), None),
        "kubernetes:helm:template" => {
            let options = json::parse(given.text(&["jsonOpts"]), Span::NONE)
                .map_err(|_| "`jsonOpts` is not JSON")?;
            let options = Props::from(options);
            let namespace = options.given(&["namespace"]).map(String::from);
            (chart_arguments(&options)?, namespace)
        }
        other => return Err(format!("dunnage has no function {other:?}")),
    };
    let applies_tests = inputs.is_set("includeTestHookResources");
    let mut warnings = Vec::new();
    let rendered = render(provider, inputs, Purpose::Function, &mut warnings).await;
    for warning in warnings {
        provider.log.warn("", warning).await;
    }
    let render = rendered?;
    remember(provider, &render);

    let is_test = |object: &Object| {
        let hook = Hook::of(object).filter(|_| render.is_chart);
        hook.is_some_and(|hook| hook.events.contains(&HookEvent::Test))
    };
    let objects = render.objects.iter().map(|piece| piece.object.clone());
    let mut objects: Vec<_> = objects
        .filter(|object| applies_tests || !is_test(object))
        .collect();
    warn(provider, &render, &objects).await;
    let cluster = provider.cluster_if_reachable().await;
    let crds: Vec<_> = objects
        .iter()
        .filter(|object| kinds::is_crd(&object.id()))
        .cloned()
        .collect();
    for object in &mut objects {
        // The SDKs' classes take no status, and the server would drop it.
        if !kinds::is_custom(object.api_version()) {
            object.root.remove_at(&["status"]);
        }
        let Some(namespace) = namespace
            .as_deref()
            .filter(|_| object.namespace().is_empty())
        else {
            continue;
        };
        let scope = match kinds::scope_of(object, crds.iter()) {
            None => provider.scope_of(object, cluster.as_deref()).await,
            known => known,
        };
        if scope != Some(false) {
            object.root.set_at(&["metadata", "namespace"], namespace);
        }
    }
    let manifests: Vec<Node> = objects.into_iter().map(|object| object.root).collect();
    let mut result = Props::from(Node::from(Map::from_iter([("result", manifests)]))).encode();
    if let Some(result) = &mut result {
        respell(result, Spelling::Plain);
    }
    Ok(result)
}

/// Gives `helm.v4.Chart`'s arguments for those of `helm.v3.Chart`.
fn chart_arguments(options: &Props) -> Result<Props, String> {
    let mut arguments = Node::NULL;
    let mut copy = |to: &[&str], from: &[&[&str]]| {
        let found = from.iter().filter_map(|keys| options.root.at(keys));
        let mut given = found.filter(|value| !value.is_null() && value.as_str() != Some(""));
        if let Some(value) = given.next() {
            arguments.set_at(to, value.clone());
        }
    };
    for (to, from) in [
        ("name", "release_name"),
        ("namespace", "namespace"),
        ("values", "values"),
        ("apiVersions", "api_versions"),
        ("kubeVersion", "kube_version"),
        ("skipCrds", "skip_crd_rendering"),
        ("includeTestHookResources", "include_test_hook_resources"),
    ] {
        copy(&[to], &[&[from]]);
    }
    copy(&["chart"], &[&["path"], &["chart"]]);
    for field in ["version", "devel", "verify"] {
        copy(&[field], &[&[field], &["fetch_opts", field]]);
    }
    // Only some SDKs respell these keys.
    for (field, respelt) in [
        ("repo", "repo"),
        ("username", "username"),
        ("password", "password"),
        ("caFile", "ca_file"),
        ("certFile", "cert_file"),
        ("keyFile", "key_file"),
    ] {
        let places: [&[&str]; 2] = [&["fetch_opts", field], &["fetch_opts", respelt]];
        copy(&["repositoryOpts", field], &places);
    }
    // As in pulumi-kubernetes, the provider's namespace is not the chart's.
    if arguments.get("namespace").is_none() {
        arguments.set_at(&["namespace"], "default");
    }
    let chart = options.text(&["chart"]);
    let has_address = options.given(&["path"]).is_some()
        || chart.contains("://")
        || arguments.at(&["repositoryOpts", "repo"]).is_some();
    match options.given(&["repo"]) {
        Some(repository) if repository.contains("://") => {
            return Err("`repo` is a repository's name: give its URL in `fetchOpts`".into());
        }
        Some(repository) if !has_address => {
            let start = format!("{}/", repository.trim_end_matches('/'));
            let name = chart.strip_prefix(&start).unwrap_or(chart);
            arguments.set_at(&["chart"], format!("{start}{name}"));
        }
        _ => {}
    }
    Ok(arguments.into())
}

/// Lets each resource's check find its object's file and line, and what is secret in it.
fn remember(provider: &Provider, render: &Rc<Render>) {
    let invoked = &mut provider.seen.borrow_mut().invoked;
    for (index, piece) in render.objects.iter().enumerate() {
        let key = (piece.object.kind().into(), piece.object.name().into());
        invoked
            .entry(key)
            .or_default()
            .push((render.clone(), index));
    }
}

/// An SDK drops a top-level field that its class lacks, or fails on it with no place. A
/// transformation may yet mend it.
async fn warn(provider: &Provider, render: &Render, objects: &[Object]) {
    let checker = Checker {
        catalogs: &provider.catalogs,
        cluster: None,
        default_namespace: "default",
        manager: None,
    };
    let items: Vec<_> = objects.iter().cloned().map(Item::Object).collect();
    let mut warnings = checker.check(&items).await.unwrap_or_default();
    warnings.retain(|found| {
        let is_top_level = found.path.as_ref().is_some_and(|path| path.0.len() == 1);
        found.code == Code::UnknownField && is_top_level
    });
    for warning in &mut warnings {
        warning.severity = Severity::Warning;
    }
    let hook = objects.iter().find(|object| Hook::of(object).is_some());
    if let Some(hook) = hook.filter(|_| render.is_chart && !provider.config().hides_hook_warnings) {
        let message = format!(
            "{} is a hook, and `helm.v3.Chart` creates hooks as plain objects",
            hook.subject()
        );
        let warning = Diagnostic::warning(Code::SkippedHook, message);
        warnings.push(warning.help("`helm.v4.Chart` and `helm.v3.Release` run them as Helm does"));
    }
    let reporter = provider.reporter("", render.secrets.clone());
    reporter.warn(&warnings).await;
}
