//! `helm_template`: the text that a chart gives.

use std::collections::BTreeMap;

use dunnage_engine::cluster::{check_on_cluster, describe_cluster};
use dunnage_render::{ApiVersions, DocumentRole, DocumentText, ReleaseContext, matches_path};
use dunnage_schema::KubeVersion;
use dunnage_syntax::semver::Version;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, has_errors};

use super::syntax::Syntax;
use super::{chart, remedy, schema, settings, values};
use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::resource::{DataSource, Task, Wording};
use crate::sources::Recipe;

/// hashicorp/helm assumes this version when it has no cluster.
const DEFAULT_KUBE_VERSION: &str = "v1.20.0";
const SOURCE_LINE: &str = "# Source: ";

pub struct HelmTemplate(pub Syntax);

impl DataSource for HelmTemplate {
    fn names(&self) -> &'static [&'static str] {
        &["helm_template"]
    }

    fn schema(&self) -> Block {
        schema::template(self.0)
    }

    fn version(&self) -> i64 {
        0
    }

    fn wording(&self) -> Wording {
        remedy::WORDING
    }

    fn validate(&self, config: &Value) -> Fallible<()> {
        let no_settings = Argument::root(&Node::NULL);
        Ok(recipe(self.0, &Argument::root(&config.to_node()), &no_settings).map(drop)?)
    }

    fn read<'a>(&self, call: &'a Call, config: &'a Value) -> Task<'a, Value> {
        Box::pin(read(self.0, call, config))
    }
}

fn recipe(syntax: Syntax, arguments: &Argument, settings: &Argument) -> Result<Recipe, Diagnostic> {
    let kube_version = arguments.get("kube_version");
    if let Some(text) = kube_version.text()
        && text.parse::<KubeVersion>().is_err()
    {
        let message = format!("couldn't parse string {text:?} into kube-version");
        return Err(Diagnostic::error(Code::Usage, message)
            .field(kube_version.path().clone())
            .help("give a Kubernetes version, such as 1.34"));
    }
    let mut recipe = chart::recipe(syntax, arguments, settings)?;
    for assignment in values::assignments(syntax, arguments.get("set_wo"))? {
        values::add_secret(&mut recipe, assignment);
    }
    Ok(recipe)
}

/// Helm 3 gives a chart all three numbers, however many were written.
fn spelt_out(kube_version: &str) -> String {
    match kube_version.parse::<Version>() {
        Ok(version) => format!("v{version}"),
        Err(_) => kube_version.into(),
    }
}

async fn read(syntax: Syntax, call: &Call<'_>, config: &Value) -> Fallible<Value> {
    let subchart_notes = Value::Bool(syntax == Syntax::Blocks);
    let tree = (config.clone())
        .with_default("render_subchart_notes", subchart_notes)
        .to_node();
    let arguments = Argument::root(&tree);
    let name = arguments.get("name").text().unwrap_or_default();
    let namespace = arguments.get("namespace").text();
    let namespace = namespace.map_or_else(settings::default_namespace, Into::into);
    let kube_version = arguments.get("kube_version").text();
    let mut context = ReleaseContext {
        kube_version: Some(spelt_out(kube_version.unwrap_or(DEFAULT_KUBE_VERSION))),
        api_versions: ApiVersions::DefaultsAnd(arguments.get("api_versions").texts()),
        ..ReleaseContext::new(name, &namespace)
    };
    let mut cluster = None;
    if arguments.get("validate").is_true() {
        let cluster = cluster.insert(call.known_cluster().await?);
        describe_cluster(cluster, &mut context).await?;
    }
    let reading = recipe(syntax, &arguments, &call.settings())?.open(call);
    let mut rendered = reading.render_offline(context).await?;
    if let Some(cluster) = cluster.filter(|_| !has_errors(&rendered.diagnostics)) {
        let found = check_on_cluster(cluster, &rendered.items, &[], &namespace).await?;
        rendered.diagnostics.extend(found);
    }
    if has_errors(&rendered.diagnostics) {
        return Err(rendered.diagnostics);
    }
    call.report(rendered.diagnostics);

    let stream = stream(&arguments, &rendered.documents);
    let (mut manifest, mut manifests) = (String::new(), BTreeMap::<String, String>::new());
    for (template, text) in chosen(&arguments, &stream)? {
        let text = format!("---\n{text}\n");
        *manifests.entry(template.into()).or_default() += &text;
        manifest += &text;
    }
    let manifests = manifests.into_iter();
    let manifests = manifests.map(|(template, text)| (template, Value::String(text)));
    let crds = (rendered.documents.iter()).filter(|document| document.role == DocumentRole::Crd);
    Ok((config.clone())
        .with("id", name)
        .with("namespace", namespace.as_str())
        .with("manifest", Value::String(manifest))
        .with("manifests", Value::Map(Type::String, manifests.collect()))
        .with("crds", Value::texts(crds.map(DocumentText::text)))
        .with("notes", Value::String(rendered.notes.concat())))
}

/// Gives what `helm template` prints.
fn stream(arguments: &Argument, documents: &[DocumentText]) -> String {
    let has = |flag| arguments.get(flag).is_true();
    let place = |document: &DocumentText| match document.role {
        DocumentRole::Crd => has("include_crds").then_some(0),
        DocumentRole::Object => Some(1),
        DocumentRole::TestHook if has("skip_tests") => None,
        DocumentRole::Hook | DocumentRole::TestHook => (!has("disable_webhooks")).then_some(2),
    };
    let mut printed: Vec<_> = (documents.iter())
        .filter(|document| place(document).is_some())
        .collect();
    printed.sort_by_key(|document| place(document));
    let print = |document: &DocumentText| {
        format!("\n---\n{SOURCE_LINE}{}\n{}", document.path, document.text())
    };
    printed.into_iter().map(print).collect()
}

/// Gives the documents that `show_only` picks, each with its template's path in the chart.
fn chosen<'a>(
    arguments: &Argument,
    stream: &'a str,
) -> Result<Vec<(&'a str, &'a str)>, Diagnostic> {
    let with_template = |text: &'a str| {
        let source = text.lines().find_map(|line| line.strip_prefix(SOURCE_LINE));
        let path = source.and_then(|path| path.split_once('/'));
        (path.map_or("", |(_, path)| path), text)
    };
    let separator = regex::Regex::new(r"\n---\s*").expect("the pattern is valid");
    let texts = separator.split(stream).map(str::trim);
    let documents = texts.filter(|text| !text.is_empty()).map(with_template);
    // hashicorp/helm sorts them by their numbers as text, so the eleventh comes before the third.
    let mut documents: Vec<_> = documents.enumerate().collect();
    documents.sort_by_cached_key(|(number, _)| number.to_string());
    let documents = documents.into_iter().map(|(_, document)| document);

    let mut patterns = Vec::new();
    for item in arguments.get("show_only").items() {
        let Some(pattern) = item.text() else { continue };
        if !(documents.clone()).any(|(template, _)| matches_path(pattern, template)) {
            return Err(item.invalid(format!(
                "is {pattern:?}, which matches no template with any output"
            )));
        }
        patterns.push(pattern);
    }
    let is_picked = |template| {
        patterns
            .iter()
            .any(|pattern| matches_path(pattern, template))
    };
    Ok(documents
        .filter(|(template, _)| patterns.is_empty() || is_picked(template))
        .collect())
}
