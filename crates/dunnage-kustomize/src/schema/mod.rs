//! Which lists merge and which kinds are cluster-scoped: kustomize's built-in knowledge, or an
//! `openapi` file's.

mod builtin;

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use dunnage_manifest::split_api_version;
use dunnage_syntax::{Node, Source, json};
use rustc_hash::FxHashMap;

use self::builtin::{Layout, Scope};
use crate::error::Result;
use crate::fields::{Fields, Strictness, Text, invalid};

const BUILTIN_VERSION: &str = "v1.21.2";
/// Ends a walk along `$ref`s that lead back to themselves.
const MAX_REFERENCE_HOPS: usize = 32;

/// A build has one schema: that of the first kustomization to name one.
#[derive(Default)]
pub struct Schemas {
    chosen: OnceCell<Option<Document>>,
    /// Whether the built-in layouts were in use before a file was chosen. If not, the file takes
    /// their place.
    builtin_in_use: Cell<bool>,
}

pub struct Document {
    definitions: FxHashMap<Arc<str>, Node>,
    /// By API version and kind.
    kinds: FxHashMap<(String, String), Node>,
    scopes: FxHashMap<(String, String), Scope>,
}

/// The schema of one value.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Builtin(&'static Layout),
    Described(&'a Document, &'a Node),
}

impl Schemas {
    /// Takes note of a kustomization's `openapi` field. `read` parses the `file` that it names.
    pub fn choose(
        &self,
        file: Option<&Source>,
        version: &Text,
        read: impl Fn(&Source) -> Result<Node>,
    ) -> Result<()> {
        if self.chosen.get().is_some() {
            return Ok(());
        }
        let document = match file {
            Some(_) if !version.is_empty() => {
                return Err(invalid(
                    "`openapi` takes a `path` or a `version`, not both",
                    version.span,
                ));
            }
            Some(source) if source.text().starts_with('{') => {
                Some(json::parse(source.text(), source.span())?)
            }
            Some(source) => Some(read(source)?),
            None if version.is_empty() => return Ok(()),
            None if &**version == BUILTIN_VERSION => None,
            None => {
                return Err(invalid(
                    format!("the only built-in OpenAPI version is {BUILTIN_VERSION}"),
                    version.span,
                ));
            }
        };
        let document = document.as_ref().map(Document::read).transpose()?;
        self.chosen.get_or_init(|| document);
        Ok(())
    }

    fn document(&self) -> Option<&Document> {
        let document = self.chosen.get().and_then(Option::as_ref);
        self.builtin_in_use
            .set(self.builtin_in_use.get() || document.is_none());
        document
    }

    pub fn is_cluster_scoped(&self, api_version: &str, kind: &str) -> bool {
        let (group, version) = split_api_version(api_version);
        let scope = builtin::lookup(group, version, kind).map(|(scope, _)| scope);
        scope.or_else(|| {
            self.document()?
                .scopes
                .get(&(api_version.into(), kind.into()))
                .copied()
        }) == Some(Scope::Cluster)
    }

    /// The shape of a map that has an `apiVersion` and a `kind`.
    pub fn shape_of(&self, object: &Node) -> Option<Shape<'_>> {
        let (kind, api_version) = (object.str_at(&["kind"])?, object.str_at(&["apiVersion"])?);
        let described = self.document().and_then(|document| {
            Some(Shape::Described(
                document,
                document.kinds.get(&(api_version.into(), kind.into()))?,
            ))
        });
        let (group, version) = split_api_version(api_version);
        let layout = || builtin::lookup(group, version, kind).filter(|_| self.builtin_in_use.get());
        described.or_else(|| layout().map(|(_, layout)| Shape::Builtin(layout)))
    }
}

impl Document {
    fn read(root: &Node) -> Result<Document> {
        const KINDS: &str = "x-kubernetes-group-version-kind";
        Fields::new(root, "an OpenAPI document", Strictness::Lenient)?;
        let type_of = |node: &Node| {
            let (version, kind) = (
                node.str_at(&["version"])?,
                node.str_at(&["kind"])?.to_owned(),
            );
            Some(match node.str_at(&["group"]).unwrap_or_default() {
                "" => (version.to_owned(), kind),
                group => (format!("{group}/{version}"), kind),
            })
        };
        let section = |name| root.get(name).map_or(&[][..], Node::entries);
        let mut document = Document {
            definitions: FxHashMap::default(),
            kinds: FxHashMap::default(),
            scopes: FxHashMap::default(),
        };
        for (name, definition) in section("definitions") {
            document
                .definitions
                .insert(name.name.clone(), definition.clone());
            let kinds = definition.items_at(&[KINDS]).iter().filter_map(type_of);
            document
                .kinds
                .extend(kinds.map(|kind| (kind, definition.clone())));
        }
        for (path, operations) in section("paths") {
            if let Some(kind) = operations.at(&["get", KINDS]).and_then(type_of) {
                let scope = document.scopes.entry(kind).or_insert(Scope::Cluster);
                if path.name.contains("namespaces/{namespace}") {
                    *scope = Scope::Namespace;
                }
            }
        }
        Ok(document)
    }

    fn shape<'a>(&'a self, mut schema: &'a Node) -> Option<Shape<'a>> {
        for _ in 0..MAX_REFERENCE_HOPS {
            let Some(reference) = schema.str_at(&["$ref"]) else {
                return Some(Shape::Described(self, schema));
            };
            let name = reference
                .strip_prefix("#/definitions/")?
                .replace("~1", "/")
                .replace("~0", "~");
            schema = self.definitions.get(name.as_str())?;
        }
        None
    }
}

impl<'a> Shape<'a> {
    pub fn field(self, name: &str) -> Option<Shape<'a>> {
        match self {
            Shape::Builtin(layout) => layout
                .fields
                .iter()
                .find(|(field, _)| *field == name)
                .map(|(_, layout)| Shape::Builtin(layout)),
            Shape::Described(document, schema) => {
                let others = || {
                    schema
                        .get("additionalProperties")
                        .filter(|others| others.as_map().is_some())
                };
                document.shape(schema.at(&["properties", name]).or_else(others)?)
            }
        }
    }

    pub fn item(self) -> Option<Shape<'a>> {
        match self {
            Shape::Builtin(_) => Some(self),
            Shape::Described(document, schema) => document.shape(
                schema
                    .get("items")
                    .filter(|_| schema.str_at(&["type"]) == Some("array"))?,
            ),
        }
    }

    /// For a list that merges: the keys that identify an item, or none if the items are scalars.
    pub fn merge_keys(self) -> Option<Vec<&'a str>> {
        match self {
            Shape::Builtin(layout) => layout.merge_keys.map(<[&str]>::to_vec),
            Shape::Described(_, schema) => {
                schema
                    .str_at(&["x-kubernetes-patch-strategy"])?
                    .split(',')
                    .find(|strategy| *strategy == "merge")?;
                Some(match schema.get("x-kubernetes-list-map-keys") {
                    Some(keys) => keys.items().iter().filter_map(Node::as_str).collect(),
                    None => schema
                        .str_at(&["x-kubernetes-patch-merge-key"])
                        .into_iter()
                        .collect(),
                })
            }
        }
    }
}
