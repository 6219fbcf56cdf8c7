//! The package's schema. Fields below the top level are untyped, since the cluster's own schemas
//! judge them.

use std::collections::BTreeMap;

use dunnage_manifest::split_api_version;
use dunnage_schema::{Holds, built_in_kinds, built_in_types};
use serde_json::{Map, Value, json};

use crate::component::steps::{READY, RECORD};
use crate::config;
use crate::package::{VERSION, token};

pub fn package() -> Value {
    let texts = config::TEXTS
        .map(|(name, meaning)| (name, json!({"type": "string", "description": meaning})));
    let flags = config::FLAGS
        .map(|(name, _, meaning)| (name, json!({"type": "boolean", "description": meaning})));
    let settings: BTreeMap<_, _> = texts.into_iter().chain(flags).collect();
    let (types, mut resources, mut modules) = (built_in_types(), Map::new(), Map::new());
    for kind in built_in_kinds() {
        let field = |name: &String| {
            let is_secret =
                kind.kind == "Secret" && ["data", "stringData"].contains(&name.as_str());
            (
                name.clone(),
                json!({"$ref": "pulumi.json#/Any", "secret": is_secret}),
            )
        };
        let outputs: Map<_, _> = types
            .get(kind.label)
            .into_iter()
            .flat_map(BTreeMap::keys)
            .map(field)
            .collect();
        let mut inputs = outputs.clone();
        inputs.remove("status");
        let token = token(kind.api_version, kind.kind);
        modules.insert(
            token.split(':').nth(1).unwrap_or_default().into(),
            module(kind.api_version, "/").into(),
        );
        resources.insert(
            token,
            json!({"type": "object", "inputProperties": inputs, "properties": outputs}),
        );
    }
    for (token, meaning) in [
        (
            RECORD,
            "Goes before a chart's objects. It keeps the chart's record, and runs the hooks that come first.",
        ),
        (
            READY,
            "Goes after a component's objects. For a chart, it runs the hooks that come last.",
        ),
    ] {
        resources.insert(
            token.into(),
            json!({"type": "object", "description": meaning}),
        );
    }
    json!({
        "name": "dunnage",
        "version": VERSION,
        "description": "Applies Kubernetes manifests, Helm charts and kustomizations.",
        "license": env!("CARGO_PKG_LICENSE"),
        "config": {"variables": settings},
        "provider": {"type": "object", "inputProperties": settings},
        "resources": resources,
        "language": {"python": {"moduleNameOverrides": modules}},
    })
}

/// What the SDK makes its classes from. A field gives the label of its type, with `*` before it for
/// a map of them.
pub fn for_sdk() -> Value {
    let kinds = built_in_kinds().into_iter().map(|kind| {
        json!([
            module(kind.api_version, "."),
            kind.api_version,
            kind.kind,
            kind.label
        ])
    });
    let held = |(name, holds): (String, Holds)| match holds {
        Holds::Data => (name, String::new()),
        Holds::Type(label) => (name, label),
        Holds::MapOf(label) => (name, format!("*{label}")),
    };
    let types = built_in_types()
        .into_iter()
        .map(|(label, fields)| (label, fields.into_iter().map(held).collect()));
    json!({"version": VERSION, "kinds": kinds.collect::<Vec<_>>(), "types": types.collect::<BTreeMap<_, BTreeMap<_, _>>>()})
}

/// `rbac.v1` for `rbac.authorization.k8s.io/v1`.
fn module(api_version: &str, separator: &str) -> String {
    let (group, version) = split_api_version(api_version);
    let short = match group {
        "" => "core",
        "internal.apiserver.k8s.io" => "apiserverinternal",
        _ => group.split('.').next().unwrap_or(group),
    };
    format!("{short}{separator}{version}")
}
