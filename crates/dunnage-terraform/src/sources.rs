//! The arguments that say what to render, which a release and `dunnage_render` share.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use data_encoding::HEXLOWER;
use dunnage_engine::kinds::is_custom;
use dunnage_engine::release::{Input, Leniency};
use dunnage_engine::sensitive::{Redactor, SHORTEST_SECRET};
use dunnage_engine::standalone::Catalogs;
use dunnage_manifest::{Entry, EntryKind, Files, Object};
use dunnage_render::{
    Access, Credentials, LoadRestrictor, Local, Patch, ReleaseContext, Rendered, Request, Tls,
};
use dunnage_syntax::walk::each_leaf;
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
            "patches",
            Type::Dynamic,
            "Patches as in a kustomization: an object, a YAML text, or a list of either.",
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
    name.starts_with('<') && name.ends_with('>')
}

/// Names an argument as a source.
pub fn inline_name(argument: &Argument) -> String {
    format!("<{}>", argument.path())
}

/// Reads the arguments for a chart's repository, whose names start with `prefix`.
pub fn access(arguments: &Argument, prefix: &str, password: &str) -> Access {
    let text = |name: &str| arguments.get(&format!("{prefix}_{name}")).text();
    Access {
        credentials: text("username").map(|username| Credentials {
            username: username.into(),
            password: text(password).unwrap_or_default().into(),
        }),
        pass_credentials: arguments.get("pass_credentials").is_true(),
        tls: Tls {
            ca_file: text("ca_file").map(Into::into),
            cert_file: text("cert_file").map(Into::into),
            key_file: text("key_file").map(Into::into),
            ..Tls::default()
        },
        plain_http: false,
    }
}

/// What to render.
#[derive(Default)]
pub struct Recipe {
    pub request: Request,
    pub leniency: Leniency,
    /// The text of each inline argument, under a name that the request uses.
    inline: BTreeMap<PathBuf, String>,
    /// No message may quote these.
    secrets: Vec<String>,
    /// Nor may it quote these, which Terraform may or may not hold to be sensitive.
    given: Vec<String>,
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
    /// Leaves out what is unknown. A provider cannot see which values Terraform holds to be
    /// sensitive, so all values and patches count as such.
    pub fn read(config: &Node) -> Result<Recipe, Diagnostic> {
        let (arguments, mut recipe) = (Argument::root(config), Recipe::default());
        let mut sources = arguments.get("sources").all_parsed(|source| match source {
            "" => Err("it is empty".into()),
            "-" => Err("a provider has no standard input".into()),
            _ => Ok(PathBuf::from(source)),
        })?;
        for name in MANIFESTS {
            sources.extend(add_inline(
                arguments.get(name),
                as_manifest,
                &mut recipe.inline,
            )?);
        }
        for name in VALUES {
            for values in recipe.add_values(arguments.get(name))? {
                recipe.conceal(&values);
            }
        }
        let patches = add_inline(arguments.get("patches"), Node::clone, &mut recipe.inline)?;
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
        let Request {
            chart, kustomize, ..
        } = &mut recipe.request;
        let secret = chart.values.iter().chain(&patches);
        chart.sensitive_sources = secret.map(|name| name.display().to_string()).collect();
        (chart.repo, chart.version) = (text("repo"), text("version"));
        chart.skip_crds = arguments.get("skip_crds").is_true();
        kustomize.load_restrictor = load_restrictor.unwrap_or_default();
        recipe.request.sources = sources;
        recipe.request.patches = patches.into_iter().map(Patch::File).collect();
        if (recipe.inline_objects().iter()).any(|object| is_custom(object.api_version())) {
            recipe.leniency = Leniency::Nulls;
        }
        Ok(recipe)
    }

    /// Adds an object, a YAML text or a list of either to the chart's values. It gives their trees,
    /// as far as they can be read.
    pub fn add_values(&mut self, argument: Argument) -> Result<Vec<Node>, Diagnostic> {
        // A null takes a chart's default away, so nulls stay.
        let names = add_inline(argument, Node::clone, &mut self.inline)?;
        let texts = names.iter().filter_map(|name| self.inline.get(name));
        let parse = |text: &String| yaml::parse(text, Default::default(), yaml::Dialect::Kubectl);
        let trees = texts.flat_map(|text| parse(text).documents).collect();
        self.request.chart.values.extend(names);
        Ok(trees)
    }

    /// Hides each string in this tree, and what a chart makes of those that are long enough to be
    /// told from ordinary words.
    pub fn conceal(&mut self, tree: &Node) {
        each_leaf(tree, &mut |_, leaf| {
            let long = leaf.as_str().filter(|text| text.len() >= SHORTEST_SECRET);
            self.request.chart.sensitive.extend(long.map(Into::into));
            self.secrets.extend(leaf.as_str().map(Into::into));
        });
    }

    /// Keeps each string in this tree out of messages. Unlike a secret, it stays in notes and in
    /// stored revisions.
    pub fn withhold(&mut self, tree: &Node) {
        each_leaf(tree, &mut |_, leaf| {
            self.given.extend(leaf.as_str().map(Into::into))
        });
    }

    pub fn has_secrets(&self) -> bool {
        !self.secrets.is_empty()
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

    pub fn open(&self, call: &Call) -> Reading {
        for secret in self.secrets.iter().chain(&self.given) {
            call.conceal(&secret.as_str().into());
        }
        let request = self.request.clone();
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
                leniency: self.leniency,
            }),
            seen,
        }
    }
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
        names.push(inline_name(&argument).into());
        inline.extend(names.first().map(|name| (name.clone(), text)));
    }
    Ok(names)
}

/// A manifest is read as `dunnage_manifest` reads it. Only a custom kind's CRD says which of its
/// fields are free-form, so its nulls stay until [`Leniency::Nulls`] drops the others.
fn as_manifest(manifest: &Node) -> Node {
    let object = Object::new(manifest.clone());
    let mut coerced = Catalogs::built_in().coerced(&object).root;
    let is_custom = is_custom(object.api_version());
    for (key, value) in manifest.entries() {
        if &*key.name == "items" && object.kind().ends_with("List") && value.as_list().is_some() {
            let items = value.items().iter().filter(|item| !item.is_null());
            coerced.set_at(&["items"], items.map(as_manifest).collect::<Vec<_>>());
        } else if is_custom && &*key.name != "metadata" && !value.is_null() {
            coerced.set_at(&[&key.name], value.clone());
        }
    }
    coerced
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
        HEXLOWER.encode(&whole.finalize()[..16])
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
