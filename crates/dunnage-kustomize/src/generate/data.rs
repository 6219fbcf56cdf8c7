//! `configMapGenerator` and `secretGenerator`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dunnage_manifest::sops;
use dunnage_syntax::{Code, Diagnostic, Key, Map, Node};
use rustc_hash::FxHashMap;

use super::env_file;
use crate::error::Result;
use crate::fields::{Fields, Quoted, Text, invalid};
use crate::folder::Folder;
use crate::metadata::{ANNOTATIONS, LABELS, NAME, NAMESPACE};
use crate::resource::Resource;
use crate::secrecy;

/// Kustomize breaks base64 into lines of this length, and the line ends are part of the value and
/// of its hash.
const BASE64_LINE: usize = 70;
const MOST_STRAY_LINES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    ConfigMap,
    Secret,
}

pub struct Data {
    kind: Kind,
    name: Text,
    namespace: Text,
    pub behavior: Text,
    secret_type: Text,
    envs: Vec<Text>,
    literals: Vec<Text>,
    files: Vec<Text>,
    options: Options,
}

#[derive(Clone, Default)]
pub struct Options {
    labels: Vec<(Key, Node)>,
    annotations: Vec<(Key, Node)>,
    disable_hash: bool,
    immutable: bool,
}

impl Options {
    /// Reads options that add to `self`.
    pub fn extended(&self, fields: Fields) -> Result<Options> {
        let fields = fields.only(
            "a generator's options",
            "labels annotations disableNameSuffixHash immutable",
        )?;
        Ok(Options {
            labels: [self.labels.clone(), fields.pairs("labels")?].concat(),
            annotations: [self.annotations.clone(), fields.pairs("annotations")?].concat(),
            disable_hash: fields.flag("disableNameSuffixHash")? || self.disable_hash,
            immutable: fields.flag("immutable")? || self.immutable,
        })
    }
}

impl Data {
    /// An entry of a kustomization.
    pub fn read(fields: Fields, kind: Kind, shared: &Options) -> Result<Data> {
        let known = "name namespace behavior literals files envs env options";
        let fields = match kind {
            Kind::ConfigMap => fields.only("a ConfigMap generator", known)?,
            Kind::Secret => fields.only("a Secret generator", &format!("{known} type"))?,
        };
        let mut data = Data::read_plugin(fields, kind, shared)?;
        data.envs
            .extend(Some(fields.text("env")?).filter(|path| !path.is_empty()));
        Ok(data)
    }

    pub fn read_plugin(fields: Fields, kind: Kind, shared: &Options) -> Result<Data> {
        let metadata = fields.child("metadata")?;
        let name = fields.text("name")?.or(metadata.text("name")?);
        if name.is_empty() {
            return Err(invalid("a generator needs a `name`", fields.span()));
        }
        Ok(Data {
            kind,
            name,
            namespace: fields.text("namespace")?.or(metadata.text("namespace")?),
            behavior: fields.text("behavior")?,
            secret_type: fields.text("type")?,
            envs: fields.texts("envs")?,
            literals: fields.texts("literals")?,
            files: fields.texts("files")?,
            options: shared.extended(fields.child("options")?)?,
        })
    }

    pub fn generate(&self, folder: &Folder) -> Result<Resource> {
        let (mut texts, mut binaries, mut seen) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (key, bytes) in self.entries(folder)? {
            let span = key.span;
            if let Some(earlier) = seen.insert(key.name.clone(), span) {
                // A line of an env file with no `=` is a key, and may be a stray part of a secret.
                let shown = if self.kind == Kind::Secret {
                    "a key".to_owned()
                } else {
                    format!("the key {}", Quoted(&key.name))
                };
                let message = format!("the generator of {} has {shown} twice", Quoted(&self.name));
                return Err(invalid(message, span).related("the first one", earlier));
            }
            match (self.kind, String::from_utf8(bytes)) {
                (Kind::ConfigMap, Ok(text)) => texts.push((key, Node::new(text, span))),
                (Kind::ConfigMap, Err(error)) => {
                    binaries.push((key, Node::new(base64(error.as_bytes()), span)))
                }
                (Kind::Secret, text) => {
                    let bytes = text.map_or_else(|error| error.into_bytes(), String::into_bytes);
                    texts.push((key, Node::new(base64(&bytes), span)));
                }
            }
        }
        let at_name = |map: Map| Node::new(map, self.name.span);
        let is_secret = self.kind == Kind::Secret;
        let mut object = new_object(
            if is_secret { "Secret" } else { "ConfigMap" },
            &self.name,
            &self.namespace,
        );
        for (keys, entries) in [
            (LABELS, &self.options.labels),
            (ANNOTATIONS, &self.options.annotations),
        ] {
            if !entries.is_empty() {
                object.set_at(keys, at_name(entries.iter().cloned().collect()));
            }
        }
        if is_secret {
            object.set_at(
                &["type"],
                self.secret_type
                    .clone()
                    .or(Text::new("Opaque", self.name.span))
                    .node(),
            );
        }
        for (field, entries) in [("data", texts), ("binaryData", binaries)] {
            if !entries.is_empty() || (is_secret && field == "data") {
                object.set_at(&[field], at_name(Map::from_distinct(entries)));
            }
        }
        if self.options.immutable {
            object.set_at(&["immutable"], Node::new(true, self.name.span));
        }
        folder.context.budget.admit(&object, 0, self.name.span)?;
        let mut resource = Resource::new(folder.context, object);
        resource.entry = self.name.span;
        resource.history.generated = true;
        resource.history.needs_hash = !self.options.disable_hash;
        Ok(resource)
    }

    fn entries(&self, folder: &Folder) -> Result<Vec<(Key, Vec<u8>)>> {
        let mut entries = Vec::new();
        for path in &self.envs {
            let file = folder
                .text(path)
                .map_err(|error| self.unreadable(folder, path, error))?;
            sops::check_file(file.name(), file.text().as_bytes())
                .map_err(|error| error.at(path.span))?;
            folder.note_if_empty(&file, path);
            let lines = env_file::lines(&file);
            if self.kind == Kind::Secret {
                folder.context.host.sources.conceal_lines(file.span());
                let strays = env_file::strays(&lines);
                folder
                    .context
                    .report_all(strays.into_iter().take(MOST_STRAY_LINES))?;
            }
            entries.extend(lines.iter().map(env_file::Line::entry));
        }
        for literal in &self.literals {
            let (key, value) = (literal.split_once('=').filter(|(key, _)| !key.is_empty()))
                .ok_or_else(|| invalid("a literal must have the form `KEY=value`", literal.span))?;
            if self.kind == Kind::Secret && !env_file::is_data_key(key) {
                let message = "a literal's key may have only letters, digits, `-`, `_` and `.`";
                return Err(invalid(message, literal.span));
            }
            let unquoted = ['"', '\'']
                .into_iter()
                .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            entries.push((
                Key::new(key, literal.span),
                unquoted.unwrap_or(value).into(),
            ));
        }
        for file in &self.files {
            let (key, path) = match file.split_once('=') {
                None => (file.rsplit('/').next().unwrap_or_default(), &**file),
                Some((key, path)) if !key.is_empty() && !path.is_empty() && !path.contains('=') => {
                    (key, path)
                }
                Some(_) => {
                    if self.kind == Kind::Secret {
                        secrecy::conceal(folder.context.host.sources, file.span);
                    }
                    return Err(invalid(
                        "an entry of `files` must have the form `path` or `KEY=path`",
                        file.span,
                    ));
                }
            };
            let bytes = folder
                .bytes(&Text::new(path, file.span))
                .map_err(|error| self.unreadable(folder, file, error))?;
            sops::check_file(Quoted(path), &bytes).map_err(|error| error.at(file.span))?;
            entries.push((Key::new(key, file.span), bytes));
        }
        Ok(entries)
    }

    /// Keeps a Secret's values out of the error about one of its files.
    fn unreadable(&self, folder: &Folder, entry: &Text, mut error: Diagnostic) -> Diagnostic {
        let sources = folder.context.host.sources;
        match (self.kind, error.code) {
            (Kind::Secret, Code::Encoding) => {
                sources.conceal_lines(error.span);
            }
            // The entry may be a literal that is in the wrong list.
            (Kind::Secret, Code::MissingFile | Code::Io) if entry.contains('=') => {
                secrecy::conceal(sources, entry.span);
                error.message = "this entry names no file that can be read".into();
                error
                    .help
                    .get_or_insert_with(|| "a `KEY=value` belongs under `literals`".into());
            }
            _ => {}
        }
        error
    }
}

pub fn new_object(kind: &str, name: &Text, namespace: &Text) -> Node {
    let at_name = |text: &str| Node::new(text, name.span);
    let mut object = Node::new(
        Map::from_iter([("apiVersion", at_name("v1")), ("kind", at_name(kind))]),
        name.span,
    );
    object.set_at(NAME, name.node());
    if !namespace.is_empty() {
        object.set_at(NAMESPACE, namespace.node());
    }
    object
}

fn base64(bytes: &[u8]) -> String {
    let encoded = STANDARD.encode(bytes);
    if encoded.len() < BASE64_LINE {
        return encoded;
    }
    let lines = encoded.as_bytes().chunks(BASE64_LINE);
    lines
        .flat_map(|line| line.iter().copied().chain([b'\n']))
        .map(char::from)
        .collect()
}
