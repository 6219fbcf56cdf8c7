//! The schemas that a cluster publishes for one group version, in the same tables as the embedded
//! ones.

use std::collections::BTreeMap;

use dunnage_syntax::{Map, Node, json};

use crate::definitions::Definitions;
use crate::embedded::KindRow;

const HEADER: &str = "dunnage schemas 1\n";
const FOOTER: &str = "end\n";

pub struct GroupSchemas {
    kinds: String,
    pub(crate) definitions: Definitions,
}

impl GroupSchemas {
    /// Takes a document from under `/openapi/v3`.
    pub fn from_openapi(document: &Node) -> GroupSchemas {
        let schemas = document
            .at(&["components", "schemas"])
            .map_or(&[][..], Node::entries);
        let mut types = BTreeMap::new();
        let mut kinds = String::new();
        let routes = routes(document);
        for (name, schema) in schemas.iter().filter(|(name, _)| is_cell(&name.name)) {
            types.insert(label(&name.name), json::to_string(&compact(schema)));
            for identity in schema.items_at(&["x-kubernetes-group-version-kind"]) {
                let [group, version, kind] = ["group", "version", "kind"]
                    .map(|key| identity.str_at(&[key]).unwrap_or_default());
                let paths = || {
                    routes
                        .iter()
                        .filter(|(served, _)| *served == identity)
                        .map(|(_, path)| *path)
                };
                let Some(path) = paths().find_map(|path| path.strip_suffix("/{name}")) else {
                    continue;
                };
                let reversed: Vec<&str> = group.rsplit('.').chain([version, kind]).collect();
                let flags = [
                    ("namespaced", path.contains("/{namespace}/")),
                    (
                        "status",
                        paths().any(|path| path.ends_with("/{name}/status")),
                    ),
                    // An extension server names its types after their Go packages.
                    ("custom", *name.name == reversed.join(".")),
                ];
                let flags: Vec<&str> = flags
                    .into_iter()
                    .filter_map(|(flag, holds)| holds.then_some(flag))
                    .collect();
                let api_version = if group.is_empty() {
                    version.into()
                } else {
                    format!("{group}/{version}")
                };
                let plural = path.rsplit('/').next().unwrap_or_default();
                let cells = [
                    &api_version,
                    kind,
                    plural,
                    &flags.join(","),
                    label(&name.name),
                ];
                if cells.iter().all(|cell| is_cell(cell)) {
                    kinds += &(cells.join("\t") + "\n");
                }
            }
        }
        let table: String = types
            .into_iter()
            .map(|(label, schema)| format!("{label}\t{schema}\n"))
            .collect();
        GroupSchemas {
            kinds,
            definitions: Definitions::new(table),
        }
    }

    /// A form to cache. Only this version of the crate need be able to read it.
    pub fn to_bytes(&self) -> Vec<u8> {
        [
            HEADER,
            &self.kinds,
            "\n\n",
            self.definitions.table(),
            FOOTER,
        ]
        .concat()
        .into_bytes()
    }

    /// Gives nothing for bytes that are cut short or in another format.
    pub fn from_bytes(bytes: &[u8]) -> Option<GroupSchemas> {
        let (kinds, table) = str::from_utf8(bytes)
            .ok()?
            .strip_prefix(HEADER)?
            .strip_suffix(FOOTER)?
            .rsplit_once("\n\n")?;
        Some(GroupSchemas {
            kinds: kinds.into(),
            definitions: Definitions::new(table.to_owned()),
        })
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = KindRow<'_>> {
        self.kinds.lines().filter_map(KindRow::parse)
    }
}

fn is_cell(text: &str) -> bool {
    !text.contains(char::is_control)
}

/// Each path that takes a patch, with the kind that it takes.
fn routes(document: &Node) -> Vec<(&Node, &str)> {
    let paths = document.get("paths").map_or(&[][..], Node::entries).iter();
    paths
        .filter_map(|(path, verbs)| {
            Some((
                verbs.at(&["patch", "x-kubernetes-group-version-kind"])?,
                &*path.name,
            ))
        })
        .collect()
}

/// Kubernetes' own types get the short labels that the embedded tables use.
fn label(name: &str) -> &str {
    let is_built_in = ["io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver."]
        .iter()
        .any(|it| name.starts_with(it));
    name.rmatch_indices('.')
        .nth(2)
        .filter(|_| is_built_in)
        .map_or(name, |(dot, _)| &name[dot + 1..])
}

/// Drops descriptions, and turns references into labels.
fn compact(schema: &Node) -> Node {
    let wrapped = schema
        .items_at(&["allOf"])
        .first()
        .and_then(|only| only.str_at(&["$ref"]));
    if let Some(target) = schema.str_at(&["$ref"]).or(wrapped) {
        return Map::from_iter([("$ref", label(target.rsplit('/').next().unwrap_or(target)))])
            .into();
    }
    let Some(keywords) = schema.as_map() else {
        return schema.clone();
    };
    let kept = keywords
        .entries()
        .iter()
        .filter(|(keyword, _)| &*keyword.name != "description")
        .map(|(keyword, value)| {
            let value = match &*keyword.name {
                "properties" => value
                    .entries()
                    .iter()
                    .map(|(name, it)| (name.clone(), compact(it)))
                    .collect::<Map>()
                    .into(),
                "items" | "additionalProperties" => compact(value),
                _ => value.clone(),
            };
            (keyword.clone(), value)
        });
    Map::from_distinct(kept.collect()).into()
}
