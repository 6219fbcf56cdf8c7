//! Reads the arguments that name a chart and give its values. `helm.v4.Chart` and `helm.v3.Release`
//! share them, and the other charts are translated to them. Assets are read here, so it blocks.

use std::io::Write;
use std::path::PathBuf;

use dunnage_render::{Access, ChartOptions, Credentials, PostRenderer, Request, Tls};
use dunnage_syntax::url::redacted_if_url;
use dunnage_syntax::{Code, Diagnostic, Node, Sources, yaml};
use tempfile::NamedTempFile;

use crate::asset::{self, Asset};
use crate::config::HelmSettings;
use crate::props::Props;

const REPOSITORY: &str = "repositoryOpts";

/// What to render, but for the values.
pub struct ChartRequest {
    pub request: Request,
    /// The certificates that were given as text. They are deleted with this.
    _files: Vec<NamedTempFile>,
}

impl ChartRequest {
    pub fn read(inputs: &Props, settings: &HelmSettings) -> Result<ChartRequest, Diagnostic> {
        if inputs.is_set("verify") {
            let message = "dunnage does not support the chart option `verify`";
            return Err(Diagnostic::error(Code::Unsupported, message)
                .help("run `helm pull --verify`, and give the archive's path"));
        }
        let chart = inputs
            .given(&["chart"])
            .ok_or_else(|| Diagnostic::error(Code::Usage, "no `chart` is given"))?;
        let text = |keys: &[&str]| inputs.given(keys).map(String::from);
        let mut files = Vec::new();
        let mut path = |field: &str| file_of(inputs.root.at(&[REPOSITORY, field]), &mut files);
        let tls = Tls {
            ca_file: path("caFile")?,
            cert_file: path("certFile")?,
            key_file: path("keyFile")?,
            insecure_skip_verify: false,
        };
        let password = text(&[REPOSITORY, "password"]).unwrap_or_default();
        let options = ChartOptions {
            skip_crds: inputs.is_set("skipCrds"),
            repo: text(&[REPOSITORY, "repo"]),
            version: text(&["version"]),
            devel: inputs.is_set("devel"),
            access: Access {
                credentials: text(&[REPOSITORY, "username"])
                    .map(|username| Credentials { username, password }),
                tls,
                plain_http: inputs.is_set("plainHttp"),
                pass_credentials: false,
            },
            repository_config: settings.repository_config.clone(),
            registry_config: settings.registry_config.clone(),
            ..ChartOptions::default()
        };
        let program = text(&["postRenderer", "command"]).or(text(&["postrender"]));
        let arguments = texts(inputs.root.items_at(&["postRenderer", "args"]));
        let words = program.map(|program| [vec![program], arguments].concat());
        Ok(ChartRequest {
            request: Request {
                sources: vec![chart.into()],
                chart: options,
                post_renderer: PostRenderer::of(&words.unwrap_or_default()),
                ..Request::default()
            },
            _files: files,
        })
    }
}

pub fn texts(list: &[Node]) -> Vec<String> {
    let texts = list.iter().filter_map(Node::as_str);
    texts.map(String::from).collect()
}

/// Takes a path or an asset.
fn file_of(
    given: Option<&Node>,
    files: &mut Vec<NamedTempFile>,
) -> Result<Option<PathBuf>, Diagnostic> {
    let Some(asset) = given.and_then(Asset::of) else {
        let path = given.and_then(Node::as_str).filter(|path| !path.is_empty());
        return Ok(path.map(Into::into));
    };
    let text = asset.read()?;
    let write = || {
        let mut file = NamedTempFile::new()?;
        file.write_all(text.as_bytes()).map(|()| file)
    };
    let file = write().map_err(|error: std::io::Error| {
        Diagnostic::error(Code::Io, format!("cannot store a certificate: {error}"))
    })?;
    let path = file.path().to_owned();
    files.push(file);
    Ok(Some(path))
}

/// The maps in `valueYamlFiles`, and last `values`. A later one wins.
pub fn values(sources: &Sources, inputs: &Props) -> Result<Vec<Props>, Diagnostic> {
    let mut layers = Vec::new();
    for Props { root, secrecy } in inputs.items(&["valueYamlFiles"]) {
        let asset = root.as_str().map(Asset::Location).or(Asset::of(&root));
        let asset = asset.ok_or_else(|| {
            Diagnostic::error(Code::Values, "an item of `valueYamlFiles` is not an asset")
        })?;
        let name = match asset {
            Asset::Text(_) => "<values>".into(),
            Asset::Location(location) => redacted_if_url(location).to_string(),
        };
        let text = format!("{}\n", asset.read()?);
        dunnage_manifest::sops::check_file(&name, text.as_bytes())?;
        let source = sources.add_bytes(name, text.into())?;
        if secrecy.is_whole() {
            sources.conceal(source.span());
        }
        let parsed = yaml::parse(source.text(), source.span(), yaml::Dialect::Kubectl);
        if let Some(error) = parsed.diagnostics.into_iter().find(Diagnostic::is_error) {
            return Err(error);
        }
        layers.extend(parsed.documents.into_iter().map(|root| Props {
            root,
            secrecy: secrecy.clone(),
        }));
    }
    let given = inputs.part(&["values"]);
    layers.push(Props {
        root: asset::inline(&given.root)?,
        ..given
    });
    layers.retain(|layer| !layer.root.is_null());
    match layers.iter().find(|layer| layer.root.as_map().is_none()) {
        Some(Props { root, .. }) => {
            let message = format!("these values are {}, not a map", root.value.type_name());
            Err(Diagnostic::error(Code::Values, message).at(root.span))
        }
        None => Ok(layers),
    }
}

/// Whether a preview can tell which chart this is, and which keys its values have.
pub fn is_known(inputs: &Props) -> bool {
    let is_open = |(key, value): &(dunnage_syntax::Key, Node)| match &*key.name {
        "values" => value.is_unknown(),
        "name" | "namespace" | "resourcePrefix" | "skipAwait" => false,
        _ => value.has_unknown(),
    };
    !inputs.root.entries().iter().any(is_open)
}
