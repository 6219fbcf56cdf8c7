//! `kubernetes_resource` and `kubernetes_resources`: objects as the cluster has them.

use dunnage_engine::cluster::{Cluster, Filter, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};

use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::protocol::schema::{Attribute, Block, Count, computed, optional, required};
use crate::provider::Call;
use crate::resource::{DataSource, Task};

/// It holds whatever the kubeconfig's context says, as in hashicorp/kubernetes.
const DEFAULT_NAMESPACE: &str = "default";

pub struct LiveObject;

impl DataSource for LiveObject {
    fn names(&self) -> &'static [&'static str] {
        &["dunnage_resource", "kubernetes_resource"]
    }

    fn schema(&self) -> Block {
        one_schema()
    }

    fn read<'a>(&self, call: &'a Call, config: &'a Value) -> Task<'a, Value> {
        Box::pin(read_one(call, config))
    }
}

pub struct LiveObjects;

impl DataSource for LiveObjects {
    fn names(&self) -> &'static [&'static str] {
        &["dunnage_resources", "kubernetes_resources"]
    }

    fn schema(&self) -> Block {
        many_schema()
    }

    fn read<'a>(&self, call: &'a Call, config: &'a Value) -> Task<'a, Value> {
        Box::pin(read_many(call, config))
    }
}

fn kind_arguments() -> [Attribute; 2] {
    [
        required("api_version", Type::String, "Such as apps/v1."),
        required("kind", Type::String, "Such as Deployment."),
    ]
}

fn namespace_argument() -> Attribute {
    optional("namespace", Type::String, "`default` unless it is given.")
}

fn one_schema() -> Block {
    let object = computed("object", Type::Dynamic, "The whole object.");
    let metadata = [
        required("name", Type::String, "The object's name."),
        namespace_argument(),
    ];
    Block::new(
        "One object on the cluster.",
        kind_arguments().into_iter().chain([object]),
    )
    .nest(
        "metadata",
        Count::One,
        Block::new("Which object.", metadata),
    )
}

fn many_schema() -> Block {
    let arguments = [
        namespace_argument(),
        optional(
            "label_selector",
            Type::String,
            "As for kubectl's --selector.",
        ),
        optional(
            "field_selector",
            Type::String,
            "As for kubectl's --field-selector.",
        ),
        optional("limit", Type::Number, "The most objects to give."),
        computed("objects", Type::Dynamic, "The whole objects, by name."),
    ];
    Block::new(
        "The objects of one kind on the cluster.",
        kind_arguments().into_iter().chain(arguments),
    )
}

async fn read_one(call: &Call<'_>, config: &Value) -> Fallible<Value> {
    let (cluster, tree) = (call.known_cluster().await?, config.to_node());
    let arguments = Argument::root(&tree);
    let (resource, metadata) = (
        served(cluster, &arguments).await?,
        arguments.block("metadata"),
    );
    let name = metadata
        .get("name")
        .text()
        .ok_or_else(|| metadata.get("name").invalid("is empty"))?;
    let id = resource.id(
        metadata
            .get("namespace")
            .text()
            .unwrap_or(DEFAULT_NAMESPACE),
        name,
    );
    let missing = || {
        Diagnostic::error(Code::NotFound, format!("{id} does not exist"))
            .field(metadata.get("name").path().clone())
    };
    let object = cluster
        .client()
        .get(&resource, &id)
        .await?
        .ok_or_else(missing)?;
    Ok(config
        .clone()
        .with("object", padded(call, cluster, &object).await?))
}

async fn read_many(call: &Call<'_>, config: &Value) -> Fallible<Value> {
    let (cluster, tree) = (call.known_cluster().await?, config.to_node());
    let arguments = Argument::root(&tree);
    let limit = match arguments.get("limit") {
        limit if limit.node.is_null() || limit.node.as_int() == Some(0) => usize::MAX,
        limit => limit
            .node
            .as_int()
            .and_then(|count| count.try_into().ok())
            .ok_or_else(|| limit.invalid("is not a count"))?,
    };
    let filter = Filter {
        labels: arguments.get("label_selector").text(),
        fields: arguments.get("field_selector").text(),
    };
    let namespace = arguments
        .get("namespace")
        .text()
        .unwrap_or(DEFAULT_NAMESPACE);
    let mut objects = Vec::new();
    for object in cluster
        .list(&served(cluster, &arguments).await?, namespace, filter)
        .await?
        .iter()
        .take(limit)
    {
        objects.push(padded(call, cluster, object).await?);
    }
    Ok(config.clone().with("objects", Value::Tuple(objects)))
}

async fn served(cluster: &Cluster, arguments: &Argument<'_>) -> Result<Resource, Diagnostic> {
    let [api_version, kind] =
        ["api_version", "kind"].map(|name| arguments.get(name).text().unwrap_or_default());
    let resource = cluster
        .resource(api_version, kind)
        .await?
        .filter(|resource| resource.api_version == api_version);
    let message = format!("the cluster does not serve {kind} in {api_version}");
    resource.ok_or_else(|| {
        Diagnostic::error(Code::UnknownKind, message).field(arguments.get("kind").path().clone())
    })
}

async fn padded(call: &Call<'_>, cluster: &Cluster, object: &Object) -> Result<Value, Diagnostic> {
    Ok(Value::from_node(
        &call
            .catalogs()
            .of(object, Some(cluster))
            .await?
            .padded(object)
            .root,
    ))
}
