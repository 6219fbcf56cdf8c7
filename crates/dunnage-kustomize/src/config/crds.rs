//! The `crds` field: OpenAPI definitions whose extensions mark labels, annotations and references.

use dunnage_syntax::Node;

use super::specs::{Config, List, NameReference};
use crate::error::Result;
use crate::field_spec::{self, FieldSpec, Kinds};
use crate::fields::{Fields, Strictness, invalid};
use crate::limits;

const MAX_PROPERTIES: usize = 1_000_000;

const MARKS: [(&str, List); 3] = [
    ("x-kubernetes-annotation", List::CommonAnnotations),
    ("x-kubernetes-label-selector", List::CommonLabels),
    ("x-kubernetes-identity", List::NamePrefix),
];

pub fn config(file: &Node) -> Result<Config> {
    Fields::new(file, "a file under `crds`", Strictness::Lenient)?;
    let mut walk = Walk {
        file,
        config: Config::default(),
        open: Vec::new(),
        visited: 0,
    };
    for (name, definition) in file.entries() {
        if !definition.is_null() && definition.as_map().is_none() {
            let error = invalid(
                "a file under `crds` must map type names to OpenAPI definitions",
                definition.span,
            );
            return Err(error.help("a CustomResourceDefinition belongs under `resources`"));
        }
        let properties = properties(definition);
        if ["apiVersion", "kind", "metadata"].iter().all(|name| {
            properties
                .and_then(|properties| properties.get(name))
                .is_some()
        }) {
            let kind = name.name.rsplit('.').next().unwrap_or_default();
            walk.definition(
                &name.name,
                &Kinds {
                    kind: kind.to_owned().into(),
                    ..Kinds::default()
                },
                "",
            )?;
        }
    }
    Ok(walk.config)
}

fn properties(definition: &Node) -> Option<&Node> {
    definition
        .get("Schema")
        .or_else(|| definition.get("schema"))?
        .get("properties")
}

struct Walk<'a> {
    file: &'a Node,
    config: Config,
    /// The definitions being walked. One that refers to itself is entered once.
    open: Vec<&'a str>,
    visited: usize,
}

impl<'a> Walk<'a> {
    fn definition(&mut self, name: &'a str, kinds: &Kinds, prefix: &str) -> Result<()> {
        let Some(properties) = self
            .file
            .get(name)
            .and_then(properties)
            .filter(|_| !self.open.contains(&name))
        else {
            return Ok(());
        };
        self.open.push(name);
        for (key, property) in properties.entries() {
            self.visited += 1;
            if self.visited > MAX_PROPERTIES {
                let message =
                    format!("the definitions unfold past the limit of {MAX_PROPERTIES} properties");
                return Err(limits::limit(message, key.span));
            }
            let spec = FieldSpec::new(
                kinds.clone(),
                format!("{prefix}{}", key.name),
                false,
                key.span,
            )?;
            let extension = |name: &str| property.str_at(&[name]);
            for (_, list) in MARKS
                .into_iter()
                .filter(|(mark, _)| extension(mark).is_some())
            {
                field_spec::extend(
                    &mut self.config.lists[list as usize],
                    std::slice::from_ref(&spec),
                )?;
            }
            if let Some(version) = extension("x-kubernetes-object-ref-api-version")
                && let Some(kind) = extension("x-kubernetes-object-ref-kind")
            {
                let path = format!(
                    "{}/{}",
                    spec.path,
                    extension("x-kubernetes-object-ref-name-key").unwrap_or("name")
                );
                let target = Kinds {
                    version: version.to_owned().into(),
                    kind: kind.to_owned().into(),
                    ..Kinds::default()
                };
                let referrers = vec![FieldSpec {
                    path: path.into(),
                    ..spec.clone()
                }];
                self.config
                    .add_reference(&NameReference { target, referrers })?;
            }
            if let Some(reference) = extension("$ref") {
                self.definition(reference, kinds, &format!("{}/", spec.path))?;
            }
        }
        self.open.pop();
        Ok(())
    }
}
