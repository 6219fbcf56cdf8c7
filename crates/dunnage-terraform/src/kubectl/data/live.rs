//! The data source and the ephemeral resource `kubectl_manifest`: one object on the cluster, as text.

use std::collections::BTreeMap;

use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPattern, json, yaml};

use super::reader::Reader;
use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::kubectl::document::self_link;
use crate::protocol::schema::{Block, computed, optional, required};
use crate::provider::Call;

pub const LIVE_MANIFEST: Reader = Reader {
    names: &["kubectl_manifest"],
    schema,
    read: |call, config| Box::pin(read(call, config)),
};

fn schema() -> Block {
    let attributes = [
        required("api_version", Type::String, "Such as apps/v1."),
        required("kind", Type::String, "Such as Deployment."),
        required("name", Type::String, "The name of the object."),
        optional("namespace", Type::String, "`default` unless it is given."),
        optional(
            "fields",
            Type::map(Type::String),
            "Paths to read, such as spec.ports.[0].port.",
        ),
        computed("id", Type::String, "Such as /api/v1/namespaces/web."),
        computed("uid", Type::String, "The UID of the object."),
        computed("yaml", Type::String, "The whole object."),
        computed("json", Type::String, "The whole object."),
        computed(
            "results",
            Type::map(Type::String),
            "The value of each of `fields`. A list or a map is in JSON.",
        ),
    ];
    Block::new("One object on the cluster.", attributes)
}

async fn read(call: &Call<'_>, config: &Value) -> Fallible<Value> {
    let (cluster, tree) = (call.known_cluster().await?, config.to_node());
    let arguments = Argument::root(&tree);
    let [api_version, kind, name] = ["api_version", "kind", "name"].map(|name| {
        let argument = arguments.get(name);
        argument.text().ok_or_else(|| argument.invalid("is empty"))
    });
    let (kind, name) = (kind?, name?);
    let namespace = arguments.get("namespace").text().unwrap_or("default");
    let missing = || Diagnostic::error(Code::NotFound, format!("{kind} {name} was not found"));
    let live = cluster
        .get(api_version?, kind, namespace, name)
        .await?
        .ok_or_else(missing)?;
    let mut results = BTreeMap::new();
    for (key, path) in arguments.get("fields").entries() {
        let pattern = path.text().and_then(FieldPattern::lenient);
        let Some(found) = pattern.and_then(|pattern| pattern.find(&live.root).pop()) else {
            let message = format!("fields[{key:?}] names nothing in {}", live.id());
            return Err(Diagnostic::error(Code::NotFound, message)
                .field(path.path().clone())
                .into());
        };
        let text = json::unquoted(found);
        results.insert(key.into(), Value::String(text));
    }
    Ok(config
        .clone()
        .with("id", &*self_link(&live))
        .with("uid", live.text(&["metadata", "uid"]))
        .with("yaml", &*yaml::to_go_string(&live.root))
        .with("json", &*json::to_string(&live.root))
        .with("results", Value::Map(Type::String, results)))
}
