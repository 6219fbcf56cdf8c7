//! A chart as it is stored: its files, sorted by their part in it, and its subcharts.

mod archive;
mod dependencies;
mod folder;
mod ignore;
mod metadata;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dunnage_manifest::{EntryKind, Files, unreadable};
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Source, Sources, Step};
use dunnage_template::{Budget, Dict, Numbers, Value};

pub use self::dependencies::Download;
pub(crate) use self::metadata::{Dependency, Metadata};
use crate::Result;
use crate::instance::Instance;
use crate::values::schema::SchemaFile;
use crate::values::{self, Reader, Values};

/// For a chart with all its subcharts, once unpacked.
const MAX_CHART_BYTES: usize = 100 << 20;
const MAX_CHART_FILES: usize = 50_000;
const MAX_CHART_DEPTH: usize = 32;

pub struct Chart {
    pub(crate) metadata: Metadata,
    pub(crate) defaults: Dict,
    pub(crate) defaults_file: Option<Arc<Source>>,
    pub(crate) schema: Option<SchemaFile>,
    /// By their path in the chart.
    pub(crate) templates: Vec<(String, Arc<Source>)>,
    /// What `.Files` holds.
    pub(crate) files: Vec<Asset>,
    pub(crate) subcharts: Vec<Chart>,
    lock: Option<Arc<Source>>,
    folder: Option<PathBuf>,
    gaps: Vec<Diagnostic>,
}

/// One of `.Files`.
pub(crate) struct Asset {
    pub name: String,
    pub content: Content,
    /// Whether a link leads out of the chart's folder to it. Templates may not read such a file.
    pub is_outside: bool,
}

pub(crate) enum Content {
    Text(Arc<Source>),
    /// Not UTF-8.
    Binary {
        shown: String,
        bytes: Vec<u8>,
    },
}

/// A file that has been read, and not yet given its part.
struct File {
    /// Its path in the chart, with forward slashes.
    name: String,
    /// How messages name it.
    shown: String,
    bytes: Vec<u8>,
    is_outside: bool,
}

impl Chart {
    /// Reads a folder or a `.tgz`.
    pub fn load(files: &dyn Files, sources: &Sources, path: &Path) -> Result<Chart> {
        Loader::new(sources).path(files, path, 0)
    }

    /// Reads a `.tgz`. Messages name its files as if `name` were their folder.
    pub fn unpack(sources: &Sources, name: &str, archive: &[u8]) -> Result<Chart> {
        Loader::new(sources).archive(name, archive, 0)
    }

    /// A warning for each empty template, CRD file or folder on the disk, in this chart or a
    /// subchart.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        let inner = self.subcharts.iter().flat_map(Chart::gaps);
        self.gaps.iter().cloned().chain(inner).collect()
    }

    /// Gives its `metadata` and default `values`, as Helm stores them with a release. Those include
    /// the defaults of the dependencies that the `given` values enable.
    pub fn to_stored(&self, given: &Values) -> Node {
        let budget = Budget::default();
        let resolved = Instance::resolve(self, &given.root, &budget).ok();
        let merged = resolved.and_then(|root| Value::from(root.defaults).to_node(&budget).ok());
        // The render reports whatever has failed here.
        let defaults = merged.map_or(Node::NULL, |(node, _)| node);
        let mut stored = Node::NULL;
        stored.set_at(&["metadata"], self.metadata.to_stored());
        stored.set_at(&["values"], defaults);
        stored
    }

    /// Gives the defaults of this chart and of all below it, parents first. Each comes with the
    /// keys that lead to its chart's values.
    pub fn all_default_values(&self) -> Vec<(FieldPath, Node)> {
        let mut all = vec![(FieldPath::default(), self.default_values())];
        for subchart in &self.subcharts {
            let listed = self.metadata.dependencies.iter().flatten();
            let uses = listed.filter(|listed| listed.is_met_by(&subchart.metadata));
            let mut names: Vec<String> = uses.map(|listed| listed.used_as().into()).collect();
            if names.is_empty() {
                names.push(subchart.metadata.text("Name"));
            }
            for (path, values) in subchart.all_default_values() {
                all.extend(names.iter().map(|name| {
                    let steps = [Step::Key(name.as_str().into())].into_iter();
                    (
                        FieldPath(steps.chain(path.0.clone()).collect()),
                        values.clone(),
                    )
                }));
            }
        }
        all
    }

    /// Takes a map in the place of its `values.yaml`.
    pub fn replace_defaults(&mut self, defaults: &Node) {
        let read = |map| Dict::from_map(map, Numbers::AllFloat);
        self.defaults = defaults.as_map().map_or_else(Dict::new, read);
    }

    /// What its `values.yaml` holds.
    pub fn default_values(&self) -> Node {
        // Reading the file held it to the limits already.
        Value::from(self.defaults.clone())
            .to_node(&Budget::default())
            .map_or(Node::NULL, |(node, _)| node)
    }
}

impl File {
    fn new(name: String, shown: String, mut bytes: Vec<u8>) -> File {
        if bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(.."\u{feff}".len());
        }
        File {
            name,
            shown,
            bytes,
            is_outside: false,
        }
    }

    fn into_asset(self, sources: &Sources) -> Result<Asset> {
        let content = match String::from_utf8(self.bytes) {
            Ok(text) => Content::Text(sources.add(self.shown, text)?),
            Err(error) => Content::Binary {
                shown: self.shown,
                bytes: error.into_bytes(),
            },
        };
        Ok(Asset {
            name: self.name,
            content,
            is_outside: self.is_outside,
        })
    }
}

/// Holds one chart and its subcharts to the limits.
struct Loader<'a> {
    sources: &'a Sources,
    bytes_left: usize,
    files_left: usize,
}

impl Loader<'_> {
    fn new(sources: &Sources) -> Loader<'_> {
        Loader {
            sources,
            bytes_left: MAX_CHART_BYTES,
            files_left: MAX_CHART_FILES,
        }
    }

    fn path(&mut self, files: &dyn Files, path: &Path, depth: usize) -> Result<Chart> {
        let name = path.display().to_string();
        if files.kind(path).map_err(|error| unreadable(path, &error))? != EntryKind::Folder {
            return self.archive(
                &name,
                &files.read(path).map_err(|error| unreadable(path, &error))?,
                depth,
            );
        }
        let (found, gaps) = folder::read(self, files, path)?;
        Ok(Chart {
            folder: Some(path.into()),
            gaps,
            ..self.assemble(&name, found, depth)?
        })
    }

    fn archive(&mut self, name: &str, bytes: &[u8], depth: usize) -> Result<Chart> {
        let found = archive::read(self, name, bytes)?;
        self.assemble(name, found, depth)
    }

    /// Counts a file or folder.
    fn admit(&mut self, name: &str, size: usize) -> Result<()> {
        self.bytes_left = self
            .bytes_left
            .checked_sub(size)
            .ok_or_else(|| too_large(name))?;
        self.files_left = self.files_left.checked_sub(1).ok_or_else(|| {
            Diagnostic::error(
                Code::Limit,
                format!("{name} takes the chart past the limit of {MAX_CHART_FILES} files"),
            )
        })?;
        Ok(())
    }

    fn assemble(&mut self, name: &str, found: Vec<File>, depth: usize) -> Result<Chart> {
        if depth > MAX_CHART_DEPTH {
            return Err(too_deep());
        }
        let copy = |file: &File| self.sources.add_bytes(&file.shown, file.bytes.clone());
        let named = |wanted: &str| found.iter().find(|file| file.name == wanted).map(copy);
        let Some(description) = named("Chart.yaml").transpose()? else {
            return Err(Diagnostic::error(
                Code::Chart,
                format!("{name} is not a chart: it has no Chart.yaml"),
            ));
        };
        let metadata = Metadata::read(
            &description,
            named("requirements.yaml").transpose()?.as_deref(),
        )?;
        let lock = named("Chart.lock")
            .or_else(|| named("requirements.lock"))
            .transpose()?;
        let (mut defaults_file, mut schema, mut templates, mut files) =
            (None, None, Vec::new(), Vec::new());
        let mut nested: BTreeMap<String, Vec<File>> = BTreeMap::new();
        for file in found {
            let source = |file: File| self.sources.add_bytes(file.shown, file.bytes);
            match file.name.as_str() {
                "Chart.yaml" | "Chart.lock" => {}
                "requirements.yaml" | "requirements.lock"
                    if metadata.text("APIVersion") != "v1" => {}
                "values.yaml" => defaults_file = Some(source(file)?),
                "values.schema.json" => schema = Some(SchemaFile::new(source(file)?)),
                path if path.starts_with("templates/") => {
                    templates.push((path.to_owned(), source(file)?))
                }
                path => match path
                    .strip_prefix("charts/")
                    .filter(|_| !path.ends_with(".prov"))
                {
                    Some(inner) if inner.starts_with(['_', '.']) => {}
                    Some(inner) => {
                        let (subchart, rest) = inner.split_once('/').unwrap_or((inner, ""));
                        nested.entry(subchart.into()).or_default().push(File {
                            name: rest.into(),
                            ..file
                        });
                    }
                    None => files.push(file.into_asset(self.sources)?),
                },
            }
        }
        let defaults = Dict::new();
        if let Some(file) = &defaults_file {
            // Warnings about a chart's own defaults are not the business of those who use it.
            values::read_into(&defaults, self.sources, file, Reader::Helm)?;
        }
        let mut subcharts = Vec::new();
        for (entry, found) in nested {
            subcharts.push(match found.as_slice() {
                [only] if entry.ends_with(".tgz") => {
                    self.archive(&only.shown, &only.bytes, depth + 1)?
                }
                _ => self.assemble(
                    &format!("{}/charts/{entry}", name.trim_end_matches('/')),
                    found,
                    depth + 1,
                )?,
            });
        }
        Ok(Chart {
            metadata,
            defaults,
            defaults_file,
            schema,
            templates,
            files,
            subcharts,
            lock,
            folder: None,
            gaps: Vec::new(),
        })
    }
}

fn too_large(name: &str) -> Diagnostic {
    let limit = MAX_CHART_BYTES >> 20;
    Diagnostic::error(
        Code::Limit,
        format!("{name} takes the chart past the unpacked size limit of {limit} MiB"),
    )
}

fn too_deep() -> Diagnostic {
    Diagnostic::error(
        Code::Limit,
        format!("subcharts nest past the limit of {MAX_CHART_DEPTH}"),
    )
}
