//! `configMapGenerator` and `secretGenerator`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dunnage_syntax::{Key, Map, Node};
use rustc_hash::FxHashMap;

use super::new_object;
use crate::fields::{Fields, Quoted, Text, invalid};
use crate::folder::Folder;
use crate::resource::{ANNOTATIONS, LABELS, Resource};
use crate::{Result, secrecy};

/// Kustomize breaks base64 into lines of this length, and the line ends are part of the value and of its hash.
const BASE64_LINE: usize = 70;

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
            let source = folder
                .text(path)
                .inspect_err(|error| self.conceal(folder, error.span))?;
            self.conceal(folder, source.span());
            let mut start = 0;
            for line in source.text().split('\n') {
                let content = line.strip_suffix('\r').unwrap_or(line).trim_start();
                let span = source
                    .span()
                    .slice(start + line.len() - line.trim_start().len()..start + line.len());
                let (key, value) = content.split_once('=').unwrap_or((content, ""));
                if !key.is_empty() && !key.starts_with('#') {
                    entries.push((Key::new(key, span), value.into()));
                }
                start += line.len() + 1;
            }
        }
        for literal in &self.literals {
            let (key, value) = (literal.split_once('=').filter(|(key, _)| !key.is_empty()))
                .ok_or_else(|| invalid("a literal must have the form `KEY=value`", literal.span))?;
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
                    return Err(invalid(
                        "an entry of `files` must have the form `path` or `KEY=path`",
                        file.span,
                    ));
                }
            };
            entries.push((
                Key::new(key, file.span),
                folder.bytes(&Text::new(path, file.span))?,
            ));
        }
        Ok(entries)
    }

    fn conceal(&self, folder: &Folder, span: dunnage_syntax::Span) {
        if self.kind == Kind::Secret {
            secrecy::conceal(folder.context.host.sources, span);
        }
    }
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
