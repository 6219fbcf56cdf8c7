//! The arguments that say what to render, which a release and `dunnage_render` share.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use dunnage_engine::release::Input;
use dunnage_engine::sensitive::{Redactor, SHORTEST_SECRET};
use dunnage_engine::standalone::Catalogs;
use dunnage_manifest::{Entry, EntryKind, Files, Object};
use dunnage_render::{
    ChartOptions, KustomizeOptions, LoadRestrictor, Local, ReleaseContext, Rendered, Request,
};
use dunnage_syntax::{Code, Diagnostic, Node, Sources, yaml};
use sha2::{Digest, Sha256};

use crate::arguments::Argument;
use crate::cty::Type;
use crate::protocol::schema::{Attribute, optional};
use crate::provider::Call;

const MANIFESTS: [&str; 2] = ["manifests", "manifests_wo"];
const VALUES: [&str; 2] = ["values", "values_wo"];

pub fn arguments() -> impl Iterator<Item = Attribute> {
    [
        optional(
            "sources",
            Type::list(Type::String),
            "Files, folders, URLs, Helm charts and kustomizations.",
        ),
        optional(
            "manifests",
            Type::Dynamic,
            "Further objects: an object, a YAML text, or a list of either.",
        ),
        optional(
            "values",
            Type::Dynamic,
            "Helm values: an object, a YAML text, or a list of either. Later ones win.",
        ),
        optional(
            "repo",
            Type::String,
            "The URL of the repository that has the chart.",
        ),
        optional(
            "version",
            Type::String,
            "The chart's version, or a range of versions.",
        ),
        optional(
            "skip_crds",
            Type::Bool,
            "Leave out the charts' crds/ folders.",
        ),
        optional(
            "load_restrictor",
            Type::String,
            "LoadRestrictionsNone lets a kustomization read any file.",
        ),
    ]
    .into_iter()
}

/// Whether a source's name is that of an argument, as `<values[0]>` is.
pub fn is_inline(name: &str) -> bool {
    name.strip_prefix('<').is_some_and(|rest| {
        MANIFESTS
            .iter()
            .chain(&VALUES)
            .any(|argument| rest.starts_with(argument))
    })
}

/// What to render.
pub struct Recipe {
    request: Request,
    /// The text of each inline argument, under a name that the request uses.
    inline: BTreeMap<PathBuf, String>,
}

/// A recipe that is ready to render, and notes what is read for it.
pub struct Reading {
    pub input: Arc<Input>,
    seen: Seen,
}

/// Each file's name and the hash of its content. Folders are left out, since they differ from
/// machine to machine.
type Seen = Arc<Mutex<BTreeSet<(String, [u8; 32])>>>;

impl Recipe {
    /// Leaves out what is unknown.
    pub fn read(config: &Node) -> Result<Recipe, Diagnostic> {
        let arguments = Argument::root(config);
        let mut inline = BTreeMap::new();
        let mut sources = arguments.get("sources").all_parsed(|source| match source {
            "" => Err("it is empty".into()),
            "-" => Err("a provider has no standard input".into()),
            _ => Ok(PathBuf::from(source)),
        })?;
        let mut values = Vec::new();
        for name in MANIFESTS {
            sources.extend(add_inline(arguments.get(name), as_manifest, &mut inline)?);
        }
        for name in VALUES {
            // A null takes a chart's default away.
            values.extend(add_inline(arguments.get(name), Node::clone, &mut inline)?);
        }
        if sources.is_empty()
            && ["sources"]
                .iter()
                .chain(&MANIFESTS)
                .all(|name| !arguments.get(name).node.has_unknown())
        {
            return Err(arguments
                .get("sources")
                .invalid("and `manifests` are both empty, so there is nothing to render"));
        }
        let load_restrictor = arguments.get("load_restrictor").parsed(|rule| match rule {
            "LoadRestrictionsRootOnly" => Ok(LoadRestrictor::RootOnly),
            "LoadRestrictionsNone" => Ok(LoadRestrictor::None),
            _ => Err("it is neither LoadRestrictionsRootOnly nor LoadRestrictionsNone".into()),
        })?;
        let text = |name| arguments.get(name).text().map(String::from);
        let skip_crds = arguments.get("skip_crds").is_true();
        let chart = ChartOptions {
            values,
            repo: text("repo"),
            version: text("version"),
            skip_crds,
            ..Default::default()
        };
        let kustomize = KustomizeOptions {
            load_restrictor: load_restrictor.unwrap_or_default(),
        };
        Ok(Recipe {
            request: Request {
                sources,
                chart,
                kustomize,
                ..Request::default()
            },
            inline,
        })
    }

    pub fn has_values(&self) -> bool {
        !self.request.chart.values.is_empty()
    }

    /// The objects that the configuration itself holds, as far as they can be read.
    pub fn inline_objects(&self) -> Vec<Object> {
        let sources = Sources::new();
        let texts = self.request.sources.iter().filter_map(|path| {
            sources
                .add_bytes("", self.inline.get(path)?.as_str().into())
                .ok()
        });
        texts
            .flat_map(|source| dunnage_manifest::read(&sources, &source).objects)
            .collect()
    }

    /// A provider cannot see which values Terraform holds to be sensitive, so all that it is given
    /// count as such.
    pub fn open(&self, call: &Call) -> Reading {
        let mut request = self.request.clone();
        for text in self
            .request
            .chart
            .values
            .iter()
            .filter_map(|path| self.inline.get(path))
        {
            let parsed = yaml::parse(text, Default::default(), yaml::Dialect::Kubectl);
            for values in &parsed.documents {
                call.conceal(values);
                request.chart.sensitive.extend(long_strings(values));
            }
        }
        let seen = Seen::default();
        let files = Box::new(Watched {
            disk: Local::default(),
            inline: self.inline.clone(),
            seen: seen.clone(),
        });
        Reading {
            input: Arc::new(Input {
                files,
                sources: call.sources.clone(),
                request,
            }),
            seen,
        }
    }
}

fn long_strings(tree: &Node) -> Vec<String> {
    let own = tree.as_str().filter(|text| text.len() >= SHORTEST_SECRET);
    let inner = tree.children().flat_map(|(_, child)| long_strings(child));
    inner.chain(own.map(Into::into)).collect()
}

/// Gives the names under which the argument's texts were added.
fn add_inline(
    argument: Argument,
    prepare: fn(&Node) -> Node,
    inline: &mut BTreeMap<PathBuf, String>,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut names = Vec::new();
    if argument.node.as_list().is_some() {
        for item in argument.items() {
            names.extend(add_inline(item, prepare, inline)?);
        }
        return Ok(names);
    }
    let text = match argument.node.as_str() {
        Some(text) => text.to_owned(),
        None if argument.node.is_null() || argument.node.has_unknown() => String::new(),
        None if argument.node.as_map().is_some_and(|map| map.is_empty()) => String::new(),
        None if argument.node.as_map().is_some() => yaml::to_string(&prepare(argument.node)),
        None => {
            let found = argument.node.value.type_name();
            return Err(argument.invalid(format!(
                "is {found}, and must be an object, a YAML text or a list of them"
            )));
        }
    };
    if !text.trim().is_empty() {
        names.push(format!("<{}>", argument.path()).into());
        inline.extend(names.first().map(|name| (name.clone(), text)));
    }
    Ok(names)
}

/// A manifest is read as `dunnage_manifest` reads it.
fn as_manifest(manifest: &Node) -> Node {
    Catalogs::built_in()
        .coerced(&Object::new(manifest.clone()))
        .root
}

impl Reading {
    pub async fn render_offline(
        &self,
        release: ReleaseContext<'static>,
    ) -> Result<Rendered, Diagnostic> {
        let input = self.input.clone();
        let render = move || {
            let mut rendered =
                dunnage_render::render(&*input.files, &input.sources, &input.request, &release);
            let redactor = Redactor::of(rendered.sensitive.iter());
            rendered
                .diagnostics
                .iter_mut()
                .for_each(|diagnostic| redactor.diagnostic(diagnostic));
            rendered
        };
        let rendered = tokio::task::spawn_blocking(render).await;
        rendered.map_err(|error| {
            Diagnostic::error(Code::Internal, format!("rendering failed: {error}"))
        })
    }

    /// Hashes every file that was read, and what was downloaded: a chart counts by its Chart.yaml.
    /// The configuration has no part in it, so that write-only values leave no trace.
    pub fn digest(&self) -> String {
        let mut seen = self
            .seen
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let sources = self.input.sources.all();
        let is_download = |name: &str| {
            name.ends_with("Chart.yaml") || (name.contains("://") && !name.contains("/templates/"))
        };
        let downloads = sources.iter().filter(|source| is_download(source.name()));
        seen.extend(downloads.map(|source| (String::new(), Sha256::digest(source.text()).into())));
        let whole = seen.iter().fold(Sha256::new(), |whole, (name, hash)| {
            whole.chain_update(name).chain_update(hash)
        });
        whole
            .finalize()
            .iter()
            .take(16)
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}

struct Watched {
    disk: Local,
    inline: BTreeMap<PathBuf, String>,
    seen: Seen,
}

impl Files for Watched {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if let Some(text) = self.inline.get(path) {
            return Ok(text.clone().into_bytes());
        }
        let bytes = self.disk.read(path)?;
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        self.seen
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert((name, Sha256::digest(&bytes).into()));
        Ok(bytes)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        if self.inline.contains_key(path) {
            Ok(EntryKind::File)
        } else {
            self.disk.kind(path)
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        self.disk.list(folder)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        if self.inline.contains_key(path) {
            Ok(path.into())
        } else {
            self.disk.canonical(path)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inline_object_is_found_behind_a_byte_order_mark() {
        let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;
        let mut config = Node::NULL;
        config.set_at(&["manifests"], format!("\u{feff}{json}\n{json}"));
        let found = Recipe::read(&config).unwrap().inline_objects();
        assert_eq!(
            found.iter().map(Object::name).collect::<Vec<_>>(),
            ["a", "a"]
        );
    }
}
