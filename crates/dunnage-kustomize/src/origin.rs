//! Where an object or a step came from, in the form that `buildMetadata` writes into annotations.

use dunnage_syntax::{Map, Node};

use crate::repository::Repository;
use crate::slash_path::clean;

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// From the outermost kustomization's folder, or from the top of the repository.
    path: String,
    repository: String,
    reference: String,
    /// For a generator or transformer, whose `path` is the file that configures it.
    configured_by: Option<[String; 4]>,
}

impl Origin {
    /// The origin of an entry in a kustomization that has this one.
    pub fn join(&self, entry: &str) -> Origin {
        match Repository::parse(entry) {
            Some(Repository {
                url,
                reference,
                folder,
                ..
            }) => {
                let path = if folder.is_empty() {
                    folder
                } else {
                    clean(&folder)
                };
                Origin {
                    path,
                    repository: url,
                    reference: reference.unwrap_or_default(),
                    configured_by: None,
                }
            }
            None if self.path.is_empty() => Origin {
                path: clean(entry),
                ..self.clone()
            },
            None => Origin {
                path: clean(&format!("{}/{entry}", self.path)),
                ..self.clone()
            },
        }
    }

    pub fn of_builtin(&self, kind: &str) -> Origin {
        self.configured_by(["builtin", kind, "", ""])
    }

    /// `plugin` is the API version, kind, name and namespace of a plugin's configuration.
    pub fn configured_by(&self, plugin: [&str; 4]) -> Origin {
        Origin {
            configured_by: Some(plugin.map(String::from)),
            ..self.clone()
        }
    }

    pub fn node(&self) -> Node {
        let filled = |pairs: &[(&str, &String)]| -> Map {
            pairs
                .iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|&(key, text)| (key, text.as_str()))
                .collect()
        };
        let (repository, reference) = (("repo", &self.repository), ("ref", &self.reference));
        let Some([api_version, kind, name, namespace]) = &self.configured_by else {
            return filled(&[("path", &self.path), repository, reference]).into();
        };
        let mut map = filled(&[repository, reference, ("configuredIn", &self.path)]);
        let plugin = [
            ("apiVersion", api_version),
            ("kind", kind),
            ("name", name),
            ("namespace", namespace),
        ];
        map.insert("configuredBy", filled(&plugin));
        map.into()
    }
}
