//! `manifest` and `resources`, which hashicorp/helm fills in under its `manifest` experiment.

use std::collections::BTreeMap;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::release::StoredRevision;
use dunnage_manifest::{Object, split_api_version};
use dunnage_syntax::walk::map_children;
use dunnage_syntax::{Map, Node, Sources};

use super::metadata::{CLOAK, Newest, go_json};
use crate::cty::{Type, Value};
use crate::helm::settings::has_manifest_experiment;
use crate::provider::Call;

/// These differ from one read to the next, or copy a Secret's data.
const UNSTEADY: [&[&str]; 4] = [
    &["status"],
    &["metadata", "managedFields"],
    &["metadata", "resourceVersion"],
    &[
        "metadata",
        "annotations",
        "kubectl.kubernetes.io/last-applied-configuration",
    ],
];

/// Gives the `state` with both attributes. An object that cannot be read is left out of `resources`.
pub async fn filled(
    call: &Call<'_>,
    cluster: &Cluster,
    newest: &Newest<'_>,
    state: Value,
) -> Value {
    if !has_manifest_experiment(&call.settings()) {
        return match state.get("manifest") {
            Value::Null(_) => state,
            _ => state
                .with("manifest", Value::NULL)
                .with("resources", Value::NULL),
        };
    }
    let redactors = [newest.redactor(), newest.revision.redactor()];
    let shown = |tree: Node| {
        let redacted = redactors
            .iter()
            .fold(tree, |tree, redactor| redactor.tree(&tree));
        Value::String(go_json(&redacted))
    };
    let (mut manifest, mut resources) = (Map::new(), BTreeMap::new());
    for object in objects(newest.revision) {
        let (api_version, name) = (object.api_version(), object.name());
        let key = format!(
            "{}/{}/{api_version}/{name}",
            object.namespace(),
            kind(&object)
        );
        manifest.insert(key.trim_start_matches('/'), without_data(&object));

        let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty());
        let namespace = namespace.unwrap_or(newest.release.namespace());
        if let Ok(Some(mut live)) = cluster
            .get(api_version, object.kind(), namespace, name)
            .await
        {
            UNSTEADY
                .iter()
                .for_each(|keys| _ = live.root.remove_at(keys));
            let version = split_api_version(api_version).1;
            let key = format!("{}/{version}/{}/{name}", kind(&live), live.namespace());
            resources.insert(key, shown(without_data(&live)));
        }
    }
    state
        .with("manifest", shown(manifest.into()))
        .with("resources", Value::Map(Type::String, resources))
}

pub fn objects(revision: &StoredRevision) -> Vec<Object> {
    let sources = Sources::new();
    let source = sources.add("manifest", revision.manifest());
    source.map_or_else(
        |_| Vec::new(),
        |source| dunnage_manifest::read(&sources, &source).objects,
    )
}

fn kind(object: &Object) -> String {
    let kind = [object.kind(), object.group()].join(".");
    kind.trim_end_matches('.').to_lowercase()
}

fn without_data(object: &Object) -> Node {
    let mut root = object.root.clone();
    for field in ["data", "stringData"].iter().filter(|_| object.is_secret()) {
        if let Some(data) = root.get_mut(field) {
            *data = map_children(data, |_, _| CLOAK.into());
        }
    }
    root
}
