//! Finds an object by its import id or its identity.

use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::arguments::Arguments;
use super::memo::{LastApplier, Memo};
use super::{object, schema};
use crate::cty::Value;
use crate::provider::Call;
use crate::resource::Instance;

/// Each part's name in an id, and in an identity.
const PARTS: [(&str, &str); 4] = [
    ("apiVersion", "api_version"),
    ("kind", "kind"),
    ("namespace", "namespace"),
    ("name", "name"),
];

pub fn identity(state: &Value) -> Option<Value> {
    let (object, metadata) = (state.get("object"), state.get("object").get("metadata"));
    let parts = [
        object.get("apiVersion"),
        object.get("kind"),
        metadata.get("namespace"),
        metadata.get("name"),
    ];
    let is_known = object.as_entries().is_some()
        && parts.iter().all(|part| !matches!(part, Value::Unknown(_)));
    is_known.then(|| {
        Value::object(
            PARTS
                .iter()
                .zip(parts)
                .map(|((_, name), part)| (*name, part.clone())),
        )
    })
}

pub async fn import(call: &Call<'_>, id: &str, identity: &Value) -> Fallible<Instance> {
    let identity = if identity.is_null() {
        &parse(id)?
    } else {
        identity
    };
    let [api_version, kind, namespace, name] =
        PARTS.map(|(_, part)| identity.get(part).as_str().unwrap_or_default());
    if [api_version, kind, name].contains(&"") {
        return Err(malformed(id).into());
    }
    let namespace = if namespace.is_empty() {
        "default"
    } else {
        namespace
    };
    let cluster = call.known_cluster().await?;
    let unserved = || {
        Diagnostic::error(
            Code::UnknownKind,
            format!("the cluster does not serve {kind} in {api_version}"),
        )
    };
    let resource = cluster
        .resource(api_version, kind)
        .await?
        .ok_or_else(unserved)?;
    let id = resource.id(namespace, name);
    let missing = || {
        Diagnostic::error(
            Code::NotFound,
            format!("{id} does not exist, so it cannot be imported"),
        )
    };
    let live = cluster
        .client()
        .get(&resource, &id)
        .await?
        .ok_or_else(missing)?;
    let (state, memo) = (
        schema::schema().blank(),
        Memo {
            last_applier: LastApplier::Another,
            ..Memo::default()
        },
    );
    let object = object::shown(
        &live,
        None,
        &Arguments::read(&state.to_node())?,
        &memo,
        &Value::NULL,
    );
    Ok(Instance::new(state.with("object", object), &memo))
}

fn parse(id: &str) -> Result<Value, Diagnostic> {
    let parts = id.split(',').map(|part| {
        let (key, value) = part.split_once('=')?;
        PARTS
            .iter()
            .find(|(known, _)| *known == key.trim())
            .map(|(_, name)| (*name, value.trim().into()))
    });
    parts
        .collect::<Option<Vec<_>>>()
        .map(Value::object)
        .ok_or_else(|| malformed(id))
}

fn malformed(id: &str) -> Diagnostic {
    Diagnostic::error(
        Code::Usage,
        format!("the import id {id:?} does not name an object"),
    )
    .help("write it as apiVersion=v1,kind=ConfigMap,namespace=default,name=settings")
}
