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

/// The server fills these in.
const SERVERS_METADATA: [&str; 4] = [
    "managedFields",
    "resourceVersion",
    "uid",
    "creationTimestamp",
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
            normalize(&mut live);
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

/// Leaves out what hashicorp/helm does, so that two installs of a chart read alike.
fn normalize(live: &mut Object) {
    let (kind, root) = (live.kind().to_owned(), &mut live.root);
    root.remove_at(&["status"]);
    for name in SERVERS_METADATA {
        root.remove_at(&["metadata", name]);
    }
    let annotations = root.at(&["metadata", "annotations"]).cloned();
    for (key, _) in annotations.iter().flat_map(Node::entries) {
        if is_bookkeeping(&key.name) {
            root.remove_at(&["metadata", "annotations", &key.name]);
        }
    }
    match kind.as_str() {
        "Deployment" => _ = root.set_at(&["status"], Node::NULL),
        "Secret" => _ = root.remove_at(&["metadata", "labels", "app.kubernetes.io/managed-by"]),
        "Service" => {
            root.remove_at(&["spec", "clusterIP"]);
            root.remove_at(&["spec", "clusterIPs"]);
        }
        _ => {}
    }
    for keys in [["metadata", "annotations"], ["metadata", "labels"]] {
        if root.at(&keys).is_some_and(|map| map.entries().is_empty()) {
            root.remove_at(&keys);
        }
    }
}

/// Among these is kubectl's last applied configuration, which copies a Secret's data.
fn is_bookkeeping(annotation: &str) -> bool {
    match annotation.split('/').next().unwrap_or_default() {
        "app.kubernetes.io" | "service.beta.kubernetes.io" => false,
        "meta.helm.sh" | "deprecated.daemonset.template.generation" => true,
        prefix => prefix.ends_with("kubernetes.io") || prefix.ends_with("k8s.io"),
    }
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
